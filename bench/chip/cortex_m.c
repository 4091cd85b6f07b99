/* The least that an emulated Cortex-M needs: a vector table, and its FPU switched on. */
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

#define COPROCESSOR_ACCESS (*(volatile uint32_t *)0xE000ED88)
#define FIRST_STACK 0x20010000 /* until the C library asks the emulator where the RAM is */
#define FAULT_STATUS 99
#define HEAP_BYTES 32768

void _start(void);

static void reset(void) {
#ifdef __ARM_FP
    COPROCESSOR_ACCESS |= 0xFu << 20;
    __asm__ volatile("dsb; isb");
#endif
    _start();
}

/* The C library's own heap must lie below the stack, which on some boards it does not. */
void *_sbrk(ptrdiff_t more) {
    static uint64_t heap[HEAP_BYTES / sizeof(uint64_t)];
    static ptrdiff_t used;
    if (used + more > HEAP_BYTES) return (void *)-1;
    used += more;
    return (char *)heap + used - more;
}

static void fault(void) { _exit(FAULT_STATUS); }

__attribute__((section(".vectors"), used)) static const struct {
    uint32_t stack;
    void (*handlers[3])(void); /* reset, the non-maskable interrupt, and a hard fault */
} vectors = {FIRST_STACK, {reset, fault, fault}};

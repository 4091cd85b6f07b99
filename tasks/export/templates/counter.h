/* Counts instructions. Under `qemu -icount shift=0` each is 1 ns, and SysTick runs at 25 MHz. */
#include <stdint.h>

#define SYSTICK ((volatile uint32_t *)0xE000E010) /* control, reload, count */
enum { INSTRUCTIONS_A_TICK = 40 };

static uint32_t counter_began;

static inline void counter_start(void) {
    SYSTICK[1] = 0xFFFFFF;
    SYSTICK[0] = 5; /* on, at the processor's clock */
    counter_began = SYSTICK[2];
}

static inline uint32_t counter_read(void) {
    return ((counter_began - SYSTICK[2]) & 0xFFFFFF) * INSTRUCTIONS_A_TICK;
}

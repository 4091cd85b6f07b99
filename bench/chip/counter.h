/* Counts the instructions that an emulated core runs, under `qemu -icount shift=0`.
 *
 * There an instruction takes 1 ns. RISC-V counts them itself. On Arm, SysTick counts the board's
 * clock, so a reading is good to 40 instructions, and at most 500 million fit between the calls. */
#ifndef COUNTER_H
#define COUNTER_H

#include <stdint.h>

#if defined(__riscv)

static uint32_t counter_began;

static inline uint32_t counter_now(void) {
    uint32_t count;
    __asm__ volatile(".insn i SYSTEM, 2, %0, x0, -1022" : "=r"(count) : : "memory"); /* rdinstret */
    return count;
}

static inline void counter_start(void) { counter_began = counter_now(); }
static inline uint32_t counter_read(void) { return counter_now() - counter_began; }

#elif defined(BOARD_MHZ)

#define SYSTICK ((volatile uint32_t *)0xE000E010)
enum { SYSTICK_CONTROL, SYSTICK_RELOAD, SYSTICK_COUNT };
#define SYSTICK_ON 5 /* enabled, on the processor's clock */
#define SYSTICK_MASK 0xFFFFFFu

static uint32_t counter_began;

static inline void counter_start(void) {
    SYSTICK[SYSTICK_RELOAD] = SYSTICK_MASK;
    SYSTICK[SYSTICK_CONTROL] = SYSTICK_ON;
    counter_began = SYSTICK[SYSTICK_COUNT];
    __asm__ volatile("" : : : "memory");
}

static inline uint32_t counter_read(void) {
    uint32_t ticks;
    __asm__ volatile("" : : : "memory");
    ticks = (counter_began - SYSTICK[SYSTICK_COUNT]) & SYSTICK_MASK;
    return (uint32_t)((uint64_t)ticks * 1000 / BOARD_MHZ);
}

#else /* other targets count nothing */

static inline void counter_start(void) {}
static inline uint32_t counter_read(void) { return 0; }

#endif
#endif

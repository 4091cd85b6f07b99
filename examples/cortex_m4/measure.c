/* Runs an exported detector, named `model`, on samples.raw: its events, instructions and RAM.
 *
 * Under `qemu -icount shift=0` an instruction takes 1 ns, and SysTick counts at 25 MHz. */
#include <stdio.h>

#include "model.h"

#define SYSTICK ((volatile uint32_t *)0xE000E010) /* control, reload, count */
enum { CHUNK = 160, PER_TICK = 40, PAINTED = 1024, KEPT = 4096 };
#define PAINT 0xDEADBEEFu

static model_state state;
static nnl_event events[KEPT];
static unsigned count;

static void keep(void *user, const nnl_event *event) {
    (void)user;
    if (count < KEPT) events[count++] = *event;
}

int main(void) {
    static int16_t samples[CHUNK * MODEL_PARTS];
    const nnl_listener listener = {keep, NULL, NULL};
    FILE *file = fopen("samples.raw", "rb");
    unsigned long ticks = 0, most = 0, chunks = 0, stack = 0, taken, i;
    volatile uint32_t *top;
    size_t n;
    if (!file) return 1;
    __asm__ volatile("mov %0, sp" : "=r"(top));
    SYSTICK[1] = 0xFFFFFF, SYSTICK[0] = 5;
    model_reset(&state);
    do {
        n = fread(samples, sizeof *samples * MODEL_PARTS, CHUNK, file);
        for (i = 1; i <= PAINTED; i++) *(top - i) = PAINT;
        taken = SYSTICK[2];
        if (n) model_push_pcm16(&state, samples, n, &listener);
        else model_flush(&state, &listener);
        taken = (taken - SYSTICK[2]) & 0xFFFFFF;
        for (i = PAINTED; i && *(top - i) == PAINT; i--) continue;
        if (4 * i > stack) stack = 4 * i;
        if (n) ticks += taken, chunks++, most = taken > most ? taken : most;
    } while (n);
    for (i = 0; i < count; i++)
        printf("event %ld %ld %d\n", (long)events[i].start, (long)events[i].end, events[i].label);
    printf("instructions_mean %lu\ninstructions_most %lu\n", ticks / chunks * PER_TICK, most * PER_TICK);
    printf("state_bytes %lu\nstack_bytes %lu\n", (unsigned long)sizeof state, stack);
    return 0;
}

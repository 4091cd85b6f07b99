/* Runs an exported detector on samples.raw, 160 samples at a time. It prints the events, the
 * instructions that each call takes, and the RAM. */
#include <counter.h>
#include <stdio.h>

#include "../model.h"

enum { CHUNK = 160, MOST_EVENTS = 4096 };

/* The stack below main's is painted before each call, to see how much of it the call overwrites. */
enum { PAINTED_WORDS = 1024 };
#define PAINT 0xDEADBEEFu

static model_state state;
static nnl_event events[MOST_EVENTS];
static unsigned long found;

static void keep(void *user, const nnl_event *event) {
    (void)user;
    if (found < MOST_EVENTS) events[found] = *event;
    found++;
}

static void print_events(void) {
    const nnl_event *e;
    for (e = events; e < events + found && e < events + MOST_EVENTS; e++) {
        printf("event %ld %ld %d   %.2f to %.2f s: %s\n", (long)e->start, (long)e->end, e->label,
               (double)e->start / (double)MODEL_RATE, (double)e->end / (double)MODEL_RATE,
               model_labels[e->label]);
    }
    if (found > MOST_EVENTS) printf("and %lu more events\n", found - MOST_EVENTS);
}

int main(void) {
    static int16_t samples[CHUNK * MODEL_PARTS];
    const nnl_listener listener = {keep, NULL, NULL};
    FILE *file = fopen("samples.raw", "rb");
    unsigned long most = 0, stack_words = 0, taken, depth;
    uint64_t instructions = 0, total = 0;
    volatile uint32_t *top;
    size_t count;
    if (!file) {
        puts("there is no samples.raw; give SOUND=, a recording");
        return 1;
    }
#ifdef __riscv
    __asm__ volatile("mv %0, sp" : "=r"(top));
#else
    __asm__ volatile("mov %0, sp" : "=r"(top));
#endif
    model_reset(&state);
    do {
        count = fread(samples, sizeof *samples * MODEL_PARTS, CHUNK, file);
        for (depth = 1; depth <= PAINTED_WORDS; depth++) *(top - depth) = PAINT;
        if (count) {
            counter_start();
            model_push_pcm16(&state, samples, count, &listener);
            taken = counter_read();
        } else {
            model_flush(&state, &listener);
            taken = 0;
        }
        for (depth = PAINTED_WORDS; depth && *(top - depth) == PAINT;) depth--;
        if (depth > stack_words) stack_words = depth;
        if (taken > most) most = taken;
        instructions += taken;
        total += count;
    } while (count);
    print_events();
    printf("instructions_mean %lu\n", total ? (unsigned long)(instructions * CHUNK / total) : 0);
    printf("instructions_most %lu\n", most);
    printf("(for each %d samples, which last %.3g ms)\n", CHUNK,
           1000.0 * CHUNK / (double)MODEL_RATE);
    printf("state_bytes %lu\nstack_bytes %lu\n", (unsigned long)sizeof state, 4 * stack_words);
    return 0;
}

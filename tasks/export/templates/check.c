/* The self-test: the C against what Python gave for the same input. Integers must agree exactly. */
#include <math.h>
#include <stdio.h>

#include "../model.h"

#include "check_data.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

typedef struct {
    size_t scores, events; /* seen so far */
    float worst;           /* of the scores' errors */
    int failed;
} tally;

static void compare_scores(void *user, const float *p) {
    tally *t = (tally *)user;
    size_t i;
    for (i = 0; i < MODEL_SCORES; i++, t->scores++) {
        const float wanted = expected[t->scores % COUNT(expected)];
        const float error = fabsf(p[i] - wanted) / fmaxf(1, fabsf(wanted));
        t->worst = fmaxf(t->worst, error);
        if (!(error <= TOLERANCE)) t->failed = 1;
    }
}

#ifdef MODEL_INPUTS
static void run(model_state *s, size_t chunk, tally *t) {
    static float y[MODEL_SCORES];
    size_t at;
    (void)chunk;
    model_reset(s);
    for (at = 0; at < COUNT(input); at += MODEL_INPUTS) {
        if (model_step(s, input + at, y)) compare_scores(t, y);
    }
    while (model_finish(s, y)) compare_scores(t, y);
}
#else
/* `events` holds a start, an end and a label for each, and then three times -1. */
static void compare_event(void *user, const nnl_event *e) {
    tally *t = (tally *)user;
    const int32_t *wanted = events + 3 * t->events;
    if (e->start != wanted[0] || e->end != wanted[1] || e->label != wanted[2]) t->failed = 1;
    if (wanted[0] >= 0) t->events++;
}

static void run(model_state *s, size_t chunk, tally *t) {
    const size_t total = COUNT(input) / MODEL_PARTS;
    nnl_listener listener = {compare_event, compare_scores, NULL};
    size_t at;
    listener.user = t;
    model_reset(s);
    for (at = 0; at < total; at += chunk) {
        const size_t count = chunk < total - at ? chunk : total - at;
        model_push_pcm16(s, input + at * MODEL_PARTS, count, &listener);
        model_push(s, NULL, 0, &listener);
    }
    model_flush(s, &listener);
    if (events[3 * t->events] >= 0) t->failed = 1;
}
#endif

int main(void) {
    static model_state state;
    static const size_t chunks[] = {1, 333, 30000};
    static const tally zero = {0, 0, 0, 0};
    tally t = zero;
    size_t i;
    for (i = 0; i < COUNT(chunks) && !t.failed; i++) {
        t = zero;
        run(&state, chunks[i], &t);
        if (t.scores != COUNT(expected)) t.failed = 1;
    }
    printf("%s: %lu scores, within %.2g of Python's (%.2g allowed); %lu events\n",
           t.failed ? "FAILED" : "passed", (unsigned long)t.scores, (double)t.worst,
           (double)TOLERANCE, (unsigned long)t.events);
    return t.failed;
}

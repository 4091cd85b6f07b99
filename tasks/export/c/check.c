/* The self-test: the C against what the Python model gave for the same input. */
#include <math.h>
#include <stdio.h>

#include "model.h"

#include "check_data.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

typedef struct {
    size_t scores, events;
    float worst;
    int wrong;
} tally;

static void compare_scores(void *user, const float *p) {
    tally *t = (tally *)user;
    int i;
    for (i = 0; i < MODEL_SCORES; i++, t->scores++) {
        const float want = expected[t->scores % COUNT(expected)];
        const float error = fabsf(p[i] - want) / fmaxf(1, fabsf(want));
        t->worst = fmaxf(t->worst, error);
        t->wrong += !(error <= TOLERANCE);
    }
}

#ifdef MODEL_INPUTS
static void run(model_state *s, size_t chunk, tally *t) {
    static float y[MODEL_SCORES];
    size_t at;
    (void)chunk;
    model_reset(s);
    for (at = 0; at < COUNT(input); at += MODEL_INPUTS) {
        model_step(s, input + at, y);
        compare_scores(t, y);
    }
}
#else
static void compare_event(void *user, const nnl_event *e) {
    tally *t = (tally *)user;
    const int32_t *want = events + 3 * (t->events < EVENTS + 1 ? t->events : EVENTS);
    t->wrong += EXACT_EVENTS && (e->start != want[0] || e->end != want[1] || e->label != want[2]);
    t->events++;
}

static void run(model_state *s, size_t chunk, tally *t) {
    const size_t total = COUNT(input) / MODEL_PARTS;
    nnl_listener listener;
    size_t at;
    listener.event = compare_event, listener.scores = compare_scores, listener.user = t;
    model_reset(s);
    for (at = 0; at < total; at += chunk) {
        model_push_pcm16(s, input + at * MODEL_PARTS, chunk < total - at ? chunk : total - at, &listener);
        model_push(s, NULL, 0, &listener);
    }
    model_flush(s, &listener);
    t->wrong += EXACT_EVENTS && t->events != EVENTS;
}
#endif

int main(void) {
    static model_state state;
    static const size_t chunks[] = {1, 333, 1000000};
    size_t i;
    for (i = 0; i < COUNT(chunks); i++) {
        tally t = {0, 0, 0, 0};
        run(&state, chunks[i], &t);
        t.wrong += t.scores != COUNT(expected);
        if (t.wrong || i + 1 == COUNT(chunks))
            printf("%s: %lu scores, within %.2g of Python's (%.2g allowed); %lu events\n",
                   t.wrong ? "FAILED" : "passed", (unsigned long)t.scores, (double)t.worst,
                   (double)TOLERANCE, (unsigned long)t.events);
        if (t.wrong) return 1;
    }
    return 0;
}

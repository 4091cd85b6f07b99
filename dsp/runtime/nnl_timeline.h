/* The decoder of a timeline: Viterbi's search, with a fixed lag, for one class at each moment.
 *
 * The labels maximise the sum of their probabilities, less a cost for each change. The label
 * after the classes' is "unknown". It has what their probabilities leave of 1, and any window
 * without scores. */
#ifndef NNL_TIMELINE_H
#define NNL_TIMELINE_H

#include "nnl_pipeline.h"

typedef struct {
    int32_t lag;    /* a label is final this many windows later */
    nnl_value cost; /* of a change, in windows */
} nnl_timeline_settings;

/* After this struct come, for each label, how far the best path that ends in it is behind the
 * best of all; and then each such path's lag + 1 labels, newest first, a byte each. */
typedef struct {
    int64_t decided, first; /* windows with a final label; the first of the open stretch */
    int32_t label;          /* of the open stretch */
    int32_t best;           /* the label in which the best path ends */
    int32_t waiting;        /* windows without a final label */
    int32_t unused;         /* so that what follows is aligned */
} nnl_timeline_state;

NNL_INLINE nnl_exact *nnl_behind(const nnl_part *part, nnl_run *run) {
    return (nnl_exact *)(void *)((nnl_timeline_state *)nnl_state(part, run) + 1);
}

static inline uint8_t *nnl_path(const nnl_part *part, nnl_run *run, int32_t label) {
    const int32_t lag = ((const nnl_timeline_settings *)part->settings)->lag;
    return (uint8_t *)(nnl_behind(part, run) + run->pipeline->classes + 1) + label * (lag + 1);
}

/* The next window's label is final. */
static inline void nnl_decide(nnl_timeline_state *state, nnl_run *run, int32_t label) {
    if (state->decided && label != state->label) {
        nnl_report_span(run, state->first, state->decided, state->label);
        state->first = state->decided;
    }
    state->label = label;
    state->decided++;
}

/* Take the best path's labels as final, but for the newest `kept`. */
static inline void nnl_settle(const nnl_part *part, nnl_run *run, int32_t kept) {
    nnl_timeline_state *state = (nnl_timeline_state *)nnl_state(part, run);
    const uint8_t *path = nnl_path(part, run, state->best);
    while (state->waiting > kept) nnl_decide(state, run, path[--state->waiting]);
}

/* Extend the best path to each label by a window with the probabilities p. */
static inline void nnl_extend_paths(const nnl_part *part, nnl_run *run, const nnl_value *p) {
    const nnl_timeline_settings *timeline = (const nnl_timeline_settings *)part->settings;
    nnl_timeline_state *state = (nnl_timeline_state *)nnl_state(part, run);
    const int32_t classes = run->pipeline->classes;
    const size_t lag = (size_t)timeline->lag;
    nnl_exact *behind = nnl_behind(part, run), least;
    nnl_value unknown = NNL_ONE;
    int32_t c;
    for (c = 0; c < classes; c++) unknown -= p[c];
    for (c = 0; c <= classes; c++) {
        if (behind[c] >= (nnl_exact)timeline->cost) { /* better to change from the best path */
            behind[c] = (nnl_exact)timeline->cost;
            memmove(nnl_path(part, run, c), nnl_path(part, run, state->best), lag);
        }
    }
    state->best = 0;
    for (c = 0; c <= classes; c++) {
        uint8_t *path = nnl_path(part, run, c);
        memmove(path + 1, path, lag);
        path[0] = (uint8_t)c;
        behind[c] -= (nnl_exact)(c < classes ? p[c] : unknown);
        if (behind[c] < behind[state->best]) state->best = c;
    }
    least = behind[state->best];
    for (c = 0; c <= classes; c++) behind[c] -= least;
    state->waiting++;
}

static inline void nnl_timeline_push(const nnl_part *part, nnl_run *run, const nnl_value *p) {
    const int32_t classes = run->pipeline->classes;
    if (p) {
        nnl_extend_paths(part, run, p);
        nnl_settle(part, run, ((const nnl_timeline_settings *)part->settings)->lag);
    } else {
        nnl_settle(part, run, 0);
        nnl_decide((nnl_timeline_state *)nnl_state(part, run), run, classes);
        memset(nnl_behind(part, run), 0, (size_t)(classes + 1) * sizeof(nnl_exact));
    }
}

static inline void nnl_timeline_flush(const nnl_part *part, nnl_run *run) {
    const nnl_timeline_state *state = (const nnl_timeline_state *)nnl_state(part, run);
    nnl_settle(part, run, 0);
    nnl_report_span(run, state->first, NNL_TO_THE_END,
                    state->decided ? state->label : run->pipeline->classes);
}

static const nnl_methods nnl_timeline = {NULL, nnl_timeline_push, nnl_timeline_flush};

#endif

/* The decoder of events of which only one sounds at a time. One segmenter follows the sum of the
 * probabilities, and each row votes for its likeliest class. All times count rows of scores. */
#ifndef NNL_EXCLUSIVE_EVENTS_H
#define NNL_EXCLUSIVE_EVENTS_H

#include "nnl_events.h"

typedef struct {
    const nnl_events_settings *events;
    int32_t min_change;
} nnl_exclusive_events_settings;

/* A run is a stretch of rows in an event that have one likeliest class. After the state comes an
 * int64_t for each class: its votes in the open event, before the present run. */
typedef struct {
    nnl_segmenter segmenter;
    int64_t run_length;
    int64_t end_before_run;
    int32_t run_label;
    int32_t leader; /* the class with the most votes */
} nnl_exclusive_events_state;

NNL_INLINE int64_t *nnl_votes(nnl_exclusive_events_state *state) {
    return (int64_t *)(void *)(state + 1);
}

NNL_INLINE void nnl_clear_votes(nnl_exclusive_events_state *state, int32_t classes) {
    memset(nnl_votes(state), 0, (size_t)classes * sizeof(int64_t));
}

static inline void nnl_end_run(nnl_exclusive_events_state *state, int32_t classes) {
    int64_t *votes = nnl_votes(state);
    int32_t c;
    votes[state->run_label] += state->run_length;
    state->run_length = 0;
    state->leader = 0;
    for (c = 1; c < classes; c++) {
        if (votes[c] > votes[state->leader]) state->leader = c;
    }
}

/* Another class has taken over: report what came before the present run, which begins an event. */
static inline void nnl_cut_before_run(const nnl_events_settings *events, nnl_run *run,
                                      nnl_exclusive_events_state *state) {
    nnl_segmenter before = state->segmenter;
    before.now -= state->run_length;
    before.end = state->end_before_run;
    before.active = 0;
    nnl_close_event(events, run, &before, state->leader);
    state->segmenter.reported = before.reported;
    state->segmenter.start = before.now;
    nnl_clear_votes(state, run->pipeline->classes);
}

static inline void nnl_exclusive_events_push(const nnl_part *part, nnl_run *run,
                                             const nnl_value *p) {
    const nnl_exclusive_events_settings *settings =
        (const nnl_exclusive_events_settings *)part->settings;
    nnl_exclusive_events_state *state = (nnl_exclusive_events_state *)nnl_state(part, run);
    nnl_segmenter *segmenter = &state->segmenter;
    const int32_t classes = run->pipeline->classes;
    nnl_value total = 0;
    int32_t c, likeliest = 0;
    for (c = 0; p && c < classes; c++) {
        total += p[c];
        if (p[c] > p[likeliest]) likeliest = c;
    }
    if (state->run_length && (total < settings->events->off || likeliest != state->run_label)) {
        nnl_end_run(state, classes);
    }
    if (!state->run_length) {
        state->run_label = likeliest;
        state->end_before_run = segmenter->end;
    }
    nnl_segment(settings->events, run, segmenter, state->leader, total);
    if (!segmenter->active) return;
    if (segmenter->start == segmenter->now - 1) nnl_clear_votes(state, classes);
    state->run_length++;
    if (state->run_length == settings->min_change && likeliest != state->leader &&
        nnl_votes(state)[state->leader] >= settings->min_change) {
        nnl_cut_before_run(settings->events, run, state);
    }
}

static inline void nnl_exclusive_events_flush(const nnl_part *part, nnl_run *run) {
    const nnl_exclusive_events_settings *settings =
        (const nnl_exclusive_events_settings *)part->settings;
    nnl_exclusive_events_state *state = (nnl_exclusive_events_state *)nnl_state(part, run);
    nnl_end_run(state, run->pipeline->classes);
    nnl_close_event(settings->events, run, &state->segmenter, state->leader);
}

static const nnl_methods nnl_exclusive_events = {NULL, nnl_exclusive_events_push,
                                                 nnl_exclusive_events_flush};

#endif

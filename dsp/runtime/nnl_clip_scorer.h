/* A scorer that gives one row of probabilities when the clip ends, as `ClipScorer` does.
 *
 * Digital silence before the first sound is passed over. Later silence may be a pause, so the
 * network hears it, but the answer is what the network said at the last frame with a signal.
 * The values are the network's latest probabilities, and then that answer. */
#ifndef NNL_CLIP_SCORER_H
#define NNL_CLIP_SCORER_H

#include "nnl_pipeline.h"

typedef struct {
    int32_t bands;     /* of sound; 0 for sensors, which have no silence */
    nnl_value silence; /* a frame has a signal if the log of any band is as high as this */
} nnl_clip_scorer_settings;

typedef struct {
    int32_t started; /* a frame has had a signal */
} nnl_clip_scorer_state;

static inline void nnl_clip_scorer_push(const nnl_part *part, nnl_run *run,
                                        const nnl_value *frame) {
    const nnl_clip_scorer_settings *scorer = (const nnl_clip_scorer_settings *)part->settings;
    nnl_clip_scorer_state *state = (nnl_clip_scorer_state *)nnl_state(part, run);
    const int32_t classes = run->pipeline->classes;
    nnl_value *latest = nnl_values(part, run), *answer = latest + classes;
    const nnl_value *p;
    int has_signal;
    if (!frame) return; /* a gap */
    has_signal = !scorer->bands || frame[nnl_argmax(frame, scorer->bands)] >= scorer->silence;
    if (has_signal) state->started = 1;
    if (!state->started) return;
    p = nnl_run_network(run, frame, NULL);
    if (p) nnl_copy_row(latest, p, classes);
    if (has_signal) nnl_copy_row(answer, latest, classes);
}

static inline void nnl_clip_scorer_flush(const nnl_part *part, nnl_run *run) {
    const nnl_clip_scorer_state *state = (const nnl_clip_scorer_state *)nnl_state(part, run);
    const nnl_value *answer = nnl_values(part, run) + run->pipeline->classes;
    nnl_pass_scores(part, run, state->started ? answer : NULL);
}

static const nnl_methods nnl_clip_scorer = {NULL, nnl_clip_scorer_push, nnl_clip_scorer_flush};

#endif

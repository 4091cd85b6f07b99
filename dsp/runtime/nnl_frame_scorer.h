/* A scorer whose network gives probabilities for each frame of a step, `delay` frames late.
 *
 * The values are the latest frame. At the end it stands in for the future. */
#ifndef NNL_FRAME_SCORER_H
#define NNL_FRAME_SCORER_H

#include "nnl_pipeline.h"

typedef struct {
    int32_t columns, stride, delay; /* values in a frame; frames in a step */
    int32_t outputs;                /* for each frame: the classes', and perhaps the background's */
} nnl_frame_scorer_settings;

typedef struct {
    int32_t waiting; /* frames that have no probabilities yet */
    int32_t skipped; /* of the first `delay` rows, which are about the time before the signal */
} nnl_frame_scorer_state;

/* Give the latest frame to the network, and pass on what that settles. */
static inline void nnl_score_frame(const nnl_part *part, nnl_run *run) {
    const nnl_frame_scorer_settings *scorer = (const nnl_frame_scorer_settings *)part->settings;
    nnl_frame_scorer_state *state = (nnl_frame_scorer_state *)nnl_state(part, run);
    const nnl_value *p = nnl_run_network(run, nnl_values(part, run), NULL);
    int32_t frame;
    if (!p) return;
    for (frame = 0; frame < scorer->stride; frame++, p += scorer->outputs) {
        if (state->skipped < scorer->delay) {
            state->skipped++;
        } else if (state->waiting) {
            state->waiting--;
            nnl_pass_scores(part, run, p);
        }
    }
}

static inline void nnl_frame_scorer_flush(const nnl_part *part, nnl_run *run) {
    const nnl_frame_scorer_settings *scorer = (const nnl_frame_scorer_settings *)part->settings;
    const nnl_frame_scorer_state *state = (const nnl_frame_scorer_state *)nnl_state(part, run);
    int32_t padding = scorer->delay + scorer->stride - 1;
    for (; padding && state->waiting; padding--) nnl_score_frame(part, run);
}

static inline void nnl_frame_scorer_push(const nnl_part *part, nnl_run *run,
                                         const nnl_value *frame) {
    const nnl_frame_scorer_settings *scorer = (const nnl_frame_scorer_settings *)part->settings;
    nnl_frame_scorer_state *state = (nnl_frame_scorer_state *)nnl_state(part, run);
    if (frame) {
        state->waiting++;
        nnl_copy_row(nnl_values(part, run), frame, scorer->columns);
        nnl_score_frame(part, run);
    } else { /* a gap in a sensor log: it holds no event, and after it the network starts anew */
        nnl_frame_scorer_flush(part, run);
        nnl_restart_network(run);
        state->skipped = 0;
        memset(nnl_values(part, run), 0, (size_t)run->pipeline->classes * sizeof(nnl_value));
        nnl_pass_scores(part, run, nnl_values(part, run));
    }
}

static const nnl_methods nnl_frame_scorer = {NULL, nnl_frame_scorer_push, nnl_frame_scorer_flush};

#endif

/* Each band's level below the peak so far, and its gap to its running average, as in `PeakLog`.
 *
 * The values are the row that goes out (bands, 2), and then each band's average. */
#ifndef NNL_PEAK_LOG_H
#define NNL_PEAK_LOG_H

#include "nnl_pipeline.h"

typedef struct {
    int32_t bands;
    nnl_value depth;  /* how far below the peak a level can be */
    nnl_value follow; /* the share of its gap to the level that the average closes in one step */
} nnl_peak_log_settings;

typedef struct {
    int32_t started;
    nnl_value peak;
} nnl_peak_log_state;

static inline void nnl_peak_log_push(const nnl_part *part, nnl_run *run, const nnl_value *logs) {
    const nnl_peak_log_settings *settings = (const nnl_peak_log_settings *)part->settings;
    nnl_peak_log_state *state = (nnl_peak_log_state *)nnl_state(part, run);
    const int32_t bands = settings->bands;
    const nnl_value depth = settings->depth, follow = state->started ? settings->follow : NNL_ONE;
    const nnl_value loudest = logs[nnl_argmax(logs, bands)];
    const nnl_value peak = state->started ? nnl_larger(state->peak, loudest) : loudest;
    nnl_value *out = nnl_values(part, run), *averages = out + 2 * bands;
    int32_t b;
    for (b = 0; b < bands; b++) {
        const nnl_value level = nnl_larger(logs[b], peak - depth);
        averages[b] += nnl_mul(follow, level - averages[b]);
        out[2 * b] = (level - peak + depth / 2) / 4;
        out[2 * b + 1] = (level - averages[b]) / 2;
    }
    state->peak = peak;
    state->started = 1;
    nnl_pass_on(part, run, out);
}

static const nnl_methods nnl_peak_log = {NULL, nnl_peak_log_push, NULL};

#endif

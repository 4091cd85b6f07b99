/* A radio's scorer. The network reads each `window` frames from a zero state. The decoder gets its
 * log-odds, and the listener the probability. The status says whether the noise is the usual one.
 *
 * The values are the sum of the window's frames, and then the latest one with its offset mended. */
#ifndef NNL_DECISION_SCORER_H
#define NNL_DECISION_SCORER_H

#include "nnl_noise_check.h"

typedef struct {
    const nnl_lag_features_settings *features;
    const nnl_noise_check *check;
    int32_t window;
    nnl_value threshold; /* the least score of an occupied decision */
} nnl_decision_scorer_settings;

typedef struct {
    nnl_noise_state noise;
    int32_t frames, silent; /* of this window */
    int32_t has_offset;
    nnl_value offset[2];    /* the DC offset now */
    nnl_value offset_level; /* of the block that showed it */
} nnl_decision_scorer_state;

/* The DC offset may have moved since the calibration, and a stream cannot look ahead for it. So it
 * is the mean of the first block, of any far quieter one, or of one that is back near the
 * calibration's. */
static inline void nnl_follow_offset(const nnl_lag_features_settings *features,
                                     nnl_decision_scorer_state *state, nnl_value *frame) {
    const nnl_value least = features->log_least;
    const nnl_value departure = nnl_departure(features, frame, features->offset);
    const int is_quieter = frame[NNL_POWER_COLUMN] < state->offset_level - 2 * NNL_LOG_TWO;
    const int is_back = departure <= least && nnl_departure(features, frame, state->offset) > least;
    nnl_value *mean = frame + NNL_MEAN_COLUMN;
    int part;
    if (!state->has_offset || is_quieter || is_back) {
        const int has_moved = departure > least - 4 * NNL_LOG_TWO;
        nnl_copy_row(state->offset, has_moved ? mean : features->offset, 2);
        state->offset_level = frame[NNL_POWER_COLUMN];
        state->has_offset = 1;
    }
    for (part = 0; part < 2; part++) mean[part] += features->offset[part] - state->offset[part];
}

/* The status after a window without a silent block, from the sum of its frames. */
static inline int32_t nnl_judge_noise(const nnl_decision_scorer_settings *scorer,
                                      nnl_noise_state *noise, nnl_value *sum, nnl_value score) {
    const nnl_value steps = (nnl_value)scorer->window;
    nnl_value *shape = sum + NNL_CORRELATION_COLUMN;
    int k;
    for (k = 0; k < 2 * NNL_LAGS; k++) {
        shape[k] = nnl_in_spreads(scorer->check->scaler, NNL_SHAPE_COLUMN + k, shape[k] / steps);
    }
    nnl_check_noise(scorer->check, noise, sum[NNL_POWER_COLUMN] / steps, shape, scorer->window,
                    score >= scorer->threshold);
    return nnl_noise_status(scorer->check, noise, scorer->window);
}

static inline void nnl_decision_scorer_push(const nnl_part *part, nnl_run *run,
                                            const nnl_value *row) {
    const nnl_decision_scorer_settings *scorer =
        (const nnl_decision_scorer_settings *)part->settings;
    nnl_decision_scorer_state *state = (nnl_decision_scorer_state *)nnl_state(part, run);
    nnl_value *sum = nnl_values(part, run), *frame = sum + NNL_LAG_COLUMNS, score;
    int k;
    nnl_copy_row(frame, row, NNL_LAG_COLUMNS);
    if (frame[NNL_POWER_COLUMN] > NNL_LOG_TINY) {
        if (scorer->features->offset) nnl_follow_offset(scorer->features, state, frame);
        for (k = 0; k < NNL_LAG_COLUMNS; k++) sum[k] += frame[k];
    } else {
        state->silent++;
    }
    score = *nnl_run_network(run, frame, NULL);
    if (++state->frames < scorer->window) return;

    nnl_progress_of(run)->status =
        state->silent ? NNL_NO_SIGNAL : nnl_judge_noise(scorer, &state->noise, sum, score);
    if (state->silent == scorer->window) {
        nnl_pass_scores(part, run, NULL);
    } else {
        const nnl_value p = nnl_logistic(score);
        nnl_tell_scores(run, &p);
        nnl_pass_on(part, run, &score);
    }
    state->frames = state->silent = 0;
    memset(sum, 0, NNL_LAG_COLUMNS * sizeof *sum);
    nnl_restart_network(run);
}

static const nnl_methods nnl_decision_scorer = {NULL, nnl_decision_scorer_push, NULL};

#endif

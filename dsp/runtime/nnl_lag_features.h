/* A frame of lags to its features: the level, its rise since the frame before, and the shape.
 *
 * A mean that departs far enough from the DC offset is a carrier at 0 Hz, and joins all three. */
#ifndef NNL_LAG_FEATURES_H
#define NNL_LAG_FEATURES_H

#include "nnl_lags.h"

enum { NNL_LEVEL_COLUMN, NNL_RISE_COLUMN, NNL_SHAPE_COLUMN };

typedef struct {
    const nnl_value *offset; /* a pair, or NULL if every mean is an offset */
    nnl_value log_least;     /* of a carrier's power over the block's */
    nnl_value log_unit;      /* turns the log of a mean's square into that of a power */
} nnl_lag_features_settings;

typedef struct {
    int32_t started;
} nnl_lag_features_state;

/* The log of |mean - offset|^2 over the block's power. */
static inline nnl_value nnl_departure(const nnl_lag_features_settings *settings,
                                      const nnl_value *frame, const nnl_value *offset) {
    const nnl_value i = frame[NNL_MEAN_COLUMN] - offset[0];
    const nnl_value q = frame[NNL_MEAN_COLUMN + 1] - offset[1];
    return nnl_log_wide((nnl_wide)i * i + (nnl_wide)q * q, 0) + settings->log_unit
           - frame[NNL_POWER_COLUMN];
}

static inline void nnl_lag_features_push(const nnl_part *part, nnl_run *run,
                                         const nnl_value *frame) {
    const nnl_lag_features_settings *settings = (const nnl_lag_features_settings *)part->settings;
    nnl_lag_features_state *state = (nnl_lag_features_state *)nnl_state(part, run);
    nnl_value *features = nnl_values(part, run), *shape = features + NNL_SHAPE_COLUMN;
    nnl_value level = nnl_larger(frame[NNL_POWER_COLUMN], NNL_LOG_TINY);
    int k;
    nnl_copy_row(shape, frame + NNL_CORRELATION_COLUMN, 2 * NNL_LAGS);
    if (settings->offset && level > NNL_LOG_TINY) {
        const nnl_value carrier = nnl_departure(settings, frame, settings->offset);
        if (carrier > settings->log_least) {
            const nnl_value share = nnl_logistic(carrier); /* of the whole power */
            level += nnl_log_add(0, carrier);
            for (k = 0; k < 2 * NNL_LAGS; k++) shape[k] = nnl_mul(NNL_ONE - share, shape[k]);
            for (k = 0; k < NNL_LAGS; k++) {
                shape[2 * k] += share; /* a constant's is 1 at every lag */
            }
        }
    }
    features[NNL_RISE_COLUMN] = state->started ? level - features[NNL_LEVEL_COLUMN] : 0;
    features[NNL_LEVEL_COLUMN] = level;
    state->started = 1;
    nnl_pass_on(part, run, features);
}

static const nnl_methods nnl_lag_features = {NULL, nnl_lag_features_push, NULL};

#endif

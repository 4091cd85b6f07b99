/* A radio's features in spreads of its noise. Of the level, only what exceeds its centre counts. */
#ifndef NNL_SPREADS_H
#define NNL_SPREADS_H

#include "nnl_lag_features.h"

#define NNL_MAX_SPREADS (12 * NNL_ONE)

typedef struct {
    const nnl_value *centre, *scale;
} nnl_spreads_settings;

static inline nnl_value nnl_in_spreads(const nnl_spreads_settings *scaler, int column,
                                       nnl_value feature) {
    const nnl_wide x =
        (nnl_wide)(feature - scaler->centre[column]) * scaler->scale[column] / NNL_ONE;
    if (x > NNL_MAX_SPREADS) return NNL_MAX_SPREADS;
    return x < -NNL_MAX_SPREADS ? -NNL_MAX_SPREADS : (nnl_value)x;
}

static inline void nnl_spreads_push(const nnl_part *part, nnl_run *run, const nnl_value *features) {
    const nnl_spreads_settings *scaler = (const nnl_spreads_settings *)part->settings;
    nnl_value *x = nnl_values(part, run);
    int k;
    for (k = 0; k < NNL_SHAPE_COLUMN + 2 * NNL_LAGS; k++) {
        x[k] = nnl_in_spreads(scaler, k, features[k]);
    }
    x[NNL_LEVEL_COLUMN] = nnl_larger(x[NNL_LEVEL_COLUMN], 0);
    nnl_pass_on(part, run, x);
}

static const nnl_methods nnl_spreads = {NULL, nnl_spreads_push, NULL};

#endif

/* Noticing that a radio's noise is not the calibration's, as tasks/pipeline/noise_check.py does. */
#ifndef NNL_NOISE_CHECK_H
#define NNL_NOISE_CHECK_H

#include "nnl_spreads.h"

enum { NNL_USUAL_NOISE, NNL_NO_SIGNAL, NNL_OTHER_GAIN, NNL_OTHER_NOISE }; /* the statuses */

typedef struct {
    const nnl_spreads_settings *scaler;
    int32_t has_bounds;  /* otherwise `low` and `high` count from the first noise's level */
    nnl_value low, high; /* of the level */
    int32_t patience, memory; /* in decisions */
    nnl_value tolerance, chi2; /* of squared distances, in spreads */
} nnl_noise_check;

typedef struct {
    nnl_wide total[2 * NNL_LAGS]; /* the sum of the vacant decisions' shapes */
    int32_t seen, vacant;         /* decisions that it remembers */
    int32_t run;                  /* those at another level since the last of the usual noise */
    int32_t has_origin;
    nnl_value origin; /* the first noise's level */
} nnl_noise_state;

/* The squared distance of the mean shape of so many `steps` from the noise's, in its spreads. */
static inline nnl_wide nnl_shape_distance(const nnl_value *shape, int32_t steps) {
    nnl_wide sum = 0;
    int k;
    for (k = 0; k < 2 * NNL_LAGS; k++) sum += nnl_mul(shape[k], shape[k]);
    return sum * (nnl_wide)steps;
}

/* A signal can explain a higher level if it changes the shape, but never a lower one. */
static inline void nnl_follow_level(const nnl_noise_check *check, nnl_noise_state *state,
                                    nnl_value level, int noise_like) {
    if (!check->has_bounds && !state->has_origin) {
        state->has_origin = noise_like;
        state->origin = level;
        return;
    }
    level -= state->origin;
    if (level < check->low || (noise_like && level > check->high)) {
        if (state->run < check->patience) state->run++;
    } else if (noise_like) {
        state->run = 0;
    }
}

/* Take a decision's mean level, its mean shape in spreads, and its verdict. */
static inline void nnl_check_noise(const nnl_noise_check *check, nnl_noise_state *state,
                                   nnl_value level, const nnl_value *shape, int32_t steps,
                                   int occupied) {
    int k;
    nnl_follow_level(check, state, level, nnl_shape_distance(shape, steps) < check->chi2);
    state->seen++;
    if (!occupied) {
        state->vacant++;
        for (k = 0; k < 2 * NNL_LAGS; k++) state->total[k] += shape[k];
    }
    if (state->seen == check->memory) {
        state->seen /= 2;
        state->vacant /= 2;
        for (k = 0; k < 2 * NNL_LAGS; k++) state->total[k] /= 2;
    }
}

static inline int32_t nnl_noise_status(const nnl_noise_check *check, const nnl_noise_state *state,
                                       int32_t steps) {
    nnl_value shape[2 * NNL_LAGS];
    int k;
    if (state->run && (state->run == check->patience || 4 * state->run >= state->seen)) {
        return NNL_OTHER_GAIN;
    }
    if (100 * state->vacant > 95 * state->seen) return NNL_USUAL_NOISE;
    if (100 * state->vacant <= 2 * state->seen) return NNL_OTHER_NOISE;
    for (k = 0; k < 2 * NNL_LAGS; k++) {
        shape[k] = (nnl_value)(state->total[k] / (nnl_wide)state->vacant);
    }
    if (nnl_shape_distance(shape, steps)
        > check->tolerance + check->chi2 / (nnl_value)state->vacant) {
        return NNL_OTHER_NOISE;
    }
    return NNL_USUAL_NOISE;
}

#endif

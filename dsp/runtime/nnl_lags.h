/* A radio's front end. Each block of complex samples gives a frame: the log of its power about its
 * mean, that mean, and its normalised circular autocorrelation after the limiter.
 *
 * A block is taken in pieces. The first, its head, sets the limiter's centre and bound. */
#ifndef NNL_LAGS_H
#define NNL_LAGS_H

#include "nnl_pipeline.h"

/* The columns of a frame. Complex numbers are pairs: the real part, then the imaginary. */
enum { NNL_LAGS = 8, NNL_POWER_COLUMN = 0, NNL_MEAN_COLUMN = 1, NNL_CORRELATION_COLUMN = 3 };
enum { NNL_LAG_COLUMNS = NNL_CORRELATION_COLUMN + 2 * NNL_LAGS };

/* Integer samples get three bits of fraction, so that weak noise has an accurate centre. */
enum { NNL_SAMPLE_FACTOR = NNL_INT8 ? 8 : 1 };

#define NNL_LOG_TINY (-69 * NNL_ONE) /* a block of no more power than this is silent */

typedef struct {
    int32_t block, piece; /* in samples */
    nnl_value limit;      /* the bound, in mean absolute deviations; 0 for no limiter */
    nnl_value log_unit;   /* turns the log of a block's energy into that of its power */
} nnl_lags_settings;

/* Sums over a block, in which y is a sample less the centre, and u is y after the limiter. */
typedef struct {
    nnl_wide y[2], energy; /* of y, and of |y|^2 */
    nnl_wide u[2];
    nnl_wide lags[NNL_LAGS + 1][2]; /* of u[t] conj(u[t - k]), for each lag k */
} nnl_lag_sums;

/* The values are a frame, the NNL_LAGS samples before the piece, and the piece. */
typedef struct {
    nnl_lag_sums sums;
    int32_t done, filled; /* samples of the block before the piece, and in it */
    nnl_value centre[2], bound;
    nnl_value first[2 * NNL_LAGS]; /* the block's first u, round to which its last ones wrap */
} nnl_lags_state;

/* The mean of the head's n samples, and the bound. Differences from the first sample are summed,
 * so that a constant has exactly itself as its mean. */
static inline void nnl_set_limiter(nnl_lags_state *state, const nnl_value *z, int32_t n,
                                   nnl_value limit) {
    nnl_wide deviation = 0;
    int32_t part, t;
    for (part = 0; part < 2; part++) {
        nnl_wide sum = 0;
        for (t = 0; t < n; t++) sum += z[2 * t + part] - z[part];
        state->centre[part] = z[part] + (nnl_value)(sum / (nnl_wide)n);
        for (t = 0; t < n; t++) {
            const nnl_value y = z[2 * t + part] - state->centre[part];
            deviation += nnl_larger(y, -y);
        }
    }
    state->bound = (nnl_value)(deviation * limit / NNL_ONE / (nnl_wide)(2 * n));
}

/* Turn n samples into u, and add them to the sums of y and u. Summing each piece on its own keeps
 * floats accurate. */
static inline void nnl_limit(nnl_lags_state *state, nnl_value *z, int32_t n, int has_limiter) {
    const nnl_value bound = state->bound;
    int32_t part, t;
    for (part = 0; part < 2; part++) {
        const nnl_value centre = state->centre[part];
        nnl_value sum_y = 0, sum_u = 0;
        nnl_wide energy = 0;
        for (t = 0; t < n; t++) {
            const nnl_value y = z[2 * t + part] - centre;
            const nnl_value u = has_limiter ? nnl_smaller(bound, nnl_larger(-bound, y)) : y;
            z[2 * t + part] = u;
            sum_y += y;
            sum_u += u;
            energy += (nnl_wide)y * y;
        }
        state->sums.y[part] += sum_y;
        state->sums.u[part] += sum_u;
        state->sums.energy += energy;
    }
}

/* sum += u[t] conj(u[t - lag]) for n samples. */
NNL_CALLED void nnl_correlate(nnl_wide *sum, const nnl_value *u, int32_t lag, int32_t n) {
    const nnl_value *earlier = u - 2 * lag, *end = u + 2 * n;
    nnl_wide real = 0, imaginary = 0, opposite = 0;
    for (; u < end; u += 2, earlier += 2) {
        real += (nnl_wide)u[0] * earlier[0];
        real += (nnl_wide)u[1] * earlier[1];
        imaginary += (nnl_wide)u[1] * earlier[0];
        opposite += (nnl_wide)u[0] * earlier[1];
    }
    sum[0] += real;
    sum[1] += imaginary - opposite;
}

/* |sum|^2 / n, which is what the mean adds to a sum of products. The square might overflow. */
static inline nnl_wide nnl_energy_of_mean(const nnl_wide *sum, nnl_wide n) {
    nnl_wide energy = 0;
    int part;
    for (part = 0; part < 2; part++) {
        const nnl_wide mean = sum[part] / n, remainder = sum[part] - mean * n;
        energy += sum[part] * mean + sum[part] * remainder / n;
    }
    return energy;
}

static inline void nnl_lag_frame(const nnl_lags_settings *settings, const nnl_lags_state *state,
                                 nnl_value *frame) {
    const nnl_lag_sums *sums = &state->sums;
    const nnl_wide n = (nnl_wide)settings->block, of_mean = nnl_energy_of_mean(sums->u, n);
    const nnl_wide energy = sums->energy - nnl_energy_of_mean(sums->y, n);
    const nnl_wide limited = sums->lags[0][0] - of_mean;
    nnl_value *correlation = frame + NNL_CORRELATION_COLUMN;
    int part, k;
    frame[NNL_POWER_COLUMN] =
        energy > 0 ? nnl_log_wide(energy, 0) + settings->log_unit : NNL_LOG_ZERO;
    for (part = 0; part < 2; part++) {
        frame[NNL_MEAN_COLUMN + part] = state->centre[part] + (nnl_value)(sums->y[part] / n);
    }
    for (k = 1; k <= NNL_LAGS; k++) {
        *correlation++ = nnl_fraction(sums->lags[k][0] - of_mean, limited);
        *correlation++ = nnl_fraction(sums->lags[k][1], limited);
    }
}

/* The piece is full, or it ends the block. */
static inline void nnl_add_piece(const nnl_part *part, nnl_run *run) {
    const nnl_lags_settings *settings = (const nnl_lags_settings *)part->settings;
    nnl_lags_state *state = (nnl_lags_state *)nnl_state(part, run);
    nnl_value *frame = nnl_values(part, run), *before = frame + NNL_LAG_COLUMNS;
    nnl_value *piece = before + 2 * NNL_LAGS;
    const int32_t n = state->filled;
    int32_t k;
    if (!state->done) nnl_set_limiter(state, piece, n, settings->limit);
    nnl_limit(state, piece, n, settings->limit > 0);
    if (!state->done) nnl_copy_row(state->first, piece, 2 * NNL_LAGS);
    for (k = 0; k <= NNL_LAGS; k++) nnl_correlate(state->sums.lags[k], piece, k, n);
    memmove(before, before + 2 * n, sizeof state->first);
    state->done += n;
    state->filled = 0;
    if (state->done < settings->block) return;

    nnl_copy_row(piece, state->first, 2 * NNL_LAGS); /* the block wraps round */
    for (k = 1; k <= NNL_LAGS; k++) nnl_correlate(state->sums.lags[k], piece, k, k);
    nnl_lag_frame(settings, state, frame);
    memset(before, 0, sizeof state->first);
    memset(state, 0, sizeof *state);
    nnl_pass_on(part, run, frame);
}

static inline void nnl_lags_take(const nnl_part *part, nnl_run *run, const nnl_sample *samples,
                                 size_t count) {
    const nnl_lags_settings *settings = (const nnl_lags_settings *)part->settings;
    nnl_lags_state *state = (nnl_lags_state *)nnl_state(part, run);
    nnl_value *piece = nnl_values(part, run) + NNL_LAG_COLUMNS + 2 * NNL_LAGS;
    while (count) {
        const int32_t left = settings->block - state->done;
        const size_t room =
            (size_t)((left < settings->piece ? left : settings->piece) - state->filled);
        const size_t taken = count < room ? count : room;
        nnl_value *to = piece + 2 * state->filled;
        size_t i;
        for (i = 0; i < 2 * taken; i++) to[i] = (nnl_value)*samples++ * NNL_SAMPLE_FACTOR;
        state->filled += (int32_t)taken;
        count -= taken;
        if (taken == room) nnl_add_piece(part, run);
    }
}

static const nnl_methods nnl_lags = {nnl_lags_take, NULL, NULL};

#endif

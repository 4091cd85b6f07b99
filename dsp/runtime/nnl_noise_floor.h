/* Each band's level, and its height above a running noise floor, as in `dsp.NoiseFloor`.
 *
 * The values are the row that goes out (bands, 2), and then an nnl_band_floor for each band. */
#ifndef NNL_NOISE_FLOOR_H
#define NNL_NOISE_FLOOR_H

#include "nnl_pipeline.h"

typedef struct {
    int32_t bands;
    int32_t settle, span;         /* in steps */
    nnl_value log_tiny;           /* of the power that is added to each band's */
    nnl_value smooth, rise, fall; /* each is the share of a gap that one step closes */
} nnl_noise_floor_settings;

typedef struct {
    int32_t steps, phase; /* steps with a signal: in all, and in this span */
} nnl_noise_floor_state;

typedef struct {
    nnl_value smoothed, floor;
    nnl_value lowest, lowest_before; /* of the smoothed level, in this span and in the last */
} nnl_band_floor;

#define NNL_MOST_STEPS ((int32_t)1 << 24) /* the count stops here, where it no longer matters */

static inline int nnl_is_silent(const nnl_value *logs, int32_t bands) {
    while (bands--) {
        if (*logs++ > NNL_LOG_ZERO / 2) return 0;
    }
    return 1;
}

/* Follow the levels out[0], out[2], ..., and put each one's height after it. */
NNL_CALLED void nnl_follow_floor(const nnl_noise_floor_settings *settings, int32_t steps,
                                  nnl_band_floor *band, nnl_value *out) {
    const nnl_value mean_so_far = NNL_ONE / (nnl_value)steps; /* the rate that gives a plain mean */
    const nnl_value smooth = nnl_larger(settings->smooth, mean_so_far);
    const nnl_value fall = nnl_larger(settings->fall, mean_so_far);
    const nnl_value rise = steps <= settings->settle ? mean_so_far : settings->rise;
    const nnl_band_floor *end = band + settings->bands;
    for (; band < end; band++, out += 2) {
        const nnl_value smoothed = band->smoothed + nnl_mul(smooth, out[0] - band->smoothed);
        const nnl_value gap = smoothed - band->floor;
        band->smoothed = smoothed;
        band->floor += nnl_mul(gap < 0 ? fall : rise, gap);
        band->lowest = nnl_smaller(band->lowest, smoothed);
    }
}

/* A span has ended. What has lasted for two spans is the new floor. */
static inline void nnl_end_span(nnl_band_floor *band, int32_t bands, int first_span) {
    for (; bands; bands--, band++) {
        if (!first_span) {
            band->floor = nnl_larger(band->floor, nnl_smaller(band->lowest, band->lowest_before));
        }
        band->lowest_before = band->lowest;
    }
}

static inline void nnl_noise_floor_push(const nnl_part *part, nnl_run *run, const nnl_value *logs) {
    const nnl_noise_floor_settings *settings = (const nnl_noise_floor_settings *)part->settings;
    nnl_noise_floor_state *state = (nnl_noise_floor_state *)nnl_state(part, run);
    const int32_t bands = settings->bands;
    const nnl_value log_tiny = settings->log_tiny;
    nnl_value *out = nnl_values(part, run);
    nnl_band_floor *floors = (nnl_band_floor *)(out + 2 * bands);
    const int silent = nnl_is_silent(logs, bands); /* which says nothing about the noise */
    int32_t b;
    for (b = 0; b < bands; b++) out[2 * b] = nnl_log_add(logs[b], log_tiny);
    if (!silent) {
        if (state->steps < NNL_MOST_STEPS) state->steps++;
        if (!state->phase++) {
            for (b = 0; b < bands; b++) floors[b].lowest = -NNL_LOG_ZERO;
        }
        nnl_follow_floor(settings, state->steps, floors, out);
        if (state->phase >= settings->span) {
            nnl_end_span(floors, bands, state->steps <= settings->span);
            state->phase = 0;
        }
    }
    for (b = 0; b < bands; b++) {
        const nnl_value level = out[2 * b];
        out[2 * b] = (level + 9 * NNL_ONE) / 4;
        out[2 * b + 1] = silent ? 0 : nnl_asinh(2 * (level - floors[b].floor));
    }
    nnl_pass_on(part, run, out);
}

static const nnl_methods nnl_noise_floor = {NULL, nnl_noise_floor_push, NULL};

#endif

/* The front end for sensors: each frame's statistics and band powers, as in `dsp.sensor_features`.
 * In place of a frame that reaches into a gap, it passes on NULL.
 *
 * The values are the row that goes out, an nnl_channel for each channel, and then room for one
 * channel's bands and samples. */
#ifndef NNL_SENSOR_BANDS_H
#define NNL_SENSOR_BANDS_H

#include "nnl_mel.h"

/* The row begins with these, each for every channel in turn, and ends with the correlations. */
enum { NNL_MEANS, NNL_LOG_VARIANCES, NNL_HIGHEST, NNL_LOWEST, NNL_FIRST_BAND };

typedef struct {
    const nnl_framing *framing;
    const nnl_mel_settings *spectrum; /* the bands of one channel */
    int32_t columns;                  /* of the row */
    nnl_value unit;                   /* what a sample of 1 is in the row's units */
    nnl_value log_unit;               /* the log of what an nnl_covariance of 1 is there */
    nnl_value floor;                  /* is added to a variance, in the samples' units, */
    nnl_value log_floor;              /* and as a log in the row's units, to a band's power */
} nnl_sensor_bands_settings;

typedef struct {
    nnl_value mean;   /* in the samples' units, so in integers it has no fraction */
    nnl_value spread; /* the root of its nnl_covariance with itself, with the floor */
} nnl_channel;

/* The mean product of two channels less their means, times NNL_ONE. */
static inline nnl_wide nnl_covariance(const nnl_framing *framing, const nnl_sample *frame,
                                      const nnl_channel *channels, int32_t i, int32_t j) {
    const nnl_sample *sample, *end = frame + framing->length;
    nnl_wide sum = 0;
    for (sample = frame; sample < end; sample += framing->channels) {
        sum += (nnl_wide)(sample[i] - channels[i].mean) * (sample[j] - channels[j].mean);
    }
    return sum * NNL_ONE / (nnl_wide)(framing->length / framing->channels);
}

NNL_INLINE nnl_value nnl_quotient(nnl_wide above, nnl_wide below) {
    return (nnl_value)(above * NNL_ONE / below);
}

/* Fill in channel c's nnl_channel and its columns of the row. */
static inline void nnl_analyse_channel(const nnl_sensor_bands_settings *settings, nnl_run *run,
                                       const nnl_sample *frame, int32_t c, nnl_value *row) {
    const int32_t count = settings->framing->channels, length = settings->framing->length / count;
    const int32_t bands = settings->spectrum->bands;
    nnl_channel *channels = (nnl_channel *)(row + settings->columns), *own = channels + c;
    nnl_value *logs = (nnl_value *)(channels + count);
    nnl_sample *centred = (nnl_sample *)(void *)(logs + bands) + NNL_BEFORE;
    const nnl_value first = frame[c]; /* taken off all, so that a constant gives exactly 0 */
    nnl_value sum = 0, highest = 0, lowest = 0;
    const nnl_wide spread_unit = nnl_root(NNL_ONE);
    nnl_wide variance;
    int32_t n;
    for (n = 0; n < length; n++) sum += frame[n * count + c] - first;
    own->mean = first + sum / (nnl_value)length;
    for (n = 0; n < length; n++) {
        const nnl_value d = frame[n * count + c] - own->mean;
        highest = nnl_larger(highest, d);
        lowest = nnl_smaller(lowest, d);
        centred[n] = nnl_clipped_sample(d);
    }
    variance = nnl_covariance(settings->framing, frame, channels, c, c) + settings->floor;
    own->spread = nnl_root(variance);
    row += c;
    row[NNL_MEANS * count] =
        nnl_mul(settings->unit, first * NNL_ONE + nnl_quotient(sum, (nnl_wide)length));
    row[NNL_LOG_VARIANCES * count] = nnl_log_wide(variance, 0) + settings->log_unit;
    row[NNL_HIGHEST * count] = nnl_quotient(highest * spread_unit, own->spread);
    row[NNL_LOWEST * count] = nnl_quotient(lowest * spread_unit, own->spread);
    nnl_log_mel(settings->spectrum, run, centred, length, logs);
    for (n = 0; n < bands; n++) {
        row[(NNL_FIRST_BAND + n) * count] = nnl_log_add(logs[n], settings->log_floor);
    }
}

static inline void nnl_sensor_bands_analyse(const nnl_part *part, nnl_run *run,
                                            const nnl_sample *frame, int32_t filled) {
    const nnl_sensor_bands_settings *settings = (const nnl_sensor_bands_settings *)part->settings;
    const int32_t count = settings->framing->channels;
    nnl_value *row = nnl_values(part, run);
    nnl_value *correlation = row + (NNL_FIRST_BAND + settings->spectrum->bands) * count;
    const nnl_channel *channels = (const nnl_channel *)(row + settings->columns);
    int32_t i, j;
    for (i = 0; i < filled; i++) {
        if (nnl_is_gap(frame[i])) {
            nnl_pass_on(part, run, NULL);
            return;
        }
    }
    for (i = 0; i < count; i++) nnl_analyse_channel(settings, run, frame, i, row);
    for (i = 0; i < count; i++) {
        for (j = i + 1; j < count; j++) {
            const nnl_wide covariance = nnl_covariance(settings->framing, frame, channels, i, j);
            *correlation++ =
                nnl_quotient(covariance, (nnl_wide)channels[i].spread * channels[j].spread);
        }
    }
    nnl_pass_on(part, run, row);
}

static inline void nnl_sensor_bands_take(const nnl_part *part, nnl_run *run,
                                         const nnl_sample *samples, size_t count) {
    const nnl_sensor_bands_settings *settings = (const nnl_sensor_bands_settings *)part->settings;
    nnl_fill_frames(part, run, settings->framing, samples, count, nnl_sensor_bands_analyse);
}

/* A signal of less than a frame, but at least a hop, is repeated to fill one. */
static inline void nnl_sensor_bands_flush(const nnl_part *part, nnl_run *run) {
    const nnl_framing *framing = ((const nnl_sensor_bands_settings *)part->settings)->framing;
    nnl_frames_state *state = (nnl_frames_state *)nnl_state(part, run);
    nnl_sample *frame = nnl_frame_of(state);
    int32_t i;
    if (state->started || state->filled < framing->hop) return;
    for (i = state->filled; i < framing->length; i++) frame[i] = frame[i - state->filled];
    nnl_sensor_bands_analyse(part, run, frame, framing->length);
}

static const nnl_methods nnl_sensor_bands = {nnl_sensor_bands_take, NULL, nnl_sensor_bands_flush};

#endif

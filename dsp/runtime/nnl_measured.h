/* The mel front end, with two measures before the bands: the frame's mean magnitude, and how often
 * it crosses +threshold or -threshold. Both are about the frame's mean: an offset is no sound. */
#ifndef NNL_MEASURED_H
#define NNL_MEASURED_H

#include "nnl_mel.h"

enum { NNL_MAGNITUDE, NNL_CROSSINGS, NNL_BANDS };

typedef struct {
    const nnl_mel_settings *mel;
    nnl_value threshold; /* in samples, times NNL_SAMPLE_GAIN, as the magnitude is */
} nnl_measured_settings;

/* 0 below -threshold, 2 from +threshold on, and 1 between them. */
NNL_INLINE int nnl_zone(nnl_value x, nnl_value threshold) {
    if (x >= threshold) return 2;
    return x >= -threshold ? 1 : 0;
}

static inline void nnl_measure(const nnl_sample *frame, int32_t length, nnl_value threshold,
                               nnl_value *row) {
    const nnl_sample *sample, *end = frame + length;
    const nnl_value first = frame[0]; /* taken off all, so that a constant gives exactly 0 */
    nnl_wide sum = 0, magnitudes = 0;
    nnl_value mean;
    int32_t crossings = 0;
    int zone;
    for (sample = frame; sample < end; sample++) sum += *sample - first;
    mean = first * NNL_SAMPLE_GAIN + (nnl_value)(sum * NNL_SAMPLE_GAIN / (nnl_wide)length);
    zone = nnl_zone(first * NNL_SAMPLE_GAIN - mean, threshold);
    for (sample = frame; sample < end; sample++) {
        const nnl_value x = *sample * NNL_SAMPLE_GAIN - mean;
        const int change = nnl_zone(x, threshold) - zone;
        zone += change;
        crossings += change < 0 ? -change : change;
        magnitudes += x < 0 ? -x : x;
    }
    row[NNL_MAGNITUDE] = (nnl_value)(magnitudes / (nnl_wide)length);
    row[NNL_CROSSINGS] = (nnl_value)crossings * NNL_ONE;
}

static inline void nnl_measured_analyse(const nnl_part *part, nnl_run *run, const nnl_sample *frame,
                                        int32_t filled) {
    const nnl_measured_settings *measured = (const nnl_measured_settings *)part->settings;
    nnl_value *row = nnl_values(part, run);
    nnl_measure(frame, filled, measured->threshold, row);
    nnl_log_mel(measured->mel, run, frame, filled, row + NNL_BANDS);
    nnl_pass_on(part, run, row);
}

static inline void nnl_measured_take(const nnl_part *part, nnl_run *run, const nnl_sample *samples,
                                     size_t count) {
    const nnl_measured_settings *measured = (const nnl_measured_settings *)part->settings;
    nnl_fill_frames(part, run, measured->mel->framing, samples, count, nnl_measured_analyse);
}

static const nnl_methods nnl_measured = {nnl_measured_take, NULL, NULL};

#endif

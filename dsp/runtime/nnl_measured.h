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

/* 1 if one is negative and the other is not, and otherwise 0. Noise would defeat a branch. */
NNL_INLINE int nnl_sides_differ(nnl_value a, nnl_value b) { return (a < 0) != (b < 0); }

NNL_CALLED void nnl_measure(const nnl_sample *frame, int32_t length, nnl_value threshold,
                            nnl_value *row) {
    const nnl_sample *sample, *end = frame + length;
    const nnl_value first = frame[0]; /* taken off all, so that a constant gives exactly 0 */
    nnl_value sum = 0, mean, before;
    nnl_wide magnitudes = 0;
    int32_t crossings = 0;
    for (sample = frame; sample < end; sample++) sum += *sample - first;
    mean = (nnl_value)((nnl_wide)sum * NNL_SAMPLE_GAIN / (nnl_wide)length);
    mean += first * NNL_SAMPLE_GAIN;
    before = first * NNL_SAMPLE_GAIN - mean;
    for (sample = frame; sample < end; sample++) {
        const nnl_value x = *sample * NNL_SAMPLE_GAIN - mean;
        crossings += nnl_sides_differ(x - threshold, before - threshold);
        crossings += nnl_sides_differ(x + threshold, before + threshold);
        magnitudes += nnl_larger(x, -x);
        before = x;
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

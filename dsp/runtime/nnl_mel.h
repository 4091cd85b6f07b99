/* The front end for sound: pre-emphasis, window, FFT, and the log of the power in each mel band. */
#ifndef NNL_MEL_H
#define NNL_MEL_H

#include "nnl_frames.h"
#if NNL_INT8
#include "nnl_fft_integer.h"
#else
#include "nnl_fft_float.h"
#endif
#include "nnl_fft.h"

typedef struct {
    const nnl_framing *framing;
    const nnl_fft *fft;
    const nnl_pair *window;    /* with zeros up to a multiple of 8 samples */
    const uint16_t *spans;     /* for each band: its first bin, and how many fours of bins it has */
    const nnl_bin_weight *weights; /* of those bins, end to end */
    int32_t bands;
    int32_t pad_last_frame; /* zeros complete a last frame */
    nnl_value preemphasis;  /* times NNL_SAMPLE_GAIN */
    nnl_value log_unit;     /* the log of the power that a band's sum of 1 stands for */
} nnl_mel_settings;

/* z[n] = window[n] (frame[n] - preemphasis frame[n - 1]), with two samples to a point. */
NNL_CALLED void nnl_apply_window(const nnl_mel_settings *mel, const nnl_sample *frame,
                                 nnl_value *z) {
    const nnl_value preemphasis = mel->preemphasis;
    const nnl_pair *window = mel->window, *end = window + (mel->framing->length + 7) / 8 * 4;
    for (; window != end; window += NNL_GROUP, frame += 2 * NNL_GROUP, z += 2 * NNL_GROUP) {
        int i;
        NNL_UNROLL_FOUR
        for (i = 0; i < NNL_GROUP; i += NNL_WIDTH) {
            const nnl_complex x = nnl_load_emphasized(frame + 2 * i, preemphasis);
            nnl_store_points(z + 2 * i, nnl_complex_of(nnl_times_low(x.re, window + i),
                                                       nnl_times_high(x.im, window + i)));
        }
    }
}

/* Set z (2 points) to zero from the sample `first` on. */
static inline void nnl_zero_from(nnl_value *z, size_t first, size_t points) {
    const nnl_vector zero = {0};
    size_t n;
    for (n = first; n % 8; n++) { /* in a group of lanes, the even samples come first */
        const size_t within = n % (2 * NNL_WIDTH);
        z[n - within + within / 2 + within % 2 * NNL_WIDTH] = 0;
    }
    for (; n < 2 * points; n += 2 * NNL_GROUP) {
        int i;
        NNL_UNROLL_FOUR
        for (i = 0; i < NNL_GROUP; i += NNL_WIDTH) {
            nnl_store_points(z + n + 2 * i, nnl_complex_of(zero, zero));
        }
        NNL_KEEP_ORDER();
    }
}

/* Each band's weighted sum of the powers, as a log. */
NNL_CALLED void nnl_sum_bands(const nnl_mel_settings *mel, const nnl_power *power, int shift,
                               nnl_value *logs) {
    const nnl_value log_unit = mel->log_unit;
    const nnl_bin_weight *weight = mel->weights;
    const uint16_t *span = mel->spans, *end = span + 2 * mel->bands;
    for (; span != end; span += 2) {
        const nnl_power *bin = power + span[0];
        unsigned fours = span[1];
        nnl_band sum = 0;
        do {
            sum = nnl_add_four(sum, bin, weight);
            NNL_ADVANCE(bin, 4);
            NNL_ADVANCE(weight, 4);
        } while (--fours);
        *logs++ = sum > 0 ? nnl_log_wide((nnl_wide)sum, 2 * shift) + log_unit : NNL_LOG_ZERO;
    }
}

/* The frame's first `filled` samples, and zeros, to `logs` (bands). */
static inline void nnl_log_mel(const nnl_mel_settings *mel, nnl_run *run, const nnl_sample *frame,
                               int32_t filled, nnl_value *logs) {
    nnl_value *z = nnl_scratch(run);
    nnl_power *power = (nnl_power *)(z + 2 * mel->fft->points);
    nnl_apply_window(mel, frame, z);
    nnl_zero_from(z, (size_t)filled, (size_t)mel->fft->points);
    nnl_sum_bands(mel, power, nnl_power_spectrum(mel->fft, z, power), logs);
}

static inline void nnl_mel_analyse(const nnl_part *part, nnl_run *run, const nnl_sample *frame,
                                   int32_t filled) {
    nnl_value *logs = nnl_values(part, run);
    nnl_log_mel((const nnl_mel_settings *)part->settings, run, frame, filled, logs);
    nnl_pass_on(part, run, logs);
}

static inline void nnl_mel_take(const nnl_part *part, nnl_run *run, const nnl_sample *samples,
                                size_t count) {
    const nnl_mel_settings *mel = (const nnl_mel_settings *)part->settings;
    nnl_fill_frames(part, run, mel->framing, samples, count, nnl_mel_analyse);
}

static inline void nnl_mel_flush(const nnl_part *part, nnl_run *run) {
    const nnl_mel_settings *mel = (const nnl_mel_settings *)part->settings;
    nnl_frames_state *state = (nnl_frames_state *)nnl_state(part, run);
    const int32_t overlap = mel->framing->length - mel->framing->hop;
    if (mel->pad_last_frame && state->started && state->filled > overlap) {
        nnl_mel_analyse(part, run, nnl_frame_of(state), state->filled);
    }
}

static const nnl_methods nnl_mel = {nnl_mel_take, NULL, nnl_mel_flush};

#endif

/* The audio front end: samples to frames, mel powers, cepstra and deltas. */
#ifndef NNL_DSP_H
#define NNL_DSP_H

#include "nnl_layers.h"
#include "nnl_types.h"

typedef struct {
    int length, hop, n_fft, bands;
    int coefficients;        /* 0: no DCT */
    int orders, delta_width; /* of the deltas */
    float preemphasis, log_floor;
    const float *window;     /* (length) */
    const float *roots;      /* cos and -sin of 2 pi k / n_fft, for k < n_fft / 2 */
    const uint16_t *spans;   /* each filter's first bin, and its number of bins */
    const float *filters;    /* those bins' weights, end to end */
    const float *dct;        /* (coefficients, bands) */
} nnl_front;

/* `frame` holds the sample before the frame and then the frame. Returns 1 once it is full. */
static inline int nnl_take(const nnl_front *f, nnl_fill *fill, float *frame, float sample) {
    if (fill->filled == f->length) {
        fill->filled -= f->hop;
        memmove(frame, frame + f->hop, (size_t)(fill->filled + 1) * sizeof *frame);
    }
    frame[++fill->filled] = sample;
    return fill->filled == f->length;
}

/* The complex FFT of n_fft / 2 (re, im) pairs, in place. */
static inline void nnl_fft(const nnl_front *f, float *z) {
    const int n = f->n_fft;
    int i, j = 0, k, half;
    for (i = 2; i < n; i += 2) { /* into bit-reversed order */
        for (k = n / 2; j & k; k /= 2) j ^= k;
        j |= k;
        if (i < j) {
            float re = z[i], im = z[i + 1];
            z[i] = z[j], z[i + 1] = z[j + 1], z[j] = re, z[j + 1] = im;
        }
    }
    for (half = 2; half < n; half *= 2)
        for (k = 0; k < half; k += 2) {
            const float c = f->roots[k * (n / half)], s = f->roots[k * (n / half) + 1];
            for (i = k; i < n; i += 2 * half) {
                float *a = z + i, *b = a + half;
                float re = b[0] * c - b[1] * s, im = b[0] * s + b[1] * c;
                b[0] = a[0] - re, b[1] = a[1] - im;
                a[0] += re, a[1] += im;
            }
        }
}

/* The frame's first `filled` samples, and zeros, to the power in each band, `out` (bands).
 * `work` (n_fft) is scratch. */
static inline void nnl_bands(const nnl_front *f, const float *frame, int filled, float *work, float *out) {
    const int n = f->n_fft;
    const float *weight = f->filters;
    float first, last;
    int k, m;
    for (k = 0; k < filled; k++) work[k] = f->window[k] * (frame[k + 1] - f->preemphasis * frame[k]);
    for (; k < n; k++) work[k] = 0;
    nnl_fft(f, work);
    /* The even and the odd samples' spectra are the symmetric and antisymmetric parts. The power
     * of bin k goes to work[2 k], and that of the last bin, which has no place there, to work[1]. */
    first = work[0] + work[1], last = work[0] - work[1];
    work[0] = first * first, work[1] = last * last;
    for (k = 2; k <= n / 2; k += 2) {
        const float *a = work + k, *b = work + n - k, *w = f->roots + k;
        float even_re = (a[0] + b[0]) / 2, even_im = (a[1] - b[1]) / 2;
        float odd_re = (a[1] + b[1]) / 2, odd_im = (b[0] - a[0]) / 2;
        float re = odd_re * w[0] - odd_im * w[1], im = odd_re * w[1] + odd_im * w[0];
        work[k] = (even_re + re) * (even_re + re) + (even_im + im) * (even_im + im);
        work[n - k] = (even_re - re) * (even_re - re) + (even_im - im) * (even_im - im);
    }
    for (m = 0; m < f->bands; m++) {
        const int end = 2 * (f->spans[2 * m] + f->spans[2 * m + 1]);
        float sum = 0;
        for (k = 2 * f->spans[2 * m]; k < end; k += 2) sum += *weight++ * work[k < n ? k : 1];
        out[m] = sum;
    }
}

/* Band powers to `out`: their logs (bands), or the DCT of those (coefficients). */
static inline void nnl_cepstrum(const nnl_front *f, float *bands, float *out) {
    int i, m;
    for (m = 0; m < f->bands; m++) bands[m] = logf(nnl_max(f->log_floor, bands[m]));
    if (!f->coefficients) memcpy(out, bands, (size_t)f->bands * sizeof *out);
    for (i = 0; i < f->coefficients; i++)
        for (out[i] = 0, m = 0; m < f->bands; m++) out[i] += f->dct[i * f->bands + m] * bands[m];
}

/* Deltas need this many frames on either side. */
static inline int nnl_reach(const nnl_front *f) { return f->orders * f->delta_width; }

/* `history` is 2 reach + 1 rows of `width`, newest first. Ages them, to make row 0 free. */
static inline void nnl_age(const nnl_front *f, nnl_fill *fill, float *history, int width) {
    memmove(history + width, history, (size_t)(2 * nnl_reach(f) * width) * sizeof *history);
    fill->rows += fill->rows <= 2 * nnl_reach(f);
}

/* A column of the history, or its delta of some order, `age` frames ago. The edges repeat. */
static inline float nnl_delta(const nnl_front *f, const nnl_fill *fill, const float *column,
                              int width, int order, int age) {
    const int D = f->delta_width;
    float sum = 0;
    int n;
    age = age < 0 ? 0 : age < fill->rows ? age : fill->rows - 1;
    if (!order) return column[age * width];
    for (n = 1; n <= D; n++)
        sum += (float)n * (nnl_delta(f, fill, column, width, order - 1, age - n)
                           - nnl_delta(f, fill, column, width, order - 1, age + n));
    return sum * 3 / (float)(D * (D + 1) * (2 * D + 1));
}

#endif

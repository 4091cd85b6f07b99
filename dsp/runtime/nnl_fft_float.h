/* The primitives of the spectrum in float, with one lane. This file says what each one does;
 * nnl_fft_integer.h does the same in integers, and on some processors in several lanes. */
#ifndef NNL_FFT_PRIMITIVES_H
#define NNL_FFT_PRIMITIVES_H

#include "nnl_math_float.h"

enum { NNL_WIDTH = 1 };
typedef float nnl_vector;
typedef struct {
    nnl_vector re, im;
} nnl_complex;

typedef struct {
    float low, high;
} nnl_pair;               /* two factors: neighbours in the window, or a root of unity */
typedef float nnl_power;  /* of one bin */
typedef float nnl_bin_weight; /* of a bin in a band */
typedef float nnl_band;   /* a sum of weighted powers */

#define NNL_SAMPLE_GAIN 1

/* a, b become a + b, a - b. */
NNL_INLINE void nnl_sum_and_difference(nnl_vector *a, nnl_vector *b) {
    const nnl_vector sum = *a + *b;
    *b = *a - *b;
    *a = sum;
}

NNL_INLINE nnl_vector nnl_quarter(nnl_vector x) { return x / 4; }
NNL_INLINE nnl_vector nnl_times_low(nnl_vector x, const nnl_pair *pair) { return x * pair->low; }
NNL_INLINE nnl_vector nnl_times_high(nnl_vector x, const nnl_pair *pair) { return x * pair->high; }

/* The complex product of z and a pair. */
NNL_INLINE nnl_complex nnl_rotated(nnl_complex z, const nnl_pair *pair) {
    const nnl_complex y = {z.re * pair->low - z.im * pair->high,
                           z.re * pair->high + z.im * pair->low};
    return y;
}

/* The next points, one a lane. Two samples in turn make a point. */
NNL_INLINE nnl_complex nnl_load_points(const nnl_value *from) {
    const nnl_complex z = {from[0], from[1]};
    return z;
}

/* The same of the samples x[n] NNL_SAMPLE_GAIN - x[n - 1] preemphasis. */
NNL_INLINE nnl_complex nnl_load_emphasized(const nnl_sample *x, nnl_value preemphasis) {
    const nnl_complex z = {x[0] - x[-1] * preemphasis, x[1] - x[0] * preemphasis};
    return z;
}

NNL_INLINE void nnl_store_points(nnl_value *to, nnl_complex z) {
    to[0] = z.re;
    to[1] = z.im;
}

/* Each lane has the next group of four points, and takes this one of them. */
NNL_INLINE nnl_complex nnl_load_across(const nnl_value *from, int point) {
    return nnl_load_points(from + 2 * point);
}

NNL_INLINE void nnl_store_across(nnl_value *to, int point, nnl_complex z) {
    nnl_store_points(to + 2 * point, z);
}

/* `places` says where each lane's point is. */
NNL_INLINE nnl_complex nnl_load_listed(const nnl_value *from, const uint16_t *places) {
    return nnl_load_points(from + *places);
}

/* |z|^2 of each lane, from `to` upwards, or downwards. */
NNL_INLINE void nnl_store_power(nnl_power *to, nnl_complex z) { *to = z.re * z.re + z.im * z.im; }
NNL_INLINE void nnl_store_power_backwards(nnl_power *to, nnl_complex z) { nnl_store_power(to, z); }

/* sum + four weighted powers. */
NNL_INLINE nnl_band nnl_add_four(nnl_band sum, const nnl_power *power,
                                 const nnl_bin_weight *weight) {
    return sum + power[0] * weight[0] + power[1] * weight[1] + power[2] * weight[2]
           + power[3] * weight[3];
}

/* Integers track the size of the FFT's results, and shift them down to fit. Floats need not. */
#define NNL_NO_SIZE 0
#define nnl_track_size(size, x) (size)
#define nnl_shift_for(size) ((void)(size), 0)
#define nnl_rounding(shift) ((void)(shift), 0.0f)
#define nnl_shifted(x, shift) (x)

#endif

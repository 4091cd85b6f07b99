/* The arithmetic of the signal's stages in float. nnl_math_integer.h has the same names, so each
 * stage is written once. Values are added, compared, and multiplied or divided by whole numbers
 * with C's own operators. */
#ifndef NNL_MATH_H
#define NNL_MATH_H

#include <math.h>

#include "nnl_compiler.h"

typedef float nnl_sample;
typedef float nnl_wide;   /* holds a sum of many values, or of products of samples */
typedef double nnl_exact; /* the same, where a near tie must fall as it does in Python */

#define NNL_ONE 1.0f
#define NNL_LOG_TWO 0.69314718f

NNL_INLINE nnl_value nnl_mul(nnl_value a, nnl_value b) { return a * b; }

/* ln(x 2^exponent), or NNL_LOG_ZERO if x is 0. */
NNL_INLINE nnl_value nnl_log_wide(nnl_wide x, int exponent) {
    return x > 0 ? logf(x) + (float)exponent * NNL_LOG_TWO : NNL_LOG_ZERO;
}

/* ln(exp(a) + exp(b)) */
static inline nnl_value nnl_log_add(nnl_value a, nnl_value b) {
    const nnl_value gap = fabsf(a - b);
    return (a > b ? a : b) + (gap < 20 ? logf(1 + expf(-gap)) : 0);
}

/* The square root of x as a plain number, and of x as a value. */
NNL_INLINE nnl_value nnl_root(nnl_wide x) { return sqrtf(x); }
NNL_INLINE nnl_value nnl_sqrt(nnl_value x) { return sqrtf(x); }

static inline nnl_value nnl_asinh(nnl_value x) {
    const nnl_value y = logf(fabsf(x) + sqrtf(x * x + 1));
    return x < 0 ? -y : y;
}

/* 1 / (1 + exp(-x)) */
NNL_INLINE nnl_value nnl_logistic(nnl_value x) { return nnl_float_sigmoid(x); }

/* part / whole, for a part that is no larger than the whole; 0 if there is no whole. */
static inline nnl_value nnl_fraction(nnl_wide part, nnl_wide whole) {
    return whole > 0 ? part / whole : 0;
}

/* A score, for the listener. */
static inline void nnl_write_float(float *to, nnl_value score) { *to = score; }

/* A sample from the caller's float. One that is not finite counts as 0, or marks a gap. */
static inline nnl_sample nnl_sample_from_float(const float *from, int has_gaps) {
    if (fabsf(*from) < 1e15f) return *from;
    return has_gaps ? NAN : 0;
}

/* The nearest sample to a sum or difference of samples. */
NNL_INLINE nnl_sample nnl_clipped_sample(nnl_value x) { return x; }

NNL_INLINE int nnl_is_gap(nnl_sample sample) { return sample != sample; }

#endif

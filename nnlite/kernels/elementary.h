/* exp, sigmoid, tanh and log of a vec. Their relative error is under 1e-6 in float and under 1e-15
 * in double. Each polynomial in float is fitted for the least largest relative error.
 */
#ifndef NNLITE_ELEMENTARY_H
#define NNLITE_ELEMENTARY_H

#include "simd.h"

#define MANTISSA BY_PRECISION(23, 52)
#define BIAS BY_PRECISION(127, 1023)
#define EXP_LIMIT BY_PRECISION(87, 708) /* arguments are clamped, so that exp stays normal */
#define LOG2_E ((real)1.4426950408889634)
#define LN2_HIGH BY_PRECISION(0.693359375f, 0.693147180369123816490)
#define LN2_LOW BY_PRECISION(-2.12194440e-4f, 1.90821492927058770002e-10)
/* Adding this rounds to a whole number n, and leaves n + BIAS in the lowest bits. */
#define ROUNDER ((real)(3 * ((word)1 << (MANTISSA - 1)) + BIAS))

/* Write e^(sign x) as 2^n e^(sign r), with |r| <= ln 2 / 2. Returns r, and sets power to 2^n. */
INLINE vec reduce(vec x, const real sign, vec *power) {
    x = clamp(x, EXP_LIMIT);
    vec rounded = vfma(x, splat(sign * LOG2_E), splat(ROUNDER));
    vec n = rounded - ROUNDER;
    *power = from_bits(to_bits(rounded) << MANTISSA);
#if defined(FUSED) && !defined(NNLITE_F64)
    return vfma(n, splat(-sign * (LN2_HIGH + LN2_LOW)), x);
#else
    return vfma(n, splat(-sign * LN2_LOW), vfma(n, splat(-sign * LN2_HIGH), x));
#endif
}

/* e^r - 1 for |r| <= ln 2 / 2. */
INLINE vec small_expm1(vec r) {
#ifdef NNLITE_F64
    double factorial = 6227020800; /* Taylor's series, from r^13 / 13! down */
    vec p = splat(1 / factorial);
    UNROLL for (int k = 13; k > 1; k--) {
        factorial /= k;
        p = vfma(p, r, splat(1 / factorial));
    }
    return p * r;
#else
    vec r2 = r * r; /* the factors are near Taylor's 1/2, 1/6, 1/24 and 1/120 */
    vec low = vfma(r, splat(0.166668316f), splat(0.499994003f));
    vec high = vfma(r, splat(0.00833808026f), splat(0.0418729761f));
    return vfma(vfma(high, r2, low), r2, r);
#endif
}

INLINE vec vexp(vec x) {
    vec power;
    vec r = reduce(x, 1, &power);
    return vfma(power, small_expm1(r), power);
}

#ifdef NNLITE_F64

INLINE vec vsigmoid(vec x) { return 1 / (1 + vexp(-x)); }

INLINE vec vtanh(vec x) {
    vec power;
    vec r = reduce(x + x, 1, &power);
    vec expm1 = vfma(power, small_expm1(r), power - 1);
    return expm1 / (expm1 + 2);
}

#else /* Both must divide once, so a quotient of polynomials costs less than a longer series. */

/* e^-r is nearly Q(-r) / Q(r), with Q close to Pade's r^2 + 6 r + 12. So
 * 1 / (1 + 2^n e^-r) = Q(r) / (Q(r) + 2^n Q(-r)). The relative error is under 8.5e-7. */
INLINE vec vsigmoid(vec x) {
    vec power;
    vec r = reduce(x, -1, &power);
    vec even = vfma(r, r, splat(12.0301747f));
    vec q_plus = vfma(r, splat(6.01504959f), even);
    vec q_minus = vfma(r, splat(-6.01504959f), even);
    return q_plus / vfma(power, q_minus, q_plus);
}

/* The first x at which the quotient below rounds to 1, so that it never passes 1. */
#ifdef FUSED
#define TANH_LIMIT 7.5669775f
#else
#define TANH_LIMIT 7.57570457f
#endif

/* x P(x^2) / Q(x^2). The relative error is under 6e-7. */
INLINE vec vtanh(vec x) {
    x = clamp(x, TANH_LIMIT);
    vec x2 = x * x;
    vec p = vfma(x2, splat(1.15318435e-5f), splat(0.00296047423f));
    p = vfma(x2, p, splat(0.129344195f));
    p = vfma(x2, p, splat(1));
    vec q = vfma(x2, splat(2.49254867e-7f), splat(0.000240012101f));
    q = vfma(x2, q, splat(0.0238540843f));
    q = vfma(x2, q, splat(0.462676436f));
    q = vfma(x2, q, splat(1));
    return x * p / q;
}

#endif

/* For normal x > 0: x = 2^n m with m near 1, and ln m = 2 atanh((m - 1) / (m + 1)). */
INLINE vec vlog(vec x) {
    const words root_half = to_bits(splat((real)0.7071067811865476));
    const int terms = BY_PRECISION(5, 10);
    words shifted = to_bits(x) + (to_bits(splat(1)) - root_half);
    vec n = from_bits(to_bits(splat(ROUNDER - BIAS)) + (shifted >> MANTISSA)) - ROUNDER;
    vec m = from_bits((shifted & (((word)1 << MANTISSA) - 1)) + root_half);
    vec s = (m - 1) / (m + 1), s2 = s * s;
    vec sums[2]; /* of the even and the odd terms, so that neither waits for the other */
    UNROLL for (int k = terms - 1; k >= 0; k--) {
        const vec term = splat((real)2 / (real)(2 * k + 1));
        sums[k % 2] = k + 2 < terms ? vfma(sums[k % 2], s2 * s2, term) : term;
    }
    vec rest = vfma(n, splat(LN2_LOW), x - x); /* x - x is 0, or passes a NaN on */
    return vfma(n, splat(LN2_HIGH), vfma(vfma(sums[1], s2, sums[0]), s, rest));
}

#endif

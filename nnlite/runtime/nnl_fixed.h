/* Numbers without floats. A vector is 32-bit integers that share an exponent: the real values are
 * values[i] * 2^exponent. "Q15" means an exponent of -15, so that 32768 stands for 1.
 *
 * >> of a negative number must round down, as it does in every current compiler. The functions on
 * vectors may use NNL_BLOCK_ROWS values of room after the vector's end. */
#ifndef NNL_FIXED_H
#define NNL_FIXED_H

#include "nnl_primitives.h"

#define NNL_POWER(bits) (INT32_C(1) << (bits))
#define NNL_VALUE_BITS 30 /* results stay within 2^30, so that two of them can be added */

/* How many bits a number needs: 0 for 0, 1 for 1, and 8 for 255. */
static inline int nnl_bit_length(uint32_t v) {
#if defined(__GNUC__) && (defined(__ARM_FEATURE_CLZ) || defined(__x86_64__))
    return v == 0 ? 0 : 32 - __builtin_clz(v);
#else
    int length = 0, half;
    NNL_UNROLL(5)
    for (half = 16; half > 0; half /= 2) {
        if (v >> half != 0) {
            v >>= half;
            length += half;
        }
    }
    return length + (int)v;
#endif
}

/* C leaves shifts of 32 bits or more undefined. A shift of 31 gives what they should. */
NNL_INLINE int nnl_limit_shift(int bits) { return bits < 31 ? bits : 31; }

/* v * factor / 2^15, rounded down. */
NNL_INLINE int32_t nnl_scale(int32_t v, int32_t factor) { return NNL_SCALE(v, factor); }

/* 1 / x, for x from 1 to 2, both in Q15. */
static inline int32_t nnl_reciprocal(int32_t x) {
    return (int32_t)((UINT32_C(1) << 30) / (uint32_t)x);
}

/* v * 2^bits, rounded down, and held within 2^30. `bits` may be negative. */
static inline int32_t nnl_shift(int32_t v, int bits) {
    const int32_t limit = NNL_POWER(NNL_VALUE_BITS);
    if (bits < 0) return v >> nnl_limit_shift(-bits);
    if (bits > NNL_VALUE_BITS) bits = NNL_VALUE_BITS;
    if (v >= limit >> bits) return limit;
    if (v <= -(limit >> bits)) return -limit;
    return v * NNL_POWER(bits);
}

/* 2^(bits - 1) / count in Q15, where `bits` is the bit length of the count. */
static inline int32_t nnl_share(int32_t count, int bits) {
    return nnl_reciprocal(nnl_shift(count, 16 - bits));
}

/* Gives a vector the exponent -fraction_bits, holding values within 2^30. */
NNL_CALLED void nnl_to_fixed(int32_t *values, int n, int exponent, int fraction_bits) {
    const int bits = exponent + fraction_bits;
    int i;
    if (bits < 0) {
        const int shift = nnl_limit_shift(-bits);
        for (i = 0; i < n; i += NNL_LANES) nnl_store(values + i, nnl_load(values + i) >> shift);
    } else {
        const int shift = bits < NNL_VALUE_BITS ? bits : NNL_VALUE_BITS;
        const nnl_lanes limit = nnl_lanes_of(NNL_POWER(NNL_VALUE_BITS - shift));
        for (i = 0; i < n; i += NNL_LANES) {
            const nnl_lanes capped = nnl_lanes_min(nnl_load(values + i), limit);
            nnl_store(values + i, nnl_lanes_max(capped, -limit) * NNL_POWER(shift));
        }
    }
}

/* n rounded up to whole blocks, which are also whole lanes. */
NNL_INLINE int nnl_padded(int n) { return (n + NNL_BLOCK_ROWS - 1) & -NNL_BLOCK_ROWS; }

/* `to` may overlap `from` if it starts a block or more earlier. */
NNL_CALLED void nnl_copy(int32_t *to, const int32_t *from, int n) {
    int i;
    for (; n > 0; n -= NNL_PASS, to += NNL_PASS, from += NNL_PASS) {
        NNL_ACROSS_PASS(i) nnl_store(to + i, nnl_load(from + i));
    }
}

/* The least b such that all values lie from -2^b to 2^b - 1. */
NNL_CALLED int nnl_peak_bits(int32_t *values, int n) {
    const int32_t *end = values + n;
    nnl_lanes bits = nnl_lanes_of(0);
    int i;
    NNL_ACROSS_PASS(i) nnl_store(values + n + i, bits); /* what is beyond the end must not count */
    for (; values < end; values += NNL_PASS) {
        NNL_ACROSS_PASS(i) {
            const nnl_lanes v = nnl_load(values + i);
            bits |= v ^ (v >> 31); /* a negative number's bits are inverted */
        }
    }
    return nnl_bit_length((uint32_t)nnl_largest_lane(bits));
}

/* Shifts a vector so that its largest value has NNL_VALUE_BITS bits. Returns its new exponent. */
NNL_CALLED int nnl_normalize(int32_t *values, int n, int exponent) {
    const int shift = NNL_VALUE_BITS - nnl_peak_bits(values, n);
    int i;
    if (shift < 0) {
        nnl_to_fixed(values, n, 0, shift);
    } else {
        const int32_t factor = NNL_POWER(shift);
        for (; n > 0; n -= NNL_PASS, values += NNL_PASS) {
            NNL_ACROSS_PASS(i) nnl_store(values + i, nnl_load(values + i) * factor);
        }
    }
    return exponent - shift;
}

#endif

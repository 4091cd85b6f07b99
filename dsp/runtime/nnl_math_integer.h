/* The arithmetic of the signal's stages in integers. nnl_math_float.h says what each name means.
 *
 * A value has 16 bits of fraction, so it lies within +-32768. Nothing here presumes an `int` of
 * more than 16 bits. A shift of a negative number to the right is taken to round down. */
#ifndef NNL_MATH_H
#define NNL_MATH_H

#include "nnl_compiler.h"
#include "nnl_listener.h"

typedef int16_t nnl_sample;
typedef int64_t nnl_wide;
typedef int64_t nnl_exact;

#define NNL_ONE ((int32_t)65536)
#define NNL_LOG_TWO ((int32_t)45426)

NNL_INLINE nnl_value nnl_mul(nnl_value a, nnl_value b) {
#if NNL_THUMB1 /* which cannot multiply into 64 bits */
    const uint32_t a_low = (uint16_t)a, b_low = (uint16_t)b;
    return (int32_t)((uint32_t)(a >> 16) * (uint32_t)b + a_low * (uint32_t)(b >> 16)
                     + ((a_low * b_low + 32768) >> 16));
#elif NNL_THUMB2 /* the last bit that is shifted out does the rounding */
    __asm__("smull %0, %1, %0, %1\n"
            "lsrs  %0, %0, #16\n"
            "adc   %0, %0, %1, lsl #16"
            : "+r"(a), "+r"(b)
            :
            : "cc");
    return a;
#else
    return (int32_t)(((int64_t)a * b + 32768) >> 16);
#endif
}

/* A function between the points of its table. `place` counts them, with 13 bits of fraction. */
NNL_INLINE int32_t nnl_interpolate(const uint16_t *table, uint32_t place) {
    const uint16_t *point = table + (place >> 13);
    const int32_t rise = (int32_t)point[1] - (int32_t)point[0];
    return (int32_t)point[0] + ((rise * (int32_t)(place & 8191)) >> 13);
}

/* ln(x 2^exponent), to 2e-4, for an x whose highest bit is set. */
NNL_INLINE nnl_value nnl_log_normal(uint32_t x, int exponent) {
    /* ln(1 + i / 64) */
    static const uint16_t logs[65] = {
        0, 1016, 2017, 3002, 3973, 4930, 5873, 6802, 7719, 8623, 9515, 10394, 11262, 12119, 12965,
        13800, 14624, 15438, 16242, 17037, 17821, 18597, 19364, 20121, 20870, 21611, 22343, 23067,
        23783, 24492, 25193, 25886, 26573, 27252, 27924, 28589, 29248, 29900, 30546, 31185, 31818,
        32445, 33067, 33682, 34292, 34896, 35494, 36087, 36675, 37258, 37835, 38407, 38975, 39537,
        40095, 40648, 41196, 41740, 42280, 42815, 43345, 43872, 44394, 44912, 45426};
    return (31 + exponent) * NNL_LOG_TWO + nnl_interpolate(logs, (x << 1) >> 13);
}

/* The same for any x above 0. */
NNL_INLINE nnl_value nnl_log_scaled(uint32_t x, int exponent) {
    const int zeros = 32 - nnl_bit_length(x);
    return nnl_log_normal(x << zeros, exponent - zeros);
}

NNL_INLINE nnl_value nnl_log_wide(nnl_wide x, int exponent) {
    const uint32_t high = (uint32_t)(x >> 32), low = (uint32_t)x;
    if (high) {
        const int bits = nnl_bit_length(high);
        return nnl_log_normal(high << (32 - bits) | low >> bits, exponent + bits);
    }
    return low ? nnl_log_scaled(low, exponent) : NNL_LOG_ZERO;
}

/* To 5e-4. */
NNL_INLINE nnl_value nnl_log_add(nnl_value a, nnl_value b) {
    /* ln(1 + exp(-i / 8)) */
    static const uint16_t gains[97] = {
        45426, 41458, 37745, 34283, 31069, 28095, 25354, 22836, 20530, 18425, 16510, 14773, 13200,
        11780, 10500, 9350, 8318, 7394, 6567, 5829, 5170, 4583, 4061, 3597, 3184, 2818, 2493, 2205,
        1950, 1724, 1523, 1346, 1189, 1051, 928, 820, 724, 639, 565, 498, 440, 389, 343, 303, 267,
        236, 208, 184, 162, 143, 126, 112, 98, 87, 77, 68, 60, 53, 47, 41, 36, 32, 28, 25, 22, 19,
        17, 15, 13, 12, 10, 9, 8, 7, 6, 6, 5, 4, 4, 3, 3, 3, 2, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1,
        0, 0};
    const nnl_value larger = a > b ? a : b, gap = 2 * larger - a - b;
    return gap < 12 * NNL_ONE ? larger + nnl_interpolate(gains, (uint32_t)gap) : larger;
}

/* Rounded down, by trying each bit of the root in turn. */
static inline nnl_value nnl_root(nnl_wide x) {
    int32_t root = 0, bit;
    for (bit = (int32_t)1 << 23; bit; bit >>= 1) {
        if ((int64_t)(root + bit) * (root + bit) <= x) root += bit;
    }
    return root;
}

NNL_INLINE nnl_value nnl_sqrt(nnl_value x) { return nnl_root((nnl_wide)x * NNL_ONE); }

/* To 1e-3. */
NNL_INLINE nnl_value nnl_asinh(nnl_value x) {
    /* asinh(i / 8) / 4 */
    static const uint16_t quarters[129] = {
        0, 2043, 4054, 6008, 7884, 9669, 11357, 12946, 14440, 15844, 17164, 18405, 19575, 20679,
        21724, 22713, 23653, 24546, 25398, 26211, 26988, 27733, 28447, 29133, 29793, 30429, 31042,
        31634, 32206, 32760, 33296, 33816, 34320, 34809, 35285, 35748, 36198, 36636, 37064, 37480,
        37887, 38284, 38672, 39050, 39421, 39783, 40138, 40485, 40825, 41159, 41485, 41806, 42120,
        42429, 42732, 43029, 43321, 43608, 43891, 44168, 44441, 44710, 44974, 45234, 45490, 45742,
        45990, 46235, 46476, 46713, 46948, 47178, 47406, 47631, 47852, 48071, 48287, 48500, 48710,
        48918, 49123, 49325, 49525, 49723, 49918, 50112, 50302, 50491, 50677, 50862, 51044, 51224,
        51403, 51579, 51754, 51927, 52098, 52267, 52434, 52600, 52764, 52927, 53088, 53247, 53405,
        53561, 53716, 53869, 54021, 54172, 54321, 54469, 54616, 54761, 54905, 55048, 55189, 55330,
        55469, 55607, 55743, 55879, 56014, 56147, 56279, 56411, 56541, 56670, 56799};
    const uint32_t size = (uint32_t)(x < 0 ? -x : x);
    const nnl_value y = size < 16 * NNL_ONE ? 4 * nnl_interpolate(quarters, size)
                                            : nnl_log_scaled(size, -15); /* ln 2x */
    return x < 0 ? -y : y;
}

/* To 2e-4. */
static inline nnl_value nnl_logistic(nnl_value x) {
    const nnl_lanes logit = nnl_lanes_of(nnl_shift(x, NNL_SIGMOID_BITS - 16));
    return 2 * nnl_largest_lane(nnl_lanes_sigmoid(logit));
}

static inline nnl_value nnl_fraction(nnl_wide part, nnl_wide whole) {
    if (whole <= 0) return 0;
    return (nnl_value)(whole >> 46 ? part / (whole >> 16) : part * NNL_ONE / whole);
}

/* The next two take floats apart by their IEEE 754 bits, so that no float routine is linked. */

/* It is exact for scores within +-256. */
static inline void nnl_write_float(float *to, nnl_value score) {
    const uint32_t size = score < 0 ? 0 - (uint32_t)score : (uint32_t)score;
    const int length = nnl_bit_length(size);
    uint32_t bits = 0;
    if (length) { /* the leading one of the mantissa adds one to the exponent */
        bits = ((uint32_t)(length + 109) << 23) + (size << (32 - length) >> 8);
    }
    if (score < 0) bits |= UINT32_C(1) << 31;
    memcpy(to, &bits, sizeof bits);
}

/* It rounds halves away from zero, and clips at full scale. */
static inline nnl_sample nnl_sample_from_float(const float *from, int has_gaps) {
    uint32_t bits;
    int32_t size = 32768;
    int exponent;
    memcpy(&bits, from, sizeof bits);
    exponent = (int)(bits >> 23 & 255) - 127;
    if (exponent == 128) return has_gaps ? NNL_GAP : 0; /* not finite */
    if (exponent < -16) return 0;
    if (exponent < 0) {
        size = (int32_t)(((((bits & 0x7FFFFF) | 0x800000) >> (7 - exponent)) + 1) / 2);
    }
    if (size == 32768 && (has_gaps || !(bits >> 31))) size = 32767;
    return (nnl_sample)(bits >> 31 ? -size : size);
}

NNL_INLINE nnl_sample nnl_clipped_sample(nnl_value x) {
    if (x > 32767) return 32767;
    return (nnl_sample)(x < -32767 ? -32767 : x);
}

NNL_INLINE int nnl_is_gap(nnl_sample sample) { return sample == NNL_GAP; }

#endif

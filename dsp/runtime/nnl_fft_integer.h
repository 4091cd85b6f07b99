/* The primitives of the spectrum in integers. nnl_fft_float.h is their plain twin.
 *
 * An nnl_vector is NNL_WIDTH values that are worked on at once, with +, - and the functions here.
 * Helium and x86 have four lanes, and other processors one. All variants give the same bits. */
#ifndef NNL_FFT_PRIMITIVES_H
#define NNL_FFT_PRIMITIVES_H

#include "nnl_math_integer.h"

typedef int32_t nnl_pair;    /* two factors, in its low and high half; 65536 stands for 1 */
typedef uint32_t nnl_power;  /* of one bin */
typedef uint16_t nnl_bin_weight; /* of a bin in a band; at most 16383 */
typedef uint64_t nnl_band;   /* a sum of weighted powers */

/* The pre-emphasis multiplies samples by this, which leaves room for fractions. */
#define NNL_SAMPLE_GAIN ((int32_t)8192)

#if NNL_HELIUM
#include "nnl_fft_helium.h"
#elif NNL_SSE2
#include "nnl_fft_sse2.h"
#else

enum { NNL_WIDTH = 1 };
typedef int32_t nnl_vector;
typedef struct {
    nnl_vector re, im;
} nnl_complex;

#if NNL_THUMB2
typedef int64_t __attribute__((aligned(4), may_alias)) nnl_two_words; /* for LDRD and STRD */
#endif

/* x times the low factor of a pair, rounded down. */
NNL_INLINE nnl_vector nnl_times_low(nnl_vector x, const nnl_pair *pair) {
#if NNL_ARM_DSP
    __asm__("smulwb %0, %1, %2" : "=r"(x) : "r"(x), "r"(*pair));
    return x;
#elif NNL_THUMB1 /* which cannot multiply into 64 bits */
    return (x >> 16) * (int16_t)*pair + (((x & 0xFFFF) * (int16_t)*pair) >> 16);
#else
    return (int32_t)(((int64_t)x * (int32_t)((uint32_t)*pair << 16)) >> 32);
#endif
}

/* x times the high factor. */
NNL_INLINE nnl_vector nnl_times_high(nnl_vector x, const nnl_pair *pair) {
#if NNL_ARM_DSP
    __asm__("smulwt %0, %1, %2" : "=r"(x) : "r"(x), "r"(*pair));
    return x;
#elif NNL_THUMB1
    return (x >> 16) * (*pair >> 16) + (((x & 0xFFFF) * (*pair >> 16)) >> 16);
#else
    return (int32_t)(((int64_t)x * (*pair & ~(int32_t)0xFFFF)) >> 32);
#endif
}

NNL_INLINE nnl_complex nnl_load_emphasized(const nnl_sample *x, nnl_value preemphasis) {
    nnl_complex z;
#if NNL_ARM_DSP && defined(__ARM_FEATURE_UNALIGNED) /* two samples times two factors at once */
    const int32_t factors = NNL_SAMPLE_GAIN << 16 | (uint16_t)-preemphasis;
    memcpy(&z.re, x - 1, sizeof z.re);
    memcpy(&z.im, x, sizeof z.im);
    __asm__("smuad %0, %0, %2\n"
            "smuad %1, %1, %2"
            : "+&r"(z.re), "+r"(z.im)
            : "r"(factors));
#else
    z.re = x[0] * NNL_SAMPLE_GAIN - x[-1] * preemphasis;
    z.im = x[1] * NNL_SAMPLE_GAIN - x[0] * preemphasis;
#endif
    return z;
}

NNL_INLINE nnl_complex nnl_load_points(const nnl_value *from) {
    nnl_complex z;
#if NNL_THUMB2
    __asm__("ldrd %0, %1, %2" : "=r"(z.re), "=r"(z.im) : "m"(*(const nnl_two_words *)from));
#else
    z.re = from[0];
    z.im = from[1];
#endif
    return z;
}

NNL_INLINE void nnl_store_points(nnl_value *to, nnl_complex z) {
#if NNL_THUMB2
    __asm__ volatile("strd %1, %2, %0" : "=m"(*(nnl_two_words *)to) : "r"(z.re), "r"(z.im));
#else
    to[0] = z.re;
    to[1] = z.im;
#endif
}

NNL_INLINE nnl_complex nnl_load_across(const nnl_value *from, int point) {
    const nnl_complex z = {from[2 * point], from[2 * point + 1]};
    return z;
}

NNL_INLINE void nnl_store_across(nnl_value *to, int point, nnl_complex z) {
    to[2 * point] = z.re;
    to[2 * point + 1] = z.im;
}

NNL_INLINE nnl_complex nnl_load_listed(const nnl_value *from, const uint16_t *places) {
    return nnl_load_points(from + *places);
}

NNL_INLINE void nnl_store_power(nnl_power *to, nnl_complex z) {
    *to = (nnl_power)z.re * (nnl_power)z.re + (nnl_power)z.im * (nnl_power)z.im;
}

NNL_INLINE void nnl_store_power_backwards(nnl_power *to, nnl_complex z) { nnl_store_power(to, z); }

#define NNL_NO_SIZE 0
NNL_INLINE nnl_vector nnl_track_size(nnl_vector size, nnl_vector x) {
    return size | (x ^ (x >> 31));
}
NNL_INLINE int nnl_size_bits(nnl_vector size) { return nnl_bit_length((uint32_t)size); }

#endif

/* The complex product of z and a pair. */
NNL_INLINE nnl_complex nnl_rotated(nnl_complex z, const nnl_pair *pair) {
    nnl_complex y;
#if NNL_ARM_DSP && !NNL_HELIUM
    int32_t factors;
    __asm__ volatile("ldr    %[w], %[pair]\n"
                     "smulwb %[re], %[a], %[w]\n"
                     "smulwt %[a], %[a], %[w]\n"
                     "smlawb %[a], %[b], %[w], %[a]\n"
                     "smulwt %[b], %[b], %[w]\n"
                     "sub    %[re], %[re], %[b]"
                     : [re] "=&r"(y.re), [w] "=&r"(factors), [a] "+r"(z.re), [b] "+r"(z.im)
                     : [pair] "m"(*pair));
    y.im = z.re;
#elif NNL_THUMB1 /* each part of z is split into its halves once, for both of its products */
    int32_t low = (int16_t)*pair, high = *pair >> 16, product;
    __asm__ volatile(".syntax unified\n"
                     "uxth %[im], %[a]\n"
                     "movs %[re], %[im]\n"
                     "muls %[re], %[low]\n"
                     "asrs %[re], #16\n"
                     "muls %[im], %[high]\n"
                     "asrs %[im], #16\n"
                     "asrs %[a], #16\n"
                     "movs %[t], %[a]\n"
                     "muls %[t], %[low]\n"
                     "adds %[re], %[t]\n"
                     "muls %[a], %[high]\n"
                     "adds %[im], %[a]\n"
                     "uxth %[a], %[b]\n"
                     "movs %[t], %[a]\n"
                     "muls %[t], %[high]\n"
                     "asrs %[t], #16\n"
                     "subs %[re], %[t]\n"
                     "muls %[a], %[low]\n"
                     "asrs %[a], #16\n"
                     "adds %[im], %[a]\n"
                     "asrs %[b], #16\n"
                     "muls %[high], %[b]\n"
                     "subs %[re], %[high]\n"
                     "muls %[low], %[b]\n"
                     "adds %[im], %[low]"
                     : [re] "=&l"(y.re), [im] "=&l"(y.im), [t] "=&l"(product), [a] "+l"(z.re),
                       [b] "+l"(z.im), [low] "+l"(low), [high] "+l"(high)
                     :
                     : "cc");
#else
    y.re = nnl_times_low(z.re, pair) - nnl_times_high(z.im, pair);
    y.im = nnl_times_high(z.re, pair) + nnl_times_low(z.im, pair);
#endif
    return y;
}

NNL_INLINE nnl_band nnl_add_four(nnl_band sum, const nnl_power *power,
                                 const nnl_bin_weight *weight) {
#if NNL_HELIUM
    return vmlaldavaq_u32(sum, vldrwq_u32(power), vldrhq_u32(weight));
#elif NNL_THUMB1
    uint32_t high = 0, low = 0, half; /* each half of the powers is summed apart */
    int k;
    NNL_UNROLL(4)
    for (k = 0; k < 4; k++) {
        const uint16_t *halves = (const uint16_t *)(const void *)(power + k);
        __asm__(".syntax unified\n"
                "ldrh %[half], %[low_half]\n"
                "muls %[half], %[factor]\n"
                "adds %[low], %[half]\n"
                "ldrh %[half], %[high_half]\n"
                "muls %[half], %[factor]\n"
                "adds %[high], %[half]"
                : [high] "+l"(high), [low] "+l"(low), [half] "=&l"(half)
                : [factor] "l"((uint32_t)weight[k]), [low_half] "m"(halves[0]),
                  [high_half] "m"(halves[1])
                : "cc", "memory");
    }
    return sum + ((nnl_band)high << 16) + low;
#elif NNL_THUMB2
    int k;
    NNL_UNROLL(2)
    for (k = 0; k < 4; k += 2) {
        const nnl_complex two = nnl_load_points((const nnl_value *)power + k);
        __asm__("umlal %Q0, %R0, %1, %2" : "+r"(sum) : "r"(two.re), "r"((uint32_t)weight[k]));
        __asm__("umlal %Q0, %R0, %1, %2" : "+r"(sum) : "r"(two.im), "r"((uint32_t)weight[k + 1]));
    }
    return sum;
#else
    sum += (nnl_band)power[0] * weight[0];
    sum += (nnl_band)power[1] * weight[1];
    sum += (nnl_band)power[2] * weight[2];
    return sum + (nnl_band)power[3] * weight[3];
#endif
}

NNL_INLINE void nnl_sum_and_difference(nnl_vector *a, nnl_vector *b) {
#if NNL_THUMB2 && !NNL_HELIUM /* without a third register */
    __asm__("add %0, %0, %1\n"
            "sub %1, %0, %1, lsl #1"
            : "+r"(*a), "+r"(*b));
#else
    const nnl_vector sum = *a + *b;
    *b = *a - *b;
    *a = sum;
#endif
}

NNL_INLINE nnl_vector nnl_quarter(nnl_vector x) { return x >> 2; }

/* Block floating point: how far to shift the FFT's results down for their powers to fit. */
NNL_INLINE int nnl_shift_for(nnl_vector size) {
    const int bits = nnl_size_bits(size);
    return bits > 15 ? bits - 15 : 0;
}
NNL_INLINE nnl_value nnl_rounding(int shift) { return ((int32_t)1 << shift) >> 1; }
#define nnl_shifted(x, shift) ((x) >> (shift)) /* of lanes, or of one value */

#endif

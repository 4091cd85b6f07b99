/* The few innermost primitives, in plain C, unless the compiler's macros choose a variant.
 *
 * Every variant gives the same bits as the plain code. Define NNL_PORTABLE to use none of them.
 *
 * 1. nnl_dot multiplies a matrix of 8-bit weights by a vector of 16-bit values, exactly. Weights
 *    are written in tiles of 8 rows by 2 columns, as NNL_TILE(first column, second column), so that
 *    each variant can store them in the order that suits its instructions.
 * 2. nnl_lanes is as many 32-bit integers as the processor handles at once: one, in plain C. The
 *    layers use C's operators on it, and the functions below for what C has no operator for. They
 *    round lengths up to whole lanes, so every array has some room to spare at its end. */
#ifndef NNL_PRIMITIVES_H
#define NNL_PRIMITIVES_H

#include <stdint.h>
#include <string.h>

#if defined(__clang__) || (defined(__GNUC__) && __GNUC__ >= 8)
#define NNL_PRAGMA(text) _Pragma(#text)
#define NNL_UNROLL(times) NNL_PRAGMA(GCC unroll times)
#else
#define NNL_UNROLL(times)
#endif

#ifdef __GNUC__
#define NNL_ALIGNED __attribute__((aligned(4)))
#define NNL_INLINE static inline __attribute__((always_inline))
#define NNL_IN_ASSEMBLY __attribute__((unused)) /* a parameter that only assembly reads */
#else
#define NNL_ALIGNED
#define NNL_INLINE static inline
#endif

/* Two rows in each 16 bits: the second row's weight as the signed high byte, and the first row's,
 * plus 128, as the low byte. Multiplying the 16 bits by x, and the high byte alone by x, gives
 *     both = sum (256 second + first + 128) x    and    high = sum second x,
 * so sum first x = both - 256 high - 128 sum x. That holds even if `both` wraps around. */
#define NNL_TWO_ROWS(first, second) (uint8_t)((first) + 128), (uint8_t)(second)
#define NNL_TILE_OF_TWO_ROWS(a0, a1, a2, a3, a4, a5, a6, a7, b0, b1, b2, b3, b4, b5, b6, b7) \
    NNL_TWO_ROWS(a0, a1), NNL_TWO_ROWS(b0, b1), NNL_TWO_ROWS(a2, a3), NNL_TWO_ROWS(b2, b3), \
    NNL_TWO_ROWS(a4, a5), NNL_TWO_ROWS(b4, b5), NNL_TWO_ROWS(a6, a7), NNL_TWO_ROWS(b6, b7)

#if defined(NNL_PORTABLE) || !defined(__GNUC__) || __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
/* The variants are for GCC and Clang on little-endian processors. */
#elif defined(NNL_AVX512)
#include "nnl_avx512.h"
#elif defined(__AVX2__)
#include "nnl_avx2.h"
#elif defined(__ARM_NEON)
#include "nnl_neon.h"
#elif defined(__ARM_FEATURE_MVE)
#include "nnl_helium.h"
#elif defined(__ARM_FEATURE_DSP) && defined(__thumb2__) && defined(__ARM_FEATURE_UNALIGNED)
#include "nnl_arm_dsp.h"
#elif defined(__thumb__) && !defined(__thumb2__) && __ARM_ARCH_PROFILE == 'M'
#include "nnl_thumb1.h"
#endif

#ifndef NNL_BLOCK_ROWS
#define NNL_BLOCK_ROWS 8 /* the rows that nnl_dot works on together */
#endif

#ifndef NNL_SPARE_WEIGHTS
#define NNL_SPARE_WEIGHTS 0 /* how far nnl_dot may read beyond a matrix */
#endif

#ifndef NNL_TILE
typedef int8_t nnl_weight;
#define NNL_TILE(...) __VA_ARGS__

/* sums (blocks * NNL_BLOCK_ROWS) = weights times x (2 * pairs). Both counts are at least 1.
 * Each value of x is loaded once for eight rows, whose sums stay in registers. */
static inline void nnl_dot(const nnl_weight *weights, const int16_t *x, int32_t *sums, int blocks,
                           int pairs) {
    const int16_t *end = x + 2 * pairs;
    int row;
    for (; blocks > 0; blocks--) {
        int32_t sum[NNL_BLOCK_ROWS] = {0};
        const int16_t *pair = x;
        do {
            NNL_UNROLL(8)
            for (row = 0; row < NNL_BLOCK_ROWS; row++) sum[row] += *weights++ * (int32_t)pair[0];
            NNL_UNROLL(8)
            for (row = 0; row < NNL_BLOCK_ROWS; row++) sum[row] += *weights++ * (int32_t)pair[1];
            pair += 2;
        } while (pair != end);
        NNL_UNROLL(8)
        for (row = 0; row < NNL_BLOCK_ROWS; row++) *sums++ = sum[row];
    }
}
#endif

#ifndef NNL_LANES
#define NNL_LANES 1
typedef int32_t nnl_lanes;

NNL_INLINE nnl_lanes nnl_lanes_of(int32_t value) { return value; }
NNL_INLINE nnl_lanes nnl_load(const int32_t *from) { return *from; }
NNL_INLINE nnl_lanes nnl_load16(const int16_t *from) { return *from; }
NNL_INLINE void nnl_store(int32_t *to, nnl_lanes v) { *to = v; }
NNL_INLINE void nnl_store16(int16_t *to, nnl_lanes v) { *to = (int16_t)v; }
NNL_INLINE nnl_lanes nnl_lanes_min(nnl_lanes a, nnl_lanes b) { return a < b ? a : b; }
NNL_INLINE nnl_lanes nnl_lanes_max(nnl_lanes a, nnl_lanes b) { return a > b ? a : b; }

/* The largest of the lanes, none of which is negative. */
NNL_INLINE int32_t nnl_largest_lane(nnl_lanes v) { return v; }

/* middle[index], for an index from -128 to 127. */
NNL_INLINE nnl_lanes nnl_look_up(const int32_t *middle, nnl_lanes index) { return middle[index]; }
#endif

#endif

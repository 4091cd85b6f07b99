/* Chooses the few innermost primitives by the compiler's own macros. Read nnl_portable.h first.
 *
 * Every variant gives the same bits as the plain code. Define NNL_PORTABLE to use none of them.
 *
 * 1. nnl_dot multiplies a matrix of 8-bit weights by a vector of 16-bit values, exactly. Weights
 *    are written in tiles of 8 rows by 2 columns, as NNL_TILE(first column, second column), so that
 *    each variant can store them in the order that suits its instructions.
 * 2. nnl_rescale multiplies each row's sum by the row's scale, and adds its bias.
 * 3. nnl_lanes is as many 32-bit integers as the processor handles at once: one, in plain C. The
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
#define NNL_CALLED static __attribute__((noinline, unused)) /* one copy, with all the registers */
#define NNL_ASSEMBLY static __attribute__((naked, noinline, unused))
#define NNL_IN_ASSEMBLY __attribute__((unused)) /* a parameter that only assembly reads */
#else
#define NNL_ALIGNED
#define NNL_INLINE static inline
#define NNL_CALLED static inline
#endif

/* Stops GCC from moving loads and stores across it, and so running out of registers. */
#if defined(__GNUC__) && (defined(__riscv) || defined(__thumb__))
#define NNL_KEEP_ORDER() __asm__ volatile("" : : : "memory")
#else
#define NNL_KEEP_ORDER()
#endif

/* What nnl_rescale does to `rows` sums, which are whole blocks. */
typedef struct {
    int rows, sum_shift, addend_shift;
} nnl_rescaling;

/* Two rows in each 16 bits: the second row's weight as the signed high byte, and the first row's,
 * plus 128, as the low byte. Multiplying the 16 bits by x, and the high byte alone by x, gives
 *     both = sum (256 second + first + 128) x    and    high = sum second x,
 * so sum first x = both - 256 high - 128 sum x. That holds even if `both` wraps around. */
#define NNL_TWO_ROWS(first, second) (uint8_t)((first) + 128), (uint8_t)(second)
#define NNL_TILE_OF_TWO_ROWS(a0, a1, a2, a3, a4, a5, a6, a7, b0, b1, b2, b3, b4, b5, b6, b7) \
    NNL_TWO_ROWS(a0, a1), NNL_TWO_ROWS(b0, b1), NNL_TWO_ROWS(a2, a3), NNL_TWO_ROWS(b2, b3), \
    NNL_TWO_ROWS(a4, a5), NNL_TWO_ROWS(b4, b5), NNL_TWO_ROWS(a6, a7), NNL_TWO_ROWS(b6, b7)

/* Likewise four rows in a word. Shifted right by 0, 8, 16 and 24 bits, the word is multiplied by x
 * as it stands. A row's own sum is then its sum, less 256 times the next one, less 128 sum x. */
#define NNL_FOUR_ROWS(w0, w1, w2, w3) \
    (uint8_t)((w0) + 128), (uint8_t)((w1) + 128), (uint8_t)((w2) + 128), (uint8_t)(w3)
#define NNL_TILE_OF_FOUR_ROWS(a0, a1, a2, a3, a4, a5, a6, a7, b0, b1, b2, b3, b4, b5, b6, b7) \
    NNL_FOUR_ROWS(a0, a1, a2, a3), NNL_FOUR_ROWS(a4, a5, a6, a7),                             \
    NNL_FOUR_ROWS(b0, b1, b2, b3), NNL_FOUR_ROWS(b4, b5, b6, b7)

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
#elif defined(__thumb2__) && defined(__ARM_FEATURE_UNALIGNED) && __ARM_ARCH_PROFILE == 'M'
#include "nnl_thumb2.h"
#elif defined(__thumb__) && !defined(__thumb2__) && __ARM_ARCH_PROFILE == 'M'
#include "nnl_thumb1.h"
#endif

#include "nnl_portable.h"

#endif

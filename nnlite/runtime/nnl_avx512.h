/* The primitives of nnl_primitives.h for x86 with AVX-512 BW and VNNI.
 *
 * A block here is four tiles tall, so this needs other tables than an export has. Only the wheel
 * uses it, by defining NNL_AVX512. */
#ifndef NNL_AVX512_H
#define NNL_AVX512_H

#include <immintrin.h>

#define NNL_BLOCK_ROWS 32
typedef uint8_t nnl_weight;
#define NNL_TILE NNL_TILE_OF_TWO_ROWS

#define NNL_LANES 16
typedef int32_t nnl_lanes __attribute__((vector_size(64)));

#define NNL_CHAINS 4 /* sums kept apart, so that no addition waits for the one before */

/* sum += the products of each pair of 16-bit values. With the intrinsic, GCC copies the sum. */
#define NNL_ADD_PRODUCT(sum, a, b) __asm__("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b))

/* A pair of x in every lane. */
NNL_INLINE __m512i nnl_pair(const int16_t *x) {
    int32_t pair;
    memcpy(&pair, x, sizeof pair);
    return _mm512_set1_epi32(pair);
}

/* Adds the products of a pair of x with a block's rows. */
NNL_INLINE void nnl_add_pair(const nnl_weight *weights, const int16_t *x, __m512i *both,
                             __m512i *high) {
    __m512i tiles = _mm512_loadu_si512(weights);
    __asm__("vpdpwssd %3, %2, %0 \n"
            "vpsraw   $8, %2, %2 \n"
            "vpdpwssd %3, %2, %1"
            : "+&v"(*both), "+&v"(*high), "+&v"(tiles) : "v"(nnl_pair(x)));
}

/* Separates the even rows from the odd, and stores the block's 32 sums in order. */
NNL_INLINE void nnl_store_block(int32_t *sums, __m512i both, __m512i high) {
    const __m512i first = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    const __m512i second = _mm512_add_epi32(first, _mm512_set1_epi32(8));
    const __m512i low = _mm512_sub_epi32(both, _mm512_slli_epi32(high, 8));
    _mm512_storeu_si512(sums, _mm512_permutex2var_epi32(low, first, high));
    _mm512_storeu_si512(sums + 16, _mm512_permutex2var_epi32(low, second, high));
}

/* -128 times the sum of x, in every lane. */
NNL_INLINE __m512i nnl_offset(const int16_t *x, int pairs) {
    __m512i sum = _mm512_setzero_si512();
    for (; pairs > 0; pairs -= 16, x += 32) {
        const __mmask16 inside = (__mmask16)(pairs >= 16 ? 0xFFFF : (1 << pairs) - 1);
        NNL_ADD_PRODUCT(sum, _mm512_maskz_loadu_epi32(inside, x), _mm512_set1_epi16(-128));
    }
    sum = _mm512_add_epi32(sum, _mm512_shuffle_i32x4(sum, sum, _MM_SHUFFLE(1, 0, 3, 2)));
    sum = _mm512_add_epi32(sum, _mm512_shuffle_i32x4(sum, sum, _MM_SHUFFLE(2, 3, 0, 1)));
    sum = _mm512_add_epi32(sum, _mm512_shuffle_epi32(sum, _MM_PERM_BADC));
    return _mm512_add_epi32(sum, _mm512_shuffle_epi32(sum, _MM_PERM_CDAB));
}

/* The weights are read in one stream, which is fastest for a matrix beyond the nearest cache. */
static inline void nnl_dot(const nnl_weight *weights, const int16_t *x, int32_t *sums, int blocks,
                           int pairs) {
    const __m512i offset = nnl_offset(x, pairs);
    for (; blocks > 0; blocks--, sums += NNL_BLOCK_ROWS) {
        __m512i both[NNL_CHAINS] = {offset}, high[NNL_CHAINS] = {{0}};
        const int16_t *pair = x;
        int left, k;
        for (left = pairs; left >= NNL_CHAINS; left -= NNL_CHAINS) {
            NNL_UNROLL(4)
            for (k = 0; k < NNL_CHAINS; k++, weights += 64, pair += 2) {
                nnl_add_pair(weights, pair, &both[k], &high[k]);
            }
        }
        NNL_UNROLL(4)
        for (k = 1; k < NNL_CHAINS; k++) {
            if (k <= left) {
                nnl_add_pair(weights, pair, &both[k], &high[k]);
                weights += 64;
                pair += 2;
            }
            both[0] = _mm512_add_epi32(both[0], both[k]);
            high[0] = _mm512_add_epi32(high[0], high[k]);
        }
        nnl_store_block(sums, both[0], high[0]);
    }
}

/* `count` blocks, which is 1 or 2, times three vectors. Their sums go to sums[k] + first. */
NNL_INLINE void nnl_blocks_of_three(const nnl_weight *weights, const int16_t *const *x,
                                    int32_t *const *sums, int first, const int count, int pairs,
                                    const __m512i *offsets) {
    __m512i both[2][3], high[2][3] = {{{0}}};
    int i, block, k;
    for (k = 0; k < 3; k++) both[0][k] = both[1][k] = offsets[k];
    for (i = 0; i < pairs; i++) {
        const __m512i a = nnl_pair(x[0] + 2 * i), b = nnl_pair(x[1] + 2 * i);
        const __m512i c = nnl_pair(x[2] + 2 * i);
        NNL_UNROLL(2)
        for (block = 0; block < count; block++) {
            __m512i tiles = _mm512_loadu_si512(weights + 64 * ((size_t)block * pairs + i));
            NNL_ADD_PRODUCT(both[block][0], tiles, a);
            NNL_ADD_PRODUCT(both[block][1], tiles, b);
            NNL_ADD_PRODUCT(both[block][2], tiles, c);
            tiles = _mm512_srai_epi16(tiles, 8);
            NNL_ADD_PRODUCT(high[block][0], tiles, a);
            NNL_ADD_PRODUCT(high[block][1], tiles, b);
            NNL_ADD_PRODUCT(high[block][2], tiles, c);
        }
    }
    NNL_UNROLL(2)
    for (block = 0; block < count; block++) {
        NNL_UNROLL(3)
        for (k = 0; k < 3; k++) {
            int32_t *rows = sums[k] + first + NNL_BLOCK_ROWS * block;
            nnl_store_block(rows, both[block][k], high[block][k]);
        }
    }
}

/* nnl_dot for three vectors, which share each load of the weights. */
static inline void nnl_dot_three(const nnl_weight *weights, const int16_t *const *x,
                                 int32_t *const *sums, int blocks, int pairs) {
    const __m512i offsets[] = {nnl_offset(x[0], pairs), nnl_offset(x[1], pairs),
                               nnl_offset(x[2], pairs)};
    int i;
    for (i = 0; i + 2 <= blocks; i += 2, weights += (size_t)2 * 64 * pairs) {
        nnl_blocks_of_three(weights, x, sums, NNL_BLOCK_ROWS * i, 2, pairs, offsets);
    }
    if (i < blocks) nnl_blocks_of_three(weights, x, sums, NNL_BLOCK_ROWS * i, 1, pairs, offsets);
}

NNL_INLINE nnl_lanes nnl_lanes_of(int32_t value) { return (nnl_lanes)_mm512_set1_epi32(value); }
NNL_INLINE nnl_lanes nnl_load(const int32_t *from) { return (nnl_lanes)_mm512_loadu_si512(from); }
NNL_INLINE void nnl_store(int32_t *to, nnl_lanes v) { _mm512_storeu_si512(to, (__m512i)v); }
NNL_INLINE int32_t nnl_largest_lane(nnl_lanes v) { return _mm512_reduce_max_epi32((__m512i)v); }

NNL_INLINE nnl_lanes nnl_load16(const int16_t *from) {
    return (nnl_lanes)_mm512_cvtepi16_epi32(_mm256_loadu_si256((const __m256i *)from));
}

NNL_INLINE void nnl_store16(int16_t *to, nnl_lanes v) {
    _mm256_storeu_si256((__m256i *)to, _mm512_cvtepi32_epi16((__m512i)v));
}

NNL_INLINE nnl_lanes nnl_lanes_min(nnl_lanes a, nnl_lanes b) {
    return (nnl_lanes)_mm512_min_epi32((__m512i)a, (__m512i)b);
}

NNL_INLINE nnl_lanes nnl_lanes_max(nnl_lanes a, nnl_lanes b) {
    return (nnl_lanes)_mm512_max_epi32((__m512i)a, (__m512i)b);
}

/* A gather is slow. Each of these picks from 32 entries, by the index's low 5 bits. */
NNL_INLINE __m512i nnl_pick_of_32(const int32_t *table, __m512i index) {
    const __m512i low = _mm512_loadu_si512(table), high = _mm512_loadu_si512(table + 16);
    return _mm512_permutex2var_epi32(low, index, high);
}

/* `clear` where the index lacks the bit, and `set` where it has it. */
NNL_INLINE __m512i nnl_by_bit(__m512i index, int bit, __m512i clear, __m512i set) {
    const __mmask16 has_bit = _mm512_test_epi32_mask(index, _mm512_set1_epi32(bit));
    return _mm512_mask_blend_epi32(has_bit, clear, set);
}

/* The table is the sigmoid's, so a third of it is enough: it is flat from line 95 on, and line
 * -1 - i is line i with the same low 16 bits and the rest negated. */
NNL_INLINE nnl_lanes nnl_look_up(const int32_t *middle, nnl_lanes index) {
    const __m512i i = (__m512i)nnl_lanes_min(index ^ (index >> 31), nnl_lanes_of(95));
    const __m512i low =
        nnl_by_bit(i, 32, nnl_pick_of_32(middle, i), nnl_pick_of_32(middle + 32, i));
    const __m512i line = nnl_by_bit(i, 64, low, nnl_pick_of_32(middle + 64, i));
    const __m512i twice_low = (__m512i)(((nnl_lanes)line & 0xFFFF) * 2);
    const __mmask16 negative = _mm512_movepi32_mask((__m512i)index);
    return (nnl_lanes)_mm512_mask_sub_epi32(line, negative, twice_low, line);
}

#endif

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

/* sum += the products of each pair of 16-bit values. For the intrinsic, GCC copies the sum. */
#define NNL_ADD_PRODUCTS(sum, a, b) __asm__("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b))

/* `count` blocks at once, which share each load of x. `start` is -128 times the sum of x. */
NNL_INLINE void nnl_dot_blocks(const nnl_weight *weights, const int16_t *x, int32_t *sums,
                               const int count, int pairs, __m512i start) {
    const __m512i first_half = _mm512_set_epi32(23, 7, 22, 6, 21, 5, 20, 4, 19, 3, 18, 2, 17, 1, 16, 0);
    const __m512i second_half = _mm512_add_epi32(first_half, _mm512_set1_epi32(8));
    __m512i both[8], high[8];
    int i, block;
    NNL_UNROLL(8)
    for (block = 0; block < count; block++) {
        both[block] = start;
        high[block] = _mm512_setzero_si512();
    }
    for (i = 0; i < pairs; i++) {
        int32_t pair;
        memcpy(&pair, x + 2 * i, sizeof pair);
        NNL_UNROLL(8)
        for (block = 0; block < count; block++) {
            const __m512i tiles = _mm512_loadu_si512(weights + 64 * ((size_t)block * pairs + i));
            NNL_ADD_PRODUCTS(both[block], tiles, _mm512_set1_epi32(pair));
            NNL_ADD_PRODUCTS(high[block], _mm512_srai_epi16(tiles, 8), _mm512_set1_epi32(pair));
        }
    }
    NNL_UNROLL(8)
    for (block = 0; block < count; block++) {
        const __m512i low = _mm512_sub_epi32(both[block], _mm512_slli_epi32(high[block], 8));
        int32_t *rows = sums + NNL_BLOCK_ROWS * block;
        _mm512_storeu_si512(rows, _mm512_permutex2var_epi32(low, first_half, high[block]));
        _mm512_storeu_si512(rows + 16, _mm512_permutex2var_epi32(low, second_half, high[block]));
    }
}

/* -128 times the sum of x, in every lane. */
NNL_INLINE __m512i nnl_offset(const int16_t *x, int pairs) {
    __m512i sum = _mm512_setzero_si512();
    for (; pairs > 0; pairs -= 16, x += 32) {
        const __mmask16 inside = (__mmask16)(pairs >= 16 ? 0xFFFF : (1 << pairs) - 1);
        NNL_ADD_PRODUCTS(sum, _mm512_maskz_loadu_epi32(inside, x), _mm512_set1_epi16(-128));
    }
    sum = _mm512_add_epi32(sum, _mm512_shuffle_i32x4(sum, sum, _MM_SHUFFLE(1, 0, 3, 2)));
    sum = _mm512_add_epi32(sum, _mm512_shuffle_i32x4(sum, sum, _MM_SHUFFLE(2, 3, 0, 1)));
    sum = _mm512_add_epi32(sum, _mm512_shuffle_epi32(sum, _MM_PERM_BADC));
    return _mm512_add_epi32(sum, _mm512_shuffle_epi32(sum, _MM_PERM_CDAB));
}

static inline void nnl_dot(const nnl_weight *weights, const int16_t *x, int32_t *sums, int blocks,
                           int pairs) {
    const __m512i start = nnl_offset(x, pairs);
    while (blocks > 0) {
        const int count = blocks < 8 ? blocks : blocks % 8 == 0 ? 8 : 6;
        switch (count) {
        case 1: nnl_dot_blocks(weights, x, sums, 1, pairs, start); break;
        case 2: nnl_dot_blocks(weights, x, sums, 2, pairs, start); break;
        case 3: nnl_dot_blocks(weights, x, sums, 3, pairs, start); break;
        case 4: nnl_dot_blocks(weights, x, sums, 4, pairs, start); break;
        case 5: nnl_dot_blocks(weights, x, sums, 5, pairs, start); break;
        case 6: nnl_dot_blocks(weights, x, sums, 6, pairs, start); break;
        case 7: nnl_dot_blocks(weights, x, sums, 7, pairs, start); break;
        default: nnl_dot_blocks(weights, x, sums, 8, pairs, start);
        }
        weights += (size_t)64 * count * pairs;
        sums += NNL_BLOCK_ROWS * count;
        blocks -= count;
    }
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
    return _mm512_permutex2var_epi32(_mm512_loadu_si512(table), index, _mm512_loadu_si512(table + 16));
}

NNL_INLINE __m512i nnl_pick_of_128(const int32_t *table, __m512i index) {
    const __mmask16 bit5 = _mm512_test_epi32_mask(index, _mm512_set1_epi32(32));
    const __mmask16 bit6 = _mm512_test_epi32_mask(index, _mm512_set1_epi32(64));
    const __m512i low = _mm512_mask_blend_epi32(bit5, nnl_pick_of_32(table, index), nnl_pick_of_32(table + 32, index));
    const __m512i high = _mm512_mask_blend_epi32(bit5, nnl_pick_of_32(table + 64, index), nnl_pick_of_32(table + 96, index));
    return _mm512_mask_blend_epi32(bit6, low, high);
}

NNL_INLINE nnl_lanes nnl_look_up(const int32_t *middle, nnl_lanes index) {
    const __m512i i = (__m512i)index;
    return (nnl_lanes)_mm512_mask_blend_epi32(_mm512_movepi32_mask(i), nnl_pick_of_128(middle, i), nnl_pick_of_128(middle - 128, i));
}

#endif

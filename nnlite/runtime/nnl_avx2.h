/* The primitives of nnl_primitives.h for x86 with AVX2. */
#ifndef NNL_AVX2_H
#define NNL_AVX2_H

#include <immintrin.h>

typedef uint8_t nnl_weight;
#define NNL_TILE NNL_TILE_OF_TWO_ROWS
#define NNL_SPARE_WEIGHTS 16 /* tiles are read two at a time */
#define NNL_MOST_BLOCKS 4    /* whose sums fit in the registers */

#define NNL_LANES 8
typedef int32_t nnl_lanes __attribute__((vector_size(32)));
typedef uint32_t nnl_sums __attribute__((vector_size(32))); /* these may wrap around */

/* Two pairs of x, each in every lane of its half. A pair beyond the last is zero. */
NNL_INLINE __m256i nnl_two_pairs(const int16_t *x, const int count) {
    int64_t pairs = 0;
    memcpy(&pairs, x, count * 2 * sizeof *x);
    return _mm256_permutevar8x32_epi32(_mm256_set1_epi64x(pairs),
                                       _mm256_setr_epi32(0, 0, 0, 0, 1, 1, 1, 1));
}

NNL_INLINE __m128i nnl_add_halves(__m256i v) {
    return _mm_add_epi32(_mm256_castsi256_si128(v), _mm256_extracti128_si256(v, 1));
}

/* Adds the products of two tiles in each of `count` blocks, which lie `stride` weights apart. */
NNL_INLINE void nnl_add_tiles(const nnl_weight *weights, size_t stride, const int count, __m256i x,
                              nnl_sums *both, nnl_sums *high) {
    int block;
    NNL_UNROLL(4)
    for (block = 0; block < count; block++) {
        const __m256i tiles = _mm256_lddqu_si256((const void *)(weights + block * stride));
        both[block] += (nnl_sums)_mm256_madd_epi16(tiles, x);
        high[block] += (nnl_sums)_mm256_madd_epi16(_mm256_srai_epi16(tiles, 8), x);
    }
}

/* `count` blocks at once, which share each load of x. `offset` is -128 times the sum of x. */
NNL_INLINE void nnl_dot_blocks(const nnl_weight *weights, const int16_t *x, int32_t *sums,
                               const int count, int pairs, __m128i offset) {
    const size_t stride = (size_t)16 * pairs;
    nnl_sums both[NNL_MOST_BLOCKS] = {{0}}, high[NNL_MOST_BLOCKS] = {{0}};
    int block;
    for (; pairs >= 2; pairs -= 2, x += 4, weights += 32) {
        nnl_add_tiles(weights, stride, count, nnl_two_pairs(x, 2), both, high);
    }
    if (pairs == 1) nnl_add_tiles(weights, stride, count, nnl_two_pairs(x, 1), both, high);
    NNL_UNROLL(4)
    for (block = 0; block < count; block++) {
        const __m128i odd = nnl_add_halves((__m256i)high[block]);
        const __m128i mixed = _mm_add_epi32(nnl_add_halves((__m256i)both[block]), offset);
        const __m128i even = _mm_sub_epi32(mixed, _mm_slli_epi32(odd, 8));
        const __m256i rows =
            _mm256_setr_m128i(_mm_unpacklo_epi32(even, odd), _mm_unpackhi_epi32(even, odd));
        memcpy(sums + 8 * block, &rows, sizeof rows);
    }
}

static inline void nnl_dot(const nnl_weight *weights, const int16_t *x, int32_t *sums, int blocks,
                           int pairs) {
    uint32_t total = 0; /* unsigned, as it may wrap around */
    __m128i offset;
    int i;
    for (i = 0; i < 2 * pairs; i++) total -= (uint32_t)x[i];
    offset = _mm_set1_epi32((int32_t)(128 * total));
    for (i = 0; i + NNL_MOST_BLOCKS <= blocks; i += NNL_MOST_BLOCKS) {
        nnl_dot_blocks(weights + 16 * pairs * i, x, sums + 8 * i, NNL_MOST_BLOCKS, pairs, offset);
    }
    for (; i < blocks; i++) {
        nnl_dot_blocks(weights + 16 * pairs * i, x, sums + 8 * i, 1, pairs, offset);
    }
}

NNL_INLINE nnl_lanes nnl_lanes_of(int32_t value) { return (nnl_lanes)_mm256_set1_epi32(value); }

NNL_INLINE nnl_lanes nnl_load(const int32_t *from) {
    return (nnl_lanes)_mm256_loadu_si256((const __m256i *)(const void *)from);
}

NNL_INLINE nnl_lanes nnl_load16(const int16_t *from) {
    return (nnl_lanes)_mm256_cvtepi16_epi32(_mm_loadu_si128((const __m128i *)(const void *)from));
}

NNL_INLINE void nnl_store(int32_t *to, nnl_lanes v) { memcpy(to, &v, sizeof v); }

NNL_INLINE void nnl_store16(int16_t *to, nnl_lanes v) {
    const __m128i high = _mm256_extracti128_si256((__m256i)v, 1);
    const __m128i packed = _mm_packs_epi32(_mm256_castsi256_si128((__m256i)v), high);
    memcpy(to, &packed, sizeof packed);
}

NNL_INLINE nnl_lanes nnl_lanes_min(nnl_lanes a, nnl_lanes b) {
    return (nnl_lanes)_mm256_min_epi32((__m256i)a, (__m256i)b);
}

NNL_INLINE nnl_lanes nnl_lanes_max(nnl_lanes a, nnl_lanes b) {
    return (nnl_lanes)_mm256_max_epi32((__m256i)a, (__m256i)b);
}

NNL_INLINE int32_t nnl_largest_lane(nnl_lanes v) {
    const __m128i high = _mm256_extracti128_si256((__m256i)v, 1);
    const __m128i four = _mm_max_epi32(_mm256_castsi256_si128((__m256i)v), high);
    const __m128i two = _mm_max_epi32(four, _mm_srli_si128(four, 8));
    return _mm_cvtsi128_si32(_mm_max_epi32(two, _mm_srli_si128(two, 4)));
}

NNL_INLINE nnl_lanes nnl_look_up(const int32_t *middle, nnl_lanes index) {
    return (nnl_lanes)_mm256_i32gather_epi32((const int *)middle, (__m256i)index, 4);
}

#endif

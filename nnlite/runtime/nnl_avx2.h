/* The primitives of nnl_primitives.h for x86 with AVX2. */
#ifndef NNL_AVX2_H
#define NNL_AVX2_H

#include <immintrin.h>

/* Each row's two weights side by side, as the multiply-add of pairs takes them. */
typedef int8_t nnl_weight;
#define NNL_TILE(a0, a1, a2, a3, a4, a5, a6, a7, b0, b1, b2, b3, b4, b5, b6, b7) \
    a0, b0, a1, b1, a2, b2, a3, b3, a4, b4, a5, b5, a6, b6, a7, b7

/* `count` blocks at once, which share each load of x. */
NNL_INLINE void nnl_dot_blocks(const nnl_weight *weights, const int16_t *x, int32_t *sums,
                               const int count, int pairs) {
    const __m128i *tiles = (const __m128i *)(const void *)weights;
    __m256i sum[4] = {{0}};
    int i, block;
    for (i = 0; i < pairs; i++) {
        int32_t pair;
        memcpy(&pair, x + 2 * i, sizeof pair);
        NNL_UNROLL(4)
        for (block = 0; block < count; block++) {
            const __m256i tile = _mm256_cvtepi8_epi16(_mm_loadu_si128(tiles + block * pairs + i));
            const __m256i products = _mm256_madd_epi16(tile, _mm256_set1_epi32(pair));
            sum[block] = _mm256_add_epi32(sum[block], products);
        }
    }
    NNL_UNROLL(4)
    for (block = 0; block < count; block++) memcpy(sums + 8 * block, &sum[block], sizeof *sum);
}

static inline void nnl_dot(const nnl_weight *weights, const int16_t *x, int32_t *sums, int blocks,
                           int pairs) {
    int i = 0;
    for (; i + 4 <= blocks; i += 4) nnl_dot_blocks(weights + 16 * pairs * i, x, sums + 8 * i, 4, pairs);
    for (; i < blocks; i++) nnl_dot_blocks(weights + 16 * pairs * i, x, sums + 8 * i, 1, pairs);
}

#define NNL_LANES 8
typedef int32_t nnl_lanes __attribute__((vector_size(32)));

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

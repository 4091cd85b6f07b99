/* The primitives of nnl_primitives.h for Arm's NEON, as in a Raspberry Pi or a phone. */
#ifndef NNL_NEON_H
#define NNL_NEON_H

#include <arm_neon.h>

typedef int8_t nnl_weight;
#define NNL_TILE(...) __VA_ARGS__

/* Each column of a tile has its own sums, so that no addition waits for the one before. */
static inline void nnl_dot(const nnl_weight *weights, const int16_t *x, int32_t *sums, int blocks,
                           int pairs) {
    int i;
    for (; blocks > 0; blocks--) {
        int32x4_t a_top = vdupq_n_s32(0), a_bottom = a_top, b_top = a_top, b_bottom = a_top;
        for (i = 0; i < pairs; i++) {
            const int8x16_t tile = vld1q_s8(weights);
            const int16x8_t a = vmovl_s8(vget_low_s8(tile)), b = vmovl_s8(vget_high_s8(tile));
            a_top = vmlal_n_s16(a_top, vget_low_s16(a), x[2 * i]);
            a_bottom = vmlal_n_s16(a_bottom, vget_high_s16(a), x[2 * i]);
            b_top = vmlal_n_s16(b_top, vget_low_s16(b), x[2 * i + 1]);
            b_bottom = vmlal_n_s16(b_bottom, vget_high_s16(b), x[2 * i + 1]);
            weights += 16;
        }
        vst1q_s32(sums, vaddq_s32(a_top, b_top));
        vst1q_s32(sums + 4, vaddq_s32(a_bottom, b_bottom));
        sums += 8;
    }
}

#define NNL_LANES 4
typedef int32x4_t nnl_lanes;

NNL_INLINE nnl_lanes nnl_lanes_of(int32_t value) { return vdupq_n_s32(value); }
NNL_INLINE nnl_lanes nnl_load(const int32_t *from) { return vld1q_s32(from); }
NNL_INLINE nnl_lanes nnl_load16(const int16_t *from) { return vmovl_s16(vld1_s16(from)); }
NNL_INLINE void nnl_store(int32_t *to, nnl_lanes v) { vst1q_s32(to, v); }
NNL_INLINE void nnl_store16(int16_t *to, nnl_lanes v) { vst1_s16(to, vmovn_s32(v)); }
NNL_INLINE nnl_lanes nnl_lanes_min(nnl_lanes a, nnl_lanes b) { return vminq_s32(a, b); }
NNL_INLINE nnl_lanes nnl_lanes_max(nnl_lanes a, nnl_lanes b) { return vmaxq_s32(a, b); }

NNL_INLINE int32_t nnl_largest_lane(nnl_lanes v) {
    const int32x2_t two = vmax_s32(vget_low_s32(v), vget_high_s32(v));
    return vget_lane_s32(vpmax_s32(two, two), 0);
}

NNL_INLINE nnl_lanes nnl_look_up(const int32_t *middle, nnl_lanes index) {
    const nnl_lanes entries = {middle[index[0]], middle[index[1]], middle[index[2]],
                               middle[index[3]]};
    return entries;
}

#endif

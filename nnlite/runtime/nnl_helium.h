/* The primitives of nnl_primitives.h for Arm's Helium, as in the Cortex-M55 and M85. */
#ifndef NNL_HELIUM_H
#define NNL_HELIUM_H

#include <arm_mve.h>

typedef uint8_t nnl_weight;
#define NNL_TILE NNL_TILE_OF_TWO_ROWS
#define NNL_SPARE_WEIGHTS 48 /* tiles are read four at a time */

/* Adds the products of q4, which is 8 values of x, with the two rows in `rows`. */
#define NNL_ADD_TWO_ROWS(rows, both, high)    \
    "vmlava.s16 " both ", " rows ", q4    \n" \
    "vshr.s16   q5, " rows ", #8          \n" \
    "vmlava.s16 " high ", q5, q4          \n"

/* Four tiles times q4. The four loads sort their words, so that each register gets two rows. */
#define NNL_ADD_FOUR_TILES                    \
    "vld40.32 {q0, q1, q2, q3}, [r1]      \n" \
    "vld41.32 {q0, q1, q2, q3}, [r1]      \n" \
    "vld42.32 {q0, q1, q2, q3}, [r1]      \n" \
    "vld43.32 {q0, q1, q2, q3}, [r1]!     \n" \
    NNL_ADD_TWO_ROWS("q0", "r0", "r2")        \
    NNL_ADD_TWO_ROWS("q1", "r4", "r6")        \
    NNL_ADD_TWO_ROWS("q2", "r8", "r10")       \
    NNL_ADD_TWO_ROWS("q3", "r12", "lr")

/* The instruction that sums products can only use the even registers, and all eight are needed.
 * The others are: r1 weights, r3 x, r5 columns left, r7 sums, r9 blocks left. */
NNL_ASSEMBLY void
nnl_dot(NNL_IN_ASSEMBLY const nnl_weight *weights, NNL_IN_ASSEMBLY const int16_t *x,
        NNL_IN_ASSEMBLY int32_t *sums, NNL_IN_ASSEMBLY int blocks, NNL_IN_ASSEMBLY int pairs) {
    __asm__("push   {r4-r11, lr}          \n"
            "ldr    r4, [sp, #36]         \n" /* pairs */
            "vpush  {d8-d11}              \n"
            "mov    r7, r2                \n"
            "mov    r9, r3                \n"
            "mov    r3, r1                \n"
            "lsls   r4, r4, #1            \n"
            "sub    r5, r4, #8            \n"

            "movs   r2, #0                \n" /* the offset, r0, is -128 times the sum of x */
            "1:                           \n"
            "vctp.16 r4                   \n" /* the last pass leaves the mask of x's last values */
            "vpst                         \n"
            "vldrht.u16 q4, [r1], #16     \n"
            "vaddva.s16 r2, q4            \n"
            "subs   r4, #8                \n"
            "bgt    1b                    \n"
            "mov    r1, r0                \n"
            "movs   r6, #0                \n" /* the even rows start at the offset, the odd at 0 */
            "sub    r0, r6, r2, lsl #7    \n"
            "movs   r2, #0                \n"
            "mov    r4, r0                \n"
            "mov    r8, r0                \n"
            "mov    r10, r2               \n"
            "mov    r12, r0               \n"
            "mov    lr, r2                \n"
            "push   {r0, r2-r6, r8, r10, r12, lr} \n" /* what each block starts with */

            "2:                           \n" /* a block */
            "ldm    sp, {r0, r2-r6, r8, r10, r12, lr} \n"
            "cmp    r5, #0                \n"
            "ble    4f                    \n"
            "3:                           \n"
            "vldrh.u16 q4, [r3], #16      \n"
            NNL_ADD_FOUR_TILES
            "subs   r5, #8                \n"
            "bgt    3b                    \n"
            "4:                           \n"
            "vpst                         \n"
            "vldrht.u16 q4, [r3]          \n" /* with zeros beyond the end of x */
            NNL_ADD_FOUR_TILES
            "add    r1, r1, r5, lsl #3    \n" /* step back over the tiles read too many */
            "sub    r0, r0, r2, lsl #8    \n"
            "sub    r4, r4, r6, lsl #8    \n"
            "sub    r8, r8, r10, lsl #8   \n"
            "sub    r12, r12, lr, lsl #8  \n"
            "stm    r7!, {r0, r2, r4, r6, r8, r10, r12, lr} \n"
            "subs   r9, #1                \n"
            "bne    2b                    \n"

            "add    sp, #40               \n"
            "vpop   {d8-d11}              \n"
            "pop    {r4-r11, pc}          \n");
}

#define NNL_LANES 4
typedef int32x4_t nnl_lanes;

NNL_INLINE nnl_lanes nnl_lanes_of(int32_t value) { return vdupq_n_s32(value); }
NNL_INLINE nnl_lanes nnl_load(const int32_t *from) { return vldrwq_s32(from); }
NNL_INLINE nnl_lanes nnl_load16(const int16_t *from) { return vldrhq_s32(from); }
NNL_INLINE void nnl_store(int32_t *to, nnl_lanes v) { vstrwq_s32(to, v); }
NNL_INLINE void nnl_store16(int16_t *to, nnl_lanes v) { vstrhq_s32(to, v); }
NNL_INLINE nnl_lanes nnl_lanes_min(nnl_lanes a, nnl_lanes b) { return vminq_s32(a, b); }
NNL_INLINE nnl_lanes nnl_lanes_max(nnl_lanes a, nnl_lanes b) { return vmaxq_s32(a, b); }
NNL_INLINE int32_t nnl_largest_lane(nnl_lanes v) { return vmaxvq_s32(0, v); }

NNL_INLINE nnl_lanes nnl_look_up(const int32_t *middle, nnl_lanes index) {
    return vldrwq_gather_shifted_offset_s32(middle - 128, vreinterpretq_u32_s32(index + 128));
}

#endif

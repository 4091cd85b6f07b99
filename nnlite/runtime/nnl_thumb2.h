/* The primitives of nnl_primitives.h for Thumb-2: with Arm's DSP instructions, as in the Cortex-M4,
 * M7 and M33, and without them, as in the M3.
 *
 * nnl_dot is in assembly because it needs all fourteen registers. r0 is the weights, r1 is x, r2 to
 * r4 hold what was last loaded, r5 to r12 are the eight sums, and lr counts. */
#ifndef NNL_THUMB2_H
#define NNL_THUMB2_H

typedef uint8_t nnl_weight;

#ifdef __ARM_FEATURE_DSP

/* SMLAD adds two products of 16-bit halves. With two rows in each half, one word of weights gives
 * four multiply-adds in three instructions. */
#define NNL_TILE NNL_TILE_OF_TWO_ROWS

#define NNL_ADD_TWO_ROWS(word, both, high)            \
    "smlad  " both ", " word ", r2, " both "      \n" \
    "sxtb16 " word ", " word ", ror #8            \n" \
    "smlad  " high ", " word ", r2, " high "      \n"

#define NNL_ADD_TILE                      \
    "ldr    r2, [r1], #4              \n" \
    "ldrd   r3, r4, [r0], #8          \n" \
    NNL_ADD_TWO_ROWS("r3", "r5", "r6")    \
    NNL_ADD_TWO_ROWS("r4", "r7", "r8")    \
    "ldrd   r3, r4, [r0], #8          \n" \
    NNL_ADD_TWO_ROWS("r3", "r9", "r10")   \
    NNL_ADD_TWO_ROWS("r4", "r11", "r12")
#define NNL_TILE_BYTES "60"

/* Adds to r7 the next pair of x, at r3, times the -128 that is in each half of r4. */
#define NNL_ADD_TO_OFFSET                 \
    "ldr    r5, [r3], #4              \n" \
    "smlad  r7, r5, r4, r7            \n"
#define NNL_OFFSET_LOG2_BYTES "3"

/* The first four sums' starting values, from the offset in r7. */
#define NNL_START_FOUR_ROWS               \
    "mov    r5, r7                    \n" \
    "movs   r6, #0                    \n"

#define NNL_SEPARATE_FOUR_ROWS(sum0, sum1, sum2, sum3) \
    "sub    " sum0 ", " sum0 ", " sum1 ", lsl #8   \n" \
    "sub    " sum2 ", " sum2 ", " sum3 ", lsl #8   \n"

#else

#define NNL_TILE NNL_TILE_OF_FOUR_ROWS

#define NNL_ADD_FOUR_ROWS(word, sum0, sum1, sum2, sum3) \
    "mla    " sum0 ", " word ", r2, " sum0 "        \n" \
    "asrs   " word ", " word ", #8                  \n" \
    "mla    " sum1 ", " word ", r2, " sum1 "        \n" \
    "asrs   " word ", " word ", #8                  \n" \
    "mla    " sum2 ", " word ", r2, " sum2 "        \n" \
    "asrs   " word ", " word ", #8                  \n" \
    "mla    " sum3 ", " word ", r2, " sum3 "        \n"

#define NNL_ADD_COLUMN                              \
    "ldrsh  r2, [r1], #2                        \n" \
    "ldrd   r3, r4, [r0], #8                    \n" \
    NNL_ADD_FOUR_ROWS("r3", "r5", "r6", "r7", "r8") \
    NNL_ADD_FOUR_ROWS("r4", "r9", "r10", "r11", "r12")

#define NNL_ADD_TILE NNL_ADD_COLUMN NNL_ADD_COLUMN
#define NNL_TILE_BYTES "104"

#define NNL_ADD_TO_OFFSET                 \
    "ldrsh  r5, [r3], #2              \n" \
    "sub    r7, r7, r5, lsl #7        \n" \
    "ldrsh  r5, [r3], #2              \n" \
    "sub    r7, r7, r5, lsl #7        \n"
#define NNL_OFFSET_LOG2_BYTES "4"

#define NNL_START_FOUR_ROWS               \
    "add    r6, r7, r7, lsl #8        \n" \
    "add    r5, r7, r6, lsl #8        \n"

#define NNL_SEPARATE_FOUR_ROWS(sum0, sum1, sum2, sum3) \
    "sub    " sum0 ", " sum0 ", " sum1 ", lsl #8   \n" \
    "sub    " sum1 ", " sum1 ", " sum2 ", lsl #8   \n" \
    "sub    " sum2 ", " sum2 ", " sum3 ", lsl #8   \n"

#endif

#define NNL_EIGHT_TIMES(code) code code code code code code code code

/* Each loop over x holds eight tiles. Its first pass is entered part of the way through, so that it
 * serves any number of them. */
NNL_ASSEMBLY void
nnl_dot(NNL_IN_ASSEMBLY const nnl_weight *weights, NNL_IN_ASSEMBLY const int16_t *x,
        NNL_IN_ASSEMBLY int32_t *sums, NNL_IN_ASSEMBLY int blocks, NNL_IN_ASSEMBLY int pairs) {
    __asm__("push   {r2-r11, lr}           \n" /* first `sums` and `blocks`, which are counted on */
            "ldr    lr, [sp, #44]          \n" /* pairs */

            "mov    r3, r1                 \n" /* the offset, r7, is -128 times the sum of x */
            "mvn    r4, #0x007F007F        \n"
            "rsb    r8, lr, #0             \n"
            "and    r8, r8, #7             \n" /* the tiles to skip in a first pass */
            "adr.w  r2, 1f + 1             \n" /* an odd address means Thumb code */
            "add    r2, r2, r8, lsl #" NNL_OFFSET_LOG2_BYTES "\n"
            "mov    r6, lr                 \n"
            "movs   r7, #0                 \n"
            "bx     r2                     \n"
            "1:                            \n"
            NNL_EIGHT_TIMES(NNL_ADD_TO_OFFSET)
            "subs   r6, #8                 \n"
            "bgt    1b                     \n"

            "movs   r4, #" NNL_TILE_BYTES "\n"
            "adr.w  r2, 3f + 1             \n"
            "mla    r2, r8, r4, r2         \n"
            "mov    r8, #0                 \n"
            NNL_START_FOUR_ROWS
            "mov    r9, r5                 \n"
            "mov    r10, r6                \n"
            "mov    r11, r7                \n"
            "mov    r12, r8                \n"
            "push   {r1, r2, r5-r12, lr}   \n" /* what each block starts with */

            "2:                            \n" /* a block */
            "ldm    sp, {r1, r2, r5-r12, lr} \n"
            "bx     r2                     \n"
            "3:                            \n"
            NNL_EIGHT_TIMES(NNL_ADD_TILE)
            "subs   lr, #8                 \n"
            "bgt    3b                     \n"
            NNL_SEPARATE_FOUR_ROWS("r5", "r6", "r7", "r8")
            NNL_SEPARATE_FOUR_ROWS("r9", "r10", "r11", "r12")
            "ldrd   r2, r3, [sp, #44]      \n"
            "stm    r2!, {r5-r12}          \n"
            "subs   r3, #1                 \n"
            "strd   r2, r3, [sp, #44]      \n"
            "bne    2b                     \n"

            "add    sp, #52                \n"
            "pop    {r4-r11, pc}           \n");
}

/* r0 is y, r1 the scales, r2 the addend, r3 the rows left, and r4 and r5 the two shifts. */
#define NNL_RESCALE_TWO_ROWS(first, second)          \
    "ldrd   r10, r11, [r2], #8                   \n" \
    "asr    r10, r5                              \n" \
    "asr    r11, r5                              \n" \
    "asr    " first ", r4                        \n" \
    "asr    " second ", r4                       \n" \
    "ldrsh  r12, [r1], #2                        \n" \
    "mla    " first ", " first ", r12, r10       \n" \
    "ldrsh  r12, [r1], #2                        \n" \
    "mla    " second ", " second ", r12, r11     \n"

#define NNL_RESCALE_FOUR_ROWS(activation) \
    "ldm    r0, {r6-r9}               \n" \
    NNL_RESCALE_TWO_ROWS("r6", "r7")      \
    NNL_RESCALE_TWO_ROWS("r8", "r9")      \
    activation                            \
    "stm    r0!, {r6-r9}              \n"

#define NNL_RELU_FOUR_ROWS                \
    "usat   r6, #31, r6               \n" \
    "usat   r7, #31, r7               \n" \
    "usat   r8, #31, r8               \n" \
    "usat   r9, #31, r9               \n"

#define NNL_DEFINE_RESCALE(name, activation)                                                \
    NNL_ASSEMBLY void name(NNL_IN_ASSEMBLY int32_t *y, NNL_IN_ASSEMBLY const int16_t *scales, \
                           NNL_IN_ASSEMBLY const int32_t *addend,                           \
                           NNL_IN_ASSEMBLY const nnl_rescaling *how) {                      \
        __asm__("push   {r4-r11, lr}   \n"                                                  \
                "ldm    r3, {r3-r5}    \n"                                                  \
                "1:                    \n"                                                  \
                NNL_RESCALE_FOUR_ROWS(activation) NNL_RESCALE_FOUR_ROWS(activation)         \
                "subs   r3, #8         \n"                                                  \
                "bne    1b             \n"                                                  \
                "pop    {r4-r11, pc}   \n");                                                \
    }

#define NNL_HAS_RESCALE
NNL_DEFINE_RESCALE(nnl_rescale, "")
NNL_DEFINE_RESCALE(nnl_rescale_relu, NNL_RELU_FOUR_ROWS)

#define NNL_SCALE(v, factor) ((int32_t)(((int64_t)(v) * (factor)) >> 15))

#if defined(__clang__) || __GNUC__ >= 10
#define NNL_SATURATE(v, bits) ((int32_t)__builtin_arm_ssat(v, (bits) + 1))
#endif

#endif

/* nnl_dot for Arm's DSP instructions, as in the Cortex-M4, M7 and M33.
 *
 * SMLAD adds two products of 16-bit halves. With two rows in each half (see nnl_primitives.h), one
 * word of weights gives four multiply-adds in three instructions. It is in assembly because it
 * needs all fourteen registers. */
#ifndef NNL_ARM_DSP_H
#define NNL_ARM_DSP_H

typedef uint8_t nnl_weight;
#define NNL_TILE NNL_TILE_OF_TWO_ROWS

/* Adds the products of r2, which is a pair of x, with the two rows in `word`. */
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

/* r0 is the weights, r1 x, r5 to r12 the eight sums, and lr the pairs left. */
__attribute__((naked, noinline, unused)) static void
nnl_dot(NNL_IN_ASSEMBLY const nnl_weight *weights, NNL_IN_ASSEMBLY const int16_t *x,
        NNL_IN_ASSEMBLY int32_t *sums, NNL_IN_ASSEMBLY int blocks, NNL_IN_ASSEMBLY int pairs) {
    __asm__("push   {r4-r11, lr}           \n"
            "ldr    r6, [sp, #36]          \n" /* pairs */
            "push   {r2, r3}               \n" /* sums, and the blocks left */
            "sub    lr, r6, #4             \n"

            "mov    r2, r1                 \n" /* the offset, r5, is -128 times the sum of x */
            "movs   r5, #0                 \n"
            "mvn    r4, #0x007F007F        \n"
            "1:                            \n"
            "ldr    r3, [r2], #4           \n"
            "smlad  r5, r3, r4, r5         \n"
            "subs   r6, #1                 \n"
            "bne    1b                     \n"
            "mov    r7, r5                 \n" /* the even rows start at the offset, the odd at 0 */
            "mov    r8, r6                 \n"
            "mov    r9, r5                 \n"
            "mov    r10, r6                \n"
            "mov    r11, r5                \n"
            "mov    r12, r6                \n"
            "push   {r1, r5-r12, lr}       \n" /* what each block starts with */

            "2:                            \n" /* a block */
            "ldm    sp, {r1, r5-r12, lr}   \n"
            "cmp    lr, #0                 \n"
            "blt    4f                     \n"
            "3:                            \n" /* four tiles at a time */
            NNL_ADD_TILE NNL_ADD_TILE NNL_ADD_TILE NNL_ADD_TILE
            "subs   lr, #4                 \n"
            "bge    3b                     \n"
            "4:                            \n"
            "adds   lr, #4                 \n"
            "beq    6f                     \n"
            "5:                            \n" /* the tiles left over */
            NNL_ADD_TILE
            "subs   lr, #1                 \n"
            "bne    5b                     \n"
            "6:                            \n"
            "sub    r5, r5, r6, lsl #8     \n"
            "sub    r7, r7, r8, lsl #8     \n"
            "sub    r9, r9, r10, lsl #8    \n"
            "sub    r11, r11, r12, lsl #8  \n"
            "ldrd   r2, r3, [sp, #40]      \n"
            "stm    r2!, {r5-r12}          \n"
            "subs   r3, #1                 \n"
            "strd   r2, r3, [sp, #40]      \n"
            "bne    2b                     \n"

            "add    sp, #48                \n"
            "pop    {r4-r11, pc}           \n");
}

#endif

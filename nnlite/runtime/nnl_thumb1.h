/* nnl_dot for Thumb-1, as in the Cortex-M0, M0+ and M23.
 *
 * Loads are slow here, so one load brings a word of four rows' weights (see nnl_primitives.h).
 * It is in assembly because compilers keep few sums in the high registers. */
#ifndef NNL_THUMB1_H
#define NNL_THUMB1_H

typedef uint8_t nnl_weight;
#define NNL_TILE NNL_TILE_OF_FOUR_ROWS

/* Adds the products of r3, which is a value of x, with the next word of weights. */
#define NNL_ADD_FOUR_ROWS(sum0, sum1, sum2, sum3) \
    "ldm    r0!, {r4}          \n"                \
    "asrs   r5, r4, #8         \n"                \
    "muls   r5, r3             \n"                \
    "add    " sum1 ", r5       \n"                \
    "asrs   r5, r4, #16        \n"                \
    "muls   r5, r3             \n"                \
    "add    " sum2 ", r5       \n"                \
    "asrs   r5, r4, #24        \n"                \
    "muls   r5, r3             \n"                \
    "add    " sum3 ", r5       \n"                \
    "muls   r4, r3             \n"                \
    "adds   " sum0 ", r4       \n"

#define NNL_ADD_COLUMN                          \
    "ldrsh  r3, [r1, r2]       \n"              \
    NNL_ADD_FOUR_ROWS("r6", "r8", "r9", "r10")  \
    NNL_ADD_FOUR_ROWS("r7", "r11", "r12", "lr") \
    "adds   r2, #2             \n"

#define NNL_ADD_TILE NNL_ADD_COLUMN NNL_ADD_COLUMN

/* Separates four rows' sums, and stores them at r1. `low` is sum0, and is then free. */
#define NNL_STORE_FOUR_ROWS(low, sum1, sum2, sum3) \
    "mov    r3, " sum1 "       \n"                 \
    "mov    r4, " sum2 "       \n"                 \
    "mov    r5, " sum3 "       \n"                 \
    "lsls   r2, r3, #8         \n"                 \
    "subs   r2, " low ", r2    \n"                 \
    "lsls   " low ", r4, #8    \n"                 \
    "subs   r3, r3, " low "    \n"                 \
    "lsls   " low ", r5, #8    \n"                 \
    "subs   r4, r4, " low "    \n"                 \
    "stm    r1!, {r2-r5}       \n"

/* r0 is the weights, r1 the end of x, r2 the index into x, and r6 to r12 and lr the eight sums. */
NNL_ASSEMBLY void
nnl_dot(NNL_IN_ASSEMBLY const nnl_weight *weights, NNL_IN_ASSEMBLY const int16_t *x,
        NNL_IN_ASSEMBLY int32_t *sums, NNL_IN_ASSEMBLY int blocks, NNL_IN_ASSEMBLY int pairs) {
    __asm__(".syntax unified               \n"
            "push   {r4-r7, lr}            \n"
            "mov    r4, r8                 \n"
            "mov    r5, r9                 \n"
            "mov    r6, r10                \n"
            "mov    r7, r11                \n"
            "push   {r4-r7}                \n"
            "ldr    r4, [sp, #36]          \n" /* pairs */
            "lsls   r4, r4, #2             \n"
            "adds   r1, r1, r4             \n" /* x is indexed from its end */
            "negs   r4, r4                 \n"
            "push   {r2, r3}               \n" /* sums, and the blocks left */

            "movs   r2, r4                 \n"
            "movs   r5, #0                 \n" /* the offset, r5, is -128 times the sum of x */
            "1:                            \n"
            "ldrsh  r7, [r1, r4]           \n"
            "subs   r5, r5, r7             \n"
            "adds   r4, #2                 \n"
            "bne    1b                     \n"
            "lsls   r5, r5, #7             \n"
            "lsls   r3, r5, #8             \n" /* rows 3, 2, 1 and 0 start at r4, r5, r3 and r6 */
            "adds   r3, r3, r5             \n"
            "lsls   r6, r3, #8             \n"
            "adds   r6, r6, r5             \n"
            "movs   r7, r6                 \n"
            "push   {r1-r7}                \n" /* what each block starts with */

            "2:                            \n" /* a block */
            "mov    r1, sp                 \n"
            "ldm    r1, {r1-r7}            \n"
            "mov    r8, r3                 \n"
            "mov    r9, r5                 \n"
            "mov    r10, r4                \n"
            "mov    r11, r3                \n"
            "mov    r12, r5                \n"
            "mov    lr, r4                 \n"
            "lsrs   r3, r2, #3             \n" /* is the number of tiles odd? */
            "bcs    4f                     \n"
            "3:                            \n"
            NNL_ADD_TILE
            "4:                            \n"
            NNL_ADD_TILE
            "bne    3b                     \n"
            "ldr    r1, [sp, #28]          \n"
            NNL_STORE_FOUR_ROWS("r6", "r8", "r9", "r10")
            NNL_STORE_FOUR_ROWS("r7", "r11", "r12", "lr")
            "str    r1, [sp, #28]          \n"
            "ldr    r3, [sp, #32]          \n"
            "subs   r3, #1                 \n"
            "str    r3, [sp, #32]          \n"
            "beq    5f                     \n"
            "b      2b                     \n" /* too far for a conditional branch */

            "5:                            \n"
            "add    sp, #36                \n"
            "pop    {r4-r7}                \n"
            "mov    r8, r4                 \n"
            "mov    r9, r5                 \n"
            "mov    r10, r6                \n"
            "mov    r11, r7                \n"
            "pop    {r4-r7, pc}            \n");
}

#endif

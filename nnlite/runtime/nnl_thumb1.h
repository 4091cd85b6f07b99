/* nnl_dot for Thumb-1, as in the Cortex-M0, M0+ and M23.
 *
 * Loads are slow here, so one load brings a word of four rows' weights. The top byte is signed, and
 * the others have 128 added. Shifted right by 0, 8, 16 and 24 bits, the word is multiplied by x as
 * it stands, and the four products are summed. Then a row's own sum is its sum, less 256 times the
 * next one, less 128 times the sum of x. That holds even if the sums wrap around.
 * It is in assembly because compilers keep few sums in the high registers. */
#ifndef NNL_THUMB1_H
#define NNL_THUMB1_H

typedef uint8_t nnl_weight;
#define NNL_FOUR_ROWS(w0, w1, w2, w3) \
    (uint8_t)((w0) + 128), (uint8_t)((w1) + 128), (uint8_t)((w2) + 128), (uint8_t)(w3)
#define NNL_TILE(a0, a1, a2, a3, a4, a5, a6, a7, b0, b1, b2, b3, b4, b5, b6, b7) \
    NNL_FOUR_ROWS(a0, a1, a2, a3), NNL_FOUR_ROWS(a4, a5, a6, a7),                \
    NNL_FOUR_ROWS(b0, b1, b2, b3), NNL_FOUR_ROWS(b4, b5, b6, b7)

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

/* Stores a row's own sum at r2. It comes in r4, and the next sum is left there. r3 is the offset. */
#define NNL_STORE_ROW(next)        \
    "subs   r6, r4, r3         \n" \
    "mov    r4, " next "       \n" \
    "lsls   r5, r4, #8         \n" \
    "subs   r6, r6, r5         \n" \
    "stm    r2!, {r6}          \n"

#define NNL_STORE_FOUR_ROWS(sum0, sum1, sum2, sum3)             \
    "movs   r4, " sum0 "       \n"                              \
    NNL_STORE_ROW(sum1) NNL_STORE_ROW(sum2) NNL_STORE_ROW(sum3) \
    "stm    r2!, {r4}          \n"

/* r0 is the weights, r1 the end of x, r2 the index into x, and r6 to r12 and lr the eight sums. */
__attribute__((naked, noinline, unused)) static void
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

            "movs   r5, #0                 \n" /* the offset, r5, is 128 times the sum of x */
            "movs   r6, r4                 \n"
            "1:                            \n"
            "ldrsh  r7, [r1, r6]           \n"
            "adds   r5, r5, r7             \n"
            "adds   r6, #2                 \n"
            "bne    1b                     \n"
            "lsls   r5, r5, #7             \n"
            "push   {r2-r5}                \n" /* sums, blocks left, the first index, the offset */

            "2:                            \n" /* a block */
            "ldr    r2, [sp, #8]           \n"
            "movs   r6, #0                 \n"
            "movs   r7, #0                 \n"
            "mov    r8, r6                 \n"
            "mov    r9, r6                 \n"
            "mov    r10, r6                \n"
            "mov    r11, r6                \n"
            "mov    r12, r6                \n"
            "mov    lr, r6                 \n"
            "3:                            \n" /* a tile */
            NNL_ADD_COLUMN NNL_ADD_COLUMN
            "bne    3b                     \n"
            "ldr    r2, [sp, #0]           \n"
            "ldr    r3, [sp, #12]          \n"
            NNL_STORE_FOUR_ROWS("r6", "r8", "r9", "r10")
            NNL_STORE_FOUR_ROWS("r7", "r11", "r12", "lr")
            "str    r2, [sp, #0]           \n"
            "ldr    r3, [sp, #4]           \n"
            "subs   r3, #1                 \n"
            "str    r3, [sp, #4]           \n"
            "bne    2b                     \n"

            "add    sp, #16                \n"
            "pop    {r4-r7}                \n"
            "mov    r8, r4                 \n"
            "mov    r9, r5                 \n"
            "mov    r10, r6                \n"
            "mov    r11, r7                \n"
            "pop    {r4-r7, pc}            \n");
}

#endif

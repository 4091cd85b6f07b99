/* The layers in integers, forward only, one time step a call: no float, no libm and no heap.
 *
 * nnl_float.h has the same layers and calls in floating point. nnl_fixed.h explains the numbers.
 * The code is right where `int` has 16 bits, and gives the same bits on every processor. */
#ifndef NNL_INTEGER_H
#define NNL_INTEGER_H

#include "nnl_product.h"
#include "nnl_sigmoid.h"

typedef int32_t nnl_value;

/* y[j] = (x[j] - mean[j] * 2^mean_exponents[j]) * factors[j] * 2^(factor_exponents[j] - 15). Each
 * feature has its own exponents, so features may differ widely in size. */
typedef struct {
    const int32_t *mean;
    const int16_t *mean_exponents, *factors, *factor_exponents;
} nnl_scaler;

#include "nnl_network.h"

#include "nnl_pooling.h"
#include "nnl_recurrent.h"

/* The matrix times each row of the input. In a convolution the rows overlap. */
NNL_INLINE int nnl_dense(const nnl_operation *op, const nnl_buffers *buffers, int *exponent,
                         const int relu) {
    const nnl_matrix *m = op->matrices;
    const int inputs = (op->count - 1) * op->stride + op->width;
    const int x_exponent = nnl_narrow_input(m, buffers->work, inputs, *exponent, buffers->narrow);
    const int blocks = nnl_blocks(m), pairs = nnl_pairs(m);
    const int16_t *x = buffers->narrow;
    int32_t *y = buffers->work;
    nnl_rescaling how;
    int left;
    *exponent = nnl_align(m, x_exponent, m->bias_exponent, &how);
    for (left = op->count; left > 0; left--, x += op->stride, y += m->rows) {
        nnl_dot(m->weights, x, y, blocks, pairs);
        if (relu) {
            nnl_rescale_relu(y, m->scales, m->bias, &how);
        } else {
            nnl_rescale(y, m->scales, m->bias, &how);
        }
    }
    return 1;
}

static inline int nnl_run_dense(const nnl_operation *op, const nnl_buffers *buffers,
                                int *exponent) {
    return nnl_dense(op, buffers, exponent, 0);
}

/* Both layers in one pass over the values. */
static inline int nnl_run_dense_relu(const nnl_operation *op, const nnl_buffers *buffers,
                                     int *exponent) {
    return nnl_dense(op, buffers, exponent, 1);
}

static inline int nnl_run_relu(const nnl_operation *op, const nnl_buffers *buffers, int *exponent) {
    const int n = op->count * op->width;
    int32_t *x = buffers->work;
    int i;
    (void)exponent;
    for (i = 0; i < n; i += NNL_LANES) nnl_store(x + i, nnl_relu(nnl_load(x + i)));
    return 1;
}

#define NNL_TANH_IS_LINEAR (-5) /* below 2^-5, x itself is nearer to tanh(x) than the table is */

static inline int nnl_run_tanh(const nnl_operation *op, const nnl_buffers *buffers, int *exponent) {
    const int n = op->count * op->width;
    int32_t *x = buffers->work;
    int i;
    if (nnl_peak_bits(x, n) + *exponent <= NNL_TANH_IS_LINEAR) return 1;
    nnl_to_fixed(x, n, *exponent, NNL_TANH_BITS);
    for (i = 0; i < n; i += NNL_LANES) nnl_store(x + i, nnl_curve(nnl_load(x + i)));
    *exponent = -30;
    return 1;
}

/* e^-x in Q30, within 1e-4 of its value, for x of 0 or more in Q16. It is 2^-(x log2 e): a shift
 * for the whole part, and a polynomial for the fraction. */
static inline int32_t nnl_decay(int32_t x) {
    static const int32_t polynomial[] = {224, 1743, 7844, 22709, 32768}; /* Q15; signs alternate */
    const int32_t half_log2_e = 23637;                                   /* Q15 */
    const int32_t power = nnl_scale(x, half_log2_e);                     /* Q15 */
    int32_t y = 0;
    int i;
    if (power >= 31 * NNL_POWER(15)) return 0;
    for (i = 0; i < 5; i++) y = polynomial[i] - ((y * (power & 0x7FFF)) >> 15);
    return (y * NNL_POWER(15)) >> (power >> 15);
}

/* With e = e^-|x|, the smaller of sigmoid(x) and 1 - sigmoid(x) is e / (1 + e). This is slower than
 * the gates' table, but it tells apart probabilities as small as 1e-8. */
static inline int nnl_run_sigmoid(const nnl_operation *op, const nnl_buffers *buffers,
                                  int *exponent) {
    const int32_t one = NNL_POWER(30);
    int32_t *x = buffers->work;
    int i;
    for (i = 0; i < op->count * op->width; i++) {
        const int32_t logit = nnl_shift(x[i], *exponent + 16);
        const int32_t e = nnl_decay(logit < 0 ? -logit : logit);
        const int32_t smaller = nnl_scale(e, nnl_reciprocal(NNL_POWER(15) + (e >> 15)));
        x[i] = logit < 0 ? smaller : one - smaller;
    }
    *exponent = -30;
    return 1;
}

static inline int nnl_run_softmax(const nnl_operation *op, const nnl_buffers *buffers,
                                  int *exponent) {
    const int x_exponent = nnl_normalize(buffers->work, op->count * op->width, *exponent);
    const int room = nnl_bit_length((uint32_t)op->width); /* so that the total cannot overflow */
    int row, j;
    for (row = 0; row < op->count; row++) {
        int32_t *x = buffers->work + row * op->width;
        int32_t largest = x[0], total = 0, share;
        int total_bits;
        for (j = 1; j < op->width; j++) {
            if (x[j] > largest) largest = x[j];
        }
        for (j = 0; j < op->width; j++) {
            x[j] = nnl_decay(nnl_shift(largest - x[j], x_exponent + 16));
            total += x[j] >> room;
        }
        total_bits = nnl_bit_length((uint32_t)total);
        share = nnl_share(total, total_bits);
        for (j = 0; j < op->width; j++) x[j] = nnl_scale(x[j], share) >> (total_bits + room - 31);
    }
    *exponent = -30;
    return 1;
}

/* Standardizes the values x[i] * 2^exponents[i], which are within 2^30. Each result first keeps an
 * exponent of its own, and the largest then sets the one that they share, which is returned. */
static inline int nnl_standardize(const nnl_operation *op, int32_t *x, int16_t *exponents) {
    const nnl_scaler *s = op->scaler;
    int shared = -NNL_EXPONENT_LIMIT, i = 0, row, j;
    for (row = 0; row < op->count; row++) {
        for (j = 0; j < op->width; j++, i++) {
            const int gap = exponents[i] - s->mean_exponents[j];
            int exponent = s->factor_exponents[j], least;
            int32_t centred;
            if (gap > 0) {
                centred = x[i] - (s->mean[j] >> nnl_limit_shift(gap));
                exponent += exponents[i];
            } else {
                centred = (x[i] >> nnl_limit_shift(-gap)) - s->mean[j];
                exponent += s->mean_exponents[j];
            }
            x[i] = nnl_scale(centred, s->factors[j]);
            exponents[i] = (int16_t)exponent;
            least = exponent + nnl_bit_length((uint32_t)(x[i] ^ (x[i] >> 31))) - NNL_VALUE_BITS;
            if (x[i] != 0 && least > shared) shared = least;
        }
    }
    for (i = 0; i < op->count * op->width; i++) x[i] = nnl_shift(x[i], exponents[i] - shared);
    return shared;
}

static inline int nnl_run_standardize(const nnl_operation *op, const nnl_buffers *buffers,
                                      int *exponent) {
    const int n = op->count * op->width;
    const int x_exponent = nnl_normalize(buffers->work, n, *exponent);
    int i;
    for (i = 0; i < n; i++) buffers->narrow[i] = (int16_t)x_exponent;
    *exponent = nnl_standardize(op, buffers->work, buffers->narrow);
    return 1;
}

#include "nnl_from_float.h"

#endif

/* A matrix of 8-bit weights times a vector of any magnitude.
 *
 * The vector is first narrowed to 16 bits, by a shift that fits its largest value. So its scale is
 * found afresh at every step, and no calibration data are needed. */
#ifndef NNL_PRODUCT_H
#define NNL_PRODUCT_H

#include "nnl_fixed.h"

/* W[i][j] = weights[i][j] * scales[i] * 2^(exponent - sum_shift), and b[i] = bias[i] *
 * 2^bias_exponent. The tables are padded with zeros to whole tiles.
 *
 * Nothing can overflow: for an input within 2^input_bits, every row's sum fits in 32 bits, and
 * (sum >> sum_shift) * scale is within 2^29. */
typedef struct {
    int rows, columns;
    int input_bits, sum_shift, exponent, bias_exponent;
    const nnl_weight *weights;
    const int16_t *scales;
    const int32_t *bias;
} nnl_matrix;

/* Copies n values to 16 bits, shifted right. */
static inline void nnl_narrow(const int32_t *values, int n, int shift, int16_t *narrow) {
    int i;
    for (i = 0; i < n; i += NNL_LANES) nnl_store16(narrow + i, nnl_load(values + i) >> shift);
    narrow[n] = 0; /* for a padding column */
}

/* Narrows a vector of any magnitude for this matrix. Returns the exponent of `narrow`. */
static inline int nnl_narrow_input(const nnl_matrix *m, int32_t *values, int n, int exponent,
                                   int16_t *narrow) {
    int shift = nnl_peak_bits(values, n) - m->input_bits;
    if (shift < 0) {
        exponent = nnl_normalize(values, n, exponent);
        shift = NNL_VALUE_BITS - m->input_bits;
    }
    nnl_narrow(values, n, shift, narrow);
    return exponent + shift;
}

/* y = W x + addend, where the addend is within 2^30, as y will be. Returns y's exponent, which is
 * the larger of the two terms'. Both y and the addend are padded to whole blocks of rows. */
static inline int nnl_product(const nnl_matrix *m, const int16_t *x, int x_exponent,
                              const int32_t *addend, int addend_exponent, int32_t *y) {
    const int product_exponent = x_exponent + m->exponent;
    const int exponent = product_exponent > addend_exponent ? product_exponent : addend_exponent + 1;
    const int sum_shift = nnl_limit_shift(m->sum_shift + exponent - product_exponent);
    const int addend_shift = nnl_limit_shift(exponent - addend_exponent);
    const int16_t *scales = m->scales;
    int blocks = nnl_padded(m->rows) / NNL_BLOCK_ROWS, i;
    nnl_dot(m->weights, x, y, blocks, (m->columns + 1) >> 1);
    for (; blocks > 0; blocks--) {
        NNL_UNROLL(8)
        for (i = 0; i < NNL_BLOCK_ROWS; i += NNL_LANES) {
            const nnl_lanes product = (nnl_load(y + i) >> sum_shift) * nnl_load16(scales + i);
            nnl_store(y + i, product + (nnl_load(addend + i) >> addend_shift));
        }
        y += NNL_BLOCK_ROWS;
        scales += NNL_BLOCK_ROWS;
        addend += NNL_BLOCK_ROWS;
    }
    return exponent;
}

/* y = W x + b. Returns y's exponent. */
static inline int nnl_affine(const nnl_matrix *m, const int16_t *x, int x_exponent, int32_t *y) {
    return nnl_product(m, x, x_exponent, m->bias, m->bias_exponent, y);
}

#endif

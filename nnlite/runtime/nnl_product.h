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
NNL_CALLED void nnl_narrow(const int32_t *values, int n, int shift, int16_t *narrow) {
    const int32_t *end = values + n;
    int i;
    for (; values < end; values += NNL_PASS, narrow += NNL_PASS) {
        NNL_ACROSS_PASS(i) {
            nnl_store16(narrow + i, nnl_load(values + i) >> shift);
            NNL_KEEP_ORDER();
        }
    }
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

/* Finds the shifts that give W x and an addend one exponent, and returns it. It is the larger of
 * the two terms', so that their sum stays within 2^30. The addend is within 2^30. */
NNL_INLINE int nnl_align(const nnl_matrix *m, int x_exponent, int addend_exponent,
                         nnl_rescaling *how) {
    const int product_exponent = x_exponent + m->exponent;
    const int exponent =
        product_exponent > addend_exponent ? product_exponent : addend_exponent + 1;
    how->rows = nnl_padded(m->rows);
    how->sum_shift = nnl_limit_shift(m->sum_shift + exponent - product_exponent);
    how->addend_shift = nnl_limit_shift(exponent - addend_exponent);
    return exponent;
}

NNL_INLINE int nnl_blocks(const nnl_matrix *m) { return nnl_padded(m->rows) / NNL_BLOCK_ROWS; }
NNL_INLINE int nnl_pairs(const nnl_matrix *m) { return (m->columns + 1) >> 1; }

/* y = W x + addend. Returns y's exponent. Both y and the addend are padded to whole blocks. */
NNL_CALLED int nnl_product(const nnl_matrix *m, const int16_t *x, int x_exponent,
                           const int32_t *addend, int addend_exponent, int32_t *y) {
    nnl_rescaling how;
    const int exponent = nnl_align(m, x_exponent, addend_exponent, &how);
    nnl_dot(m->weights, x, y, nnl_blocks(m), nnl_pairs(m));
    nnl_rescale(y, m->scales, addend, &how);
    return exponent;
}

/* y = W x + b. Returns y's exponent. */
static inline int nnl_affine(const nnl_matrix *m, const int16_t *x, int x_exponent, int32_t *y) {
    return nnl_product(m, x, x_exponent, m->bias, m->bias_exponent, y);
}

#endif

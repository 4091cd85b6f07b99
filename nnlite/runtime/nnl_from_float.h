/* The integer network between floats. Part of nnl_integer.h; it is linked only if it is called.
 *
 * A float is a sign bit, 8 bits of exponent and 23 of fraction. Taking it apart by hand needs no
 * libm, is quick without a floating-point unit, and is the same on every processor. */
#ifndef NNL_FROM_FLOAT_H
#define NNL_FROM_FLOAT_H

#define NNL_FLOAT_FRACTION_BITS 23
#define NNL_FLOAT_BIAS 127
#define NNL_MANTISSA_BITS 29 /* a mantissa is taken as Q29 */

NNL_INLINE int32_t nnl_float_bits(const float *x) {
    int32_t bits;
    memcpy(&bits, x, sizeof bits);
    return bits;
}

/* The float is nnl_mantissa(bits) * 2^nnl_mantissa_exponent(bits). */
NNL_INLINE int nnl_mantissa_exponent(int32_t bits) {
    return (int)((bits >> NNL_FLOAT_FRACTION_BITS) & 0xFF) - NNL_FLOAT_BIAS - NNL_MANTISSA_BITS;
}

NNL_INLINE int32_t nnl_mantissa(int32_t bits) {
    const int32_t one = NNL_POWER(NNL_FLOAT_FRACTION_BITS);
    const int32_t magnitude = (one + (bits & (one - 1)))
                              << (NNL_MANTISSA_BITS - NNL_FLOAT_FRACTION_BITS);
    if ((bits & INT32_MAX) < one) return 0; /* zero, or under 1.2e-38 */
    return bits < 0 ? -magnitude : magnitude;
}

/* n finite floats to a vector. Returns its exponent. */
static inline int nnl_from_float(const float *x, int n, int32_t *values) {
    int32_t largest = 0;
    int exponent, i;
    for (i = 0; i < n; i++) {
        const int32_t magnitude = nnl_float_bits(x + i) & INT32_MAX;
        if (magnitude > largest) largest = magnitude;
    }
    exponent = nnl_mantissa_exponent(largest);
    for (i = 0; i < n; i++) {
        const int32_t bits = nnl_float_bits(x + i);
        values[i] = nnl_mantissa(bits) >> nnl_limit_shift(exponent - nnl_mantissa_exponent(bits));
    }
    return exponent;
}

/* A vector, which this may change, to n floats. */
static inline void nnl_to_float(int32_t *values, int n, int exponent, float *y) {
    const int least = 1 - NNL_FLOAT_BIAS; /* processors differ on what is smaller than 2^least */
    int32_t bits;
    float unit;
    int i;
    if (exponent < least || exponent > NNL_FLOAT_BIAS) {
        const int nearest = exponent < least ? least : NNL_FLOAT_BIAS;
        nnl_to_fixed(values, n, exponent, -nearest);
        exponent = nearest;
    }
    bits = (int32_t)(exponent + NNL_FLOAT_BIAS) << NNL_FLOAT_FRACTION_BITS;
    memcpy(&unit, &bits, sizeof unit);
    for (i = 0; i < n; i++) y[i] = (float)values[i] * unit;
}

/* A network's first operation, if it standardizes, straight from floats. Under a shared exponent a
 * small feature would lose its digits to a large one. */
static inline void nnl_standardize_floats(const nnl_operation *op, const float *x, int32_t *y) {
    int row, j;
    for (row = 0; row < op->count; row++) {
        for (j = 0; j < op->width; j++) {
            const int32_t bits = nnl_float_bits(x++);
            *y++ = nnl_standardized(op->scaler, j, nnl_mantissa(bits), nnl_mantissa_exponent(bits));
        }
    }
}

/* One time step from x (inputs) to y (outputs). Returns 0, and leaves y, if there is no output. */
static inline int nnl_step_float(const nnl_network *net, const nnl_buffers *buffers, const float *x,
                                 float *y) {
    int first = 0, exponent;
    if (net->count > 0 && net->operations[0].scaler != NULL) {
        nnl_standardize_floats(&net->operations[0], x, buffers->work);
        exponent = -NNL_STANDARD_BITS;
        first = 1;
    } else {
        exponent = nnl_from_float(x, net->inputs, buffers->work);
    }
    if (!nnl_step_from(net, first, buffers, &exponent)) return 0;
    nnl_to_float(buffers->work, net->outputs, exponent, y);
    return 1;
}

#endif

/* The integer network between floats. Part of nnl_integer.h; it is linked only if it is called.
 *
 * A float is a sign bit, 8 bits of exponent and 23 of fraction. Without a floating-point unit it is
 * quickest to take it apart by hand. That gives the same bits as C's own conversions. */
#ifndef NNL_FROM_FLOAT_H
#define NNL_FROM_FLOAT_H

#define NNL_FLOAT_FRACTION_BITS 23
#define NNL_FLOAT_BIAS 127
#define NNL_LEAST_FLOAT_EXPONENT (-126) /* processors differ on what is smaller */
#define NNL_MANTISSA_BITS 29            /* a mantissa is taken as Q29 */

NNL_INLINE int32_t nnl_float_bits(float x) {
    int32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

NNL_INLINE float nnl_float_of_bits(uint32_t bits) {
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

NNL_INLINE int nnl_biased_exponent(int32_t bits) {
    return (int)((bits >> NNL_FLOAT_FRACTION_BITS) & 0xFF);
}

/* The exponent at which the float with these bits is a whole number within 2^30. */
NNL_INLINE int nnl_exponent_for(int32_t bits) {
    const int exponent = nnl_biased_exponent(bits) - NNL_FLOAT_BIAS - NNL_MANTISSA_BITS;
    return exponent > NNL_LEAST_FLOAT_EXPONENT ? exponent : NNL_LEAST_FLOAT_EXPONENT;
}

#if defined(NNL_PORTABLE) || \
    !(defined(__SOFTFP__) || defined(__riscv_float_abi_soft) || defined(__AVR__))

NNL_INLINE float nnl_power_of_two(int exponent) {
    return nnl_float_of_bits((uint32_t)(exponent + NNL_FLOAT_BIAS) << NNL_FLOAT_FRACTION_BITS);
}

/* x / 2^exponent, rounded towards zero. */
NNL_INLINE int32_t nnl_whole(float x, int exponent) {
    return (int32_t)(x * nnl_power_of_two(-exponent));
}

/* value * 2^exponent, rounded to the nearest float. */
NNL_INLINE float nnl_real(int32_t value, int exponent) {
    return (float)value * nnl_power_of_two(exponent);
}

#else

NNL_INLINE int32_t nnl_whole(float x, int exponent) {
    const int32_t bits = nnl_float_bits(x);
    const uint32_t mantissa = (uint32_t)bits << 8 | UINT32_C(1) << 31; /* Q31, from 1 to 2 */
    const int shift = exponent + NNL_FLOAT_BIAS + 31 - nnl_biased_exponent(bits);
    const int32_t magnitude = shift < 32 ? (int32_t)(mantissa >> shift) : 0;
    return bits < 0 ? -magnitude : magnitude;
}

NNL_INLINE float nnl_real(int32_t value, int exponent) {
    const uint32_t sign = (uint32_t)value & UINT32_C(1) << 31, infinity = UINT32_C(0x7F800000);
    uint32_t mantissa = value < 0 ? -(uint32_t)value : (uint32_t)value, bits;
    int biased = exponent + NNL_FLOAT_BIAS + 30, shift; /* the mantissa's leading 1 adds one more */
    if (value == 0) return 0;
    NNL_UNROLL(5)
    for (shift = 16; shift > 0; shift /= 2) {
        if (mantissa >> (32 - shift) == 0) {
            mantissa <<= shift;
            biased -= shift;
        }
    }
    bits = ((uint32_t)biased << NNL_FLOAT_FRACTION_BITS) + (mantissa >> 8);
    if ((mantissa << 24 | (bits & 1)) > UINT32_C(1) << 31) bits++; /* a tie goes to the even one */
    return nnl_float_of_bits(sign | (bits < infinity ? bits : infinity));
}

#endif

/* n finite floats to a vector. Returns its exponent. */
NNL_CALLED int nnl_from_float(const float *x, int n, int32_t *values) {
    int32_t largest = 0;
    int exponent, i;
    for (i = 0; i < n; i++) {
        const int32_t magnitude = nnl_float_bits(x[i]) & INT32_MAX;
        if (magnitude > largest) largest = magnitude;
    }
    exponent = nnl_exponent_for(largest);
    for (i = 0; i < n; i++) values[i] = nnl_whole(x[i], exponent);
    return exponent;
}

/* A vector, which this may change, to n floats. */
NNL_CALLED void nnl_to_float(int32_t *values, int n, int exponent, float *y) {
    int i;
    if (exponent < NNL_LEAST_FLOAT_EXPONENT || exponent > NNL_FLOAT_BIAS) {
        const int nearest = exponent < 0 ? NNL_LEAST_FLOAT_EXPONENT : NNL_FLOAT_BIAS;
        nnl_to_fixed(values, n, exponent, -nearest);
        exponent = nearest;
    }
    NNL_UNROLL(4)
    for (i = 0; i < n; i++) y[i] = nnl_real(values[i], exponent);
}

/* A network's first operation, if it standardizes, straight from floats. Under a shared exponent a
 * small feature would lose its digits to a large one. Returns the results' exponent. */
static inline int nnl_standardize_floats(const nnl_operation *op, const nnl_buffers *buffers,
                                         const float *x) {
    int i;
    for (i = 0; i < op->count * op->width; i++) {
        const int exponent = nnl_exponent_for(nnl_float_bits(x[i]));
        buffers->work[i] = nnl_whole(x[i], exponent);
        buffers->narrow[i] = (int16_t)exponent;
    }
    return nnl_standardize(op, buffers->work, buffers->narrow);
}

/* One time step from x (inputs) to y (outputs). Returns 0, and leaves y, if there is no output. */
static inline int nnl_step_float(const nnl_network *net, const nnl_buffers *buffers, const float *x,
                                 float *y) {
    int first = 0, exponent;
    if (net->count > 0 && net->operations[0].scaler != NULL) {
        exponent = nnl_standardize_floats(&net->operations[0], buffers, x);
        first = 1;
    } else {
        exponent = nnl_from_float(x, net->inputs, buffers->work);
    }
    if (!nnl_step_from(net, first, buffers, &exponent)) return 0;
    nnl_to_float(buffers->work, net->outputs, exponent, y);
    return 1;
}

#endif

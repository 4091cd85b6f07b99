/* The LSTM and the GRU in integers, with their gates in PyTorch's order. Part of nnl_integer.h.
 *
 * Gates are Q15. The states are kept in 32 bits, so that the small steps of a slow unit add up.
 * In the memory, each state is padded to whole blocks. */
#ifndef NNL_RECURRENT_H
#define NNL_RECURRENT_H

#define NNL_LSTM_H_BITS 30 /* an LSTM's h is Q30 */
#define NNL_LSTM_C_BITS 18 /* its c is Q18, and stops at 4096 */
#define NNL_FINER_BITS (NNL_TANH_BITS - NNL_LSTM_C_BITS)
#define NNL_GRU_H_BITS 29  /* a GRU's h is Q29 */
#define NNL_GATE_BITS 21   /* a gate's input has at least this many fraction bits */

/* Narrows h, which is within 1, and has `fraction_bits`. The result has input_bits - 1 of them. */
static inline void nnl_narrow_state(const nnl_operation *op, const nnl_buffers *buffers,
                                    int fraction_bits) {
    const nnl_matrix *w_hh = &op->matrices[1];
    const int shift = fraction_bits + 1 - w_hh->input_bits;
    nnl_narrow(buffers->memory + op->memory, w_hh->columns, shift, buffers->narrow);
}

/* y = W_hh h + addend. Returns y's exponent. */
static inline int nnl_state_product(const nnl_operation *op, const nnl_buffers *buffers,
                                    int fraction_bits, const int32_t *addend, int addend_exponent,
                                    int32_t *y) {
    const nnl_matrix *w_hh = &op->matrices[1];
    const int h_exponent = 1 - w_hh->input_bits;
#if defined(NNL_TOGETHER) && NNL_TOGETHER > 1 /* only in the wheel, where the sums may be waiting */
    int32_t *ready = buffers->memory + op->stride;
    if (*ready) {
        nnl_rescaling how;
        const int exponent = nnl_align(w_hh, h_exponent, addend_exponent, &how);
        nnl_rescale_rows(ready + NNL_BLOCK_ROWS, w_hh->scales, addend, &how, 0, y);
        *ready = 0;
        return exponent;
    }
#endif
    nnl_narrow_state(op, buffers, fraction_bits);
    return nnl_product(w_hh, buffers->narrow, h_exponent, addend, addend_exponent, y);
}

/* The shift right that brings the gates' inputs to the sigmoid's format. It is at least 2. */
static inline int nnl_gate_shift(int32_t *gates, int n, int exponent) {
    if (exponent > -NNL_GATE_BITS) {
        nnl_to_fixed(gates, n, exponent, NNL_GATE_BITS);
        exponent = -NNL_GATE_BITS;
    }
    return nnl_limit_shift(-exponent - NNL_SIGMOID_BITS);
}

/* W_ih holds both biases. The memory is h, then c. */
static inline int nnl_run_lstm(const nnl_operation *op, const nnl_buffers *buffers, int *exponent) {
    const nnl_matrix *w_ih = &op->matrices[0], *w_hh = &op->matrices[1];
    const int n = w_hh->columns;
    int32_t *work = buffers->work, *gates = work + nnl_padded(w_ih->rows);
    int32_t *h = buffers->memory + op->memory, *c = h + nnl_padded(n);
    int16_t *narrow = buffers->narrow;
    int x_exponent, gate_exponent, shift, j;

    x_exponent = nnl_narrow_input(w_ih, work, op->width, *exponent, narrow);
    gate_exponent = nnl_affine(w_ih, narrow, x_exponent, work);
    gate_exponent = nnl_state_product(op, buffers, NNL_LSTM_H_BITS, work, gate_exponent, gates);
    shift = nnl_gate_shift(gates, 4 * n, gate_exponent);

    for (j = 0; j < n; j += NNL_LANES) {
        const nnl_lanes i = nnl_lanes_sigmoid(nnl_load(gates + j) >> shift);
        const nnl_lanes f = nnl_lanes_sigmoid(nnl_load(gates + n + j) >> shift);
        const nnl_lanes g = nnl_lanes_tanh(nnl_load(gates + 2 * n + j) >> (shift - 1));
        const nnl_lanes old = nnl_load(c + j);
        const nnl_lanes added = (i * g) >> (30 - NNL_LSTM_C_BITS);
        nnl_store(c + j, NNL_SATURATE(NNL_SCALE(old, f) + added, NNL_VALUE_BITS));
    }
    for (j = 0; j < n; j += NNL_LANES) {
        const nnl_lanes o = nnl_lanes_sigmoid(nnl_load(gates + 3 * n + j) >> shift);
        const nnl_lanes cell = NNL_SATURATE(nnl_load(c + j), NNL_CURVE_BITS - NNL_FINER_BITS);
        const nnl_lanes output = o * nnl_lanes_tanh(cell * NNL_POWER(NNL_FINER_BITS));
        nnl_store(h + j, output);
        nnl_store(work + j, output);
    }
    *exponent = -NNL_LSTM_H_BITS;
    return 1;
}

static inline int nnl_run_gru(const nnl_operation *op, const nnl_buffers *buffers, int *exponent) {
    const nnl_matrix *w_ih = &op->matrices[0], *w_hh = &op->matrices[1];
    const int n = w_hh->columns;
    int32_t *from_x = buffers->work, *from_h = from_x + nnl_padded(w_ih->rows);
    int32_t *h = buffers->memory + op->memory;
    int16_t *narrow = buffers->narrow;
    int x_exponent, h_exponent, x_shift, h_shift, j;

    x_exponent = nnl_narrow_input(w_ih, from_x, op->width, *exponent, narrow);
    x_shift = nnl_gate_shift(from_x, 3 * n, nnl_affine(w_ih, narrow, x_exponent, from_x));
    h_exponent =
        nnl_state_product(op, buffers, NNL_GRU_H_BITS, w_hh->bias, w_hh->bias_exponent, from_h);
    h_shift = nnl_gate_shift(from_h, 3 * n, h_exponent);

    for (j = 0; j < n; j += NNL_LANES) {
        const int32_t *a = from_x + j, *b = from_h + j;
        const nnl_lanes r = nnl_lanes_sigmoid((nnl_load(a) >> x_shift) + (nnl_load(b) >> h_shift));
        const nnl_lanes z =
            nnl_lanes_sigmoid((nnl_load(a + n) >> x_shift) + (nnl_load(b + n) >> h_shift));
        const nnl_lanes g_x = nnl_load(a + 2 * n) >> x_shift, g_h = nnl_load(b + 2 * n) >> h_shift;
        const nnl_lanes g_input = (g_x + NNL_SCALE(g_h, r)) * 2; /* Q19 to Q20 */
        const nnl_lanes g = nnl_lanes_tanh(g_input) * NNL_POWER(NNL_GRU_H_BITS - 15);
        const nnl_lanes gap = nnl_load(h + j) - g;
        const nnl_lanes output = g + NNL_SCALE(gap, z);
        nnl_store(h + j, output);
        nnl_store(from_x + j, output); /* this is the start of `work` */
    }
    *exponent = -NNL_GRU_H_BITS;
    return 1;
}

#endif

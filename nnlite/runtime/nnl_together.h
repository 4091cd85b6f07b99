/* Speeds up a batch in the wheel. No export has this file.
 *
 * A large W_hh takes longer to fetch than to multiply. So before a step, the states of several
 * sequences are multiplied by it at once, and each sequence's sums wait in its memory. */
#ifndef NNL_TOGETHER_H
#define NNL_TOGETHER_H

#ifdef NNL_AVX512
#define NNL_TOGETHER 3 /* sequences */
#else
#define NNL_TOGETHER 1
#endif

#include "nnl_integer.h"

static inline int nnl_is_recurrent(const nnl_operation *op) {
    return op->run == nnl_run_lstm || op->run == nnl_run_gru;
}

/* For the buffers of NNL_TOGETHER sequences that are at the same step. */
static inline void nnl_prepare_step(const nnl_network *net, const nnl_buffers *buffers) {
#if NNL_TOGETHER > 1
    const int16_t *states[NNL_TOGETHER];
    int32_t *sums[NNL_TOGETHER];
    int i, k;
    for (i = 0; i < net->count; i++) {
        const nnl_operation *op = &net->operations[i];
        const int h_bits = op->run == nnl_run_lstm ? NNL_LSTM_H_BITS : NNL_GRU_H_BITS;
        const nnl_matrix *w_hh;
        if (!nnl_is_recurrent(op) || buffers[0].memory[op->stride]) continue;
        w_hh = &op->matrices[1];
        for (k = 0; k < NNL_TOGETHER; k++) {
            int32_t *ready = buffers[k].memory + op->stride;
            nnl_narrow_state(op, &buffers[k], h_bits);
            states[k] = buffers[k].narrow;
            sums[k] = ready + NNL_BLOCK_ROWS;
            *ready = 1;
        }
        nnl_dot_three(w_hh->weights, states, sums, nnl_blocks(w_hh), nnl_pairs(w_hh));
    }
#else
    (void)net;
    (void)buffers;
#endif
}

#endif

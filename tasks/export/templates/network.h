/* The calls of an exported network: one time step in, one out.
 *
 * The caller owns the state, wherever it likes; nothing else changes, and nothing is allocated.
 */
#ifndef MODEL_H
#define MODEL_H

#include <stdint.h>

#include "model_config.h"

#ifdef __cplusplus
extern "C" {
#endif

/* All that is remembered of one sequence. Its fields are private. */
typedef struct {
#if MODEL_INT8
    int32_t memory[MODEL_MEMORY], work[MODEL_WORK];
#else
    float memory[MODEL_MEMORY], work[MODEL_WORK];
#endif
    int16_t narrow[MODEL_NARROW];
    int32_t padded; /* frames of padding that model_finish has given */
} model_state;

/* Begin a sequence. Call it before the first step. */
void model_reset(model_state *s);

/* x (MODEL_INPUTS), which must be finite, to y (MODEL_SCORES). Returns 1, or 0 if this step gives
 * no y, as happens where a convolution over time has a stride or waits for later steps. */
int model_step(model_state *s, const float *x, float *y);

/* A convolution that is padded at the end owes some steps when the sequence is over. Each call
 * gives the next y and returns 1, until it returns 0. */
int model_finish(model_state *s, float *y);

#if MODEL_INT8
/* The same two calls in fixed point. The real values are x / 2^x_bits and y / 2^y_bits, so with
 * 16-bit samples x_bits is 15. Each count of bits is from -100 to 100; y stays within +-2^30. */
int model_step_int(model_state *s, const int32_t *x, int x_bits, int32_t *y, int y_bits);
int model_finish_int(model_state *s, int32_t *y, int y_bits);
#endif

#ifdef __cplusplus
}
#endif

#endif

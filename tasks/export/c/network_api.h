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

typedef struct {
    float memory[MODEL_MEMORY], work[MODEL_WORK];
    int16_t rounded[MODEL_ROUNDED];
} model_state;

/* Begin a sequence. Call it before the first step. */
void model_reset(model_state *s);

/* x (MODEL_INPUTS), which must be finite, to y (MODEL_SCORES). */
void model_step(model_state *s, const float *x, float *y);

#ifdef __cplusplus
}
#endif

#endif

/* The calls of an exported detector: samples in, events out.
 *
 * The caller owns the state, wherever it likes; nothing else changes, and nothing is allocated.
 * States share nothing, so each signal and each thread may have one.
 */
#ifndef MODEL_H
#define MODEL_H

#include "model_state.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The events' names, in UTF-8. */
extern const char *const model_labels[MODEL_LABELS];

/* Begin a signal. Call it before the first push. */
void model_reset(model_state *s);

/* Take any number of samples at MODEL_RATE Hz, within +-1. A sample is MODEL_PARTS floats: one
 * for audio, I and Q for radio. One that is not finite counts as 0. */
void model_push(model_state *s, const float *samples, size_t count, const nnl_listener *to);

/* The same for 16-bit integers, whose full scale is 32768. */
void model_push_pcm16(model_state *s, const int16_t *samples, size_t count, const nnl_listener *to);

/* End the signal: report what is still open, and reset. */
void model_flush(model_state *s, const nnl_listener *to);

#ifdef __cplusplus
}
#endif

#endif

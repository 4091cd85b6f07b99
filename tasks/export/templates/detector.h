/* The calls of an exported detector: samples in, events out.
 *
 * The caller owns the state, wherever it likes; nothing else changes, and nothing is allocated.
 * States share nothing, so each signal and each thread may have one.
 */
#ifndef MODEL_H
#define MODEL_H

#include "model_config.h"
#include "nnl_listener.h"

#ifdef __cplusplus
extern "C" {
#endif

/* All that is remembered of one signal. Its content is private. */
typedef union {
    unsigned char bytes[MODEL_STATE_BYTES];
    int64_t alignment;
} model_state;

/* The events' names, in UTF-8. */
extern const char *const model_labels[MODEL_LABELS];

#if MODEL_SCALED
/* For each channel, a value in its own units is the 16-bit sample 32768 (value - offset) gain. */
extern const float model_offsets[MODEL_PARTS], model_gains[MODEL_PARTS];
#endif

/* Begin a signal. Call it before the first push. */
void model_reset(model_state *s);

/* Take any number of 16-bit samples at MODEL_RATE Hz, whose full scale is 32768. A sample is
 * MODEL_PARTS values: one for audio, I and Q for radio, and one for each channel of a sensor. */
void model_push_pcm16(model_state *s, const int16_t *samples, size_t count, const nnl_listener *to);

/* The same for floats: within +-1, or a sensor's in their own units. One that is not finite counts
 * as 0. For a sensor it marks a gap, as the 16-bit sample NNL_GAP does. */
void model_push(model_state *s, const float *samples, size_t count, const nnl_listener *to);

/* NULL, or a sentence on why the results so far cannot be trusted. Only a radio model has any. */
const char *model_warning(const model_state *s);

/* How unlike the training data the latest window was; above 1 it is unknown. Only a machine's model
 * has this score. Call it from the listener's `scores` to get every window's. */
float model_anomaly(const model_state *s);

/* End the signal: report what is still open, and reset. */
void model_flush(model_state *s, const nnl_listener *to);

#ifdef __cplusplus
}
#endif

#endif

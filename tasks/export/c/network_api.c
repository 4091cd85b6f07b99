/* The calls of model.h. */
#include "model.h"

#include "model_data.h"

typedef char state_is_no_larger_than_stated[sizeof(model_state) <= MODEL_STATE_BYTES ? 1 : -1];

void model_reset(model_state *s) { memset(s, 0, sizeof *s); }

void model_step(model_state *s, const float *x, float *y) {
    memcpy(s->work, x, MODEL_INPUTS * sizeof *x);
    memcpy(y, nnl_step(&network, s->memory, s->work, s->rounded), MODEL_SCORES * sizeof *y);
}

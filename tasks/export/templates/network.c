/* The calls of model.h, on the network that model_data.h describes. */
#include "model.h"

#include "model_data.h"

static nnl_buffers nnl_buffers_of(model_state *s) {
    nnl_buffers buffers;
    buffers.memory = s->memory;
    buffers.work = s->work;
    buffers.narrow = s->narrow;
    return buffers;
}

void model_reset(model_state *s) { memset(s, 0, sizeof *s); }

int model_step(model_state *s, const float *x, float *y) {
    const nnl_buffers buffers = nnl_buffers_of(s);
    return nnl_step_float(&network, &buffers, x, y);
}

/* Give frames of zeros to the padded convolutions, until a step comes out or none is left.
 * nnl_padding lists the operation that takes each such frame, and ends with -1. */
static int nnl_pad(model_state *s, int *exponent) {
    const nnl_buffers buffers = nnl_buffers_of(s);
    while (nnl_padding[s->padded] >= 0) {
        const int operation = (int)nnl_padding[s->padded++];
        memset(s->work, 0, sizeof s->work);
        *exponent = MODEL_INT8 ? -NNL_EXPONENT_LIMIT : 0;
        if (nnl_step_from(&network, operation, &buffers, exponent)) return 1;
    }
    return 0;
}

int model_finish(model_state *s, float *y) {
    int exponent;
    if (!nnl_pad(s, &exponent)) return 0;
#if MODEL_INT8
    nnl_to_float(s->work, MODEL_SCORES, exponent, y);
#else
    memcpy(y, s->work, MODEL_SCORES * sizeof *y);
#endif
    return 1;
}

#if MODEL_INT8
static void nnl_give_fixed(model_state *s, int exponent, int32_t *y, int y_bits) {
    nnl_to_fixed(s->work, MODEL_SCORES, exponent, y_bits);
    memcpy(y, s->work, MODEL_SCORES * sizeof *y);
}

int model_step_int(model_state *s, const int32_t *x, int x_bits, int32_t *y, int y_bits) {
    const nnl_buffers buffers = nnl_buffers_of(s);
    int exponent = -x_bits;
    memcpy(s->work, x, MODEL_INPUTS * sizeof *x);
    if (!nnl_step(&network, &buffers, &exponent)) return 0;
    nnl_give_fixed(s, exponent, y, y_bits);
    return 1;
}

int model_finish_int(model_state *s, int32_t *y, int y_bits) {
    int exponent;
    if (!nnl_pad(s, &exponent)) return 0;
    nnl_give_fixed(s, exponent, y, y_bits);
    return 1;
}
#endif

/* The calls of model.h, on the task's own `take` and `finish`. */
#include "model.h"

#include "model_data.h"

static void tell_event(const nnl_listener *to, int64_t start, int64_t end, int label) {
    nnl_event event;
    event.start = start, event.end = end, event.label = label;
    if (to && to->event) to->event(to->user, &event);
}

static void tell_scores(const nnl_listener *to, const float *p) {
    if (to && to->scores) to->scores(to->user, p);
}

#include "model_task.h"

typedef char state_is_no_larger_than_stated[sizeof(model_state) <= MODEL_STATE_BYTES ? 1 : -1];

void model_reset(model_state *s) { memset(s, 0, sizeof *s); }

void model_push(model_state *s, const float *samples, size_t count, const nnl_listener *to) {
    float sample[MODEL_PARTS];
    int i;
    for (; count; count--, samples += MODEL_PARTS) {
        for (i = 0; i < MODEL_PARTS; i++) sample[i] = fabsf(samples[i]) < 1e15f ? samples[i] : 0;
        s->seen++;
        take(s, sample, to);
    }
}

void model_push_pcm16(model_state *s, const int16_t *samples, size_t count, const nnl_listener *to) {
    float sample[MODEL_PARTS];
    int i;
    for (; count; count--, samples += MODEL_PARTS) {
        for (i = 0; i < MODEL_PARTS; i++) sample[i] = (float)samples[i] / 32768;
        model_push(s, sample, 1, to);
    }
}

void model_flush(model_state *s, const nnl_listener *to) {
    finish(s, to);
    model_reset(s);
}

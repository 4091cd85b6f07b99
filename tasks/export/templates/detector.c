/* The calls of model.h, on the pipeline that model_data.h describes. */
#include "model.h"

#include "model_data.h"

/* Samples that need converting pass through a buffer of this many. */
enum { NNL_CHUNK = (32 + MODEL_PARTS - 1) / MODEL_PARTS };

static nnl_run nnl_run_on(model_state *s, const nnl_listener *listener) {
    nnl_run run;
    run.pipeline = &nnl_the_pipeline;
    run.memory = s->bytes;
    run.listener = listener;
    run.outputs = NULL;
    return run;
}

void model_reset(model_state *s) { memset(s, 0, sizeof *s); }

void model_push_pcm16(model_state *s, const int16_t *samples, size_t count,
                      const nnl_listener *to) {
    nnl_run run = nnl_run_on(s, to);
#if NNL_INT8
    nnl_take(&run, samples, count);
#else
    float chunk[NNL_CHUNK * MODEL_PARTS];
    while (count) {
        const size_t taken = count < NNL_CHUNK ? count : (size_t)NNL_CHUNK;
        size_t i;
        for (i = 0; i < taken * MODEL_PARTS; i++) chunk[i] = (float)samples[i] / 32768;
        for (i = 0; MODEL_GAPS && i < taken * MODEL_PARTS; i++) {
            if (samples[i] == NNL_GAP) chunk[i] = NAN;
        }
        samples += taken * MODEL_PARTS;
        nnl_take(&run, chunk, taken);
        count -= taken;
    }
#endif
}

void model_push(model_state *s, const float *samples, size_t count, const nnl_listener *to) {
    nnl_run run = nnl_run_on(s, to);
    nnl_sample chunk[NNL_CHUNK * MODEL_PARTS];
    while (count) {
        const size_t taken = count < NNL_CHUNK ? count : (size_t)NNL_CHUNK;
        size_t i;
        for (i = 0; i < taken * MODEL_PARTS; i++) {
            float value = *samples++;
#if MODEL_SCALED
            value = (value - model_offsets[i % MODEL_PARTS]) * model_gains[i % MODEL_PARTS];
#endif
            chunk[i] = nnl_sample_from_float(&value, MODEL_GAPS);
        }
        nnl_take(&run, chunk, taken);
        count -= taken;
    }
}

const char *model_warning(const model_state *s) {
    nnl_progress progress;
    memcpy(&progress, s->bytes, sizeof progress);
    return nnl_warnings[progress.status];
}

float model_anomaly(const model_state *s) {
    nnl_progress progress;
    float score;
    memcpy(&progress, s->bytes, sizeof progress);
    nnl_write_float(&score, progress.anomaly);
    return score;
}

void model_flush(model_state *s, const nnl_listener *to) {
    nnl_run run = nnl_run_on(s, to);
    nnl_flush(&run);
    model_reset(s);
}

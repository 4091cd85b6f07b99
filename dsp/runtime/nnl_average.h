/* The mean of every few rows. The values are their sum so far. */
#ifndef NNL_AVERAGE_H
#define NNL_AVERAGE_H

#include "nnl_pipeline.h"

typedef struct {
    int32_t columns, frames;
    int32_t of_logs;   /* the rows are the logs of the powers that are to be averaged */
    nnl_value divisor; /* 1 / frames, or with `of_logs` the log of that */
} nnl_average_settings;

typedef struct {
    int32_t frames; /* in the sum */
} nnl_average_state;

static inline void nnl_average_push(const nnl_part *part, nnl_run *run, const nnl_value *row) {
    const nnl_average_settings *average = (const nnl_average_settings *)part->settings;
    nnl_average_state *state = (nnl_average_state *)nnl_state(part, run);
    const nnl_value divisor = average->divisor;
    nnl_value *mean = nnl_values(part, run), *end = mean + average->columns, *value = mean;
    if (!average->of_logs) {
        for (; value < end; value++) {
            *value = (state->frames ? *value : 0) + nnl_mul(*row++, divisor);
        }
    } else if (state->frames) {
        for (; value < end; value++) *value = nnl_log_add(*value, *row++ + divisor);
    } else {
        for (; value < end; value++) *value = *row++ + divisor;
    }
    if (++state->frames == average->frames) {
        state->frames = 0;
        nnl_pass_on(part, run, mean);
    }
}

static const nnl_methods nnl_average = {NULL, nnl_average_push, NULL};

#endif

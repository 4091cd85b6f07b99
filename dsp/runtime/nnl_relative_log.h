/* The log bands less the level, down to -depth, and then the level: the lower half's mean log. */
#ifndef NNL_RELATIVE_LOG_H
#define NNL_RELATIVE_LOG_H

#include "nnl_pipeline.h"

typedef struct {
    int32_t first, bands; /* the columns before `first` pass unchanged */
    nnl_value log_floor, depth;
} nnl_relative_log_settings;

static inline void nnl_relative_log_push(const nnl_part *part, nnl_run *run, const nnl_value *row) {
    const nnl_relative_log_settings *settings = (const nnl_relative_log_settings *)part->settings;
    const int32_t bands = settings->bands, lower = bands / 2;
    nnl_value *out = nnl_values(part, run), *logs = out + settings->first, level = 0;
    int32_t b;
    nnl_copy_row(out, row, settings->first);
    for (b = 0; b < bands; b++) logs[b] = nnl_larger(row[settings->first + b], settings->log_floor);
    for (b = 0; b < lower; b++) level += logs[b];
    level /= (nnl_value)lower;
    for (b = 0; b < bands; b++) logs[b] = nnl_larger(logs[b] - level, -settings->depth);
    logs[bands] = level;
    nnl_pass_on(part, run, out);
}

static const nnl_methods nnl_relative_log = {NULL, nnl_relative_log_push, NULL};

#endif

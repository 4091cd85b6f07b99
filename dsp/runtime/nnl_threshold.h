/* For the decoder of events: a score becomes 1 if it reaches the threshold, and otherwise 0. */
#ifndef NNL_THRESHOLD_H
#define NNL_THRESHOLD_H

#include "nnl_pipeline.h"

typedef struct {
    nnl_value threshold;
} nnl_threshold_settings;

static inline void nnl_threshold_push(const nnl_part *part, nnl_run *run, const nnl_value *score) {
    const nnl_threshold_settings *settings = (const nnl_threshold_settings *)part->settings;
    const nnl_value verdict = score && *score >= settings->threshold ? NNL_ONE : 0;
    nnl_pass_on(part, run, &verdict);
}

static const nnl_methods nnl_threshold = {NULL, nnl_threshold_push, NULL};

#endif

/* Some of a row's columns. */
#ifndef NNL_SELECT_H
#define NNL_SELECT_H

#include "nnl_pipeline.h"

typedef struct {
    const uint16_t *columns;
    int32_t count;
} nnl_select_settings;

static inline void nnl_select_push(const nnl_part *part, nnl_run *run, const nnl_value *row) {
    const nnl_select_settings *settings = (const nnl_select_settings *)part->settings;
    nnl_value *out = nnl_values(part, run);
    int32_t i;
    for (i = 0; i < settings->count; i++) out[i] = row[settings->columns[i]];
    nnl_pass_on(part, run, out);
}

static const nnl_methods nnl_select = {NULL, nnl_select_push, NULL};

#endif

/* A decoder that gives the whole clip its likeliest class. Without a signal the label is the one
 * after the classes: unknown. */
#ifndef NNL_LIKELIEST_H
#define NNL_LIKELIEST_H

#include "nnl_pipeline.h"

static inline void nnl_likeliest_push(const nnl_part *part, nnl_run *run, const nnl_value *p) {
    const int32_t classes = run->pipeline->classes;
    (void)part;
    nnl_report_span(run, 0, NNL_TO_THE_END, p ? nnl_argmax(p, classes) : classes);
}

static const nnl_methods nnl_likeliest = {NULL, nnl_likeliest_push, NULL};

#endif

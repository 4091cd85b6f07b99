/* A pipeline: constant tables that say which parts a signal passes through.
 *
 *     parts:   front end -> scorer -> decoder -> the listener
 *                             |   ^
 *     inputs:                 stages -> network
 *
 * Each part takes one row of values at a time, and passes on none, one or several. All that
 * changes lies in the caller's block of memory, which is all zeros when a signal begins. */
#ifndef NNL_PIPELINE_H
#define NNL_PIPELINE_H

#if NNL_INT8
#include "nnl_integer.h"
#include "nnl_math_integer.h"
#else
#include "nnl_float.h"
#include "nnl_math_float.h"
#endif
#include "nnl_listener.h"

typedef struct nnl_part nnl_part;
typedef struct nnl_run nnl_run;

/* What a kind of part does. A front end has `take`, any other has `push`; `flush` may be NULL. */
typedef struct {
    void (*take)(const nnl_part *part, nnl_run *run, const nnl_sample *samples, size_t count);
    void (*push)(const nnl_part *part, nnl_run *run, const nnl_value *row);
    void (*flush)(const nnl_part *part, nnl_run *run); /* the signal has ended */
} nnl_methods;

/* Places in the memory count bytes from its start. */
struct nnl_part {
    const nnl_methods *methods;
    const void *settings;
    int32_t state_at, values_at; /* of its own struct, and of its own array of values */
};

typedef struct {
    const nnl_part *parts, *inputs;
    int32_t part_count, classes;
    int32_t period, origin;          /* a row of scores begins at the sample origin + row period */
    int32_t restart_at, restart_end; /* the memory of the inputs, the network's included */
    int32_t floats_at;               /* room for a row of scores, for the listener */
    int32_t scratch_at;              /* values that any part may use until it passes a row on */
} nnl_pipeline;

/* What the memory begins with. */
typedef struct {
    int64_t samples;   /* taken so far */
    int32_t status;    /* 0, unless a part finds that its results cannot be trusted */
    nnl_value anomaly; /* the latest window's anomaly score, if the scorer gives one */
} nnl_progress;

/* One call's view of a signal. */
struct nnl_run {
    const nnl_pipeline *pipeline;
    unsigned char *memory;
    const nnl_listener *listener;
    const nnl_value *outputs; /* where the network left its result, if it has just given one */
    nnl_wide *input_sums;     /* NULL, or where a scorer wants the network's inputs added up */
};

#define NNL_TO_THE_END ((int64_t)-1) /* as the end of a span: it lasts as long as the signal */

NNL_INLINE nnl_value nnl_larger(nnl_value a, nnl_value b) { return a > b ? a : b; }
NNL_INLINE nnl_value nnl_smaller(nnl_value a, nnl_value b) { return a < b ? a : b; }

static inline int32_t nnl_argmax(const nnl_value *p, int32_t count) {
    int32_t best = 0, c;
    for (c = 1; c < count; c++) {
        if (p[c] > p[best]) best = c;
    }
    return best;
}

NNL_INLINE void *nnl_at(nnl_run *run, int32_t place) { return run->memory + place; }
NNL_INLINE void *nnl_state(const nnl_part *part, nnl_run *run) {
    return nnl_at(run, part->state_at);
}
NNL_INLINE nnl_progress *nnl_progress_of(nnl_run *run) { return (nnl_progress *)nnl_at(run, 0); }

NNL_INLINE nnl_value *nnl_values(const nnl_part *part, nnl_run *run) {
    return (nnl_value *)nnl_at(run, part->values_at);
}

NNL_INLINE nnl_value *nnl_scratch(nnl_run *run) {
    return (nnl_value *)nnl_at(run, run->pipeline->scratch_at);
}

NNL_INLINE void nnl_copy_row(nnl_value *to, const nnl_value *from, int32_t count) {
    memcpy(to, from, (size_t)count * sizeof *to);
}

/* Give a row to the next part. The row must not lie in the scratch. */
NNL_INLINE void nnl_pass_on(const nnl_part *part, nnl_run *run, const nnl_value *row) {
    part[1].methods->push(part + 1, run, row);
}

/* For scorers: a frame through the inputs and the network. Returns the network's outputs, which
 * last until its next step, or NULL if this frame completes no step. */
static inline const nnl_value *nnl_run_network(nnl_run *run, const nnl_value *frame,
                                               nnl_wide *input_sums) {
    const nnl_part *first = run->pipeline->inputs;
    run->outputs = NULL;
    run->input_sums = input_sums;
    first->methods->push(first, run, frame);
    return run->outputs;
}

/* For scorers: the inputs and the network begin anew. */
static inline void nnl_restart_network(nnl_run *run) {
    const nnl_pipeline *pipeline = run->pipeline;
    memset(nnl_at(run, pipeline->restart_at), 0,
           (size_t)(pipeline->restart_end - pipeline->restart_at));
}

/* For scorers: give the probabilities p (classes) to the listener. Where there is no signal to
 * judge, p is NULL, and the listener gets zeros. */
static inline void nnl_tell_scores(nnl_run *run, const nnl_value *p) {
    const nnl_listener *listener = run->listener;
    if (listener && listener->scores) {
        float *floats = (float *)nnl_at(run, run->pipeline->floats_at);
        int32_t c;
        for (c = 0; c < run->pipeline->classes; c++) nnl_write_float(floats + c, p ? p[c] : 0);
        listener->scores(listener->user, floats);
    }
}

/* The same, and to the decoder too. */
static inline void nnl_pass_scores(const nnl_part *part, nnl_run *run, const nnl_value *p) {
    nnl_tell_scores(run, p);
    nnl_pass_on(part, run, p);
}

/* The sample at which a row of scores begins. The first row begins with the signal. */
static inline int64_t nnl_row_start(nnl_run *run, int64_t row) {
    const int64_t samples = nnl_progress_of(run)->samples;
    const int64_t start = row ? run->pipeline->origin + row * run->pipeline->period : 0;
    return row == NNL_TO_THE_END || start > samples ? samples : start;
}

/* For decoders: the rows of scores from `first` up to `end` are of this class. */
static inline void nnl_report_span(nnl_run *run, int64_t first, int64_t end, int32_t label) {
    const nnl_listener *listener = run->listener;
    nnl_event event;
    event.start = nnl_row_start(run, first);
    event.end = nnl_row_start(run, end);
    event.label = (int)label;
    if (listener && listener->event && event.start < event.end) {
        listener->event(listener->user, &event);
    }
}

/* Take `count` samples, each with a value for every channel. */
static inline void nnl_take(nnl_run *run, const nnl_sample *samples, size_t count) {
    const nnl_part *front = run->pipeline->parts;
    nnl_progress_of(run)->samples += (int64_t)count;
    front->methods->take(front, run, samples, count);
}

/* End the signal: each part in turn passes on what it has held back. */
static inline void nnl_flush(nnl_run *run) {
    const nnl_part *part = run->pipeline->parts, *end = part + run->pipeline->part_count;
    for (; part < end; part++) {
        if (part->methods->flush) part->methods->flush(part, run);
    }
}

#endif

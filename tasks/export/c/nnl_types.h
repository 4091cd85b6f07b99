/* The types that all exported models share. */
#ifndef NNL_TYPES_H
#define NNL_TYPES_H

#include <stddef.h>
#include <stdint.h>

/* A stretch of the signal, in samples since the reset. `label` indexes the model's labels. */
typedef struct {
    int64_t start, end;
    int label;
} nnl_event;

/* Where results go, from inside push and flush. Either function may be NULL. */
typedef struct {
    void (*event)(void *user, const nnl_event *event);
    void (*scores)(void *user, const float *p); /* probabilities of each frame, window or decision */
    void *user;
} nnl_listener;

/* How full the front end's buffers are (nnl_dsp.h). */
typedef struct {
    int filled;  /* samples of the next frame */
    int rows;    /* frames in the history of the deltas */
} nnl_fill;

#endif

/* The types that all exported detectors share. */
#ifndef NNL_LISTENER_H
#define NNL_LISTENER_H

#include <stddef.h>
#include <stdint.h>

#define NNL_GAP INT16_MIN /* as a 16-bit sample of a sensor: there was no reading */

/* A stretch of the signal, in samples since the reset. `label` indexes the model's labels. */
typedef struct {
    int64_t start, end;
    int label;
} nnl_event;

/* Where results go, from inside push and flush. Either function may be NULL. */
typedef struct {
    void (*event)(void *user, const nnl_event *event);
    void (*scores)(void *user, const float *p); /* each frame's or window's probabilities */
    void *user;
} nnl_listener;

#endif

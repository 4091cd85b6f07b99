/* A network as a table of operations, and the loop that runs one time step through them.
 *
 * nnl_integer.h and nnl_float.h include this file, once they have defined nnl_value, nnl_matrix
 * and nnl_scaler. All is static, so two models in one program never clash. */
#ifndef NNL_NETWORK_H
#define NNL_NETWORK_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* The caller's arrays. `memory` lasts from step to step, and all zero bytes begin a sequence.
 * `work` and `narrow` are free for other use between steps. */
typedef struct {
    nnl_value *memory, *work;
    int16_t *narrow;
} nnl_buffers;

/* A window that slides along time. It sees `size` frames, `dilation` apart. Its first output comes
 * with frame number `first`, counting from 1, and then one every `stride` frames. */
typedef struct {
    int size, dilation;
    int32_t first, stride;
} nnl_window;

/* An operation reads a vector from the start of `work` and leaves its result there. The vector's
 * real values are work[i] * 2^exponent. `run` returns 0 if there is no result at this step. */
typedef struct nnl_operation {
    int (*run)(const struct nnl_operation *op, const nnl_buffers *buffers, int *exponent);
    int count, width;           /* the input is `count` rows of `width` values */
    int stride;                 /* dense: from one row's start to the next. time_pool: the span */
    int memory;                 /* where its state starts in the network's memory */
    const nnl_matrix *matrices; /* dense: W. LSTM and GRU: W_ih, then W_hh */
    const nnl_scaler *scaler;
    const nnl_window *window;
} nnl_operation;

typedef struct {
    const nnl_operation *operations;
    int count, inputs, outputs;
} nnl_network;

/* Far beyond a float's range, and small enough that sums of exponents fit in 16 bits. */
#define NNL_EXPONENT_LIMIT 1000

static inline int nnl_limit_exponent(int exponent) {
    if (exponent < -NNL_EXPONENT_LIMIT) return -NNL_EXPONENT_LIMIT;
    if (exponent > NNL_EXPONENT_LIMIT) return NNL_EXPONENT_LIMIT;
    return exponent;
}

/* Runs the operations from number `first` on. Returns 0 if one of them had no result. */
static inline int nnl_step_from(const nnl_network *net, int first, const nnl_buffers *buffers,
                                int *exponent) {
    int i;
    for (i = first; i < net->count; i++) {
        const nnl_operation *op = &net->operations[i];
        *exponent = nnl_limit_exponent(*exponent);
        if (!op->run(op, buffers, exponent)) return 0;
    }
    return 1;
}

/* One time step, from work[0 .. inputs) to work[0 .. outputs), each times 2^exponent. Returns 0 if
 * there is no output yet, as happens when a window has a stride or is still filling. */
static inline int nnl_step(const nnl_network *net, const nnl_buffers *buffers, int *exponent) {
    return nnl_step_from(net, 0, buffers, exponent);
}

/* A whole number kept in the memory, whatever type nnl_value is. */
static inline int32_t nnl_read_counter(const nnl_value *place) {
    int32_t count;
    memcpy(&count, place, sizeof count);
    return count;
}

static inline void nnl_write_counter(nnl_value *place, int32_t count) {
    memcpy(place, &count, sizeof count);
}

/* A window's memory is two counters, then a ring of frames. Each frame is an exponent, then its
 * values. */
enum { NNL_RING_NEWEST, NNL_RING_ELAPSED, NNL_RING_FRAMES };

static inline int nnl_ring_length(const nnl_window *window) {
    return (window->size - 1) * window->dilation + 1;
}

/* Makes the oldest place the newest. Returns whether the window has an output at this frame. */
static inline int nnl_ring_advance(const nnl_window *window, nnl_value *ring) {
    int32_t newest = nnl_read_counter(ring + NNL_RING_NEWEST) + 1;
    int32_t elapsed = nnl_read_counter(ring + NNL_RING_ELAPSED) + 1;
    const int due = elapsed == window->first;
    if (newest == nnl_ring_length(window)) newest = 0;
    if (due) elapsed -= window->stride;
    nnl_write_counter(ring + NNL_RING_NEWEST, newest);
    nnl_write_counter(ring + NNL_RING_ELAPSED, elapsed);
    return due;
}

/* The window's frame number `tap`, where 0 is the oldest. A frame has `size` values. */
static inline nnl_value *nnl_ring_frame(const nnl_window *window, nnl_value *ring, int size,
                                        int tap) {
    const int age = (window->size - 1 - tap) * window->dilation;
    int place = (int)nnl_read_counter(ring + NNL_RING_NEWEST) - age;
    if (place < 0) place += nnl_ring_length(window);
    return ring + NNL_RING_FRAMES + place * (1 + size);
}

/* The memory of a pool over time: the count of steps, an exponent, the maxima, and the sums at two
 * values each. At the longest count, the count and the sums are halved.
 *
 * With a span, the maxima are of the present part, and a second set of sums follows. These count
 * each step at the maximum of its part, so when that rises, it rises for its earlier steps too. */
enum { NNL_POOL_STEPS, NNL_POOL_EXPONENT, NNL_POOL_MAXIMA };
#define NNL_POOL_LONGEST INT32_C(0x40000000)

#endif

/* The layers in floating point, forward only, one time step a call.
 *
 * It has the calls of nnl_integer.h, and is the plainer of the two: read it first. A float carries
 * its own exponent, so here a vector's exponent is always 0. */
#ifndef NNL_FLOAT_H
#define NNL_FLOAT_H

#include <math.h>

typedef float nnl_value;

/* W (rows, columns), row by row, and b (rows). */
typedef struct {
    int rows, columns;
    const float *weights, *bias;
} nnl_matrix;

typedef struct {
    const float *mean, *std;
} nnl_scaler;

#include "nnl_network.h"

#define NNL_EXP_LIMIT 80.0f /* expf overflows a little beyond this */

static inline float nnl_float_sigmoid(float x) {
    if (x < -NNL_EXP_LIMIT) return 0;
    if (x > NNL_EXP_LIMIT) return 1;
    return 1 / (1 + expf(-x));
}

/* Within 2e-7 of tanhf, which would add its own code to the program. */
static inline float nnl_float_tanh(float x) { return 2 * nnl_float_sigmoid(2 * x) - 1; }

static inline void nnl_copy(float *to, const float *from, int n) {
    memmove(to, from, (size_t)n * sizeof *to);
}

/* y = W x + b. A row has four sums, so that no addition waits for the one before. */
static inline void nnl_product(const nnl_matrix *m, const float *x, float *y) {
    const float *w = m->weights;
    int row, left;
    for (row = 0; row < m->rows; row++) {
        const float *v = x;
        float sum[4] = {0, 0, 0, 0};
        for (left = m->columns; left >= 4; left -= 4) {
            sum[0] += w[0] * v[0];
            sum[1] += w[1] * v[1];
            sum[2] += w[2] * v[2];
            sum[3] += w[3] * v[3];
            w += 4;
            v += 4;
        }
        for (; left > 0; left--) sum[0] += *w++ * *v++;
        y[row] = m->bias[row] + ((sum[0] + sum[1]) + (sum[2] + sum[3]));
    }
}

/* The matrix times each row of the input. In a convolution the rows overlap. */
static inline int nnl_run_dense(const nnl_operation *op, const nnl_buffers *buffers,
                                int *exponent) {
    const nnl_matrix *m = op->matrices;
    float *x = buffers->work;
    float *y = x + (op->count - 1) * op->stride + op->width;
    int i;
    for (i = 0; i < op->count; i++) nnl_product(m, x + i * op->stride, y + i * m->rows);
    nnl_copy(x, y, op->count * m->rows);
    *exponent = 0;
    return 1;
}

/* The gates are in PyTorch's order. The memory is h, then c. */
static inline int nnl_run_lstm(const nnl_operation *op, const nnl_buffers *buffers, int *exponent) {
    const int n = op->matrices[1].columns;
    float *h = buffers->memory + op->memory, *c = h + n;
    float *from_x = buffers->work + op->width, *from_h = from_x + 4 * n;
    int j;
    nnl_product(&op->matrices[0], buffers->work, from_x);
    nnl_product(&op->matrices[1], h, from_h);
    for (j = 0; j < n; j++) {
        const float i = nnl_float_sigmoid(from_x[j] + from_h[j]);
        const float f = nnl_float_sigmoid(from_x[n + j] + from_h[n + j]);
        const float g = nnl_float_tanh(from_x[2 * n + j] + from_h[2 * n + j]);
        const float o = nnl_float_sigmoid(from_x[3 * n + j] + from_h[3 * n + j]);
        c[j] = f * c[j] + i * g;
        h[j] = o * nnl_float_tanh(c[j]);
    }
    nnl_copy(buffers->work, h, n);
    *exponent = 0;
    return 1;
}

static inline int nnl_run_gru(const nnl_operation *op, const nnl_buffers *buffers, int *exponent) {
    const int n = op->matrices[1].columns;
    float *h = buffers->memory + op->memory;
    float *from_x = buffers->work + op->width, *from_h = from_x + 3 * n;
    int j;
    nnl_product(&op->matrices[0], buffers->work, from_x);
    nnl_product(&op->matrices[1], h, from_h);
    for (j = 0; j < n; j++) {
        const float r = nnl_float_sigmoid(from_x[j] + from_h[j]);
        const float z = nnl_float_sigmoid(from_x[n + j] + from_h[n + j]);
        const float g = nnl_float_tanh(from_x[2 * n + j] + r * from_h[2 * n + j]);
        h[j] = (1 - z) * g + z * h[j];
    }
    nnl_copy(buffers->work, h, n);
    *exponent = 0;
    return 1;
}

static inline int nnl_run_relu(const nnl_operation *op, const nnl_buffers *buffers, int *exponent) {
    float *x = buffers->work;
    int i;
    for (i = 0; i < op->count * op->width; i++) {
        if (x[i] < 0) x[i] = 0;
    }
    *exponent = 0;
    return 1;
}

static inline int nnl_run_sigmoid(const nnl_operation *op, const nnl_buffers *buffers,
                                  int *exponent) {
    float *x = buffers->work;
    int i;
    for (i = 0; i < op->count * op->width; i++) x[i] = nnl_float_sigmoid(x[i]);
    *exponent = 0;
    return 1;
}

static inline int nnl_run_tanh(const nnl_operation *op, const nnl_buffers *buffers, int *exponent) {
    float *x = buffers->work;
    int i;
    for (i = 0; i < op->count * op->width; i++) x[i] = nnl_float_tanh(x[i]);
    *exponent = 0;
    return 1;
}

/* The largest of n values that lie `stride` apart. */
static inline float nnl_float_largest(const float *x, int n, int stride) {
    float largest = x[0];
    int i;
    for (i = 1; i < n; i++) {
        if (x[i * stride] > largest) largest = x[i * stride];
    }
    return largest;
}

static inline int nnl_run_softmax(const nnl_operation *op, const nnl_buffers *buffers,
                                  int *exponent) {
    int row, j;
    for (row = 0; row < op->count; row++) {
        float *x = buffers->work + row * op->width;
        const float largest = nnl_float_largest(x, op->width, 1);
        float total = 0;
        for (j = 0; j < op->width; j++) {
            x[j] = expf(x[j] - largest);
            total += x[j];
        }
        for (j = 0; j < op->width; j++) x[j] /= total;
    }
    *exponent = 0;
    return 1;
}

static inline int nnl_run_standardize(const nnl_operation *op, const nnl_buffers *buffers,
                                      int *exponent) {
    int row, j;
    for (row = 0; row < op->count; row++) {
        float *x = buffers->work + row * op->width;
        for (j = 0; j < op->width; j++) x[j] = (x[j] - op->scaler->mean[j]) / op->scaler->std[j];
    }
    *exponent = 0;
    return 1;
}

/* (count, width) to each column's maximum. */
static inline int nnl_run_maximum(const nnl_operation *op, const nnl_buffers *buffers,
                                  int *exponent) {
    float *x = buffers->work;
    int j;
    for (j = 0; j < op->width; j++) x[j] = nnl_float_largest(x + j, op->count, op->width);
    *exponent = 0;
    return 1;
}

/* (count, width) to each column's mean, then each column's maximum. */
static inline int nnl_run_pool(const nnl_operation *op, const nnl_buffers *buffers, int *exponent) {
    float *x = buffers->work;
    int row, j;
    for (j = 0; j < op->width; j++) {
        const float largest = nnl_float_largest(x + j, op->count, op->width);
        float sum = 0;
        for (row = 0; row < op->count; row++) sum += x[row * op->width + j];
        x[j] = sum / (float)op->count;
        x[op->width + j] = largest;
    }
    *exponent = 0;
    return 1;
}

/* Add a term to sum[0], and carry the rounding error along in sum[1] (Kahan's method), or a long
 * sequence's last steps would no longer change it. */
static inline float nnl_add_to_sum(float *sum, float term) {
    const float before = sum[0], corrected = term - sum[1];
    sum[0] = before + corrected;
    sum[1] = (sum[0] - before) - corrected;
    return sum[0];
}

/* Each feature's mean over all steps so far, then its maximum. */
static inline int nnl_run_time_pool(const nnl_operation *op, const nnl_buffers *buffers,
                                    int *exponent) {
    const int n = op->width;
    float *x = buffers->work, *memory = buffers->memory + op->memory;
    float *maxima = memory + NNL_POOL_MAXIMA, *sums = maxima + n;
    int32_t steps = nnl_read_counter(memory + NNL_POOL_STEPS);
    const int32_t earlier = op->stride ? steps % op->stride : steps; /* steps of this part */
    int j;
    if (steps == NNL_POOL_LONGEST) {
        steps /= 2;
        for (j = 0; j < (op->stride ? 4 : 2) * n; j++) sums[j] /= 2;
    }
    for (j = 0; j < n; j++) {
        const float before = maxima[j];
        if (earlier == 0 || x[j] > before) maxima[j] = x[j];
        x[j] = nnl_add_to_sum(sums + 2 * j, x[j]) / (float)(steps + 1);
        x[n + j] = maxima[j];
        if (op->stride) {
            const float term = maxima[j] + (float)earlier * (maxima[j] - before);
            x[n + j] = nnl_add_to_sum(sums + 2 * (n + j), term) / (float)(steps + 1);
        }
    }
    nnl_write_counter(memory + NNL_POOL_STEPS, steps + 1);
    *exponent = 0;
    return 1;
}

/* Keeps the frame (count, width), and gives the window's frames as (count, frames, width). */
static inline int nnl_run_history(const nnl_operation *op, const nnl_buffers *buffers,
                                  int *exponent) {
    const nnl_window *window = op->window;
    const int size = op->count * op->width;
    float *ring = buffers->memory + op->memory;
    const int due = nnl_ring_advance(window, ring);
    int tap, row;
    nnl_copy(nnl_ring_frame(window, ring, size, window->size - 1) + 1, buffers->work, size);
    if (!due) return 0;
    for (tap = 0; tap < window->size; tap++) {
        const float *frame = nnl_ring_frame(window, ring, size, tap) + 1;
        for (row = 0; row < op->count; row++) {
            float *y = buffers->work + (row * window->size + tap) * op->width;
            nnl_copy(y, frame + row * op->width, op->width);
        }
    }
    *exponent = 0;
    return 1;
}

/* One time step from x (inputs) to y (outputs). Returns 0, and leaves y, if there is no output. */
static inline int nnl_step_float(const nnl_network *net, const nnl_buffers *buffers, const float *x,
                                 float *y) {
    int exponent = 0;
    nnl_copy(buffers->work, x, net->inputs);
    if (!nnl_step(net, buffers, &exponent)) return 0;
    nnl_copy(y, buffers->work, net->outputs);
    return 1;
}

#endif

/* The layers, forward only, one time step a call. All is static, so models never clash. */
#ifndef NNL_LAYERS_H
#define NNL_LAYERS_H

#include <math.h>
#include <stdint.h>
#include <string.h>

/* W (rows, columns), row by row, and b (rows). With NNL_INT8, W[i][j] = scale[i] weights[i][j]. */
typedef struct {
    int rows, columns;
#if NNL_INT8
    const int8_t *weights;
#else
    const float *weights;
#endif
    const float *scale, *bias;
} nnl_matrix;

typedef enum {
    NNL_DENSE, NNL_LSTM, NNL_GRU, NNL_RELU, NNL_SIGMOID, NNL_TANH, NNL_SOFTMAX, NNL_STANDARDIZE,
    NNL_POOL
} nnl_kind;

/* A layer works on `count` rows of `width` values; each starts `stride` after the one before.
 * `a` is the weights, or W_ih; `b` is W_hh. STANDARDIZE has its mean and spread in a.bias and
 * a.scale. */
typedef struct {
    nnl_kind kind;
    int count, width, stride;
    nnl_matrix a, b;
} nnl_layer;

/* `widest` is the most values between two layers, or in a recurrent layer's gates. */
typedef struct {
    const nnl_layer *layers;
    int count, widest;
} nnl_network;

static inline float nnl_sigmoid(float x) { return x < -80 ? 0 : x > 80 ? 1 : 1 / (1 + expf(-x)); }
static inline float nnl_tanh(float x) { return 2 * nnl_sigmoid(2 * x) - 1; } /* to 2e-7 */
static inline float nnl_max(float a, float b) { return a > b ? a : b; }
static inline float nnl_min(float a, float b) { return a < b ? a : b; }

#if NNL_INT8
/* y = W x + b in integers. x is rounded to as many bits, up to 16, as the sum has room for. */
static inline void nnl_product(const nnl_matrix *m, const float *x, float *y, int16_t *q) {
    const int n = m->columns;
    float top = 1e-30f, unit;
    int i, j;
    for (j = 0; j < n; j++) top = nnl_max(top, fabsf(x[j]));
    unit = nnl_min(32767, 1.6e7f / (float)n) / top;
    for (j = 0; j < n; j++) q[j] = (int16_t)(x[j] * unit + (x[j] < 0 ? -0.5f : 0.5f));
    unit = 1 / unit;
    for (i = 0; i < m->rows; i += 2) { /* two rows share each load of x; the last may be both */
        const int k = i + 1 < m->rows ? i + 1 : i;
        const int8_t *a = m->weights + i * n, *b = m->weights + k * n;
        const int16_t *v = q;
        int32_t first = 0, second = 0;
        for (j = n / 4; j; j--, a += 4, b += 4, v += 4) { /* unrolled for compilers that will not */
            first += a[0] * v[0], second += b[0] * v[0];
            first += a[1] * v[1], second += b[1] * v[1];
            first += a[2] * v[2], second += b[2] * v[2];
            first += a[3] * v[3], second += b[3] * v[3];
        }
        for (j = 0; j < n % 4; j++) first += a[j] * v[j], second += b[j] * v[j];
        y[i] = m->bias[i] + m->scale[i] * unit * (float)first;
        y[k] = m->bias[k] + m->scale[k] * unit * (float)second;
    }
}
#else
/* y = W x + b. Four sums, so that none waits for another. */
static inline void nnl_product(const nnl_matrix *m, const float *x, float *y, int16_t *q) {
    const float *w = m->weights;
    int i, j;
    (void)q;
    for (i = 0; i < m->rows; i++) {
        const float *v = x;
        float sum[4] = {0, 0, 0, 0};
        for (j = m->columns / 4; j; j--, w += 4, v += 4) {
            sum[0] += w[0] * v[0];
            sum[1] += w[1] * v[1];
            sum[2] += w[2] * v[2];
            sum[3] += w[3] * v[3];
        }
        for (j = m->columns % 4; j; j--) sum[0] += *w++ * *v++;
        y[i] = m->bias[i] + ((sum[0] + sum[1]) + (sum[2] + sum[3]));
    }
}
#endif

/* a = W_ih x + b_ih and b = W_hh h + b_hh, with the gates in PyTorch's order. */
static inline void nnl_lstm(const float *a, const float *b, float *h, float *c, int n) {
    int j;
    for (j = 0; j < n; j++) {
        float i = nnl_sigmoid(a[j] + b[j]);
        float f = nnl_sigmoid(a[n + j] + b[n + j]);
        float g = nnl_tanh(a[2 * n + j] + b[2 * n + j]);
        float o = nnl_sigmoid(a[3 * n + j] + b[3 * n + j]);
        c[j] = f * c[j] + i * g;
        h[j] = o * nnl_tanh(c[j]);
    }
}

static inline void nnl_gru(const float *a, const float *b, float *h, int n) {
    int j;
    for (j = 0; j < n; j++) {
        float r = nnl_sigmoid(a[j] + b[j]);
        float z = nnl_sigmoid(a[n + j] + b[n + j]);
        float g = nnl_tanh(a[2 * n + j] + r * b[2 * n + j]);
        h[j] = (1 - z) * g + z * h[j];
    }
}

static inline void nnl_softmax(float *x, int n) {
    float top = x[0], total = 0;
    int j;
    for (j = 1; j < n; j++) top = nnl_max(top, x[j]);
    for (j = 0; j < n; j++) total += x[j] = expf(x[j] - top);
    for (j = 0; j < n; j++) x[j] /= total;
}

/* (count, n) to the n means and then the n maxima. */
static inline void nnl_pool(const float *x, float *y, int count, int n) {
    int i, j;
    for (j = 0; j < n; j++) {
        y[j] = y[n + j] = x[j];
        for (i = 1; i < count; i++) {
            y[j] += x[i * n + j];
            y[n + j] = nnl_max(y[n + j], x[i * n + j]);
        }
        y[j] /= (float)count;
    }
}

/* One step. The input is at the start of `work` (2 * widest); returns where the output is.
 * `memory` is the recurrent layers' h and c, zero at the start; `q` is room for NNL_INT8. */
static inline float *nnl_step(const nnl_network *net, float *memory, float *work, int16_t *q) {
    float *x = work, *y = work + net->widest, *swap;
    const nnl_layer *l;
    for (l = net->layers; l < net->layers + net->count; l++) {
        const int n = l->count * l->width, hidden = l->b.columns;
        int i;
        switch (l->kind) {
        case NNL_DENSE:
            for (i = 0; i < l->count; i++) nnl_product(&l->a, x + i * l->stride, y + i * l->a.rows, q);
            swap = x, x = y, y = swap;
            break;
        case NNL_LSTM:
        case NNL_GRU:
            nnl_product(&l->a, x, y, q);
            nnl_product(&l->b, memory, x, q);
            if (l->kind == NNL_LSTM) nnl_lstm(y, x, memory, memory + hidden, hidden);
            else nnl_gru(y, x, memory, hidden);
            memcpy(x, memory, (size_t)hidden * sizeof *x);
            memory += l->kind == NNL_LSTM ? 2 * hidden : hidden;
            break;
        case NNL_POOL:
            nnl_pool(x, y, l->count, l->width);
            swap = x, x = y, y = swap;
            break;
        case NNL_RELU:
            for (i = 0; i < n; i++) x[i] = nnl_max(0, x[i]);
            break;
        case NNL_SIGMOID:
            for (i = 0; i < n; i++) x[i] = nnl_sigmoid(x[i]);
            break;
        case NNL_TANH:
            for (i = 0; i < n; i++) x[i] = nnl_tanh(x[i]);
            break;
        case NNL_SOFTMAX:
            for (i = 0; i < l->count; i++) nnl_softmax(x + i * l->width, l->width);
            break;
        case NNL_STANDARDIZE:
            for (i = 0; i < n; i++) x[i] = (x[i] - l->a.bias[i % l->width]) / l->a.scale[i % l->width];
            break;
        }
    }
    return x;
}

#endif

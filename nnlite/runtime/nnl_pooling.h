/* Pools, and the history of frames that a convolution sees, in integers. Part of nnl_integer.h. */
#ifndef NNL_POOLING_H
#define NNL_POOLING_H

/* An exponent is kept in memory with this added, so that zeroed memory holds the least one. */
#define NNL_EXPONENT_BIAS (2 * NNL_EXPONENT_LIMIT)

/* Put before a pool whose input may have few bits, so that its means keep their fractions. */
static inline int nnl_run_normalize(const nnl_operation *op, const nnl_buffers *buffers,
                                    int *exponent) {
    *exponent = nnl_normalize(buffers->work, op->count * op->width, *exponent);
    return 1;
}

/* (count, width) to each column's maximum. */
static inline int nnl_run_maximum(const nnl_operation *op, const nnl_buffers *buffers,
                                  int *exponent) {
    int32_t *x = buffers->work;
    int row, j;
    (void)exponent;
    for (j = 0; j < op->width; j += NNL_LANES) {
        nnl_lanes largest = nnl_load(x + j);
        for (row = 1; row < op->count; row++) {
            largest = nnl_lanes_max(largest, nnl_load(x + row * op->width + j));
        }
        nnl_store(x + j, largest);
    }
    return 1;
}

/* (count, width) to each column's mean, then each column's maximum. */
static inline int nnl_run_pool(const nnl_operation *op, const nnl_buffers *buffers, int *exponent) {
    const int width = op->width, size = op->count * width;
    const int shift = nnl_bit_length((uint32_t)op->count); /* so that the sums cannot overflow */
    const int32_t share = nnl_share(op->count, shift);
    int32_t *x = buffers->work, *maxima = x + size + NNL_BLOCK_ROWS;
    int j;
    for (j = 0; j < width; j += NNL_LANES) {
        const int32_t *place = x + j, *last = place + size - width;
        nnl_lanes largest = nnl_load(place);
        nnl_lanes sum = largest >> shift;
        while (place != last) {
            nnl_lanes v;
            place += width;
            v = nnl_load(place);
            sum += v >> shift;
            largest = nnl_lanes_max(largest, v);
        }
        nnl_store(x + j, NNL_SCALE(sum, share)); /* half of the mean */
        nnl_store(maxima + j, largest >> 1);
    }
    nnl_copy(x + width, maxima, width);
    *exponent += 1;
    return 1;
}

/* Shift the 64-bit sum at `place` down, and add a term to it. */
static inline int64_t nnl_add_to_sum(int32_t *place, int shift, int64_t term) {
    int64_t sum;
    memcpy(&sum, place, sizeof sum);
    sum = (sum >> shift) + term;
    memcpy(place, &sum, sizeof sum);
    return sum;
}

/* Each feature's mean over all steps so far, then its maximum. The sums have 64 bits, and share
 * with the maxima the largest exponent that any step has had. */
static inline int nnl_run_time_pool(const nnl_operation *op, const nnl_buffers *buffers,
                                    int *exponent) {
    const int n = op->width;
    int32_t *x = buffers->work, *memory = buffers->memory + op->memory;
    int32_t *maxima = memory + NNL_POOL_MAXIMA, *sums = maxima + n;
    const int x_exponent = nnl_normalize(x, n, *exponent);
    const int old_exponent = (int)memory[NNL_POOL_EXPONENT] - NNL_EXPONENT_BIAS;
    const int new_exponent = x_exponent > old_exponent ? x_exponent : old_exponent;
    int sum_shift = new_exponent - old_exponent < 62 ? new_exponent - old_exponent : 62;
    int32_t steps = memory[NNL_POOL_STEPS], share;
    const int32_t earlier = op->stride ? steps % op->stride : steps; /* steps of this part */
    int step_bits, j;
    if (steps == NNL_POOL_LONGEST) {
        steps /= 2;
        sum_shift += 1;
    }
    step_bits = nnl_bit_length((uint32_t)(steps + 1));
    share = nnl_share(steps + 1, step_bits);
    for (j = 0; j < n; j++) {
        const int32_t value = x[j] >> nnl_limit_shift(new_exponent - x_exponent);
        const int32_t before = maxima[j] >> nnl_limit_shift(new_exponent - old_exponent);
        const int64_t sum = nnl_add_to_sum(sums + 2 * j, sum_shift, value);
        maxima[j] = earlier == 0 || value > before ? value : before;
        x[j] = nnl_scale((int32_t)(sum >> step_bits), share); /* half of the mean */
        x[n + j] = maxima[j] >> 1;
        if (op->stride) {
            const int64_t term = maxima[j] + earlier * ((int64_t)maxima[j] - before);
            const int64_t of_maxima = nnl_add_to_sum(sums + 2 * (n + j), sum_shift, term);
            x[n + j] = nnl_scale((int32_t)(of_maxima >> step_bits), share);
        }
    }
    memory[NNL_POOL_STEPS] = steps + 1;
    memory[NNL_POOL_EXPONENT] = new_exponent + NNL_EXPONENT_BIAS;
    *exponent = new_exponent + 1;
    return 1;
}

/* Keeps the frame (count, width), and gives the window's frames as (count, frames, width), all
 * shifted to the largest of their exponents. */
static inline int nnl_run_history(const nnl_operation *op, const nnl_buffers *buffers,
                                  int *exponent) {
    const nnl_window *window = op->window;
    const int width = op->width, size = op->count * width, taps = window->size;
    int32_t *ring = buffers->memory + op->memory, *work = buffers->work;
    const int due = nnl_ring_advance(window, ring);
    int32_t *newest = nnl_ring_frame(window, ring, size, window->size - 1);
    int32_t largest = 0;
    int tap, i, j;

    newest[0] = nnl_normalize(work, size, *exponent) + NNL_EXPONENT_BIAS;
    memcpy(newest + 1, work, (size_t)size * sizeof *work);
    if (!due) return 0;

    for (tap = 0; tap < window->size; tap++) {
        const int32_t *frame = nnl_ring_frame(window, ring, size, tap);
        if (frame[0] > largest) largest = frame[0];
    }
    for (tap = 0; tap < window->size; tap++) {
        const int32_t *frame = nnl_ring_frame(window, ring, size, tap);
        const int shift = nnl_limit_shift((int)(largest - frame[0]));
        for (j = 0; j < width; j++) {
            const int32_t *column = frame + 1 + j;
            int32_t *y = work + tap * width + j;
            NNL_UNROLL(4)
            for (i = op->count; i > 0; i--, column += width, y += taps * width) {
                *y = *column >> shift;
            }
        }
    }
    *exponent = (int)largest - NNL_EXPONENT_BIAS;
    return 1;
}

#endif

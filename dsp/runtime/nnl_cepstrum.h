/* From log mel bands to MFCCs and their deltas. A row comes out once the deltas have their future.
 *
 * The values are the row that goes out, and then the history: 2 reach + 1 rows, newest first,
 * each of the columns that pass unchanged and of the coefficients. */
#ifndef NNL_CEPSTRUM_H
#define NNL_CEPSTRUM_H

#include "nnl_pipeline.h"

typedef struct {
    const nnl_value *dct; /* (coefficients, bands) */
    int32_t first;        /* the column at which the bands begin */
    int32_t bands, coefficients;
    int32_t orders, width; /* of the deltas, which reach orders * width frames each way */
    nnl_value log_floor;
} nnl_cepstrum_settings;

typedef struct {
    int32_t rows; /* in the history */
} nnl_cepstrum_state;

NNL_INLINE nnl_value *nnl_cepstrum_history(const nnl_part *part, nnl_run *run) {
    const nnl_cepstrum_settings *cepstrum = (const nnl_cepstrum_settings *)part->settings;
    return nnl_values(part, run) + cepstrum->first
           + (cepstrum->orders + 1) * cepstrum->coefficients;
}

/* A column of the history, or its delta of some order, `age` frames ago. The edges repeat. */
static nnl_value nnl_delta(const nnl_cepstrum_settings *cepstrum, const nnl_value *column,
                           int32_t rows, int32_t order, int32_t age) {
    const int32_t width = cepstrum->width;
    const int32_t squares = width * (width + 1) * (2 * width + 1) / 3; /* 2 sum n^2 */
    nnl_value sum = 0;
    int32_t n;
    if (age < 0) age = 0;
    if (age >= rows) age = rows - 1;
    if (!order) return column[age * (cepstrum->first + cepstrum->coefficients)];
    for (n = 1; n <= width; n++) {
        const nnl_value later = nnl_delta(cepstrum, column, rows, order - 1, age - n);
        const nnl_value earlier = nnl_delta(cepstrum, column, rows, order - 1, age + n);
        sum += (nnl_value)n * (later - earlier);
    }
    return sum / (nnl_value)squares;
}

/* Pass on the frame of that age, if there is one. */
static inline void nnl_cepstrum_pass_on(const nnl_part *part, nnl_run *run, int32_t age) {
    const nnl_cepstrum_settings *cepstrum = (const nnl_cepstrum_settings *)part->settings;
    const int32_t rows = ((const nnl_cepstrum_state *)nnl_state(part, run))->rows;
    const nnl_value *history = nnl_cepstrum_history(part, run);
    nnl_value *row = nnl_values(part, run), *next = row + cepstrum->first;
    int32_t order, i;
    if (age >= rows) return;
    nnl_copy_row(row, history + age * (cepstrum->first + cepstrum->coefficients), cepstrum->first);
    for (order = 0; order <= cepstrum->orders; order++) {
        for (i = 0; i < cepstrum->coefficients; i++) {
            *next++ = nnl_delta(cepstrum, history + cepstrum->first + i, rows, order, age);
        }
    }
    nnl_pass_on(part, run, row);
}

static inline void nnl_cepstrum_push(const nnl_part *part, nnl_run *run, const nnl_value *row) {
    const nnl_cepstrum_settings *cepstrum = (const nnl_cepstrum_settings *)part->settings;
    nnl_cepstrum_state *state = (nnl_cepstrum_state *)nnl_state(part, run);
    const int32_t reach = cepstrum->orders * cepstrum->width;
    const int32_t columns = cepstrum->first + cepstrum->coefficients;
    const nnl_value *weight = cepstrum->dct, *logs = row + cepstrum->first;
    nnl_value *history = nnl_cepstrum_history(part, run);
    int32_t i, band;
    memmove(history + columns, history, (size_t)(2 * reach * columns) * sizeof *history);
    if (state->rows <= 2 * reach) state->rows++;
    nnl_copy_row(history, row, cepstrum->first);
    for (i = cepstrum->first; i < columns; i++) {
        nnl_value sum = 0;
        for (band = 0; band < cepstrum->bands; band++) {
            sum += nnl_mul(*weight++, nnl_larger(logs[band], cepstrum->log_floor));
        }
        history[i] = sum;
    }
    nnl_cepstrum_pass_on(part, run, reach);
}

static inline void nnl_cepstrum_flush(const nnl_part *part, nnl_run *run) {
    const nnl_cepstrum_settings *cepstrum = (const nnl_cepstrum_settings *)part->settings;
    int32_t age;
    for (age = cepstrum->orders * cepstrum->width - 1; age >= 0; age--) {
        nnl_cepstrum_pass_on(part, run, age);
    }
}

static const nnl_methods nnl_cepstrum = {NULL, nnl_cepstrum_push, nnl_cepstrum_flush};

#endif

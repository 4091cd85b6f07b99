/* The network, as the last of the inputs. Its values are its latest outputs and then its memory,
 * and its state is the room for its 16-bit copies. */
#ifndef NNL_NETWORK_PART_H
#define NNL_NETWORK_PART_H

#include "nnl_pipeline.h"

typedef struct {
    int (*step)(const nnl_network *network, const nnl_buffers *buffers, int *exponent);
    const nnl_network *network;
    int32_t inputs, outputs;
} nnl_network_part_settings;

enum { NNL_FRACTION_BITS = 16 }; /* of an integer value */

static inline void nnl_network_part_push(const nnl_part *part, nnl_run *run, const nnl_value *row) {
    const nnl_network_part_settings *settings = (const nnl_network_part_settings *)part->settings;
    nnl_value *outputs = nnl_values(part, run);
    int exponent = -NNL_FRACTION_BITS;
    nnl_buffers buffers;
    buffers.memory = outputs + settings->outputs;
    buffers.work = nnl_scratch(run);
    buffers.narrow = (int16_t *)nnl_state(part, run);
    if (run->input_sums) {
        int32_t i;
        for (i = 0; i < settings->inputs; i++) run->input_sums[i] += row[i];
    }
    nnl_copy_row(buffers.work, row, settings->inputs);
    if (!settings->step(settings->network, &buffers, &exponent)) return;
#if NNL_INT8
    nnl_to_fixed(buffers.work, (int)settings->outputs, exponent, NNL_FRACTION_BITS);
#endif
    nnl_copy_row(outputs, buffers.work, settings->outputs);
    run->outputs = outputs;
}

static const nnl_methods nnl_network_part = {NULL, nnl_network_part_push, NULL};

#endif

/* Runs the network of network.h on the steps of inputs.h, and prints each output's bits in
 * hexadecimal, then the instructions of an average step. bench/steps.py writes those two files.
 *
 * Integer inputs go through nnl_step, and floats through nnl_step_float. */
#include <stdio.h>

#include "counter.h"
#include "inputs.h"
#include "network.h"

static nnl_value memory[MEMORY], work[WORK];
static int16_t narrow[NARROW];
static const nnl_buffers buffers = {memory, work, narrow};

static void print_bits(const void *values, int exponent) {
    int i;
    printf("%d", exponent);
    for (i = 0; i < OUTPUTS; i++) {
        uint32_t bits;
        memcpy(&bits, (const char *)values + i * sizeof bits, sizeof bits);
        printf("\n%lx", (unsigned long)bits);
    }
    printf("\n");
}

int main(void) {
    unsigned long instructions = 0;
    int t, given, exponent = 0;
    for (t = 0; t < STEPS; t++) {
#ifdef INTEGER_INPUTS
        const int32_t *y = work;
        exponent = exponents[t];
        counter_start();
        memcpy(work, inputs + t * INPUTS, INPUTS * sizeof *work);
        given = nnl_step(&network, &buffers, &exponent);
#else
        static float y[OUTPUTS];
        counter_start();
        given = nnl_step_float(&network, &buffers, inputs + t * INPUTS, y);
#endif
        instructions += counter_read();
        if (given) print_bits(y, exponent);
    }
    printf("%lu\n", instructions / STEPS);
    return 0;
}

/* predict < ROWS
 *
 * Reads a row of numbers for each time step, separated by spaces, tabs or commas, and prints a
 * row of outputs for each. An empty line begins a new sequence. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model.h"

int main(void) {
    static model_state state;
    static char line[64 * MODEL_INPUTS + 256];
    static float x[MODEL_INPUTS], y[MODEL_SCORES];
    const char *const gaps = " ,\t\r\n";
    long number = 0;
    model_reset(&state);
    while (number++, fgets(line, sizeof line, stdin)) {
        char *at = line + strspn(line, gaps), *end;
        int i;
        if (!*at) {
            model_reset(&state);
            putchar('\n');
            continue;
        }
        for (i = 0; i < MODEL_INPUTS; i++, at = end + strspn(end, gaps))
            if (x[i] = strtof(at, &end), end == at || !isfinite(x[i])) break;
        if (i < MODEL_INPUTS || *at) {
            fprintf(stderr, "predict: line %ld must hold %d finite numbers, with decimal points\n",
                    number, MODEL_INPUTS);
            return 2;
        }
        model_step(&state, x, y);
        for (i = 0; i < MODEL_SCORES; i++) printf("%.8g%c", (double)y[i], i + 1 < MODEL_SCORES ? '\t' : '\n');
        fflush(stdout);
    }
    return ferror(stdin) ? 1 : 0;
}

/* predict < ROWS
 *
 * Reads a row of numbers for each time step, separated by spaces, tabs or commas, and prints a
 * row for each step of the output. An empty line begins a new sequence. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../model.h"

static const char gaps[] = " ,\t\r\n";
static float x[MODEL_INPUTS], y[MODEL_SCORES];

/* Read x from a line. Returns 0 unless it holds just that many finite numbers. */
static int read_row(const char *at) {
    long i;
    for (i = 0; i < MODEL_INPUTS; i++) {
        char *end;
        x[i] = strtof(at, &end);
        if (end == at || !isfinite(x[i])) return 0;
        at = end + strspn(end, gaps);
    }
    return *at == '\0';
}

static void print_row(void) {
    long i;
    for (i = 0; i < MODEL_SCORES; i++) {
        printf("%.9g%c", (double)y[i], i + 1 < MODEL_SCORES ? '\t' : '\n');
    }
    fflush(stdout);
}

int main(void) {
    static model_state state;
    static char line[64 * MODEL_INPUTS + 256];
    long number;
    int started = 0;
    model_reset(&state);
    for (number = 1; fgets(line, sizeof line, stdin); number++) {
        const char *row = line + strspn(line, gaps);
        if (*row == '\0') {
            while (started && model_finish(&state, y)) print_row();
            model_reset(&state);
            started = 0;
            putchar('\n');
        } else if (read_row(row)) {
            if (model_step(&state, x, y)) print_row();
            started = 1;
        } else {
            fprintf(stderr, "predict: line %ld must hold %ld finite numbers, with decimal points\n",
                    number, (long)MODEL_INPUTS);
            return 2;
        }
    }
    while (started && model_finish(&state, y)) print_row();
    return ferror(stdin) ? 1 : 0;
}

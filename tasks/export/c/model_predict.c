/* predict [--scores] [s16 | u8 | s8 | f32] < SAMPLES
 *
 * Reads raw little-endian samples at the model's rate: by default 16-bit PCM of one channel for
 * audio, and pairs of floats (cf32) for radio. Prints start, end and label for each event as it
 * ends, or with --scores the probabilities. */
#include <stdio.h>
#include <string.h>

#include "model.h"

enum { CHUNK = 160 * MODEL_PARTS };

static void print_event(void *user, const nnl_event *event) {
    const char *c;
    (void)user;
    printf("%.6f\t%.6f\t", (double)event->start / MODEL_RATE, (double)event->end / MODEL_RATE);
    for (c = model_labels[event->label]; *c; c++) putchar((unsigned char)*c < ' ' ? ' ' : *c);
    putchar('\n');
    fflush(stdout);
}

static void print_scores(void *user, const float *p) {
    int i;
    (void)user;
    for (i = 0; i < MODEL_SCORES; i++) printf("%.7f%c", (double)p[i], i + 1 < MODEL_SCORES ? '\t' : '\n');
}

static float decode(const unsigned char *b, char kind, size_t size) {
    uint32_t bits;
    float value;
    if (kind == 'u') return ((float)b[0] - 127.5f) / 127.5f;
    if (size == 1) return (float)((b[0] ^ 128) - 128) / 128;
    if (size == 2) return (float)((b[0] | (b[1] ^ 128) << 8) - 32768) / 32768;
    bits = b[0] | (uint32_t)b[1] << 8 | (uint32_t)b[2] << 16 | (uint32_t)b[3] << 24;
    memcpy(&value, &bits, sizeof value);
    return value;
}

int main(int argc, char **argv) {
    static model_state state;
    static unsigned char bytes[4 * CHUNK];
    static float samples[CHUNK];
    nnl_listener listener = {print_event, NULL, NULL};
    const char *format = MODEL_PARTS == 1 ? "s16" : "f32";
    size_t size, count, i, total = 0;
    while (--argc > 0)
        if (!strcmp(argv[argc], "--scores")) listener.event = NULL, listener.scores = print_scores;
        else format = argv[argc] + (argv[argc][0] == 'c'); /* cu8 is pairs of u8 */
    size = !strcmp(format, "f32") ? 4 : !strcmp(format, "s16") ? 2 : 1;
    if (size == 1 && strcmp(format, "u8") && strcmp(format, "s8")) {
        fputs("usage: predict [--scores] [s16 | u8 | s8 | f32] < SAMPLES\n", stderr);
        return 2;
    }
    model_reset(&state);
    while ((count = fread(bytes, size * MODEL_PARTS, CHUNK / MODEL_PARTS, stdin)) > 0) {
        if (!total && (!memcmp(bytes, "RIFF", 4) || !memcmp(bytes, "fLaC", 4))) {
            fprintf(stderr, "predict: this is an audio file, not raw samples; pipe it in with\n"
                            "sox FILE -t raw -e signed -b 16 -c 1 -r %.0f -\n", (double)MODEL_RATE);
            return 2;
        }
        for (i = 0; i < count * MODEL_PARTS; i++) samples[i] = decode(bytes + i * size, *format, size);
        model_push(&state, samples, count, &listener);
        total += count;
    }
    model_flush(&state, &listener);
    return ferror(stdin) || fflush(stdout) ? 1 : 0;
}

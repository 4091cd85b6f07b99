/* predict [--scores] [s16 | u8 | s8 | f32] < SAMPLES
 *
 * Reads raw little-endian samples at the model's rate: by default 16-bit PCM for audio, and floats
 * for a radio's I and Q (cf32) or a sensor's channels. Prints start, end and label for each event
 * as it ends, or with --scores the probabilities. */
#include <stdio.h>
#include <string.h>
#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#endif

#include "../model.h"

enum { CHUNK = 160 }; /* samples */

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
    for (i = 0; i < MODEL_SCORES; i++) {
        printf("%.7f%c", (double)p[i], i + 1 < MODEL_SCORES ? '\t' : '\n');
    }
}

static float from_u8(const unsigned char *b) { return ((float)b[0] - 127.5f) / 127.5f; }
static float from_s8(const unsigned char *b) { return (float)((b[0] ^ 128) - 128) / 128; }
static float from_s16(const unsigned char *b) { return from_s8(b + 1) + (float)b[0] / 32768; }

static float from_f32(const unsigned char *b) {
    const uint32_t bits = b[0] | (uint32_t)b[1] << 8 | (uint32_t)b[2] << 16 | (uint32_t)b[3] << 24;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

typedef struct {
    const char *name;
    size_t bytes;
    float (*decode)(const unsigned char *);
} sample_format;

static const sample_format *find_format(const char *name) {
    static const sample_format formats[] = {
        {"u8", 1, from_u8}, {"s8", 1, from_s8}, {"s16", 2, from_s16}, {"f32", 4, from_f32}};
    size_t i;
    if (name[0] == 'c') name++; /* cu8 is pairs of u8 */
    for (i = 0; i < sizeof formats / sizeof *formats; i++) {
        if (!strcmp(name, formats[i].name)) return formats + i;
    }
    return NULL;
}

int main(int argc, char **argv) {
    static model_state state;
    static unsigned char bytes[4 * CHUNK * MODEL_PARTS];
    static float samples[CHUNK * MODEL_PARTS];
    nnl_listener listener = {print_event, NULL, NULL};
    const sample_format *format = find_format(MODEL_RAW_FORMAT);
    size_t count, i;
    int argument, started = 0;
    for (argument = 1; argument < argc && format; argument++) {
        if (strcmp(argv[argument], "--scores")) {
            format = find_format(argv[argument]);
        } else {
            listener.event = NULL;
            listener.scores = print_scores;
        }
    }
    if (format && MODEL_GAPS && format->decode != from_f32) {
        fputs("predict: a sensor's model takes f32, in the units of its logs\n", stderr);
        return 2;
    }
    if (!format) {
        fputs("usage: predict [--scores] [s16 | u8 | s8 | f32] < SAMPLES\n", stderr);
        return 2;
    }
#ifdef _WIN32 /* whose text mode would change some bytes, and end at the first 0x1A */
    _setmode(_fileno(stdin), _O_BINARY);
#endif
    model_reset(&state);
    while ((count = fread(bytes, format->bytes * MODEL_PARTS, CHUNK, stdin)) > 0) {
        if (!started && (!memcmp(bytes, "RIFF", 4) || !memcmp(bytes, "fLaC", 4))) {
            fprintf(stderr, "predict: this is an audio file, not raw samples; pipe it in with\n"
                            "sox FILE -t raw -e signed -b 16 -c 1 -r %.0f -\n", (double)MODEL_RATE);
            return 2;
        }
        started = 1;
        for (i = 0; i < count * MODEL_PARTS; i++) {
            samples[i] = format->decode(bytes + i * format->bytes);
        }
        model_push(&state, samples, count, &listener);
    }
    if (model_warning(&state)) fprintf(stderr, "predict: %s\n", model_warning(&state));
    model_flush(&state, &listener);
    return ferror(stdin) || fflush(stdout) ? 1 : 0;
}

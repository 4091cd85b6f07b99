/* Prints each event that the model finds. As it stands, it reads raw samples from the serial port:
 * MODEL_PARTS little-endian 16-bit values for each. Replace nextSamples with your own sensor's. */
#include <model.h>

static const size_t CHUNK = 32;
static model_state state;

/* Read up to CHUNK samples, which were taken at MODEL_RATE Hz. Returns how many. */
static size_t nextSamples(int16_t *samples) {
    const size_t bytes = MODEL_PARTS * sizeof *samples;
    size_t count = Serial.available() / bytes;
    if (count > CHUNK) count = CHUNK;
    return Serial.readBytes((char *)samples, count * bytes) / bytes;
}

static void printEvent(void *, const nnl_event *event) {
    Serial.print((unsigned long)(event->start * 1000 / MODEL_RATE));
    Serial.print(" to ");
    Serial.print((unsigned long)(event->end * 1000 / MODEL_RATE));
    Serial.print(" ms: ");
    Serial.println(model_labels[event->label]);
}

static const nnl_listener listener = {printEvent, NULL, NULL};

void setup() {
    Serial.begin(1000000);
    model_reset(&state);
}

void loop() {
    int16_t samples[CHUNK * MODEL_PARTS];
    model_push_pcm16(&state, samples, nextSamples(samples), &listener);
}

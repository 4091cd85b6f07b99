/* Prints the network's outputs for each time step. As it stands, it reads the inputs as numbers
 * from the serial port. Replace readInputs with your own sensor's. */
#include <model.h>

static model_state state;
static float x[MODEL_INPUTS], y[MODEL_SCORES];

/* Fill x with the next step's values. Returns false if there are none yet. */
static bool readInputs() {
    while (isSpace(Serial.peek())) Serial.read();
    if (!Serial.available()) return false;
    for (int i = 0; i < MODEL_INPUTS; i++) x[i] = Serial.parseFloat();
    return true;
}

void setup() {
    Serial.begin(115200);
    model_reset(&state);
}

void loop() {
    if (!readInputs() || !model_step(&state, x, y)) return;
    for (int i = 0; i < MODEL_SCORES; i++) {
        Serial.print(y[i], 4);
        Serial.print(i + 1 < MODEL_SCORES ? '\t' : '\n');
    }
}

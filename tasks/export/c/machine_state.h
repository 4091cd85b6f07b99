/* The state of a machine-condition model. Its fields are private. */
#include "model_config.h"
#include "nnl_types.h"

typedef struct {
    int64_t seen, windows;           /* samples, and windows judged */
    int64_t decided, since;          /* windows with a final label; the open stretch's first */
    double behind[MODEL_SCORES];     /* how far the best path that ends in each class is behind */
    int label, best, waiting;        /* of the open stretch; the leading class; windows undecided */
    int frames, alive;               /* of this window: all, and those not digital silence */
    int heard;                       /* the last window was not digital silence */
    float magnitude, crossings;      /* summed over this window's living frames */
    float ceiling;                   /* the magnitude up to which the network confirmed the gate */
    float logits[MODEL_SCORES];      /* of this window so far */
    float p[MODEL_SCORES];           /* of the last window, which may yet grow */
    nnl_fill fill;
    float frame[MODEL_LENGTH + 1];
    float history[MODEL_HISTORY];    /* the last frames: magnitude, crossings, bands or cepstrum */
    float memory[MODEL_MEMORY], work[MODEL_WORK];
    int16_t rounded[MODEL_ROUNDED];
    uint8_t paths[MODEL_SCORES][MODEL_LAG + 1]; /* the undecided labels, newest first */
} model_state;

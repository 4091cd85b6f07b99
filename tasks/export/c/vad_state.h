/* The state of an endpoint detector. Its fields are private. */
#include "model_config.h"
#include "nnl_types.h"

typedef struct {
    int64_t seen;                    /* samples */
    int64_t frames, logits;          /* given to the network, and given by it */
    int64_t start, end, reported;    /* frames: of the open event; the end of the last reported */
    int active, open;                /* above the threshold; an event is not yet reported */
    int summed;                      /* frames in `sum` */
    float heard, phase;              /* steps that the noise floor has heard: in all, in this span */
    nnl_fill fill;
    float frame[MODEL_LENGTH + 1];
    float history[MODEL_HISTORY];    /* the last frames' band powers or cepstra */
    float sum[MODEL_COLUMNS];
    float floor[MODEL_FLOOR];        /* for each band: s, f, and the lowest s of two spans */
    float memory[MODEL_MEMORY], work[MODEL_WORK];
    int16_t rounded[MODEL_ROUNDED];
} model_state;

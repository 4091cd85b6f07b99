/* The state of a spectrum-sensing model. Its fields are private. */
#include "model_config.h"
#include "nnl_types.h"

typedef struct {
    int64_t seen, since;                 /* samples; the first of the open interval */
    int occupied, sounding;              /* the last decision; a block of this one was not silent */
    int filled, blocks;                  /* samples of this block; blocks of this decision */
    float level;                         /* of the block before */
    float pivot[2];                      /* the block's first sample, taken off all for accuracy */
    float first[MODEL_LAGS][2];          /* the block's first samples */
    float recent[MODEL_LAGS + 1][2];     /* and its last, newest first */
    float part[MODEL_LAGS + 2][2];       /* sums of z[t + k] conj(z[t]) for each lag k, and of z */
    float total[MODEL_LAGS + 2][2];      /* the sums of those parts, which keeps them accurate */
    float memory[MODEL_MEMORY], work[MODEL_WORK];
    int16_t rounded[MODEL_ROUNDED];
} model_state;

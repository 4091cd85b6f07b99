/* The anomaly score: the distance of a window's mean features from the nearest class's centre,
 * with each feature on a scale of its own. Above 1, the window is of no class. */
#ifndef NNL_NOVELTY_H
#define NNL_NOVELTY_H

#include "nnl_pipeline.h"

typedef struct {
    const nnl_value *centres; /* (classes, features) */
    const nnl_value *scales;  /* (features) */
    int32_t classes, features;
} nnl_novelty;

enum { NNL_FARTHEST = 100 }; /* no score is higher, so that its square fits in an integer value */

static inline nnl_value nnl_anomaly_score(const nnl_novelty *novelty, const nnl_value *means) {
    const nnl_value farthest = NNL_FARTHEST * NNL_ONE;
    const nnl_value *centre = novelty->centres;
    nnl_value nearest = NNL_FARTHEST * farthest; /* squared, as `sum` is */
    int32_t c, f;
    for (c = 0; c < novelty->classes; c++, centre += novelty->features) {
        nnl_value sum = 0;
        for (f = 0; f < novelty->features && sum < nearest; f++) {
            nnl_value offset = nnl_mul(means[f] - centre[f], novelty->scales[f]);
            offset = nnl_smaller(nnl_larger(offset, -farthest), farthest);
            sum += nnl_mul(offset, offset);
        }
        nearest = nnl_smaller(nearest, sum);
    }
    return nnl_sqrt(nearest);
}

#endif

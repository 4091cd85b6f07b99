/* Every kind of part, by name, for the wheel. An export includes only those that it uses. */
#define NNL_INT8 1

#include "nnl_average.h"
#include "nnl_cepstrum.h"
#include "nnl_clip_scorer.h"
#include "nnl_decision_scorer.h"
#include "nnl_events.h"
#include "nnl_exclusive_events.h"
#include "nnl_frame_scorer.h"
#include "nnl_lag_features.h"
#include "nnl_lags.h"
#include "nnl_likeliest.h"
#include "nnl_measured.h"
#include "nnl_mel.h"
#include "nnl_network_part.h"
#include "nnl_noise_floor.h"
#include "nnl_peak_log.h"
#include "nnl_relative_log.h"
#include "nnl_select.h"
#include "nnl_sensor_bands.h"
#include "nnl_spreads.h"
#include "nnl_threshold.h"
#include "nnl_timeline.h"
#include "nnl_window_scorer.h"

typedef struct {
    const char *name;
    const nnl_methods *methods;
} nnl_named_part;

#define NAMED(methods) {"&" #methods, &methods}

static const nnl_named_part nnl_all_parts[] = {
    NAMED(nnl_average),
    NAMED(nnl_cepstrum),
    NAMED(nnl_clip_scorer),
    NAMED(nnl_decision_scorer),
    NAMED(nnl_events),
    NAMED(nnl_exclusive_events),
    NAMED(nnl_frame_scorer),
    NAMED(nnl_lag_features),
    NAMED(nnl_lags),
    NAMED(nnl_likeliest),
    NAMED(nnl_measured),
    NAMED(nnl_mel),
    NAMED(nnl_network_part),
    NAMED(nnl_noise_floor),
    NAMED(nnl_peak_log),
    NAMED(nnl_relative_log),
    NAMED(nnl_select),
    NAMED(nnl_sensor_bands),
    NAMED(nnl_spreads),
    NAMED(nnl_threshold),
    NAMED(nnl_timeline),
    NAMED(nnl_window_scorer),
    {NULL, NULL},
};

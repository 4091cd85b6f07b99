/* The decoder of events. For each class: hysteresis; then short gaps are bridged, short events
 * dropped, and the rest padded. All times count rows of scores. */
#ifndef NNL_EVENTS_H
#define NNL_EVENTS_H

#include "nnl_pipeline.h"

typedef struct {
    nnl_value on, off;
    int32_t min_event, min_gap, pad;
} nnl_events_settings;

/* The state is one of these for each class. */
typedef struct {
    int64_t now;        /* rows so far */
    int64_t start, end; /* of the open event, which ends where p last fell below `off` */
    int64_t reported;   /* the end of the last event reported */
    int32_t active;     /* the probability has reached `on`, and not yet fallen below `off` */
    int32_t open;       /* an event is going on, or is not yet reported */
} nnl_segmenter;

/* Report the open event if it is long enough, padded up to now at most. */
static inline void nnl_close_event(const nnl_events_settings *events, nnl_run *run,
                                   nnl_segmenter *segmenter, int32_t label) {
    if (segmenter->open && segmenter->end - segmenter->start >= events->min_event) {
        int64_t start = segmenter->start - events->pad, end = segmenter->end + events->pad;
        if (start < segmenter->reported) start = segmenter->reported;
        if (end > segmenter->now) end = segmenter->now;
        segmenter->reported = end;
        nnl_report_span(run, start, segmenter->active ? NNL_TO_THE_END : end, label);
    }
    segmenter->open = 0;
}

static inline void nnl_segment(const nnl_events_settings *events, nnl_run *run,
                               nnl_segmenter *segmenter, int32_t label, nnl_value p) {
    if (!segmenter->active && p >= events->on) {
        if (segmenter->now - segmenter->end >= events->min_gap) {
            nnl_close_event(events, run, segmenter, label);
        }
        if (!segmenter->open) segmenter->start = segmenter->now;
        segmenter->active = segmenter->open = 1;
    } else if (p < events->off) {
        segmenter->active = 0;
    }
    segmenter->now++;
    if (segmenter->active) {
        segmenter->end = segmenter->now;
    } else if (segmenter->open) {
        const int64_t gap = segmenter->now - segmenter->end;
        if (gap >= events->min_gap && gap >= events->pad) {
            nnl_close_event(events, run, segmenter, label);
        }
    }
}

static inline void nnl_events_push(const nnl_part *part, nnl_run *run, const nnl_value *p) {
    nnl_segmenter *segmenters = (nnl_segmenter *)nnl_state(part, run);
    int32_t c;
    for (c = 0; c < run->pipeline->classes; c++) {
        nnl_segment((const nnl_events_settings *)part->settings, run, segmenters + c, c,
                    p ? p[c] : 0);
    }
}

static inline void nnl_events_flush(const nnl_part *part, nnl_run *run) {
    nnl_segmenter *segmenters = (nnl_segmenter *)nnl_state(part, run);
    int32_t c;
    for (c = 0; c < run->pipeline->classes; c++) {
        nnl_close_event((const nnl_events_settings *)part->settings, run, segmenters + c, c);
    }
}

static const nnl_methods nnl_events = {NULL, nnl_events_push, nnl_events_flush};

#endif

/* A scorer that classifies each window of frames from a zero state, behind an optional gate.
 *
 * The network takes each frame as it comes, since holding a window back for the gate would take
 * more memory than all the rest. So the gate gives its verdicts here, but saves no work.
 * The values are the window's probabilities so far. */
#ifndef NNL_WINDOW_SCORER_H
#define NNL_WINDOW_SCORER_H

#include "nnl_novelty.h"
#include "nnl_pipeline.h"

/* A window whose mean magnitude and crossings are within the limits is of the class `label`. */
typedef struct {
    nnl_value magnitude, crossings;
    int32_t label;
    int32_t confirm;  /* only after the network has named that class, */
    nnl_value margin; /* and while the sound is no more than this many times as loud as then */
} nnl_gate;

typedef struct {
    const nnl_gate *gate;       /* or NULL */
    const nnl_novelty *novelty; /* or NULL */
    int32_t window;             /* in frames */
    int32_t inputs;             /* of the network */
    int32_t measured;           /* a frame begins with its magnitude and its crossings */
    nnl_value silence;          /* a frame of a smaller magnitude has no signal, and is left out */
} nnl_window_scorer_settings;

/* With a novelty, each input of the network follows this struct, summed as the magnitudes are. */
typedef struct {
    nnl_wide magnitudes, crossings; /* summed over this window's frames with a signal */
    int32_t frames, audible;        /* of this window: all, and those with a signal */
    int32_t started;                /* a window has been scored */
    nnl_value confirmed;            /* the magnitude up to which the network confirmed the gate */
} nnl_window_scorer_state;

/* Replace the network's probabilities p (classes) by the gate's verdict, if it gives one. */
static inline void nnl_apply_gate(const nnl_gate *gate, nnl_window_scorer_state *state,
                                  nnl_value *p, int32_t classes) {
    const nnl_value magnitude = (nnl_value)(state->magnitudes / (nnl_wide)state->audible);
    const nnl_value crossings = (nnl_value)(state->crossings / (nnl_wide)state->audible);
    const int quiet = magnitude <= gate->magnitude && crossings <= gate->crossings;
    int32_t c;
    if (quiet && (!gate->confirm || magnitude <= state->confirmed)) {
        for (c = 0; c < classes; c++) p[c] = c == gate->label ? NNL_ONE : 0;
    } else if (quiet && nnl_argmax(p, classes) == gate->label) {
        state->confirmed = nnl_mul(gate->margin, magnitude);
    } else {
        state->confirmed = 0;
    }
}

NNL_INLINE nnl_wide *nnl_input_sums(nnl_window_scorer_state *state) {
    return (nnl_wide *)(void *)(state + 1);
}

/* Clear the probabilities p if the window is unlike every class. */
static inline void nnl_apply_novelty(const nnl_novelty *novelty, nnl_window_scorer_state *state,
                                     nnl_run *run, nnl_value *p) {
    nnl_value *means = nnl_scratch(run);
    int32_t f;
    for (f = 0; f < novelty->features; f++) {
        means[f] = (nnl_value)(nnl_input_sums(state)[f] / (nnl_wide)state->audible);
    }
    nnl_progress_of(run)->anomaly = nnl_anomaly_score(novelty, means);
    if (nnl_progress_of(run)->anomaly > NNL_ONE) {
        memset(p, 0, (size_t)run->pipeline->classes * sizeof *p);
    }
}

static inline void nnl_end_window(const nnl_part *part, nnl_run *run) {
    const nnl_window_scorer_settings *scorer = (const nnl_window_scorer_settings *)part->settings;
    nnl_window_scorer_state *state = (nnl_window_scorer_state *)nnl_state(part, run);
    nnl_value *p = nnl_values(part, run);
    if (2 * state->audible <= state->frames) {
        state->confirmed = 0;
        p = NULL;
    } else if (scorer->gate) {
        nnl_apply_gate(scorer->gate, state, p, run->pipeline->classes);
    }
    if (scorer->novelty) {
        nnl_progress_of(run)->anomaly = 0;
        if (p) nnl_apply_novelty(scorer->novelty, state, run, p);
        memset(nnl_input_sums(state), 0, (size_t)scorer->inputs * sizeof(nnl_wide));
    }
    nnl_pass_scores(part, run, p);
    nnl_restart_network(run);
    state->magnitudes = state->crossings = 0;
    state->frames = state->audible = 0;
    state->started = 1;
}

static inline void nnl_window_scorer_push(const nnl_part *part, nnl_run *run,
                                          const nnl_value *frame) {
    const nnl_window_scorer_settings *scorer = (const nnl_window_scorer_settings *)part->settings;
    nnl_window_scorer_state *state = (nnl_window_scorer_state *)nnl_state(part, run);
    if (frame && (!scorer->measured || frame[0] >= scorer->silence)) {
        const nnl_value *p =
            nnl_run_network(run, frame, scorer->novelty ? nnl_input_sums(state) : NULL);
        if (p) nnl_copy_row(nnl_values(part, run), p, run->pipeline->classes);
        state->audible++;
        if (scorer->gate) {
            state->magnitudes += frame[0];
            state->crossings += frame[1];
        }
    }
    if (++state->frames == scorer->window) nnl_end_window(part, run);
}

/* A last part of a window counts if it is half a window, or all that there is. */
static inline void nnl_window_scorer_flush(const nnl_part *part, nnl_run *run) {
    const nnl_window_scorer_settings *scorer = (const nnl_window_scorer_settings *)part->settings;
    const nnl_window_scorer_state *state = (const nnl_window_scorer_state *)nnl_state(part, run);
    if (state->frames && (!state->started || 2 * state->frames >= scorer->window)) {
        nnl_end_window(part, run);
    }
}

static const nnl_methods nnl_window_scorer = {NULL, nnl_window_scorer_push,
                                              nnl_window_scorer_flush};

#endif

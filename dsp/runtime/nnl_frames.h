/* For front ends: cutting samples into frames that may overlap. */
#ifndef NNL_FRAMES_H
#define NNL_FRAMES_H

#include "nnl_pipeline.h"

/* The buffer keeps this many values from before the frame. Two, so that the frame is aligned. */
enum { NNL_BEFORE = 2 };

/* Both count values, of which a sample has one for each channel. The hop is at most the length. */
typedef struct {
    int32_t length, hop, channels;
} nnl_framing;

/* The buffer follows this struct in the memory. */
typedef struct {
    int32_t filled;  /* values of the next frame */
    int32_t started; /* a frame has been complete */
} nnl_frames_state;

typedef void nnl_analysis(const nnl_part *part, nnl_run *run, const nnl_sample *frame,
                          int32_t filled);

NNL_INLINE nnl_sample *nnl_frame_of(nnl_frames_state *state) {
    return (nnl_sample *)(void *)(state + 1) + NNL_BEFORE;
}

/* `to` may overlap `from` if it starts earlier. */
NNL_CALLED void nnl_copy_samples(nnl_sample *to, const nnl_sample *from, size_t count) {
#if NNL_HELIUM && NNL_INT8
    for (; count >= 8; count -= 8, from += 8, to += 8) vstrhq_s16(to, vldrhq_s16(from));
    vstrhq_p_s16(to, vldrhq_z_s16(from, vctp16q(count)), vctp16q(count));
#elif NNL_THUMB2 || defined(__x86_64__) || defined(__aarch64__) /* whose memmove is quick */
    memmove(to, from, count * sizeof *to);
#else
    const nnl_sample *end = from + count;
    for (; end - from >= 4; from += 4, to += 4) {
        to[0] = from[0];
        to[1] = from[1];
        to[2] = from[2];
        to[3] = from[3];
        NNL_KEEP_ORDER();
    }
    while (from != end) *to++ = *from++;
#endif
}

/* Add samples to the part's frame, and call `analyse` each time that it is full. */
static inline void nnl_fill_frames(const nnl_part *part, nnl_run *run, const nnl_framing *framing,
                                   const nnl_sample *samples, size_t count, nnl_analysis *analyse) {
    nnl_frames_state *state = (nnl_frames_state *)nnl_state(part, run);
    nnl_sample *frame = nnl_frame_of(state);
    size_t left = count * (size_t)framing->channels;
    while (left) {
        const size_t room = (size_t)(framing->length - state->filled);
        const size_t taken = left < room ? left : room;
        nnl_copy_samples(frame + state->filled, samples, taken);
        samples += taken;
        left -= taken;
        state->filled += (int32_t)taken;
        if (state->filled == framing->length) {
            analyse(part, run, frame, framing->length);
            state->started = 1;
            state->filled -= framing->hop;
            nnl_copy_samples(frame - NNL_BEFORE, frame - NNL_BEFORE + framing->hop,
                             (size_t)(state->filled + NNL_BEFORE));
        }
    }
}

#endif

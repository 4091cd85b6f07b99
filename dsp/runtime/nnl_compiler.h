/* What the signal's stages ask of the compiler. None of it changes a result. */
#ifndef NNL_COMPILER_H
#define NNL_COMPILER_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* In integers, nnl_primitives.h has defined and explained these. Float needs no such tuning. */
#ifndef NNL_INLINE
#define NNL_INLINE static inline
#define NNL_CALLED static inline
#define NNL_UNROLL(times)
#define NNL_KEEP_ORDER()
#endif

/* Which variants of the primitives suit this processor. */
#if defined(__GNUC__) && defined(__ARMEL__) && !defined(NNL_PORTABLE)
#if defined(__thumb__) && !defined(__thumb2__)
#define NNL_THUMB1 1
#elif defined(__thumb2__)
#define NNL_THUMB2 1
#endif
#if defined(__thumb2__) && defined(__ARM_FEATURE_DSP)
#define NNL_ARM_DSP 1
#endif
#ifdef __ARM_FEATURE_MVE
#define NNL_HELIUM 1
#endif
#endif
#if defined(__GNUC__) && defined(__SSE2__) && !defined(NNL_PORTABLE)
#define NNL_SSE2 1
#endif

/* Before a loop of four passes: unroll it, where the processor has the registers for that. */
#if !NNL_THUMB1 && !defined(__AVR__)
#define NNL_UNROLL_FOUR NNL_UNROLL(4)
#else
#define NNL_UNROLL_FOUR
#endif

/* The pointer stays as it is, but GCC no longer derives it from others, which takes longer. */
#ifdef __GNUC__
#define NNL_PIN(pointer) __asm__("" : "+r"(pointer))
#else
#define NNL_PIN(pointer)
#endif

/* Move a pointer on. */
#define NNL_ADVANCE(pointer, count) \
    do {                            \
        (pointer) += (count);       \
        NNL_PIN(pointer);           \
    } while (0)

/* Powers span more than integers can, so they travel as their logs. This is the log of 0. */
#define NNL_LOG_ZERO (-10000 * NNL_ONE)

#endif

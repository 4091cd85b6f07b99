/* The vector type and the few primitives that the Cython kernels are written on.
 *
 * `real` is float, or double with NNLITE_F64. `vec` holds LANES reals: as many as the
 * instruction set being compiled for allows, or one on compilers without vector extensions.
 * The operators + - * / work lane by lane. NaN passes through every function here.
 */
#ifndef NNLITE_SIMD_H
#define NNLITE_SIMD_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#undef I /* NumPy brings in complex.h; here I counts inputs */

#ifdef NNLITE_F64
typedef double real;
typedef uint64_t word;
#define BY_PRECISION(f32, f64) f64
#else
typedef float real;
typedef uint32_t word;
#define BY_PRECISION(f32, f64) f32
#endif

#if !defined(__GNUC__) || defined(NNLITE_ONE_LANE)
#define BYTES BY_PRECISION(4, 8)
#elif defined(__AVX512F__)
#define BYTES 64
#define X86(name) BY_PRECISION(_mm512_##name##_ps, _mm512_##name##_pd)
#elif defined(__AVX2__)
#define BYTES 32
#define X86(name) BY_PRECISION(_mm256_##name##_ps, _mm256_##name##_pd)
#elif defined(__SSE2__)
#define BYTES 16
#define X86(name) BY_PRECISION(_mm_##name##_ps, _mm_##name##_pd)
#else
#define BYTES 16
#ifdef __aarch64__
#include <arm_neon.h>
#define NEON(name) BY_PRECISION(name##_f32, name##_f64)
#endif
#endif
#define LANES (BYTES / BY_PRECISION(4, 8))

#if defined(__SSE2__) || defined(_M_X64)
#include <immintrin.h>
#endif

#if LANES > 1
/* Aligned like one real, so that a vec may be read at any address. Build with -fno-strict-aliasing:
 * the may_alias attribute would make GCC keep the tile's sums in memory. */
typedef real vec __attribute__((vector_size(BYTES), aligned(sizeof(real))));
typedef word words __attribute__((vector_size(BYTES)));
#define INLINE static inline __attribute__((always_inline))
#ifdef __clang__
#define UNROLL _Pragma("clang loop unroll(full)")
#else
#define UNROLL _Pragma("GCC unroll 16")
#endif
#else
typedef real vec;
typedef word words;
#define INLINE static inline
#define UNROLL
#endif

/* ---- Lane-by-lane basics ---- */

INLINE vec splat(real x) { vec zero = {0}; return x - zero; }
INLINE words to_bits(vec x) { words w; memcpy(&w, &x, BYTES); return w; }
INLINE vec from_bits(words w) { vec x; memcpy(&x, &w, BYTES); return x; }

/* a < b ? yes : no */
INLINE vec if_less(vec a, vec b, vec yes, vec no) {
#if LANES > 1
    words mask = (words)(a < b);
    return from_bits((mask & to_bits(yes)) | (~mask & to_bits(no)));
#else
    return a < b ? yes : no;
#endif
}

/* vmax and vmin give b where either is NaN: put the bound first and the value second. */
#ifdef X86
INLINE vec vmax(vec a, vec b) { return X86(max)(a, b); }
INLINE vec vmin(vec a, vec b) { return X86(min)(a, b); }
INLINE vec vsqrt(vec x) { return X86(sqrt)(x); }
#else
INLINE vec vmax(vec a, vec b) { return if_less(b, a, a, b); }
INLINE vec vmin(vec a, vec b) { return if_less(a, b, a, b); }
INLINE vec vsqrt(vec x) {
#ifdef NEON
    return NEON(vsqrtq)(x);
#else
    for (int i = 0; i < LANES; i++) ((real *)&x)[i] = (real)sqrt(((real *)&x)[i]);
    return x;
#endif
}
#endif
INLINE vec vabs(vec x) { return from_bits(to_bits(x) << 1 >> 1); }
INLINE vec clamp(vec x, real limit) { return vmin(splat(limit), vmax(splat(-limit), x)); }
INLINE vec bitwise_or(vec a, vec b) { return from_bits(to_bits(a) | to_bits(b)); }

/* a * b + c, fused wherever the instruction set can, so that no optimiser's choice changes a sum. */
INLINE vec vfma(vec a, vec b, vec c) {
#if defined(X86) && BYTES > 16
#define FUSED
    return X86(fmadd)(a, b, c);
#elif defined(NEON)
#define FUSED
    return NEON(vfmaq)(c, a, b);
#else
    return a * b + c;
#endif
}

INLINE real lane_sum(vec x) {
    real lane[LANES];
    memcpy(lane, &x, BYTES);
    UNROLL for (int half = LANES / 2; half; half /= 2)
        UNROLL for (int i = 0; i < half; i++) lane[i] += lane[i + half];
    return lane[0];
}

/* ---- Memory ---- */

/* Read or write the first n reals at p, or a whole vec if n >= LANES. Idle lanes read as 0. */
#ifdef __GNUC__
#define WHOLE(n) __builtin_expect((n) >= LANES, 1)
#else
#define WHOLE(n) ((n) >= LANES)
#endif
#if defined(X86) && BYTES == 64
INLINE vec load(const real *p, ptrdiff_t n) {
    if (WHOLE(n)) return *(const vec *)p;
    return X86(maskz_loadu)((1u << n) - 1, p);
}
INLINE void store(real *p, ptrdiff_t n, vec x) {
    if (WHOLE(n)) *(vec *)p = x; else X86(mask_storeu)(p, (1u << n) - 1, x);
}
#elif defined(X86) && BYTES == 32
INLINE __m256i first_lanes(ptrdiff_t n) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)(n * 8 / LANES)),
                              _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}
INLINE vec load(const real *p, ptrdiff_t n) {
    if (WHOLE(n)) return *(const vec *)p;
    return X86(maskload)(p, first_lanes(n));
}
/* In pieces of 16, 8 and 4 bytes, because AVX2's masked store is slow on AMD's processors. */
INLINE void store(real *p, ptrdiff_t n, vec x) {
    if (WHOLE(n)) { *(vec *)p = x; return; }
    const ptrdiff_t bytes = n * (ptrdiff_t)sizeof(real);
    float *target = (float *)p;
    __m128 rest = _mm256_castps256_ps128((__m256)x);
    if (bytes & 16) {
        _mm_storeu_ps(target, rest);
        rest = _mm256_extractf128_ps((__m256)x, 1);
        target += 4;
    }
    if (bytes & 8) {
        _mm_storel_pi((__m64 *)target, rest);
        rest = _mm_movehl_ps(rest, rest);
        target += 2;
    }
    if (bytes & 4) _mm_store_ss(target, rest);
}
#else
INLINE vec load(const real *p, ptrdiff_t n) {
    if (WHOLE(n)) return *(const vec *)p;
    real lane[LANES] = {0};
    UNROLL for (int i = 0; i < LANES - 1; i++) if (i < n) lane[i] = p[i];
    return *(vec *)lane;
}
INLINE void store(real *p, ptrdiff_t n, vec x) {
    if (WHOLE(n)) { *(vec *)p = x; return; }
    real lane[LANES];
    memcpy(lane, &x, BYTES);
    UNROLL for (int i = 0; i < LANES - 1; i++) if (i < n) p[i] = lane[i];
}
#endif

/* Start to bring n reals into the cache. It is only a hint, so any address will do. */
INLINE void prefetch(const real *p, ptrdiff_t n) {
#ifdef __GNUC__
    for (ptrdiff_t i = 0; i < n; i += 64 / sizeof(real)) __builtin_prefetch(p + i);
#endif
}

/* INTERLEAVE(a, b, k) is a[k], b[k], a[k + 1], b[k + 1] and so on. */
#if LANES > 1
#define ZIP2(k) k, k + LANES
#define ZIP4(k) ZIP2(k), ZIP2(k + 1)
#define ZIP8(k) ZIP4(k), ZIP4(k + 2)
#define ZIP16(k) ZIP8(k), ZIP8(k + 4)
#if LANES == 16
#define ZIP ZIP16
#elif LANES == 8
#define ZIP ZIP8
#elif LANES == 4
#define ZIP ZIP4
#else
#define ZIP ZIP2
#endif
#ifdef __clang__
#define INTERLEAVE(a, b, k) __builtin_shufflevector(a, b, ZIP(k))
#else
#define INTERLEAVE(a, b, k) __builtin_shuffle(a, b, (words){ZIP(k)})
#endif
#endif

/* Transpose LANES vecs in place: log2(LANES) perfect shuffles. */
INLINE void transpose_lanes(vec *v) {
#if defined(X86) && BYTES == 32
    /* AVX2 shuffles cheaply only within half a vec: transpose the quarters, then swap two. */
    const int half = LANES / 2;
    vec t[LANES];
    UNROLL for (int pass = 1; pass < half; pass *= 2) {
        UNROLL for (int top = 0; top < LANES; top += half)
            UNROLL for (int i = 0; i < half / 2; i++) {
                t[top + 2 * i] = X86(unpacklo)(v[top + i], v[top + i + half / 2]);
                t[top + 2 * i + 1] = X86(unpackhi)(v[top + i], v[top + i + half / 2]);
            }
        UNROLL for (int i = 0; i < LANES; i++) v[i] = t[i];
    }
    UNROLL for (int i = 0; i < half; i++) {
        v[i] = X86(permute2f128)(t[i], t[i + half], 0x20);
        v[i + half] = X86(permute2f128)(t[i], t[i + half], 0x31);
    }
#elif LANES > 1
    UNROLL for (int pass = 1; pass < LANES; pass *= 2) {
        vec t[LANES];
        UNROLL for (int i = 0; i < LANES / 2; i++) {
            t[2 * i] = INTERLEAVE(v[i], v[i + LANES / 2], 0);
            t[2 * i + 1] = INTERLEAVE(v[i], v[i + LANES / 2], LANES / 2);
        }
        UNROLL for (int i = 0; i < LANES; i++) v[i] = t[i];
    }
#endif
}

/* ---- Subnormals: flushed to zero inside a kernel, where they would cost 100 cycles each ---- */

#if defined(__SSE2__) || defined(_M_X64)
INLINE uint64_t flush_subnormals(void) {
    unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | 0x8040);
    return mode;
}
INLINE void restore_mode(uint64_t mode) { _mm_setcsr((unsigned)mode); }
#elif defined(NEON)
INLINE void restore_mode(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
INLINE uint64_t flush_subnormals(void) {
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    restore_mode(mode | 1 << 24);
    return mode;
}
#else
INLINE uint64_t flush_subnormals(void) { return 0; }
INLINE void restore_mode(uint64_t mode) { (void)mode; }
#endif

#endif

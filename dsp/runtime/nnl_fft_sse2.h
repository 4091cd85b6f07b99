/* The primitives of nnl_fft_integer.h in four lanes, for any x86-64 computer.
 * The points lie in memory as in nnl_fft_helium.h. */
#include <emmintrin.h>

enum { NNL_WIDTH = 4 };
typedef int32_t nnl_vector __attribute__((vector_size(16)));
typedef uint32_t nnl_powers __attribute__((vector_size(16)));
typedef struct {
    nnl_vector re, im;
} nnl_complex;

NNL_INLINE nnl_vector nnl_load_vector(const void *from) {
    nnl_vector v;
    memcpy(&v, from, sizeof v);
    return v;
}

/* In each lane: the product of the low 16-bit halves, plus that of the high ones. */
NNL_INLINE nnl_vector nnl_two_products(nnl_vector a, nnl_vector b) {
    return (nnl_vector)_mm_madd_epi16((__m128i)a, (__m128i)b);
}

/* x is 65536 high + low, where both are signed. The factor is in the low half of its lane. */
NNL_INLINE nnl_vector nnl_times(nnl_vector x, nnl_vector factor) {
    return nnl_two_products((x + 32768) >> 16, factor) + (nnl_two_products(x, factor) >> 16);
}

NNL_INLINE nnl_vector nnl_times_low(nnl_vector x, const nnl_pair *pairs) {
    return nnl_times(x, nnl_load_vector(pairs) & 0xFFFF);
}

NNL_INLINE nnl_vector nnl_times_high(nnl_vector x, const nnl_pair *pairs) {
    return nnl_times(x, (nnl_vector)((nnl_powers)nnl_load_vector(pairs) >> 16));
}

NNL_INLINE nnl_complex nnl_load_emphasized(const nnl_sample *x, nnl_value preemphasis) {
    const int32_t pair = NNL_SAMPLE_GAIN << 16 | (uint16_t)-preemphasis;
    const nnl_vector factors = {pair, pair, pair, pair};
    const nnl_complex z = {nnl_two_products(nnl_load_vector(x - 1), factors),
                           nnl_two_products(nnl_load_vector(x), factors)};
    return z;
}

NNL_INLINE nnl_complex nnl_load_points(const nnl_value *from) {
    const nnl_complex z = {nnl_load_vector(from), nnl_load_vector(from + 4)};
    return z;
}

NNL_INLINE void nnl_store_points(nnl_value *to, nnl_complex z) {
    memcpy(to, &z.re, sizeof z.re);
    memcpy(to + 4, &z.im, sizeof z.im);
}

NNL_INLINE nnl_complex nnl_load_across(const nnl_value *from, int point) {
    const nnl_value *re = from + point, *im = re + 4;
    const nnl_complex z = {{re[0], re[8], re[16], re[24]}, {im[0], im[8], im[16], im[24]}};
    return z;
}

NNL_INLINE void nnl_store_across(nnl_value *to, int point, nnl_complex z) {
    int lane;
    NNL_UNROLL_FOUR
    for (lane = 0; lane < NNL_WIDTH; lane++) {
        to[8 * lane + 2 * point] = z.re[lane];
        to[8 * lane + 2 * point + 1] = z.im[lane];
    }
}

NNL_INLINE nnl_complex nnl_load_listed(const nnl_value *from, const uint16_t *places) {
    const nnl_value *a = from + places[0], *b = from + places[1];
    const nnl_value *c = from + places[2], *d = from + places[3];
    const nnl_complex z = {{a[0], b[0], c[0], d[0]}, {a[1], b[1], c[1], d[1]}};
    return z;
}

NNL_INLINE nnl_powers nnl_powers_of(nnl_complex z) {
    return (nnl_powers)z.re * (nnl_powers)z.re + (nnl_powers)z.im * (nnl_powers)z.im;
}

NNL_INLINE void nnl_store_power(nnl_power *to, nnl_complex z) {
    const nnl_powers powers = nnl_powers_of(z);
    memcpy(to, &powers, sizeof powers);
}

NNL_INLINE void nnl_store_power_backwards(nnl_power *to, nnl_complex z) {
    const nnl_powers p = nnl_powers_of(z), backwards = {p[3], p[2], p[1], p[0]};
    memcpy(to - 3, &backwards, sizeof backwards);
}

#define NNL_NO_SIZE {0}
NNL_INLINE nnl_vector nnl_track_size(nnl_vector size, nnl_vector x) {
    return size | (x ^ (x >> 31));
}

NNL_INLINE int nnl_size_bits(nnl_vector size) {
    return nnl_bit_length((uint32_t)(size[0] | size[1] | size[2] | size[3]));
}

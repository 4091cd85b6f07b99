/* The primitives of nnl_fft_integer.h in four lanes, for Arm's Helium.
 *
 * Until the FFT's last pass, four points lie in memory as their real parts and then their
 * imaginary parts. That pass leaves them as (re, im) pairs, as they are with one lane. */
#include <arm_mve.h>

enum { NNL_WIDTH = 4 };
typedef int32x4_t nnl_vector;
typedef struct {
    nnl_vector re, im;
} nnl_complex;

NNL_INLINE nnl_vector nnl_times_low(nnl_vector x, const nnl_pair *pairs) {
    return vmulhq_s32(x, vshlq_n_s32(vldrwq_s32(pairs), 16));
}

NNL_INLINE nnl_vector nnl_times_high(nnl_vector x, const nnl_pair *pairs) {
    return vmulhq_s32(x, vshlltq_n_s16(vreinterpretq_s16_s32(vldrwq_s32(pairs)), 16));
}

NNL_INLINE nnl_complex nnl_load_emphasized(const nnl_sample *x, nnl_value preemphasis) {
    const int16x8_t gain = vdupq_n_s16(NNL_SAMPLE_GAIN), share = vdupq_n_s16((int16_t)preemphasis);
    const int16x8_t now = vldrhq_s16(x), before = vldrhq_s16(x - 1);
    const nnl_complex z = {vmullbq_int_s16(now, gain) - vmullbq_int_s16(before, share),
                           vmulltq_int_s16(now, gain) - vmulltq_int_s16(before, share)};
    return z;
}

NNL_INLINE nnl_complex nnl_load_points(const nnl_value *from) {
    nnl_complex z; /* in assembly, as GCC would compute the second address in a register */
    __asm__ volatile("vldrw.32 %q0, [%2]\n"
                     "vldrw.32 %q1, [%2, #16]"
                     : "=w"(z.re), "=w"(z.im)
                     : "r"(from)
                     : "memory");
    return z;
}

NNL_INLINE void nnl_store_points(nnl_value *to, nnl_complex z) {
    __asm__ volatile("vstrw.32 %q0, [%2]\n"
                     "vstrw.32 %q1, [%2, #16]"
                     :
                     : "w"(z.re), "w"(z.im), "r"(to)
                     : "memory");
}

NNL_INLINE nnl_complex nnl_load_across(const nnl_value *from, int point) {
    const uint32x4_t groups = {0, 8, 16, 24};
    const nnl_complex z = {vldrwq_gather_shifted_offset_s32(from + point, groups),
                           vldrwq_gather_shifted_offset_s32(from + point + 4, groups)};
    return z;
}

NNL_INLINE void nnl_store_across(nnl_value *to, int point, nnl_complex z) {
    const uint32x4_t groups = {0, 8, 16, 24};
    vstrwq_scatter_shifted_offset_s32(to + 2 * point, groups, z.re);
    vstrwq_scatter_shifted_offset_s32(to + 2 * point + 1, groups, z.im);
}

NNL_INLINE nnl_complex nnl_load_listed(const nnl_value *from, const uint16_t *places) {
    const nnl_complex z = {vldrwq_gather_shifted_offset_s32(from, vldrhq_u32(places)),
                           vldrwq_gather_shifted_offset_s32(from + 1, vldrhq_u32(places))};
    return z;
}

NNL_INLINE uint32x4_t nnl_powers_of(nnl_complex z) {
    const uint32x4_t re = vreinterpretq_u32_s32(z.re), im = vreinterpretq_u32_s32(z.im);
    return re * re + im * im;
}

NNL_INLINE void nnl_store_power(nnl_power *to, nnl_complex z) { vstrwq_u32(to, nnl_powers_of(z)); }

NNL_INLINE void nnl_store_power_backwards(nnl_power *to, nnl_complex z) {
    vstrwq_scatter_shifted_offset_u32(to - 3, vddupq_n_u32(3, 1), nnl_powers_of(z));
}

/* Here the size is kept as the fewest bits that any value has had to spare. */
#define NNL_NO_SIZE vdupq_n_s32(31)
NNL_INLINE nnl_vector nnl_track_size(nnl_vector size, nnl_vector x) {
    return vminq_s32(size, vclsq_s32(x));
}
NNL_INLINE int nnl_size_bits(nnl_vector size) { return 31 - vminvq_s32(31, size); }

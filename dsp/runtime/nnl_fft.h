/* The power spectrum of a real frame, by a complex FFT of half its length.
 *
 * The FFT decimates in frequency, four ways at a time. Each pass but the last divides by four,
 * so 32-bit integers cannot overflow and need no checks. The powers are in block floating point:
 * they share one exponent, which makes those of a quiet frame as accurate as those of a loud one.
 */
#ifndef NNL_FFT_H
#define NNL_FFT_H

/* Roots of unity are stored at a quarter of their size. A four-way pass has three kinds, and
 * stores a group of each kind in turn, which suits one lane and four alike. */
enum { NNL_GROUP = 4 };

typedef struct {
    int32_t points;             /* of the complex FFT: a power of two, 16 or more */
    int32_t halve_first;        /* 1 if that is no power of four, so that one pass goes two ways */
    const nnl_pair *pass_roots; /* for each pass: W^j, or groups of W^2j, W^j and W^3j */
    const nnl_pair *real_roots; /* -i exp(-i pi k / points), for k < points / 2 */
    const uint16_t *places; /* where the FFT leaves a group of bins k, and then bins points - k */
} nnl_fft;

NNL_INLINE nnl_complex nnl_complex_of(nnl_vector re, nnl_vector im) {
    const nnl_complex z = {re, im};
    return z;
}

/* a, b become a + b, a - b. */
NNL_INLINE void nnl_combine(nnl_complex *a, nnl_complex *b) {
    nnl_sum_and_difference(&a->re, &b->re);
    nnl_sum_and_difference(&a->im, &b->im);
}

/* a, b become a - i b, a + i b. */
NNL_INLINE void nnl_combine_turned(nnl_complex *a, nnl_complex *b) {
    nnl_complex x = *a, y = *b;
    nnl_sum_and_difference(&x.re, &y.im);
    nnl_sum_and_difference(&x.im, &y.re);
    *a = nnl_complex_of(x.re, y.re);
    *b = nnl_complex_of(y.im, x.im);
}

NNL_INLINE nnl_complex nnl_quartered(nnl_complex a) {
    return nnl_complex_of(nnl_quarter(a.re), nnl_quarter(a.im));
}

/* Turn one FFT into two of `half` points each. */
NNL_CALLED void nnl_radix2_pass(nnl_value *z, size_t half, const nnl_pair *roots) {
    const nnl_pair *root;
    for (root = roots; root < roots + half; root += NNL_WIDTH, z += 2 * NNL_WIDTH) {
        nnl_complex a = nnl_load_points(z), b = nnl_load_points(z + 2 * half);
        nnl_combine(&a, &b);
        nnl_store_points(z, nnl_quartered(a));
        nnl_store_points(z + 2 * half, nnl_rotated(b, root));
    }
}

/* The four-point DFT of the points at these places, in place and in bit-reversed order. */
NNL_INLINE void nnl_butterfly(nnl_value *at_a, nnl_value *at_b, nnl_value *at_c, nnl_value *at_d,
                              const nnl_pair *root) {
    nnl_complex a = nnl_load_points(at_a), c = nnl_load_points(at_c), b, d;
    nnl_combine(&a, &c);
    NNL_KEEP_ORDER();
    b = nnl_load_points(at_b);
    d = nnl_load_points(at_d);
    nnl_combine(&b, &d);
    nnl_combine(&a, &b);
    nnl_store_points(at_a, nnl_quartered(a));
    NNL_KEEP_ORDER();
    nnl_store_points(at_b, nnl_rotated(b, root));
    NNL_KEEP_ORDER();
    nnl_combine_turned(&c, &d);
    nnl_store_points(at_c, nnl_rotated(c, root + NNL_GROUP));
    NNL_KEEP_ORDER();
    nnl_store_points(at_d, nnl_rotated(d, root + 2 * NNL_GROUP));
    NNL_KEEP_ORDER();
}

/* Turn each FFT from z to `end` into four of `quarter` points each. */
NNL_CALLED void nnl_radix4_pass(nnl_value *z, const nnl_value *end, size_t quarter,
                                 const nnl_pair *roots) {
    do {
        const nnl_pair *root = roots;
        nnl_value *b = z + 2 * quarter, *c = b + 2 * quarter, *d = c + 2 * quarter;
        do {
            int i;
            NNL_UNROLL_FOUR
            for (i = 0; i < NNL_GROUP; i += NNL_WIDTH) {
                nnl_butterfly(z + 2 * i, b + 2 * i, c + 2 * i, d + 2 * i, root + i);
            }
            NNL_ADVANCE(z, 2 * NNL_GROUP);
            NNL_ADVANCE(b, 2 * NNL_GROUP);
            NNL_ADVANCE(c, 2 * NNL_GROUP);
            NNL_ADVANCE(d, 2 * NNL_GROUP);
            root += 3 * NNL_GROUP;
        } while (root != roots + 3 * quarter);
        z = d;
    } while (z != end);
}

NNL_INLINE nnl_vector nnl_store_result(nnl_value *z, int point, nnl_complex result,
                                       nnl_vector size) {
    nnl_store_across(z, point, result);
    return nnl_track_size(nnl_track_size(size, result.re), result.im);
}

/* The FFTs of four points, which need no roots. Returns the shift that suits the results. */
NNL_CALLED int nnl_last_pass(nnl_value *z, const nnl_value *end) {
    nnl_vector size = NNL_NO_SIZE;
    for (; z != end; z += 8 * NNL_WIDTH) {
        nnl_complex a = nnl_load_across(z, 0), c = nnl_load_across(z, 2), b, d;
        nnl_combine(&a, &c);
        b = nnl_load_across(z, 1);
        d = nnl_load_across(z, 3);
        nnl_combine(&b, &d);
        nnl_combine(&a, &b);
        size = nnl_store_result(z, 1, b, nnl_store_result(z, 0, a, size));
        NNL_KEEP_ORDER();
        nnl_combine_turned(&c, &d);
        size = nnl_store_result(z, 3, d, nnl_store_result(z, 2, c, size));
    }
    return nnl_shift_for(size);
}

/* From two bins of the complex FFT Z, which are mirror images, to the same two of X / 2. The
 * spectra of the even and of the odd samples are the parts of Z that are symmetric and
 * antisymmetric, and X[k] = even + W^k odd. */
NNL_INLINE void nnl_real_bins(nnl_complex *low, nnl_complex *high, const nnl_pair *root,
                              int shift) {
    const nnl_value rounding = nnl_rounding(shift);
    nnl_complex even, odd;
    nnl_combine(low, high);
    even = nnl_complex_of(nnl_quarter(low->re) + rounding, nnl_quarter(high->im) + rounding);
    odd = nnl_rotated(nnl_complex_of(high->re, low->im), root);
    nnl_combine(&even, &odd);
    *low = nnl_complex_of(nnl_shifted(even.re, shift), nnl_shifted(even.im, shift));
    *high = nnl_complex_of(nnl_shifted(odd.re, shift), nnl_shifted(odd.im, shift));
}

/* From the complex FFT in z to the powers of X / 2, but for the middle one. */
NNL_CALLED void nnl_real_powers(const nnl_fft *fft, const nnl_value *z, int shift,
                                nnl_power *power) {
    const nnl_pair *root = fft->real_roots;
    const uint16_t *places = fft->places;
    nnl_power *low = power, *high = power + fft->points;
    while (low < high) {
        int i;
        NNL_UNROLL_FOUR
        for (i = 0; i < NNL_GROUP; i += NNL_WIDTH) {
            nnl_complex a = nnl_load_listed(z, places + i);
            nnl_complex b = nnl_load_listed(z, places + NNL_GROUP + i);
            nnl_real_bins(&a, &b, root + i, shift);
            nnl_store_power(low + i, a);
            nnl_store_power_backwards(high - i, b);
            NNL_KEEP_ORDER();
        }
        NNL_ADVANCE(root, NNL_GROUP);
        NNL_ADVANCE(places, 2 * NNL_GROUP);
        NNL_ADVANCE(low, NNL_GROUP);
        NNL_ADVANCE(high, -NNL_GROUP);
    }
}

/* The power of the bin in the middle, which is its own mirror image. The FFT leaves it second. */
NNL_INLINE nnl_power nnl_middle_power(const nnl_value *z, int shift) {
    const nnl_power re = (nnl_power)nnl_shifted(z[2] / 2 + nnl_rounding(shift), shift);
    const nnl_power im = (nnl_power)nnl_shifted(z[3] / 2 + nnl_rounding(shift), shift);
    return re * re + im * im;
}

/* The frame in z (2 * points), which is lost, to `power` (points + 1). Returns a shift: the
 * powers are 4^shift times too small. */
static inline int nnl_power_spectrum(const nnl_fft *fft, nnl_value *z, nnl_power *power) {
    const nnl_value *end = z + 2 * fft->points;
    const nnl_pair *roots = fft->pass_roots;
    size_t points = (size_t)fft->points;
    int shift;
    if (fft->halve_first) {
        points /= 2;
        nnl_radix2_pass(z, points, roots);
        roots += points;
    }
    for (points /= 4; points > 1; points /= 4) {
        nnl_radix4_pass(z, end, points, roots);
        roots += 3 * points;
    }
    shift = nnl_last_pass(z, end);
    nnl_real_powers(fft, z, shift, power);
    power[fft->points / 2] = nnl_middle_power(z, shift);
    return shift;
}

#endif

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
    const uint16_t *low_bins;   /* where the FFT leaves bin k, for k < points / 2 */
    const uint16_t *high_bins;  /* and where it leaves bin points - k */
} nnl_fft;

NNL_INLINE nnl_complex nnl_complex_of(nnl_vector re, nnl_vector im) {
    const nnl_complex z = {re, im};
    return z;
}

/* a + b, a - b, a + i b, a - i b, and a / 4. */
NNL_INLINE nnl_complex nnl_plus(nnl_complex a, nnl_complex b) {
    return nnl_complex_of(a.re + b.re, a.im + b.im);
}
NNL_INLINE nnl_complex nnl_minus(nnl_complex a, nnl_complex b) {
    return nnl_complex_of(a.re - b.re, a.im - b.im);
}
NNL_INLINE nnl_complex nnl_plus_i(nnl_complex a, nnl_complex b) {
    return nnl_complex_of(a.re - b.im, a.im + b.re);
}
NNL_INLINE nnl_complex nnl_minus_i(nnl_complex a, nnl_complex b) {
    return nnl_complex_of(a.re + b.im, a.im - b.re);
}
NNL_INLINE nnl_complex nnl_quartered(nnl_complex a) {
    return nnl_complex_of(nnl_quarter(a.re), nnl_quarter(a.im));
}

/* Turn one FFT into two of `half` points each. */
NNL_OUTLINE void nnl_radix2_pass(nnl_value *z, size_t half, const nnl_pair *roots) {
    const nnl_pair *root;
    for (root = roots; root < roots + half; root += NNL_WIDTH, z += 2 * NNL_WIDTH) {
        const nnl_complex a = nnl_load_points(z), b = nnl_load_points(z + 2 * half);
        nnl_store_points(z, nnl_quartered(nnl_plus(a, b)));
        nnl_store_points(z + 2 * half, nnl_rotated(nnl_minus(a, b), root));
    }
}

/* The four-point DFT of the points at a, b, c and d, in place and in bit-reversed order. */
NNL_INLINE void nnl_butterfly(nnl_value *a, size_t apart, const nnl_pair *root) {
    nnl_value *b = nnl_pinned(a + apart), *c = nnl_pinned(b + apart), *d = nnl_pinned(c + apart);
    const nnl_complex za = nnl_load_points(a), zc = nnl_load_points(c);
    const nnl_complex ac_sum = nnl_plus(za, zc), ac_difference = nnl_minus(za, zc);
    const nnl_complex zb = nnl_load_points(b), zd = nnl_load_points(d);
    const nnl_complex bd_sum = nnl_plus(zb, zd), bd_difference = nnl_minus(zb, zd);
    nnl_store_points(a, nnl_quartered(nnl_plus(ac_sum, bd_sum)));
    nnl_store_points(b, nnl_rotated(nnl_minus(ac_sum, bd_sum), root));
    nnl_store_points(c, nnl_rotated(nnl_minus_i(ac_difference, bd_difference), root + NNL_GROUP));
    nnl_store_points(d, nnl_rotated(nnl_plus_i(ac_difference, bd_difference), root + 2 * NNL_GROUP));
}

/* Turn each FFT from z to `end` into four of `quarter` points each. */
NNL_OUTLINE void nnl_radix4_pass(nnl_value *z, const nnl_value *end, size_t quarter,
                                 const nnl_pair *roots) {
    do {
        const nnl_pair *root = roots;
        do {
            const nnl_pair *group_end = root + NNL_GROUP;
            do {
                nnl_butterfly(z, 2 * quarter, root);
                z = nnl_pinned(z + 2 * NNL_WIDTH);
                root += NNL_WIDTH;
            } while (root != group_end);
            root += 2 * NNL_GROUP;
        } while (root != roots + 3 * quarter);
        z += 6 * quarter;
    } while (z != end);
}

NNL_INLINE nnl_vector nnl_store_result(nnl_value *z, int point, nnl_complex result, nnl_vector size) {
    nnl_store_across(z, point, result);
    return nnl_track_size(nnl_track_size(size, result.re), result.im);
}

/* The FFTs of four points, which need no roots. Returns the shift that suits the results. */
NNL_OUTLINE int nnl_last_pass(nnl_value *z, const nnl_value *end) {
    nnl_vector size = {0};
    for (; z != end; z += 8 * NNL_WIDTH) {
        const nnl_complex a = nnl_load_across(z, 0), c = nnl_load_across(z, 2);
        const nnl_complex ac_sum = nnl_plus(a, c), ac_difference = nnl_minus(a, c);
        const nnl_complex b = nnl_load_across(z, 1), d = nnl_load_across(z, 3);
        const nnl_complex bd_sum = nnl_plus(b, d), bd_difference = nnl_minus(b, d);
        size = nnl_store_result(z, 0, nnl_plus(ac_sum, bd_sum), size);
        size = nnl_store_result(z, 1, nnl_minus(ac_sum, bd_sum), size);
        size = nnl_store_result(z, 2, nnl_minus_i(ac_difference, bd_difference), size);
        size = nnl_store_result(z, 3, nnl_plus_i(ac_difference, bd_difference), size);
    }
    return nnl_shift_for(size);
}

/* From the complex FFT Z to the powers of X / 2. The spectra of the even and of the odd samples
 * are the parts of Z that are symmetric and antisymmetric, and X[k] = even + W^k odd. */
NNL_OUTLINE void nnl_real_powers(const nnl_fft *fft, const nnl_value *z, int shift, nnl_power *power) {
    const nnl_value rounding = nnl_rounding(shift);
    const nnl_pair *root = fft->real_roots;
    const uint16_t *low_bin = fft->low_bins, *high_bin = fft->high_bins;
    nnl_power *low = power, *high = power + fft->points;
    for (; low < high; low += NNL_WIDTH, high -= NNL_WIDTH) {
        const nnl_complex a = nnl_load_listed(z, low_bin), b = nnl_load_listed(z, high_bin);
        const nnl_vector even_re = nnl_quarter(a.re + b.re) + rounding;
        const nnl_vector even_im = nnl_quarter(a.im - b.im) + rounding;
        const nnl_complex odd = nnl_rotated(nnl_complex_of(a.re - b.re, a.im + b.im), root);
        nnl_store_power(low, nnl_complex_of(nnl_shifted(even_re + odd.re, shift),
                                            nnl_shifted(even_im + odd.im, shift)));
        nnl_store_power_backwards(high, nnl_complex_of(nnl_shifted(even_re - odd.re, shift),
                                                       nnl_shifted(even_im - odd.im, shift)));
        root += NNL_WIDTH;
        low_bin += NNL_WIDTH;
        high_bin += NNL_WIDTH;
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

# The butterflies of the FFT, by decimation in frequency.
#
# A butterfly of radix p takes p values z[0], z[q], z[2 q], ... and replaces them with their DFT,
# whose k-th value it then multiplies by its twiddle factor, roots[k * turn].
# A pass of them splits each DFT of p q values, among the `count` at z, into p DFTs of q values.

cdef struct Complex:
    vec re
    vec im

cdef struct Root:  # a constant, the same in every lane
    real re
    real im


cdef inline Complex complex_of(vec re, vec im) noexcept nogil:
    cdef Complex z
    z.re, z.im = re, im
    return z


cdef inline Complex plus(Complex a, Complex b) noexcept nogil:
    return complex_of(a.re + b.re, a.im + b.im)


cdef inline Complex minus(Complex a, Complex b) noexcept nogil:
    return complex_of(a.re - b.re, a.im - b.im)


cdef inline Complex conjugate(Complex a) noexcept nogil:
    return complex_of(a.re, -a.im)


cdef inline Complex times_i(Complex a) noexcept nogil:
    return complex_of(-a.im, a.re)


cdef inline Complex scaled(Complex a, real factor) noexcept nogil:
    return complex_of(a.re * splat(factor), a.im * splat(factor))


cdef inline Complex times(Complex a, Root w) noexcept nogil:
    cdef vec re = splat(w.re), im = splat(w.im)
    return complex_of(a.re * re - a.im * im, a.re * im + a.im * re)


cdef inline Complex twiddled(Complex a, const Root* roots, size k, size turn) noexcept nogil:
    return a if turn == 0 else times(a, roots[k * turn])


cdef inline void butterfly_2(Complex* z, size q, const Root* roots, size turn) noexcept nogil:
    cdef Complex a = z[0], b = z[q]
    z[0] = plus(a, b)
    z[q] = twiddled(minus(a, b), roots, 1, turn)


cdef inline void butterfly_4(Complex* z, size q, const Root* roots, size turn) noexcept nogil:
    cdef Complex a = z[0], b = z[q], c = z[2 * q], d = z[3 * q]
    cdef Complex ac_sum = plus(a, c), ac_diff = minus(a, c)
    cdef Complex bd_sum = plus(b, d), bd_diff = times_i(minus(b, d))
    z[0] = plus(ac_sum, bd_sum)
    z[q] = twiddled(minus(ac_diff, bd_diff), roots, 1, turn)
    z[2 * q] = twiddled(minus(ac_sum, bd_sum), roots, 2, turn)
    z[3 * q] = twiddled(plus(ac_diff, bd_diff), roots, 3, turn)


cdef inline void butterfly_odd(
    size p, Complex* z, size q, const Root* roots, size turn, size unit, Complex* pairs
) noexcept nogil:
    """The DFT by its definition, for an odd p. roots[unit] is e^(-2 pi i / p).

    Values m and p - m meet the same cosine and opposite sines, so their sum and difference are
    kept in `pairs`, which is room for p values. So do the outputs k and p - k.
    """
    cdef Complex first = z[0], total = first, cosines, sines
    cdef size k, m, angle
    for m in range(1, p // 2 + 1):
        pairs[m] = plus(z[m * q], z[(p - m) * q])
        pairs[p - m] = minus(z[m * q], z[(p - m) * q])
        total = plus(total, pairs[m])
    z[0] = total
    for k in range(1, p // 2 + 1):
        angle = k  # k m mod p
        cosines = plus(first, scaled(pairs[1], roots[angle * unit].re))
        sines = scaled(pairs[p - 1], roots[angle * unit].im)
        for m in range(2, p // 2 + 1):
            angle += k
            if angle >= p:
                angle -= p
            cosines = plus(cosines, scaled(pairs[m], roots[angle * unit].re))
            sines = plus(sines, scaled(pairs[p - m], roots[angle * unit].im))
        z[k * q] = twiddled(plus(cosines, times_i(sines)), roots, k, turn)
        z[(p - k) * q] = twiddled(minus(cosines, times_i(sines)), roots, p - k, turn)


cdef void pass_2(Complex* z, size count, size q, const Root* roots, size stride) noexcept nogil:
    cdef size block, j
    for block in range(count // (2 * q)):
        for j in range(q):
            butterfly_2(z + 2 * q * block + j, q, roots, j * stride)


cdef void pass_4(Complex* z, size count, size q, const Root* roots, size stride) noexcept nogil:
    cdef size block, j, k, blocks = count // (4 * q)
    cdef Root twiddles[4]  # a copy, which stays in registers for all the blocks
    for block in range(blocks):
        butterfly_4(z + 4 * q * block, q, roots, 0)
    for j in range(1, q):
        for k in range(4):
            twiddles[k] = roots[k * j * stride]
        for block in range(blocks):
            butterfly_4(z + 4 * q * block + j, q, twiddles, 1)


cdef inline void pass_odd(
    size p, Complex* z, size count, size q, const Root* roots, size stride, Complex* pairs
) noexcept nogil:
    cdef size block, j
    for block in range(count // (p * q)):
        for j in range(q):
            butterfly_odd(p, z + p * q * block + j, q, roots, j * stride, q * stride, pairs)

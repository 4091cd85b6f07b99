# The real FFT of LANES frames at once, one frame in each lane: scalar code at vector speed.
# Its definition in NumPy: nnlite/reference/dsp.py.

from libc.math cimport M_PI, cos, sin

cdef struct Complex:
    vec re
    vec im


cdef inline Complex complex_of(vec re, vec im) noexcept nogil:
    cdef Complex z
    z.re, z.im = re, im
    return z


cdef inline Complex plus(Complex a, Complex b) noexcept nogil:
    return complex_of(a.re + b.re, a.im + b.im)


cdef inline Complex minus(Complex a, Complex b) noexcept nogil:
    return complex_of(a.re - b.re, a.im - b.im)


cdef inline Complex times_minus_i(Complex a) noexcept nogil:
    return complex_of(a.im, -a.re)


cdef inline Complex rotate(Complex a, const real* w) noexcept nogil:
    cdef vec re = splat(w[0]), im = splat(w[1])
    return complex_of(a.re * re - a.im * im, a.re * im + a.im * re)


cdef class FFT:
    """Tables for N real samples, which are transformed as M = N / 2 complex ones."""

    cdef size N, M
    cdef Block roots, order
    cdef size* place  # where bin k of the complex transform lands: k with its bits reversed

    def __cinit__(self, size N):
        cdef size k
        if N < 4 or N & (N - 1):
            raise ValueError("N must be a power of two, at least 4")
        self.N, self.M = N, N // 2
        self.roots = allocate(2 * N)
        self.order = allocate(self.M * (sizeof(size) // sizeof(real)))
        self.place = <size*>self.order.data
        for k in range(N):
            self.roots.data[2 * k] = cos(2 * M_PI * k / N)
            self.roots.data[2 * k + 1] = -sin(2 * M_PI * k / N)
        self.place[0] = 0
        for k in range(1, self.M):
            self.place[k] = self.place[k // 2] // 2 + k % 2 * self.M // 2

    cdef void butterflies(self, Complex* z) noexcept nogil:
        """The complex transform in place, by decimation in frequency, two levels a pass."""
        cdef size q = self.M // 4, block, j, stride
        cdef Complex ac_sum, ac_diff, bd_sum, bd_diff
        cdef Complex* p
        cdef real* w = self.roots.data
        while q >= 1:
            stride = self.N // (2 * q)
            for block in range(self.M // (4 * q)):
                for j in range(q):
                    p = z + 4 * q * block + j
                    ac_sum, ac_diff = plus(p[0], p[2 * q]), minus(p[0], p[2 * q])
                    bd_sum, bd_diff = plus(p[q], p[3 * q]), times_minus_i(minus(p[q], p[3 * q]))
                    p[0] = plus(ac_sum, bd_sum)
                    if j == 0:  # the roots are all 1
                        p[q] = minus(ac_sum, bd_sum)
                        p[2 * q] = plus(ac_diff, bd_diff)
                        p[3 * q] = minus(ac_diff, bd_diff)
                    else:
                        p[q] = rotate(minus(ac_sum, bd_sum), w + 2 * j * stride)
                        p[2 * q] = rotate(plus(ac_diff, bd_diff), w + j * stride)
                        p[3 * q] = rotate(minus(ac_diff, bd_diff), w + 3 * j * stride)
            if q == 1:
                return
            q //= 4
        for j in range(self.M // 2):  # an odd number of levels leaves one over
            ac_sum, ac_diff = plus(z[2 * j], z[2 * j + 1]), minus(z[2 * j], z[2 * j + 1])
            z[2 * j], z[2 * j + 1] = ac_sum, ac_diff

    cdef void transform(self, vec* out, vec* samples, bint power) noexcept nogil:
        """N samples, which it overwrites, to M + 1 bins: |X|^2 if `power`, else (re, im) pairs."""
        cdef Complex* z = <Complex*>samples
        cdef Complex a, b, even, odd, low, high
        cdef size k, M = self.M
        self.butterflies(z)
        for k in range(M // 2 + 1):
            # The spectra of the even and odd samples are the symmetric and antisymmetric parts.
            a, b = z[self.place[k]], z[self.place[(M - k) & (M - 1)]]
            even = complex_of((a.re + b.re) / 2, (a.im - b.im) / 2)
            odd = rotate(complex_of((a.im + b.im) / 2, (b.re - a.re) / 2), self.roots.data + 2 * k)
            low, high = plus(even, odd), minus(even, odd)
            if power:
                out[k] = low.re * low.re + low.im * low.im
                out[M - k] = high.re * high.re + high.im * high.im
            else:
                (<Complex*>out)[k] = low
                (<Complex*>out)[M - k] = complex_of(high.re, -high.im)

    def apply(self, cnp.ndarray frames, bint power):
        """frames (count, at most N samples) to (count, M + 1) powers or (count, N + 2) parts."""
        cdef size count = dim(frames, 0), length = dim(frames, 1), group, first, lanes
        cdef size width = self.M + 1 if power else self.N + 2
        if length > self.N:
            raise ValueError("the frames are longer than the FFT")
        cdef cnp.ndarray result = empty((count, width))
        cdef real* source = reading(frames, count * length)
        cdef real* target = writing(result, count * width)
        cdef Block work = allocate(self.N * LANES), out = allocate(width * LANES)
        with nogil:
            mode = flush_subnormals()
            for group in range(vectors(count)):
                first, lanes = group * LANES, min(<size>LANES, count - group * LANES)
                memset(work.data, 0, self.N * sizeof(vec))
                transpose(work.data, LANES, source + first * length, length, lanes, length, False)
                self.transform(<vec*>out.data, <vec*>work.data, power)
                transpose(target + first * width, width, out.data, LANES, width, lanes, False)
            restore_mode(mode)
        return result

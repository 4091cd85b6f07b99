# The real FFT of LANES frames at once, one frame in each lane: scalar code at vector speed.
# It is Cooley and Tukey's, with mixed radices. Its definition in NumPy: nnlite/reference/dsp.py.

from libc.math cimport M_PI, cos, sin

cdef enum:
    LARGEST_FFT = 1 << 24
    MOST_RADICES = 24
    CACHED_BYTES = 16384  # of complex values, which stay in the first-level cache between passes


@cython.final
cdef class FFT:
    """Tables for the DFT of N real samples, which is found from that of M complex ones.

    For an even N, each two samples make one complex value, so M = N / 2. Otherwise M = N.
    """

    cdef size N, M
    cdef size bins                    # of the result: N / 2 + 1
    cdef size room                    # the vecs that `transform` works in
    cdef size radices[MOST_RADICES]   # the factors of M, ascending; each is one pass
    cdef size passes
    cdef Block tables, indices        # hold the next three
    cdef Root* roots                  # (M) e^(-2 pi i k / M)
    cdef Root* odd_factors            # (M / 2 + 1) e^(-2 pi i k / N) / 2i; see `separate`
    cdef size* place                  # (M + 1) where the passes leave bin k mod M

    def __cinit__(self, size N):
        if not 4 <= N <= LARGEST_FFT:
            raise ValueError("the size of the FFT is out of range")
        cdef size k, M = N // 2 if N % 2 == 0 else N
        self.N, self.M, self.bins = N, M, N // 2 + 1
        radices = factorize(M)
        self.passes = len(radices)
        for k in range(self.passes):
            self.radices[k] = radices[k]
        self.room = 2 * (M + max(radices))
        self.tables, self.indices = allocate(2 * (M + M // 2 + 1)), allocate_indices(M + 1)
        self.roots = <Root*>self.tables.data
        self.odd_factors = self.roots + M
        self.place = <size*>self.indices.data
        for k in range(M):
            self.roots[k] = Root(cos(2 * M_PI * k / M), -sin(2 * M_PI * k / M))
        for k in range(M // 2 + 1):
            self.odd_factors[k] = Root(-sin(2 * M_PI * k / N) / 2, -cos(2 * M_PI * k / N) / 2)
        for k in range(M + 1):
            self.place[k] = self.digits_reversed(k % M)

    cdef size digits_reversed(self, size k) noexcept:
        cdef size i, result = 0
        for i in range(self.passes):
            result = result * self.radices[i] + k % self.radices[i]
            k //= self.radices[i]
        return result

    cdef void one_pass(
        self, size radix, Complex* z, size count, size length, Complex* spare
    ) noexcept nogil:
        """Split each DFT of `length`, among `count` values, into `radix` shorter ones."""
        cdef size q = length // radix, stride = self.M // length
        cdef Complex few[5]  # with this and a constant radix, the compiler unrolls the butterfly
        if radix == 2:
            pass_2(z, count, q, self.roots, stride)
        elif radix == 3:
            pass_odd(3, z, count, q, self.roots, stride, few)
        elif radix == 4:
            pass_4(z, count, q, self.roots, stride)
        elif radix == 5:
            pass_odd(5, z, count, q, self.roots, stride, few)
        else:
            pass_odd(radix, z, count, q, self.roots, stride, spare)

    cdef void all_passes(self, size first, Complex* z, size count, Complex* spare) noexcept nogil:
        """The complex DFT of `count` values in place, by the passes from the `first` on."""
        cdef size i, part, length = count
        for i in range(first, self.passes):
            self.one_pass(self.radices[i], z, count, length, spare)
            length //= self.radices[i]
            if count * sizeof(Complex) > CACHED_BYTES:  # finish each part while it is in the cache
                for part in range(self.radices[i]):
                    self.all_passes(i + 1, z + part * length, length, spare)
                return

    cdef void transform(self, vec* out, vec* samples, bint power) noexcept nogil:
        """N samples to the bins: |X|^2 if `power`, else (re, im) pairs.

        The samples begin an array of `room` vecs, which is overwritten.
        """
        cdef Complex* z = <Complex*>samples
        cdef size k
        if self.N % 2 == 0:
            self.all_passes(0, z, self.M, z + self.M)
            self.separate(out, z, power)
        else:
            for k in reversed(range(self.N)):
                z[k] = complex_of(samples[k], splat(0))
            self.all_passes(0, z, self.M, z + self.M)
            for k in range(self.bins):
                write_bin(out, k, z[self.place[k]], power)

    cdef inline void separate(self, vec* out, const Complex* z, bint power) noexcept nogil:
        """From Z, the DFT of even samples + i odd samples, to the DFT of all the samples:

        X[k] = (Z[k] + Z*[M - k]) / 2 + e^(-2 pi i k / N) (Z[k] - Z*[M - k]) / 2i
        """
        cdef Complex a, b, even, odd
        cdef size k, M = self.M
        cdef size* place = self.place
        cdef Root* odd_factors = self.odd_factors
        for k in range(M // 2 + 1):
            a, b = z[place[k]], conjugate(z[place[M - k]])
            even, odd = scaled(plus(a, b), 0.5), times(minus(a, b), odd_factors[k])
            write_bin(out, k, plus(even, odd), power)
            write_bin(out, M - k, conjugate(minus(even, odd)), power)

    def apply(self, cnp.ndarray frames, bint power):
        """frames (count, at most N samples) to (count, bins) powers or (count, 2 bins) parts."""
        cdef size count = dim(frames, 0), length = dim(frames, 1), group, first, lanes
        cdef size width = self.bins if power else 2 * self.bins
        if length > self.N:
            raise ValueError("the frames are longer than the FFT")
        cdef cnp.ndarray result = empty((count, width))
        cdef real* source = reading(frames, count * length)
        cdef real* target = writing(result, count * width)
        cdef Block work = allocate(self.room * LANES), out = allocate(width * LANES)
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


cdef inline void write_bin(vec* out, size k, Complex x, bint power) noexcept nogil:
    if power:
        out[k] = x.re * x.re + x.im * x.im
    else:
        (<Complex*>out)[k] = x


cdef list factorize(size n):
    """Fours and primes whose product is n, ascending: the last pass needs no twiddle factors."""
    cdef list factors = []
    cdef size p = 2
    while n % 4 == 0:
        factors.append(4)
        n //= 4
    while n > 1:
        if n % p == 0:
            factors.append(p)
            n //= p
        else:
            p += 1
    return sorted(factors)

# From samples to mel powers and cepstra, one frame in each lane.
# The same stages in NumPy: nnlite/reference/dsp.py.


cdef void emphasize(
    real* y, const real* x, size n, size begin, size count, real coefficient
) noexcept nogil:
    """y = x[t] - coefficient x[t - 1] for `count` t from `begin`; 0 outside the n samples."""
    cdef size low = max(begin, 1), high = min(begin + count, n)  # the t that have both samples
    cdef size j, inner = high - low
    if begin < 1 or high < begin + count:
        memset(y, 0, count * sizeof(real))
        if begin <= 0 < high:
            y[-begin] = x[0]
    for j in range(vectors(inner)):
        put(y + low - begin, j, inner,
            fma(splat(-coefficient), get(x + low - 1, j, inner), get(x + low, j, inner)))


def preemphasis(cnp.ndarray x, real coefficient):
    cdef size n = count_of(x)
    cdef cnp.ndarray y = empty((n,))
    emphasize(writing(y, n), reading(x, n), n, 0, n, coefficient)
    return y


cdef inline vec floored_log(vec x, real floor) noexcept nogil:
    return log(vmax(splat(floor), x))


def logarithm(cnp.ndarray x, real floor):
    cdef size j, n = count_of(x)
    cdef cnp.ndarray y = empty_like(x)
    cdef real* x_data = reading(x, n)
    cdef real* y_data = writing(y, n)
    with nogil:
        for j in range(vectors(n)):
            put(y_data, j, n, floored_log(get(x_data, j, n), floor))
    return y


cdef struct Span:
    size low       # a row's first column that is not zero
    size high      # and the one after its last
    bint constant  # all the values between are equal, as in the row that sums the energy


cdef enum:
    BLOCK = 6  # rows that share their loads of x


cdef inline vec dot(const real* w, const vec* x, size n) noexcept nogil:
    """The sum of w[k] x[k], or of x[k] if w is NULL."""
    cdef vec sums[4]  # several, so that none waits for its last addition
    cdef size i, k = 0
    for i in range(4):
        sums[i] = splat(0)
    while k + 4 <= n:
        for i in range(4):
            sums[i] += x[k + i] if w == NULL else splat(w[k + i]) * x[k + i]
        k += 4
    for i in range(3):
        if k + i < n:
            sums[i] += x[k + i] if w == NULL else splat(w[k + i]) * x[k + i]
    return (sums[0] + sums[1]) + (sums[2] + sums[3])


cdef inline void block_of_dots(
    vec* out, const real* w, size row, const vec* x, size n
) noexcept nogil:
    """`dot` for BLOCK rows of w, which are `row` apart."""
    cdef vec sums[BLOCK]
    cdef size i, k
    for i in range(BLOCK):
        sums[i] = splat(0)
    for k in range(n):
        for i in range(BLOCK):
            sums[i] += splat(w[i * row + k]) * x[k]
    for i in range(BLOCK):
        out[i] = sums[i]


@cython.final
cdef class Filters:
    """A matrix (outputs, inputs) that skips each row's leading and trailing zeros.

    It is the mel filterbank, whose rows are narrow triangles, and the DCT.
    """

    cdef size outputs, inputs
    cdef Block weights, spans
    cdef Span* span

    def __cinit__(self, cnp.ndarray matrix):
        cdef size m, k, low, high, outputs = dim(matrix, 0), inputs = dim(matrix, 1)
        cdef real* w = reading(matrix, outputs * inputs)
        self.outputs, self.inputs = outputs, inputs
        self.weights = allocate(outputs * inputs)
        self.spans = allocate(outputs * (sizeof(Span) // sizeof(real)))
        self.span = <Span*>self.spans.data
        copy(self.weights.data, w, outputs * inputs)
        for m in range(outputs):
            low, high = 0, inputs
            while low < high and w[m * inputs + low] == 0:
                low += 1
            while low < high and w[m * inputs + high - 1] == 0:
                high -= 1
            self.span[m] = Span(low, high, low < high)
            for k in range(low, high):
                if w[m * inputs + k] != w[m * inputs + low]:
                    self.span[m].constant = False

    cdef void weigh(self, vec* out, const vec* x) noexcept nogil:
        """out = the matrix times x. Loads set the pace, so two kinds of row have their own loop."""
        cdef size m = 0, low, count
        cdef real* w
        while m < self.outputs:
            low, count = self.span[m].low, self.span[m].high - self.span[m].low
            w = self.weights.data + m * self.inputs + low
            if self.begins_block(m):
                block_of_dots(out + m, w, self.inputs, x + low, count)
                m += BLOCK
            elif self.span[m].constant:
                out[m] = splat(w[0]) * dot(NULL, x + low, count)
                m += 1
            else:
                out[m] = dot(w, x + low, count)
                m += 1

    cdef inline bint begins_block(self, size m) noexcept nogil:
        """Whether BLOCK rows from m have the same span, as the DCT's do."""
        cdef size i
        if m + BLOCK > self.outputs:
            return False
        for i in range(m + 1, m + BLOCK):
            if self.span[i].low != self.span[m].low or self.span[i].high != self.span[m].high:
                return False
        return True

    def apply(self, cnp.ndarray rows):
        """(count, inputs) to (count, outputs)."""
        cdef size count = dim(rows, 0), I = self.inputs, O = self.outputs, group, first, lanes
        cdef cnp.ndarray result = empty((count, O))
        cdef real* source = reading(rows, count * I)
        cdef real* target = writing(result, count * O)
        cdef Block x = allocate_zeros(I * LANES), out = allocate(O * LANES)
        with nogil:
            mode = flush_subnormals()
            for group in range(vectors(count)):
                first, lanes = group * LANES, min(<size>LANES, count - group * LANES)
                transpose(x.data, LANES, source + first * I, I, lanes, I, False)
                self.weigh(<vec*>out.data, <vec*>x.data)
                transpose(target + first * O, O, out.data, LANES, O, lanes, False)
            restore_mode(mode)
        return result


@cython.final
cdef class Analyzer:
    """The stages fused, so that a frame never leaves the cache: pre-emphasis, window, FFT, power
    and filters; then, if there is a `dct`, log and DCT."""

    cdef readonly size length, hop, outputs
    cdef real coefficient, floor
    cdef Block window
    cdef FFT fft
    cdef Filters filters, dct

    def __cinit__(
        self, real coefficient, cnp.ndarray window, size hop, FFT fft not None,
        Filters filters not None, real floor, Filters dct,
    ):
        self.length, self.hop = count_of(window), hop
        self.coefficient, self.floor = coefficient, floor
        if not 0 < self.length <= fft.N or not 0 < hop < 1 << 24 or filters.inputs != fft.bins:
            raise ValueError("the window, the hop, the FFT and the filters do not fit together")
        if dct is not None and dct.inputs != filters.outputs:
            raise ValueError("the filters and the DCT do not fit together")
        self.window = allocate_zeros(padded(self.length))
        copy(self.window.data, reading(window, self.length), self.length)
        self.fft, self.filters, self.dct = fft, filters, dct
        self.outputs = filters.outputs if dct is None else dct.outputs

    cdef void cut_frames(self, vec* frames, const real* signal) noexcept nogil:
        """Lane f of frames[t] = window[t] signal[f hop + t], then zeros up to the FFT's size.

        It reads whole vecs: up to LANES - 1 values past the last frame, which it does not use.
        """
        cdef vec block[LANES]
        cdef vec* window = <vec*>self.window.data
        cdef size j, f, hop = self.hop, length = self.length
        for j in range(vectors(length)):
            for f in range(LANES):
                block[f] = window[j] * load(signal + f * hop + j * LANES, LANES)
            transpose_lanes(block)
            for f in range(LANES):
                frames[j * LANES + f] = block[f]
        memset(frames + length, 0, (self.fft.N - length) * sizeof(vec))

    def apply(self, cnp.ndarray samples, size start, cnp.ndarray result):
        """Fill the first columns of `result` (frames, width). Frame 0 begins at sample `start`."""
        cdef size n = count_of(samples), count = dim(result, 0), width = dim(result, 1)
        cdef size span = (LANES - 1) * self.hop + padded(self.length), group, first, m
        if width < self.outputs or not -(1 << 30) < start < 1 << 30:
            raise ValueError("the result is too narrow, or the start is out of range")
        cdef real* x = reading(samples, n)
        cdef real* target = writing(result, count * width)
        # The stages take turns at two arrays, so that everything fits the first-level cache.
        cdef size room = max(padded(self.fft.room), self.filters.outputs + self.outputs)
        cdef Block one = allocate(max(span, self.fft.bins * LANES)), other = allocate(room * LANES)
        cdef real* signal = one.data
        cdef vec* frames = <vec*>other.data
        cdef vec* powers = <vec*>one.data
        cdef vec* bands = <vec*>other.data
        cdef vec* out = bands if self.dct is None else bands + self.filters.outputs
        with nogil:
            mode = flush_subnormals()
            for group in range(vectors(count)):
                first = group * LANES
                emphasize(signal, x, n, start + first * self.hop, span, self.coefficient)
                self.cut_frames(frames, signal)
                self.fft.transform(powers, frames, True)
                self.filters.weigh(bands, powers)
                if self.dct is not None:
                    for m in range(self.filters.outputs):
                        bands[m] = floored_log(bands[m], self.floor)
                    self.dct.weigh(out, bands)
                transpose(target + first * width, width, <real*>out, LANES,
                          self.outputs, min(<size>LANES, count - first), False)
            restore_mode(mode)

# Convolutions over time and frequency. Equations: reference/convolution.py.
#
# An output is a Dense of one patch of the input: `taps` frames, and of each a segment of
# neighbouring values. The kernel works on a run of steps at one position along the frame. Their
# segments form a narrow strip of the input. Once that is copied out, each patch is contiguous and
# starts a fixed distance after the one before, so the patches are the overlapping rows of a matrix.

cdef enum:
    LARGEST_STEP = 1 << 30  # keeps the products of two sizes from overflowing


cdef struct Strip:
    # One segment of each frame of a sequence. Frames outside 0..length count as zeros.
    real* data
    size length
    size width  # from one frame to the next
    size segment


cdef inline void read_strip(
    Strip strip, size first, size step, size count, real* target, size target_step
) noexcept nogil:
    """Copy the segments of the frames first, first + step, ... to rows `target_step` apart."""
    cdef size i, j, frame
    cdef vec values
    for j in range(vectors(strip.segment)):
        for i in range(count):
            frame = first + i * step
            values = splat(0)
            if 0 <= frame < strip.length:
                values = get(strip.data + frame * strip.width, j, strip.segment)
            put(target + i * target_step, j, strip.segment, values)


cdef inline void add_to_strip(
    Strip strip, size first, size step, size count, const real* source, size source_step
) noexcept nogil:
    """The backward pass of read_strip."""
    cdef size i, frame
    for i in range(count):
        frame = first + i * step
        if 0 <= frame < strip.length:
            add_to(strip.data + frame * strip.width, source + i * source_step, strip.segment)


cdef check_sizes(size left, size right, size part, size parts):
    if min(left, right) < 0 or max(left, right) > LARGEST_STEP:
        raise ValueError("the padding is out of range")
    if not 0 <= part < parts <= LARGEST_STEP:
        raise ValueError("there is no such part")


@cython.final
cdef class Convolution:
    """A Dense whose inputs are (taps, segment), slid over x (B, T, width).

    Tap k of output step t is the frame t * stride + k * dilation - left. Its segment for position
    p starts at p * shift. The output is (B, steps, P positions, O).
    """

    cdef Dense dense
    cdef size taps, segment, stride, dilation, shift

    def __cinit__(self, Dense dense not None, size taps, size stride, size dilation, size shift):
        if min(taps, stride, dilation, shift) < 1 or max(stride, dilation) > LARGEST_STEP:
            raise ValueError("a size is out of range")
        if dense.I % taps:
            raise ValueError("the weights do not divide into taps")
        self.dense, self.taps, self.segment = dense, taps, dense.I // taps
        self.stride, self.dilation, self.shift = stride, dilation, shift

    cdef size positions(self, size width) except -1:
        if width < self.segment:
            raise ValueError("the frames are narrower than the weights")
        return (width - self.segment) // self.shift + 1

    cdef size steps(self, size length, size padding) noexcept nogil:
        """How many output steps a sequence gives."""
        cdef size spare = length + padding - (self.taps - 1) * self.dilation - 1
        if length == 0 or spare < 0:
            return 0
        return spare // self.stride + 1

    cdef inline Matrix patches(
        self, Strip strip, size first, size count, real* scratch
    ) noexcept nogil:
        """The patches (count, I) of steps whose first frame is `first`, with the least copying."""
        cdef size k, segment = self.segment, I = self.dense.I
        cdef size frames = (count - 1) * self.stride + self.taps
        if self.dilation > 1 or self.stride > self.taps:  # a patch's frames have gaps between them
            for k in range(self.taps):
                read_strip(strip, first + k * self.dilation, self.stride, count,
                           scratch + k * segment, I)
            return rows_of(scratch, I)
        cdef bint contiguous = self.taps == 1 or segment == strip.width
        if contiguous and 0 <= first and first + frames <= strip.length:
            return rows_of(strip.data + first * strip.width, self.stride * strip.width)
        read_strip(strip, first, 1, frames, scratch, segment)
        return rows_of(scratch, self.stride * segment)

    def forward(
        self, cnp.ndarray x, cnp.ndarray y, cnp.ndarray lengths, size left, size right,
        size part, size parts,
    ):
        """Write this thread's part of y: every `parts`-th run. y is zero past each end."""
        check_sizes(left, right, part, parts)
        cdef size B = dim(x, 0), T = dim(x, 1), width = dim(x, 2), O = self.dense.O
        cdef size steps = self.steps(T, left + right), P = self.positions(width)
        cdef real* x_data = reading(x, B * T * width)
        cdef real* y_data = writing(y, B * steps * P * O)
        cdef size* length = indices(lengths, B, 0, T)
        cdef size run = RUN if P == 1 else RUN // 2  # a run's frames stay in the cache for all P
        cdef Block scratch = allocate(min(run, steps) * self.dense.I)
        cdef size b, t, p, end, count, runs = 0
        cdef Strip strip
        cdef Matrix patches
        cdef real* y_steps
        with nogil:
            mode = flush_subnormals()
            for b in range(B):
                y_steps = y_data + b * steps * P * O
                end = self.steps(length[b], left + right)
                t = 0
                while t < end:
                    count = min(run, end - t)
                    if runs % parts == part:
                        for p in range(P):
                            strip = Strip(x_data + b * T * width + p * self.shift, length[b], width,
                                          self.segment)
                            patches = self.patches(strip, t * self.stride - left, count,
                                                   scratch.data)
                            self.dense.forward_rows(count, patches,
                                                    rows_of(y_steps + (t * P + p) * O, P * O))
                    t += count
                    runs += 1
                if b % parts == part:
                    memset(y_steps + end * P * O, 0, (steps - end) * P * O * sizeof(real))
            restore_mode(mode)

    def backward(
        self, cnp.ndarray x, cnp.ndarray dy, cnp.ndarray dx, cnp.ndarray lengths,
        size left, size right, size part, size parts,
    ):
        """For every `parts`-th sequence, write dx unless it is None; return their dW and db."""
        check_sizes(left, right, part, parts)
        cdef size B = dim(x, 0), T = dim(x, 1), width = dim(x, 2)
        cdef size I = self.dense.I, O = self.dense.O
        cdef size steps = self.steps(T, left + right), P = self.positions(width)
        cdef real* x_data = reading(x, B * T * width)
        cdef real* dy_data = reading(dy, B * steps * P * O)
        cdef real* dx_data = NULL if dx is None else writing(dx, B * T * width)
        cdef size* length = indices(lengths, B, 0, T)
        cdef size run = RUN if P == 1 else RUN // 2
        cdef Block scratch = allocate(min(run, steps) * I)
        cdef real* dpatches = NULL if dx is None else scratch.data  # once dW has used the patches
        cdef DenseGradients gradients = DenseGradients(self.dense)
        cdef size b = part, t, p, k, end, count, first, place
        cdef Strip strip
        with nogil:
            mode = flush_subnormals()
            while b < B:
                if dx_data != NULL:
                    memset(dx_data + b * T * width, 0, T * width * sizeof(real))
                end = self.steps(length[b], left + right)
                t = 0
                while t < end:
                    count = min(run, end - t)
                    first = t * self.stride - left
                    for p in range(P):
                        place = b * T * width + p * self.shift
                        strip = Strip(x_data + place, length[b], width, self.segment)
                        gradients.add_rows(
                            count, self.patches(strip, first, count, scratch.data),
                            rows_of(dy_data + ((b * steps + t) * P + p) * O, P * O), dpatches,
                        )
                        if dx_data != NULL:
                            strip.data = dx_data + place
                            for k in range(self.taps):
                                add_to_strip(strip, first + k * self.dilation, self.stride, count,
                                             dpatches + k * self.segment, I)
                    t += count
                b += parts
            restore_mode(mode)
        return gradients.result()

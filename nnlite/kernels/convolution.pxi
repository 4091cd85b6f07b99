# Convolutions over time and frequency. Equations: reference/convolution.py.
#
# An output is a Dense of one patch of the input: `taps` frames, and of each a segment of
# neighbouring values. The patches are copied into rows, RUN of them at a time, so that the copy
# never leaves the cache. A frame outside its sequence counts as zeros; that is the padding.

cdef enum:
    LARGEST_STEP = 1 << 30  # keeps the products of two sizes from overflowing


cdef class Convolution:
    """A Dense whose inputs are (taps, segment), slid over x (B, T, width).

    Tap k of output step t is the frame t * stride + k * dilation - left. Its segment for position
    p starts at p * shift. The output is (B, steps, positions * O).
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

    cdef void move_patches(
        self, real* patches, size first, size count, real* x, size length, size width, size left,
        bint backward,
    ) noexcept nogil:
        """Copy `count` patches of one sequence x (length, width) into rows, from patch `first` on.

        If `backward`, add the rows to their places in x instead.
        """
        cdef size P = (width - self.segment) // self.shift + 1
        cdef size I = self.dense.I, segment = self.segment, shift = self.shift
        cdef size t = first // P, p = first % P, done = 0, here, k, frame, i
        cdef real* row
        cdef real* source
        while done < count:
            here = min(P - p, count - done)  # the patches of step t
            for k in range(self.taps):
                frame = t * self.stride + k * self.dilation - left
                row = patches + done * I + k * segment
                if 0 <= frame < length:
                    source = x + frame * width + p * shift
                    if backward:
                        add_segments(source, shift, row, I, here, segment)
                    else:
                        copy_segments(row, I, source, shift, here, segment)
                elif not backward:
                    for i in range(here):
                        memset(row + i * I, 0, segment * sizeof(real))
            done += here
            t += 1
            p = 0

    def forward(
        self, cnp.ndarray x, cnp.ndarray y, cnp.ndarray lengths, size left, size right,
        size part, size parts,
    ):
        """Write this thread's part of y: every `parts`-th run. y is zero past each end."""
        check_sizes(left, right, part, parts)
        cdef size B = dim(x, 0), T = dim(x, 1), width = dim(x, 2)
        cdef size steps = self.steps(T, left + right)
        cdef size P = self.positions(width), I = self.dense.I, O = self.dense.O
        cdef real* x_data = reading(x, B * T * width)
        cdef real* y_data = writing(y, B * steps * P * O)
        cdef size* length = indices(lengths, B, 0, T)
        cdef Block patches = allocate(min(<size>RUN, steps * P) * I)
        cdef size b, first, count, total, run = 0
        cdef real* y_row
        with nogil:
            mode = flush_subnormals()
            for b in range(B):
                y_row = y_data + b * steps * P * O
                total = self.steps(length[b], left + right) * P
                first = 0
                while first < total:
                    count = min(<size>RUN, total - first)
                    if run % parts == part:
                        self.move_patches(patches.data, first, count, x_data + b * T * width,
                                          length[b], width, left, False)
                        self.dense.forward_rows(count, rows_of(patches.data, I), y_row + first * O)
                    first += count
                    run += 1
                if b % parts == part:
                    memset(y_row + total * O, 0, (steps * P - total) * O * sizeof(real))
            restore_mode(mode)

    def backward(
        self, cnp.ndarray x, cnp.ndarray dy, cnp.ndarray dx, cnp.ndarray lengths,
        size left, size right, size part, size parts,
    ):
        """For every `parts`-th sequence, write dx unless it is None; return their dW and db."""
        check_sizes(left, right, part, parts)
        cdef size B = dim(x, 0), T = dim(x, 1), width = dim(x, 2)
        cdef size steps = self.steps(T, left + right)
        cdef size P = self.positions(width), I = self.dense.I, O = self.dense.O
        cdef real* x_data = reading(x, B * T * width)
        cdef real* dy_data = reading(dy, B * steps * P * O)
        cdef real* dx_data = NULL if dx is None else writing(dx, B * T * width)
        cdef size* length = indices(lengths, B, 0, T)
        cdef Block patches = allocate(min(<size>RUN, steps * P) * I)
        cdef real* dpatches = NULL if dx is None else patches.data  # once dW has used them
        cdef DenseGradients gradients = DenseGradients(self.dense)
        cdef size b = part, first, count, total
        with nogil:
            mode = flush_subnormals()
            while b < B:
                if dx_data != NULL:
                    memset(dx_data + b * T * width, 0, T * width * sizeof(real))
                total = self.steps(length[b], left + right) * P
                first = 0
                while first < total:
                    count = min(<size>RUN, total - first)
                    self.move_patches(patches.data, first, count, x_data + b * T * width,
                                      length[b], width, left, False)
                    gradients.add_rows(count, rows_of(patches.data, I),
                                       dy_data + (b * steps * P + first) * O, dpatches)
                    if dx_data != NULL:
                        self.move_patches(dpatches, first, count, dx_data + b * T * width,
                                          length[b], width, left, True)
                    first += count
                b += parts
            restore_mode(mode)
        return gradients.result()


cdef check_sizes(size left, size right, size part, size parts):
    if min(left, right) < 0 or max(left, right) > LARGEST_STEP:
        raise ValueError("the padding is out of range")
    if not 0 <= part < parts <= LARGEST_STEP:
        raise ValueError("there is no such part")


cdef inline void copy_segments(
    real* target, size target_step, const real* source, size source_step, size count, size n
) noexcept nogil:
    cdef size i
    for i in range(count):
        copy(target + i * target_step, source + i * source_step, n)


cdef inline void add_segments(
    real* target, size target_step, const real* source, size source_step, size count, size n
) noexcept nogil:
    cdef size i
    for i in range(count):
        add_to(target + i * target_step, source + i * source_step, n)

# Memory for the kernels: aligned to cache lines, and recycled.
#
# A training step allocates the same large arrays as the step before. malloc hands those back to
# the system in between, and touching fresh pages costs as much as the arithmetic on them. So the
# last few large blocks are kept. The GIL guards the list.

cdef enum:
    LINE = 64
    SPARES = 64
    LARGE_BYTES = 1 << 15
    SPARE_BYTES = 1 << 28

cdef struct Allocation:
    void* memory
    size capacity

cdef Allocation spares[SPARES]  # oldest first
cdef size spare_count = 0
cdef size spare_bytes = 0


cdef Allocation take_spare(size index) noexcept:
    global spare_count, spare_bytes
    cdef Allocation spare = spares[index]
    cdef size i
    spare_count -= 1
    spare_bytes -= spare.capacity
    for i in range(index, spare_count):
        spares[i] = spares[i + 1]
    return spare


@cython.final
@cython.freelist(16)
cdef class Block:
    """Uninitialised reals."""

    cdef Allocation own
    cdef real* data

    def __dealloc__(self):
        global spare_count, spare_bytes
        if not LARGE_BYTES <= self.own.capacity <= SPARE_BYTES // 2:
            free(self.own.memory)
            return
        while spare_count == SPARES or spare_bytes + self.own.capacity > SPARE_BYTES:
            free(take_spare(0).memory)
        spares[spare_count] = self.own
        spare_count += 1
        spare_bytes += self.own.capacity


cdef Block allocate(size count):
    cdef Block block = Block.__new__(Block)
    cdef size i, need = count * sizeof(real) + LINE
    if not 0 <= count < (<size>1) << (8 * sizeof(size) - 5):
        raise MemoryError()
    if need >= LARGE_BYTES:
        for i in reversed(range(spare_count)):
            if need <= spares[i].capacity <= need + need // 2:
                block.own = take_spare(i)
                break
    if block.own.memory == NULL:
        block.own.memory = malloc(need)
        if block.own.memory == NULL:
            raise MemoryError()
        block.own.capacity = need
    block.data = <real*>((<size_t>block.own.memory + LINE - 1) // LINE * LINE)
    return block


cdef Block allocate_zeros(size count):
    cdef Block block = allocate(count)
    memset(block.data, 0, count * sizeof(real))
    return block


cdef Block allocate_indices(size count):
    """Room for `count` values of the type `size`."""
    return allocate(count * (sizeof(size) // sizeof(real)))


cdef inline size spread_row(size n) noexcept nogil:
    """A row step for n reals, of an odd number of cache lines: such rows use the whole cache."""
    cdef size per_line = LINE // sizeof(real)
    cdef size lines = (n + per_line - 1) // per_line
    return (lines | 1) * per_line


cdef cnp.ndarray new_array(int ndim, cnp.npy_intp* dims):
    cdef double count = 1
    cdef int axis
    for axis in range(ndim):
        count *= dims[axis]
    if count * sizeof(real) < LARGE_BYTES or count > 1e15:  # NumPy refuses the impossible
        return cnp.PyArray_SimpleNew(ndim, dims, REAL)
    cdef Block block = allocate(<size>count)
    cdef cnp.ndarray array = cnp.PyArray_SimpleNewFromData(ndim, dims, REAL, block.data)
    cnp.set_array_base(array, block)
    return array


cpdef cnp.ndarray empty(tuple shape):
    """Like numpy.empty, in this module's precision, on a Block."""
    cdef cnp.npy_intp dims[32]
    cdef size axis
    if shape is None or len(shape) > 32:
        raise ValueError("a kernel takes at most 32 dimensions")
    for axis in range(len(shape)):
        dims[axis] = shape[axis]
    return new_array(len(shape), dims)


cdef inline cnp.ndarray empty_like(cnp.ndarray x):
    return new_array(cnp.PyArray_NDIM(x), cnp.PyArray_DIMS(x))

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
        for i in range(spare_count - 1, -1, -1):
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


cpdef cnp.ndarray empty(tuple shape):
    """Like numpy.empty, in this module's precision, on a Block."""
    cdef cnp.npy_intp dims[32]
    cdef size i
    cdef double count = 1
    if shape is None or len(shape) > 32:
        raise ValueError("a kernel takes at most 32 dimensions")
    for i in range(len(shape)):
        dims[i] = shape[i]
        count *= dims[i]
    if count * sizeof(real) < LARGE_BYTES or count > 1e15:
        return cnp.PyArray_EMPTY(len(shape), dims, REAL, 0)
    cdef Block block = allocate(<size>count)
    cdef cnp.ndarray array = cnp.PyArray_SimpleNewFromData(len(shape), dims, REAL, block.data)
    cnp.set_array_base(array, block)
    return array

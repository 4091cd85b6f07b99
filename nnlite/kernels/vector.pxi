# What every kernel stands on: the vector type of simd.h, and checked access to NumPy arrays.
#
# Cython takes `vec` for a plain number and passes its operators through to C, where it is
# LANES numbers at once. So `h = o * tanh(c)` in a kernel is vector code.

cimport cython
cimport numpy as cnp
from libc.stdint cimport uint32_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset

cnp.import_array()

ctypedef Py_ssize_t size

cdef extern from "simd.h" nogil:
    ctypedef double real  # C decides: float or double
    ctypedef float vec
    enum: LANES

    vec splat(real x)
    vec load(const real* p, size n)
    void store(real* p, size n, vec x)
    vec if_less(vec a, vec b, vec yes, vec no)
    vec vmax(vec bound, vec x)
    vec vmin(vec bound, vec x)
    vec vabs(vec x)
    vec fma "vfma"(vec a, vec b, vec c)
    vec bitwise_or(vec a, vec b)
    vec sqrt "vsqrt"(vec x)
    real lane_sum(vec x)
    void prefetch(const real* p, size n)
    void transpose_lanes(vec* v)
    uint64_t flush_subnormals()
    void restore_mode(uint64_t mode)

cdef extern from "elementary.h" nogil:
    vec exp "vexp"(vec x)
    vec log "vlog"(vec x)
    vec sigmoid "vsigmoid"(vec x)
    vec tanh "vtanh"(vec x)

cdef int REAL = cnp.NPY_FLOAT32 if sizeof(real) == 4 else cnp.NPY_FLOAT64


cdef inline size vectors(size n) noexcept nogil:
    """How many vecs hold n reals."""
    return (n + LANES - 1) // LANES


cdef inline size padded(size n) noexcept nogil:
    return vectors(n) * LANES


cdef inline vec get(const real* x, size j, size n) noexcept nogil:
    """The j-th vec of an array of n reals; lanes past the end are 0."""
    return load(x + j * LANES, n - j * LANES)


cdef inline void put(real* x, size j, size n, vec value) noexcept nogil:
    store(x + j * LANES, n - j * LANES, value)


cdef inline void copy(real* target, const real* source, size n) noexcept nogil:
    cdef size j, whole = n // LANES
    for j in range(whole):
        (<vec*>target)[j] = (<vec*>source)[j]
    if n % LANES > 0:
        put(target, whole, n, get(source, whole, n))


cdef inline void add_to(real* target, const real* source, size n) noexcept nogil:
    cdef size j, whole = n // LANES
    for j in range(whole):
        (<vec*>target)[j] += (<vec*>source)[j]
    if n % LANES > 0:
        put(target, whole, n, get(target, whole, n) + get(source, whole, n))


cdef inline void transpose_block(
    real* target, size target_row, const real* source, size source_row,
    size rows, size columns, bint add,
) noexcept nogil:
    """`transpose` for at most LANES rows and columns."""
    cdef vec block[LANES]
    cdef size k
    for k in range(LANES):
        block[k] = load(source + k * source_row, columns) if k < rows else splat(0)
    transpose_lanes(block)
    for k in range(LANES):
        if k < columns:
            if add:
                block[k] += load(target + k * target_row, rows)
            store(target + k * target_row, rows, block[k])


cdef void transpose(
    real* target, size target_row, const real* source, size source_row,
    size rows, size columns, bint add,
) noexcept nogil:
    """target[j, i] = source[i, j] (or +=), for a source of rows x columns."""
    cdef size down, across, i, j
    cdef real* to
    cdef const real* block
    for down in range(vectors(rows)):
        for across in range(vectors(columns)):
            i, j = down * LANES, across * LANES
            to, block = target + j * target_row + i, source + i * source_row + j
            if i + LANES <= rows and j + LANES <= columns:  # constant sizes compile to faster code
                transpose_block(to, target_row, block, source_row, LANES, LANES, add)
            else:
                transpose_block(to, target_row, block, source_row, rows - i, columns - j, add)


# The only ways from a Python object to a pointer. The Python layer has already converted and
# checked its arguments, with better messages; these make sure that a slip there cannot crash.

cdef inline bint is_contiguous(cnp.ndarray array, int kind) noexcept:
    return cnp.PyArray_TYPE(array) == kind and cnp.PyArray_ISCARRAY_RO(array)


cdef void* checked(cnp.ndarray array, int kind, size count) except? NULL:
    if array is None or not is_contiguous(array, kind):
        raise TypeError("a kernel needs a contiguous array of its own precision")
    if cnp.PyArray_SIZE(array) != count:
        raise ValueError(f"a kernel needs {count} values, and got {cnp.PyArray_SIZE(array)}")
    return cnp.PyArray_DATA(array)


cdef inline real* reading(cnp.ndarray array, size count) except? NULL:
    return <real*>checked(array, REAL, count)


cdef inline real* writing(cnp.ndarray array, size count) except? NULL:
    if array is not None and not cnp.PyArray_ISWRITEABLE(array):
        raise ValueError("a kernel cannot write to a read-only array")
    return reading(array, count)


cdef inline size* indices(cnp.ndarray array, size count, size low, size high) except? NULL:
    """`count` integers, each in low..high inclusive."""
    cdef size* values = <size*>checked(array, cnp.NPY_INTP, count)
    cdef size i
    for i in range(count):
        if not low <= values[i] <= high:
            raise IndexError(f"index {values[i]} is outside {low}..{high}")
    return values


cdef inline size count_of(cnp.ndarray array) except -1:
    if array is None:
        raise TypeError("a kernel needs an array")
    return cnp.PyArray_SIZE(array)


cdef inline size dim(cnp.ndarray array, int axis) except -1:
    if array is None or axis >= cnp.PyArray_NDIM(array):
        raise ValueError(f"a kernel needs an array of at least {axis + 1} dimensions")
    return cnp.PyArray_DIM(array, axis)


cdef bint all_finite(const real* x, size n) noexcept nogil:
    """x - x is zero for a finite x and otherwise NaN, whose bits survive an or."""
    cdef vec seen = splat(0)
    cdef size j
    for j in range(vectors(n)):
        seen = bitwise_or(seen, get(x, j, n) - get(x, j, n))
    return lane_sum(seen) == 0


def first_nonfinite(cnp.ndarray x):
    """The index of the first NaN or infinity, or -1."""
    cdef size j, n = count_of(x)
    cdef real* values = reading(x, n)
    if not all_finite(values, n):
        for j in range(n):
            if not all_finite(values + j, 1):
                return j
    return -1


include "memory.pxi"

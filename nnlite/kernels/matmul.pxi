# The matrix product C = start + A B, in register tiles. Nearly all the engine's time goes here.
#
# A may have any strides, so a transposed A is free. B is read a whole vec at a time: it is either
# Packed weights, or rows of scratch memory padded to whole vecs.

cdef extern from "tile.h" nogil:
    enum: PANEL

    ctypedef struct Matrix:
        real* data
        size row
        size col

    size first_cache_bytes()
    void tile(size rows, size columns, size depth, Matrix* a, Matrix* b, Matrix* start, Matrix* c)

cdef enum:
    RUN = 96  # rows that are worked on together, so that they stay in the cache

cdef real ONE = 1
cdef size CACHE_BYTES = first_cache_bytes()


cdef inline Matrix matrix(const real* data, size row, size col) noexcept nogil:
    return Matrix(<real*>data, row, col)


cdef inline Matrix rows_of(const real* data, size row) noexcept nogil:
    """A row-major A, start or C. A row step of 0 repeats one row, such as a bias; NULL is zeros."""
    return matrix(data, row, 1)


cdef inline Matrix panels_of(const real* data, size row) noexcept nogil:
    """A row-major B."""
    return matrix(data, row, PANEL * LANES)


cdef inline size tile_columns(size m) noexcept nogil:
    """A tile of few rows is wider, so that it has enough sums to keep the multipliers busy."""
    if m == 1:
        return 8 * LANES
    if m <= 3:
        return 4 * LANES
    return PANEL * LANES


cdef inline size tile_rows(size remaining, size columns) noexcept nogil:
    if remaining >= 8 and 2 * columns <= PANEL * LANES:
        return 8
    if remaining <= 6:
        return remaining
    if remaining < 12:
        return (remaining + 1) // 2  # rather than leave the last tile too few sums
    return 6


cdef inline void multiply(
    size m, size n, size depth, Matrix a, Matrix b, Matrix start, Matrix c, bint backwards
) noexcept nogil:
    """C (m, n) = start + A (m, depth) B (depth, n), in strips of B that are one tile wide.

    `backwards` takes the strips last to first. A caller that alternates it finds those that it
    needs first still in the cache.
    """
    cdef size width = tile_columns(m)
    cdef size strips = (n + width - 1) // width
    cdef size strip, i, j, rows, columns
    cdef Matrix a_tile = a, b_tile = b, start_tile = start, c_tile = c
    for strip in range(strips):
        j = (strips - 1 - strip if backwards else strip) * width
        columns = min(width, n - j)
        b_tile.data = b.data + j // (PANEL * LANES) * b.col
        i = 0
        while i < m:
            rows = tile_rows(m - i, columns)
            a_tile.data = a.data + i * a.row
            c_tile.data = c.data + i * c.row + j
            if start.data != NULL:
                start_tile.data = start.data + i * start.row + j
            tile(rows, columns, depth, &a_tile, &b_tile, &start_tile, &c_tile)
            i += rows


cdef inline void accumulate(
    size m, size n, size depth, Matrix a, Matrix b, Matrix c
) noexcept nogil:
    """C += A B."""
    multiply(m, n, depth, a, b, c, c, False)


cdef inline void add_column_sums(real* total, size n, size rows, Matrix b) noexcept nogil:
    accumulate(1, n, rows, matrix(&ONE, 0, 0), b, rows_of(total, 0))


@cython.final
cdef class Packed:
    """A (depth, columns) matrix B, stored panel by panel in the order that the tiles read it."""

    cdef size depth, columns
    cdef Block block
    cdef Matrix b

    cdef real* at(self, size k, size j) noexcept nogil:
        """Row k of the j-th vec across."""
        return self.b.data + j // PANEL * self.b.col + k * self.b.row + j % PANEL * LANES

    cdef void set_rows(self, size first, const real* w, size rows, size columns) noexcept nogil:
        """B[first:first + rows] = w (rows, columns)."""
        cdef size k, j
        for k in range(rows):
            for j in range(vectors(columns)):
                store(self.at(first + k, j), LANES, get(w + k * columns, j, columns))

    cdef void clear_rows(self, size first, size rows) noexcept nogil:
        cdef size k, j
        for k in range(first, first + rows):
            for j in range(vectors(self.columns)):
                store(self.at(k, j), LANES, splat(0))

    cdef void set_columns(self, size first, const real* w, size rows, size depth) noexcept nogil:
        """B[:, first:first + rows] = the transpose of w (rows, depth); `first` starts a vec."""
        cdef size k, j
        if rows % LANES > 0:  # the last vec's idle lanes
            for k in range(depth):
                store(self.at(k, (first + rows) // LANES), LANES, splat(0))
        for j in range(vectors(rows)):
            transpose(
                self.at(0, first // LANES + j), self.b.row, w + j * LANES * depth, depth,
                min(<size>LANES, rows - j * LANES), depth, False,
            )


cdef Packed allocate_packed(size depth, size columns):
    """A Packed whose values are still to be set."""
    cdef Packed packed = Packed.__new__(Packed)
    cdef size width = min(<size>PANEL, vectors(columns)) * LANES
    cdef size panels = (vectors(columns) + PANEL - 1) // PANEL
    packed.depth, packed.columns = depth, columns
    packed.block = allocate(panels * depth * width)
    packed.b = matrix(packed.block.data, width, depth * width)
    return packed


@cython.final
cdef class Strips:
    """A copy of a Packed B, for products with a single row.

    Those use each weight once, so the caches set their pace. Here the strip that one tile reads
    is contiguous, and small enough to outlast the product in the first-level cache.
    """

    cdef Block block
    cdef size depth, columns, width, count

    def __cinit__(self, Packed packed not None):
        cdef size k, j, vecs = 8
        self.depth, self.columns = packed.depth, padded(packed.columns)
        if sizeof(vec) == LINE and vecs * LINE * self.depth >= CACHE_BYTES:
            vecs = 4  # with AVX-512, four sums keep pace with the second-level cache
        self.width = vecs * LANES
        self.count = (self.columns + self.width - 1) // self.width
        self.block = allocate(self.count * self.depth * self.width)
        for j in range(vectors(self.columns)):
            for k in range(self.depth):
                copy(self.strip(j // vecs) + k * self.width + j % vecs * LANES, packed.at(k, j),
                     LANES)

    cdef inline real* strip(self, size index) noexcept nogil:
        return self.block.data + index * self.depth * self.width

    cdef inline void accumulate(self, const real* a, real* c, bint backwards) noexcept nogil:
        """c (columns) += a (depth) B. `backwards` is as for `multiply`."""
        cdef Matrix a_row = rows_of(a, 0), b, sums
        cdef size i, index
        for i in range(self.count):
            index = self.count - 1 - i if backwards else i
            b, sums = panels_of(self.strip(index), self.width), rows_of(c + index * self.width, 0)
            tile(1, min(self.width, self.columns - index * self.width), self.depth,
                 &a_row, &b, &sums, &sums)

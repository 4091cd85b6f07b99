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

    void tile(size rows, size columns, size depth, Matrix* a, Matrix* b, Matrix* start, Matrix* c)

cdef enum:
    RUN = 96  # rows that are worked on together, so that they stay in the cache

cdef real ONE = 1


cdef inline Matrix matrix(const real* data, size row, size col) noexcept nogil:
    return Matrix(<real*>data, row, col)


cdef inline Matrix rows_of(const real* data, size row) noexcept nogil:
    """A row-major A, start or C. A row step of 0 repeats one row, such as a bias; NULL is zeros."""
    return matrix(data, row, 1)


cdef inline Matrix panels_of(const real* data, size row) noexcept nogil:
    """A row-major B."""
    return matrix(data, row, PANEL * LANES)


cdef inline void multiply(
    size m, size n, size depth, Matrix a, Matrix b, Matrix start, Matrix c, bint backwards
) noexcept nogil:
    """C (m, n) = start + A (m, depth) B (depth, n).

    `backwards` takes B's panels last to first. A caller that alternates it finds the panels it
    needs first still in the cache.
    """
    cdef size width = (8 if m == 1 else PANEL) * LANES
    cdef size strips = (vectors(n) + 7) // 8 if m == 1 else (vectors(n) + PANEL - 1) // PANEL
    cdef size strip, i, j, rows, columns
    cdef Matrix a_tile = a, b_tile = b, start_tile = start, c_tile = c
    for strip in range(strips):
        j = (strips - 1 - strip if backwards else strip) * width
        columns = min(width, n - j)
        b_tile.data = b.data + j // (PANEL * LANES) * b.col
        i = 0
        while i < m:
            rows = m - i
            if rows >= 8 and 2 * columns <= PANEL * LANES:
                rows = 8
            elif rows > 6:
                rows = 6 if rows > 9 else 4  # leave no tile too short to fill the pipeline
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


cdef class Packed:
    """A (depth, columns) matrix B, stored panel by panel in the order that the tiles read it."""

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

    cdef void set_columns(self, size first, const real* w, size rows, size depth) noexcept nogil:
        """B[:, first:first + rows] = the transpose of w (rows, depth); `first` starts a vec."""
        cdef size j
        for j in range(vectors(rows)):
            transpose(
                self.at(0, first // LANES + j), self.b.row, w + j * LANES * depth, depth,
                min(<size>LANES, rows - j * LANES), depth, False,
            )


cdef Packed packed_zeros(size depth, size columns):
    cdef Packed packed = Packed.__new__(Packed)
    cdef size width = min(<size>PANEL, vectors(columns)) * LANES
    cdef size panels = (vectors(columns) + PANEL - 1) // PANEL
    packed.block = allocate_zeros(panels * depth * width)
    packed.b = matrix(packed.block.data, width, depth * width)
    return packed

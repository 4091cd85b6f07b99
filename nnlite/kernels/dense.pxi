# y = W x + b for each row of x. Equations: reference/feedforward.py.


@cython.final
cdef class Dense:
    """Packed weights W (O outputs, I inputs) and their bias."""

    cdef size I, O
    cdef Packed w_t, w
    cdef Block bias

    def __cinit__(self, cnp.ndarray weight, cnp.ndarray bias, bint training):
        cdef size O = dim(weight, 0), I = dim(weight, 1)
        if min(I, O) < 1:
            raise ValueError("sizes must be positive")
        self.I, self.O = I, O
        self.w_t = allocate_packed(I, O)
        self.w_t.set_columns(0, reading(weight, O * I), O, I)
        if training:
            self.w = allocate_packed(O, I)
            self.w.set_rows(0, reading(weight, O * I), O, I)
        self.bias = allocate_zeros(O)
        if bias is not None:
            copy(self.bias.data, reading(bias, O), O)

    cdef inline void forward_rows(self, size rows, Matrix x, Matrix y) noexcept nogil:
        multiply(rows, self.O, self.I, x, self.w_t.b, rows_of(self.bias.data, 0), y, False)

    def forward(self, cnp.ndarray x, cnp.ndarray y, size parts, size part):
        """x (..., I) to y (..., O), for one of `parts` equal shares of the rows."""
        cdef size I = self.I, O = self.O, rows = count_of(x) // I
        cdef size r = share(rows, parts, part), end = share(rows, parts, part + 1)
        cdef real* x_data = reading(x, rows * I)
        cdef real* y_data = writing(y, rows * O)
        with nogil:
            mode = flush_subnormals()
            while r < end:
                self.forward_rows(min(<size>RUN, end - r), rows_of(x_data + r * I, I),
                                  rows_of(y_data + r * O, O))
                r += RUN
            restore_mode(mode)

    def backward(self, cnp.ndarray x, cnp.ndarray dy, cnp.ndarray dx, size parts, size part):
        """For a share of the rows, write dx unless it is None; return their dW (O, I) and db."""
        cdef size I = self.I, O = self.O, rows = count_of(x) // I
        cdef size r = share(rows, parts, part), end = share(rows, parts, part + 1)
        cdef real* x_data = reading(x, rows * I)
        cdef real* dy_data = reading(dy, rows * O)
        cdef real* dx_data = NULL if dx is None else writing(dx, rows * I)
        cdef DenseGradients gradients = DenseGradients(self)
        with nogil:
            mode = flush_subnormals()
            while r < end:
                gradients.add_rows(min(<size>RUN, end - r), rows_of(x_data + r * I, I),
                                   rows_of(dy_data + r * O, O),
                                   NULL if dx_data == NULL else dx_data + r * I)
                r += RUN
            restore_mode(mode)
        return gradients.result()


cdef size share(size rows, size parts, size part) except -1:
    """The row at which a part begins."""
    if not (0 < parts <= 1 << 20 and 0 <= part <= parts):
        raise ValueError("there is no such part")
    return rows // parts * part + min(part, rows % parts)


@cython.final
cdef class DenseGradients:
    """The backward pass of a Dense: it sums dW = dy' x and db = the sum of dy, a run at a time."""

    cdef Dense dense
    cdef Block dw_t, db, padded_dy

    def __cinit__(self, Dense dense not None):
        if dense.w is None:
            raise ValueError("these weights were not packed for training")
        self.dense = dense
        self.dw_t = allocate_zeros(dense.I * padded(dense.O))
        self.db = allocate_zeros(padded(dense.O))
        self.padded_dy = allocate_zeros(RUN * padded(dense.O))

    cdef inline void add_rows(self, size rows, Matrix x, Matrix dy, real* dx) noexcept nogil:
        """Take in up to RUN rows, and write their dx = dy W unless it is NULL."""
        cdef size I = self.dense.I, O = self.dense.O, Op = padded(O), r
        cdef real* d = self.padded_dy.data
        for r in range(rows):
            copy(d + r * Op, dy.data + r * dy.row, O)
        accumulate(I, Op, rows, matrix(x.data, x.col, x.row), panels_of(d, Op),
                   rows_of(self.dw_t.data, Op))
        add_column_sums(self.db.data, Op, rows, panels_of(d, Op))
        if dx != NULL:
            multiply(rows, I, O, rows_of(d, Op), self.dense.w.b, rows_of(NULL, 0), rows_of(dx, I),
                     False)

    cdef tuple result(self):
        cdef size I = self.dense.I, O = self.dense.O
        cdef cnp.ndarray dw = empty((O, I)), db = empty((O,))
        transpose(writing(dw, O * I), I, self.dw_t.data, padded(O), I, O, False)
        copy(writing(db, O), self.db.data, O)
        return dw, db

# y = W x + b, slid along each row of x. With one position it is Linear; with several, a
# convolution. Equations: reference/feedforward.py.


cdef class Dense:
    """Packed weights (O outputs, I inputs); position p reads x[p * step : p * step + I]."""

    cdef size I, O, step
    cdef Packed w_t, w
    cdef Block bias

    def __cinit__(self, cnp.ndarray weight, cnp.ndarray bias, size step, bint training):
        cdef size O = dim(weight, 0), I = dim(weight, 1)
        if min(I, O, step) < 1:
            raise ValueError("sizes must be positive")
        self.I, self.O, self.step = I, O, step
        self.w_t = packed_zeros(I, O)
        self.w_t.set_columns(0, reading(weight, O * I), O, I)
        if training:
            self.w = packed_zeros(O, I)
            self.w.set_rows(0, reading(weight, O * I), O, I)
        self.bias = allocate_zeros(O)
        if bias is not None:
            copy(self.bias.data, reading(bias, O), O)

    cdef size positions(self, size width) except -1:
        if width < self.I:
            raise ValueError("rows are narrower than the weights")
        return (width - self.I) // self.step + 1

    def forward(self, cnp.ndarray x, cnp.ndarray y):
        """x (rows, width) to y (rows, positions * O)."""
        cdef size rows = dim(x, 0), width = dim(x, 1), P = self.positions(width), O = self.O
        cdef real* x_data = reading(x, rows * width)
        cdef real* y_data = writing(y, rows * P * O)
        cdef size r = 0, p, run = RUN if P == 1 else 24
        with nogil:
            mode = flush_subnormals()
            while r < rows:
                for p in range(P):
                    multiply(min(run, rows - r), O, self.I,
                             rows_of(x_data + r * width + p * self.step, width), self.w_t.b,
                             rows_of(self.bias.data, 0), rows_of(y_data + (r * P + p) * O, P * O),
                             False)
                r += run
            restore_mode(mode)

    def backward(self, cnp.ndarray x, cnp.ndarray dy, cnp.ndarray dx):
        """Write dx = dy W unless it is None; return dW = dy' x (O, I) and db = sum of dy (O)."""
        cdef size rows = dim(x, 0), width = dim(x, 1), P = self.positions(width)
        cdef size I = self.I, O = self.O, Op = padded(O), r = 0, p, k, count
        cdef size run = RUN if P == 1 else 48
        if self.w is None:
            raise ValueError("these weights were not packed for training")
        cdef real* x_data = reading(x, rows * width)
        cdef real* dy_data = reading(dy, rows * P * O)
        cdef real* dx_data = NULL if dx is None else writing(dx, rows * width)
        cdef Block sums = allocate_zeros((I + 1) * Op), d = allocate_zeros(min(run, rows) * Op)
        cdef cnp.ndarray dw = empty((O, I)), db = empty((O,))
        with nogil:
            mode = flush_subnormals()
            while r < rows:
                count = min(run, rows - r)
                if dx_data != NULL:
                    memset(dx_data + r * width, 0, count * width * sizeof(real))
                for p in range(P):
                    for k in range(count):
                        copy(d.data + k * Op, dy_data + ((r + k) * P + p) * O, O)
                    k = r * width + p * self.step
                    accumulate(I, Op, count, matrix(x_data + k, 1, width), panels_of(d.data, Op),
                               rows_of(sums.data, Op))
                    add_column_sums(sums.data + I * Op, Op, count, panels_of(d.data, Op))
                    if dx_data != NULL:
                        accumulate(count, I, O, rows_of(d.data, Op), self.w.b,
                                   rows_of(dx_data + k, width))
                r += run
            restore_mode(mode)
        transpose(writing(dw, O * I), I, sums.data, Op, I, O, False)
        copy(writing(db, O), sums.data + I * Op, O)
        return dw, db

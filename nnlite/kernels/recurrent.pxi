# The packed weights of an LSTM or a GRU, and a stream that runs them. Batches are in sweep.pxi.
#
# I inputs, H hidden units, Hp = H padded to whole vecs (the padding stays zero), T steps.
# A step works on the four gate arrays of cells.pxi, each Hp long:
#
#     LSTM  i f g o    W_ih x and W_hh h both feed all four
#     GRU   g r z u    W_ih x feeds the first three, and W_hh h the last three

cdef enum Kind:
    LSTM, GRU

cdef enum:
    GATE_ARRAYS = 4
    FORWARD_RUN = 24  # rows whose W_ih x is found together; more would crowd W_hh out of the cache

KINDS = {"LSTM": LSTM, "GRU": GRU}


@cython.final
cdef class Cell:
    """The weights of one layer and direction, packed. They never change once packed."""

    cdef Kind kind
    cdef size I, H, Hp
    cdef size gates             # how many gate arrays each of the two products feeds
    cdef size hidden_start      # where W_hh h starts among the gate arrays
    cdef Packed w_ih_t, w_hh_t  # transposed, for the forward products
    cdef Packed w_ih, w_hh      # for the backward products; only with `training`
    cdef Strips w_hh_strips     # w_hh_t again, made on first use; see `strips`
    cdef Block bias             # b_ih + b_hh, laid out as the gate arrays

    def __cinit__(
        self, str kind, cnp.ndarray w_ih, cnp.ndarray w_hh, cnp.ndarray b_ih, cnp.ndarray b_hh,
        bint training,
    ):
        self.kind = KINDS[kind]
        cdef size I = dim(w_ih, 1), H = dim(w_hh, 1), Hp = padded(H)
        cdef size gate, gates = 4 if self.kind == LSTM else 3
        if I == 0 or H == 0:
            raise ValueError("sizes must be positive")
        cdef real* input_weights = reading(w_ih, gates * H * I)
        cdef real* hidden_weights = reading(w_hh, gates * H * H)
        cdef real* input_bias = reading(b_ih, gates * H)
        cdef real* hidden_bias = reading(b_hh, gates * H)
        self.I, self.H, self.Hp, self.gates = I, H, Hp, gates
        self.hidden_start = (GATE_ARRAYS - gates) * Hp
        self.w_ih_t = allocate_packed(I, gates * Hp)
        self.w_hh_t = allocate_packed(H, gates * Hp)
        if training:
            self.w_ih = allocate_packed(gates * Hp, I)
            self.w_hh = allocate_packed(gates * Hp, H)
        self.bias = allocate_zeros(GATE_ARRAYS * Hp)
        for gate in range(gates):
            self.w_ih_t.set_columns(self.input_slot(gate), input_weights + gate * H * I, H, I)
            self.w_hh_t.set_columns(gate * Hp, hidden_weights + gate * H * H, H, H)
            add_to(self.bias.data + self.input_slot(gate), input_bias + gate * H, H)
            add_to(self.bias.data + self.hidden_slot(gate), hidden_bias + gate * H, H)
            if training:
                self.w_ih.set_rows(self.input_slot(gate), input_weights + gate * H * I, H, I)
                self.w_ih.clear_rows(self.input_slot(gate) + H, Hp - H)
                self.w_hh.set_rows(gate * Hp, hidden_weights + gate * H * H, H, H)
                self.w_hh.clear_rows(gate * Hp + H, Hp - H)

    cdef Strips strips(self):
        """W_hh in the layout that is fastest for one sequence."""
        if self.w_hh_strips is None:
            self.w_hh_strips = Strips(self.w_hh_t)
        return self.w_hh_strips

    cdef inline size input_slot(self, size gate) noexcept nogil:
        """Where W_ih x goes among the gate arrays, for a gate counted in PyTorch's order."""
        if self.kind == GRU:
            return (gate + 1) % 3 * self.Hp  # PyTorch has r, z, g
        return gate * self.Hp

    cdef inline size hidden_slot(self, size gate) noexcept nogil:
        """The same for W_hh h."""
        return self.hidden_start + gate * self.Hp

    cdef void project(self, size rows, Matrix x, Matrix gates) noexcept nogil:
        """gates = bias + W_ih x. It needs no state, so many steps go in one product."""
        cdef size r, fed = self.gates * self.Hp
        multiply(rows, fed, self.I, x, self.w_ih_t.b, rows_of(self.bias.data, 0), gates, False)
        if self.kind == GRU:  # u starts as its bias alone
            for r in range(rows):
                copy(gates.data + r * gates.row + fed, self.bias.data + fed, self.Hp)

    cdef inline void recur(
        self, size rows, Matrix gates, real* h, size t, Strips strips
    ) noexcept nogil:
        """gates += W_hh h, at step t. Odd steps read W_hh backwards, to find more in the cache."""
        cdef Matrix sums = rows_of(gates.data + self.hidden_start, gates.row)
        cdef bint backwards = t % 2 == 1
        if rows == 1 and strips is not None:
            strips.accumulate(h, sums.data, backwards)
        else:
            multiply(rows, self.gates * self.Hp, self.H, rows_of(h, self.Hp), self.w_hh_t.b,
                     sums, sums, backwards)

    cdef inline void activate(self, real* gates, real* h, real* c) noexcept nogil:
        """The cell's equations for one sequence. Its h and c advance in place."""
        if self.kind == LSTM:
            lstm_step(<vec*>gates, <vec*>h, <vec*>c, self.Hp // LANES)
        else:
            gru_step(<vec*>gates, <vec*>h, self.Hp // LANES)


@cython.final
cdef class Stepper:
    """One cell following one endless sequence.

    `convert(frames)` gives a finite, contiguous array (T, I) of this precision, or raises. It is
    called only for frames that are not that already, since it takes as long as a step.
    """

    cdef Cell cell
    cdef Strips strips
    cdef object convert
    cdef Block h, c, gates
    cdef size row    # from one step's gate arrays to the next's
    cdef size steps  # taken so far

    def __cinit__(self, Cell cell not None, convert):
        self.cell, self.strips, self.convert = cell, cell.strips(), convert
        self.h, self.c = allocate_zeros(cell.Hp), allocate_zeros(cell.Hp)
        self.row = spread_row(GATE_ARRAYS * cell.Hp)
        self.gates = allocate(FORWARD_RUN * self.row)

    def push(self, frames):
        """frames (T, I) to y (T, H)."""
        cdef cnp.ndarray x = frames if self.accepts(frames) else self.convert(frames)
        cdef size T = dim(x, 0)
        cdef real* x_data = reading(x, T * self.cell.I)
        cdef cnp.ndarray y = new_array(2, [T, self.cell.H])
        cdef real* y_data = writing(y, T * self.cell.H)
        if T == 1:  # too short to be worth releasing the GIL
            self.advance(T, x_data, y_data)
        else:
            with nogil:
                self.advance(T, x_data, y_data)
        return y

    cdef inline bint accepts(self, frames) noexcept:
        if not cnp.PyArray_CheckExact(frames):
            return False
        cdef cnp.ndarray x = <cnp.ndarray>frames
        return (
            is_contiguous(x, REAL)
            and cnp.PyArray_NDIM(x) == 2
            and cnp.PyArray_DIM(x, 1) == self.cell.I
            and all_finite(<real*>cnp.PyArray_DATA(x), cnp.PyArray_DIM(x, 0) * self.cell.I)
        )

    cdef void advance(self, size T, const real* x, real* y) noexcept nogil:
        cdef size I = self.cell.I, H = self.cell.H, begin = 0, count, t
        cdef real* gates
        mode = flush_subnormals()
        while begin < T:
            count = min(<size>FORWARD_RUN, T - begin)
            self.cell.project(count, rows_of(x + begin * I, I), rows_of(self.gates.data, self.row))
            for t in range(count):
                gates = self.gates.data + t * self.row
                self.cell.recur(1, rows_of(gates, self.row), self.h.data, self.steps, self.strips)
                self.cell.activate(gates, self.h.data, self.c.data)
                copy(y + (begin + t) * H, self.h.data, H)
                self.steps += 1
            begin += count
        restore_mode(mode)

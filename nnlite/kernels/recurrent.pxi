# Running a cell along sequences, and back-propagation through time. One driver serves both cells.
#
# I inputs, H hidden units, Hp = H padded to whole vecs (the padding stays zero), B sequences,
# T steps. W_ih x feeds the first G of the four gate arrays and W_hh h the last G: G is 4 for the
# LSTM and 3 for the GRU (cells.pxi).


cdef class Cell:
    """The weights of one layer and direction, packed. They never change once packed."""

    cdef size I, H, Hp, G
    cdef size shift                 # where W_hh h starts among the gates
    cdef Packed w_ih_t, w_hh_t      # transposed, for the forward products
    cdef Packed w_ih, w_hh          # for the backward products; only with `training`
    cdef Block bias

    def __cinit__(
        self, cnp.ndarray w_ih, cnp.ndarray w_hh, cnp.ndarray b_ih, cnp.ndarray b_hh, bint training
    ):
        cdef size I = dim(w_ih, 1), H = dim(w_hh, 1), Hp = padded(H)
        cdef size gate, slot, G = dim(w_hh, 0) // max(H, 1)
        if G not in (3, 4) or I == 0:
            raise ValueError("these are neither an LSTM's weights nor a GRU's")
        cdef real* wi = reading(w_ih, G * H * I)
        cdef real* wh = reading(w_hh, G * H * H)
        self.I, self.H, self.Hp, self.G, self.shift = I, H, Hp, G, (4 - G) * Hp
        self.w_ih_t, self.w_hh_t = packed_zeros(I, G * Hp), packed_zeros(H, G * Hp)
        if training:
            self.w_ih, self.w_hh = packed_zeros(G * Hp, I), packed_zeros(G * Hp, H)
        self.bias = allocate_zeros(4 * Hp)
        for gate in range(G):
            slot = self.input_slot(gate)
            self.w_ih_t.set_columns(slot, wi + gate * H * I, H, I)
            self.w_hh_t.set_columns(gate * Hp, wh + gate * H * H, H, H)
            add_to(self.bias.data + slot, reading(b_ih, G * H) + gate * H, H)
            add_to(self.bias.data + self.shift + gate * Hp, reading(b_hh, G * H) + gate * H, H)
            if training:
                self.w_ih.set_rows(slot, wi + gate * H * I, H, I)
                self.w_hh.set_rows(gate * Hp, wh + gate * H * H, H, H)

    cdef inline size input_slot(self, size gate) noexcept nogil:
        """Where a gate's W_ih x goes: PyTorch's GRU order r, z, n becomes n, r, z."""
        return (gate if self.G == 4 else (gate + 1) % 3) * self.Hp

    cdef void project(self, size rows, Matrix x, Matrix gates) noexcept nogil:
        """gates = bias + W_ih x. It needs no state, so many steps go in one product."""
        cdef size k, width = self.G * self.Hp
        multiply(rows, width, self.I, x, self.w_ih_t.b, rows_of(self.bias.data, 0), gates, False)
        for k in range(rows):
            copy(gates.data + k * gates.row + width, self.bias.data + width, self.shift)

    cdef void step(self, size rows, Matrix gates, real* h, real* c, bint odd) noexcept nogil:
        """gates += W_hh h, then the cell's equations; h and c (rows, Hp) advance in place."""
        cdef size b, Hp = self.Hp, n = Hp // LANES
        cdef Matrix sums = rows_of(gates.data + self.shift, gates.row)
        multiply(rows, self.G * Hp, self.H, rows_of(h, Hp), self.w_hh_t.b, sums, sums, odd)
        for b in range(rows):
            if self.G == 4:
                lstm_step(<vec*>(gates.data + b * gates.row), <vec*>h + b * n, <vec*>c + b * n, n)
            else:
                gru_step(<vec*>(gates.data + b * gates.row), <vec*>h + b * n, n)


cdef class Sweep:
    """One cell's pass, in one direction, over some sequences of a batch.

    `order` lists the batch longest first, so that those still running at any step are a prefix;
    this sweep takes order[part::parts]. Without `lengths` and `order`, all are T steps long.
    Each (step, sequence) has one record on the tape: gates, previous h, previous c, x.
    """

    cdef Cell cell
    cdef size B, T, count, steps, run_steps, record
    cdef bint reverse, taped
    cdef Block schedule, tape, grads
    cdef Block flow         # dh of each record; only after `watch`
    cdef size* member       # (count) index in the batch
    cdef size* length       # (count)
    cdef size* first        # (steps + 1) each step's first record

    def __cinit__(
        self, Cell cell not None, size B, size T, cnp.ndarray lengths, cnp.ndarray order,
        size part, size parts, bint reverse,
    ):
        if not (0 <= part < parts <= 1 << 20 and 0 <= B < 1 << 31 and 0 <= T < 1 << 31):
            raise ValueError("a size is out of range")
        cdef size b, t, count = (B - part + parts - 1) // parts
        cdef size* member = NULL if order is None else indices(order, B, 0, B - 1)
        cdef size* length = NULL if lengths is None else indices(lengths, B, 0, T)
        self.cell, self.B, self.T, self.count, self.reverse = cell, B, T, count, reverse
        self.run_steps = max(1, RUN // max(count, 1))
        self.record = (6 if cell.G == 4 else 5) * cell.Hp + padded(cell.I)
        self.schedule = allocate((2 * count + T + 1) * (sizeof(size) // sizeof(real)))
        self.member = <size*>self.schedule.data
        self.length = self.member + count
        self.first = self.length + count
        for b in range(count):
            self.member[b] = part + b * parts if member == NULL else member[part + b * parts]
            self.length[b] = T if length == NULL else length[self.member[b]]
            if b and self.length[b] > self.length[b - 1]:
                raise ValueError("sequences must be listed longest first")
        self.steps = self.length[0] if count else 0
        self.first[0] = 0
        for t in range(self.steps):
            while self.length[count - 1] <= t:
                count -= 1
            self.first[t + 1] = self.first[t] + count

    cdef inline size running(self, size t) noexcept nogil:
        return self.first[t + 1] - self.first[t]

    cdef inline size place(self, size t, size b) noexcept nogil:
        """The row of the (B * T, features) arrays that the b-th sequence is on at step t."""
        return self.member[b] * self.T + (self.length[b] - 1 - t if self.reverse else t)

    def forward(self, cnp.ndarray x, cnp.ndarray y, cnp.ndarray state, bint taped):
        """Read x (B, T, I) and write this direction's columns of y (B, T, H or 2 H).

        `state` (2, B, H) is h and c: in, the initial ones; out, the last. None is zeros.
        """
        cdef size H = self.cell.H, Hp = self.cell.Hp, width = dim(y, 2), b, part, t
        if width < (2 * H if self.reverse else H):
            raise ValueError("y is too narrow")
        cdef real* x_data = reading(x, self.B * self.T * self.cell.I)
        cdef real* y_data = writing(y, self.B * self.T * width) + (H if self.reverse else 0)
        cdef real* outer = NULL if state is None else writing(state, 2 * self.B * H)
        cdef size parts = 0 if state is None else 2
        cdef Block inner = allocate_zeros(2 * self.count * Hp)
        cdef size records = self.first[self.steps if taped else min(self.steps, self.run_steps)]
        self.tape, self.taped = allocate(records * self.record), taped
        with nogil:
            mode = flush_subnormals()
            for part in range(parts):
                for b in range(self.count):
                    copy(inner.data + (part * self.count + b) * Hp,
                         outer + (part * self.B + self.member[b]) * H, H)
            t = 0
            while t < self.steps:
                self.forward_run(t, min(t + self.run_steps, self.steps), x_data,
                                 rows_of(y_data, width), inner.data, inner.data + self.count * Hp)
                t += self.run_steps
            for b in range(self.count):
                for t in range(self.length[b], self.T):
                    memset(y_data + (self.member[b] * self.T + t) * width, 0, H * sizeof(real))
                for part in range(parts):
                    copy(outer + (part * self.B + self.member[b]) * H,
                         inner.data + (part * self.count + b) * Hp, H)
            restore_mode(mode)

    cdef void forward_run(
        self, size begin, size end, const real* x, Matrix y, real* h, real* c
    ) noexcept nogil:
        cdef size I = self.cell.I, Hp = self.cell.Hp, record = self.record, t, b
        cdef size x_at = record - padded(I)
        cdef real* run = self.tape.data + (self.first[begin] * record if self.taped else 0)
        cdef real* now = run
        for t in range(begin, end):
            for b in range(self.running(t)):
                copy(now + x_at, x + self.place(t, b) * I, I)
                now += record
        self.cell.project(
            self.first[end] - self.first[begin], rows_of(run + x_at, record), rows_of(run, record)
        )
        now = run
        for t in range(begin, end):
            for b in range(self.running(t) if self.taped else 0):
                copy(now + b * record + 4 * Hp, h + b * Hp, Hp)
                copy(now + b * record + 5 * Hp, c + b * Hp, x_at - 5 * Hp)
            self.cell.step(self.running(t), rows_of(now, record), h, c, t & 1)
            for b in range(self.running(t)):
                copy(y.data + self.place(t, b) * y.row, h + b * Hp, self.cell.H)
            now += self.running(t) * record

    def backward(self, cnp.ndarray dy, cnp.ndarray dx):
        """From dy, shaped like y: add to dx (B, T, I) unless it is None, and sum the weights'
        gradients, for `add_gradients`."""
        cdef size I = self.cell.I, H = self.cell.H, Hp = self.cell.Hp, width = dim(dy, 2)
        if not self.taped or self.cell.w_hh is None or width < (2 * H if self.reverse else H):
            raise ValueError("backward needs a taped forward pass, and dy shaped like its y")
        cdef real* dy_data = reading(dy, self.B * self.T * width) + (H if self.reverse else 0)
        cdef real* dx_data = NULL if dx is None else writing(dx, self.B * self.T * I)
        cdef size rows = self.first[min(self.steps, self.run_steps)], end = self.steps, begin
        cdef Block dstate = allocate_zeros(2 * self.count * Hp)
        cdef Block scratch = allocate(rows * (4 * Hp + LANES + padded(I)))
        self.grads = allocate_zeros((I + H + 1) * (4 * Hp + LANES))
        with nogil:
            mode = flush_subnormals()
            while end > 0:
                begin = max(0, end - self.run_steps)
                self.backward_run(begin, end, rows_of(dy_data, width), dx_data, scratch.data,
                                  dstate.data, dstate.data + self.count * Hp)
                end = begin
            restore_mode(mode)

    cdef void backward_run(
        self, size begin, size end, Matrix dy, real* dx, real* dgates, real* dh, real* dc
    ) noexcept nogil:
        cdef size I = self.cell.I, H = self.cell.H, Hp = self.cell.Hp, n = Hp // LANES, t, b, k
        cdef size width = self.cell.G * Hp, shift = self.cell.shift, record = self.record
        cdef size row = 4 * Hp + LANES  # an odd number of vecs spreads over the cache's sets
        cdef size rows = self.first[end] - self.first[begin]
        cdef real* run = self.tape.data + self.first[begin] * record
        cdef vec* saved
        cdef vec* d
        for t in range(end - 1, begin - 1, -1):
            k = self.first[t] - self.first[begin]
            for b in range(self.running(t)):
                saved, d = <vec*>(run + (k + b) * record), <vec*>(dgates + (k + b) * row)
                add_to(dh + b * Hp, dy.data + self.place(t, b) * dy.row, H)
                if self.flow is not None:
                    copy(self.flow.data + (self.first[t] + b) * Hp, dh + b * Hp, Hp)
                if self.cell.G == 4:
                    lstm_step_backward(d, <vec*>dh + b * n, <vec*>dc + b * n, saved,
                                       saved + 5 * n, n)
                else:
                    gru_step_backward(d, <vec*>dh + b * n, saved, saved + 4 * n, n)
            # dh of the step before += dgates W_hh
            multiply(self.running(t), Hp, width, rows_of(dgates + k * row + shift, row),
                     self.cell.w_hh.b, rows_of(dh, Hp), rows_of(dh, Hp), t & 1)

        # Over the whole run: dW_ih' += x' dgates, dW_hh' += h_prev' dgates, db += sum of dgates.
        accumulate(I, width, rows, matrix(run + record - padded(I), 1, record),
                   panels_of(dgates, row), rows_of(self.grads.data, row))
        accumulate(H, width, rows, matrix(run + 4 * Hp, 1, record),
                   panels_of(dgates + shift, row), rows_of(self.grads.data + I * row, row))
        add_column_sums(self.grads.data + (I + H) * row, 4 * Hp, rows, panels_of(dgates, row))
        if dx == NULL:
            return
        # dx += dgates W_ih
        cdef real* dx_run = dgates + rows * row
        multiply(rows, padded(I), width, rows_of(dgates, row), self.cell.w_ih.b,
                 rows_of(NULL, 0), rows_of(dx_run, padded(I)), False)
        for t in range(begin, end):
            for b in range(self.running(t)):
                add_to(dx + self.place(t, b) * I, dx_run, I)
                dx_run += padded(I)

    def add_gradients(
        self, cnp.ndarray dw_ih, cnp.ndarray dw_hh, cnp.ndarray db_ih, cnp.ndarray db_hh
    ):
        """Add what `backward` summed to gradients in PyTorch's layout."""
        cdef size I = self.cell.I, H = self.cell.H, Hp = self.cell.Hp, G = self.cell.G
        cdef size gate, slot, row = 4 * Hp + LANES
        if self.grads is None:
            raise ValueError("add_gradients comes after backward")
        cdef real* sums = self.grads.data
        cdef real* db = sums + (I + H) * row
        for gate in range(G):
            slot = self.cell.input_slot(gate)
            transpose(writing(dw_ih, G * H * I) + gate * H * I, I, sums + slot, row, I, H, True)
            transpose(writing(dw_hh, G * H * H) + gate * H * H, H, sums + I * row + gate * Hp, row,
                      H, H, True)
            add_to(writing(db_ih, G * H) + gate * H, db + slot, H)
            add_to(writing(db_hh, G * H) + gate * H, db + self.cell.shift + gate * Hp, H)
        self.grads = None

    def watch(self):
        """Make `backward` keep the gradient that reaches each h, for `inspect`."""
        self.flow = allocate_zeros(self.first[self.steps] * self.cell.Hp)

    def inspect(self):
        """(records, 7, H): the four gate arrays, the previous h and c (the GRU's is 0), and dh."""
        cdef size H = self.cell.H, Hp = self.cell.Hp, records = self.first[self.steps], k, part
        if not self.taped or self.flow is None:
            raise ValueError("inspect comes after a taped forward pass and watch")
        cdef cnp.ndarray result = empty((records, 7, H))
        cdef real* out = writing(result, records * 7 * H)
        memset(out, 0, records * 7 * H * sizeof(real))
        for k in range(records):
            for part in range(self.cell.G + 2):
                copy(out + (7 * k + part) * H, self.tape.data + k * self.record + part * Hp, H)
            copy(out + (7 * k + 6) * H, self.flow.data + k * Hp, H)
        return result


cdef class Stepper:
    """One cell following one endless sequence: a Sweep with nothing to schedule."""

    cdef Cell cell
    cdef Block state
    cdef bint odd

    def __cinit__(self, Cell cell not None):
        self.cell = cell
        self.state = allocate_zeros(2 * cell.Hp)

    def push(self, cnp.ndarray x):
        """x (T, I) to y (T, H). Gives None, and stays as it was, if x is not finite."""
        cdef size T = dim(x, 0), I = self.cell.I, H = self.cell.H, Hp = self.cell.Hp, t
        cdef size row = 4 * Hp + LANES
        cdef real* x_data = reading(x, T * I)
        if first_bad(x_data, T * I) >= 0:
            return None
        cdef cnp.ndarray y = empty((T, H))
        cdef real* y_data = writing(y, T * H)
        cdef Block gates = allocate(min(T, <size>RUN) * row)
        with nogil:
            mode = flush_subnormals()
            for t in range(T):
                if t % RUN == 0:
                    self.cell.project(min(T - t, <size>RUN), rows_of(x_data + t * I, I),
                                      rows_of(gates.data, row))
                self.odd = not self.odd
                self.cell.step(1, rows_of(gates.data + t % RUN * row, row), self.state.data,
                               self.state.data + Hp, self.odd)
                copy(y_data + t * H, self.state.data, H)
            restore_mode(mode)
        return y

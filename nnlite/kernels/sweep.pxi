# Running a cell along a batch of B sequences, and back-propagation through time (BPTT).
#
# The forward pass writes a tape: one record for each step of each sequence, step after step. The
# backward pass reads it from the end. Both work on runs of several steps, because the products
# that need no state are faster with many rows.

cdef struct Record:
    real* gates   # the four gate arrays, as the step left them
    real* x       # the step's input
    real* h_prev  # the state before the step; only on a tape that is kept
    real* c_prev  # likewise, and only for the LSTM


cdef struct Sums:
    # The weights' gradients, transposed, with a column for each value of the gate arrays.
    Matrix dw_ih_t  # I rows
    Matrix dw_hh_t  # H rows; its columns begin at the cell's hidden_start
    real* dbias


@cython.final
cdef class Sweep:
    """One cell's pass, in one direction, over some sequences of a batch.

    `order` lists the batch longest first, so that those still running at any step are a prefix;
    this sweep takes order[part::parts]. Without `lengths` and `order`, all are T steps long.
    """

    cdef Cell cell
    cdef Strips strips      # the cell's, or None
    cdef size B, T
    cdef size count         # of this sweep's sequences
    cdef size steps         # in the longest of them
    cdef bint reverse
    cdef Block schedule     # holds the next three
    cdef size* member       # (count) each sequence's index in the batch
    cdef size* length       # (count)
    cdef size* first        # (steps + 1) each step's first record

    cdef Block tape
    cdef size record_size
    cdef bint taped         # the tape keeps every record, not only those of one run
    cdef bint from_zero     # the initial state is zero, so the first step needs no W_hh
    cdef Block sums         # see Sums; from `backward` until `add_gradients`
    cdef Block dh_seen      # (records, Hp); only after `watch`

    def __cinit__(
        self, Cell cell not None, size B, size T, cnp.ndarray lengths, cnp.ndarray order,
        size part, size parts, bint reverse,
    ):
        if not (0 <= part < parts <= 1 << 20 and 0 <= B < 1 << 31 and 0 <= T < 1 << 31):
            raise ValueError("a size is out of range")
        cdef size b, t, running, count = (B - part + parts - 1) // parts
        cdef size* member = NULL if order is None else indices(order, B, 0, B - 1)
        cdef size* length = NULL if lengths is None else indices(lengths, B, 0, T)
        self.cell, self.B, self.T, self.count, self.reverse = cell, B, T, count, reverse
        self.schedule = allocate_indices(2 * count + T + 1)
        self.member = <size*>self.schedule.data
        self.length = self.member + count
        self.first = self.length + count
        for b in range(count):
            self.member[b] = part + b * parts if member == NULL else member[part + b * parts]
            self.length[b] = T if length == NULL else length[self.member[b]]
            if b > 0 and self.length[b] > self.length[b - 1]:
                raise ValueError("sequences must be listed longest first")
        self.steps = self.length[0] if count > 0 else 0
        self.first[0] = 0
        running = count
        for t in range(self.steps):
            while self.length[running - 1] <= t:
                running -= 1
            self.first[t + 1] = self.first[t] + running

    cdef inline size running(self, size t) noexcept nogil:
        """How many sequences have a step t."""
        return self.first[t + 1] - self.first[t]

    cdef inline size place(self, size t, size b) noexcept nogil:
        """The row of the (B * T, features) arrays that the b-th sequence is on at step t."""
        return self.member[b] * self.T + (self.length[b] - 1 - t if self.reverse else t)

    cdef inline size steps_in(self, size rows) noexcept nogil:
        """The steps of a run that should have about so many rows."""
        return min(self.steps, max(1, rows // max(1, self.count)))

    cdef inline Record record(self, size index) noexcept nogil:
        cdef Record record
        record.gates = self.tape.data + index * self.record_size
        record.x = record.gates + GATE_ARRAYS * self.cell.Hp
        record.h_prev = record.x + padded(self.cell.I)
        record.c_prev = record.h_prev + self.cell.Hp
        return record

    cdef Matrix own_columns(self, cnp.ndarray y, real* data) except *:
        """This direction's H columns of y (B, T, H or 2 H), whose values are at `data`."""
        cdef size start = self.cell.H if self.reverse else 0
        if dim(y, 2) < start + self.cell.H:
            raise ValueError("y is too narrow")
        return rows_of(data + start, dim(y, 2))

    # ---- Forward ----

    def forward(self, cnp.ndarray x, cnp.ndarray y, cnp.ndarray state, bint taped):
        """Read x (B, T, I) and write this direction's columns of y (B, T, H or 2 H).

        `state` (2, B, H) is h and c: in, the initial ones; out, the last. None is zeros.
        """
        cdef size B = self.B, T = self.T, H = self.cell.H, Hp = self.cell.Hp, b, t
        cdef real* x_data = reading(x, B * T * self.cell.I)
        cdef Matrix out = self.own_columns(y, writing(y, B * T * dim(y, 2)))
        cdef real* batch_h = NULL if state is None else writing(state, 2 * B * H)
        cdef real* batch_c = NULL if state is None else batch_h + B * H
        cdef Block own_state = allocate_zeros(2 * self.count * Hp)
        cdef real* h = own_state.data
        cdef real* c = h + self.count * Hp
        cdef size run = self.steps_in(RUN if taped else FORWARD_RUN)
        self.start_tape(taped, self.first[self.steps] if taped else self.first[run])
        self.from_zero = state is None
        if self.count == 1 and not taped:  # in training, the weights change too often to copy
            self.strips = self.cell.strips()
        with nogil:
            mode = flush_subnormals()
            if batch_h != NULL:
                for b in range(self.count):
                    copy(h + b * Hp, batch_h + self.member[b] * H, H)
                    copy(c + b * Hp, batch_c + self.member[b] * H, H)
            t = 0
            while t < self.steps:
                self.forward_run(t, min(t + run, self.steps), x_data, out, h, c)
                t += run
            for b in range(self.count):
                for t in range(self.length[b], T):
                    memset(out.data + (self.member[b] * T + t) * out.row, 0, H * sizeof(real))
                if batch_h != NULL:
                    copy(batch_h + self.member[b] * H, h + b * Hp, H)
                    copy(batch_c + self.member[b] * H, c + b * Hp, H)
            restore_mode(mode)

    cdef start_tape(self, bint taped, size records):
        cdef size reals = GATE_ARRAYS * self.cell.Hp + padded(self.cell.I)
        if taped:
            reals += 2 * self.cell.Hp if self.cell.kind == LSTM else self.cell.Hp
        self.tape = allocate(records * spread_row(reals))
        self.taped, self.record_size = taped, spread_row(reals)

    cdef void forward_run(
        self, size begin, size end, const real* x, Matrix y, real* h, real* c
    ) noexcept nogil:
        """Steps begin to end. h and c (count, Hp) advance in place."""
        cdef size I = self.cell.I, H = self.cell.H, Hp = self.cell.Hp, t, b
        cdef size dropped = 0 if self.taped else self.first[begin]  # records before the tape's
        cdef Record now
        for t in range(begin, end):
            for b in range(self.running(t)):
                now = self.record(self.first[t] + b - dropped)
                copy(now.x, x + self.place(t, b) * I, I)
        now = self.record(self.first[begin] - dropped)
        self.cell.project(self.first[end] - self.first[begin], rows_of(now.x, self.record_size),
                          rows_of(now.gates, self.record_size))
        for t in range(begin, end):
            if self.taped:
                self.save_state(t, h, c)
            now = self.record(self.first[t] - dropped)
            if t > 0 or not self.from_zero:
                self.cell.recur(self.running(t), rows_of(now.gates, self.record_size), h, t,
                                self.strips)
            for b in range(self.running(t)):
                now = self.record(self.first[t] + b - dropped)
                if self.count > 1:  # these rows are too far apart for the processor to foresee
                    prefetch(x + self.place(t + end - begin, b) * I, I)
                    prefetch(y.data + self.place(t + 1, b) * y.row, H)
                self.cell.activate(now.gates, h + b * Hp, c + b * Hp)
                copy(y.data + self.place(t, b) * y.row, h + b * Hp, H)

    cdef inline void save_state(self, size t, const real* h, const real* c) noexcept nogil:
        """Put the state before step t on the tape."""
        cdef size b, Hp = self.cell.Hp
        cdef Record now
        for b in range(self.running(t)):
            now = self.record(self.first[t] + b)
            copy(now.h_prev, h + b * Hp, Hp)
            if self.cell.kind == LSTM:
                copy(now.c_prev, c + b * Hp, Hp)

    # ---- Backward ----

    cdef inline size gates_row(self) noexcept nogil:
        """The row step of the gates' gradients and of the Sums."""
        return spread_row(GATE_ARRAYS * self.cell.Hp)

    cdef inline Sums sums_so_far(self) noexcept nogil:
        cdef size row = self.gates_row()
        cdef Sums sums
        sums.dw_ih_t = rows_of(self.sums.data, row)
        sums.dw_hh_t = rows_of(sums.dw_ih_t.data + self.cell.I * row, row)
        sums.dbias = sums.dw_hh_t.data + self.cell.H * row
        return sums

    def backward(self, cnp.ndarray dy, cnp.ndarray dx):
        """From dy, shaped like y: add to dx (B, T, I) unless it is None, and sum the weights'
        gradients, for `add_gradients`."""
        if not self.taped or self.cell.w_hh is None:
            raise ValueError("backward needs a taped forward pass, by a cell packed for training")
        cdef size I = self.cell.I, Hp = self.cell.Hp, row = self.gates_row()
        cdef Matrix dout = self.own_columns(dy, reading(dy, self.B * self.T * dim(dy, 2)))
        cdef real* dx_data = NULL if dx is None else writing(dx, self.B * self.T * I)
        cdef size run = self.steps_in(RUN), end = self.steps, begin
        cdef Block dh = allocate_zeros(self.count * Hp), dc = allocate_zeros(self.count * Hp)
        cdef Block dgates = allocate(self.first[run] * row)
        cdef Block dx_run = allocate(self.first[run] * padded(I))
        self.sums = allocate_zeros((I + self.cell.H + 1) * row)
        with nogil:
            mode = flush_subnormals()
            while end > 0:
                begin = max(0, end - run)
                self.backward_run(begin, end, dout, dgates.data, dh.data, dc.data)
                self.sum_weight_gradients(begin, end, dgates.data)
                if dx_data != NULL:
                    self.add_input_gradients(begin, end, dgates.data, dx_run.data, dx_data)
                end = begin
            restore_mode(mode)

    cdef void backward_run(
        self, size begin, size end, Matrix dy, real* dgates, real* dh, real* dc
    ) noexcept nogil:
        """Write a row of dgates for each record of a run. dh and dc (count, Hp) move back."""
        cdef size Hp = self.cell.Hp, n = Hp // LANES, row = self.gates_row(), t, b
        cdef real* step_dgates
        cdef Record now
        for t in reversed(range(begin, end)):
            step_dgates = dgates + (self.first[t] - self.first[begin]) * row
            for b in range(self.running(t)):
                now = self.record(self.first[t] + b)
                add_to(dh + b * Hp, dy.data + self.place(t, b) * dy.row, self.cell.H)
                if self.dh_seen is not None:
                    copy(self.dh_seen.data + (self.first[t] + b) * Hp, dh + b * Hp, Hp)
                if self.cell.kind == LSTM:
                    lstm_step_backward(<vec*>(step_dgates + b * row), <vec*>(dh + b * Hp),
                                       <vec*>(dc + b * Hp), <vec*>now.gates, <vec*>now.c_prev, n)
                else:
                    gru_step_backward(<vec*>(step_dgates + b * row), <vec*>(dh + b * Hp),
                                      <vec*>now.gates, <vec*>now.h_prev, n)
            if t > 0:  # dh of the step before += dgates W_hh
                multiply(self.running(t), Hp, self.cell.gates * Hp,
                         rows_of(step_dgates + self.cell.hidden_start, row), self.cell.w_hh.b,
                         rows_of(dh, Hp), rows_of(dh, Hp), t % 2 == 1)

    cdef void sum_weight_gradients(self, size begin, size end, real* dgates) noexcept nogil:
        """Over a run: dW_ih' += x' dgates, dW_hh' += h_prev' dgates, dbias += the sum of dgates."""
        cdef size rows = self.first[end] - self.first[begin], row = self.gates_row()
        cdef size fed = self.cell.gates * self.cell.Hp
        cdef Sums sums = self.sums_so_far()
        cdef Matrix x_t = matrix(self.record(self.first[begin]).x, 1, self.record_size)
        accumulate(self.cell.I, fed, rows, x_t, panels_of(dgates, row), sums.dw_ih_t)
        add_column_sums(sums.dbias, GATE_ARRAYS * self.cell.Hp, rows, panels_of(dgates, row))

        cdef size zeros = self.running(0) if begin == 0 and self.from_zero else 0
        cdef Matrix h_t = matrix(self.record(self.first[begin] + zeros).h_prev, 1, self.record_size)
        accumulate(self.cell.H, fed, rows - zeros, h_t,
                   panels_of(dgates + zeros * row + self.cell.hidden_start, row), sums.dw_hh_t)

    cdef void add_input_gradients(
        self, size begin, size end, real* dgates, real* dx_run, real* dx
    ) noexcept nogil:
        """dx += dgates W_ih. `dx_run` is room for that product."""
        cdef size I = self.cell.I, t, b
        multiply(self.first[end] - self.first[begin], padded(I), self.cell.gates * self.cell.Hp,
                 rows_of(dgates, self.gates_row()), self.cell.w_ih.b, rows_of(NULL, 0),
                 rows_of(dx_run, padded(I)), False)
        for t in range(begin, end):
            for b in range(self.running(t)):
                add_to(dx + self.place(t, b) * I, dx_run, I)
                dx_run += padded(I)

    def add_gradients(
        self, cnp.ndarray dw_ih, cnp.ndarray dw_hh, cnp.ndarray db_ih, cnp.ndarray db_hh
    ):
        """Add what `backward` summed to gradients in PyTorch's layout."""
        if self.sums is None:
            raise ValueError("add_gradients comes after backward")
        cdef Cell cell = self.cell
        cdef size I = cell.I, H = cell.H, row = self.gates_row(), gate
        cdef real* input_weights = writing(dw_ih, cell.gates * H * I)
        cdef real* hidden_weights = writing(dw_hh, cell.gates * H * H)
        cdef real* input_bias = writing(db_ih, cell.gates * H)
        cdef real* hidden_bias = writing(db_hh, cell.gates * H)
        cdef Sums sums = self.sums_so_far()
        for gate in range(cell.gates):
            transpose(input_weights + gate * H * I, I, sums.dw_ih_t.data + cell.input_slot(gate),
                      row, I, H, True)
            transpose(hidden_weights + gate * H * H, H, sums.dw_hh_t.data + gate * cell.Hp,
                      row, H, H, True)
            add_to(input_bias + gate * H, sums.dbias + cell.input_slot(gate), H)
            add_to(hidden_bias + gate * H, sums.dbias + cell.hidden_slot(gate), H)
        self.sums = None

    # ---- For nnlite.trace ----

    def watch(self):
        """Make `backward` keep the gradient that reaches each h, for `inspect`."""
        self.dh_seen = allocate_zeros(self.first[self.steps] * self.cell.Hp)

    def inspect(self):
        """The tape by name: "gates", a list of four; "h_prev"; the LSTM's "c_prev"; and "dh".

        Each array is (records, H).
        """
        if not self.taped or self.dh_seen is None:
            raise ValueError("inspect comes after a taped forward pass and watch")
        cdef size Hp = self.cell.Hp, gate
        cdef Record start = self.record(0)
        gates = []
        for gate in range(GATE_ARRAYS):
            gates.append(self.each_record(start.gates + gate * Hp, self.record_size))
        parts = {
            "gates": gates,
            "h_prev": self.each_record(start.h_prev, self.record_size),
            "dh": self.each_record(self.dh_seen.data, Hp),
        }
        if self.cell.kind == LSTM:
            parts["c_prev"] = self.each_record(start.c_prev, self.record_size)
        return parts

    cdef cnp.ndarray each_record(self, const real* values, size row):
        cdef size k, H = self.cell.H, records = self.first[self.steps]
        cdef cnp.ndarray result = empty((records, H))
        cdef real* target = writing(result, records * H)
        for k in range(records):
            copy(target + k * H, values + k * row, H)
        return result

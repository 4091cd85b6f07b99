"""Runs the exported integer runtime, nnlite/runtime/nnl_integer.h, on tables made at run time."""

cimport cython
from libc.stdint cimport int8_t, int16_t, int32_t, uintptr_t
from libc.string cimport memcpy, memset

import numpy as np

cdef extern from "nnl_together.h" nogil:
    """
    static void arrange_tile(const int8_t *w, nnl_weight *to) {
        const nnl_weight tile[] = {NNL_TILE(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8],
                                            w[9], w[10], w[11], w[12], w[13], w[14], w[15])};
        memcpy(to, tile, sizeof tile);
    }
    """
    enum: NNL_BLOCK_ROWS, NNL_SPARE_WEIGHTS, NNL_EXPONENT_LIMIT, NNL_TOGETHER
    ctypedef unsigned char nnl_weight

    ctypedef struct nnl_matrix:
        int rows, columns, input_bits, sum_shift, exponent, bias_exponent
        const nnl_weight *weights
        const int16_t *scales
        const int32_t *bias

    ctypedef struct nnl_scaler:
        const int32_t *mean
        const int16_t *mean_exponents
        const int16_t *factors
        const int16_t *factor_exponents

    ctypedef struct nnl_window:
        int size, dilation
        int32_t first, stride

    ctypedef struct nnl_buffers:
        int32_t *memory
        int32_t *work
        int16_t *narrow

    ctypedef struct nnl_operation:
        int (*run)(const nnl_operation *, const nnl_buffers *, int *) noexcept nogil
        int count, width, stride, memory
        const nnl_matrix *matrices
        const nnl_scaler *scaler
        const nnl_window *window

    ctypedef struct nnl_network:
        const nnl_operation *operations
        int count, inputs, outputs

    void arrange_tile(const int8_t *w, nnl_weight *to)
    int nnl_step(const nnl_network *, const nnl_buffers *, int *exponent)
    int nnl_step_from(const nnl_network *, int first, const nnl_buffers *, int *exponent)
    int nnl_step_float(const nnl_network *, const nnl_buffers *, const float *x, float *y)
    bint nnl_is_recurrent(const nnl_operation *)
    void nnl_prepare_step(const nnl_network *, const nnl_buffers *)
    int nnl_padded(int n)
    void nnl_to_float(int32_t *values, int n, int exponent, float *y)

    int nnl_run_dense(const nnl_operation *, const nnl_buffers *, int *)
    int nnl_run_dense_relu(const nnl_operation *, const nnl_buffers *, int *)
    int nnl_run_lstm(const nnl_operation *, const nnl_buffers *, int *)
    int nnl_run_gru(const nnl_operation *, const nnl_buffers *, int *)
    int nnl_run_relu(const nnl_operation *, const nnl_buffers *, int *)
    int nnl_run_sigmoid(const nnl_operation *, const nnl_buffers *, int *)
    int nnl_run_tanh(const nnl_operation *, const nnl_buffers *, int *)
    int nnl_run_softmax(const nnl_operation *, const nnl_buffers *, int *)
    int nnl_run_standardize(const nnl_operation *, const nnl_buffers *, int *)
    int nnl_run_normalize(const nnl_operation *, const nnl_buffers *, int *)
    int nnl_run_maximum(const nnl_operation *, const nnl_buffers *, int *)
    int nnl_run_pool(const nnl_operation *, const nnl_buffers *, int *)
    int nnl_run_time_pool(const nnl_operation *, const nnl_buffers *, int *)
    int nnl_run_history(const nnl_operation *, const nnl_buffers *, int *)

BLOCK_ROWS = NNL_BLOCK_ROWS
TOGETHER = NNL_TOGETHER

cdef enum:
    CACHE_LINE = 64
    TILE = 16


cdef void choose_function(nnl_operation *op, str kind) except *:
    if kind == "dense":
        op.run = nnl_run_dense
    elif kind == "dense_relu":
        op.run = nnl_run_dense_relu
    elif kind == "lstm":
        op.run = nnl_run_lstm
    elif kind == "gru":
        op.run = nnl_run_gru
    elif kind == "relu":
        op.run = nnl_run_relu
    elif kind == "sigmoid":
        op.run = nnl_run_sigmoid
    elif kind == "tanh":
        op.run = nnl_run_tanh
    elif kind == "softmax":
        op.run = nnl_run_softmax
    elif kind == "standardize":
        op.run = nnl_run_standardize
    elif kind == "normalize":
        op.run = nnl_run_normalize
    elif kind == "maximum":
        op.run = nnl_run_maximum
    elif kind == "pool":
        op.run = nnl_run_pool
    elif kind == "time_pool":
        op.run = nnl_run_time_pool
    elif kind == "history":
        op.run = nnl_run_history
    else:
        raise ValueError(f"the runtime has no operation {kind!r}")


cdef void *allocate(list owner, Py_ssize_t size) except NULL:
    """`size` zero bytes on a cache line's boundary, which last as long as `owner` does."""
    cdef unsigned char[::1] block = np.zeros(size + CACHE_LINE, np.uint8)
    owner.append(block)
    return &block[0] + (-<uintptr_t>&block[0]) % CACHE_LINE


cdef void *copy_of(list owner, array) except NULL:
    cdef bytes data = array.tobytes()
    return memcpy(allocate(owner, len(data)), <const char *>data, len(data))


cdef void fill_matrix(list owner, nnl_matrix *m, fields) except *:
    cdef const int8_t[:, ::1] tiles = fields.weights
    cdef Py_ssize_t i, size = tiles.shape[0] * TILE + NNL_SPARE_WEIGHTS
    cdef nnl_weight *weights = <nnl_weight *>allocate(owner, size)
    for i in range(tiles.shape[0]):
        arrange_tile(&tiles[i, 0], weights + i * TILE)
    m.rows, m.columns, m.input_bits = fields.rows, fields.columns, fields.input_bits
    m.sum_shift, m.exponent = fields.sum_shift, fields.exponent
    m.weights = weights
    m.scales = <int16_t *>copy_of(owner, fields.scales)
    if fields.bias is not None:
        m.bias = <int32_t *>copy_of(owner, fields.bias)
        m.bias_exponent = fields.bias_exponent


cdef void fill_operation(list owner, nnl_operation *op, fields) except *:
    cdef nnl_matrix *matrices
    cdef nnl_scaler *scaler
    cdef nnl_window *window
    cdef int i
    choose_function(op, fields.kind)
    op.count, op.width = fields.rows, fields.width
    op.stride, op.memory = fields.stride, fields.memory
    if fields.matrices:
        matrices = <nnl_matrix *>allocate(owner, len(fields.matrices) * sizeof(nnl_matrix))
        for i, matrix in enumerate(fields.matrices):
            fill_matrix(owner, &matrices[i], matrix)
        op.matrices = matrices
    if fields.scaler is not None:
        scaler = <nnl_scaler *>allocate(owner, sizeof(nnl_scaler))
        scaler.mean = <int32_t *>copy_of(owner, fields.scaler.mean)
        scaler.mean_exponents = <int16_t *>copy_of(owner, fields.scaler.mean_exponents)
        scaler.factors = <int16_t *>copy_of(owner, fields.scaler.factors)
        scaler.factor_exponents = <int16_t *>copy_of(owner, fields.scaler.factor_exponents)
        op.scaler = scaler
    if fields.window is not None:
        window = <nnl_window *>allocate(owner, sizeof(nnl_window))
        window.size, window.dilation, window.first, window.stride = fields.window
        op.window = window


@cython.final
cdef class Network:
    """An nnl_network, from what runtime.tables.integer_tables gives for BLOCK_ROWS."""

    cdef nnl_network net
    cdef list blocks
    cdef Py_ssize_t memory, work, narrow

    def __cinit__(self, tables):
        cdef int i, count = len(tables.operations)
        cdef nnl_operation *operations
        self.blocks = []
        operations = <nnl_operation *>allocate(self.blocks, count * sizeof(nnl_operation))
        for i in range(count):
            fill_operation(self.blocks, &operations[i], tables.operations[i])
        self.net = nnl_network(operations, count, tables.inputs, tables.outputs)
        self.memory, self.work, self.narrow = tables.memory, tables.work, tables.narrow
        for i in range(count):
            if NNL_TOGETHER > 1 and nnl_is_recurrent(&operations[i]):  # room for waiting sums
                operations[i].stride = nnl_padded(self.memory)
                self.memory = operations[i].stride + NNL_BLOCK_ROWS
                self.memory += nnl_padded(operations[i].matrices[1].rows)

    def c_handles(self):
        """The addresses of nnl_step and of the nnl_network, then the three buffers' lengths."""
        return <uintptr_t>&nnl_step, <uintptr_t>&self.net, self.memory, self.work, self.narrow


@cython.final
cdef class Runner:
    """A network and the buffers of one sequence.

    Each `push` needs a row of y for every step, and returns how many rows it filled.
    """

    cdef Network network
    cdef nnl_buffers buffers
    cdef list blocks

    def __cinit__(self, Network network not None):
        self.network = network
        self.blocks = []
        self.buffers.memory = <int32_t *>allocate(self.blocks, network.memory * sizeof(int32_t))
        self.buffers.work = <int32_t *>allocate(self.blocks, network.work * sizeof(int32_t))
        self.buffers.narrow = <int16_t *>allocate(self.blocks, network.narrow * sizeof(int16_t))

    def reset(self):
        memset(self.buffers.memory, 0, self.network.memory * sizeof(int32_t))

    @cython.boundscheck(False)
    @cython.wraparound(False)
    def push_floats(self, const float[:, ::1] x not None, float[:, ::1] y not None):
        """x (steps, inputs) to y (steps, outputs)."""
        cdef const nnl_network *net = &self.network.net
        cdef Py_ssize_t t, filled = 0
        if x.shape[1] != net.inputs or y.shape[1] != net.outputs or y.shape[0] < x.shape[0]:
            raise ValueError("the arrays do not fit the network")
        with nogil:
            for t in range(x.shape[0]):
                filled += nnl_step_float(net, &self.buffers, &x[t, 0], &y[filled, 0])
        return filled

    def push_integers(
        self,
        const int32_t[:, ::1] x not None,
        const int32_t[::1] x_exponents not None,
        int32_t[:, ::1] y not None,
        int32_t[::1] y_exponents not None,
    ):
        """The same for vectors of integers, with an exponent for each step."""
        cdef const nnl_network *net = &self.network.net
        cdef Py_ssize_t t, filled = 0
        cdef int exponent
        if x.shape[1] != net.inputs or y.shape[1] != net.outputs:
            raise ValueError("the arrays do not fit the network")
        with nogil:
            for t in range(x.shape[0]):
                memcpy(self.buffers.work, &x[t, 0], net.inputs * sizeof(int32_t))
                exponent = x_exponents[t]
                if nnl_step(net, &self.buffers, &exponent):
                    memcpy(&y[filled, 0], self.buffers.work, net.outputs * sizeof(int32_t))
                    y_exponents[filled] = exponent
                    filled += 1
        return filled

    def push_zeros(self, int first, Py_ssize_t count, float[:, ::1] y not None):
        """Gives `count` frames of zeros to operation number `first`: the padding after the end."""
        cdef const nnl_network *net = &self.network.net
        cdef Py_ssize_t _, filled = 0
        cdef int exponent
        if not 0 <= first < net.count or y.shape[1] != net.outputs:
            raise ValueError("the arrays do not fit the network")
        for _ in range(count):
            memset(self.buffers.work, 0, self.network.work * sizeof(int32_t))
            exponent = -NNL_EXPONENT_LIMIT
            if nnl_step_from(net, first, &self.buffers, &exponent):
                nnl_to_float(self.buffers.work, net.outputs, exponent, &y[filled, 0])
                filled += 1
        return filled


@cython.boundscheck(False)
@cython.wraparound(False)
def push_together(runners, xs, ys):
    """`push_floats` for up to TOGETHER runners of one network, which have all just been reset."""
    cdef Network network = (<Runner?>runners[0]).network
    cdef const nnl_network *net = &network.net
    cdef nnl_buffers[NNL_TOGETHER] buffers
    cdef const float *inputs[NNL_TOGETHER]
    cdef float *outputs[NNL_TOGETHER]
    cdef const float[:, ::1] x
    cdef float[:, ::1] y
    cdef Py_ssize_t k, t, given = 0, filled = 0, steps = 0
    if len(runners) == NNL_TOGETHER:
        steps = min(map(len, xs))
        for k in range(NNL_TOGETHER):
            x, y = xs[k], ys[k]
            if (<Runner?>runners[k]).network is not network or y.shape[0] < x.shape[0]:
                raise ValueError("the arrays do not fit the network")
            if x.shape[1] != net.inputs or y.shape[1] != net.outputs:
                raise ValueError("the arrays do not fit the network")
            buffers[k], inputs[k], outputs[k] = (<Runner>runners[k]).buffers, &x[0, 0], &y[0, 0]
    with nogil:
        for t in range(steps):
            nnl_prepare_step(net, buffers)
            for k in range(NNL_TOGETHER):
                given = nnl_step_float(
                    net, &buffers[k], inputs[k] + t * net.inputs, outputs[k] + filled * net.outputs
                )
            filled += given
    return [
        filled + runner.push_floats(xs[k][steps:], ys[k][filled:])
        for k, runner in enumerate(runners)
    ]

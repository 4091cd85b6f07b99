# The relational graph convolution. Equations: reference/graph.py.
#
# A group is the edges of one relation r into one node i. Its sources are averaged first,
# m = mean of x[j], and a run of such means is multiplied by W[r] together. So the work is one
# product per group, not per edge, and a relation that a node lacks costs nothing. The root weight
# is W[0], with a group for each node that holds the node itself.


cdef class Groups:
    """Group g averages sources[starts[g]:starts[g + 1]] into targets[g], under relations[g]."""

    cdef size count, nodes
    cdef size* sources
    cdef size* starts
    cdef size* targets
    cdef size* relations
    cdef tuple owned  # keeps the four arrays alive

    def __cinit__(
        self, cnp.ndarray sources, cnp.ndarray starts, cnp.ndarray targets, cnp.ndarray relations,
        size nodes, size matrices,
    ):
        cdef size edges = count_of(sources)
        self.count, self.nodes = count_of(targets), nodes
        self.sources = indices(sources, edges, 0, nodes - 1)
        self.starts = indices(starts, self.count + 1, 0, edges)
        self.targets = indices(targets, self.count, 0, nodes - 1)
        self.relations = indices(relations, self.count, 0, matrices - 1)
        self.owned = sources, starts, targets, relations

    cdef size next_run(self, size* run, size* g, size low, size high) noexcept nogil:
        """From group g on, list up to RUN groups of one relation with targets in low:high."""
        cdef size n = 0
        while g[0] < self.count and n < RUN:
            if n > 0 and self.relations[g[0]] != self.relations[run[0]]:
                break
            if low <= self.targets[g[0]] < high:
                run[n] = g[0]
                n += 1
            g[0] += 1
        return n

    cdef void average(self, size g, real* m, const real* x, size I) noexcept nogil:
        """m = the mean of x[j] over the group's sources."""
        cdef size first = self.starts[g], last = self.starts[g + 1], e, k
        cdef vec total, share = splat(ONE / (last - first))
        for k in range(vectors(I)):
            total = splat(0)
            for e in range(first, last):
                total += get(x + self.sources[e] * I, k, I)
            put(m, k, I, total * share)

    cdef void spread(self, size g, const real* dm, real* dx, size I) noexcept nogil:
        """The mean's backward pass: each source gets an equal share of dm."""
        cdef size first = self.starts[g], last = self.starts[g + 1], e, k
        cdef vec share = splat(ONE / (last - first))
        cdef real* row
        for e in range(first, last):
            row = dx + self.sources[e] * I
            for k in range(vectors(I)):
                put(row, k, I, get(row, k, I) + share * get(dm, k, I))


cdef class Relations:
    """Packed weights W (matrices, I inputs, O outputs). `groups` are the four arrays of Groups.

    Both passes do the share of the work that belongs to the target nodes low:high.
    """

    cdef size I, O
    cdef list w, w_t

    def __cinit__(self, cnp.ndarray weights, bint training):
        cdef size R = dim(weights, 0), I = dim(weights, 1), O = dim(weights, 2), r
        cdef real* data = reading(weights, R * I * O)
        if min(R, I, O) < 1:
            raise ValueError("sizes must be positive")
        self.I, self.O = I, O
        self.w = [allocate_packed(I, O) for r in range(R)]
        self.w_t = [allocate_packed(O, I) for r in range(R)] if training else []
        for r in range(R):
            (<Packed>self.w[r]).set_rows(0, data + r * I * O, I, O)
            if training:
                (<Packed>self.w_t[r]).set_columns(0, data + r * I * O, I, O)

    def forward(self, groups, cnp.ndarray x, cnp.ndarray y, size low, size high):
        """y[i] += m W[r] for every group; x is (nodes, I) and y (nodes, O)."""
        cdef size N = dim(x, 0), I = self.I, O = self.O, Ip = padded(I), Op = padded(O)
        cdef Groups graph = Groups(*groups, N, len(self.w))
        cdef real* x_data = reading(x, N * I)
        cdef real* y_data = writing(y, N * O)
        cdef Block m = allocate(RUN * Ip), message = allocate(RUN * Op)
        cdef size run[RUN]
        cdef size g = 0, n, k
        cdef Matrix w
        while True:
            n = graph.next_run(run, &g, low, high)
            if n == 0:
                break
            w = (<Packed>self.w[graph.relations[run[0]]]).b
            with nogil:
                mode = flush_subnormals()
                for k in range(n):
                    graph.average(run[k], m.data + k * Ip, x_data, I)
                multiply(n, Op, I, rows_of(m.data, Ip), w, rows_of(NULL, 0),
                         rows_of(message.data, Op), False)
                for k in range(n):
                    add_to(y_data + graph.targets[run[k]] * O, message.data + k * Op, O)
                restore_mode(mode)

    def backward(
        self, groups, cnp.ndarray x, cnp.ndarray dy, cnp.ndarray dw, cnp.ndarray dx,
        size low, size high,
    ):
        """dW[r] += m' dy[i] and, unless dx is None, dx[j] += dy[i] W[r]' / the group's size."""
        cdef size N = dim(x, 0), I = self.I, O = self.O, Ip = padded(I), Op = padded(O)
        cdef Groups graph = Groups(*groups, N, len(self.w_t))
        cdef real* x_data = reading(x, N * I)
        cdef real* dy_data = reading(dy, N * O)
        cdef real* dw_data = writing(dw, len(self.w_t) * I * O)
        cdef real* dx_data = NULL if dx is None else writing(dx, N * I)
        cdef Block m = allocate(RUN * Ip), d = allocate_zeros(RUN * Op)
        cdef size run[RUN]
        cdef size g = 0, n, k, r
        cdef Matrix w_t
        while True:
            n = graph.next_run(run, &g, low, high)
            if n == 0:
                break
            r = graph.relations[run[0]]
            w_t = (<Packed>self.w_t[r]).b
            with nogil:
                mode = flush_subnormals()
                for k in range(n):  # averaging again is cheaper than keeping every mean
                    graph.average(run[k], m.data + k * Ip, x_data, I)
                    copy(d.data + k * Op, dy_data + graph.targets[run[k]] * O, O)
                accumulate(I, O, n, matrix(m.data, 1, Ip), panels_of(d.data, Op),
                           rows_of(dw_data + r * I * O, O))
                if dx_data != NULL:
                    multiply(n, Ip, O, rows_of(d.data, Op), w_t, rows_of(NULL, 0),
                             rows_of(m.data, Ip), False)  # m now holds dm
                    for k in range(n):
                        graph.spread(run[k], m.data + k * Ip, dx_data, I)
                restore_mode(mode)

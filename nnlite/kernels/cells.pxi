# One time step of the LSTM and the GRU, forward and backward, for one sequence.
# The same equations in NumPy, with the same symbols: reference/recurrent.py.
#
# Every array here is `n` vecs long, and `gates` is four such arrays end to end. Forward, it
# arrives holding the matrix products and leaves holding what the backward step needs.
# fma(a, b, c) is a * b + c, spelled out so that a stream and a batch round it alike.


cdef inline void lstm_step(vec* gates, vec* h, vec* c, size n) noexcept nogil:
    cdef vec* i = gates
    cdef vec* f = gates + n
    cdef vec* g = gates + 2 * n
    cdef vec* o = gates + 3 * n
    cdef size j
    for j in range(n):  # two short loops: the processor overlaps more of their rounds
        i[j], f[j], g[j] = sigmoid(i[j]), sigmoid(f[j]), tanh(g[j])
        c[j] = fma(f[j], c[j], i[j] * g[j])
    for j in range(n):
        o[j] = sigmoid(o[j])
        h[j] = o[j] * tanh(c[j])


cdef inline void lstm_step_backward(
    vec* dgates, vec* dh, vec* dc, const vec* gates, const vec* c_prev, size n
) noexcept nogil:
    """From dh and dc of this step: the gates' gradients, and dc of the step before."""
    cdef vec i, f, g, o, tanh_c, dc_total
    cdef size j
    for j in range(n):
        i, f, g, o = gates[j], gates[n + j], gates[2 * n + j], gates[3 * n + j]
        tanh_c = tanh(f * c_prev[j] + i * g)
        dc_total = dc[j] + dh[j] * o * (1 - tanh_c * tanh_c)
        dgates[j] = dc_total * g * i * (1 - i)
        dgates[n + j] = dc_total * c_prev[j] * f * (1 - f)
        dgates[2 * n + j] = dc_total * i * (1 - g * g)
        dgates[3 * n + j] = dh[j] * tanh_c * o * (1 - o)
        dc[j] = dc_total * f
        dh[j] = splat(0)  # the previous h reaches this step through the gates alone


# The GRU's four arrays are g, r, z, u. The candidate g starts as W_in x + b_in, and u is
# W_hn h + b_hn: kept apart because, as in PyTorch, the reset gate acts after that product.

cdef inline void gru_step(vec* gates, vec* h, size n) noexcept nogil:
    cdef vec* g = gates
    cdef vec* r = gates + n
    cdef vec* z = gates + 2 * n
    cdef vec* u = gates + 3 * n
    cdef size j
    for j in range(n):
        r[j], z[j] = sigmoid(r[j]), sigmoid(z[j])
    for j in range(n):
        g[j] = tanh(fma(r[j], u[j], g[j]))
        h[j] = fma(z[j], h[j], (1 - z[j]) * g[j])


cdef inline void gru_step_backward(
    vec* dgates, vec* dh, const vec* gates, const vec* h_prev, size n
) noexcept nogil:
    """From dh of this step: the gates' gradients, and the part of dh that bypasses them."""
    cdef vec g, r, z, u, dg
    cdef size j
    for j in range(n):
        g, r, z, u = gates[j], gates[n + j], gates[2 * n + j], gates[3 * n + j]
        dg = dh[j] * (1 - z) * (1 - g * g)
        dgates[j] = dg
        dgates[n + j] = dg * u * r * (1 - r)
        dgates[2 * n + j] = dh[j] * (h_prev[j] - g) * z * (1 - z)
        dgates[3 * n + j] = dg * r
        dh[j] = dh[j] * z

# The optimiser, on a layer's flat buffers. Equations: reference/adam.py.


cdef enum:
    SHORT_SUM = 1024  # vecs whose squares are added in the kernel's own precision


cdef inline real few_squares(const real* x, size n) noexcept nogil:
    cdef vec sums[4]  # several, so that none waits for its last addition
    cdef size j, i, rounds = n // (4 * LANES)
    for i in range(4):
        sums[i] = splat(0)
    for j in range(rounds):
        for i in range(4):
            sums[i] += (<vec*>x)[4 * j + i] * (<vec*>x)[4 * j + i]
    for j in range(4 * rounds, vectors(n)):
        sums[0] += get(x, j, n) * get(x, j, n)
    return lane_sum((sums[0] + sums[1]) + (sums[2] + sums[3]))


def sum_of_squares(cnp.ndarray x):
    cdef size start = 0, n = count_of(x)
    cdef real* data = reading(x, n)
    cdef double total = 0
    mode = flush_subnormals()
    while start < n:
        total += few_squares(data + start, min(SHORT_SUM * LANES, n - start))
        start += SHORT_SUM * LANES
    restore_mode(mode)
    return total


def adam_step(
    cnp.ndarray weights, cnp.ndarray grads, cnp.ndarray moments, double t,
    double lr, double beta1, double beta2, double eps, double weight_decay, double grad_scale,
):
    """Step number t of Adam with decoupled decay. `moments` is m then v. Clears the gradients."""
    cdef size j, n = count_of(weights)
    cdef real* w_data = writing(weights, n)
    cdef real* g_data = writing(grads, n)
    cdef real* m_data = writing(moments, 2 * n)
    cdef real* v_data = m_data + n
    cdef vec step = splat(lr / (1 - beta1 ** t)), unbias = splat(1 / (1 - beta2 ** t))
    cdef vec keep = splat(1 - lr * weight_decay), g, m, v
    with nogil:
        mode = flush_subnormals()
        for j in range(vectors(n)):
            g = get(g_data, j, n) * splat(grad_scale)
            m = splat(beta1) * get(m_data, j, n) + splat(1 - beta1) * g
            v = splat(beta2) * get(v_data, j, n) + splat(1 - beta2) * g * g
            put(w_data, j, n, keep * get(w_data, j, n) - step * m / (sqrt(v * unbias) + splat(eps)))
            put(m_data, j, n, m)
            put(v_data, j, n, v)
            put(g_data, j, n, splat(0))
        restore_mode(mode)

# The optimiser, on a layer's flat buffers. Equations: reference/adam.py.


def sum_of_squares(cnp.ndarray x):
    cdef size j, n = count_of(x)
    cdef real* data = reading(x, n)
    cdef vec part = splat(0)
    cdef double total = 0
    mode = flush_subnormals()
    for j in range(vectors(n)):
        part += get(data, j, n) * get(data, j, n)
        if j % 256 == 255:  # short sums keep float32 accurate
            total, part = total + lane_sum(part), splat(0)
    total += lane_sum(part)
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

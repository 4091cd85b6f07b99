# Softmax and the losses. Equations: reference/losses.py.
#
# A loss returns the weighted sum over its targets, the sum of the weights, and the gradient of
# their quotient. A class label of -1, or a NaN target, has weight 0.


cdef vec softmax_rows(real* p, const real* z, size rows, size C, vec* work) noexcept nogil:
    """p = e^z / sum(e^z) for up to LANES rows, one in each lane. Returns ln sum(e^z).

    `work` is room for C vecs.
    """
    cdef size k
    transpose(<real*>work, LANES, z, C, rows, C, False)
    cdef vec top = work[0], total = splat(0)
    for k in range(1, C):
        top = vmax(top, work[k])
    for k in range(C):
        work[k] = exp(work[k] - top)  # less the maximum, which keeps exp in range
        total += work[k]
    for k in range(C):
        work[k] /= total
    transpose(p, C, <real*>work, LANES, C, rows, False)
    return top + log(total)


def softmax(cnp.ndarray z):
    """z (rows, C) to probabilities."""
    cdef size rows = dim(z, 0), C = dim(z, 1), group, r
    cdef cnp.ndarray p = empty((rows, C))
    cdef real* z_data = reading(z, rows * C)
    cdef real* p_data = writing(p, rows * C)
    cdef Block work = allocate_zeros(max(C, 1) * LANES)
    with nogil:
        mode = flush_subnormals()
        for group in range(vectors(rows)):
            r = group * LANES
            softmax_rows(p_data + r * C, z_data + r * C, min(<size>LANES, rows - r), C,
                         <vec*>work.data)
        restore_mode(mode)
    return p


def softmax_backward(cnp.ndarray p, cnp.ndarray dp):
    """dz = p (dp - sum(p dp))."""
    cdef size rows = dim(p, 0), C = dim(p, 1), j, r
    cdef cnp.ndarray dz = empty((rows, C))
    cdef real* p_data = reading(p, rows * C)
    cdef real* dp_data = reading(dp, rows * C)
    cdef real* dz_data = writing(dz, rows * C)
    cdef vec dot
    with nogil:
        mode = flush_subnormals()
        for r in range(rows):
            dot = splat(0)
            for j in range(vectors(C)):
                dot += get(p_data + r * C, j, C) * get(dp_data + r * C, j, C)
            dot = splat(lane_sum(dot))
            for j in range(vectors(C)):
                put(dz_data + r * C, j, C,
                    get(p_data + r * C, j, C) * (get(dp_data + r * C, j, C) - dot))
        restore_mode(mode)
    return dz


cdef void divide(real* x, size n, double weight) noexcept nogil:
    cdef vec scale = splat(1 / weight if weight > 0 else 0)
    cdef size j
    for j in range(vectors(n)):
        put(x, j, n, get(x, j, n) * scale)


def cross_entropy(cnp.ndarray z, cnp.ndarray labels, cnp.ndarray class_weights):
    """loss = w (ln sum(e^z) - z[label]), dz = w (softmax(z) - onehot(label)); z is (rows, C)."""
    cdef size rows = dim(z, 0), C = dim(z, 1), r, k
    cdef cnp.ndarray dz = empty((rows, C))
    cdef real* z_data = reading(z, rows * C)
    cdef real* dz_data = writing(dz, rows * C)
    cdef size* label = indices(labels, rows, -1, C - 1)
    cdef real* weights = NULL if class_weights is None else reading(class_weights, C)
    cdef Block work = allocate_zeros(max(C, 1) * LANES)
    cdef real log_total[LANES]
    cdef real w
    cdef double loss = 0, weight = 0
    with nogil:
        mode = flush_subnormals()
        for r in range(rows):
            if r % LANES == 0:
                store(log_total, LANES, softmax_rows(
                    dz_data + r * C, z_data + r * C, min(<size>LANES, rows - r), C, <vec*>work.data
                ))
            w = 0
            if label[r] >= 0:
                w = 1 if weights == NULL else weights[label[r]]
                loss += w * (log_total[r % LANES] - z_data[r * C + label[r]])
                weight += w
                dz_data[r * C + label[r]] -= 1
            for k in range(C):
                dz_data[r * C + k] *= w
        divide(dz_data, rows * C, weight)
        restore_mode(mode)
    return loss, weight, dz


cdef tuple pointwise_loss(bint binary, cnp.ndarray z, cnp.ndarray targets, real w0, real w1):
    """Binary cross-entropy, with weights for the targets 0 and 1, or else the squared error."""
    cdef size j, n = count_of(z)
    cdef cnp.ndarray dz = empty_like(z)
    cdef real* z_data = reading(z, n)
    cdef real* t_data = reading(targets, n)
    cdef real* dz_data = writing(dz, n)
    cdef real ones[LANES]
    cdef vec x, t, w, each, gradient, zero = splat(0), one = splat(1)
    cdef double loss = 0, weight = 0
    with nogil:
        mode = flush_subnormals()
        store(ones, LANES, one)
        for j in range(vectors(n)):
            x, t = get(z_data, j, n), get(t_data, j, n)
            w = if_less(t - t, one, load(ones, n - j * LANES), zero)  # 0 for NaN and idle lanes
            x, t = if_less(zero, w, x, zero), if_less(zero, w, t, zero)
            if binary:
                w *= splat(w0) * (1 - t) + splat(w1) * t
                each = vmax(zero, x) - x * t + log(1 + exp(-vabs(x)))
                gradient = sigmoid(x) - t
            else:
                each = (x - t) * (x - t)
                gradient = 2 * (x - t)
            loss += lane_sum(w * each)
            weight += lane_sum(w)
            put(dz_data, j, n, w * gradient)
        divide(dz_data, n, weight)
        restore_mode(mode)
    return loss, weight, dz


def binary_cross_entropy(cnp.ndarray z, cnp.ndarray targets, real w0, real w1):
    return pointwise_loss(True, z, targets, w0, w1)


def squared_error(cnp.ndarray y, cnp.ndarray targets):
    return pointwise_loss(False, y, targets, 1, 1)

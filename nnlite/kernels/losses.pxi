# Softmax and the losses. Equations: reference/losses.py.
#
# A loss returns the weighted sum over its targets, the sum of the weights, and the gradient of
# their quotient. A class label of -1, or a NaN target, has weight 0.


cdef void softmax_rows(real* p, real* log_total, const real* z, size rows, size C) noexcept nogil:
    """p = e^z / sum(e^z) and log_total = ln sum(e^z), for rows <= LANES: one row in each lane."""
    cdef vec block[LANES]
    cdef real* lanes = <real*>block
    cdef vec top = splat(0), total = splat(0)
    cdef size j, k, stage, classes
    for stage in range(3):  # the maximum, which keeps exp in range; the sum; the quotients
        for j in range(vectors(C)):
            classes = min(<size>LANES, C - j * LANES)
            if stage == 0 or C > LANES:
                memset(block, 0, sizeof(block))
                transpose(lanes, LANES, z + j * LANES, C, rows, classes, False)
            for k in range(classes):
                if stage == 0:
                    top = block[k] if j + k == 0 else vmax(top, block[k])
                elif stage == 1:
                    total += exp(block[k] - top)
                else:
                    block[k] = exp(block[k] - top) / total
            if stage == 2:
                transpose(p + j * LANES, C, lanes, LANES, classes, rows, False)
    store(log_total, LANES, top + log(total))


def softmax(cnp.ndarray z):
    """z (rows, C) to probabilities."""
    cdef size rows = dim(z, 0), C = dim(z, 1), j, r
    cdef cnp.ndarray p = empty((rows, C))
    cdef real* z_data = reading(z, rows * C)
    cdef real* p_data = writing(p, rows * C)
    cdef real log_total[LANES]
    with nogil:
        mode = flush_subnormals()
        for j in range(vectors(rows)):
            r = j * LANES
            softmax_rows(p_data + r * C, log_total, z_data + r * C, min(<size>LANES, rows - r), C)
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
    cdef real log_total[LANES]
    cdef real w
    cdef double loss = 0, weight = 0
    with nogil:
        mode = flush_subnormals()
        for r in range(rows):
            if r % LANES == 0:
                k = min(<size>LANES, rows - r)
                softmax_rows(dz_data + r * C, log_total, z_data + r * C, k, C)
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

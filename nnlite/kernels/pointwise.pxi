# Layers without trained weights. Equations: reference/feedforward.py.
# Each function takes contiguous arrays and returns a new one.

cdef enum Formula:
    RELU, RELU_BACKWARD, SIGMOID, SIGMOID_BACKWARD, TANH, TANH_BACKWARD


cdef inline vec apply_formula(Formula formula, vec x, vec dy) noexcept nogil:
    """Forward, x is the input; backward, it is the forward pass's output."""
    if formula == RELU:
        return vmax(splat(0), x)
    if formula == RELU_BACKWARD:
        return if_less(splat(0), x, dy, splat(0))
    if formula == SIGMOID:
        return sigmoid(x)
    if formula == SIGMOID_BACKWARD:
        return dy * x * (1 - x)
    if formula == TANH:
        return tanh(x)
    return dy * (1 - x * x)


cdef cnp.ndarray pointwise(Formula formula, cnp.ndarray x, cnp.ndarray dy):
    cdef size j, n = count_of(x)
    cdef cnp.ndarray y = empty_like(x)
    cdef real* x_data = reading(x, n)
    cdef real* dy_data = reading(dy, n)
    cdef real* y_data = writing(y, n)
    with nogil:
        mode = flush_subnormals()
        for j in range(vectors(n)):
            put(y_data, j, n, apply_formula(formula, get(x_data, j, n), get(dy_data, j, n)))
        restore_mode(mode)
    return y


FORMULAS = {
    "relu": (RELU, RELU_BACKWARD),
    "sigmoid": (SIGMOID, SIGMOID_BACKWARD),
    "tanh": (TANH, TANH_BACKWARD),
}


def activate(str name, cnp.ndarray x):
    return pointwise(FORMULAS[name][0], x, x)


def activate_backward(str name, cnp.ndarray y, cnp.ndarray dy):
    return pointwise(FORMULAS[name][1], y, dy)


cdef inline uint32_t scramble(uint32_t v) noexcept nogil:
    """MurmurHash3's finaliser: consecutive counters become independent random bits."""
    v = (v ^ (v >> 16)) * 0x85EBCA6BU
    v = (v ^ (v >> 13)) * 0xC2B2AE35U
    return v ^ (v >> 16)


def dropout(cnp.ndarray x, double rate, uint32_t seed):
    """The mask depends on the seed alone, so the same call on dy is the backward pass."""
    if not 0 <= rate < 1:
        raise ValueError("rate must be in [0, 1)")
    cdef size i, n = count_of(x)
    cdef cnp.ndarray y = empty_like(x)
    cdef real* x_data = reading(x, n)
    cdef real* y_data = writing(y, n)
    cdef uint32_t limit = <uint32_t>(rate * 4294967296.0)
    cdef real factor, scale = 1 / (1 - rate)
    with nogil:
        for i in range(n):
            factor = scale if scramble(seed + <uint32_t>i) >= limit else 0
            y_data[i] = x_data[i] * factor
    return y


def standardize(cnp.ndarray x, cnp.ndarray mean, cnp.ndarray std):
    """(x - mean) / std along the last axis; with no mean it is the backward pass."""
    cdef size r, j, n = count_of(std), rows = count_of(x) // max(n, 1)
    cdef cnp.ndarray y = empty_like(x)
    cdef real* x_data = reading(x, rows * n)
    cdef real* y_data = writing(y, rows * n)
    cdef real* mean_data = NULL if mean is None else reading(mean, n)
    cdef real* std_data = reading(std, n)
    cdef vec centred
    with nogil:
        mode = flush_subnormals()
        for r in range(rows):
            for j in range(vectors(n)):
                centred = get(x_data + r * n, j, n)
                if mean_data != NULL:
                    centred -= get(mean_data, j, n)
                put(y_data + r * n, j, n, centred / get(std_data, j, n))
        restore_mode(mode)
    return y

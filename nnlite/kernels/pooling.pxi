# The mean and the maximum along the middle axis of x (rows, N, C channels): over a frame's bands,
# or over a sequence's steps. Equations: reference/feedforward.py.
#
# `counts` (rows) says how many of the N to take. None takes all, and a count of 0 gives zeros.


def pool(cnp.ndarray x, cnp.ndarray counts):
    """Return (rows, 2 C): the means, then the maxima."""
    cdef size rows = dim(x, 0), N = dim(x, 1), C = dim(x, 2), r, i, j, n
    cdef cnp.ndarray y = empty((rows, 2 * C))
    cdef real* x_data = reading(x, rows * N * C)
    cdef real* y_data = writing(y, rows * 2 * C)
    cdef size* count = NULL if counts is None else indices(counts, rows, 0, N)
    cdef vec total, top, value
    with nogil:
        mode = flush_subnormals()
        for r in range(rows):
            n = N if count == NULL else count[r]
            for j in range(vectors(C)):
                total = top = splat(0)
                if n > 0:
                    total = top = get(x_data + r * N * C, j, C)
                for i in range(1, n):
                    value = get(x_data + (r * N + i) * C, j, C)
                    total, top = total + value, vmax(top, value)
                put(y_data + 2 * r * C, j, C, total / splat(max(n, 1)))
                put(y_data + (2 * r + 1) * C, j, C, top)
        restore_mode(mode)
    return y


def pool_backward(cnp.ndarray x, cnp.ndarray counts, cnp.ndarray y, cnp.ndarray dy):
    """All values share the mean's gradient; the first at the maximum gets the maximum's."""
    cdef size rows = dim(x, 0), N = dim(x, 1), C = dim(x, 2), r, i, j, n
    cdef cnp.ndarray dx = empty_like(x)
    cdef real* x_data = reading(x, rows * N * C)
    cdef real* y_data = reading(y, rows * 2 * C)
    cdef real* dy_data = reading(dy, rows * 2 * C)
    cdef real* dx_data = writing(dx, rows * N * C)
    cdef size* count = NULL if counts is None else indices(counts, rows, 0, N)
    cdef vec share, top, unclaimed, claimed
    with nogil:
        mode = flush_subnormals()
        for r in range(rows):
            n = N if count == NULL else count[r]
            for j in range(vectors(C)):
                share = get(dy_data + 2 * r * C, j, C) / splat(max(n, 1))
                top = get(y_data + (2 * r + 1) * C, j, C)
                unclaimed = get(dy_data + (2 * r + 1) * C, j, C)
                for i in range(n):
                    claimed = if_less(get(x_data + (r * N + i) * C, j, C), top, splat(0), unclaimed)
                    put(dx_data + (r * N + i) * C, j, C, share + claimed)
                    unclaimed -= claimed
            if n < N:
                memset(dx_data + (r * N + n) * C, 0, (N - n) * C * sizeof(real))
        restore_mode(mode)
    return dx

# Moments of blocks of complex samples, each stored as a (re, im) pair of reals.
# In NumPy: nnlite/reference/iq.py.

cdef enum:
    PARTIAL_SUMS = 64  # kept side by side, so that they add as vectors; an even number


cdef inline void subtract(real* x, const real* block, size n, real re, real im) noexcept nogil:
    """x = block - (re + i im), for n samples."""
    cdef size t
    for t in range(n):
        x[2 * t] = block[2 * t] - re
        x[2 * t + 1] = block[2 * t + 1] - im


cdef void centre(real* x, real* mean, const real* block, size n) noexcept nogil:
    """x = block - its mean, for n samples. `mean` takes that one pair.

    The sum is of differences from the first sample, so a large DC offset costs no accuracy.
    """
    cdef real sums[PARTIAL_SUMS]
    cdef real re = 0, im = 0
    cdef size t, whole = 2 * n // PARTIAL_SUMS
    subtract(x, block, n, block[0], block[1])
    memset(sums, 0, sizeof(sums))
    for t in range(whole):
        add_to(sums, x + t * PARTIAL_SUMS, PARTIAL_SUMS)
    add_to(sums, x + whole * PARTIAL_SUMS, 2 * n % PARTIAL_SUMS)
    for t in range(PARTIAL_SUMS // 2):
        re += sums[2 * t]
        im += sums[2 * t + 1]
    subtract(x, x, n, re / n, im / n)
    mean[0] = block[0] + re / n
    mean[1] = block[1] + im / n


def mean_and_variance(cnp.ndarray blocks):
    """blocks (count, 2 n) to (count, 3): the mean as a pair, then mean |z - mean|^2."""
    cdef size count = dim(blocks, 0), n = dim(blocks, 1) // 2, b, j
    if n < 1:
        raise ValueError("the blocks must not be empty")
    cdef cnp.ndarray result = empty((count, 3))
    cdef real* source = reading(blocks, count * 2 * n)
    cdef real* moments = writing(result, count * 3)
    cdef Block x = allocate(2 * n)
    cdef vec total, value
    with nogil:
        mode = flush_subnormals()
        for b in range(count):
            centre(x.data, moments + 3 * b, source + b * 2 * n, n)
            total = splat(0)
            for j in range(vectors(2 * n)):
                value = get(x.data, j, 2 * n)
                total += value * value
            moments[3 * b + 2] = lane_sum(total) / n
        restore_mode(mode)
    return result


def clip_impulses(cnp.ndarray blocks, size head, real limit):
    """blocks (count, 2 n), each less the mean of its first `head` samples, and clipped at `limit`
    times the mean absolute deviation of those."""
    cdef size count = dim(blocks, 0), n = dim(blocks, 1) // 2, b, j
    if not 1 <= head <= n:
        raise ValueError("the head must lie within a block")
    cdef cnp.ndarray result = empty((count, 2 * n))
    cdef real* block = reading(blocks, count * 2 * n)
    cdef real* u = writing(result, count * 2 * n)
    cdef real mean[2]
    cdef vec total, bound
    with nogil:
        mode = flush_subnormals()
        for b in range(count):
            centre(u, mean, block, head)
            subtract(u + 2 * head, block + 2 * head, n - head, mean[0], mean[1])
            total = splat(0)
            for j in range(vectors(2 * head)):
                total += vabs(get(u, j, 2 * head))
            bound = splat(limit * lane_sum(total) / (2 * head))
            for j in range(vectors(2 * n)):
                put(u, j, 2 * n, vmin(bound, vmax(-bound, get(u, j, 2 * n))))
            block += 2 * n
            u += 2 * n
        restore_mode(mode)
    return result


def autocovariance(cnp.ndarray blocks, size lags):
    """blocks (count, 2 n) to (count, 2 (lags + 1)).

    Taken as real vectors, a conj(b) has the real part a . b and the imaginary part a . (i b).
    """
    cdef size count = dim(blocks, 0), n = dim(blocks, 1) // 2, b, k, j, t
    if not 0 <= lags < n:
        raise ValueError("the blocks must be longer than the largest lag")
    cdef cnp.ndarray result = empty((count, 2 * (lags + 1)))
    cdef real* source = reading(blocks, count * 2 * n)
    cdef real* R = writing(result, count * 2 * (lags + 1))
    cdef Block centred = allocate(2 * (n + lags)), turned = allocate(2 * n)
    cdef real* x = centred.data
    cdef real* ix = turned.data  # i times x
    cdef real mean[2]
    cdef vec re, im, later
    with nogil:
        mode = flush_subnormals()
        for b in range(count):
            centre(x, mean, source + b * 2 * n, n)
            for t in range(n):
                ix[2 * t] = -x[2 * t + 1]
                ix[2 * t + 1] = x[2 * t]
            memcpy(x + 2 * n, x, 2 * lags * sizeof(real))  # the block wraps round
            for k in range(lags + 1):
                re = im = splat(0)
                for j in range(vectors(2 * n)):
                    later = get(x + 2 * k, j, 2 * n)
                    re += later * get(x, j, 2 * n)
                    im += later * get(ix, j, 2 * n)
                R[2 * k] = lane_sum(re) / n
                R[2 * k + 1] = lane_sum(im) / n
            R[1] = 0  # the power is real, whatever the rounding
            R += 2 * (lags + 1)
        restore_mode(mode)
    return result

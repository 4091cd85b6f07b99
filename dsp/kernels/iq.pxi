# The autocovariance of blocks of complex samples. In NumPy: nnlite/reference/goodness.py.


cdef inline void centre(real* x, real* ix, const real* block, size n) noexcept nogil:
    """x = block - its mean, and ix = i x; each is n (re, im) pairs."""
    cdef double re = 0, im = 0
    cdef size t
    for t in range(n):
        re += block[2 * t]
        im += block[2 * t + 1]
    cdef real mean_re = re / n, mean_im = im / n
    for t in range(n):
        x[2 * t], x[2 * t + 1] = block[2 * t] - mean_re, block[2 * t + 1] - mean_im
        ix[2 * t], ix[2 * t + 1] = mean_im - block[2 * t + 1], block[2 * t] - mean_re


def autocovariance(cnp.ndarray blocks, size lags):
    """blocks (count, 2 n) to (count, 2 (lags + 1)), both as (re, im) pairs.

    Taken as real vectors, a conj(b) has the real part a . b and the imaginary part a . (i b).
    """
    cdef size count = dim(blocks, 0), n = dim(blocks, 1) // 2, b, k, j
    if not 0 <= lags < n:
        raise ValueError("the blocks must be longer than the largest lag")
    cdef cnp.ndarray result = empty((count, 2 * (lags + 1)))
    cdef real* source = reading(blocks, count * 2 * n)
    cdef real* R = writing(result, count * 2 * (lags + 1))
    cdef Block x = allocate(2 * (n + lags)), ix = allocate(2 * n)
    cdef vec re, im, later
    with nogil:
        mode = flush_subnormals()
        for b in range(count):
            centre(x.data, ix.data, source + b * 2 * n, n)
            memcpy(x.data + 2 * n, x.data, 2 * lags * sizeof(real))  # the block wraps round
            for k in range(lags + 1):
                re = im = splat(0)
                for j in range(vectors(2 * n)):
                    later = get(x.data + 2 * k, j, 2 * n)
                    re += later * get(x.data, j, 2 * n)
                    im += later * get(ix.data, j, 2 * n)
                R[0], R[1] = lane_sum(re) / n, lane_sum(im) / n if k else 0
                R += 2
        restore_mode(mode)
    return result

# Distances from rows to a normal law. In NumPy: nnlite/reference/goodness.py.

cdef enum Distance:
    ANDERSON_DARLING, CRAMER_VON_MISES, KOLMOGOROV_SMIRNOV

cdef enum:
    AT_ONCE = 32  # values whose tails are found together, so that their latencies overlap

DISTANCES = {"ad": ANDERSON_DARLING, "cvm": CRAMER_VON_MISES, "ks": KOLMOGOROV_SMIRNOV}

# With t = 2 / (2 + u), erfc(u) = t exp(P(2 t - 1) - u^2) for all u >= 0. P, highest power first,
# is the polynomial through 22 Chebyshev nodes; it errs by less than 1e-13.
cdef double[22] ERFC = [
    -1.272029625066683e-07, 1.6582130642332646e-07, 9.020222209569919e-07, -1.7315515337527757e-06,
    -2.4582384438334955e-06, 8.983941670108335e-06, -2.7457170403977237e-07, -3.045274706762897e-05,
    3.19644267973858e-05, 7.151554036869096e-05, -0.0001743769312994833, -9.376855951138582e-05,
    0.0006736941485978588, -0.00014624046967330105, -0.002345814317012903, 0.0017589328192846563,
    0.008824938661535588, -0.009872689321283434, -0.046895610233074626, 0.04734330684081341,
    0.6726432239776486, -0.6717940840566883,
]


cdef inline void tails(vec* small, vec* large, const vec* x, size count, bint logs) noexcept nogil:
    """small = Phi(-|x|) and large = 1 - small, or their logs, which stay finite for any x.

    Each stage has a short loop of its own, so that the processor overlaps its rounds.
    """
    cdef vec u, t, y, even, odd, factor, exponent
    cdef size j, k
    for j in range(count):
        u = vmin(splat(1e150), vabs(x[j])) * splat(0.7071067811865476)
        t = 2 / (2 + u)
        y = t + t - 1
        odd, even = splat(ERFC[0]), splat(ERFC[1])  # Horner's rule, on P's odd and even powers
        for k in range(1, 11):
            odd = odd * (y * y) + splat(ERFC[2 * k])
            even = even * (y * y) + splat(ERFC[2 * k + 1])
        small[j], large[j] = t / 2, odd * y + even - u * u  # Phi(-|x|) = factor exp(exponent)
    for j in range(count):
        factor, exponent = small[j], large[j]
        large[j] = 1 - factor * exp(exponent)
        small[j] = log(factor) + exponent if logs else 1 - large[j]
    if logs:
        for j in range(count):
            large[j] = log(large[j])


cdef void sort_lanes(vec* x, size n) noexcept nogil:
    """Batcher's merge exchange (Knuth's algorithm 5.2.2M): the same comparisons in every lane."""
    cdef size top = 1, p, q, r, d, start, i
    cdef vec a, b
    while 2 * top < n:
        top *= 2
    p = top
    while p > 0:
        q, r, d = top, 0, p
        while d > 0:
            start = r  # compare x[i] with x[i + d] for each i whose bit p equals r
            while start < n - d:
                for i in range(start, min(start + p, n - d)):
                    a, b = x[i], x[i + d]
                    x[i], x[i + d] = vmin(a, b), vmax(a, b)
                start += 2 * p
            d, q, r = q - p, q // 2, p
        p //= 2


cdef vec anderson_darling(const vec* x, size n) noexcept nogil:
    """The statistic of n sorted, standardised values in each lane."""
    cdef vec small[AT_ONCE]
    cdef vec large[AT_ONCE]
    cdef vec zero = splat(0), total = zero, log_z, log_rest
    cdef size i, k, count, first = 0
    while first < n:
        count = min(<size>AT_ONCE, n - first)
        tails(small, large, x + first, count, True)
        for k in range(count):
            i = first + k
            log_z = if_less(x[i], zero, small[k], large[k])
            log_rest = if_less(x[i], zero, large[k], small[k])  # ln(1 - z)
            total += splat(2 * i + 1) * log_z + splat(2 * (n - i) - 1) * log_rest
        first += count
    return splat(-n) - total / splat(n)


cdef vec gap_statistic(Distance kind, const vec* x, size n) noexcept nogil:
    """The same for the other two, which measure the gaps between z_i and (i + 1/2) / n."""
    cdef vec small[AT_ONCE]
    cdef vec large[AT_ONCE]
    cdef vec zero = splat(0), squares = zero, widest = zero, gap
    cdef size i, k
    for i in range(n):
        k = i % AT_ONCE
        if k == 0:
            tails(small, large, x + i, min(<size>AT_ONCE, n - i), False)
        gap = if_less(x[i], zero, small[k], large[k]) - splat((i + 0.5) / n)
        squares += gap * gap
        widest = vmax(widest, vabs(gap))
    if kind == CRAMER_VON_MISES:
        return squares + splat(1.0 / (12 * n))
    return widest + splat(0.5 / n)


def distances(str name, cnp.ndarray rows, cnp.ndarray mean, cnp.ndarray std, bint in_order):
    """One statistic for each row of (count, n), against N(mean, std^2), each (count,).

    Each lane takes a row, and sorts it unless the rows are `in_order`.
    """
    cdef Distance kind = DISTANCES[name]
    cdef size group, lanes, i, count = dim(rows, 0), n = dim(rows, 1)
    cdef cnp.ndarray result = empty((count,))
    cdef real* values = reading(rows, count * max(n, 1))
    cdef real* means = reading(mean, count)
    cdef real* stds = reading(std, count)
    cdef real* y = writing(result, count)
    cdef Block work = allocate(n * LANES)
    cdef vec* x = <vec*>work.data
    cdef vec mu, scale
    with nogil:
        mode = flush_subnormals()
        for group in range(vectors(count)):
            lanes = min(<size>LANES, count - group * LANES)
            transpose(work.data, LANES, values + group * LANES * n, n, lanes, n, False)
            mu, scale = get(means, group, count), 1 / get(stds, group, count)
            for i in range(n):
                x[i] = (x[i] - mu) * scale
            if not in_order:
                sort_lanes(x, n)
            if kind == ANDERSON_DARLING:
                put(y, group, count, anderson_darling(x, n))
            else:
                put(y, group, count, gap_statistic(kind, x, n))
        restore_mode(mode)
    return result

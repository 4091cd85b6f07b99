# Distances from sorted rows to a normal law. In NumPy: nnlite/reference/goodness.py.

cdef enum Distance:
    ANDERSON_DARLING, CRAMER_VON_MISES, KOLMOGOROV_SMIRNOV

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


cdef inline vec tail_exponent(vec x, vec* factor) noexcept nogil:
    """Phi(-|x|) = factor exp(exponent). Kept apart, they give its log where it would underflow."""
    cdef vec u = vmin(splat(1e150), vabs(x)) * splat(0.7071067811865476)
    cdef vec t = 2 / (2 + u), y = t + t - 1, P = splat(0)
    cdef int k
    for k in range(22):
        P = P * y + splat(ERFC[k])
    factor[0] = t / 2
    return P - u * u


cdef inline real distance(
    Distance kind, const real* row, const real* odd, size n, real mean, real std
) noexcept nogil:
    """`row` is sorted, and odd[i - 1] = 2 i - 1."""
    cdef vec zero = splat(0), total = zero, x, w, factor, exponent, tail, gap, term
    cdef real lanes[LANES]
    cdef size j
    for j in range(vectors(n)):
        x, w = (get(row, j, n) - splat(mean)) / splat(std), get(odd, j, n)
        exponent = tail_exponent(x, &factor)
        tail = factor * exp(exponent)
        if kind == ANDERSON_DARLING:
            # (2 i - 1) ln z + (2 n - 2 i + 1) ln(1 - z), where the smaller of the two is `tail`
            gap = if_less(x, zero, w, splat(2 * n) - w)
            term = gap * (log(factor) + exponent) + (splat(2 * n) - gap) * log(1 - tail)
        else:
            gap = if_less(x, zero, tail, 1 - tail) - w * splat(0.5 / n)  # z - (2 i - 1) / 2 n
            term = gap * gap if kind == CRAMER_VON_MISES else vabs(gap)
        term = if_less(zero, w, term, zero)  # idle lanes
        total = vmax(total, term) if kind == KOLMOGOROV_SMIRNOV else total + term
    if kind == ANDERSON_DARLING:
        return -n - lane_sum(total) / n
    if kind == CRAMER_VON_MISES:
        return 1.0 / (12 * n) + lane_sum(total)
    store(lanes, LANES, total)
    for j in range(LANES):
        lanes[0] = max(lanes[0], lanes[j])
    return 0.5 / n + lanes[0]


def distances(str name, cnp.ndarray rows, cnp.ndarray mean, cnp.ndarray std):
    """One statistic for each sorted row of (count, n), against N(mean, std^2), each (count,)."""
    cdef Distance kind = DISTANCES[name]
    cdef size r, count = dim(rows, 0), n = dim(rows, 1)
    cdef cnp.ndarray result = empty((count,))
    cdef real* x = reading(rows, count * n)
    cdef real* mu = reading(mean, count)
    cdef real* sigma = reading(std, count)
    cdef real* y = writing(result, count)
    cdef Block odd = allocate(n)
    with nogil:
        mode = flush_subnormals()
        for r in range(n):
            odd.data[r] = 2 * r + 1
        for r in range(count):
            y[r] = distance(kind, x + r * n, odd.data, n, mu[r], sigma[r])
        restore_mode(mode)
    return result

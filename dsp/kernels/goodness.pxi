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


cdef void tails(vec* small, vec* large, const vec* x, size count, bint logs) noexcept nogil:
    """small = Phi(-|x|) and large = 1 - small, or their logs, which stay finite for any x.

    Each stage has a short loop of its own, so that the processor overlaps its rounds.
    """
    cdef vec u, t, y, even, odd, factor, exponent
    cdef size j, k
    for j in range(count):
        u = vmin(splat(1e150), vabs(x[j])) * splat(0.7071067811865476)
        t = 2 / (2 + u)
        y, odd, even = t + t - 1, splat(ERFC[0]), splat(ERFC[1])
        for k in range(1, 11):
            odd = odd * (y * y) + splat(ERFC[2 * k])
            even = even * (y * y) + splat(ERFC[2 * k + 1])
        small[j], large[j] = t / 2, odd * y + even - u * u  # Phi(-|x|) = factor exp(exponent)
    for j in range(count):
        factor, exponent = small[j], large[j]
        large[j] = 1 - factor * exp(exponent)
        small[j] = log(factor) + exponent if logs else 1 - large[j]
    for j in range(count if logs else 0):
        large[j] = log(large[j])


cdef inline real distance(
    Distance kind, const real* x, const real* small, const real* large, const real* odd, size n
) noexcept nogil:
    """Of a sorted, standardised row x with its `tails`. odd[i - 1] = 2 i - 1."""
    cdef vec zero = splat(0), total = zero, w, z, rest, gap
    cdef real lanes[LANES]
    cdef size j
    for j in range(vectors(n)):
        w = get(odd, j, n)
        z = if_less(get(x, j, n), zero, get(small, j, n), get(large, j, n))
        if kind == ANDERSON_DARLING:  # z holds ln z, and `rest` ln(1 - z)
            rest = if_less(get(x, j, n), zero, get(large, j, n), get(small, j, n))
            total += w * z + (splat(2 * n) - w) * rest
        else:
            gap = z - w * splat(0.5 / n)  # z - (2 i - 1) / 2 n
            total = total + gap * gap if kind == CRAMER_VON_MISES else vmax(total, vabs(gap))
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
    cdef size r, j, count = dim(rows, 0), n = dim(rows, 1), room = padded(count * n)
    cdef cnp.ndarray result = empty((count,))
    cdef real* values = reading(rows, count * n)
    cdef real* mu = reading(mean, count)
    cdef real* sigma = reading(std, count)
    cdef real* y = writing(result, count)
    cdef Block work = allocate(3 * room + n)
    cdef real* x = work.data
    cdef real* small = x + room
    cdef real* large = small + room
    cdef real* odd = large + room
    with nogil:
        mode = flush_subnormals()
        for j in range(n):
            odd[j] = 2 * j + 1
        for j in range(count * n, room):
            x[j] = 0
        for r in range(count):
            for j in range(vectors(n)):
                put(x + r * n, j, n, (get(values + r * n, j, n) - splat(mu[r])) / splat(sigma[r]))
        tails(<vec*>small, <vec*>large, <vec*>x, room // LANES, kind == ANDERSON_DARLING)
        for r in range(count):
            y[r] = distance(kind, x + r * n, small + r * n, large + r * n, odd, n)
        restore_mode(mode)
    return result

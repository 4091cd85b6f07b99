# Log powers, and their height above a running noise floor. In NumPy: nnlite/reference/dsp.py.


cdef inline vec asinh(vec x) noexcept nogil:
    cdef vec y = log(vabs(x) + sqrt(x * x + 1))
    return if_less(x, splat(0), -y, y)


def above_floor(
    cnp.ndarray power, cnp.ndarray state, real tiny, real smooth, real rise, real fall,
    real settle, real span,
):
    """power (B, T, F) to (B, T, F, 2).

    `state` (B, 4 F + 2) is the smoothed level s, the floor f, the lowest s in this span and in
    the last, and the counts of steps heard in all and in this span.
    """
    cdef size B = dim(power, 0), T = dim(power, 1), F = dim(power, 2), b, t, j, k
    cdef cnp.ndarray result = empty((B, T, F, 2))
    cdef real* M = reading(power, B * T * F)
    cdef real* y = writing(result, B * T * F * 2)
    cdef real* own = writing(state, B * (4 * F + 2))
    cdef real level[LANES]
    cdef real height[LANES]
    cdef real n = 0, phase = 0
    cdef vec L, s, f, low, total
    cdef bint heard
    with nogil:
        mode = flush_subnormals()
        for b in range(B):
            for t in range(T):
                total = splat(0)
                for j in range(vectors(F)):
                    total += get(M, j, F)
                heard = lane_sum(total) != 0  # digital silence says nothing about the noise
                if heard:
                    n = own[4 * F] = own[4 * F] + 1
                    phase = own[4 * F + 1] = 1 if own[4 * F + 1] >= span else own[4 * F + 1] + 1
                for j in range(vectors(F)):
                    L = log(get(M, j, F) + splat(tiny))
                    s, f = get(own, j, F), get(own + F, j, F)
                    if heard:
                        s += splat(max(smooth, 1 / n)) * (L - s)
                        f += (s - f) * if_less(
                            s, f, splat(max(fall, 1 / n)), splat(1 / n if n <= settle else rise)
                        )
                        low = s if phase == 1 else vmin(get(own + 2 * F, j, F), s)
                        if phase >= span:  # what has lasted for two spans is the new floor
                            f = vmax(f, vmin(get(own + 3 * F, j, F), low)) if n > span else f
                            put(own + 3 * F, j, F, low)
                        put(own, j, F, s)
                        put(own + F, j, F, f)
                        put(own + 2 * F, j, F, low)
                    store(level, LANES, (L + 9) / 4)
                    store(height, LANES, asinh(2 * (L - f)) if heard else splat(0))
                    for k in range(min(<size>LANES, F - j * LANES)):
                        y[0], y[1] = level[k], height[k]
                        y += 2
                M += F
            own += 4 * F + 2
        restore_mode(mode)
    return result

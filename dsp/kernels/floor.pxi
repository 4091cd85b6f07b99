# Log powers, and their height above a running noise floor. In NumPy: nnlite/reference/dsp.py.


cdef inline vec asinh(vec x) noexcept nogil:
    cdef vec y = log(vabs(x) + sqrt(x * x + 1))
    return if_less(x, splat(0), -y, y)


def above_floor(
    cnp.ndarray power, cnp.ndarray state, real tiny, real smooth, real rise, real fall, real settle
):
    """power (B, T, F) to (B, T, F, 2). `state` (B, 2 F + 1) is s, the floor f and the count n."""
    cdef size B = dim(power, 0), T = dim(power, 1), F = dim(power, 2), b, t, j, k
    cdef cnp.ndarray result = empty((B, T, F, 2))
    cdef real* M = reading(power, B * T * F)
    cdef real* y = writing(result, B * T * F * 2)
    cdef real* own = writing(state, B * (2 * F + 1))
    cdef real level[LANES]
    cdef real height[LANES]
    cdef real n, early
    cdef vec L, s, f, total
    cdef bint heard
    with nogil:
        mode = flush_subnormals()
        for b in range(B):
            for t in range(T):
                total = splat(0)
                for j in range(vectors(F)):
                    total += get(M, j, F)
                heard = lane_sum(total) != 0  # digital silence says nothing about the noise
                n = own[2 * F] = own[2 * F] + heard
                early = 1 / n if heard else 0
                for j in range(vectors(F)):
                    L = log(get(M, j, F) + splat(tiny))
                    s, f = get(own, j, F), get(own + F, j, F)
                    if heard:
                        s += splat(max(smooth, early)) * (L - s)
                        f += (s - f) * if_less(
                            s, f, splat(max(fall, early)), splat(early if n <= settle else rise)
                        )
                        put(own, j, F, s)
                        put(own + F, j, F, f)
                    store(level, LANES, (L + 9) / 4)
                    store(height, LANES, asinh(2 * (L - f)) if heard else splat(0))
                    for k in range(min(<size>LANES, F - j * LANES)):
                        y[0], y[1] = level[k], height[k]
                        y += 2
                M += F
            own += 2 * F + 1
        restore_mode(mode)
    return result

# Log powers, and their height above a running noise floor. In NumPy: nnlite/reference/dsp.py.

cdef struct FloorRates:  # see dsp/floor.py
    real tiny, smooth, rise, fall, settle, span


cdef struct FloorState:
    # One signal's row of the state. The first four have a value for each of the F bands.
    real* smoothed       # the level s
    real* floor          # f
    real* lowest         # the lowest s in this span of steps
    real* lowest_before  # and in the span before
    real* steps          # how many steps have had a signal
    real* steps_in_span


cdef inline vec asinh(vec x) noexcept nogil:
    cdef vec y = log(vabs(x) + sqrt(x * x + 1))
    return if_less(x, splat(0), -y, y)


cdef inline bint has_signal(const real* power, size F) noexcept nogil:
    """Digital silence says nothing about the noise."""
    cdef vec total = splat(0)
    cdef size j
    for j in range(vectors(F)):
        total += get(power, j, F)
    return lane_sum(total) != 0


cdef inline vec track_floor(
    FloorState state, FloorRates rates, vec level, size j, size F
) noexcept nogil:
    """Move the j-th vec of bands on by one step, and return its floor."""
    cdef real steps = state.steps[0]
    cdef real mean_rate = 1 / steps  # a running mean's, which is faster at first
    cdef real rise = mean_rate if steps <= rates.settle else rates.rise
    cdef vec s = get(state.smoothed, j, F), f = get(state.floor, j, F)
    s += splat(max(rates.smooth, mean_rate)) * (level - s)
    f += (s - f) * if_less(s, f, splat(max(rates.fall, mean_rate)), splat(rise))
    cdef vec lowest = s if state.steps_in_span[0] == 1 else vmin(get(state.lowest, j, F), s)
    if state.steps_in_span[0] >= rates.span:
        if steps > rates.span:  # what has lasted for two spans is the new floor
            f = vmax(f, vmin(get(state.lowest_before, j, F), lowest))
        put(state.lowest_before, j, F, lowest)
    put(state.smoothed, j, F, s)
    put(state.floor, j, F, f)
    put(state.lowest, j, F, lowest)
    return f


cdef inline void floor_step(
    real* y, const real* power, size F, FloorState state, FloorRates rates
) noexcept nogil:
    """One step's power (F) to y (F, 2)."""
    cdef real levels[LANES]
    cdef real heights[LANES]
    cdef vec level, height = splat(0)
    cdef size j, k
    cdef bint tracking = has_signal(power, F)
    if tracking:
        if state.steps_in_span[0] >= rates.span:
            state.steps_in_span[0] = 0
        state.steps[0] += 1
        state.steps_in_span[0] += 1
    for j in range(vectors(F)):
        level = log(get(power, j, F) + splat(rates.tiny))
        if tracking:
            height = asinh(2 * (level - track_floor(state, rates, level, j, F)))
        store(levels, LANES, (level + 9) / 4)
        store(heights, LANES, height)
        for k in range(min(<size>LANES, F - j * LANES)):
            y[0], y[1] = levels[k], heights[k]
            y += 2


def above_floor(cnp.ndarray power, cnp.ndarray states, FloorRates rates):
    """power (B, T, F) to (B, T, F, 2). `states` (B, 4 F + 2) holds each signal's FloorState."""
    cdef size B = dim(power, 0), T = dim(power, 1), F = dim(power, 2), b, step
    cdef cnp.ndarray result = empty((B, T, F, 2))
    cdef real* x = reading(power, B * T * F)
    cdef real* y = writing(result, B * T * F * 2)
    cdef real* row = writing(states, B * (4 * F + 2))
    cdef FloorState state
    with nogil:
        mode = flush_subnormals()
        for b in range(B):
            state = FloorState(row, row + F, row + 2 * F, row + 3 * F, row + 4 * F, row + 4 * F + 1)
            for step in range(b * T, (b + 1) * T):
                floor_step(y + step * F * 2, x + step * F, F, state, rates)
            row += 4 * F + 2
        restore_mode(mode)
    return result

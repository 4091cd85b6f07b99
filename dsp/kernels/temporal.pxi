# Measures of a frame's waveform, and of features over time. In NumPy: nnlite/reference/dsp.py.

cdef enum Measure:
    ENERGY, MAGNITUDE, CROSSINGS, THRESHOLD_CROSSINGS

MEASURES = {
    "energy": ENERGY,
    "magnitude": MAGNITUDE,
    "crossings": CROSSINGS,
    "threshold crossings": THRESHOLD_CROSSINGS,
}


cdef inline vec crosses(vec now, vec before, real level) noexcept nogil:
    """|sgn(now - level) - sgn(before - level)| / 2, with sgn(0) = 1."""
    cdef vec zero = splat(0), one = splat(1)
    return vabs(if_less(now, splat(level), zero, one) - if_less(before, splat(level), zero, one))


cdef inline real measure(Measure kind, const real* x, size n, real threshold) noexcept nogil:
    cdef vec total = splat(0), now, before
    cdef size j
    if kind == ENERGY:
        for j in range(vectors(n)):
            total += get(x, j, n) * get(x, j, n)
        return lane_sum(total)
    if kind == MAGNITUDE:
        for j in range(vectors(n)):
            total += vabs(get(x, j, n))
        return lane_sum(total) / n
    for j in range(vectors(n - 1)):
        now, before = get(x + 1, j, n - 1), get(x, j, n - 1)
        total += crosses(now, before, threshold)
        if kind == THRESHOLD_CROSSINGS:
            total += crosses(now, before, -threshold)
    return lane_sum(total)


def measure_frames(str name, cnp.ndarray frames, real threshold):
    """One number for each row of frames (count, length)."""
    cdef Measure kind = MEASURES[name]
    cdef size f, count = dim(frames, 0), length = dim(frames, 1)
    cdef cnp.ndarray result = empty((count,))
    cdef real* x = reading(frames, count * length)
    cdef real* y = writing(result, count)
    with nogil:
        mode = flush_subnormals()
        for f in range(count):
            y[f] = measure(kind, x + f * length, length, threshold)
        restore_mode(mode)
    return result


def centred_measures(cnp.ndarray samples, size count, size length, size hop, real threshold):
    """The magnitude and the threshold crossings (count, 2) of each frame, less its mean."""
    if count < 1 or length < 1 or hop < 1:
        raise ValueError("count, length and hop must be positive")
    cdef cnp.ndarray result = empty((count, 2)), room = empty((length,))
    cdef real* x = reading(samples, (count - 1) * hop + length)
    cdef real* y = writing(result, 2 * count)
    cdef real* centred = writing(room, length)
    cdef size f, j
    cdef vec total, mean
    with nogil:
        mode = flush_subnormals()
        for f in range(count):
            total = splat(0)
            for j in range(vectors(length)):
                total += get(x + f * hop, j, length)
            mean = splat(lane_sum(total) / length)
            for j in range(vectors(length)):
                put(centred, j, length, get(x + f * hop, j, length) - mean)
            y[2 * f] = measure(MAGNITUDE, centred, length, 0)
            y[2 * f + 1] = measure(THRESHOLD_CROSSINGS, centred, length, threshold)
        restore_mode(mode)
    return result


def fill_deltas(cnp.ndarray features, size columns, size D):
    """Each further block of `columns` in features (T, width) becomes the deltas of the one before:

    d[t] = sum n (c[t + n] - c[t - n]) / (2 sum n^2) over n = 1..D, with the edge rows repeated.
    """
    cdef size T = dim(features, 0), width = dim(features, 1), order, t, n, j
    if columns < 1 or not 0 < D < 1000:
        raise ValueError("columns and D must be positive")
    cdef real* c = writing(features, T * width)
    cdef real* later
    cdef real* earlier
    cdef vec total, scale = splat(3.0 / (D * (D + 1) * (2 * D + 1)))  # 1 / (2 sum n^2)
    with nogil:
        mode = flush_subnormals()
        for order in range(width // columns - 1):
            for t in range(T):
                for j in range(vectors(columns)):
                    total = splat(0)
                    for n in range(1, D + 1):
                        later, earlier = c + min(t + n, T - 1) * width, c + max(t - n, 0) * width
                        total += splat(n) * (get(later, j, columns) - get(earlier, j, columns))
                    put(c + t * width + columns, j, columns, total * scale)
            c += columns
        restore_mode(mode)

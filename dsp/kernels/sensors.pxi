# Features of frames of several sensor channels, one frame in each lane.
# In NumPy: nnlite/reference/dsp.py.

cdef enum:
    MEAN, LOG_VARIANCE, HIGHEST, LOWEST, FIRST_BAND  # the features of one channel


cdef inline vec mean_product(const vec* a, const vec* b, size N) noexcept nogil:
    cdef vec total = splat(0)
    cdef size t
    for t in range(N):
        total += a[t] * b[t]
    return total / splat(N)


cdef inline vec remove_mean(vec* x, size N) noexcept nogil:
    """Subtract the mean of N values from them, and return it."""
    cdef vec total = splat(0)
    cdef size t
    for t in range(N):
        total += x[t]
    cdef vec mean = total / splat(N)
    for t in range(N):
        x[t] -= mean
    return mean


cdef void describe_waveform(vec* features, size C, vec* x, size N, real floor) noexcept nogil:
    """Write a channel's features before FIRST_BAND, C apart. Its samples x lose their mean."""
    cdef vec highest = splat(0), lowest = splat(0)
    cdef size t
    features[MEAN * C] = remove_mean(x, N)
    cdef vec variance = mean_product(x, x, N) + splat(floor)
    for t in range(N):
        highest, lowest = vmax(highest, x[t]), vmin(lowest, x[t])
    features[LOG_VARIANCE * C] = log(variance)
    features[HIGHEST * C] = highest / sqrt(variance)
    features[LOWEST * C] = lowest / sqrt(variance)


cdef void correlate(vec* out, const vec* x, size C, size N, real floor) noexcept nogil:
    """The correlation of each pair of the C channels x (C, N), whose means are zero."""
    cdef size i, j
    cdef vec spread_i, spread_j
    for i in range(C):
        spread_i = sqrt(mean_product(x + i * N, x + i * N, N) + splat(floor))
        for j in range(i + 1, C):
            spread_j = sqrt(mean_product(x + j * N, x + j * N, N) + splat(floor))
            out[0] = mean_product(x + i * N, x + j * N, N) / (spread_i * spread_j)
            out += 1


def sensor_features(
    cnp.ndarray samples, size hop, cnp.ndarray window, FFT fft not None, Filters bands not None,
    real floor,
):
    """samples (n, C) to (frames, columns), for frames of the FFT's size N every `hop` samples."""
    cdef size n = dim(samples, 0), C = dim(samples, 1), N = fft.N, B = bands.outputs
    if hop < 1 or not 0 < C <= 1024 or bands.inputs != fft.bins:
        raise ValueError("the hop, the channels, the FFT and the bands do not fit together")
    cdef size count = 1 + (n - N) // hop if n >= N else 0
    cdef size first_pair = (FIRST_BAND + B) * C, width = first_pair + C * (C - 1) // 2
    cdef cnp.ndarray result = empty((count, width))
    cdef real* source = reading(samples, n * C)
    cdef real* taper = reading(window, N)
    cdef real* target = writing(result, count * width)
    cdef Block memory = allocate_zeros((2 * C * N + fft.room + bands.inputs + B + width) * LANES)
    cdef vec* interleaved = <vec*>memory.data  # (N, C)
    cdef vec* x = interleaved + N * C  # (C, N)
    cdef vec* windowed = x + C * N
    cdef vec* bins = windowed + fft.room
    cdef vec* powers = bins + bands.inputs
    cdef vec* row = powers + B
    cdef size group, first, lanes, c, t, b
    with nogil:
        mode = flush_subnormals()
        for group in range(vectors(count)):
            first, lanes = group * LANES, min(<size>LANES, count - group * LANES)
            transpose(<real*>interleaved, LANES, source + first * hop * C, hop * C,
                      lanes, N * C, False)
            for c in range(C):
                for t in range(N):
                    x[c * N + t] = interleaved[t * C + c]
                describe_waveform(row + c, C, x + c * N, N, floor)
                for t in range(N):
                    windowed[t] = splat(taper[t]) * x[c * N + t]
                fft.transform(bins, windowed, True)
                bands.weigh(powers, bins)
                for b in range(B):
                    row[(FIRST_BAND + b) * C + c] = log(powers[b] + splat(floor))
            correlate(row + first_pair, x, C, N, floor)
            transpose(target + first * width, width, <real*>row, LANES, width, lanes, False)
        restore_mode(mode)
    return result

"""The DSP chain, each stage as its definition. Kernels: dsp/kernels/."""

import numpy as np

from ..arrays import Array


def preemphasis(x: Array, coefficient: float = 0.97) -> Array:
    """y[n] = x[n] - coefficient x[n - 1]."""
    return x - coefficient * np.append(0, x[:-1])


def frame(x: Array, length: int, hop: int) -> Array:
    """Frame t is x[t hop : t hop + length]; zeros complete the last."""
    x = np.append(x, np.zeros(-(len(x) - length) % hop))
    return np.array([x[start : start + length] for start in range(0, len(x) - length + 1, hop)])


def hamming(L: int) -> Array:
    """w[n] = 0.54 - 0.46 cos(2 pi n / (L - 1))."""
    return 0.54 - 0.46 * np.cos(2 * np.pi * np.arange(L) / (L - 1))


def dft(frames: Array, N: int) -> Array:
    """X[k] = sum_n x[n] e^(-2 pi i k n / N), for k = 0..N/2."""
    n, k = np.arange(frames.shape[1])[:, None], np.arange(N // 2 + 1)
    return frames @ np.exp(-2j * np.pi * (k * n % N) / N)


def power_spectrum(frames: Array, N: int) -> Array:
    """P[k] = |X[k]|^2 / N."""
    return np.abs(dft(frames, N)) ** 2 / N


def mel_filterbank(rate: float, N: int, M: int) -> Array:
    """M triangles whose corners are evenly spaced in mel = 1125 ln(1 + f / 700), up to rate / 2."""
    mel = np.linspace(0, 1125 * np.log(1 + rate / 2 / 700), M + 2)
    corners, f = 700 * (np.exp(mel / 1125) - 1), np.arange(N // 2 + 1) * rate / N
    return np.array([np.interp(f, corners[m : m + 3], [0, 1, 0]) for m in range(M)])


def log(S: Array, floor: float = 1e-10) -> Array:
    """ln max(S, floor)."""
    return np.log(np.maximum(S, floor))


def dct(log_S: Array, count: int) -> Array:
    """C[i] = sum_m ln S(m) cos(pi i (m - 0.5) / M), for m = 1..M and i from 0."""
    M = log_S.shape[1]
    m, i = np.arange(1, M + 1)[:, None], np.arange(count)
    return log_S @ np.cos(np.pi * i * (m - 0.5) / M)


def deltas(c: Array, D: int = 2) -> Array:
    """d[t] = sum_n n (c[t + n] - c[t - n]) / (2 sum_n n^2), for n = 1..D; the edges repeat."""
    t, n_all = np.arange(len(c)), range(1, D + 1)
    slopes = [n * (c.take(t + n, 0, mode="clip") - c.take(t - n, 0, mode="clip")) for n in n_all]
    return np.sum(slopes, axis=0) / (2 * sum(n * n for n in n_all))


def mfcc(x: Array, rate: float, length: int, hop: int, N: int = 512, M: int = 26) -> Array:
    """The pig-call paper's 39 values a frame."""
    P = power_spectrum(frame(preemphasis(x), length, hop) * hamming(length), N)
    C = dct(log(P @ mel_filterbank(rate, N, M).T), 13)
    static = np.column_stack([C[:, 1:], log(P.sum(axis=1))])
    return np.hstack([static, deltas(static), deltas(deltas(static))])


def short_time_energy(frames: Array) -> Array:
    """E = sum_n x[n]^2."""
    return (frames**2).sum(axis=1)


def short_time_magnitude(frames: Array) -> Array:
    """The mean of |x[n]|."""
    return np.abs(frames).mean(axis=1)


def magnitude_and_crossings(x: Array, length: int, hop: int, T: float) -> Array:
    """Both measures of each whole frame, about its own mean."""
    frames = np.array([x[i : i + length] for i in range(0, len(x) - length + 1, hop)])
    frames = frames - frames.mean(axis=1, keepdims=True)
    return np.column_stack([short_time_magnitude(frames), threshold_zero_crossing_rate(frames, T)])


def zero_crossing_rate(frames: Array) -> Array:
    """Z = 1/2 sum_n |sgn x[n] - sgn x[n - 1]|, with sgn 0 = 1."""
    return np.abs(np.diff(np.where(frames >= 0, 1, -1), axis=1)).sum(axis=1) / 2


def threshold_zero_crossing_rate(frames: Array, T: float) -> Array:
    """The crossings of +T and those of -T."""
    return zero_crossing_rate(frames - T) + zero_crossing_rate(frames + T)


def noise_floor(
    M: Array, tiny: float, smooth: float, rise: float, fall: float, settle: float, span: float
) -> Array:
    """Band powers M (steps, bands), none all zero, to (steps, bands, 2). See `dsp.FloorRates`."""
    L = np.log(M + tiny)
    s, f = np.zeros((2, len(L) + 1, L.shape[1]))  # the smoothed level and the floor after n steps
    for n in range(1, len(L) + 1):
        s[n] = s[n - 1] + max(smooth, 1 / n) * (L[n - 1] - s[n - 1])
        rate = np.where(s[n] < f[n - 1], max(fall, 1 / n), 1 / n if n <= settle else rise)
        f[n] = f[n - 1] + rate * (s[n] - f[n - 1])
        if n % span == 0 and n > span:
            f[n] = np.maximum(f[n], s[n + 1 - 2 * int(span) : n + 1].min(axis=0))
    return np.stack([(L + 9) / 4, np.arcsinh(2 * (L - f[1:]))], axis=-1)


def sensor_features(x: Array, N: int, hop: int, floor: float = 1e-6) -> Array:
    """x (samples, channels) to a row for each whole frame of N samples; see `dsp`."""
    starts = np.unique(np.round(np.sqrt(2) ** np.arange(2 * np.log2(N / 2)))).astype(int)
    hann = 0.5 - 0.5 * np.cos(2 * np.pi * np.arange(N) / N)
    pairs = np.triu_indices(x.shape[1], 1)
    rows = []
    for start in range(0, len(x) - N + 1, hop):
        mean = x[start : start + N].mean(axis=0)
        d = (x[start : start + N] - mean).T
        v = (d**2).mean(axis=1) + floor
        power = np.abs(dft(hann * d, N) / N) ** 2
        bands = np.log(np.add.reduceat(power, starts, axis=1) + floor)
        correlations = d @ d.T / N / np.sqrt(np.outer(v, v))
        extremes = d.max(axis=1) / np.sqrt(v), d.min(axis=1) / np.sqrt(v)
        rows.append(np.concatenate([mean, np.log(v), *extremes, *bands.T, correlations[pairs]]))
    return np.array(rows)

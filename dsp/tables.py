"""The constant tables of the DSP chain, in float64. The kernels and the C export share them."""

from collections.abc import Callable

import numpy as np

from nnlite.arrays import Array
from nnlite.errors import NnliteError, check_choice, check_int, check_real

MAX_FFT = 2**16
LARGEST_PRIME_FACTOR = 2500  # of an FFT's size, whose cost for each sample grows with it


def hamming(length: int) -> Array:
    """The symmetric Hamming window (length,): 0.54 - 0.46 cos(2 pi n / (length - 1))."""
    n = np.arange(check_int("hamming", "length", length, 1, MAX_FFT))
    if length == 1:
        return np.ones(1)
    return 0.54 - 0.46 * np.cos(2 * np.pi * n / (length - 1))


def hann(length: int) -> Array:
    """The periodic Hann window (length,): 0.5 - 0.5 cos(2 pi n / length)."""
    n = np.arange(check_int("hann", "length", length, 1, MAX_FFT))
    return 0.5 - 0.5 * np.cos(2 * np.pi * n / length)


WINDOWS: dict[str, Callable[[int], Array]] = {
    "hamming": hamming,
    "hann": hann,
    "rectangular": np.ones,
}


def fft_size(owner: str, length: int, n_fft: int | None, least: int = 4) -> int:
    """Check `n_fft`, or choose the smallest power of two that holds a frame."""
    if n_fft is None:
        n_fft = max(least, _next_power_of_two(length))
    n_fft = check_int(owner, "n_fft", n_fft, 4, MAX_FFT)
    if n_fft < length:
        raise NnliteError(
            f"{owner}: n_fft must be no shorter than a frame of {length} samples; got {n_fft}. "
            f"Use {_next_power_of_two(length)}"
        )
    if _largest_prime_factor(n_fft) > LARGEST_PRIME_FACTOR:
        raise NnliteError(
            f"{owner}: n_fft must have no prime factor above {LARGEST_PRIME_FACTOR}, which would "
            f"make it very slow; got {n_fft}. Use {_next_power_of_two(n_fft)}"
        )
    return n_fft


def _next_power_of_two(n: int) -> int:
    return 1 << (n - 1).bit_length()


def _largest_prime_factor(n: int) -> int:
    factor = 2
    while factor * factor <= n:
        if n % factor == 0:
            n //= factor
        else:
            factor += 1
    return n


def _mel_edges(low: float, high: float, count: int) -> Array:
    """`count` frequencies in Hz, evenly spaced in mel = a constant times ln(1 + f / 700)."""
    return 700 * np.expm1(np.linspace(np.log1p(low / 700), np.log1p(high / 700), count))


def _slaney_edges(low: float, high: float, count: int) -> Array:
    """The same on Slaney's scale: linear up to 1 kHz, which is 15 mel, and logarithmic above."""
    mel_per_hertz, log_step = 15 / 1000, np.log(6.4) / 27

    def to_mel(hertz: float) -> float:
        if hertz < 1000:
            return hertz * mel_per_hertz
        return float(15 + np.log(hertz / 1000) / log_step)

    mel = np.linspace(to_mel(low), to_mel(high), count)
    return np.where(mel < 15, mel / mel_per_hertz, 1000 * np.exp(log_step * (mel - 15)))


def mel_filterbank(
    rate: float,
    n_fft: int,
    n_filters: int = 26,
    *,
    low: float = 0.0,
    high: float | None = None,
    style: str = "exact",
) -> Array:
    """Triangular filters (n_filters, n_fft // 2 + 1), evenly spaced in mel from `low` to `high` Hz.

    `rate` is in Hz, and `high` defaults to half of it. `style` is "exact" (height 1, edges where
    they fall), "rounded" (edges rounded down to bins, as python_speech_features does) or
    "slaney" (librosa's mel scale, and equal areas).
    """
    owner = "mel_filterbank"
    nyquist = check_real(owner, "rate", rate, ends="(]") / 2
    check_int(owner, "n_fft", n_fft, 4, MAX_FFT)
    check_int(owner, "n_filters", n_filters, 1, 1024)
    check_choice(owner, "style", style, ("exact", "rounded", "slaney"))
    high = nyquist if high is None else check_real(owner, "high", high, 0, nyquist, "(]")
    low = check_real(owner, "low", low, 0, high, "[)")
    spacing = _slaney_edges if style == "slaney" else _mel_edges
    edges = spacing(low, high, n_filters + 2)[:, None]
    edges[0], edges[-1] = low, high
    edge_bins = edges * n_fft / rate
    if style == "rounded":
        edge_bins = np.floor((n_fft + 1) * edges / rate)
    bins = np.arange(n_fft // 2 + 1)
    left, centre, right = edge_bins[:-2], edge_bins[1:-1], edge_bins[2:]
    rising = (bins - left) / np.maximum(centre - left, 1e-9)
    falling = (right - bins) / np.maximum(right - centre, 1e-9)
    filters = np.maximum(0, np.where(bins < centre, rising, falling))
    empty = np.flatnonzero(filters.sum(axis=1) == 0)
    if len(empty) > 0:
        raise NnliteError(
            f"{owner}: filter {empty[0]} of {n_filters} falls between the bins of a {n_fft}-point "
            f"FFT at {rate:g} Hz; use fewer filters or a larger n_fft"
        )
    if style == "slaney":
        return filters * 2 / (edges[2:] - edges[:-2])
    return filters


def dct_matrix(inputs: int, count: int, orthonormal: bool = False) -> Array:
    """The DCT-II (count, inputs): row i is cos(pi i (m + 1/2) / inputs) over m."""
    i = np.arange(check_int("dct", "count", count, 1, inputs))[:, None]
    matrix = np.cos(np.pi * i * (np.arange(inputs) + 0.5) / inputs)
    if orthonormal:
        return matrix * np.sqrt(np.where(i == 0, 1, 2) / inputs)
    return matrix

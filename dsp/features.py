"""MFCCs and mel powers from the fused kernel, for whole signals and for streams."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from nnlite.arrays import Array, precision
from nnlite.errors import NnliteError, check_int, check_real

from . import stages
from .kernels import compiled
from .presets import Preset, resolve
from .signals import as_samples, first_sample, frame_count

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike

    from .kernels.dsp import Analyzer, Dsp


@lru_cache(32)
def _analyzer(
    kernels: Dsp, dtype: np.dtype[Any], preset: Preset, rate: float, cepstral: bool
) -> Analyzer:
    tables = preset.tables(rate, cepstral)
    return kernels.Analyzer(
        preset.preemphasis,
        tables.window.astype(dtype),
        tables.hop,
        kernels.FFT(preset.fft_size(rate)),
        kernels.Filters(tables.filters.astype(dtype)),
        preset.log_floor,
        kernels.Filters(tables.dct.astype(dtype)) if cepstral else None,
    )


class MelStream:
    """`mel_spectrogram` for samples that arrive in chunks: any chunking gives the same bits."""

    _cepstral = False

    def __init__(
        self, rate: float, *, preset: str | Preset = "paper", dtype: DTypeLike = "float32"
    ) -> None:
        self._owner = "mfcc" if self._cepstral else "mel_spectrogram"
        self.preset = resolve(preset)
        self.dtype = precision(self._owner, dtype)
        rate = check_real(self._owner, "rate", rate, ends="(]")
        self._kernels = compiled(self.dtype)
        self._analyzer = _analyzer(self._kernels, self.dtype, self.preset, rate, self._cepstral)
        self._width = self._analyzer.outputs
        self._reset()

    def _reset(self) -> None:
        self._held = np.empty(0, self.dtype)  # the last samples, which later frames need
        self._samples = 0  # pushed so far
        self._frames = 0  # computed so far

    def push(self, samples: ArrayLike) -> Array:
        """The frames (frames, columns) that these samples (samples,) complete; maybe none."""
        return self._advance(samples, last=False)

    def flush(self, samples: ArrayLike = ()) -> Array:
        """End the signal, after any last samples: the remaining frames. The stream starts anew."""
        rows = self._advance(samples, last=True)
        self._reset()
        return rows

    def _advance(self, samples: ArrayLike, last: bool) -> Array:
        length, hop, edges = self._analyzer.length, self._analyzer.hop, self.preset.edges
        x = as_samples(self._owner, samples, self.dtype, self._samples)
        self._samples += len(x)
        if len(self._held) > 0:
            x = np.concatenate([self._held, x])
        origin = first_sample(length, edges)
        if last:
            frames = frame_count(self._samples, length, hop, edges)
        else:
            frames = frame_count(self._samples - origin, length, hop, "drop")
        origin_in_x = origin - (self._samples - len(x))
        rows = self._kernels.empty((frames - self._frames, self._width))
        self._analyzer.apply(x, origin_in_x + self._frames * hop, rows)
        self._frames = frames
        if not last:
            needed_from = origin_in_x + frames * hop - 1  # pre-emphasis needs one sample more
            self._held = x[max(0, needed_from) :].copy()
        return rows


class MFCCStream(MelStream):
    """`mfcc` for samples that arrive in chunks: any chunking gives the same bits.

    Each order of deltas holds frames back by `delta_width` hops; `flush` gives the last ones.
    """

    _cepstral = True

    def __init__(
        self,
        rate: float,
        deltas: int | None = None,
        *,
        preset: str | Preset = "paper",
        dtype: DTypeLike = "float32",
    ) -> None:
        super().__init__(rate, preset=preset, dtype=dtype)
        if self.preset.top_db is not None:
            raise NnliteError(
                "MFCCStream: top_db floors at the whole signal's peak, which a stream cannot know; "
                "pass preset=dsp.PRESETS['librosa'].replace(top_db=None)"
            )
        orders = _orders(self.preset, deltas)
        self._width *= 1 + orders
        self._reach = orders * self.preset.delta_width  # frames on each side that deltas need

    def _reset(self) -> None:
        super()._reset()
        self._context: Array | None = None  # the last rows, which later deltas need
        self._returned = 0  # how many of them have been returned

    def _advance(self, samples: ArrayLike, last: bool) -> Array:
        rows = super()._advance(samples, last)
        if self._reach == 0:
            return rows
        if self._context is not None:
            rows = np.concatenate([self._context, rows])
        self._kernels.fill_deltas(rows, self._analyzer.outputs, self.preset.delta_width)
        begin = self._returned
        if last:
            return rows[begin:]
        end = max(begin, len(rows) - self._reach)
        needed_from = max(0, end - self._reach)
        self._context = rows[needed_from:].copy()
        self._returned = end - needed_from
        return rows[begin:end]


def _orders(preset: Preset, deltas: int | None) -> int:
    """How many orders of deltas follow the coefficients."""
    if deltas is None:
        deltas = preset.deltas
    return check_int("mfcc", "deltas", deltas, 0, 3)


def mfcc(
    samples: ArrayLike,
    rate: float,
    deltas: int | None = None,
    *,
    preset: str | Preset = "paper",
    dtype: DTypeLike = "float32",
) -> Array:
    """Mel-frequency cepstral coefficients (frames, columns) of samples (samples,) at `rate` Hz.

    By default a frame is 25 ms, every 10 ms, with 39 columns: c1..c12 and log energy, their
    deltas, and their second deltas. `deltas` is how many orders follow (0 to 3). `preset` is
    "paper", "python_speech_features", "librosa" (both without deltas by default) or a `Preset`.
    Floats are taken as they are, and integers are scaled to ±1.
    """
    preset = resolve(preset)
    if preset.top_db is None:
        return MFCCStream(rate, deltas, preset=preset, dtype=dtype).flush(samples)
    check_real("mfcc", "top_db", preset.top_db)
    if preset.energy != "none":
        raise NnliteError("mfcc: top_db floors the mel bands alone; set energy='none' with it")
    logs = stages.log(mel_spectrogram(samples, rate, preset=preset, dtype=dtype), preset.log_floor)
    logs = np.maximum(logs, logs.max(initial=-np.inf) - preset.top_db * math.log(10) / 10)
    blocks = [stages.apply_filterbank(logs, preset._dct())]
    for _ in range(_orders(preset, deltas)):
        blocks.append(stages.deltas(blocks[-1], preset.delta_width))
    return np.hstack(blocks)


def mel_spectrogram(
    samples: ArrayLike, rate: float, *, preset: str | Preset = "paper", dtype: DTypeLike = "float32"
) -> Array:
    """The power (frames, n_filters) in each mel band: `mfcc` before its log."""
    return MelStream(rate, preset=preset, dtype=dtype).flush(samples)


def frame_times(count: int, rate: float, *, preset: str | Preset = "paper") -> Array:
    """The centres (count,) of the first frames, in seconds. They count samples, so never drift."""
    preset = resolve(preset)
    length, hop = preset.samples(rate)
    check_int("frame_times", "count", count, 0)
    return (np.arange(count) * hop + first_sample(length, preset.edges) + length / 2) / rate

"""Lowering the front ends for sound."""

from __future__ import annotations

import dataclasses
import math

import numpy as np

from nnlite.arrays import Array
from nnlite.dsp.runtime.tables import Struct

from ..audio import BANDS, Cepstrum, Measured, Mel
from .fft import lower_fft, lower_framing, pairs
from .pieces import ONE, Columns, Piece, Target, lower_part, lowers, require
from .samples import FULL_SCALE

SAMPLE_GAIN = 8192  # NNL_SAMPLE_GAIN in integers
#: The largest value of an integer window, and its largest mean over the FFT's length. With these,
#: no signal can overflow the FFT.
WINDOW_PEAK, WINDOW_MEAN = 0.4999, 0.3
LARGEST_WEIGHT = 16383


def _sample_scale(target: Target) -> float:
    """What the pre-emphasis makes of a sample of full scale, as an nnl_value."""
    return FULL_SCALE * SAMPLE_GAIN / ONE if target.int8 else 1.0


def _bands(filters: Array) -> tuple[Array, Array]:
    """Filters (bands, bins) as nnl_mel_settings has them: the spans, and their weights."""
    spans, weights = [], []
    for band in filters:
        low, high = np.flatnonzero(band)[[0, -1]]
        fours = (high - low) // 4 + 1
        first = min(low, len(band) - 4 * fours)
        if first < 0:  # a band of all the bins, which are one more than a multiple of four
            first, band = 0, np.pad(band, (0, 3))
        spans.append((first, fours))
        weights.append(band[first : first + 4 * fours])
    return np.array(spans, np.uint16), np.concatenate(weights)


def _log_mel(front: Mel, target: Target, cepstral: bool) -> Piece:
    preset = front.preset
    hop, window, filters, _ = preset.tables(front.rate, cepstral)
    require(preset.edges in ("pad", "drop"), f"its frames have the edges {preset.edges!r}")
    require(preset.top_db is None, "its bands are floored at a peak that may come later")
    require(preset.fft_size(front.rate) % 2 == 0, "its FFT has an odd number of points")
    return band_logs(target, window, hop, filters, preset.preemphasis, preset.edges == "pad")


def band_logs(
    target: Target, window: Array, hop: int, filters: Array, emphasis: float, pad_last_frame: bool
) -> Piece:
    """A front end that gives the logs of `filters` (bands, bins) on each frame's |DFT|^2."""
    length, n_fft = len(window), 2 * (filters.shape[1] - 1)
    framing, state_bytes = lower_framing(target, length, hop)
    fft = lower_fft(target, n_fft)
    spans, weights = _bands(filters)
    window_gain, weight_gain, sample_gain = 1.0, 1.0, 1
    preemphasis = target.value(emphasis)
    if target.int8:
        window_gain = min(WINDOW_PEAK, WINDOW_MEAN * n_fft / window.sum())
        weight_gain, sample_gain = LARGEST_WEIGHT / weights.max(), FULL_SCALE * SAMPLE_GAIN
        weights = np.round(weights * weight_gain).astype(np.uint16)
        preemphasis = round(emphasis * SAMPLE_GAIN)
    window = np.pad(window * window_gain, (0, -length % 8))
    settings = Struct(
        "nnl_mel_settings",
        framing=framing,
        fft=fft.struct,
        window=pairs(target, window[0::2], window[1::2]),
        spans=spans,
        weights=weights if target.int8 else target.values(weights),
        bands=len(filters),
        pad_last_frame=int(pad_last_frame),
        preemphasis=preemphasis,
        log_unit=target.value(-math.log((sample_gain * window_gain) ** 2 * fft.gain * weight_gain)),
    )
    in_lanes = 5 * length + fft.instructions + 3.3 * weights.size
    return Piece(
        "mel",
        settings,
        Columns.powers(len(filters)),
        state_bytes=state_bytes,
        values=len(filters),
        scratch=fft.scratch + 3,
        code_bytes=3300,
        instructions=in_lanes + 45 * len(filters) + 2 * length + 300,
        in_lanes=in_lanes,
        multiply_adds=2 * length + n_fft * (math.log2(n_fft) + 2) + np.count_nonzero(filters),
        delay=length / 2 / hop,
    )


@lowers(Mel)
def lower_mel(front: Mel, target: Target, _: Columns) -> list[Piece]:
    return [_log_mel(front, target, False)]


def _cepstrum(front: Cepstrum, target: Target, before: Columns) -> Piece:
    """The DCT and the deltas, for rows in which the columns `before` precede the bands."""
    preset = front.preset
    dct = preset.tables(front.rate).dct
    reach, first = preset.deltas * preset.delta_width, before.count
    settings = Struct(
        "nnl_cepstrum_settings",
        dct=target.values(dct),
        first=first,
        bands=dct.shape[1],
        coefficients=len(dct),
        orders=preset.deltas,
        width=preset.delta_width,
        log_floor=target.value(math.log(preset.log_floor)),
    )
    return Piece(
        "cepstrum",
        settings,
        before + Columns.plain(front.columns),
        state_bytes=4,
        values=first + front.columns + (2 * reach + 1) * (first + len(dct)),
        code_bytes=1100,
        instructions=14 * dct.size + 30 * len(dct) * (2 * preset.delta_width + 1) ** preset.deltas,
        multiply_adds=dct.size,
        delay=reach,
    )


@lowers(Cepstrum)
def lower_cepstrum(front: Cepstrum, target: Target, _: Columns) -> list[Piece]:
    return [_log_mel(front, target, True), _cepstrum(front, target, Columns.plain(0))]


@lowers(Measured)
def lower_measured(front: Measured, target: Target, columns: Columns) -> list[Piece]:
    mel = lower_part(front.inner, target, columns)[0]
    scale = _sample_scale(target)
    measures = Columns(np.zeros(BANDS, bool), np.array([scale, 1]))
    threshold = target.value(min(front.threshold, 2) * scale)
    measured = dataclasses.replace(
        mel,
        name="measured",
        settings=Struct("nnl_measured_settings", mel=mel.settings, threshold=threshold),
        columns=measures + mel.columns,
        values=BANDS + mel.values,
        code_bytes=mel.code_bytes + 1100,
        instructions=mel.instructions + 31 * front.length,
    )
    if isinstance(front.inner, Cepstrum):
        return [measured, _cepstrum(front.inner, target, measures)]
    return [measured]

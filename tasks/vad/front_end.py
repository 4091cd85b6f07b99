"""Choosing the rate, the band, the frame and the hop from the labelled events."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from nnlite import NnliteError, dsp
from nnlite.arrays import Array
from nnlite.errors import check_real

from ..files.samples import check_rate
from ..files.sensors import SensorSource
from ..metrics import runs
from ..parallel import in_order
from ..pipeline.audio import Mel
from ..pipeline.labelled import Labelled, Piece, covered, read_pieces
from ..pipeline.parts import FrontEnd
from ..pipeline.sensors import HOPS_PER_FRAME, SensorBands
from .data import events_of, frame_spans

USUAL_RATE, USUAL_HOP = 16_000, 0.01  # Hz and seconds, kept unless the events need others
RATES = (1000, 2000, 4000, 8000, 16_000, 32_000, 48_000, 64_000, 96_000, 128_000, 192_000, 256_000)
HOPS = [digits * 10.0**power for power in range(-4, 2) for digits in (1, 1.5, 2, 3, 5)]
LEAST_HOP, LONGEST_FRAME = 16, 8192  # samples
FINE_HOP = 0.0002  # seconds; finer ones take much memory, and are only for the briefest clicks
SURVEYED = 40  # events of each class whose spectra are measured
SURVEY_BANDS = 48
SIGNIFICANT = 6  # standard deviations of the background's power, for a band to hold an event


class Durations(NamedTuple):
    """In seconds: a short event, a usual one, and the usual gap between two."""

    short: float
    usual: float
    gap: float


class Band(NamedTuple):
    """In Hz: the frequencies that hold nearly all of a sound's power, and its strongest."""

    low: float
    peak: float
    high: float


def durations_of(items: Sequence[Labelled]) -> Durations | None:
    """None if there are only point labels."""
    lengths, gaps = [], []
    for item in items:
        times = np.array([span[:2] for span in events_of(item)]).reshape(-1, 2)
        lengths += [end - start for start, end in times.tolist() if end > start]
        gaps += [gap for gap in (times[1:, 0] - times[:-1, 1]).tolist() if gap > 0]
    if not lengths:
        return None
    short, usual = np.quantile(lengths, [0.1, 0.5]).tolist()
    return Durations(short, usual, float(np.median(gaps or [math.inf])))


def _hop(durations: Durations, preferred: float) -> float:
    """Fine enough for two dozen frames in an event and four in a gap, and if possible the
    `preferred` one; but an event need not have more than a hundred frames."""
    finest = min(max(durations.usual / 100, FINE_HOP), durations.short / 8)
    wanted = min(durations.usual / 24, durations.short / 8, durations.gap / 4, preferred)
    if durations.short >= 12 * preferred and durations.gap >= 4 * preferred:
        wanted = preferred
    return max([HOPS[0], *(hop for hop in HOPS if hop <= 1.001 * max(wanted, finest))])


def sensor_front(items: Sequence[Labelled], rate: float | None, hop: float | None) -> FrontEnd:
    """The front end for sensor logs. `rate` in Hz and `hop` in seconds override the choice."""
    durations = durations_of(items) or Durations(1, 1, math.inf)
    hop = hop or min(durations.usual / 24, durations.short / 8)
    logs = [cast(SensorSource, item.source) for item in items]
    return SensorBands.fit(logs, rate, HOPS_PER_FRAME * hop)


def sound_front(
    items: Sequence[Labelled],
    bands: dict[str, Band],
    filters: int,
    rate: float | None = None,
    hop: float | None = None,
) -> Mel:
    """So many mel `filters`, for classes in these `bands`. `rate` in Hz and `hop` in seconds
    override the choice."""
    durations = durations_of(items) or Durations(0.25, 0.5, math.inf)
    own_rate = max(item.source.rate or USUAL_RATE for item in items)
    rate = check_rate("`rate=`", rate) if rate else _rate(bands, own_rate)
    if hop:
        check_real("vad", "`hop=`, in seconds,", hop, LEAST_HOP / rate, LONGEST_FRAME / 2.5 / rate)
    hop_samples = round((hop or _hop(durations, USUAL_HOP)) * rate)
    hop_samples = int(np.clip(hop_samples, LEAST_HOP, LONGEST_FRAME // 2.5))
    # A frame of 400 samples resolves the bands, unless that would blur the shortest events.
    frame = round(max(2.5 * hop_samples, min(400, durations.short * rate / 4)))
    low = rate / 320
    if rate > USUAL_RATE and bands:  # two octaves below the lowest call
        low = float(np.clip(min(band.low for band in bands.values()) / 4, 50, rate / 8))
    # A pre-emphasis of 1 removes a DC offset exactly, and the Hann window hides its first sample.
    preset = dsp.Preset(
        frame=frame / rate,
        hop=hop_samples / rate,
        preemphasis=1.0,
        window="hann",
        edges="drop",
        n_fft=_fft_size(rate, frame, filters, round(low)),
        n_filters=filters,
        low=round(low),
    )
    return Mel(rate, preset)


def _rate(bands: dict[str, Band], own_rate: float) -> float:
    """The usual rate; or a higher one for high calls, or a lower one for very low calls."""
    if not bands:
        return own_rate if own_rate > 48_000 else min(own_rate, USUAL_RATE)
    highest = max(band.high for band in bands.values())
    needed = max(2.2 * highest, min(USUAL_RATE, 24 * highest))
    return min([own_rate, *(rate for rate in RATES if rate >= needed)])


def _fft_size(rate: float, frame: int, filters: int, low: float) -> int:
    """The least power of two that holds a frame, and has a bin in the narrowest mel filter."""
    narrowest = mel_edges(low, rate / 2, filters)[2] - low
    return 2 ** math.ceil(math.log2(max(frame, 1.1 * rate / narrowest)))


def mel_edges(low: float, high: float, filters: int) -> Array:
    """In Hz, (filters + 2,): filter i rises from edge i, peaks at i + 1, and ends at i + 2."""
    return np.geomspace(700 + low, 700 + high, filters + 2) - 700


def check_audible(front: FrontEnd, bands: dict[str, Band]) -> None:
    """Refuse to train on a class that lies above all that the front end hears."""
    for name, band in bands.items():
        if band.low > front.rate / 2:
            raise NnliteError(
                f"the events {name!r} lie from {band.low:.0f} to {band.high:.0f} Hz, and a model "
                f"at {front.rate:g} Hz hears nothing above half of that; leave out `rate=` and "
                "`paper=True`, so that the rate is chosen to suit them"
            )


def bands_of(items: Sequence[Labelled], classes: Sequence[str]) -> dict[str, Band]:
    """Where each class stands out from its surroundings, in a sample of its events. A class
    that nowhere does so has no entry."""
    rate = max(item.source.rate or USUAL_RATE for item in items)
    durations = durations_of(items) or Durations(0.1, 0.1, math.inf)
    frame = int(np.clip(2 ** round(math.log2(durations.short * rate / 4)), 64, LONGEST_FRAME))
    low = 2 * rate / frame  # above what a DC offset leaks into
    n_fft = _fft_size(rate, frame, SURVEY_BANDS, low)
    preset = dsp.Preset(frame, frame // 2, "samples", "drop", preemphasis=0.0, window="hann")
    front = Mel(rate, preset.replace(n_fft=n_fft, n_filters=SURVEY_BANDS, low=low))
    edges = mel_edges(low, rate / 2, SURVEY_BANDS)

    spans = [frame_spans(item, front.timing, classes) for item in items]
    chosen = _sample(spans, len(classes))

    def survey(number: int) -> list[tuple[int, Band]]:
        events = chosen[chosen[:, 3] == number, :3]
        margin = np.maximum(2 * (events[:, 1] - events[:, 0]), 30)
        around = np.column_stack([np.maximum(events[:, 0] - margin, 0), events[:, 1] + margin])
        stretches = runs(covered(around, around.max()))
        pieces = read_pieces(front, items[number].source, spans[number], stretches, number)
        return [each for piece in pieces for each in _event_bands(piece, edges, rate / frame)]

    found = [each for own in in_order(survey, np.unique(chosen[:, 3]).tolist()) for each in own]
    bands = {}
    for number, name in enumerate(classes):
        own = np.array([band for label, band in found if label == number])
        if len(own):
            low, peak, high = (np.quantile(own[:, i], q) for i, q in enumerate((0.1, 0.5, 0.9)))
            bands[name] = Band(float(low), float(peak), float(high))
    return bands


def _sample(spans: Sequence[Array], classes: int) -> Array:
    """Up to SURVEYED spans of each class, evenly spread, with their recordings as a last column."""
    table = np.vstack([np.insert(own, 3, number, axis=1) for number, own in enumerate(spans)])
    by_class = [table[table[:, 2] == label] for label in range(classes)]
    return np.vstack([own[:: math.ceil(len(own) / SURVEYED) or 1] for own in by_class])


def _event_bands(piece: Piece, edges: Array, resolution: float) -> list[tuple[int, Band]]:
    """Each event's class and band. `resolution` is that of a frame, in Hz."""
    quiet = piece.frames[~covered(piece.spans, len(piece.frames))]
    if len(quiet) < 4:
        return []
    background = np.median(quiet, axis=0) / math.log(2) + 1e-9 * piece.frames.max() + 1e-30
    values_in_a_band = np.maximum(1, (edges[2:] - edges[:-2]) / 4 / resolution)
    result: list[tuple[int, Band]] = []
    for first, end, label in piece.events.tolist():
        power = piece.frames[first:end].mean(axis=0)
        contrast = power / background
        spread = 1 / np.sqrt(values_in_a_band * min(end - first, len(quiet)) / 2)
        # A loud rumble must not outweigh a faint call, so a band counts only if it has half the
        # best band's contrast in decibels.
        stands_out = (contrast > 1 + SIGNIFICANT * spread) & (contrast**2 >= contrast.max())
        excess = np.where(stands_out, power - background, 0)
        if excess.any():
            low, high = np.searchsorted(np.cumsum(excess) / excess.sum(), [0.01, 0.99])
            result.append((label, Band(edges[low], edges[excess.argmax() + 1], edges[high + 2])))
    return result

"""Sorting captures into what training learns from: a receiver's noise, and labelled signals."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array

from ..files.iq import Capture, Sources, sources
from ..files.labels import LabelOptions
from ..pipeline.parts import FrontEnd
from ..pipeline.radio import CORRELATION, LEVEL, POWER, ChannelLags, Lags
from .calibration import burst_level, lag_features
from .model import Channel, channel_of
from .threshold import check_support, split

STEADY = 512  #: samples over which a real receiver's noise stays below a burst's level
MAX_SILENT = 0.1  #: a capture with a greater share of digital silence shows no noise floor
KEPT_BLOCKS = 32  #: of a capture's samples, to measure the noise's spectrum and the limiter on


class TrainingData:
    """The frames (decisions, steps, columns) of the `noise` and of `occupied` decisions.

    front_for: gives the front end for a channel, or for None, the whole band.
    """

    def __init__(self, samples: int, front_for: Callable[[Channel | None], FrontEnd]) -> None:
        self.samples, self._front_for = samples, front_for
        self.front = front_for(None)
        self.rate: float | None = None
        self.channel: Channel | None = None
        self.noise: list[Array] = []
        self.occupied: list[Array] = []
        self.noise_samples: list[Array] = []  #: some of the noise as it was received
        self.left_out = 0  #: decisions

    def read(
        self,
        data: Sources | None,
        noise: Sources | None,
        band: tuple[float, float] | None = None,
        format: str | None = None,
        rate: float | None = None,
        **reading: Any,
    ) -> None:
        """Add labelled `data` and captures of `noise`. The arguments are those of `train`."""
        self.rate, options = rate, LabelOptions(**reading)
        if noise is not None:
            for source in sources(noise):
                self._add(self._tuned(Capture(source, format, rate), band), None)
        if data is not None:
            for source in sources(data):
                capture = self._tuned(Capture(source, format, rate), band)
                self._add(capture, labels_in(capture, self.channel, options))

    def _tuned(self, capture: Capture, band: tuple[float, float] | None) -> Capture:
        """The capture, once its rate and channel have been taken for the model's."""
        if self.rate and capture.rate not in (None, self.rate):
            raise NnliteError(
                f"{capture.name}: its rate is {capture.rate:.0f} Hz, and was {self.rate:.0f} "
                "before; a model is calibrated for one receiver at one rate"
            )
        self.rate = self.rate or capture.rate
        if band:
            self.channel = channel_of(band, capture)
            self.front = self._front_for(self.channel)
        return capture

    def _add(self, capture: Capture, labels: list[tuple[int, int]] | None) -> None:
        """Sort a capture's decisions into noise and signal: by its labels, or else by level."""
        parts, decisions = [], 0
        kept = {}  # an even sample of the blocks, by the number of each one's first decision
        for block in capture.blocks(self.samples):
            rows = block[: len(block) // self.samples * self.samples].reshape(-1, self.samples)
            parts.append(self.front.apply(rows.ravel()))
            kept[decisions] = rows
            if len(kept) > KEPT_BLOCKS:
                kept = dict(list(kept.items())[::2])
            decisions += len(rows)
        frames = np.concatenate(parts).reshape(decisions, -1, self.front.columns)
        quiet = np.asarray(self.front.has_signal(frames).all(axis=1))
        if labels is None:
            _check_floor(capture, frames, quiet)
            quiet[quiet] = without_bursts(self._levels(frames[quiet]), self.samples)
            self.left_out += int(np.count_nonzero(~quiet))
        else:
            covered = coverage(labels, decisions, self.samples)
            quiet &= covered == 0
            self.occupied.append(frames[covered >= 0.5])
        self.noise.append(frames[quiet])
        for first, rows in kept.items():
            if quiet[first : first + len(rows)].any():
                self.noise_samples.append(rows[quiet[first : first + len(rows)]].ravel())
        while len(self.noise_samples) > KEPT_BLOCKS:
            del self.noise_samples[1::2]

    def _levels(self, frames: Array) -> Array:
        """ln of each decision's mean power, with that of any carrier at 0 Hz."""
        power = frames[..., POWER]
        if isinstance(self.front, Lags | ChannelLags):
            stage = lag_features(self.front).with_offset_of(frames)
            power = np.exp(stage.apply(frames)[..., LEVEL], dtype=float)
        return np.log(power.mean(axis=1, dtype=float))

    def split_noise(self, pf: float) -> tuple[Array, Array]:
        """The noise to fit to, and that for the threshold, which must be enough for `pf`."""
        fitted, held = split(np.concatenate(self.noise))
        check_support(len(held), pf, self.samples)
        return fitted, held

    def settings(self, fitted: Array, pf: float, **training: Any) -> dict[str, Any]:
        """The settings that every spectrum model has, but for its pipeline. `training` is noted."""
        return {
            "samples": self.samples,
            "pf": pf,
            "paper": False,
            "calibrated": bool(self.noise_samples),
            "rate": self.rate,
            "channel": list(self.channel) if self.channel else None,
            "noise_level": math.log(fitted[..., POWER].mean(dtype=float)),
            "training": training | {"noise_decisions": sum(map(len, self.noise))},
        }


def _check_floor(capture: Capture, frames: Array, has_signal: Array) -> None:
    """Refuse a capture that is silent between its bursts, which would then pass for the noise."""
    if not has_signal.any():
        raise NnliteError(
            f"{capture.name}: it has no signal, only constant samples; check the receiver, and "
            "record its noise"
        )
    narrow = np.median(np.sum(frames[has_signal][..., CORRELATION] ** 2, axis=-1)) > 1
    silent = 1 - has_signal.mean()
    if silent > MAX_SILENT or (silent and narrow):
        raise NnliteError(
            f"{capture.name}: {silent:.0%} of it is digital silence (zeros), so the rest may be "
            "bursts and not noise; record the noise without a squelch, or cut out the gaps"
        )


def without_bursts(level: Array, samples: int = STEADY) -> Array:
    """Which decisions of a mostly quiet capture are noise, by their levels (decisions,).

    A burst's neighbours, which may hold its edges, are left out with it. Decisions of few
    `samples` are averaged first, or the noise's own peaks would pass for bursts.
    """
    reach = STEADY // samples // 2
    power = np.pad(np.exp(level), reach, "edge")
    level = np.log(np.convolve(power, np.ones(2 * reach + 1), "valid"))
    loud = np.pad(level > burst_level(level), 1)
    return np.asarray(~(loud[:-2] | loud[1:-1] | loud[2:]))


def labels_in(
    capture: Capture, channel: Channel | None, options: LabelOptions
) -> list[tuple[int, int]]:
    """A capture's labelled (first, end) samples, without those known to lie outside `channel`."""
    if not channel:
        return capture.labels(None, options)
    rate = capture.known_rate()
    return capture.labels((channel[0] * rate, channel[1] * rate), options)


def coverage(spans: Iterable[tuple[int, int]], decisions: int, samples: int) -> Array:
    """The share of each decision that the (first, end) spans cover: (decisions,)."""
    covered, reached = np.zeros(decisions), 0
    for first, end in sorted(spans):
        first, reached = max(first, reached), max(end, first + 1, reached)
        index = np.arange(first // samples, min(math.ceil(reached / samples), decisions))
        starts = index * samples
        covered[index] += np.minimum(reached, starts + samples) - np.maximum(first, starts)
    return covered / samples

"""Checking that a capture's noise is the noise that the model was calibrated on.

The threshold holds its Pf for that noise alone. Another receiver's colour looks just like a weak
signal, so an empty band would read as occupied. The quietest decisions are the evidence.
"""

from __future__ import annotations

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array

from .. import progress
from .calibration import BURST_DB
from .data import Capture
from .features import DB, LEVEL, RISE, SHAPE, decision_level, gapless
from .model import Model

HEAD, LIVE_HEAD = 8192, 512  #: the first decisions, on which a file and a live stream are checked
CHI2_16 = 58.3  # exceeded once in a million times, at 16 degrees of freedom
ADVICE = "calibrate with `nnlite spectrum train --noise CAPTURE` on this receiver's noise"


class Watch:
    """Follows one capture's decisions, and raises if they cannot be trusted."""

    def __init__(self, model: Model, capture: Capture, pf: float) -> None:
        self.model, self.capture, self.pf = model, capture, pf
        self.room = LIVE_HEAD if capture.live else HEAD
        self._head: list[tuple[Array, Array]] = []
        self._lowest, self._highest = np.inf, -np.inf  # levels of vacant decisions
        self.settled = False

    def push(self, measured: Array, occupied: Array) -> None:
        """Take the next decisions' measures and verdicts."""
        kept = gapless(measured)
        measured, occupied = measured[kept], occupied[kept]
        if self.room > 0 and len(measured):
            self._head.append((measured, occupied))
            self.room -= len(measured)
        if not (self.model.calibrated or self.model.channel or self.model.paper):
            level = decision_level(measured[~occupied])
            self._lowest = level.min(initial=self._lowest)
            self._highest = level.max(initial=self._highest)
            if (change := (self._highest - self._lowest) / DB) > BURST_DB:
                self.check()
                self._refuse(
                    f"its level changes by {change:.0f} dB and its spectrum does not, which may "
                    "be a signal that fills the band or a change of gain"
                )

    def check(self, last: bool = False) -> None:
        """Judge the evidence so far. Once the head is complete, or at the `last`, it is settled."""
        if self.settled or not self._head:
            self.settled |= last
            return
        self.settled = last or self.room <= 0
        measured, occupied = map(np.concatenate, zip(*self._head, strict=True))
        level = decision_level(measured)
        quiet = np.argsort(level)[: max(8, len(level) // 4)]
        quiet = quiet[level[quiet] <= level[quiet[len(quiet) // 10]] + 3 * DB]
        above = float(np.median(level[quiet]) - self.model.noise_level) / DB
        if self.model.paper:
            if not -0.5 < above < 0.5 + 10 * np.log10(1 + 10 ** (self.model.snr / 10)):
                self._refuse(f"its quietest part is {above:+.1f} dB from the model's noise power")
        elif not self._steady(measured[quiet]):
            self._check_quiet(measured[quiet], float(occupied[quiet].mean()), above)

    def _check_quiet(self, measured: Array, flagged: float, above: float) -> None:
        model = self.model
        x = model.scaler(measured)
        # Each decision's mean shape is standard normal for the right noise. So, once scaled, is
        # the median over decisions, whose variance is pi / 2 times that of their mean.
        shift = np.sum(np.median(x[..., SHAPE].mean(axis=1), axis=0) ** 2) * x.shape[1]
        alike = shift < 0.5 or shift * len(x) * 2 / np.pi < CHI2_16
        suspect = flagged >= max(0.25, min(3 * self.pf, 0.9))
        if not model.calibrated:
            if not alike or (suspect and np.median(x[..., LEVEL]) > 0):
                self._refuse(
                    "no part of it is like the simulator's white noise, the only noise that this "
                    "model knows, so an empty band might read as occupied"
                )
        elif suspect:
            if above < -3 or (alike and np.median(x[..., LEVEL]) > 0):
                self._refuse(
                    f"its noise is {above:+.0f} dB from the calibration, as after a change of gain"
                )
            rates = model.rate, self.capture.rate
            if not alike and all(rates) and rates[0] != rates[1]:
                self._refuse(
                    "no part of it is like the calibration noise, which was recorded at another "
                    f"rate ({model.rate:.0f} Hz)"
                )
            if not alike and self.settled:
                progress.warn(
                    f"{self.capture.name}: even its quietest part reads as occupied; if no "
                    f"transmitter is always on, {ADVICE}"
                )

    def _steady(self, measured: Array) -> bool:
        """Whether the power is far steadier than any noise of this spectrum: a carrier, or FM."""
        rises = np.abs(measured[:, 1:, RISE])
        narrow = float(np.sum(measured[..., SHAPE].mean(axis=(0, 1)) ** 2))
        of_noise = np.sqrt(1 + 2 * narrow) / self.model.scaler.scale[RISE] / self.model.excess
        return bool(narrow > 0.25 and rises.size >= 12 and np.median(rises) < 0.4 * of_noise)

    def _refuse(self, reason: str) -> None:
        raise NnliteError(f"{self.capture.name}: {reason}; {ADVICE}")

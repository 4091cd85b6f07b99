"""What to tell the user when a capture's noise is not the one that the model knows.

Where the answer would be wrong, the capture is refused. Where it may be right, or a live stream is
under way, there is a warning.
"""

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array

from .. import progress
from ..files.iq import Capture
from ..pipeline.decisions import HEAD, DecisionScorer
from ..pipeline.noise_check import Change, NoiseChecking
from ..pipeline.radio import CORRELATION, DB, POWER, TINY, ChannelLags, Scaler
from .model import Model

ADVICE = "calibrate on this receiver's noise: train with `noise=CAPTURE`"
POWER_SLACK_DB = 0.5  #: how well a model that needs the noise's power must know it


class Diagnosis:
    """Follows one capture, and refuses it or warns."""

    def __init__(self, model: Model, capture: Capture) -> None:
        self.model, self.capture, self.threshold = model, capture, model.threshold()
        scorer, scaler = model.pipeline.scorer, model.pipeline.inputs[-1]
        self.noise: NoiseChecking | None = None
        if isinstance(scorer, DecisionScorer) and scorer.check and isinstance(scaler, Scaler):
            self.noise = NoiseChecking(scorer.check, scaler, scorer.window)
        self.decisions = self.silent = self._first_silent = 0
        self._head: list[Array] | None = []  # the first frames, until they have been judged
        self._warned: set[str] = set()

    def push(self, frames: Array, scores: Array, last: bool) -> None:
        """Take whole decisions' frames, and their scores (decisions,), which may be the `last`."""
        silent = ~np.isfinite(scores)
        if silent.any() and not self.silent:
            self._first_silent = self.decisions + int(silent.argmax())
        self.silent += int(silent.sum())
        self.decisions += len(scores)
        if self.noise and len(scores):
            windows = frames.reshape(len(scores), -1, frames.shape[1])
            self.noise.push(windows, scores > self.threshold)
        if self._head is not None:
            self._head.append(frames)
            if self.decisions < HEAD and not last:
                return
            self._judge(np.concatenate(self._head), last)
            self._head = None
        self._follow(last)

    def _judge(self, head: Array, last: bool) -> None:
        """Judge the frames (frames, columns) of the first decisions, which may be the `last`."""
        model, noise = self.model, self.noise
        if self.silent == self.decisions:
            if last:
                self._refuse("it has no signal, only constant samples", "check the receiver")
        elif not noise:
            self._check_power(head)
        elif noise.other_gain and noise.run > noise.seen / 2 and self._misleads(noise):
            self._refuse(self._gain_text(noise, noise.change))
        elif noise.other_noise and not noise.other_gain:
            if self._is_steady(head):
                self._warned.add("noise")
            elif not model.calibrated:
                self._refuse(
                    "no part of it is like the simulator's white noise, the only noise that this "
                    "model knows, so an empty band might read as occupied"
                )
            elif model.rate and self.capture.rate not in (None, model.rate):
                self._refuse(
                    "no part of it is like the calibration noise, which was recorded at another "
                    f"rate ({model.rate:.0f} Hz)"
                )

    def _follow(self, last: bool) -> None:
        """After each later batch of decisions: name what has changed."""
        noise = self.noise
        if self.silent:
            self._warn(
                "silence",
                f"it has no signal, only constant samples, at {self._time(self._first_silent)}; "
                "such stretches count as vacant, so check the receiver",
            )
        if not noise or not (last or self.capture.live):
            return
        change = noise.change if noise.other_gain else noise.first_change
        if change:
            lasts = noise.other_gain and self._misleads(noise)
            if not self.capture.live and (lasts or not self.model.calibrated):
                self._refuse(self._gain_text(noise, change))
            self._warn("gain", f"{self._gain_text(noise, change)}; {ADVICE}")
        elif noise.other_noise:
            self._warn(
                "noise",
                "even its quietest part is unlike the calibration noise; if no transmitter is "
                f"always on, {ADVICE}",
            )

    def _misleads(self, noise: NoiseChecking) -> bool:
        """Whether another gain spoils the answer. Less gain alone raises no false alarm."""
        louder = noise.change.level > self.model.noise_level
        return louder or noise.other_noise or not self.model.calibrated

    def _gain_text(self, noise: NoiseChecking, change: Change) -> str:
        (decision, level), usual = change, self.model.noise_level
        if noise.bounds and not noise.check.bounds:
            usual = sum(noise.bounds) / 2
        known = "the calibration" if self.model.calibrated else "what it was"
        cause = "a change of gain"
        if level > usual:
            cause += " or a signal that fills the band"
        return (
            f"from {self._time(decision)} its noise level is {(level - usual) / DB:+.0f} dB from "
            f"{known}, as with {cause}"
        )

    def _check_power(self, head: Array) -> None:
        """For a model of one SNR at one noise power: the quietest part must have that power, with
        or without the signal's."""
        power = head[:, POWER].reshape(self.decisions, -1).mean(axis=1, dtype=float)
        above = (np.log(np.quantile(power[power > TINY], 0.125)) - self.model.noise_level) / DB
        signal = 10 * np.log10(1 + 10 ** (self.model.settings["snr"] / 10))
        if not -POWER_SLACK_DB < above < POWER_SLACK_DB + signal:
            self._refuse(f"its quietest part is {above:+.1f} dB from the model's noise power")

    def _is_steady(self, head: Array) -> bool:
        """Whether the power is far steadier than any noise of this spectrum: a carrier, or FM."""
        front, head = self.model.pipeline.front, head[head[:, POWER] > TINY]
        values = front.width / 2 if isinstance(front, ChannelLags) else front.hop
        narrow = float(np.sum(head[:, CORRELATION].mean(axis=0) ** 2))
        rises = np.abs(np.diff(np.log(head[:, POWER])))
        of_noise = np.sqrt(2 * (1 + 2 * narrow) / values)  # the spread of Gaussian noise's rises
        return bool(narrow > 0.25 and len(rises) >= 12 and np.median(rises) < 0.4 * of_noise)

    def _time(self, decision: int) -> str:
        sample = decision * self.model.samples
        return f"{sample / self.capture.rate:.6g} s" if self.capture.rate else f"sample {sample}"

    def _warn(self, topic: str, text: str) -> None:
        if topic not in self._warned:
            self._warned.add(topic)
            progress.warn(f"{self.capture.name}: {text}")

    def _refuse(self, reason: str, remedy: str = ADVICE) -> None:
        raise NnliteError(f"{self.capture.name}: {reason}; {remedy}")

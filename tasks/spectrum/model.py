"""The spectrum model: a score for each decision's samples, and the threshold for a Pf."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from nnlite import Layer, NnliteError
from nnlite.arrays import FLOAT32, Array, check_finite, shaped
from nnlite.errors import check_int, check_real

from ..files.iq import CHUNK, Capture, complex_samples
from ..model import TaskModel
from ..pipeline import energies  # noqa: F401  (lets a model file name its parts)
from ..pipeline.decisions import DecisionScoring, Threshold
from ..pipeline.parts import FrontEnd, Pipeline
from ..pipeline.radio import LEVEL, RISE, ChannelLags, LagFeatures, Scaler
from . import calibration
from .threshold import check_pf, check_support, decisions_needed, lowest_pf, split, threshold_for

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

MIN_SAMPLES, MAX_SAMPLES = 64, 1 << 20
#: A channel's edges, as offsets from the centre in units of the sample rate (±0.5).
Channel = tuple[float, float]


class Model(TaskModel):
    """Says of each `samples` complex samples in turn whether the band was occupied.

    settings: pipeline; samples; pf; paper; calibrated (on a receiver's noise, not the simulator's);
        rate (of that noise in Hz, or None); channel (None for the whole band); noise_level (ln of
        its power). Where they apply: excess (how many times less steady the noise was than Gaussian
        noise); snr (the one that the model is for, in dB).
    arrays: noise_scores, of noise kept out of training. Where `for_channel` can work, also
        spectrum, the noise's mean power in each bin of a block.
    """

    task = "spectrum"

    def __init__(
        self, net: Layer, settings: Mapping[str, Any], arrays: Mapping[str, Array] | None = None
    ) -> None:
        super().__init__(net, settings, arrays)
        own = self.settings
        self.classes = ["occupied"]
        self.pipeline = Pipeline.from_settings(own["pipeline"])
        self.samples = round(self.pipeline.timing.period)
        check_int(self.task, "samples", self.samples, MIN_SAMPLES, MAX_SAMPLES)
        self.pf, self.calibrated = check_pf(own["pf"]), bool(own["calibrated"])
        self.rate = own["rate"] and check_real(self.task, "rate", own["rate"])
        self.noise_level = check_real(self.task, "noise_level", own["noise_level"], -200, 200)
        self.channel: Channel | None = own["channel"] and tuple(map(float, own["channel"]))
        self.noise_scores = np.sort(self._array("noise_scores", self.arrays["noise_scores"].size))
        front = self.pipeline.front
        self.open_scorer()(np.ones((self.samples // front.hop, front.columns), np.float32))

    def _array(self, name: str, length: int) -> Array:
        array = shaped(self.task, name, self.arrays[name], (length,), FLOAT32)
        check_finite(self.task, name, array)
        return array

    def describe(self) -> dict[str, Any]:
        """What `nnlite info` shows."""
        return super().describe() | {"lowest_pf": lowest_pf(len(self.noise_scores))}

    def threshold(self, pf: float | None = None) -> float:
        """A decision is occupied if its score is above this. `pf` defaults to the model's own."""
        pf = self.pf if pf is None else pf
        check_support(len(self.noise_scores), pf, self.samples)
        return threshold_for(self.noise_scores, pf)

    def open_scorer(self, pf: float | None = None) -> DecisionScoring:
        """Begin a signal, from frames to scores (decisions, 1). Its noise is checked at `pf`."""
        pipeline = self.pipeline
        if pf is not None:
            pipeline = replace(pipeline, decoder=Threshold(self.threshold(pf)))
        return DecisionScoring(pipeline, self.net)

    def scores(self, samples: ArrayLike, rate: float = 1.0) -> tuple[Array, Array]:
        """Complex samples (samples,) to each whole decision's centre in seconds, and its score.

        Compare the scores with `threshold()`. Unlike `spectrum.predict`, this does not check that
        the noise is the one that the model was calibrated on.
        """
        rate = check_real("scores", "rate", rate, ends="()")
        frames = frames_of(self.pipeline.front, complex_samples(np.asarray(samples)))
        scoring = self.open_scorer()
        if self.calibrated:
            scoring.follow_offset(frames)
        scores = scoring(frames)[:, 0]
        return self.pipeline.timing.centres(np.arange(len(scores))) / rate, scores

    def for_capture(
        self, capture: Capture, band: tuple[float, float] | None, pf: float | None
    ) -> Model:
        """The model that senses `band` (low, high in Hz) of this capture, or its own for None."""
        if (band or self.channel) and self.rate and capture.rate not in (None, self.rate):
            raise NnliteError(
                f"{capture.name}: its rate is {capture.rate:.0f} Hz, and the model knows channels "
                f"at {self.rate:.0f} Hz; train again for this rate"
            )
        return self.for_channel(channel_of(band, capture), pf) if band else self

    def for_channel(self, channel: Channel, pf: float | None = None) -> Model:
        """The same network, calibrated for another channel on Gaussian noise of the same spectrum.

        Noise that was less steady than Gaussian noise is taken to be as much so in the channel.
        """
        if self.channel and np.allclose(channel, self.channel, atol=1e-9):
            return self
        own, scaler = self.pipeline.inputs[0], self.pipeline.inputs[-1]
        if not (isinstance(own, LagFeatures) and isinstance(scaler, Scaler)):
            raise NnliteError("`band=` needs the default detector; train without `paper=True`")
        self.threshold(pf)
        block, steps = self.pipeline.front.hop, calibration.step_count(self.samples)
        front = ChannelLags(block, *channel, relative=not self.calibrated)
        count = max(4000, 2 * decisions_needed(self.pf if pf is None else pf))
        spectrum, rng = self._array("spectrum", block), np.random.default_rng(0)
        fitted, held = split(calibration.channel_noise(front, spectrum, steps, count, rng))
        features = LagFeatures().apply(fitted)
        gaussian, level = calibration.fit_scaler(features), float(features[..., LEVEL].mean())

        def pipeline(stage: LagFeatures, scaler: Scaler) -> Pipeline:
            return calibration.assemble(front, stage, scaler, steps, level)

        scores = score(pipeline(LagFeatures(), gaussian), self.net, held)
        excess = check_real(self.task, "excess", self.settings["excess"], 1)
        wider = calibration.with_margin(gaussian, excess, 1 / scaler.scale[RISE])
        if own.least is not None:
            offset = None if self.channel else own.offset
            own = calibration.lag_features(
                front, offset and tuple(front.mean_gain * x for x in offset)
            )
        settings = self.settings | {"channel": list(channel), "noise_level": level}
        settings["pf"] = self.pf if pf is None else pf
        return with_threshold(self.net, pipeline(own, wider), settings, self.arrays, scores)


def with_threshold(
    net: Layer,
    pipeline: Pipeline,
    settings: Mapping[str, Any],
    arrays: Mapping[str, Array],
    noise_scores: Array,
) -> Model:
    """The model whose threshold holds the settings' Pf on noise with these scores (decisions,)."""
    noise_scores = np.sort(noise_scores)
    pipeline = replace(pipeline, decoder=Threshold(threshold_for(noise_scores, settings["pf"])))
    settings = {**settings, "pipeline": pipeline.settings()}
    return Model(net, settings, {**arrays, "noise_scores": noise_scores})


def score(pipeline: Pipeline, net: Layer, windows: Array) -> Array:
    """Frames (decisions, steps, columns) to scores (decisions,)."""
    return DecisionScoring(pipeline, net)(windows.reshape(-1, windows.shape[-1]))[:, 0]


def frames_of(front: FrontEnd, samples: Array) -> Array:
    """Samples (samples,) to frames (frames, columns), a piece at a time so as to stay in cache."""
    step = max(1, CHUNK // front.hop) * front.hop
    starts = range(0, max(len(samples), 1), step)
    return np.concatenate([front.apply(samples[start : start + step]) for start in starts])


def channel_of(band: tuple[float, float], capture: Capture) -> Channel:
    """The channel for (low, high) in Hz: radio frequencies, or else offsets from the centre."""
    if np.shape(band) != (2,):
        raise NnliteError(f"spectrum: band must be (low, high) in Hz; got {band!r}")
    rate, centre = capture.known_rate(), capture.centre
    edges = [check_real("spectrum", "each edge of band", edge, -np.inf) for edge in band]
    for origin in (centre or 0, 0):
        low, high = ((edge - origin) / rate for edge in edges)
        if -0.5 - 1e-9 <= low < high <= 0.5 + 1e-9:
            return low, high
    allowed = f"{-rate / 2:.0f} to {rate / 2:.0f} Hz from its centre"
    if centre:
        allowed += f", or {centre - rate / 2:.0f} to {centre + rate / 2:.0f} Hz"
    raise NnliteError(
        f"`band=` is {band[0]:.0f} to {band[1]:.0f} Hz, and must run upwards within the capture: "
        f"{allowed}"
    )

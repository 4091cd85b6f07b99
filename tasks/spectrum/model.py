"""The spectrum model: a score for each decision's samples, and the threshold for a Pf."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from nnlite import Layer, NnliteError
from nnlite.arrays import FLOAT32, Array, check_finite, shaped
from nnlite.errors import check_int, check_real

from ..files.iq import Capture
from ..files.labels import Span
from ..pipeline.decisions import Threshold
from ..pipeline.model import SignalModel, SpanStream
from ..pipeline.parts import Pipeline
from ..pipeline.radio import LEVEL, RISE, Blocks, ChannelLags, LagFeatures, Scaler
from . import calibration
from .threshold import check_pf, check_support, decisions_needed, lowest_pf, split, threshold_for

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

MIN_SAMPLES, MAX_SAMPLES = 64, 1 << 20
#: A channel's edges, as offsets from the centre in units of the sample rate (±0.5).
Channel = tuple[float, float]


class Model(SignalModel):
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
        super().__init__(net, {**settings, "classes": ["occupied"]}, arrays)
        own = self.settings
        self.samples = round(self.timing.period * self.pipeline.front.rate)
        check_int(self.task, "samples", self.samples, MIN_SAMPLES, MAX_SAMPLES)
        self.pf, self.calibrated = check_pf(own["pf"]), bool(own["calibrated"])
        self.rate = own["rate"] and check_real(self.task, "rate", own["rate"])
        self.noise_level = check_real(self.task, "noise_level", own["noise_level"], -200, 200)
        self.channel: Channel | None = own["channel"] and tuple(map(float, own["channel"]))
        self.noise_scores = np.sort(self._array("noise_scores", self.arrays["noise_scores"].size))

    def _check_network(self) -> None:
        front = self.pipeline.front
        steps = round(self.timing.period * front.rate) // front.hop
        self.open_scorer()(np.ones((steps, front.columns), np.float32), True)

    def _array(self, name: str, length: int) -> Array:
        array = shaped(self.task, name, self.arrays[name], (length,), FLOAT32)
        check_finite(self.task, name, array)
        return array

    def describe(self) -> dict[str, Any]:
        """What `nnlite info` shows."""
        facts = super().describe()
        del facts["pipeline"]  # mostly the scaler's numbers
        return facts | {"lowest_pf": lowest_pf(len(self.noise_scores))}

    def threshold(self, pf: float | None = None) -> float:
        """A decision is occupied if its score is above this. `pf` defaults to the model's own."""
        pf = self.pf if pf is None else pf
        check_support(len(self.noise_scores), pf, self.samples)
        return threshold_for(self.noise_scores, pf)

    def scores(self, samples: ArrayLike, rate: float = 1.0) -> tuple[Array, Array]:
        """Complex samples (samples,) to each whole decision's centre in seconds, and its score.

        Compare the scores with `threshold()`. Unlike `spectrum.predict`, this does not check that
        the noise is the one that the model was calibrated on; nor do the next three.
        """
        rate = check_real("scores", "rate", rate, ends="()")
        scores = self.open_scorer()(self.pipeline.front.open_at(rate)(samples, True), True)
        scores[np.isnan(scores)] = -np.inf  # the integers' mark of silence
        return self.timing.centres(np.arange(len(scores))) / rate, scores[:, 0]

    def class_scores(self, samples: ArrayLike, rate: float) -> tuple[Array, Array]:
        """Like `scores`, but with probabilities (decisions, 1)."""
        times, scores = self.scores(samples, rate)
        return times, self.pipeline.scorer.probabilities(scores[:, None])

    def stream(self, rate: float) -> SpanStream:
        """Open a stream of complex samples at `rate` Hz. It gives the occupied spans."""
        front = cast("Blocks", self.pipeline.front)
        return SpanStream(self.with_parts(front=replace(front, rate=rate)), rate)

    def spans_in(self, samples: ArrayLike, rate: float) -> list[Span]:
        """The occupied spans of complex samples in memory."""
        return self.stream(rate).flush(samples)

    def with_pf(self, pf: float | None) -> Model:
        """The model with its threshold set for another Pf, if one is given."""
        if pf is None:
            return self
        return self.with_parts(decoder=Threshold(self.threshold(pf))).with_settings(pf=pf)

    def for_capture(self, capture: Capture, band: tuple[float, float] | None) -> Model:
        """The model that senses `band` (low, high in Hz) of this capture, or its own for None."""
        if (band or self.channel) and self.rate and capture.rate not in (None, self.rate):
            raise NnliteError(
                f"{capture.name}: its rate is {capture.rate:.0f} Hz, and the model knows channels "
                f"at {self.rate:.0f} Hz; train again for this rate"
            )
        return self.for_channel(channel_of(band, capture)) if band else self

    def for_channel(self, channel: Channel) -> Model:
        """The same network, calibrated for another channel on Gaussian noise of the same spectrum.

        Noise that was less steady than Gaussian noise is taken to be as much so in the channel.
        """
        if self.channel and np.allclose(channel, self.channel, atol=1e-9):
            return self
        own, scaler = self.pipeline.inputs[0], self.pipeline.inputs[-1]
        if not (isinstance(own, LagFeatures) and isinstance(scaler, Scaler)):
            raise NnliteError("`band=` needs the default detector; train without `paper=True`")
        block, steps = self.pipeline.front.hop, calibration.step_count(self.samples)
        front = ChannelLags(block, *channel, relative=not self.calibrated)
        count = max(4000, 2 * decisions_needed(self.pf))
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
            offset = None
            if own.offset and not self.channel:
                offset = tuple(front.mean_gain * part for part in own.offset)
            own = calibration.lag_features(front, offset)
        settings = self.settings | {"channel": list(channel), "noise_level": level}
        model = with_threshold(self.net, pipeline(own, wider), settings, self.arrays, scores)
        return model.quantized(self.int8)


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
    push = pipeline.scorer.open(pipeline, net, 1)
    return push(windows.reshape(-1, windows.shape[-1]), True)[:, 0]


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

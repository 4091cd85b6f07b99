"""The spectrum model: a score for each decision's samples, and the threshold for a Pf."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from nnlite import Layer, NnliteError, dsp
from nnlite.arrays import FLOAT32, Array, check_finite, shaped
from nnlite.errors import check_int, check_real

from ..model import TaskModel
from . import calibration, features, sneg
from .channel import Channel, spectra

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

MIN_SAMPLES, MAX_SAMPLES = 64, 1 << 20
CHUNK = 1 << 17  # samples worked on at a time, which then stay in the cache


class Model(TaskModel):
    """Says of each `samples` complex samples in turn whether the band was occupied.

    settings: samples; pf; paper; calibrated (on a receiver's noise, not the simulator's); rate
        (of that noise in Hz, or None); channel (a `Channel`, or None for the whole band);
        noise_level (ln of its power). With `paper`, snr (true, in dB); without, excess (how
        many times less steady the noise was than Gaussian noise).
    arrays: noise_scores, sorted, of noise kept out of training. Without `paper`, also centre and
        scale (the `Scaler`) and spectrum (the noise's mean power in each bin of a block).
    """

    task = "spectrum"

    def __init__(
        self, net: Layer, settings: Mapping[str, Any], arrays: Mapping[str, Array] | None = None
    ) -> None:
        super().__init__(net, settings, arrays)
        owner, own = "spectrum", self.settings
        self.samples = check_int(owner, "samples", own["samples"], MIN_SAMPLES, MAX_SAMPLES)
        self.pf = calibration.check_pf(own["pf"])
        self.paper, self.calibrated = bool(own["paper"]), bool(own["calibrated"])
        self.rate = own["rate"] and check_real(owner, "rate", own["rate"])
        self.noise_level = check_real(owner, "noise_level", own["noise_level"], -200, 200)
        self.channel = Channel(*map(float, own["channel"])) if own["channel"] else None
        self.block = sneg.BLOCK if self.paper else self.samples // features.step_count(self.samples)
        self.noise_scores = np.sort(self._array("noise_scores", self.arrays["noise_scores"].size))
        if self.paper:
            self.snr = check_real(owner, "snr", own["snr"], -110, 100)
            check_int(owner, "samples % 7168", self.samples % (sneg.N * sneg.BLOCK), 0, 0)
        else:
            self.scaler = features.Scaler(
                *(self._array(name, features.WIDTH) for name in features.Scaler._fields)
            )
            self.spectrum = self._array("spectrum", self.block)
            self.excess = check_real(owner, "excess", own["excess"], 1)
        net(np.zeros((1, 1, sneg.WIDTH if self.paper else features.WIDTH))).reshape(
            1, 1 + self.paper
        )

    def _array(self, name: str, length: int) -> Array:
        array = shaped("spectrum", name, self.arrays[name], (length,), FLOAT32)
        check_finite("spectrum", name, array)
        return array

    def describe(self) -> dict[str, Any]:
        """What `nnlite info` shows."""
        return super().describe() | {"lowest_pf": calibration.lowest_pf(len(self.noise_scores))}

    def threshold(self, pf: float | None = None) -> float:
        """A decision is occupied if its score is above this. `pf` defaults to the model's own.

        A paper model keeps its softmax's choice, a threshold of 0, unless that would exceed `pf`.
        """
        pf = self.pf if pf is None else pf
        calibration.check_support(len(self.noise_scores), pf, self.samples)
        return max(calibration.threshold(self.noise_scores, pf), 0.0 if self.paper else -np.inf)

    def measure(self, samples: ArrayLike) -> Array:
        """Complex samples (samples,) to the measures of each whole decision, as `measure` gives."""
        return measure(samples, self.samples, self.channel, not self.calibrated, self.paper)

    def judge(self, measured: Array) -> Array:
        """Measures to scores (decisions,): the network's logit, or -inf for digital silence."""
        if self.paper:
            energies = np.exp(measured[..., features.LEVEL] - self.noise_level)
            scores = sneg.scores(self.net, sneg.features(energies, self.snr))
        else:
            parts = np.split(measured, range(4096, len(measured), 4096))
            scores = np.concatenate([self.net(self.scaler(part))[:, 0] for part in parts])
        return np.where(features.silent(measured), -np.inf, scores)

    def scores(self, samples: ArrayLike, rate: float = 1.0) -> tuple[Array, Array]:
        """Complex samples (samples,) to each whole decision's centre in seconds, and its score.

        Compare the scores with `threshold()`. Unlike `spectrum.predict`, this does not check that
        the noise is the one that the model was calibrated on.
        """
        rate = check_real("scores", "rate", rate, ends="()")
        scores = self.judge(self.measure(samples))
        return (np.arange(len(scores)) + 0.5) * self.samples / rate, scores

    def for_channel(self, channel: Channel | None, pf: float | None = None) -> Model:
        """The same network, calibrated for another channel on Gaussian noise of the same spectrum.

        Noise that was less steady than Gaussian noise is taken to be as much so in the channel.
        """
        if channel is None or (self.channel and np.allclose(channel, self.channel, atol=1e-9)):
            return self
        if self.paper:
            raise NnliteError("--band needs the default detector; train without --paper")
        self.threshold(pf)
        count = max(4000, 2 * calibration.decisions_needed(self.pf if pf is None else pf))
        rng = np.random.default_rng(0)

        def noise(part: Channel, count: int) -> Array:
            return calibration.channel_noise(
                self.spectrum, part, self.samples, count, not self.calibrated, rng
            )

        fitted, held = calibration.split(noise(channel, count))
        centre, scale = calibration.fit_scaler(fitted, True)
        settings = self.settings | {
            "channel": list(channel),
            "noise_level": float(fitted[..., features.LEVEL].mean()),
        }
        arrays = self.arrays | {"centre": centre, "scale": scale}
        arrays["noise_scores"] = Model(self.net, settings, arrays).judge(held)
        # Impulses move a channel's level further than the band's, as the window shortens a block.
        swing = 2 * (self.excess - 1) / self.scaler.scale[features.RISE]
        centre[features.LEVEL] += 2 * swing
        scale[features.RISE] = 1 / (1 / scale[features.RISE] + swing)
        return Model(self.net, settings, arrays | {"scale": scale / self.excess})


def measure(
    samples: ArrayLike,
    size: int,
    channel: Channel | None = None,
    relative: bool = False,
    paper: bool = False,
) -> Array:
    """Complex samples (samples,) to (decisions, steps, WIDTH) for decisions of `size` samples.

    These are `features.measures`, which need no model. With `paper` there is only the level: ln of
    the energy of each of the paper's blocks.
    """
    z = np.asarray(samples)
    if z.ndim != 1 or z.dtype.kind != "c":
        raise NnliteError(
            f"spectrum: samples must be complex, of shape (samples,); got {z.dtype} {z.shape}"
        )
    z, step, parts = z[: len(z) // size * size], max(1, CHUNK // size) * size, []
    for start in range(0, len(z) or 1, step):
        part = z[start : start + step]
        if paper:
            energies = dsp.block_energy(part, sneg.BLOCK).reshape(-1, size // sneg.BLOCK, 1)
            parts.append(np.log(energies + features.TINY))
        elif channel:
            power = spectra(part, size // features.step_count(size))
            parts.append(features.measures(channel.moments(power, size, relative)))
        else:
            parts.append(features.measures(features.moments(part, size)))
    return np.concatenate(parts)

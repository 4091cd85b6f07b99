"""Batches for a frame scorer: random crops, changed as other animals, microphones and noises
would change them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from nnlite import Batch
from nnlite.arrays import Array

from .augment import KNOT_STEPS, drifting, power_factor, smooth_curves
from .frame_scorers import FrameScorer
from .labelled import UNSURE, Piece
from .parts import Pipeline

if TYPE_CHECKING:
    from numpy.random import Generator

IGNORED = -1  # the class number that the loss passes over
LEAST_GAP = (2, 4)  # frames taught between two events: a twelfth of an event, within this range
MOSTLY_EVENTS = 0.6  # a share of the frames above which events follow one another without a pause
WHITE_NOISE_FRAMES = 3000
ENDING_SHARE = 0.25  # of the crops
OWN_NOISE_SHARE = 0.6  # of the added noises, if the user gave some
SMOOTHING_RANGE = 7  # in natural logs of power, or 30 dB: of background that counts as loud


class Augmentation(NamedTuple):
    """How much the crops of sound vary. A share is of all crops."""

    stretch: float = 0.45  # ± this, in ln of the tempo
    shift: int = 3  # ± this many mel bands
    gain: tuple[float, float] = (-36, 16)  # dB
    small_gain: float = 0.5  # share with an eighth of that gain, so that loudness tells a little
    equaliser: float = 4.0  # dB: the spread of the largest of a few ripples over the bands
    drift: float = 2.0  # dB: at most this spread of slow changes, as when a fan's load changes
    noisy: float = 0.25  # share with noise added
    noise: tuple[float, float] = (-10, 5)  # dB above the crop's own background
    reshaped: float = 0.4  # share whose own background is made louder in some bands
    masked: float = 0.5  # share in which up to a quarter of the bands tell nothing
    noise_alone: float = 0.06  # share
    switched: float = 0.02  # share in which a loud noise switches on
    unscored: int = 75  # steps after that, in which it could still be a long call
    label_smoothing: float = 0.06  # the target of background that is as loud as an event


class Crops:
    """Draws batches from `pieces`, each crop at a tempo within ± `stretch` in natural logs."""

    def __init__(
        self, pipeline: Pipeline, classes: int, pieces: Sequence[Piece], stretch: float
    ) -> None:
        scorer = cast(FrameScorer, pipeline.scorer)
        self.delay, self.exclusive = scorer.delay, scorer.exclusive
        self.pipeline, self.stride, self.stretch = pipeline, pipeline.stride, stretch
        lengths = np.array([len(piece.frames) for piece in pieces])
        self.ends = np.cumsum(lengths)
        self.starts = self.ends - lengths
        # Both have one more row, for frames outside a piece.
        self.classes = np.zeros((self.ends[-1] + 1, classes), bool)  #: those that a frame has
        self.targets = np.full(self.ends[-1] + 1, np.nan, np.float32)  #: of any event
        events = np.concatenate([piece.events for piece in pieces])
        gap = int(np.clip(np.median(events[:, 1] - events[:, 0]) / 12, *LEAST_GAP))
        for piece, start, end in zip(pieces, self.starts, self.ends, strict=True):
            targets = _kept_apart(piece, gap).targets(classes)
            self.classes[start:end], self.targets[start:end] = targets == 1, targets.max(axis=1)
        self.known = np.flatnonzero(self.targets >= 0)
        self.by_class = [np.flatnonzero(own) for own in self.classes.T if own.any()]
        self.event_share = np.count_nonzero(self.targets == 1) / len(self.known)
        self.rows = self._rows(pieces)

    def _rows(self, pieces: Sequence[Piece]) -> Array:
        return np.concatenate([piece.frames for piece in pieces])

    def batch(self, rng: Generator, count: int, steps: int) -> Batch:
        """`count` crops of `steps` network steps."""
        inputs, outputs, targets = self._cut(rng, count, steps)
        return self._batch(self.rows[inputs], outputs, targets)

    def _batch(self, x: Array, outputs: Array, targets: Array) -> Batch:
        """Give each class its targets: a class number if they are exclusive, or else its own."""
        classes = self.classes[outputs]
        if self.exclusive:
            labels = np.where(targets == 1, classes.argmax(axis=-1), classes.shape[-1])
            targets = np.where(np.isnan(targets), IGNORED, labels)
        else:
            targets = np.where(targets[..., None] == 1, classes, targets[..., None])
        return Batch(np.ascontiguousarray(x), targets.reshape(*x.shape[:2], -1))

    def _middles(self, rng: Generator, count: int) -> Array:
        """A frame (count,) for each crop to hold. Rare events and classes are favoured."""
        middles = self.known[rng.integers(len(self.known), size=count)]
        aimed = max(0.5 - 5 * self.event_share, 0.25 if len(self.by_class) > 1 else 0)
        weights = np.sqrt([len(frames) for frames in self.by_class])
        chosen = rng.choice(len(weights), rng.binomial(count, aimed), p=weights / weights.sum())
        for i, label in enumerate(chosen):
            middles[i] = self.by_class[label][rng.integers(len(self.by_class[label]))]
        return middles

    def _cut(self, rng: Generator, count: int, steps: int) -> tuple[Array, Array, Array]:
        """The frames (count, steps) that the crops' steps begin with, the frames that their
        outputs are about (count, steps, stride), and the targets of those."""
        middle = self._middles(rng, count)
        piece = np.searchsorted(self.ends, middle, "right")
        start, end = self.starts[piece, None], self.ends[piece, None]
        tempo = np.exp(rng.uniform(-self.stretch, self.stretch, (count, 1)))
        frames = np.arange(steps * self.stride)
        length = tempo * len(frames)
        first = middle[:, None] - length * rng.random((count, 1))
        first = np.maximum(start, np.minimum(first, end - length + self.delay))
        inputs = (first + tempo * frames[:: self.stride] + 0.5).astype(np.intp)

        outputs = np.floor(first + tempo * (frames - self.delay) + 0.5)
        inside = (outputs >= first - 0.5) & (outputs < end)
        outputs = np.where(inside, outputs, -1).astype(np.intp)
        targets = self.targets[outputs]
        if self.event_share < MOSTLY_EVENTS:
            # A crop that starts within an event would teach that recordings do; leave it out.
            before_any_background = np.logical_and.accumulate(~(targets < 1), axis=1)
            targets[before_any_background & (first > start)] = np.nan
        shape = count, steps, self.stride
        return np.minimum(inputs, end - 1), outputs.reshape(shape), targets.reshape(shape)


def _kept_apart(piece: Piece, gap: int) -> Piece:
    """Events of one class are kept `gap` frames apart, or they would be found as one."""
    spans = piece.spans[np.lexsort((piece.spans[:, 0], piece.spans[:, 2]))]
    earlier, later = spans[:-1], spans[1:]
    touching = (earlier[:, 2] == later[:, 2]) & (np.abs(later[:, 0] - earlier[:, 1]) < gap)
    touching &= (earlier[:, 2] != UNSURE) & (later[:, 0] - earlier[:, 0] > 2 * gap)
    earlier[touching, 1] = later[touching, 0] - gap
    return piece._replace(spans=spans)


class SoundCrops(Crops):
    """Crops of mel powers. `noises` are the user's, as mel powers too.

    The pipeline's first input stage must be the average over a step, which is done here once.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        classes: int,
        pieces: Sequence[Piece],
        noises: Sequence[Array],
        augmentation: Augmentation,
    ) -> None:
        self.augmentation, self.bands = augmentation, pipeline.front.columns
        super().__init__(pipeline, classes, pieces, augmentation.stretch)
        if augmentation.label_smoothing:
            self._smooth_labels(pieces)
        samples = WHITE_NOISE_FRAMES * pipeline.front.hop
        white = np.random.default_rng(0).standard_normal(samples, np.float32)
        self.white = self._averaged(pipeline.front.apply(white))
        self.white_mean = self.white.mean(axis=0)
        self.noises = [self._averaged(noise) for noise in noises]

    def _rows(self, pieces: Sequence[Piece]) -> Array:
        """(frames, shifts, bands): each step's powers at every pitch."""
        shift = self.augmentation.shift
        power = np.empty((self.ends[-1], self.bands + 2 * shift), np.float32)
        for piece, start, end in zip(pieces, self.starts, self.ends, strict=True):
            averaged = self._averaged(piece.frames)
            power[start:end] = np.pad(averaged, [(0, 0), (shift, shift)], "edge")
        return np.lib.stride_tricks.sliding_window_view(power, self.bands, axis=1)

    def _smooth_labels(self, pieces: Sequence[Piece]) -> None:
        targets = self.targets[:-1]
        level = np.log(np.concatenate([piece.frames.mean(axis=1) for piece in pieces]) + 1e-20)
        loudness = (1 + (level - np.median(level[targets == 1])) / SMOOTHING_RANGE).clip(0, 1)
        np.maximum(targets, self.augmentation.label_smoothing * loudness, out=targets)

    def _averaged(self, frames: Array) -> Array:
        """Row t becomes the mean of the network step that starts at frame t."""
        padded = np.pad(frames, ((0, self.stride - 1), (0, 0)), "edge")
        return np.mean([padded[i : i + len(frames)] for i in range(self.stride)], axis=0)

    def batch(self, rng: Generator, count: int, steps: int) -> Batch:
        run_in = int(rng.choice([0, steps // 2]))  # steps that only the input stages hear
        inputs, outputs, targets = self._cut(rng, count, run_in + steps)
        power = self.rows[inputs, rng.integers(self.rows.shape[1], size=(count, 1))]
        self._reshape_backgrounds(rng, power)
        self._add_noises(rng, power, targets)
        power *= self._microphones(rng, count, run_in + steps)
        self._end_some(rng, power)
        x = power
        for stage in self.pipeline.inputs[1:]:
            x = stage.apply(x)
        self._mask_bands(rng, x)
        targets[:, run_in : run_in + self.delay // self.stride] = np.nan
        return self._batch(x[:, run_in:], outputs[:, run_in:], targets[:, run_in:])

    def _reshape_backgrounds(self, rng: Generator, power: Array) -> None:
        """Under another fan, other parts of a call stand out. This works in place."""
        steps = power.shape[1]
        for i in np.flatnonzero(rng.random(len(power)) < self.augmentation.reshaped):
            background = np.sort(power[i, ::4], axis=0)[steps // 12] / self.white_mean
            decibels = rng.uniform(-10, 0) + 6 * smooth_curves(rng, (), self.bands)
            power[i] += self._stretch_of(rng, self.white, steps) * (
                background * power_factor(decibels)
            )

    def _end_some(self, rng: Generator, power: Array) -> None:
        """When a signal ends, its last frame stands in for the future. Let some crops end so."""
        held = self.delay // self.stride
        if held:
            ending = rng.random(len(power)) < ENDING_SHARE
            # One frame varies more than the mean of a step does.
            ripple = np.sqrt(self._stretch_of(rng, self.white, ending.sum()) / self.white_mean)
            power[ending, -held:] = (power[ending, -held - 1] * ripple)[:, None]

    def _mask_bands(self, rng: Generator, x: Array) -> None:
        """Hold some neighbouring bands at their mean, in place."""
        for i in np.flatnonzero(rng.random(len(x)) < self.augmentation.masked):
            width = rng.integers(2, self.bands // 4 + 2)
            first = rng.integers(self.bands - width + 1)
            x[i, :, first : first + width] = x[i, ::8, first : first + width].mean(axis=0)

    def _stretch_of(self, rng: Generator, noise: Array, steps: int) -> Array:
        frames = rng.integers(len(noise)) + self.stride * np.arange(steps)
        return noise.take(frames, axis=0, mode="wrap")

    def _noise(self, rng: Generator, steps: int) -> Array:
        """A steady noise (steps, bands) of mean power 1: the user's, or coloured with some hum."""
        is_own = bool(self.noises) and rng.random() < OWN_NOISE_SHARE
        bank = self.noises[rng.integers(len(self.noises))] if is_own else self.white
        noise = self._stretch_of(rng, bank, steps)
        if not is_own:
            chance, strength = rng.random((2, self.bands))
            tones = np.where(chance < 0.1 * rng.random(), 100**strength, 0)
            hum = np.convolve(tones, [rng.random(), 1, 0.01], "same")
            noise += hum.astype(np.float32) * self.white_mean
            slope = np.linspace(0, rng.uniform(-40, 5), self.bands)
            noise *= power_factor(slope + 4 * smooth_curves(rng, (), self.bands))
        return noise / max(noise.sum() / noise.size, np.float32(1e-20))

    def _add_noises(self, rng: Generator, power: Array, targets: Array) -> None:
        """Add noise to some crops, and put it in place of a few, in place."""
        settings, steps = self.augmentation, power.shape[1]
        levels = np.sort(power[:, ::2] @ np.full(self.bands, 1 / self.bands, np.float32))
        for i, (kind, chance) in enumerate(rng.random((len(power), 2))):
            background = max(levels[i, steps // 10], levels[i, -1] * 1e-6)
            if kind < settings.noise_alone:
                power[i] = self._noise(rng, steps) * power_factor(rng.uniform(-70, 0))
                targets[i] = 0
            elif kind < settings.noise_alone + settings.switched:
                self._switch_on_noise(rng, power[i], targets[i], background)
            elif chance < settings.noisy:
                level = background * power_factor(rng.uniform(*settings.noise))
                power[i] += self._noise(rng, steps) * level

    def _switch_on_noise(
        self, rng: Generator, power: Array, targets: Array, background: float
    ) -> None:
        """Let a loud noise begin within one crop, in place."""
        steps, unscored = len(power), self.augmentation.unscored
        since = np.arange(steps) - rng.integers(5, steps - unscored)
        ramp = (since / np.exp(rng.uniform(0, 3.5))).clip(0, 1).astype(np.float32)
        level = max(background, 1e-7) * power_factor(rng.uniform(3, 40)) * ramp**2
        power += self._noise(rng, steps) * level[:, None]
        targets[(since >= 0) & (since < unscored)] = np.nan
        drowned = (level > 10 * background)[:, None] & (targets == 1)
        targets[drowned] = np.nan

    def _microphones(self, rng: Generator, count: int, steps: int) -> Array:
        """Factors (count, steps, bands): a gain, an equaliser, and a drift."""
        settings, knots = self.augmentation, steps // KNOT_STEPS + 2
        gain = rng.uniform(*settings.gain, (count, 1, 1))
        gain = np.where(rng.random((count, 1, 1)) < settings.small_gain, gain / 8, gain)
        equaliser = settings.equaliser * smooth_curves(rng, (count, 1), self.bands)
        spread = settings.drift * rng.random((count, 1, 1)) ** 2
        drift = spread * smooth_curves(rng, (count, knots), self.bands, lowest=0)
        return power_factor(drifting(gain + equaliser + drift, steps))

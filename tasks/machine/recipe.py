"""The default recipes, for sound and for sensor logs: the pipeline, the network and its batches."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.random import Generator

import nnlite
from nnlite import Batch, History, NnliteError, Sequential, dsp
from nnlite.arrays import Array
from nnlite.errors import check_choice, check_int

from .. import progress
from ..pipeline.audio import BANDS, MAGNITUDE
from ..pipeline.augment import power_factor, smooth_curves
from ..pipeline.labelled import Labelled, Piece
from ..pipeline.novelty import Novelty
from ..pipeline.parts import FrontEnd, Pipeline, Stage
from ..pipeline.sensors import SensorBands, logs_among
from ..pipeline.timeline import Timeline
from ..pipeline.window_scorer import WindowScorer
from ..pipeline.windows import BATCH, class_of, random_batches
from .data import pieces_of
from .features import checked_names, front_end, input_stages
from .gate import crossing_threshold
from .model import MUFFLED_RATE, WHOLE_BAND

CELLS = {"gru": nnlite.GRU, "lstm": nnlite.LSTM}
HIDDEN, EPOCHS = 64, 40
STEPS = (40, 200)  # the fewest and the most batches in an epoch
MOST_FRAMES = 100_000  # that the inputs are standardised by
CLASS_FRAMES = 2000  # of each class, that show whether the classes lie apart


def _some_frames(pieces: Sequence[Piece], most: int) -> Array:
    """At most about that many frames (frames, columns), from all over the pieces."""
    every = sum(len(piece.frames) for piece in pieces) // most + 1
    return np.concatenate([piece.frames[::every] for piece in pieces])


class Recipe:
    """What `train` asks of a recipe. A subclass sets these, and defines the first two methods."""

    front: FrontEnd
    inputs: tuple[Stage, ...] = ()
    window: int  #: frames that are classified together
    smooth: float  #: seconds; see `Timeline`
    features: list[str]  #: their names
    cell: str | None = None  #: of a recurrent network
    #: The share of the model's rate that sound must have.
    least_rate = WHOLE_BAND
    #: Whether the network must confirm the gate; None if there is no gate.
    confirms_gate: bool | None = None
    #: The network's inputs, from the first, that the anomaly score looks at; 0 for no such score.
    novelty_features = 0
    #: A class is drawn in proportion to its frames to this power, so with 0 all equally often.
    class_power = 0.0

    def network(self, pieces: Sequence[Piece], classes: int, seed: int) -> Sequential:
        """An untrained network, with its input standardised by the pieces."""
        raise NotImplementedError

    def augment(self, frames: Array, lengths: Array, rng: Generator) -> None:
        """Vary a batch of windows (windows, frames, columns) in place."""
        raise NotImplementedError

    @property
    def pipeline(self) -> Pipeline:
        """The pipeline, as yet without a gate or an anomaly score."""
        return Pipeline(self.front, self.inputs, WindowScorer(self.window), Timeline(self.smooth))

    def sample(self, pieces: Sequence[Piece]) -> Array:
        """The network's input (frames, features) for frames from all over the pieces."""
        return self.pipeline.network_input(_some_frames(pieces, MOST_FRAMES))

    def fit(
        self,
        net: Sequential,
        pieces: Sequence[Piece],
        epochs: int,
        seed: int,
        valid: Sequence[Batch] = (),
        on_epoch: Callable[[History], None] | None = None,
    ) -> History:
        """Train `net` in place on random windows of the pieces."""
        windows = sum(len(piece.frames) for piece in pieces) // self.window
        steps = int(np.clip(windows // BATCH, *STEPS))
        batches = partial(
            random_batches,
            pieces,
            self.pipeline,
            self.window,
            steps,
            self.augment,
            self.class_power,
        )
        return nnlite.train(
            net,
            batches,
            steps=steps,
            epochs=epochs,
            valid=valid or None,
            lr=0.005,
            schedule="linear",
            weight_decay=0.1,
            clip=1.0,
            seed=seed,
            progress=progress.bars(),
            on_epoch=on_epoch,
        )


class SoundRecipe(Recipe):
    """A recurrent network on half a second of log mel bands, which hears many microphones."""

    RATE, RATES = 16_000, (1000, 96_000)  # Hz: by default, and the range
    FEATURES: Sequence[str] = ("mel",)
    GAIN, EQUALISER = 8.0, 2.4  # dB: the spreads of the gain and of the equaliser's largest ripple
    DISTANT = 0.2  # the share of windows whose gain varies three times as much
    SPLICED = 0.2  # the share of windows in which the class changes
    MUFFLED = 0.15  # the share of windows that lose their upper bands, as to a lower sample rate
    #: Those fade from somewhere above this share of the bands, by so many dB over all the bands,
    #: down to at most so many dB.
    LOWEST_CUT, CUT_SLOPE, CUT_DEPTH = 0.7, 1300, 87
    LOW_BANDS = 23 / 32  # the share of the mel bands that sound at MUFFLED_RATE still fills

    window, smooth = 25, 1.25
    confirms_gate = True

    def __init__(
        self,
        data: Sequence[Labelled],
        classes: Sequence[str],
        rate: float | None = None,
        features: Sequence[str] | str | None = None,
        cell: str | None = None,
    ) -> None:
        self.cell = cell or "gru"
        check_choice("machine", "`cell=`", self.cell, CELLS)
        self.features = checked_names(self.FEATURES if features is None else features)
        # A band that only some recordings have would give their class away.
        lowest = min(item.source.rate or self.RATE for item in data)
        if isinstance(rate, float) and rate.is_integer():
            rate = int(rate)
        rate = rate or int(min(self.RATE, lowest))
        rate = check_int("machine", "`rate=`, in Hz,", rate, *self.RATES)
        if WHOLE_BAND * rate > lowest:
            raise NnliteError(f"a recording has only {lowest:g} Hz; give `rate={lowest:g}` or less")
        self.preset = self.preset_at(rate)
        self.inputs = input_stages(self.preset, self.features)

        # The threshold of the zero crossings comes from a first pass over the data.
        pieces = pieces_of(data, classes, front_end(rate, self.preset, self.features, 0.0))
        magnitudes = [
            np.concatenate([p.frames[:, MAGNITUDE] for p in pieces if class_of(p) == label])
            for label in range(len(classes))
        ]
        self.front = front_end(rate, self.preset, self.features, crossing_threshold(magnitudes))
        self.choose_bands(len(classes))

    @staticmethod
    def preset_at(rate: int) -> dsp.Preset:
        """Frames of about 32 ms, every 20 ms."""
        n_fft = 2 ** math.ceil(math.log2(round(0.032 * rate)))
        return dsp.Preset(
            frame=n_fft,
            hop=round(0.02 * rate),
            unit="samples",
            edges="drop",
            preemphasis=0,
            window="hann",
            n_fft=n_fft,
            n_filters=min(64, max(16, n_fft // 6)),
            low=rate / n_fft,  # without the two lowest bins, a Hann window lets no offset through
            high=0.475 * rate,
            energy="none",
        )

    def choose_bands(self, classes: int) -> None:
        """Set `novelty_features` and `least_rate`.

        A machine's jobs differ most in the highest bands, so those do not count towards unknown.
        With one class they do, as a new whistle is then just what is sought.
        """
        bands = self.preset.n_filters
        if self.features != ["mel"]:
            self.novelty_features = len(self.pipeline.network_input(np.ones(self.front.columns)))
        elif classes == 1:
            self.novelty_features = bands
        else:
            self.novelty_features, self.least_rate = int(self.LOW_BANDS * bands), MUFFLED_RATE

    def network(self, pieces: Sequence[Piece], classes: int, seed: int) -> Sequential:
        x = self.sample(pieces)
        return Sequential(
            nnlite.Standardize(x.shape[1]).fit(x),
            CELLS[str(self.cell)](x.shape[1], HIDDEN, seed=seed),
            nnlite.LastStep(),
            nnlite.Linear(HIDDEN, classes, seed=seed),
        )

    def augment(self, frames: Array, lengths: Array, rng: Generator) -> None:
        self._splice(frames, lengths, rng)
        gain = rng.normal(0, self.GAIN, (len(frames), 1))
        gain[rng.random(len(frames)) < self.DISTANT] *= 3
        frames[..., MAGNITUDE] *= power_factor(gain / 2)
        if "mel" not in self.features:
            return
        place = np.linspace(0, 1, self.preset.n_filters)
        curves = gain + self.EQUALISER * smooth_curves(rng, (len(frames),), len(place))
        for i in np.flatnonzero(rng.random(len(frames)) < self.MUFFLED):
            above_cut = place - rng.uniform(self.LOWEST_CUT, 1)
            curves[i] -= np.clip(above_cut * self.CUT_SLOPE, 0, self.CUT_DEPTH)
        frames[..., BANDS:] *= power_factor(curves)[:, None]

    def _splice(self, frames: Array, lengths: Array, rng: Generator) -> None:
        """Let another window take under half of some windows. A window in which the class changes
        then goes to the longer part, not always to the busier sound."""
        for i in np.flatnonzero(rng.random(len(frames) - 1) < self.SPLICED):
            count = rng.integers(min(lengths[i : i + 2]) // 2 + 1)
            at = rng.choice([0, lengths[i] - count])
            frames[i, at : at + count] = frames[i + 1, :count]


class SensorRecipe(Recipe):
    """A dense network on the statistics and band powers of each frame of a log."""

    FRAME = 2.56  # seconds, or half of the labels' median length if that is less
    #: Seconds. Shorter frames follow short work cycles, so the first of these is taken in which
    #: the nearest centre names this share of each class's frames rightly.
    SHORT_FRAMES, SEPARATED = (0.32, 0.64, 1.28), 0.97
    WINDOW = 0.5  # seconds, or one frame's hop if that is more
    NOISE = 0.3  # in each feature's standard deviations

    front: SensorBands
    class_power = 0.75

    def __init__(
        self, data: Sequence[Labelled], classes: Sequence[str], rate: float | None = None
    ) -> None:
        logs = logs_among([item.source for item in data])
        lengths = [span.end - span.start for item in data for span in item.spans]
        self.front = SensorBands.fit(logs, rate, min(self.FRAME, float(np.median(lengths)) / 2))
        for front in map(self.front.with_frames, self.SHORT_FRAMES):
            if front.length < self.front.length and self._separates(front, data, classes):
                self.front = front
                break
        self.features = list(self.front.channels)
        self.window = max(1, round(self.WINDOW / self.front.timing.period))
        self.smooth = max(SoundRecipe.smooth, self.front.length / self.front.rate)
        self.novelty_features = self.front.columns

    def _separates(
        self, front: SensorBands, data: Sequence[Labelled], classes: Sequence[str]
    ) -> bool:
        """Whether, in this front end's frames, each class lies nearest to its own centre."""
        if len(classes) == 1:  # an anomaly shows best in the finer bands of long frames
            return False
        pieces = pieces_of(data, classes, front)
        frames = [
            _some_frames([piece for piece in pieces if class_of(piece) == label], CLASS_FRAMES)
            for label in range(len(classes))
        ]
        novelty = Novelty.fit(frames)
        nearest = (novelty.distances(own).argmin(axis=1) for own in frames)
        return all(np.mean(found == label) >= self.SEPARATED for label, found in enumerate(nearest))

    def network(self, pieces: Sequence[Piece], classes: int, seed: int) -> Sequential:
        standardize = self.front.standardizer(self.sample(pieces))
        self._noise = self.NOISE * standardize.std
        return Sequential(
            standardize,
            nnlite.Linear(self.front.columns, HIDDEN, seed=seed),
            nnlite.ReLU(),
            nnlite.Linear(HIDDEN, HIDDEN, seed=seed + 1),
            nnlite.ReLU(),
            nnlite.TimePool(),
            nnlite.Linear(2 * HIDDEN, classes, seed=seed),
        )

    def augment(self, frames: Array, lengths: Array, rng: Generator) -> None:
        frames += self._noise * rng.standard_normal((len(frames), 1, frames.shape[2]), np.float32)

"""The default detector, and how it is trained."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

import nnlite as nn
from nnlite import dsp
from nnlite.arrays import Array
from nnlite.files import PathLike

from .. import progress
from ..files.audio import Recording
from ..files.recordings import find_audio
from ..files.sensors import SensorSource
from ..model import LATEST_WEIGHTS
from ..pipeline.crops import Augmentation, Crops, SoundCrops
from ..pipeline.events import Events, ExclusiveEvents
from ..pipeline.frame_scorers import FrameScorer, TwoWayScorer
from ..pipeline.inputs import Average, NoiseFloor
from ..pipeline.labelled import Labelled, Piece
from ..pipeline.parts import FrontEnd, Pipeline, Stage
from ..pipeline.sensors import SensorBands
from . import networks
from .front_end import Band, sensor_front, sound_front
from .model import Model
from .scoring import joined, scored
from .tuning import first_segmenter, tuned_segmenter

STEP, DELAY = 2, 16  # frames: in a step of the network; that it hears ahead at most
BANDS_FOR_ONE, BANDS_FOR_SEVERAL = 32, 64  # mel filters, by the number of classes
CROPS, STEPS, BATCHES = 16, 128, 400  # in a batch; in a crop; in an epoch
FRAMES_AN_EPOCH, EVENTS_AN_EPOCH = 16_000, 20  # the training data that warrant one more
EPOCHS = (4, 24)  # the fewest and the most
#: One class varies as other animals' calls would. Several must keep what tells them apart.
ONE_CLASS = Augmentation()
SEVERAL_CLASSES = Augmentation(stretch=0.15, shift=1, equaliser=3.0, label_smoothing=0.0)
WARM_UP = 100  # batches
BASE_RATE = 0.15  # about the share of a crop that is in events
OVERLAPPING = 0.01  # the share of events that must overlap another class for that to be learnt


class Options(NamedTuple):
    """What the user asked of a recipe; see `train`."""

    seed: int = 0
    bidirectional: bool = False
    noise: PathLike | None = None
    rate: float | None = None
    hop: float | None = None


class Recipe(Protocol):
    """The steps of training in which the default and the paper's detector differ."""

    name: str
    merges: bool  #: it knows one class only
    interrupted: str  #: which weights the network has after Ctrl-C

    def front(self, items: Sequence[Labelled], classes: int, bands: dict[str, Band]) -> FrontEnd:
        """The front end for these recordings, whose classes lie in those bands."""

    def epochs(self, train: Sequence[Piece]) -> int:
        """How many to train for, by default, on that much data."""

    def build(
        self, front: FrontEnd, classes: int, train: Sequence[Piece]
    ) -> tuple[nn.Layer, Pipeline]:
        """An untrained network in its pipeline."""

    def fit(
        self, model: Model, train: Sequence[Piece], valid: Sequence[Piece], epochs: int
    ) -> nn.History:
        """Train the model's network in place."""

    def choose_segmenter(self, model: Model, valid: Sequence[Piece]) -> Events:
        """The decoder that does best on the validation data."""

    def finish(self, model: Model, pieces: Sequence[Piece], epochs: int) -> None:
        """Any training that follows the validation, on all the data."""


class Default:
    """A front end that suits the events, and a recurrent network trained on augmented crops.

    All its times count frames, so that it is the same recipe for a bat and for an elephant.
    """

    merges = False
    interrupted = LATEST_WEIGHTS

    def __init__(self, options: Options) -> None:
        self.options = options
        self.name = "bidirectional" if options.bidirectional else "default"
        self._noises: list[Array] = []

    def front(self, items: Sequence[Labelled], classes: int, bands: dict[str, Band]) -> FrontEnd:
        _, _, noise, rate, hop = self.options
        if isinstance(items[0].source, SensorSource):
            if noise:
                raise nn.NnliteError("`noise=` is for sound; leave it out for sensor logs")
            return sensor_front(items, rate, hop)
        filters = BANDS_FOR_ONE if classes == 1 else BANDS_FOR_SEVERAL
        return sound_front(items, bands, filters, rate, hop)

    def epochs(self, train: Sequence[Piece]) -> int:
        frames = sum(len(piece.frames) for piece in train)
        events = sum(len(piece.events) for piece in train)
        classes = len({label for piece in train for label in piece.events[:, 2].tolist()})
        warranted = min(frames / FRAMES_AN_EPOCH, events / EVENTS_AN_EPOCH)
        return int(np.clip(max(warranted, min(classes, 8)), *EPOCHS))

    def build(
        self, front: FrontEnd, classes: int, train: Sequence[Piece]
    ) -> tuple[nn.Layer, Pipeline]:
        seed, bidirectional = self.options.seed, self.options.bidirectional
        exclusive = classes > 1 and not _classes_overlap(train)
        scorer = FrameScorer(_delay(train), exclusive=exclusive)
        if bidirectional:
            scorer = TwoWayScorer(0, exclusive=exclusive)
        inputs: tuple[Stage, ...] = ()
        if isinstance(front, SensorBands):
            frames = np.concatenate([piece.frames for piece in train])
            first = networks.of_sensors(front.standardizer(frames), seed)
        else:
            inputs = Average(STEP), _noise_floor(train)
            first = networks.pitch_free(seed)
            if classes > 1:
                first = networks.with_pitch(front.columns, seed)
        segmenter = first_segmenter(train, front.timing.period, exclusive)
        pipeline = Pipeline(front, inputs, scorer, segmenter)
        outputs = scorer.outputs(pipeline, classes)
        depth = 2 if bidirectional and classes == 1 else 1
        net = networks.along_time(first, outputs, depth, bidirectional, seed)
        _start_at_base_rates(net, exclusive, classes)
        return net, pipeline

    def fit(
        self, model: Model, train: Sequence[Piece], valid: Sequence[Piece], epochs: int
    ) -> nn.History:
        """The learning rate falls to zero, so the last weights are the best."""
        if self.options.noise:
            self._noises = list(_noises(model.pipeline.front, self.options.noise))
        model.settings["training"]["noises"] = len(self._noises)
        losses = []

        def validate(history: nn.History) -> None:
            losses.append(_loss(model, joined(scored(model, valid))))

        history = self._train(model, train, epochs * BATCHES, 0.005, self.options.seed, validate)
        history.valid_loss = losses
        return history

    def choose_segmenter(self, model: Model, valid: Sequence[Piece]) -> Events:
        return tuned_segmenter(model, valid)

    def finish(self, model: Model, pieces: Sequence[Piece], epochs: int) -> None:
        """A short, gentle run."""
        progress.say("the segmenter is chosen; finishing on all the data")
        self._train(model, pieces, epochs * BATCHES // 3, 0.0015, self.options.seed + 1)

    def _crops(self, model: Model, pieces: Sequence[Piece]) -> Crops:
        classes = len(model.classes)
        augmentation = ONE_CLASS if classes == 1 else SEVERAL_CLASSES
        if isinstance(model.pipeline.front, SensorBands):
            return Crops(model.pipeline, classes, pieces, augmentation.stretch)
        return SoundCrops(model.pipeline, classes, pieces, self._noises, augmentation)

    def _train(
        self,
        model: Model,
        pieces: Sequence[Piece],
        batches: int,
        lr: float,
        seed: int,
        on_epoch: Callable[[nn.History], None] | None = None,
    ) -> nn.History:
        crops, steps = self._crops(model, pieces), min(BATCHES, batches)
        return nn.train(
            model.net,
            lambda rng: (crops.batch(rng, CROPS, STEPS) for _ in range(steps)),
            steps=steps,
            epochs=batches // steps,
            loss=_cross_entropy_of_each_frame if crops.exclusive else "bce",
            lr=lr,
            schedule=partial(_rise_and_fall, min(0.5, WARM_UP / batches)),
            weight_decay=0.15,
            clip=1.0,
            seed=seed,
            progress=progress.bars(),
            on_epoch=on_epoch,
        )


def _rise_and_fall(rising: float, done: float) -> float:
    """The share of the learning rate. At the full rate, the first steps could switch off every
    ReLU for good, as that is the quickest way to say that events are rare."""
    return min(done / rising, 1) * (1 - done)


def _start_at_base_rates(net: nn.Sequential, exclusive: bool, classes: int) -> None:
    """Set the last biases so that the untrained network seldom says that there is an event."""
    logits = np.full(classes, np.log(BASE_RATE / classes))
    if exclusive:
        logits = np.append(logits, 0)
    weights = net[-1].state_dict()
    net[-1].load_state_dict(weights | {"bias": np.resize(logits, len(weights["bias"]))})


def _cross_entropy_of_each_frame(logits: Array, labels: Array) -> nn.Loss:
    """A step's logits (batch, steps, frames * classes) are about labels (batch, steps, frames)."""
    loss = nn.cross_entropy(logits.reshape(*labels.shape, -1), labels)
    return loss._replace(gradient=loss.gradient.reshape(logits.shape))


def _loss(model: Model, piece: Piece) -> float:
    """The training loss, of a piece of probabilities."""
    targets = piece.targets(len(model.classes))
    known = ~np.isnan(targets[:, 0])
    p, targets = piece.frames[known], targets[known]
    if isinstance(model.segmenter, ExclusiveEvents):
        likelihood = np.where(targets.any(axis=1), (p * targets).sum(axis=1), 1 - p.sum(axis=1))
    else:
        likelihood = np.where(targets == 1, p, 1 - p)
    return float(-np.log(likelihood.clip(1e-7)).mean())


def _classes_overlap(pieces: Sequence[Piece]) -> bool:
    """Whether different classes sound together, by more than a slip of the labeller's hand."""
    overlapping = total = 0
    for piece in pieces:
        if len(piece.events):
            together = piece.targets(piece.events[:, 2].max() + 1).sum(axis=1) > 1
            overlapping += sum(together[first:end].mean() > 0.25 for first, end, _ in piece.events)
            total += len(piece.events)
    return overlapping > OVERLAPPING * total


def _delay(train: Sequence[Piece]) -> int:
    """How many frames the network hears ahead: half an event, as more is slow to learn."""
    events = np.concatenate([piece.events for piece in train])
    steps = int(np.median(events[:, 1] - events[:, 0]) / 2 / STEP)
    return min(STEP * max(steps, 1), DELAY)


def _noise_floor(train: Sequence[Piece]) -> NoiseFloor:
    """A noise floor that suits these events: it takes a sound for noise only once that has
    outlasted nearly all of them, and it hears 80 dB below their usual power."""
    events = np.concatenate([piece.events for piece in train])
    longest = np.quantile(events[:, 1] - events[:, 0], 0.95)
    usual = np.median(np.concatenate([p.frames[p.labelled].mean(axis=1) for p in train]))
    tiny = float(np.clip(1e-8 * usual, 1e-16, 1e-8))
    return NoiseFloor(dsp.FloorRates(tiny, span=max(60, round(longest / (2 * STEP)))))


def _noises(front: FrontEnd, folder: PathLike) -> Iterator[Array]:
    for path in find_audio(folder):
        frames = np.concatenate([frames for frames, _ in front.blocks(Recording(path))])
        if frames.any():
            yield frames
        else:
            progress.warn(f"{path}: left out of the noises, as it is silent or under a frame long")

"""The four kinds of part in a pipeline, and how a model file stores them."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, get_args, get_type_hints

import numpy as np

from nnlite import Layer, NnliteError
from nnlite.arrays import Array

from ..files.labels import Span
from ..files.samples import Mixer, Resampler
from ..files.sources import LiveInput, Signal, Source

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

#: A stage at work on one signal: push(rows, last) gives the rows that are now ready. `last` says
#: that the signal ends with these rows, so that nothing may be held back.
Push = Callable[[Array, bool], Array]


@dataclass(frozen=True)
class Part:
    """A part of a pipeline. Its fields are JSON values, or dataclasses and named tuples of them."""

    #: Every kind of part by its name, so that a model file can name no other class.
    kinds: ClassVar[dict[str, type[Part]]] = {}

    def __init_subclass__(cls) -> None:
        Part.kinds[cls.__name__] = cls


@dataclass(frozen=True)
class Stage(Part):
    """Rows in, rows out: (..., time, columns), with any axes of a batch in front."""

    @property
    def stride(self) -> int:
        """How many rows go in for each that comes out."""
        return 1

    def open(self) -> Push:
        """Begin a signal. A stage that remembers nothing need only define `apply`."""
        return lambda rows, last: self.apply(rows)

    def apply(self, rows: Array) -> Array:
        """The result for a whole signal. A stage with a memory need only define `open`."""
        return self.open()(rows, True)


@dataclass(frozen=True)
class FrontEnd(Stage):
    """Samples to frames (frames, columns). Training stores these, and augments them."""

    #: Whether its samples come from sensor logs, not from sound.
    reads_sensors: ClassVar[bool] = False

    if TYPE_CHECKING:

        @property
        def rate(self) -> float:
            """The samples a second that it takes."""

    @property
    def length(self) -> int:
        """The samples in a frame."""
        raise NotImplementedError

    @property
    def hop(self) -> int:
        """The samples from one frame's start to the next's."""
        raise NotImplementedError

    @property
    def columns(self) -> int:
        """The values in a frame."""
        raise NotImplementedError

    @property
    def timing(self) -> Timing:
        """When its frames are: each stands for one hop around its centre."""
        return Timing(self.hop / self.rate, (self.length - self.hop) / 2 / self.rate)

    def has_signal(self, frames: Array) -> Array:
        """Which of the frames (..., columns) are neither digital silence nor a gap: (...)."""
        return np.ones(frames.shape[:-1], bool)

    def signal(self, samples: ArrayLike, rate: float) -> Source:
        """A caller's samples in memory, as a source that this front end takes."""
        return Signal(samples, rate)

    def open_at(self, rate: float) -> Callable[[ArrayLike, bool], Array]:
        """Like `open`, but for a caller's samples at `rate` Hz, which are checked and resampled."""
        mixer, resampler, push = Mixer("samples"), Resampler(rate, self.rate), self.open()
        return lambda samples, last: push(resampler.push(mixer.push(samples), last), last)

    def blocks(self, source: Source) -> Iterator[tuple[Array, bool]]:
        """The frames of a source, a block at a time, each with whether it is the last."""
        push, held = self.open(), np.empty(0, np.float32)
        for samples in filter(len, source.blocks(self.rate)):
            if len(held):
                yield push(held, False), False
            if isinstance(source, LiveInput):
                yield push(samples, False), False
            else:  # it may be the last block, and then a short signal takes one pass
                held = samples
        yield push(held, True), True


class Timing(NamedTuple):
    """Row i stands for the time from origin + i period to origin + (i + 1) period, in seconds."""

    period: float
    origin: float = 0.0

    def edge(self, row: int) -> float:
        """Where a row's time begins. The first row's begins with the signal."""
        return round(self.origin + row * self.period, 6) if row else 0.0

    def centres(self, rows: ArrayLike) -> Array:
        """The middle of each of these rows' time."""
        return self.origin + (np.asarray(rows) + 0.5) * self.period

    def rows(self, seconds: Array) -> Array:
        """For each moment, the first row whose centre is not before it."""
        exact = (seconds - self.origin) / self.period - 0.5
        return np.ceil(exact - 1e-6).clip(0).astype(np.intp)


@dataclass(frozen=True)
class Scorer(Part):
    """Runs the input stages and the network: frames to probabilities (rows, classes)."""

    #: Whether it gives its scores soon enough to follow a live signal.
    causal: ClassVar[bool] = True

    def timing(self, front: FrontEnd) -> Timing:
        """When its rows of scores are."""
        raise NotImplementedError

    def outputs(self, pipeline: Pipeline, classes: int) -> int:
        """How many values the network must give at a time."""
        return classes

    def probabilities(self, scores: Array) -> Array:
        """Its scores as probabilities, which for most scorers they already are."""
        return scores

    def open(self, pipeline: Pipeline, net: Layer, classes: int) -> Push:
        """Begin a signal."""
        raise NotImplementedError


@dataclass(frozen=True)
class Decoder(Part):
    """Scores to spans. A span that lasts until the signal ends has an end of infinity."""

    def open(self, timing: Timing, classes: Sequence[str]) -> Callable[[Array, bool], list[Span]]:
        """Begin a signal. The result takes (scores, last) and gives the spans that have ended."""
        raise NotImplementedError


@dataclass(frozen=True)
class Pipeline:
    """All that stands around a network, from samples to spans."""

    front: FrontEnd
    inputs: tuple[Stage, ...]
    scorer: Scorer
    decoder: Decoder

    @property
    def stride(self) -> int:
        """How many frames make one step of the network."""
        return int(np.prod([stage.stride for stage in self.inputs]))

    @property
    def timing(self) -> Timing:
        """When the rows of scores are."""
        return self.scorer.timing(self.front)

    def open_inputs(self) -> Push:
        """Begin a signal in all the input stages."""
        pushes = [stage.open() for stage in self.inputs]

        def push_through(rows: Array, last: bool) -> Array:
            for push in pushes:
                rows = push(rows, last)
            return rows

        return push_through

    def network_input(self, frames: Array) -> Array:
        """Whole signals' frames (..., time, columns) through the input stages."""
        return self.open_inputs()(frames, True)

    def settings(self) -> dict[str, Any]:
        """The pipeline as JSON values."""
        return _to_json(self)

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Pipeline:
        """The inverse of `settings`."""
        return _from_json(settings, cls)


def _to_json(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        kind = {"part": type(value).__name__} if isinstance(value, Part) else {}
        names = [field.name for field in dataclasses.fields(value)]
        return kind | {name: _to_json(getattr(value, name)) for name in names}
    if hasattr(value, "_asdict"):
        return value._asdict()
    if isinstance(value, tuple):
        return [_to_json(item) for item in value]
    return value


def _from_json(value: Any, hint: Any) -> Any:
    """The value of a field whose annotation is `hint`."""
    arguments = get_args(hint)
    kind = arguments[0] if arguments else hint  # X, also of tuple[X, ...] and of X | None
    if isinstance(value, list):
        return tuple(_from_json(item, kind) for item in value)
    if not isinstance(value, Mapping):
        return value
    if not issubclass(kind, Part | Pipeline):
        return kind(**value)
    values = dict(value)
    if kind is not Pipeline:
        name = values.pop("part")
        if not issubclass(_part_named(name), kind):
            raise NnliteError(f"its pipeline has the part {name!r} in the wrong place")
        kind = _part_named(name)
    hints = get_type_hints(kind)
    return kind(**{name: _from_json(item, hints[name]) for name, item in values.items()})


def _part_named(name: str) -> type[Part]:
    """Most parts have been imported by their task. For any other, this folder is searched."""
    for path in sorted(Path(__file__).parent.glob("[a-z]*.py")):
        if name not in Part.kinds:
            import_module(f"{__package__}.{path.stem}")
    if name not in Part.kinds:
        raise NnliteError(f"its pipeline has a part {name!r} that is unknown here")
    return Part.kinds[name]

"""The model: samples to frames, frames to windows, windows to a timeline of classes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from nnlite import Layer, NnliteError, Softmax
from nnlite.arrays import Array
from nnlite.errors import check_choice, check_int, check_real

from .. import progress
from ..files.labels import Span
from ..files.sources import Signal, Source
from ..model import TaskModel
from .features import CROSSINGS, DEAD, MAGNITUDE, Features
from .gate import MARGIN, Gate
from .smoothing import Window, stretches
from .states import STATES, States, assign

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

MAX_SMOOTH = 600


class Model(TaskModel):
    """Tells a machine's classes apart by sound. `net` maps a window's input (batch, frames,
    features) to logits (batch, classes), from a zero state each time.

    settings: `classes`; `states`, each class's state where it has one; `features`, see
    `Features`; `gate`, see `Gate`, or None; `smooth`, in seconds; and `baselines`.
    """

    task = "machine"

    def __init__(
        self, net: Layer, settings: Mapping[str, Any], arrays: Mapping[str, Array] | None = None
    ) -> None:
        super().__init__(net, settings, arrays)
        self.classes = [str(name) for name in settings["classes"]]
        self.states: dict[str, str] = dict(settings["states"])
        self.features = Features.from_settings(settings["features"])
        self.rate = self.features.rate
        self.smooth = check_real("machine", "smooth", settings["smooth"], 0, MAX_SMOOTH)
        self.gate = Gate(**settings["gate"]) if settings["gate"] else None
        self._tolerant = "mel" in self.features.names and not settings["training"]["paper"]
        for state in self.states.values():
            check_choice("machine", "a state", state, STATES)
        if self.gate:
            check_int("machine", "the gate's class", self.gate.label, 0, len(self.classes) - 1)
            check_real("machine", "the gate's limits", self.gate.magnitude + self.gate.crossings)
        for name in ("share", "level", "spread"):
            np.array(settings["baselines"][name], float).reshape(len(self.classes))
        trial = np.concatenate(list(self.features.rows([np.zeros(self.rate // 8, np.float32)])))
        if net(self.features.inputs(trial)[None]).shape != (1, len(self.classes)):
            raise NnliteError("its network does not give one score for each class; retrain it")

    def with_states(self, states: States | None) -> Model:
        """The same model, with states such as {"idle": ["waiting"]} in place of its own."""
        return Model(
            self.net, self.settings | {"states": assign(self.classes, states, self.states)}
        )

    def timeline(self, samples: ArrayLike, rate: float, smooth: float | None = None) -> list[Span]:
        """(start, end, label) in seconds, covering samples (samples,) or (samples, channels) at
        `rate` Hz. An excursion of under `smooth` seconds is left out; default: the model's."""
        return list(self.stretches(self.windows(Signal(samples, rate)), smooth))

    def scores(self, samples: ArrayLike, rate: float) -> tuple[Array, Array]:
        """Each window's centre (windows,) in seconds, and its probabilities (windows, classes)
        before smoothing; NaN in digital silence."""
        windows = list(self.windows(Signal(samples, rate)))
        p = [window.p or [np.nan] * len(self.classes) for window in windows]
        centres = [(window.start + window.end) / 2 for window in windows]
        return np.array(centres), np.reshape(p, (-1, len(self.classes)))

    def stretches(self, windows: Iterable[Window], smooth: float | None = None) -> Iterator[Span]:
        """Smooth `windows` into (start, end, label), each given as soon as it is sure."""
        smooth = self.smooth if smooth is None else smooth
        check_real("machine", "--smooth, in seconds,", smooth, 0, MAX_SMOOTH)
        return stretches(windows, self.classes, smooth, self.features.window * self.features.hop)

    def windows(self, source: Source) -> Iterator[Window]:
        """The decisions for a source, in bounded memory. They cover it without a gap: the last
        window takes in a remainder of under half a window."""
        size, hop = self.features.window, self.features.hop
        self._check_band(source)
        judge, held, count, latest = _Judge(self), None, 0, None
        for rows in self.features.rows(source.blocks(self.rate)):
            held = rows if held is None else np.concatenate([held, rows])
            whole = len(held) // size * size
            for verdict in judge(held[:whole].reshape(-1, size, held.shape[1])):
                if latest:
                    yield latest
                start, count = count * size * hop, count + 1
                latest = Window(start, count * size * hop, *verdict)
            held = held[whole:]
        if held is not None and len(held) >= (size / 2 if latest else 1):
            if latest:
                yield latest
            latest = Window(count * size * hop, 0.0, *judge(held[None])[0])
        if source.seconds:
            yield (latest or Window(0.0, 0.0, None))._replace(end=source.seconds)

    def _check_band(self, source: Source) -> None:
        """A model that was trained on muffled sound too can do with half of its rate."""
        own = getattr(source, "rate", None) or self.rate
        lack = f"{source.path}: at {own:g} Hz it lacks part of the band that the model knows"
        if own < (0.5 if self._tolerant else 0.95) * self.rate:
            raise NnliteError(f"{lack}; record at {self.rate} Hz, or train with --rate {own:g}")
        if own < 0.95 * self.rate:
            progress.warn(f"{lack}; one trained with --rate {own:g} will do better")


class _Judge:
    """Decides one signal's windows in turn: digital silence, then the gate, then the network."""

    def __init__(self, model: Model) -> None:
        self._model, self._softmax = model, Softmax()
        self._ceiling = 0.0  # the magnitude up to which the network has confirmed the gate

    def __call__(self, rows: Array) -> list[tuple[list[float] | None, float, bool]]:
        """Rows (windows, frames, columns) to each window's `p`, `magnitude` and `skipped`."""
        if not len(rows):
            return []
        gate, alive = self._model.gate, rows[..., MAGNITUDE] >= DEAD
        lengths = alive.sum(axis=1)
        magnitude, crossings = (
            rows[..., column].sum(axis=1) / np.maximum(lengths, 1)
            for column in (MAGNITUDE, CROSSINGS)
        )
        if not alive.all():  # the network hears the living frames alone, so move them to the front
            rows = np.take_along_axis(rows, np.argsort(~alive, 1, kind="stable")[..., None], 1)
        heard = 2 * lengths > rows.shape[1]
        quiet = gate.quiet(magnitude, crossings) if gate else np.zeros(len(rows), bool)
        loud = iter(self._network(rows, lengths, heard & ~quiet))
        verdicts = []
        for i, level in enumerate(magnitude.tolist()):
            p, skipped = None, False
            if not (gate and heard[i] and quiet[i]):
                p, self._ceiling = next(loud) if heard[i] else None, 0.0
            elif skipped := not gate.confirm or level <= self._ceiling:
                p = [float(c == gate.label) for c in range(len(self._model.classes))]
            else:
                (p,) = self._network(rows, lengths, np.arange(len(rows)) == i)
                self._ceiling = MARGIN * level * (p.index(max(p)) == gate.label)
            verdicts.append((p, level, skipped))
        return verdicts

    def _network(self, rows: Array, lengths: Array, chosen: Array) -> list[list[float]]:
        if not chosen.any():
            return []
        x = self._model.features.inputs(rows[chosen])
        return self._softmax(self._model.net(x, lengths[chosen])).tolist()

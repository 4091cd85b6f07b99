"""A trained model of a machine: from samples to a class for each window, and on to a timeline."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from nnlite import Layer, NnliteError
from nnlite.arrays import Array
from nnlite.errors import check_choice, check_int, check_real

from .. import progress
from ..files.labels import Span
from ..files.sources import Source
from ..pipeline.audio import Measured
from ..pipeline.model import SignalModel
from ..pipeline.prediction import Detection
from ..pipeline.timeline import Timeline
from ..pipeline.window_scorer import WindowScorer
from .states import STATES, States, assign

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

WHOLE_BAND = 0.95  # sound at this share of the model's rate lacks nothing
MUFFLED_RATE = 0.5  # and this share is enough for a model that learnt from muffled sound too


class Model(SignalModel):
    """Tells a machine's classes apart: a pipeline with a `WindowScorer` and a `Timeline`.

    Its own settings: `states`, each class's state where it has one; `baselines`; `features`, the
    names of what the network takes; and `least_rate`, the share of its rate that sound must have.
    """

    task = "machine"

    def __init__(
        self, net: Layer, settings: Mapping[str, Any], arrays: Mapping[str, Array] | None = None
    ) -> None:
        super().__init__(net, settings, arrays)
        scorer, decoder = self.pipeline.scorer, self.pipeline.decoder
        if not (isinstance(scorer, WindowScorer) and isinstance(decoder, Timeline)):
            raise NnliteError("its pipeline does not give a timeline of windows; retrain it")
        self.scorer, self.gate, self.smooth = scorer, scorer.gate, decoder.smooth
        self.states: dict[str, str] = dict(settings["states"])
        self._least_rate = check_real("machine", "least_rate", settings["least_rate"], 0, 1)
        for state in self.states.values():
            check_choice("machine", "a state", state, STATES)
        if self.gate:
            check_int("machine", "the gate's class", self.gate.label, 0, len(self.classes) - 1)
        for values in settings["baselines"].values():  # this raises if the file is damaged
            np.array(values, float).reshape(len(self.classes))

    def with_states(self, states: States | None) -> Model:
        """The same model, with states such as {"idle": ["waiting"]} in place of its own."""
        return self.with_settings(states=assign(self.classes, states, self.states))

    def with_smoothing(self, smooth: float | None) -> Model:
        """The same model, leaving out excursions of under `smooth` seconds; None keeps its own."""
        return self if smooth is None else self.with_parts(decoder=Timeline(smooth))

    def timeline(self, samples: ArrayLike, rate: float, smooth: float | None = None) -> list[Span]:
        """(start, end, label) in seconds, covering samples (samples,) or (samples, channels) at
        `rate` Hz. An excursion of under `smooth` seconds is left out; default: the model's."""
        return self.with_smoothing(smooth).spans_in(samples, rate)

    def scores(self, samples: ArrayLike, rate: float) -> tuple[Array, Array]:
        """Each window's centre (windows,) in seconds, and its probabilities (windows, classes)
        before smoothing. They are all 0 in unknown sound, and NaN in digital silence or a gap."""
        return self.class_scores(samples, rate)

    def anomaly_scores(self, samples: ArrayLike, rate: float) -> tuple[Array, Array]:
        """Each window's centre in seconds, and how unlike the training data it is; both (windows,).

        Above 1 a window is `unknown`. The score is NaN in digital silence or a gap.
        """
        self.check_anomaly()
        scores = np.array(Detection.of(self, self.pipeline.front.signal(samples, rate)).anomaly)
        return self.timing.centres(np.arange(len(scores))), scores

    def check_anomaly(self) -> None:
        """Refuse to go on if the model gives no anomaly score."""
        if self.scorer.novelty is None:
            raise NnliteError(
                "this model has no anomaly score; train it again, without `paper=True` and "
                "`unknown=False`"
            )

    def check_source(self, source: Source) -> None:
        """Refuse sound at too low a rate. A model that learnt from muffled sound too needs less."""
        own = source.rate or self.rate
        if not isinstance(self.pipeline.front, Measured) or own >= WHOLE_BAND * self.rate:
            return
        lack = f"{source.path}: at {own:g} Hz it lacks part of the band that the model knows"
        if own < self._least_rate * self.rate:
            raise NnliteError(f"{lack}; record at {self.rate} Hz, or train with `rate={own:g}`")
        progress.warn(f"{lack}; one trained with `rate={own:g}` will do better")

    def describe(self) -> dict[str, Any]:
        """What `nnlite info` shows."""
        facts = super().describe()
        front = facts.pop("pipeline")["front"]
        features = {"rate": self.rate, "names": facts["features"], "window": self.scorer.window}
        if isinstance(self.pipeline.front, Measured):
            features |= {"preset": front["inner"]["preset"], "threshold": front["threshold"]}
        return facts | {
            "features": features,
            "gate": self.gate._asdict() if self.gate else None,
            "smooth": self.smooth,
            "knows_unknown": self.scorer.novelty is not None,
        }

    def with_scorer(self, **fields: Any) -> Model:
        """The same model with another `gate` or `novelty`."""
        return self.with_parts(scorer=dataclasses.replace(self.scorer, **fields))

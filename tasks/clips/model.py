"""A model that gives each clip one label."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from nnlite import Layer, NnliteError
from nnlite.arrays import Array

from ..files.sensors import SensorSource
from ..files.sources import Source
from ..pipeline.clip import Likeliest
from ..pipeline.model import SignalModel
from ..pipeline.parts import FrontEnd

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

#: Sound at under this share of the model's rate lacks bands that the model goes by.
LEAST_RATE = 0.65


class Model(SignalModel):
    """`classify` labels samples in memory, and `stream` those that arrive in pieces."""

    task = "clips"

    def __init__(
        self, net: Layer, settings: Mapping[str, Any], arrays: Mapping[str, Array] | None = None
    ) -> None:
        super().__init__(net, settings, arrays)
        if not isinstance(self.pipeline.decoder, Likeliest):
            raise NnliteError("its pipeline does not end in one label; retrain it")
        self._decoder = self.pipeline.decoder

    def classify(self, samples: ArrayLike, rate: float) -> tuple[str, float]:
        """A clip's label and its probability; "unknown" and NaN if it has no signal.

        The arguments are as for `class_scores`, which gives every class's probability.
        """
        return self.likeliest(self.probabilities(self.pipeline.front.signal(samples, rate)))

    def probabilities(self, source: Source) -> Array:
        """Each class's probability (classes,) for a whole source."""
        return np.concatenate(list(self.score_blocks(source)))[0]

    def likeliest(self, probabilities: Array) -> tuple[str, float]:
        """The label that probabilities (classes,) give, and its own."""
        return self._decoder.label(probabilities, self.classes), float(probabilities.max())

    def check_source(self, source: Source) -> None:
        check_whole_band(source, self.rate)


def check_whole_band(source: Source, rate: float) -> None:
    """Refuse sound that lacks many of the bands of a model at `rate` Hz."""
    own = source.rate or rate
    if own < LEAST_RATE * rate and not isinstance(source, SensorSource):
        raise NnliteError(
            f"{source.path}: at {own:g} Hz it lacks the high sounds that a model of {rate:g} Hz "
            f"goes by; record at that rate, or train with `rate={own:g}`"
        )


def no_signal(source: Source, front: FrontEnd) -> str:
    """Why a clip has no frame to be judged by."""
    if source.seconds < front.length / front.rate:
        return f"it is too short, at {source.seconds * 1000:.0f} ms"
    return "it is all gaps" if isinstance(source, SensorSource) else "it is digital silence"

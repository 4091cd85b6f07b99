"""A trained detector: from samples to a probability for each frame, and on to events."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from nnlite import Layer, NnliteError
from nnlite.arrays import Array

from ..files.labels import Span
from ..files.sources import Source
from ..pipeline.events import Events
from ..pipeline.model import SignalModel

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class Model(SignalModel):
    """An endpoint detector: a pipeline with a frame scorer and the decoder `Events`."""

    task = "vad"

    def __init__(
        self, net: Layer, settings: Mapping[str, Any], arrays: Mapping[str, Array] | None = None
    ) -> None:
        super().__init__(net, settings, arrays)
        if not isinstance(self.pipeline.decoder, Events):
            raise NnliteError("its pipeline does not end in events; retrain it")
        self.segmenter = self.pipeline.decoder
        self.hop = self.timing.period  #: seconds from one frame to the next

    def with_segmenter(self, **options: float) -> Model:
        """The same model with other values for fields of its `segmenter`, such as `on`."""
        if "on" in options:  # keep the hysteresis in proportion
            options.setdefault("off", options["on"] * (self.segmenter.off / self.segmenter.on))
        if not options:
            return self
        return self.with_parts(decoder=dataclasses.replace(self.segmenter, **options))

    def scores(self, samples: ArrayLike, rate: float) -> tuple[Array, Array]:
        """Frame centres in seconds and the probability of any event at each, both (frames,).

        `samples` is (samples,) or (samples, channels) at `rate` Hz: floats within ±1, or PCM.
        """
        times, p = self.class_scores(samples, rate)
        return times, self.segmenter.any_event(p)

    def detect(self, samples: ArrayLike, rate: float) -> list[Span]:
        """The events, each (start, end, label) in seconds. The arguments are as for `scores`."""
        return self.spans_in(samples, rate)

    def check_source(self, source: Source) -> None:
        """Refuse a recording whose rate is too low to hold the sounds that the model learnt."""
        pitch = self.settings.get("training", {}).get("pitch")
        if pitch and source.rate and source.rate / 2 < max(pitch.values()):
            raise NnliteError(
                f"{source.path}: at {source.rate:g} Hz it holds nothing above {source.rate / 2:g} "
                f"Hz, and the model listens for events at {max(pitch.values())} Hz; record at "
                f"{self.rate:g} Hz"
            )

    def describe(self) -> dict[str, Any]:
        """What `nnlite info` shows."""
        facts = super().describe()
        pipeline = facts.pop("pipeline")
        floors = [stage["rates"] for stage in pipeline["inputs"] if "rates" in stage]
        return facts | {
            "label": ", ".join(self.classes),
            "preset": pipeline["front"].get("preset"),
            "floor": floors[0] if floors else None,
            "step": self.pipeline.stride,
            "delay": pipeline["scorer"]["delay"],
            "segmenter": dataclasses.asdict(self.segmenter),
        }


def with_segmenter_options(model: Model, options: dict[str, Any]) -> tuple[Model, dict[str, Any]]:
    """The model with those of the `options` that are its segmenter's, and the other options."""
    Model.check(model)
    names = {field.name for field in dataclasses.fields(model.segmenter)}
    own = {name: value for name, value in options.items() if name in names}
    others = {name: value for name, value in options.items() if name not in names}
    return model.with_segmenter(**own), others

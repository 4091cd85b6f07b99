"""Opening the inputs of a signal task, whether they are sound or sensor logs.

The readers of tables are imported only when they are needed, so that commands start fast.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from nnlite import NnliteError

from .audio import Recording
from .finding import Inputs
from .recordings import find_audio
from .sources import Source


@dataclass(frozen=True)
class Reader:
    """Finds and opens files of one kind: `sensors`, or else sound."""

    sensors: bool
    channel: int | None = None  #: of sound: use only this one, counted from 1
    rate: float | None = None  #: in Hz, of a log without a time column
    model_rate: float | None = None  #: what such a log is taken to have if `rate` is not given
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.sensors and self.channel is not None:
            raise NnliteError("`channel=` is for sound; a sensor model takes all of its channels")

    @classmethod
    def for_data(
        cls,
        data: Inputs,
        channel: int | None = None,
        rate: float | None = None,
        encoding: str | None = None,
    ) -> Reader:
        """The reader for the kind of files that the data hold."""
        from .sensors import holds_sensor_logs

        return cls(holds_sensor_logs(data), channel, rate, None, encoding)

    def find(self, inputs: Inputs, *, labelled: bool = False) -> list[Path]:
        """The files that are named, or that lie in named folders; see `find_audio`."""
        if not self.sensors:
            return find_audio(inputs, labelled=labelled)
        from .sensors import find_logs

        return find_logs(inputs)

    def open(self, path: Path) -> Source:
        """One of those files."""
        if not self.sensors:
            return Recording(path, self.channel)
        from .sensors import open_log

        return open_log(path, self.rate, self.model_rate, self.encoding)

"""Sensor logs: tables with a column for each channel, WAV files at low rates, and arrays."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array, numbers
from nnlite.dsp.sensors import MAX_CHANNELS
from nnlite.dsp.signals import full_scale
from nnlite.errors import check_real
from nnlite.files import PathLike

from .. import progress
from ..parallel import stop_if_abandoned
from .audio import SUFFIXES, AudioFile
from .finding import Inputs, as_paths, find_files, walk
from .label_formats import is_label_file
from .logs import find_columns, read_rows
from .outputs import is_own_records
from .regrid import BLOCK_ROWS, Regridder, is_incomplete, longest_step
from .table_stream import TableStream
from .tables import TABLES
from .text import key

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

RATES = (0.001, 100_000)  # Hz
#: A log may be this much slower than the rate that is wanted of it.
SLOWEST = 0.8
#: Rows (rows, channels), with their times (rows,) in seconds, or None if they are evenly spaced.
Rows = tuple[Array | None, Array]


def check_sensor_rate(owner: str, rate: float) -> float:
    """A log's rate in Hz, within the range that is supported."""
    return check_real(owner, "the rate in Hz", rate, *RATES)


def check_fast_enough(owner: str, rate: float, wanted: float) -> None:
    """Refuse rows at `rate` Hz that are too few to give samples at the `wanted` rate."""
    if rate < SLOWEST * wanted:
        raise NnliteError(
            f"{owner}: it has {rate:.3g} rows a second, and the model needs {wanted:g}; "
            f"log faster, or train with `rate={rate:.3g}`"
        )


class SensorSource:
    """Rows of measurements, at about `rate` rows a second.

    Channels without names, as in a WAV file, are called 1, 2, 3 and so on.
    """

    def __init__(self, path: PathLike, rate: float, channels: Sequence[str] | int) -> None:
        self.path, self.rate = Path(path), check_sensor_rate(str(path), rate)
        self.channels = _numbered(channels) if isinstance(channels, int) else tuple(channels)
        self._seconds: float | None = None

    def _rows(self, chosen: list[int]) -> Iterator[Rows]:
        """The channels with these indices, a block at a time."""
        raise NotImplementedError

    @property
    def seconds(self) -> float:
        """Its length, with any gaps. A log that has not been read yet is read for this."""
        if self._seconds is None:
            for _ in self._timed_rows([0]):
                pass
        return self._seconds or 0.0

    def blocks(self, rate: float, channels: Sequence[str] | None = None) -> Iterator[Array]:
        """The named `channels`, or all, as float32 blocks (samples, channels) at exactly `rate`
        Hz. The samples in a gap are NaN. Memory does not grow with the length."""
        chosen = self._indices(channels or self.channels)
        check_fast_enough(str(self.path), self.rate, rate)
        regridder = Regridder(str(self.path), self.rate, rate, len(chosen))
        for times, values in self._timed_rows(chosen):
            yield from regridder.push(times, values)
        yield from regridder.flush(self.seconds)

    def _timed_rows(self, chosen: list[int]) -> Iterator[tuple[Array, Array]]:
        count, incomplete, end = 0, 0, 0.0
        for times, values in self._rows(chosen):
            stop_if_abandoned()
            if times is None:
                times = np.arange(count, count + len(values)) / self.rate
            count += len(values)
            incomplete += int(is_incomplete(values).sum())
            end = times[-1] + 1 / self.rate
            yield times, values
        if incomplete == count > 0:
            raise NnliteError(
                f"{self.path}: no row has a value in every channel; join the sensors' readings "
                "into one row for each time"
            )
        if incomplete and self._seconds is None:
            progress.warn(
                f"{self.path}: left out {progress.counted(incomplete, 'row')} with an empty cell"
            )
        self._seconds = round(float(end), 6)

    def _indices(self, wanted: Sequence[str]) -> list[int]:
        """Where the wanted channels are: by name, or in order if one side has no names."""
        count = len(self.channels)
        if _numbered(len(wanted)) in (self.channels, tuple(wanted)) and count == len(wanted):
            return list(range(count))
        own = [key(name) for name in self.channels]
        missing = [name for name in wanted if key(name) not in own]
        if missing:
            raise NnliteError(
                f"{self.path}: it lacks the channel {missing[0]!r}. It has "
                f"{', '.join(self.channels)}, and needs {', '.join(wanted)}; name its columns so"
            )
        return [own.index(key(name)) for name in wanted]


@cache
def _say_once(text: str) -> None:
    progress.say(text)


def _numbered(count: int) -> tuple[str, ...]:
    return tuple(str(number) for number in range(1, count + 1))


class SensorTable(SensorSource):
    """A CSV or xlsx file with a header, and a column for each channel.

    A time column gives its rate. Without one it has `rate` Hz, or failing that the `model_rate`.
    """

    def __init__(
        self,
        path: PathLike,
        rate: float | None = None,
        model_rate: float | None = None,
        encoding: str | None = None,
    ) -> None:
        self._table = TableStream(Path(path), encoding)
        self._columns = find_columns(self._table.head, rate or model_rate)
        if self._columns.time is not None:
            rate = self._measure_rate()
        elif rate is None and model_rate is not None:
            _say_once(
                f"logs without a time column are taken to be {model_rate:g} Hz, as the model is"
            )
            rate = model_rate
        if rate is None:
            raise NnliteError(
                f"{path}: it has no time column; give its rows a second with `rate=HZ`, or name "
                "the column of times 'time (s)' or 'time (ms)'"
            )
        super().__init__(path, rate, self._columns.channels)

    def _measure_rate(self) -> float:
        """The mean rate of the first block of rows, apart from gaps."""
        times, _ = next(self._rows([0]))
        steps = np.diff(np.asarray(times))
        if not len(steps) or np.median(steps) == 0:
            raise NnliteError(
                f"{self._table.path}: {self._columns.time!r} does not rise from row to row, so it "
                "cannot tell when each was measured; remove that column and give `rate=HZ`"
            )
        mean_step = steps[steps <= longest_step(1 / np.median(steps))].mean()
        return float(f"{1 / mean_step:.6g}")

    def _rows(self, chosen: list[int]) -> Iterator[Rows]:
        columns = self._columns._replace(channels=tuple(self._columns.channels[i] for i in chosen))
        return read_rows(self._table, columns)


class SensorWave(SensorSource):
    """A WAV file or the like, whose channels are sensors. Its values are in full scales."""

    def __init__(self, path: PathLike) -> None:
        self._file = AudioFile(path)
        super().__init__(path, self._file.rate, self._file.channels)

    def _rows(self, chosen: list[int]) -> Iterator[Rows]:
        for block in self._file.raw_blocks():
            yield None, sensor_rows(str(self.path), full_scale("", block))[:, chosen]


class SensorSignal(SensorSource):
    """Samples in memory, (samples, channels), at `rate` Hz. NaN marks a gap."""

    def __init__(
        self, samples: ArrayLike, rate: float, name: str = "samples", channels: Sequence[str] = ()
    ) -> None:
        self.samples = sensor_rows(name, samples, len(channels) or None)
        super().__init__(name, rate, channels or self.samples.shape[1])
        self._seconds = len(self.samples) / self.rate

    def _rows(self, chosen: list[int]) -> Iterator[Rows]:
        for start in range(0, len(self.samples), BLOCK_ROWS):
            yield None, self.samples[start : start + BLOCK_ROWS, chosen]


def sensor_rows(owner: str, samples: ArrayLike, channels: int | None = None) -> Array:
    """Measurements as float32 (samples, channels), in their own units."""
    rows = numbers(owner, "samples", samples).astype(np.float32)
    if rows.ndim == 1:
        rows = rows.reshape(-1, channels if channels and not len(rows) else 1)
    if rows.ndim != 2 or rows.shape[1] != (channels or np.clip(rows.shape[1], 1, MAX_CHANNELS)):
        raise NnliteError(
            f"{owner}: samples must be (samples, {channels or 'channels'}); got {rows.shape}"
        )
    if np.isinf(rows).any():
        raise NnliteError(
            f"{owner}: sample {np.argwhere(np.isinf(rows))[0, 0]} is infinite; mark a missing "
            "value with NaN"
        )
    return rows


def common_channels(logs: Sequence[SensorSource]) -> tuple[str, ...]:
    """The channels to train on: those of the first log, which all must have."""
    first = logs[0]
    if len(first.channels) > MAX_CHANNELS:
        raise NnliteError(
            f"{first.path}: it has {len(first.channels)} channels, and {MAX_CHANNELS} is the "
            "most; remove some columns"
        )
    for log in logs:
        if len(log.channels) != len(first.channels):
            raise NnliteError(
                f"{log.path}: its channels are {', '.join(log.channels)}, and those of "
                f"{first.path} are {', '.join(first.channels)}; give all logs the same columns"
            )
    return first.channels


def is_sensor_log(path: Path) -> bool:
    """Whether a file is a table, or a WAV file that is too slow to be sound: under 1000 Hz, or
    under 8000 Hz with more than two channels."""
    if path.suffix.lower() in TABLES:
        return True
    with suppress(NnliteError):  # it is refused when it is read
        wave = SensorWave(path)
        return wave.rate < (8000 if len(wave.channels) > 2 else 1000)
    return False


def holds_sensor_logs(inputs: Inputs) -> bool:
    """Whether files and folders hold sensor logs, not sound. Beside sound, a table is no log."""
    paths = as_paths(inputs)
    files = [file for path in paths for file in (walk(path) if path.is_dir() else [path])]
    waves = (file for file in files if file.suffix.lower() in SUFFIXES)
    tables = (file for file in files if file.suffix.lower() in TABLES and _is_log(file))
    first = next(chain(waves, tables), None)
    return first is not None and is_sensor_log(first)


def find_logs(inputs: Inputs) -> list[Path]:
    """The logs that are named, or that lie at any depth in named folders."""
    named = set(as_paths(inputs))
    found = find_files(inputs, (*TABLES, *SUFFIXES), "sensor log")
    logs = [path for path in found if path in named or _is_log(path)]
    if not logs:
        raise NnliteError(f"{found[0].parent}: it holds labels but no sensor log; check the path")
    return logs


def _is_log(path: Path) -> bool:
    """Whether a file in a folder is something else than labels, results or Excel's lock file."""
    if path.suffix.lower() not in TABLES:
        return True
    return not (path.name.startswith("~$") or is_own_records(path) or is_label_file(path))


def open_log(
    path: PathLike,
    rate: float | None = None,
    model_rate: float | None = None,
    encoding: str | None = None,
) -> SensorSource:
    """The log in a table or a WAV file. The other arguments are as for `SensorTable`."""
    if Path(path).suffix.lower() in (*TABLES, ".txt", ".log", ".dat"):
        return SensorTable(path, rate, model_rate, encoding)
    return SensorWave(path)

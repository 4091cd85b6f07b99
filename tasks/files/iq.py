"""Reading IQ captures in blocks: raw files, SigMF, WAV, .npy, standard input and arrays."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array
from nnlite.errors import check_choice, check_real
from nnlite.files import PathLike

from ..parallel import stop_if_abandoned
from . import iq_layout, sigmf
from .finding import as_paths, natural_order, walk
from .iq_layout import FORMATS, INT24, Layout
from .labels import LabelOptions, labels_of
from .live import until_interrupt, widen_pipe
from .outputs import is_own_records
from .text import unreadable

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

CHUNK = 1 << 17  # samples worked on at a time, which then stay in the cache
LARGEST = 1e15  # of a sample, so that sums of squares fit in float32
#: How WAV, NumPy, zip and gzip files begin.
HEADERS = (b"RIFF", b"RF64", b"\x93NUMPY", b"PK\x03\x04", b"\x1f\x8b\x08\x00", b"\x1f\x8b\x08\x08")
ENDINGS = (*iq_layout.RAW, sigmf.META, *sigmf.ARCHIVES, ".npy", ".wav")

#: One capture, as a file or as complex samples (samples,). A folder stands for those in it.
Source = PathLike | Array
Sources = Source | Iterable[Source]


class Capture:
    """Complex samples from a file, from standard input ("-") or in an array (samples,).

    format: of a raw file or standard input, in place of what the name says: cu8, cs8, cs16, cu16,
        cs32, cf32 or cf64. rate: in Hz, in place of what the name or a WAV header says.
    Its `rate` and `centre` are in Hz, and `count` in samples; each is None where unknown.
    """

    def __init__(
        self, source: Source, format: str | None = None, rate: float | None = None
    ) -> None:
        self.array = complex_samples(source) if isinstance(source, np.ndarray) else None
        self.path = Path("array") if isinstance(source, np.ndarray) else as_paths([source])[0]
        self.name, self.live = str(self.path), str(self.path) == "-"
        if format is not None:
            check_choice("spectrum", "format", format, FORMATS)
        try:
            layout = self._layout(format)
        except OSError as error:
            raise unreadable(error.filename or self.path, error) from None
        if rate is not None:
            if layout.meta and layout.rate not in (None, rate):
                raise NnliteError(
                    f"{self.path}: it states a rate of {layout.rate:.0f} Hz; leave out `rate=`, "
                    "or correct core:sample_rate"
                )
            layout = layout._replace(rate=check_real("spectrum", "rate", rate, 1e-3, 1e12))
        self.layout, self.rate, self.centre = layout, layout.rate, layout.centre
        self.count = None if self.array is None else len(self.array)
        if self.array is None and not self.live and layout.file.is_file():
            size = layout.file.stat().st_size
            lengths = [size if length is None else length for _, length in layout.runs]
            self.count = sum(lengths) // (2 * layout.dtype.itemsize)

    def _layout(self, format: str | None) -> Layout:
        path, name = self.path, self.path.name.lower()
        if self.array is not None:
            return Layout(path, np.dtype("<f4"))
        if name.endswith(sigmf.META) or (name.endswith(sigmf.DATA) and not format):
            return sigmf.read(path)
        if not self.live:
            path.stat()
        if name.endswith(sigmf.ARCHIVES):
            return sigmf.read_archive(path)
        if name.endswith(".npy"):
            return iq_layout.npy_layout(path)
        if name.endswith(".wav"):
            return iq_layout.wav_layout(path)
        format = format or iq_layout.named_format(path)
        if not format:
            raise NnliteError(
                f"{path}: the type of its samples is unknown; "
                f"give `format=`, one of {', '.join(FORMATS)}"
            )
        rate, centre = iq_layout.named_tuning(path)
        return Layout(path, np.dtype(FORMATS[format]), rate=rate, centre=centre)

    def known_rate(self) -> float:
        """The sample rate in Hz, where one is needed."""
        if not self.rate:
            raise NnliteError(f"{self.name}: its sample rate is unknown; give `rate=`, in Hz")
        return self.rate

    @property
    def seconds(self) -> float:
        """The length of a file or an array."""
        return (self.count or 0) / self.known_rate()

    def blocks(self, multiple: int) -> Iterator[Array]:
        """The samples as complex64, in blocks of a multiple of `multiple`; only the last may be
        shorter. Integers are scaled to ±1. A live stream's come as soon as they arrive."""
        step, done = max(1, CHUNK // multiple) * multiple, 0
        for block in self._blocks(step, multiple):
            stop_if_abandoned()
            if self.layout.dtype.kind == "f":
                self._check(block, done)
            done += len(block)
            yield block.astype(np.complex64, copy=False)
        if done < multiple:
            raise NnliteError(
                f"{self.name}: it holds {done} samples, and one decision takes {multiple}; "
                "record for longer, or train with a smaller `samples=`"
            )

    def _check(self, block: Array, done: int) -> None:
        values = np.ascontiguousarray(block).view(block.real.dtype)
        if not -LARGEST <= values.min() <= values.max() <= LARGEST:
            bad = int(np.argmin(np.abs(values) <= LARGEST))
            raise NnliteError(
                f"{self.name}: sample {done + bad // 2} holds {values[bad]:g}; "
                "check `format=`, or remove it"
            )

    def _blocks(self, step: int, multiple: int) -> Iterator[Array]:
        if self.array is not None:
            for start in range(0, len(self.array), step):
                yield self.array[start : start + step]
            return
        dtype, pending = self.layout.dtype, b""
        width = 2 * dtype.itemsize
        chunks = self.chunks(step * width)
        for data in until_interrupt(lambda: next(chunks, b"")) if self.live else chunks:
            pending += data
            whole = len(pending) - len(pending) % (multiple * width)
            if whole:
                yield decode(pending[:whole], dtype)
                pending = pending[whole:]
        if len(pending) >= width:
            yield decode(pending[: len(pending) // width * width], dtype)

    def _open(self) -> AbstractContextManager[Any]:
        if self.layout.member:
            return sigmf.open_member(self.layout.file, self.layout.member)
        if self.live:
            widen_pipe(sys.stdin)
            return nullcontext(sys.stdin.buffer)
        return self.layout.file.open("rb")

    def chunks(self, size: int = CHUNK) -> Iterator[bytes]:
        """The bytes of the samples as they are stored, up to `size` at a time."""
        try:
            with self._open() as file:
                for start, length in self.layout.runs:
                    if start:
                        file.seek(start)
                    yield from self._run(file, size, length)
        except OSError as error:
            raise unreadable(self.layout.file, error) from None

    def _run(self, file: Any, size: int, length: int | None) -> Iterator[bytes]:
        read = file.read1 if self.live else file.read
        left = sys.maxsize if length is None else length
        data = read(min(size, left))
        if length is None and data.startswith(HEADERS):
            raise NnliteError(
                f"{self.name}: it begins with the header of a WAV, NumPy or packed file, not with "
                "raw samples; unpack it, or give it as a file named .wav or .npy"
            )
        while data:
            yield data
            left -= len(data)
            data = read(min(size, left))

    def labels(
        self, band: tuple[float, float] | None = None, options: LabelOptions | None = None
    ) -> list[tuple[int, int]]:
        """The occupied stretches as (first, end) samples, from a label file beside the capture,
        or else from those of its SigMF annotations that lie in `band`, in Hz from the centre."""
        if self.count is not None and self.array is None:
            (spans,) = labels_of([self], options)
            if spans is not None:
                rate = self.known_rate()
                return [(round(span.start * rate), round(span.end * rate)) for span in spans]
            if self.layout.meta is not None:
                return sigmf.annotated(self.path, self.layout.meta, self.count, band)
        raise NnliteError(
            f"{self.name}: it has no labels; put start and end times in {self.path.stem}.txt "
            "(empty if nothing is on the air), or use SigMF annotations"
        )


def complex_samples(samples: ArrayLike) -> Array:
    """The samples as an array, if they are complex and of shape (samples,)."""
    array = np.asarray(samples)
    if array.shape == (0,):
        return array.astype(np.complex64)
    if array.ndim != 1 or array.dtype.kind != "c":
        raise NnliteError(
            "spectrum: samples must be complex, of shape (samples,); "
            f"got {array.dtype} {array.shape}"
        )
    return array


def decode(data: bytes, dtype: np.dtype[Any]) -> Array:
    """Interleaved I and Q to complex samples. Integers are scaled to ±1."""
    if dtype == INT24:  # a low byte of zeros makes each a 32-bit integer
        triples = np.frombuffer(data, np.uint8).reshape(-1, 3)
        return decode(np.pad(triples, [(0, 0), (1, 0)]).tobytes(), np.dtype("<i4"))
    values = np.frombuffer(data, dtype)
    if dtype.kind == "f":
        return values.view(f"{dtype.str[0]}c{2 * dtype.itemsize}")
    half = 127.5 if dtype == np.uint8 else 2.0 ** (8 * dtype.itemsize - 1)
    x = values.astype(np.float32)
    if dtype.kind == "u":
        x -= half
    x *= 1 / half
    return x.view(np.complex64)


def sources(inputs: Sources) -> list[Source]:
    """Arrays and files as given, and the captures at any depth of a folder; each once."""
    single = isinstance(inputs, str | os.PathLike | np.ndarray) or not isinstance(inputs, Iterable)
    items: Any = [inputs] if single else inputs
    found: dict[Any, Source] = {}
    for item in items:
        if isinstance(item, np.ndarray):
            found[len(found)] = item
            continue
        (path,) = as_paths([item])
        for file in _captures_in(path) if path.is_dir() else [path]:
            paired = file.suffix.lower() in (sigmf.META, sigmf.DATA)
            found.setdefault(file.with_suffix(sigmf.META) if paired else file, file)
    if not found:
        raise NnliteError("spectrum: no capture was given; name a file or a folder")
    return list(found.values())


def _captures_in(folder: Path) -> list[Path]:
    """A folder's captures. A file that a SigMF description names is read through that, and the
    descriptions that `predict` wrote are passed over."""
    files = {file for file in walk(folder) if file.name.lower().endswith(ENDINGS)}
    for meta in [file for file in files if file.suffix.lower() == sigmf.META]:
        with suppress(NnliteError, OSError):  # reading it will name the fault
            files.discard(
                meta if is_own_records(meta) and files - {meta} else sigmf.read(meta).file
            )
    if not files:
        raise NnliteError(f"{folder}: it holds no IQ captures (.cu8, SigMF, ...); check the path")
    return sorted(files, key=natural_order)

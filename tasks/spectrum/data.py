"""Reading IQ captures in blocks: raw files, SigMF, .npy, standard input and arrays."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array
from nnlite.errors import check_choice, check_real
from nnlite.files import PathLike

from ..files.finding import find_files
from ..files.live import until_interrupt
from ..files.text import unreadable
from ..parallel import stop_if_abandoned
from . import sigmf
from .channel import SCALES
from .model import CHUNK
from .sigmf import Layout

FORMATS = {"cu8": "u1", "cs8": "i1", "cs16": "<i2", "cu16": "<u2", "cf32": "<f4", "cf64": "<f8"}
RAW = {f".{name}": name for name in FORMATS} | {
    ".data": "cu8", ".complex16u": "cu8", ".complex16s": "cs8", ".complex32s": "cs16",
    ".complex32u": "cu16", ".cfile": "cf32", ".complex": "cf32",
}  # fmt: skip
OTHER_FILES = (
    b"RIFF",
    b"RF64",
    b"\x93NUMPY",
    b"PK\x03\x04",
    b"\x1f\x8b\x08\x00",
    b"\x1f\x8b\x08\x08",
)
LARGEST = 1e15  # of a sample, so that sums of squares fit in float32

Source = PathLike | Array


class Capture:
    """Complex samples from a file, from standard input ("-") or in an array (samples,).

    format: of a raw file or standard input, in place of what the name says: cu8, cs8, cs16, cu16,
        cf32 or cf64. rate: in Hz, in place of what the name says.
    Its `rate` and `centre` are in Hz, and `count` in samples; each is None where unknown.
    """

    def __init__(
        self, source: Source, format: str | None = None, rate: float | None = None
    ) -> None:
        self.array = source if isinstance(source, np.ndarray) else None
        self.path = Path("array" if isinstance(source, np.ndarray) else source)
        self.name, self.live = str(self.path), str(self.path) == "-"
        if format is not None:
            check_choice("spectrum", "format", format, FORMATS)
        try:
            layout = self._layout(format)
            size = None if self.live or self.array is not None else layout.file.stat().st_size
        except OSError as error:
            raise unreadable(error.filename or self.path, error) from None
        if rate is not None and layout.meta and layout.rate not in (None, rate):
            raise NnliteError(
                f"{self.path}: it states a rate of {layout.rate:.0f} Hz; leave out --rate, "
                "or correct core:sample_rate"
            )
        if rate is not None:
            layout = layout._replace(rate=check_real("spectrum", "rate", rate, 1e-3, 1e12))
        self.layout, self.rate, self.centre = layout, layout.rate, layout.centre
        self.count = None if self.array is None else len(self.array)
        if size is not None and layout.file.is_file():
            lengths = (size - start if length is None else length for start, length in layout.runs)
            self.count = sum(length // (2 * layout.dtype.itemsize) for length in lengths)

    def _layout(self, format: str | None) -> Layout:
        path, suffix = self.path, self.path.suffix.lower()
        if self.array is not None:
            if self.array.ndim != 1 or self.array.dtype.kind != "c":
                raise NnliteError(
                    f"spectrum: an array must be complex, of shape (samples,); "
                    f"got {self.array.dtype} {self.array.shape}"
                )
            return Layout(path, np.dtype("<f4"))
        if suffix in sigmf.SUFFIXES and not (format and suffix == ".sigmf-data"):
            return sigmf.read(path)
        rate, centre = _named(path)
        if suffix == ".npy":
            return _npy(path)._replace(rate=rate, centre=centre)
        if not self.live:
            path.stat()
        if not (format := format or RAW.get(suffix)):
            raise NnliteError(
                f"{path}: the type of its samples is unknown; "
                f"give --format, one of {', '.join(FORMATS)}"
            )
        return Layout(path, np.dtype(FORMATS[format]), rate=rate, centre=centre)

    def known_rate(self) -> float:
        """The sample rate in Hz, where one is needed."""
        if not self.rate:
            raise NnliteError(f"{self.name}: its sample rate is unknown; give --rate, as in 2.4M")
        return self.rate

    def blocks(self, multiple: int) -> Iterator[Array]:
        """The samples as complex64, in blocks of a multiple of `multiple`; only the last may be
        shorter. Integers are scaled to ±1. A live stream's come as soon as they arrive."""
        step, done = max(1, CHUNK // multiple) * multiple, 0
        blocks = self._read(step, multiple) if self.array is None else (
            self.array[start : start + step] for start in range(0, len(self.array), step)
        )  # fmt: skip
        for block in blocks:
            if self.layout.dtype.kind == "f":
                self._check(block, done)
            done += len(block)
            yield block.astype(np.complex64, copy=False)
        if done < multiple:
            raise NnliteError(
                f"{self.name}: it holds {done} samples, and one decision takes {multiple}; "
                "record for longer, or train with a smaller --samples"
            )

    def _check(self, block: Array, done: int) -> None:
        values = np.ascontiguousarray(block).view(block.real.dtype)
        if not -LARGEST <= values.min() <= values.max() <= LARGEST:
            bad = int(np.argmin(np.abs(values) <= LARGEST))
            raise NnliteError(
                f"{self.name}: sample {done + bad // 2} holds {values[bad]:g}; "
                "check --format, or remove it"
            )

    def _read(self, step: int, multiple: int) -> Iterator[Array]:
        layout, pending = self.layout, b""
        width = 2 * layout.dtype.itemsize
        try:
            with nullcontext(sys.stdin.buffer) if self.live else layout.file.open("rb") as file:
                chunks = self._bytes(file, step * width)
                for data in until_interrupt(lambda: next(chunks, b"")) if self.live else chunks:
                    stop_if_abandoned()
                    pending += data
                    if whole := len(pending) - len(pending) % (multiple * width):
                        yield decode(pending[:whole], layout.dtype)
                        pending = pending[whole:]
        except OSError as error:
            raise unreadable(layout.file, error) from None
        if len(pending) >= width:
            yield decode(pending[: len(pending) // width * width], layout.dtype)

    def _bytes(self, file: Any, step: int) -> Iterator[bytes]:
        for start, length in self.layout.runs:
            if start:
                file.seek(start)
            left, first = sys.maxsize if length is None else length, length is None
            while data := file.read1(min(step, left)):
                if first and data.startswith(OTHER_FILES):
                    raise NnliteError(
                        f"{self.name}: it begins with the header of a WAV, NumPy or packed file, "
                        "not with raw samples; convert or unpack it"
                    )
                left, first = left - len(data), False
                yield data

    def labels(self) -> list[tuple[int, int]]:
        """The occupied stretches as (first, end) samples, from a label file beside the capture,
        in seconds, or else from its SigMF annotations."""
        from ..files.labels import find_labels, read_labels

        if self.count is not None and self.array is None:
            if file := find_labels([self.path])[self.path]:
                rate = self.known_rate()
                spans = read_labels(file, seconds=self.count / rate)
                return [(round(s.start * rate), round(s.end * rate)) for s in spans]
            if self.layout.meta is not None:
                return sigmf.annotated(self.path, self.layout.meta, self.count)
        raise NnliteError(
            f"{self.name}: it has no labels; put start and end times in {self.path.stem}.txt "
            "(empty if nothing is on the air), or use SigMF annotations"
        )


def decode(data: bytes, dtype: np.dtype[Any]) -> Array:
    """Interleaved I and Q to complex samples. Integers are scaled to ±1."""
    values = np.frombuffer(data, dtype)
    if dtype.kind == "f":
        return values.view(f"{dtype.str[0]}c{2 * dtype.itemsize}")
    half = 127.5 if dtype == np.uint8 else 2.0 ** (8 * dtype.itemsize - 1)
    x = values.astype(np.float32)
    if dtype.kind == "u":
        x -= half
    x *= 1 / half
    return x.view(np.complex64)


def _named(path: Path) -> tuple[float | None, float | None]:
    """The rate and centre in a name like rtl_433's g001_433.92M_250k; rtl-wmbus's 1M6 is a rate."""
    rates, centres = set(), set()
    for part in path.stem.lower().split("_"):
        if match := re.fullmatch(r"(\d{1,3})m(\d{1,6})", part):
            rates.add(float(f"{match[1]}.{match[2]}e6"))
        elif match := re.fullmatch(r"(\d{1,12}(?:[.,]\d+)?)([kmg]?)(hz|sps|)", part):
            value = float(match[1].replace(",", ".")) * SCALES[match[2]]
            if match[3] == "sps" or match[2] + match[3] == "k":
                rates.add(value)
            elif match[3] or match[2] == "m":
                centres.add(value)
    return (rates.pop() if len(rates) == 1 else None, centres.pop() if len(centres) == 1 else None)


def _npy(path: Path) -> Layout:
    try:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
        kind, offset = array.dtype.kind, array.offset
    except (ValueError, EOFError, AttributeError, SyntaxError, TypeError) as error:
        raise NnliteError(
            f"{path}: cannot read it as a NumPy array ({error}); save it again"
        ) from None
    pairs = kind in "fiu" and array.shape[1:] == (2,) and (kind == "f" or array.itemsize <= 4)
    if not (kind == "c" or pairs) or not array.flags.c_contiguous or array.real.dtype.char in "eg":
        raise NnliteError(
            f"{path}: it holds {array.dtype} {array.shape}; save complex samples, or rows of "
            "(I, Q), in C order"
        )
    return Layout(path, array.real.dtype, [(offset, array.nbytes)])


def sources(inputs: Source | Iterable[Source]) -> list[Source]:
    """Arrays and files as given, and the captures at any depth of a folder; each once."""
    found: list[Source] = []
    seen = set()
    for item in [inputs] if isinstance(inputs, str | os.PathLike | np.ndarray) else inputs:
        if isinstance(item, np.ndarray):
            found.append(item)
            continue
        for path in find_files(item, (*RAW, ".sigmf-meta", ".sigmf", ".npy"), "IQ captures"):
            paired = path.suffix.lower() in sigmf.SUFFIXES[:2]
            if (key := (path.with_suffix("") if paired else path, paired)) not in seen:
                seen.add(key)
                found.append(path)
    if not found:
        raise NnliteError("spectrum: no capture was given; name a file or a folder")
    return found


def coverage(spans: Iterable[tuple[int, int]], decisions: int, samples: int) -> Array:
    """The share of each decision that the (first, end) spans cover: (decisions,)."""
    covered, reached = np.zeros(decisions), 0
    for first, end in sorted(spans):
        first, reached = max(first, reached), max(end, first + 1, reached)
        index = np.arange(first // samples, min(-(-reached // samples), decisions))
        covered[index] += np.minimum(reached, (index + 1) * samples) - np.maximum(
            first, index * samples
        )
    return covered / samples

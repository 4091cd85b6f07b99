"""Writing results: whole or not at all, and only in place of nnlite's own earlier result.

There is one rule, `check_output`: an output replaces only a file of its own kind.

A model, a plot and exported code say inside what made them. Records cannot: the events that
`predict` found look exactly like the labels that a person made, and become labels once that person
corrects them. So records are stamped as they are written. The last digits of the file's time of
modification are set to a checksum of its content, and a file without that stamp is the user's.
"""

import csv
import io
import os
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO

from nnlite import NnliteError
from nnlite.files import PathLike, atomic

#: The kinds of output, as a message names them.
KINDS = {
    "model": "an nnlite model",
    "plot": "a plot",
    "export": "an export of nnlite's",
    "records": "nnlite's own unchanged output",
}
#: A stamp counts ticks of 100 ns, which Windows keeps too. It moves a file's time by under 0.1 s.
TICK_NS, STAMPS = 100, 10**6
CHUNK = 1 << 20


def check_output(path: PathLike, kind: str, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse an output that cannot be written, or that would replace anything but its own kind.

    `kind` is "model", "plot", "export", "records" or "folder". `inputs` are the files and folders
    that the command reads; none of them is ever replaced.
    """
    path = Path(path)
    if not path.exists():
        parent = next(folder for folder in path.absolute().parents if folder.exists())
        if not (parent.is_dir() and os.access(parent, os.W_OK)):
            raise NnliteError(f"{path}: cannot write into {parent}; choose another place")
    elif kind == "folder":
        if not path.is_dir():
            raise NnliteError(f"{path}: this is a file, and the output is a folder; name another")
    elif path.is_dir():
        raise NnliteError(f"{path}: this is a folder, and the output is a file; name another")
    elif path.is_file():  # and not a device or a pipe, which writing does not replace
        _check_replacement(path, kind, [Path(source) for source in inputs])


def _check_replacement(path: Path, kind: str, inputs: list[Path]) -> None:
    if any(source.exists() and path.samefile(source) for source in inputs):
        raise NnliteError(f"{path}: writing there would replace an input; name another file")
    if not os.access(path, os.R_OK | os.W_OK):
        raise NnliteError(f"{path}: this file is write-protected; name another")
    if _is_of_kind(path, kind):
        return
    # An empty file holds nothing to lose, unless it is the label file of a quiet recording.
    if path.stat().st_size or any(_may_label(path, source) for source in inputs):
        raise NnliteError(
            f"{path}: writing there would replace a file that is not {KINDS[kind]}; "
            "name another file, or move this one away first"
        )


def _may_label(path: Path, source: Path) -> bool:
    recordings = source.rglob("*") if source.is_dir() else [source]
    return any(path.name.startswith(each.stem) and each.name != path.name for each in recordings)


def _is_of_kind(path: Path, kind: str) -> bool:
    if kind == "records":
        return is_own_records(path)
    with path.open("rb") as file:
        start = file.read(1000)
        file.seek(max(0, path.stat().st_size - CHUNK))
        ends = start + file.read()
    if kind == "model":
        return start.startswith(b"PK") and b"nnlite.json" in ends
    if kind == "plot":
        return b"matplotlib.org" in ends
    return b"nnlite" in start and not start.startswith(b"PK")


def is_own_records(path: Path) -> bool:
    """Whether nnlite wrote this file as records, and nobody has changed it since."""
    return path.stat().st_mtime_ns // TICK_NS % STAMPS == _checksum(path) % STAMPS


def _checksum(path: Path) -> int:
    checksum = 1  # not 0, which an empty file would match on a disk that keeps whole seconds
    with path.open("rb") as file:
        for chunk in iter(lambda: file.read(CHUNK), b""):
            checksum = zlib.crc32(chunk, checksum)
    return checksum


def _stamp(path: Path, checksum: int) -> None:
    with suppress(OSError):  # the file is whole; without its stamp it is only never replaced
        status = path.stat()
        ticks = status.st_mtime_ns // TICK_NS
        ticks -= (ticks - checksum) % STAMPS
        os.utime(path, ns=(status.st_atime_ns, ticks * TICK_NS))


@contextmanager
def open_output(path: PathLike, kind: str = "records") -> Iterator[BinaryIO]:
    """Open a binary file that takes `path`'s place once it is complete, if the rule allows it."""
    path = Path(path)
    check_output(path, kind)
    with atomic(path) as file:
        yield file
    if kind == "records" and path.is_file():
        _stamp(path, _checksum(path))


def write_lines(path: PathLike, lines: Iterable[str]) -> None:
    """Write records as lines of UTF-8. If `lines` raises, an earlier file stays as it was."""
    with open_output(path) as file:
        for line in lines:
            file.write(_encoded(f"{line}\n"))


def write_log(path: PathLike, lines: Iterable[str], header: str | None = None) -> None:
    """Write the records of a live input, each to the disk as soon as `lines` gives it.

    An earlier log stays as it was until the first line arrives or the input ends.
    """
    path, lines = Path(path), iter(lines)
    check_output(path, "records")
    first = list(islice(lines, 1))
    if header is not None:
        first.insert(0, header)
    if not path.exists() or path.is_file():
        write_lines(path, [])
    checksum = 1
    try:
        with path.open("ab", buffering=0) as file:
            for line in chain(first, lines):
                data = _encoded(f"{line}\n")
                file.write(data)
                if path.is_file():
                    os.fsync(file.fileno())
                    checksum = zlib.crc32(data, checksum)
                    _stamp(path, checksum)
    except OSError as error:
        raise NnliteError(
            f"{path}: cannot write it ({error.strerror or error}); the rows so far are kept"
        ) from error


def write_together(folder: PathLike, files: Mapping[str, bytes]) -> None:
    """Write all the files before any takes its place, so that a full disk never mixes two sets."""
    with ExitStack() as stack:
        for name, content in files.items():
            file = stack.enter_context(atomic(Path(folder, name)))
            file.write(content)
            file.flush()
            os.fsync(file.fileno())


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 text that becomes the user's, such as draft labels. The caller checks `path`."""
    with atomic(path) as file:
        file.write(_encoded(text))


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")  # a file's name need not be valid UTF-8


def csv_line(values: Iterable[Any], delimiter: str = ",") -> str:
    """One row of CSV, in which None and NaN are empty cells."""
    line = io.StringIO()
    csv.writer(line, delimiter=delimiter).writerow(map(_csv_cell, values))
    return line.getvalue().removesuffix("\r\n")


def _csv_cell(value: Any) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if value is None or (not isinstance(value, str) and str(value) in ("nan", "inf", "-inf")):
        return ""
    text = str(value)
    if text.lstrip().startswith(("=", "+", "-", "@")) and text.strip("+-0123456789.,eE "):
        return f"'{text}"
    return text

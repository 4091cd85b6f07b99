"""SigMF: reading a recording's description and annotations, and writing annotations for it."""

from __future__ import annotations

import json
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

import numpy as np

from nnlite import NnliteError
from nnlite.errors import check_int, check_real

from .iq_layout import INT24, Layout
from .outputs import check_output, open_output, write_lines
from .text import MAX_TEXT_BYTES, read_text

META, DATA = ".sigmf-meta", ".sigmf-data"
ARCHIVES = (".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip")
GENERATOR = "nnlite"
EDGES = ("core:freq_lower_edge", "core:freq_upper_edge")
DATATYPE = re.compile(r"c([iu](?:8|16|32)|f32|f64)(?:_([lb])e)?")
#: What a damaged archive raises, and what a description of the wrong form does.
DAMAGED = (EOFError, tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, RuntimeError)
MALFORMED = (ValueError, LookupError, TypeError, AttributeError)


@contextmanager
def _valid(path: Path) -> Iterator[None]:
    try:
        yield
    except NnliteError:
        raise
    except (*DAMAGED, *MALFORMED) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).split("\n")[0]
        raise NnliteError(f"{path}: this is not valid SigMF ({cause}); correct it") from None


def _number(text: str) -> float:
    """Some writers give sample counts as 1024.0."""
    value = float(text)
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def _beside(path: Path, suffix: str) -> Path:
    wanted = path.with_suffix(suffix)
    alike = (file for file in path.parent.iterdir() if file.name.lower() == wanted.name.lower())
    return wanted if wanted.exists() else next(alike, wanted)


@contextmanager
def open_member(path: Path, name: str) -> Iterator[IO[bytes]]:
    """Open one file inside an archive. Nothing is unpacked to the disk."""
    with _valid(path):
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive, archive.open(name) as file:
                yield file
        else:
            with tarfile.open(path) as tar:
                member = next(member for member in tar if member.name == name)
                yield tarfile.ExFileObject(tar, member)


def _members(path: Path) -> dict[str, int]:
    """The size of each file in an archive, without hidden ones such as macOS's ._a.sigmf-meta."""
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            sizes = {member.filename: member.file_size for member in archive.infolist()}
    else:
        with tarfile.open(path) as tar:
            sizes = {member.name: member.size for member in tar if member.isfile()}
    return {name: sizes[name] for name in sizes if not PurePosixPath(name).name.startswith(".")}


def read_archive(path: Path) -> Layout:
    """The layout of an archive of one recording."""
    with _valid(path):
        sizes = _members(path)
        metas = [name for name in sizes if name.lower().endswith(META)]
        data = [name for name in sizes if name.lower().endswith(DATA)]
        if len(metas) != 1 or len(data) != 1:
            raise NnliteError(f"{path}: it must hold exactly one recording; unpack it")
        with open_member(path, metas[0]) as file:
            meta = json.loads(file.read(MAX_TEXT_BYTES), parse_float=_number)
        return _layout(path, meta, path, sizes[data[0]])._replace(member=data[0])


def read(path: Path) -> Layout:
    """The layout of NAME.sigmf-meta or NAME.sigmf-data."""
    path = _beside(path, META)
    with _valid(path):
        meta = json.loads(read_text(path), parse_float=_number)
        name = meta["global"].get("core:dataset")
        file = path.with_name(Path(name).name) if name else _beside(path, DATA)
        return _layout(path, meta, file, file.stat().st_size)


def _layout(path: Path, meta: dict[str, Any], file: Path, size: int) -> Layout:
    about, owner = meta["global"], str(path)
    match = DATATYPE.fullmatch(about["core:datatype"].lower())
    if not match or not (match[2] or match[1].endswith("8")):
        raise NnliteError(
            f"{path}: core:datatype is {about['core:datatype']!r}; it must be a complex type, "
            "such as cf32_le or cu8"
        )
    order = ">" if match[2] == "b" else "<"
    dtype = np.dtype(f"{order}{match[1][0]}{int(match[1][1:]) // 8}")
    if about.get("core:num_channels", 1) != 1:
        raise NnliteError(f"{path}: core:num_channels is not 1; save each channel on its own")

    def whole(item: dict[str, Any], key: str) -> int:
        return check_int(owner, key, item.get(key, 0), 0, 2**62)

    captures = meta.get("captures") or [{}]
    firsts = [whole(c, "core:sample_start") - whole(about, "core:offset") for c in captures[1:]]
    lengths = np.diff([0, *firsts]).tolist()
    if min(lengths, default=0) < 0:
        raise NnliteError(f"{path}: its captures are out of order; sort them by core:sample_start")
    runs, start, end = [], 0, size - whole(about, "core:trailing_bytes")
    for capture, length in zip(captures, [*lengths, size], strict=True):
        start = min(start + whole(capture, "core:header_bytes"), size)
        count = max(0, min(length * 2 * dtype.itemsize, end - start))
        runs.append((start, count))
        start += count
    rate = about.get("core:sample_rate")
    if rate is not None:
        rate = check_real(owner, "core:sample_rate", rate, ends="()")
    centres = {capture.get("core:frequency") for capture in captures}
    centre = centres.pop() if len(centres) == 1 else None
    if centre is not None:
        centre = check_real(owner, "core:frequency", centre, -np.inf)
    return Layout(file, dtype, runs, rate, centre, meta)


def annotated(
    path: Path, meta: dict[str, Any], total: int, band: tuple[float, float] | None = None
) -> list[tuple[int, int]]:
    """Each annotation's first sample and the one after its last, counted from the file's start.

    With a `band`, in Hz from the centre, those that state frequencies outside it are left out.
    """
    with _valid(path):
        origin, spans = meta["global"].get("core:offset", 0), []
        captures = meta.get("captures") or [{}]
        starts = [capture.get("core:sample_start", 0) - origin for capture in captures]
        for note in meta.get("annotations") or []:
            start = note["core:sample_start"]
            first = (
                check_int(str(path), "core:sample_start", start, origin, origin + total) - origin
            )
            segment = max(0, int(np.searchsorted(starts, first, "right")) - 1)
            rest = [*starts, total][segment + 1] - first
            count = check_int(
                str(path), "core:sample_count", note.get("core:sample_count", rest), 0
            )
            if band is None or _overlaps(note, captures[segment].get("core:frequency") or 0, band):
                spans.append((first, min(first + count, total)))
        return spans


def _overlaps(note: dict[str, Any], centre: float, band: tuple[float, float]) -> bool:
    """An annotation's edges are radio frequencies, or else, if nearer to 0, offsets."""
    if not all(edge in note for edge in EDGES):
        return True
    low, high = sorted(note[edge] for edge in EDGES)
    if abs(low + high - 2 * centre) < abs(low + high):
        low, high = low - centre, high - centre
    return bool(low < band[1] and high > band[0])


def write(
    path: Path,
    layout: Layout,
    chunks: Iterable[bytes] | None,
    spans: Sequence[tuple[int, int]],
    band: Sequence[float] | None,
) -> None:
    """Write NAME.sigmf-meta with an annotation for each (first, end) sample, within `band` (Hz).

    A SigMF recording keeps its own description and annotations, but for earlier ones of ours.
    A description can name only a plain file in its own folder. So the `chunks` of any other
    capture's samples are copied to NAME.sigmf-data; a live stream has none.
    """
    check_output(path, "records", [layout.file])
    meta = layout.meta or _description(layout)
    about = {key: value for key, value in meta["global"].items() if key != "core:dataset"}
    captures, data = meta.get("captures") or [], path.with_suffix(DATA)
    if layout.rate:
        about["core:sample_rate"] = layout.rate
    if chunks is None:
        about["core:metadata_only"] = True
    elif layout.member or layout.file.parent.resolve() != path.parent.resolve():
        with open_output(data) as file:
            file.writelines(chunks)
        captures = [dict(capture) for capture in captures]
        headers = [capture.pop("core:header_bytes", 0) for capture in captures]
        if about.pop("core:trailing_bytes", 0) or any(headers):
            about.pop("core:sha512", None)
    elif layout.file.name != data.name:
        about["core:dataset"] = layout.file.name
    with _valid(layout.file):
        notes = [n for n in meta.get("annotations") or [] if n.get("core:generator") != GENERATOR]
        for first, end in spans:
            note = {
                "core:sample_start": first + about.get("core:offset", 0),
                "core:sample_count": end - first,
                "core:label": "occupied",
                "core:generator": GENERATOR,
            }
            notes.append(note | dict(zip(EDGES, band or (), strict=False)))
        notes.sort(key=lambda note: note["core:sample_start"])
    meta = meta | {"global": about, "captures": captures, "annotations": notes}
    write_lines(path, [json.dumps(meta, indent=2)])


def _description(layout: Layout) -> dict[str, Any]:
    """The SigMF description of a capture that is no SigMF recording."""
    dtype = layout.dtype
    if dtype == INT24:
        raise NnliteError(f"{layout.file}: SigMF has no 24-bit samples; write a .csv file instead")
    order = {"|": "", "<": "_le", ">": "_be"}[dtype.str[0]]
    about: dict[str, Any] = {"core:datatype": f"c{dtype.kind}{8 * dtype.itemsize}{order}"}
    capture: dict[str, Any] = {"core:sample_start": 0}
    if layout.centre:
        capture["core:frequency"] = layout.centre
    first, length = layout.runs[0]
    if length is not None:
        capture["core:header_bytes"] = first
        about["core:trailing_bytes"] = layout.file.stat().st_size - first - length
    return {"global": about | {"core:version": "1.2.0"}, "captures": [capture]}

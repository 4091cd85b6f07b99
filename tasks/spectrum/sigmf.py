"""SigMF: reading a recording's description, and writing annotations for it."""

from __future__ import annotations

import json
import re
import tarfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nnlite import NnliteError
from nnlite.errors import check_int, check_real

from ..files.outputs import write_text
from ..files.text import read_text
from ..report import to_json

SUFFIXES = (".sigmf-meta", ".sigmf-data", ".sigmf")
GENERATOR = "nnlite"


class Layout(NamedTuple):
    """Where complex samples lie, as pairs of `dtype`, and what is known of them."""

    file: Path
    dtype: np.dtype[Any]
    runs: Sequence[tuple[int, int | None]] = ((0, None),)  #: (first byte, bytes or None for all)
    rate: float | None = None
    centre: float | None = None
    meta: dict[str, Any] | None = None  #: a SigMF recording's own


@contextmanager
def _valid(path: Path) -> Iterator[None]:
    try:
        yield
    except NnliteError:
        raise
    except (
        ValueError, LookupError, TypeError, AttributeError, RecursionError, EOFError,
        tarfile.TarError,
    ) as error:  # fmt: skip
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise NnliteError(f"{path}: this is not valid SigMF ({cause}); correct it") from None


def _number(text: str) -> float:
    """Some writers give sample counts as 1024.0."""
    value = float(text)
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def _beside(path: Path, suffix: str) -> Path:
    wanted = path.with_suffix(suffix)
    alike = (file for file in path.parent.iterdir() if file.name.lower() == wanted.name.lower())
    return wanted if wanted.exists() else next(alike, wanted)


def read(path: Path) -> Layout:
    """The layout of NAME.sigmf-meta, NAME.sigmf-data or the archive NAME.sigmf."""
    if path.suffix.lower() != ".sigmf":
        path = _beside(path, ".sigmf-meta")
        with _valid(path):
            meta = json.loads(read_text(path), parse_float=_number)
            name = meta["global"].get("core:dataset")
            file = path.with_name(Path(name).name) if name else _beside(path, ".sigmf-data")
            return _layout(path, meta, file, 0, file.stat().st_size)
    with _valid(path), tarfile.open(path, "r:") as archive:
        members = [m for m in archive if m.isfile() and not Path(m.name).name.startswith(".")]
        metas, data = ([m for m in members if m.name.endswith(end)] for end in SUFFIXES[:2])
        if len(metas) != 1 or len(data) != 1 or not (text := archive.extractfile(metas[0])):
            raise NnliteError(f"{path}: it must hold exactly one recording; unpack it with tar")
        return _layout(
            path, json.load(text, parse_float=_number), path, data[0].offset_data, data[0].size
        )


def _layout(path: Path, meta: dict[str, Any], file: Path, start: int, size: int) -> Layout:
    about, owner = meta["global"], str(path)
    name = about["core:datatype"]
    match = re.fullmatch(
        r"c(?:([iu])(8)(?:_[lb]e)?|(?!f16)([fiu])(16|32|(?<=f)64)_([lb])e)", name.lower()
    )
    if not match:
        raise NnliteError(
            f"{path}: core:datatype is {name!r}; it must be a complex type, such as cf32_le or cu8"
        )
    kind, bits = match[1] or match[3], int(match[2] or match[4])
    dtype = np.dtype(f"{'>' if match[5] == 'b' else '<'}{kind}{bits // 8}")
    if about.get("core:num_channels", 1) != 1:
        raise NnliteError(f"{path}: core:num_channels is not 1; save each channel on its own")

    def whole(item: dict[str, Any], key: str) -> int:
        return check_int(owner, key, item.get(key, 0), 0, 2**62)

    end = start + size - whole(about, "core:trailing_bytes")
    captures = meta.get("captures") or [{}]
    firsts = [whole(c, "core:sample_start") - whole(about, "core:offset") for c in captures[1:]]
    lengths = np.diff([0, *firsts]).tolist()
    if min(lengths, default=0) < 0:
        raise NnliteError(f"{path}: its captures are out of order; sort them by core:sample_start")
    runs = []
    for capture, length in zip(captures, [*lengths, size], strict=True):
        start += whole(capture, "core:header_bytes")
        runs.append((min(start, size + end), count := max(0, min(length * bits // 4, end - start))))
        start += count
    rate = about.get("core:sample_rate")
    centres = {capture.get("core:frequency") for capture in captures}
    centre = centres.pop() if len(centres) == 1 else None
    return Layout(
        file, dtype, runs,
        None if rate is None else check_real(owner, "core:sample_rate", rate, ends="()"),
        None if centre is None else check_real(owner, "core:frequency", centre, -np.inf),
        meta,
    )  # fmt: skip


def annotated(path: Path, meta: dict[str, Any], total: int) -> list[tuple[int, int]]:
    """Each annotation's first sample and the one after its last, counted from the file's start."""
    with _valid(path):
        origin, spans = meta["global"].get("core:offset", 0), []
        ends = [c.get("core:sample_start", 0) - origin for c in meta.get("captures") or []]
        for note in meta.get("annotations") or []:
            first = (
                check_int(
                    str(path),
                    "core:sample_start",
                    note["core:sample_start"],
                    origin,
                    origin + total,
                )
                - origin
            )
            rest = min([end for end in ends if end > first], default=total) - first
            count = check_int(
                str(path), "core:sample_count", note.get("core:sample_count", rest), 0
            )
            spans.append((first, min(first + count, total)))
        return spans


def write(
    path: Path, layout: Layout, spans: Sequence[tuple[int, int]], band: Sequence[float] | None
) -> None:
    """Write NAME.sigmf-meta with an annotation for each (first, end) sample.

    A SigMF recording keeps its own description and annotations, but for earlier ones of ours.
    `band` is the channel's edges in Hz.
    """
    dtype = layout.dtype
    order = "" if dtype.itemsize == 1 else "_be" if dtype.str[0] == ">" else "_le"
    capture: dict[str, Any] = {"core:sample_start": 0}
    capture |= {"core:frequency": layout.centre} if layout.centre else {}
    capture |= {"core:header_bytes": layout.runs[0][0]} if layout.runs[0][0] else {}
    meta = layout.meta or {
        "global": {
            "core:datatype": f"c{dtype.kind}{8 * dtype.itemsize}{order}",
            "core:version": "1.2.0",
        },
        "captures": [capture],
    }
    about = meta["global"] | ({"core:sample_rate": layout.rate} if layout.rate else {})
    if layout.file.name not in (f"{path.stem}.sigmf-data", "-") and layout.file.suffix != ".sigmf":
        about["core:dataset"] = layout.file.name
    edges = dict(zip(("core:freq_lower_edge", "core:freq_upper_edge"), band or (), strict=False))
    with _valid(layout.file):
        notes = [n for n in meta.get("annotations") or [] if n.get("core:generator") != GENERATOR]
        notes += [
            {
                "core:sample_start": first + about.get("core:offset", 0),
                "core:sample_count": end - first,
                "core:label": "occupied",
                "core:generator": GENERATOR,
                **edges,
            }
            for first, end in spans
        ]
        notes.sort(key=lambda note: note["core:sample_start"])
    write_text(path, to_json(meta | {"global": about, "annotations": notes}, indent=2) + "\n")

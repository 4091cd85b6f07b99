"""Clips cut out of recordings. Each carries a comment that says where it came from."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nnlite.arrays import Array
from nnlite.files import PathLike

from .audio import Recording, fingerprint, write_wav

KEPT_SUBTYPES = ("PCM_24", "PCM_32", "FLOAT")
COMMENT = re.compile(rb"Cut by nnlite from recording (\w+), ([\d.]+) to ([\d.]+) s")
STRETCH_IN_NAME = re.compile(r"(.*)_(\d+\.\d{3})-(\d+\.\d{3})", re.DOTALL)


class Origin(NamedTuple):
    """The `fingerprint` of a clip's recording, and the stretch of it in seconds."""

    recording: str
    start: float
    end: float


def origin_of(path: Path) -> Origin | None:
    """Where a clip came from; None for a file that nnlite did not cut."""
    if path.suffix != ".wav" or not path.is_file():
        return None
    try:
        with path.open("rb") as file:
            comment = COMMENT.search(file.read(512))
    except OSError:
        return None  # whoever reads its samples will say why not
    if comment is None:
        return None
    return Origin(comment[1].decode(), float(comment[2]), float(comment[3]))


def cut_clips(
    recording: Recording, folder: PathLike, stretches: Iterable[tuple[float, float]]
) -> list[Path]:
    """Write each (start, end), in seconds, into `folder` as a WAV with the recording's own rate
    and channels. Returns the clips' paths. The recording is read once."""
    stretches = list(stretches)
    subtype = recording.subtype if recording.subtype in KEPT_SUBTYPES else "PCM_16"
    paths, source = {}, fingerprint(recording.path)
    for (start, end), samples in _excerpts(recording, sorted(set(stretches))):
        origin = Origin(source, round(start, 3), round(end, 3))
        comment = f"Cut by nnlite from recording {origin.recording}, {start:.3f} to {end:.3f} s"
        paths[start, end] = _free_path(Path(folder), recording.path.stem, origin)
        write_wav(paths[start, end], samples, recording.rate, subtype, comment)
    return [paths[stretch] for stretch in stretches]


def _excerpts(
    recording: Recording, stretches: list[tuple[float, float]]
) -> Iterator[tuple[tuple[float, float], Array]]:
    """Each of the sorted `stretches` with its samples (frames, channels)."""
    blocks = recording.raw_blocks()
    held: list[tuple[int, Array]] = []  # blocks, each after the number of its first frame
    read = 0
    for start, end in stretches:
        first, last = round(start * recording.rate), round(end * recording.rate)
        while read < last or not held:
            block = next(blocks, None)
            if block is None:
                break
            held = [(at, kept) for at, kept in held if at + len(kept) > first] + [(read, block)]
            read += len(block)
        pieces = [block[max(0, first - at) : max(0, last - at)] for at, block in held]
        yield (start, end), np.concatenate(pieces)


def _free_path(folder: Path, stem: str, origin: Origin) -> Path:
    """NAME_START-END.wav, or NAME_2_START-END.wav and so on if another sound has that name."""
    stretch = f"{origin.start:09.3f}-{origin.end:09.3f}"
    path, number = folder / f"{stem}_{stretch}.wav", 1
    while (path.exists() or path.with_suffix(".txt").exists()) and origin_of(path) != origin:
        number += 1
        path = folder / f"{stem}_{number}_{stretch}.wav"
    return path


class CutClips:
    """The clips that a folder already holds."""

    def __init__(self, folder: PathLike) -> None:
        self._stretches: dict[str, set[tuple[float, float]]] = {}
        for stem in {file.stem for file in Path(folder).glob("*")}:
            origin = origin_of(Path(folder, f"{stem}.wav"))
            named = STRETCH_IN_NAME.fullmatch(stem)
            if origin is None and named:  # an editor dropped the comment, or only labels are left
                origin = Origin(named[1], float(named[2]), float(named[3]))
            if origin:
                self._stretches.setdefault(origin.recording, set()).add((origin.start, origin.end))

    def of(self, recording: Recording) -> list[tuple[float, float]]:
        """The stretches of a recording, (start, end) in seconds, that have been cut."""
        by_comment = self._stretches.get(fingerprint(recording.path), set())
        by_name = self._stretches.get(recording.path.stem, set())
        return sorted(by_comment | by_name)

"""Clips cut out of recordings. Each carries a comment that says where it came from."""

import re
from pathlib import Path
from typing import NamedTuple

from nnlite.files import PathLike

from .audio import Recording, write_wav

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


def cut_clip(recording: Recording, folder: PathLike, start: float, end: float) -> Path:
    """Write the stretch from `start` to `end` seconds into `folder`, and return the clip's path.

    It is NAME_START-END.wav, or NAME_2_START-END.wav and so on if another file has that name.
    """
    origin = Origin(recording.fingerprint, round(start, 3), round(end, 3))
    stretch = f"{start:09.3f}-{end:09.3f}"
    path, number = Path(folder, f"{recording.path.stem}_{stretch}.wav"), 1
    while (path.exists() or path.with_suffix(".txt").exists()) and origin_of(path) != origin:
        number += 1
        path = Path(folder, f"{recording.path.stem}_{number}_{stretch}.wav")
    samples, subtype = recording.excerpt(start, end)
    comment = f"Cut by nnlite from recording {origin.recording}, {start:.3f} to {end:.3f} s"
    write_wav(path, samples, recording.rate, subtype, comment)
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
        by_comment = self._stretches.get(recording.fingerprint, set())
        by_name = self._stretches.get(recording.path.stem, set())
        return sorted(by_comment | by_name)

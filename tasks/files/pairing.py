"""Which label file belongs to which recording, by their names."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path, PureWindowsPath
from unicodedata import normalize

from .finding import walk
from .outputs import is_own_records

LABEL_SUFFIXES = (".txt", ".json", ".csv", ".tsv", ".textgrid", ".ann", ".xlsx")
#: Files of labelling tools that cannot be read, and must not be overlooked.
OTHER_LABELS = (".aup", ".aup3", ".srt", ".vtt", ".eaf", ".lab", ".mat", ".xml", ".xls", ".ods")
#: What tools and people add to a recording's name: NAME_annotations.csv is DAS's,
#: NAME.Table.1.selections.txt Raven's and NAME.BirdNET.results.csv BirdNET's.
WORD = "annot(ations?)?|labels?|track|selections?|table|events|segments|audacity|raven|birdnet|txt"
ADDITION = re.compile(rf"([._ -]+({WORD}))+|\.(?!\d).*\b({WORD})\b.*")


def label_files(recordings: Sequence[Path], folders: Iterable[Path]) -> list[Path]:
    """The files that may hold labels: beside the recordings, and at any depth of `folders`."""
    files = {file for folder in folders if folder.is_dir() for file in walk(folder)}
    for folder in {path.parent for path in recordings if path.parent.is_dir()}:
        files.update(folder.iterdir())
    return sorted(
        file
        for file in files - set(recordings)
        if file.suffix.lower() in LABEL_SUFFIXES and not file.name.startswith((".", "~$"))
        if file.is_file()
    )


class Names:
    """Finds recordings by the names that label files, and cells in them, give."""

    def __init__(self, recordings: Iterable[Path]) -> None:
        self._by_name: defaultdict[str, list[Path]] = defaultdict(list)
        for path in dict.fromkeys(recordings):
            for name in {_folded(path.name), _folded(path.stem)}:
                self._by_name[name].append(path)

    def in_file_name(self, file: Path) -> list[Path]:
        """The recordings that a label file is named after."""
        stem = _folded(file.stem)
        for cut in reversed(range(1, len(stem) + 1)):
            found = self._by_name.get(stem[:cut])
            if found and (cut == len(stem) or ADDITION.fullmatch(stem, cut)):
                beside = [path for path in found if path.parent == file.parent]
                exact = [path for path in beside if file.name.startswith(path.stem)]
                return exact or beside or _nearest(found, file)
        return []

    def in_cells(self, cells: Iterable[str], table: Path) -> dict[str, list[Path]]:
        """The recordings that each cell of `table` may mean; it may be a path on another computer.

        In a table that has rows for the folder A, B/x.wav does not mean A/x.wav.
        """
        paths = {cell: Path(*PureWindowsPath(cell).parts) for cell in cells}
        folders = {named.parent.name for named in paths.values()} - {""}
        meant = {}
        for cell, named in paths.items():
            found = self._by_name[_folded(named.name)] or self._by_name[_folded(named.stem)]
            others = folders - {named.parent.name} if named.parent.name else set()
            found = [path for path in found if path.parent.name not in others]
            relative = [path for path in found if path.parent == (table.parent / named).parent]
            meant[cell] = relative or _nearest(found, named)
        return meant


def _folded(name: str) -> str:
    return normalize("NFC", name).casefold()  # macOS stores accents apart from their letters


def _nearest(recordings: list[Path], file: Path) -> list[Path]:
    """Those that share most folder names with `file`: labels/A/x.txt goes with audio/A/x.wav."""
    shared = {path: len(set(path.parent.parts) & set(file.parent.parts)) for path in recordings}
    most = max(shared.values(), default=0)
    return [path for path in recordings if shared[path] == most]


def paired_files(recordings: Sequence[Path], files: Iterable[Path]) -> dict[Path, list[Path]]:
    """For each recording, the likeliest of `files` that are named after it.

    A person's file goes before nnlite's own output, and one beside the recording before one in
    another folder.
    """

    @cache
    def recordings_in(folder: Path) -> set[str]:
        return {file.stem for file in _other_files(folder)}

    names = Names(recordings)
    ranks: dict[Path, dict[Path, tuple[bool, ...]]] = {path: {} for path in recordings}
    for file in files:
        found = names.in_file_name(file)
        for path in found:
            beside = path.parent == file.parent
            if beside or (len(found) == 1 and path.stem not in recordings_in(file.parent)):
                ranks[path][file] = (not is_own_records(file), beside)
    return {
        path: [file for file in rank if rank[file] == max(rank.values())]
        for path, rank in ranks.items()
    }


def unpaired_files(recordings: Sequence[Path], files: Sequence[Path]) -> list[Path]:
    """Those of `files` that are named after no one recording, of these or in their own folder."""
    names = Names(recordings)
    neighbours = cache(lambda folder: Names(_other_files(folder)))
    return [
        file
        for file in files
        if len(names.in_file_name(file)) != 1 and not neighbours(file.parent).in_file_name(file)
    ]


def unreadable_labels(recording: Path) -> list[Path]:
    """The files beside a recording that are named after it, and are of the OTHER_LABELS."""
    files = [file for file in _other_files(recording.parent) if file.suffix.lower() in OTHER_LABELS]
    return [file for file in sorted(files) if Names([recording]).in_file_name(file)]


def _other_files(folder: Path) -> list[Path]:
    """A folder's files that cannot hold labels, and so may be recordings."""
    files = (file for file in folder.iterdir() if file.suffix and file.is_file())
    return [file for file in files if file.suffix.lower() not in LABEL_SUFFIXES]

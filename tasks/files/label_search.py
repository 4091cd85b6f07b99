"""Finding each recording's labels, and saying what became of every file that may hold some."""

from collections import defaultdict
from functools import cache, partial
from pathlib import Path

from nnlite import NnliteError
from nnlite.files import PathLike

from .. import progress
from .entries import Entry, LabelOptions
from .finding import Inputs, as_paths
from .label_formats import is_label_file, read_entries
from .outputs import is_own_records
from .pairing import Names, label_files, paired_files, unpaired_files, unreadable_labels
from .tables import TABLES

STRAY = "these labels are not used, as they name no recording"
PASSED_OVER = "its rows are not used for the recordings that have label files of their own"


class Search:
    """Gives the files that may hold labels to the recordings."""

    def __init__(self, paths: list[Path], options: LabelOptions, inputs: Inputs) -> None:
        self._read = cache(partial(read_entries, options=options))
        self._is_labels = partial(is_label_file, options=options)
        self._names = Names(paths)
        #: Each recording's entries, by label file.
        self.found: dict[Path, dict[Path, list[Entry]]] = {path: {} for path in paths}
        #: What the user should know, and of which files.
        self.remarks: defaultdict[str, list[Path]] = defaultdict(list)
        self._tables: set[Path] = set()  # files whose rows may name recordings
        self._unread: list[Path] = []  # files that do not look like labels

        files = _candidates(paths, options.labels, inputs)
        is_given = options.labels is not None and files == [Path(options.labels)]
        paired = {paths[0]: files} if is_given and len(paths) == 1 else paired_files(paths, files)
        for path, own_files in paired.items():
            self._add_own(path, own_files)
        for file in unpaired_files(paths, files):
            if not is_given and is_own_records(file):
                continue  # what a model found is nobody's labels
            if is_given or self._is_labels(file):
                self._tables.add(file)
            else:
                self._unread.append(file)
        self._add_tables()
        for file in sorted({file for files in self.found.values() for file in files}):
            for remark in {entry.remark for entry in self._read(file)} - {""}:
                self.remarks[remark].append(file)
            if is_own_records(file):
                self.remarks["these labels are nnlite's own output, uncorrected"].append(file)

    def _add_own(self, path: Path, files: list[Path]) -> None:
        """A file that is named after a recording may still name others in its rows."""
        labels = files
        if len(files) > 1:  # notes, or a recorder's settings, may have its name too
            labels = list(filter(self._is_labels, files)) or files
        for file in files:
            if file not in labels:
                self.remarks["not read, as it does not look like labels"].append(file)
                continue
            meant = self._names.in_cells({entry.file for entry in self._read(file)}, file)
            if len(meant) < 2 and all(not each or path in each for each in meant.values()):
                self.found[path][file] = self._read(file)  # it may have been renamed since
            else:
                self._tables.add(file)

    def _add_tables(self) -> None:
        """A recording's own labels go before its rows in a table. An empty file does not."""
        labelled = {path for path, files in self.found.items() if any(files.values())}
        for file in sorted(self._tables):
            try:
                rows = self._by_recording(file)
            except NnliteError:
                if all(self.found.values()):
                    continue  # no recording needs it, so it may be a table of something else
                raise
            for path in rows.keys() - labelled:
                self.found[path][file] = rows[path]
            if any(file not in self.found[path] for path in rows):
                self.remarks[PASSED_OVER].append(file)

    def _by_recording(self, file: Path) -> dict[Path, list[Entry]]:
        """A table's entries by the recording that they name."""
        entries, rows = self._read(file), defaultdict(list)
        meant = self._names.in_cells({entry.file for entry in entries}, file)
        for entry in entries:
            where, found = f"{file}, {entry.place}", meant[entry.file]
            if len(found) > 1:
                raise NnliteError(
                    f"{where}: {entry.file!r} could be {found[0]} or {found[1]}; "
                    "write its folder too"
                )
            if not entry.file and any(meant.values()):
                raise NnliteError(f"{where}: it names no recording, as other rows do; add one")
            if found:
                rows[found[0]].append(entry)
        unknown = [name for name, found in meant.items() if not found]
        if rows and unknown:
            absent = progress.counted(len(unknown), "recording")
            remark = f"{absent} that it names cannot be found, such as {min(unknown)}"
            self.remarks[remark].append(file)
        elif unknown:
            self.remarks[STRAY].append(file)
        return rows

    def report(self, refusal: str | None) -> None:
        """Give the remarks. With a `refusal`, a recording without labels is an error."""
        missing = [path for path, files in self.found.items() if not files]
        if missing:
            self._report_missing(missing, refusal)
        for remark, (file, *others) in self.remarks.items():
            more = f" and {len(others)} more" if others else ""
            progress.warn(f"{file}{more}: {remark}")

    def _report_missing(self, missing: list[Path], refusal: str | None) -> None:
        """Labels that are there but were not paired come first, so that nobody discards them."""
        problem = f"{missing[0]}: it has no label file"
        if len(missing) > 1:
            problem += f" (nor do {len(missing) - 1} more)"
        advice = self._overlooked(missing[0])
        if refusal is not None:
            advice = advice or f"Add {missing[0].stem}.txt, {refusal}"
            raise NnliteError(f"{problem}. {advice}")
        none_labelled = len(missing) == len(self.found)
        if not advice or (none_labelled and len({path.parent for path in missing}) > 1):
            return  # their folders may be their classes
        if none_labelled and STRAY in self.remarks:
            raise NnliteError(f"{problem}. {advice}")
        progress.warn(f"{problem}. {advice}")

    def _overlooked(self, path: Path) -> str:
        """Advice on a file that may hold the labels which this recording lacks, or ""."""
        if STRAY in self.remarks:
            file = self.remarks[STRAY][0]
            return (
                f"The labels in {file} name no recording: name that file after its recording, as "
                f"in {path.stem}{file.suffix}, or list each row's recording in a column, and give "
                "`file_column=NAME`"
            )
        others = unreadable_labels(path)
        if others:
            return f"If {others[0]} holds the labels, export them as text, to {path.stem}.txt"
        for file in self._unread:
            if file.suffix.lower() in TABLES:
                return (
                    f"If {file} holds the labels, its header was not understood: give "
                    "`start_column=NAME`, `end_column=NAME` and `file_column=NAME`. If not, add "
                    f"{path.stem}.txt"
                )
        return ""


def _candidates(recordings: list[Path], chosen: PathLike | None, inputs: Inputs) -> list[Path]:
    """The files that may hold labels: all near the recordings, or those that are `chosen`.

    In a chosen name, * stands for a recording's name.
    """
    if chosen is None:
        return label_files(recordings, as_paths(inputs))
    if Path(chosen).is_dir():
        return label_files([], [Path(chosen)])
    if "*" in str(chosen):
        names = {str(chosen).replace("*", path.stem) for path in recordings}
        return [file for file in label_files(recordings, as_paths(inputs)) if file.name in names]
    return [Path(chosen)]

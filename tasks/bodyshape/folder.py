"""The folder for `train`'s report, which replaces an earlier report and nothing else."""

import os
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from nnlite import NnliteError

from ..common.output import protect
from ..common.report import Report

TITLE = "# Body-shape types in "
FILES = (
    "report.md", "results.json", "types.png", "dendrogram.png", "confusion.png", "training.png",
)  # fmt: skip


def check_folder(folder: Path, others: Sequence[Path]) -> None:
    """Refuse a folder where the report would replace a user's file, or one of the `others` that
    the command reads or writes."""
    protect(folder, [], folder=True)
    paths = [folder / name for name in FILES]
    taken = {path.resolve() for path in (folder, *paths)}
    clashes = [path for path in others if path.resolve() in taken]
    if not (paths[0].is_file() and paths[0].read_bytes().startswith(TITLE.encode())):
        clashes += filter(Path.exists, paths)
    if clashes:
        raise NnliteError(
            f"{clashes[0]}: the report would replace it; name another folder with --report"
        )


def save_whole(report: Report, folder: Path) -> None:
    """Write all the files before any takes its place, so that two reports are never mixed."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(".part", ".nnlite-", folder) as scratch:
        report.save(scratch)
        for name in FILES:
            if (new := Path(scratch, name)).exists():
                os.replace(new, folder / name)
            else:
                (folder / name).unlink(missing_ok=True)

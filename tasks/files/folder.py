"""A report's folder, in which a report replaces an earlier one and nothing else."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from nnlite import NnliteError
from nnlite.files import PathLike

from .outputs import write_together

MARK = "<!-- Written by nnlite. -->"
TEXT, DATA = "report.md", "results.json"


def check_folder(
    folder: PathLike, others: Iterable[PathLike] = (), names: Iterable[str] = ()
) -> set[str]:
    """Refuse a folder where a report would replace a user's file, or one of the `others` that the
    command reads or writes. Returns the names of an earlier report's files.

    `names` are the report's pictures. Before they are known, any picture might be in the way.
    """
    folder, earlier = Path(folder), set()
    text = (folder / TEXT).read_text("utf-8", "replace") if (folder / TEXT).is_file() else ""
    if text.rstrip().endswith(MARK):
        earlier = {TEXT, DATA, *re.findall(r"^!\[.*\]\((\w[\w -]*\.png)\)$", text, re.MULTILINE)}
    pictures = list(names) or ([] if earlier else [path.name for path in folder.glob("*.png")])
    paths = [folder / name for name in (TEXT, DATA, *pictures)]
    taken = {path.resolve() for path in (folder, *paths)}
    clashes = [path for path in map(Path, others) if path.resolve() in taken and not path.is_dir()]
    clashes += [path for path in paths if path.exists() and path.name not in earlier]
    if clashes:
        raise NnliteError(f"{clashes[0]}: the report would replace it; name an empty folder")
    return earlier


def write_folder(folder: PathLike, text: str, files: Mapping[str, bytes]) -> None:
    """Write report.md and the other files in place of an earlier report."""
    earlier = check_folder(folder, names=files)
    files = {**files, TEXT: f"{text}\n\n{MARK}\n".encode(errors="surrogateescape")}
    write_together(folder, files)
    for name in earlier - set(files):
        Path(folder, name).unlink(missing_ok=True)

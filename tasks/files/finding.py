"""The files that a command's inputs name, in the order in which a person counts them."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from nnlite import NnliteError
from nnlite.files import PathLike

from .text import class_key, natural_key

#: Folders that divide a data set, and are no classes.
SPLIT = re.compile(r"(train|test)(ing)?|val(id|idation)?|dev|eval(uation)?")
FOLD = re.compile(r"fold ?\d+")
#: One file or folder, or several.
Inputs = PathLike | Iterable[PathLike]


def as_paths(inputs: Inputs) -> list[Path]:
    """One path or several, as a list."""
    if isinstance(inputs, str | bytes | Mapping) or not isinstance(inputs, Iterable):
        items: list[Any] = [inputs]
    else:
        items = list(inputs)
    for item in items:
        if not isinstance(item, str | os.PathLike):
            raise NnliteError(
                f"inputs must be paths of files or folders; got {type(item).__name__}"
            )
    return [Path(item) for item in items]


def natural_order(path: PathLike) -> list[list[str | int]]:
    """A key for sorting paths by the `natural_key` of each folder and of the name."""
    return [natural_key(part) for part in Path(path).with_suffix("").parts]


def find_files(inputs: Inputs, suffixes: Sequence[str], kind: str) -> list[Path]:
    """Files as they are named, and those with one of `suffixes` at any depth of a named folder.

    A folder's files come in natural order, and none that is also named, or found by another way.
    `kind` names what is sought, for the error.
    """
    found, named = [], as_paths(inputs)
    seen = {os.path.realpath(path) for path in named}
    for path in named:
        if not path.is_dir():
            found.append(path)
            continue
        inside = [file for file in walk(path) if file.suffix.lower() in suffixes]
        if not inside:
            raise NnliteError(
                f"{path}: it holds no {kind} ({', '.join(suffixes[:4])}, ...); check the path"
            )
        new: dict[str, Path] = {}
        for file in sorted(inside, key=Path.is_symlink):  # a file goes before a link to it
            new.setdefault(os.path.realpath(file), file)
        found += sorted((new[real] for real in new if real not in seen), key=natural_order)
        seen.update(new)
    return found


def walk(folder: Path, seen: set[Path] | None = None) -> Iterator[Path]:
    """The files at any depth of a folder, without hidden ones such as .DS_Store and ._a.wav.

    Links to folders are followed, each once.
    """
    seen = set() if seen is None else seen
    if folder.resolve() in seen:
        return
    seen.add(folder.resolve())
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "__MACOSX")):
            continue
        if path.is_dir():
            yield from walk(path, seen)
        else:
            yield path


def class_depth(root: Path, places: Sequence[tuple[str, ...]], known: set[str]) -> int:
    """How many folders down the classes are: where the most are known, or else where the paths
    first differ by more than a fold. `places` has each file's folders below `root`, and `known`
    the `class_key` of each known class."""
    levels = [{class_key(name) for name in names} for names in zip(*places, strict=False)]
    recognised = [len(names & known) for names in levels]
    if any(recognised):
        return recognised.index(max(recognised))
    for depth, names in enumerate(levels[:-1]):
        if len(names) > 1 and all(map(SPLIT.fullmatch, names)):
            raise NnliteError(
                f"{root}: it is divided into {' and '.join(sorted(names))}; give one of those"
            )
        if len(names) > 1 and not all(map(FOLD.fullmatch, names)):
            return depth
    return max(len(levels) - 1, 0)

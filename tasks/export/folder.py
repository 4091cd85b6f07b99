"""An export's folder: the C under the model's name, and what makes it a library for each tool."""

from __future__ import annotations

import re
from importlib.resources import files
from pathlib import Path

from nnlite import NnliteError

from ..files.outputs import write_together
from .code import Code, generated

MARK = "Written by nnlite export"
#: The first line of each kind of file. Other kinds have comments that begin with #.
MARK_LINES = {
    **dict.fromkeys((".c", ".h", ".ino"), f"/* {MARK}. */\n"),
    ".md": f"<!-- {MARK}. -->\n",
    ".json": "",  # which has no comments, so the mark is in its description
}
#: Each file, and its template. FAMILY is "detector" or "network", and `model` is the name.
TEMPLATES = {
    "model.c": "FAMILY.c",
    "model.h": "FAMILY.h",
    "README.md": "FAMILY.md",
    "Makefile": "Makefile",
    "extras/check.c": "check.c",
    "extras/predict.c": "FAMILY_predict.c",
    "extras/startup.c": "startup.c",
    "CMakeLists.txt": "CMakeLists.txt",
    "idf_component.yml": "idf_component.yml",
    "library.json": "library.json",
    "library.properties": "library.properties",
    "examples/Serial_@NAME@/Serial_@NAME@.ino": "FAMILY.ino",
    "zephyr/CMakeLists.txt": "zephyr_CMakeLists.txt",
    "zephyr/Kconfig": "zephyr_Kconfig",
    "zephyr/module.yml": "zephyr_module.yml",
}
DETECTOR_TEMPLATES = {"extras/measure.c": "measure.c", "extras/counter.h": "counter.h"}
#: Programs with a `main`, which an earlier export may have left among the sources.
PROGRAMS = ("check.c", "predict.c")
#: Names whose header would hide one of the runtime's, of C's or of Arduino's.
TAKEN = re.compile(
    r"nnl(_.*)?|predict|check|std.*|arduino|assert|alloca|ctype|endian|errno|fcntl|features|float"
    r"|inttypes|io|limits|locale|malloc|math|memory|sched|signal|strings?|time|unistd|wchar",
    re.IGNORECASE,
)
LONGEST_NAME = 60


def c_name(text: str) -> str:
    """A name for C from a file's name."""
    name = re.sub(r"[^A-Za-z0-9]+", "_", text).strip("_")
    if not name[:1].isalpha() or TAKEN.fullmatch(name):
        name = f"model_{name}".rstrip("_")
    return name[:LONGEST_NAME]


def is_free_name(name: str) -> bool:
    """Whether an export can have this name."""
    is_c = re.fullmatch(rf"[A-Za-z]\w{{0,{LONGEST_NAME}}}", name, re.ASCII)
    return bool(is_c) and not TAKEN.fullmatch(name)


def contents(code: Code, name: str, costs: str, check_data: str) -> dict[str, str]:
    """The text of every file, by its path in the folder."""
    family = "detector" if code.plan else "network"
    words = {
        "model": name,
        "MODEL": name.upper(),
        "@NAME@": name,
        "@UPPER@": name.upper(),
        "@MARK@": MARK,
        "@NEEDS_LIBM@": "n" if code.int8 else "y",  # CMake and Kconfig both read these
    }

    def filled_in(text: str) -> str:
        placeholder = r"\bmodel(?=_|\.[ch]\b)|\bMODEL(?=_)|@[A-Z_]+@"
        return re.sub(placeholder, lambda found: words[found[0]], text)

    def template(file: str) -> str:
        path = files(__package__) / "templates" / file.replace("FAMILY", family)
        return filled_in(path.read_text(encoding="utf-8"))

    templates = TEMPLATES | DETECTOR_TEMPLATES if code.plan else TEMPLATES
    texts = {filled_in(path): template(file) for path, file in templates.items()}
    texts["README.md"] += f"{template('building.md')}## What it needs\n\n{costs}\n"
    texts["extras/check_data.h"] = check_data
    return texts | generated(code, name)


def write(folder: Path, texts: dict[str, str]) -> None:
    """Write all the files or none, and only in place of an export's."""
    for path in (folder / file for file in texts):
        if path.exists() and not _is_exported(path):
            raise NnliteError(
                f"{path}: export did not write this file, and would replace it; name another folder"
            )
    marked = {
        file: MARK_LINES.get(Path(file).suffix, f"# {MARK}.\n") + text
        for file, text in texts.items()
    }
    write_together(folder, {file: text.encode() for file, text in marked.items()})
    for path in (folder / file for file in PROGRAMS):
        if _is_exported(path):
            path.unlink()


def _is_exported(path: Path) -> bool:
    return path.is_file() and MARK.encode() in path.read_bytes()[:80]

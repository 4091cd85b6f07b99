"""Bytes to text for every reader of users' files, and users' text as it is compared and shown."""

import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any
from unicodedata import category, normalize

from nnlite import NnliteError
from nnlite.files import PathLike

from .. import progress

MAX_TEXT_BYTES = 200_000_000
SAMPLE_BYTES = 1 << 20  # what shows the encoding of a file that is read line by line
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "gb18030", "cp1252"]
# A table has few letters: look at more of it, allow its punctuation, and ignore faint languages.
SPARSE: dict[str, Any] = {"steps": 64, "threshold": 1, "language_threshold": 0.4}


def unreadable(path: PathLike, error: OSError) -> NnliteError:
    """The error for a file that the system would not open."""
    return NnliteError(f"{path}: {error.strerror or error}; check the path and its permissions")


@contextmanager
def _failures_named(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise unreadable(path, error) from None
    except (LookupError, UnicodeError) as error:
        raise NnliteError(
            f"{path}: cannot read it as text ({error}); save it as UTF-8, or give `encoding=NAME`"
        ) from None


def _encoding_of(path: PathLike, data: bytes) -> str:
    from charset_normalizer import from_bytes

    possible = [match.encoding for match in from_bytes(data, cp_isolation=ENCODINGS, **SPARSE)]
    if not possible or "utf_8" in possible:
        return "utf_8"
    if not possible[0].startswith("utf"):
        progress.warn(
            f"{path}: it is not Unicode, and was read as {possible[0]}; if letters look wrong, "
            "give `encoding=NAME`"
        )
    return possible[0]


def read_text(path: PathLike, encoding: str | None = None) -> str:
    """A file's text, in `encoding` or else UTF-8, UTF-16, GB18030 or cp1252. Lines end in \\n."""
    with _failures_named(path):
        with nullcontext(sys.stdin.buffer) if str(path) == "-" else Path(path).open("rb") as file:
            data = file.read(MAX_TEXT_BYTES + 1)
        if len(data) > MAX_TEXT_BYTES:
            raise NnliteError(f"{path}: text files may hold {MAX_TEXT_BYTES // 10**6} MB; split it")
        text = io.TextIOWrapper(io.BytesIO(data), encoding or _encoding_of(path, data)).read()
    return text.removeprefix("\ufeff")


def text_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    """The lines of `read_text`, one at a time, from a file of any size."""
    with _failures_named(path):
        with path.open("rb") as file:
            sample = file.read(SAMPLE_BYTES) + file.readline(SAMPLE_BYTES)
        if len(sample) > SAMPLE_BYTES and len(sample) % 2:
            sample = sample[:-1]  # half of a line break in UTF-16
        with path.open(encoding=encoding or _encoding_of(path, sample)) as text:
            yield text.readline().removeprefix("\ufeff")
            yield from text


def key(name: str) -> str:
    """A name as it is compared: without regard to letter case, or to spaces, _ and -."""
    return re.sub(r"[\s_-]+", " ", normalize("NFKC", name)).strip().casefold()


def natural_key(text: str) -> list[str | int]:
    """A key for sorting that puts part2 before part10."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", text.lower())]


def one_line(text: str) -> str:
    """Users' text with its line breaks, tabs and control characters turned into spaces."""
    return "".join(" " if category(c) in ("Cc", "Zl", "Zp") else c for c in text)


def class_key(label: str) -> str:
    """A class's name as it is compared: "Neutral." and "ｎｅｕｔｒａｌ" are "neutral".

    Signs stay, so A+, A and A- are three classes, as are 1 and -1.
    """
    name = " ".join(normalize("NFKC", label).casefold().split())
    name = re.sub(r"(?<=\w)[_-](?=\w)", " ", name)
    return name.strip(" \"'“”‘’").rstrip(" .,;:!。、") or name

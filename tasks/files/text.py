"""Bytes to text, and text to numbers, for every reader of users' files."""

import re
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any
from unicodedata import category, normalize

from nnlite import NnliteError
from nnlite.files import PathLike

MAX_TEXT_BYTES = 200_000_000
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "gb18030", "cp1252"]
# A table has few letters: look at more of it, allow its punctuation, and ignore faint languages.
SPARSE: dict[str, Any] = {"steps": 64, "threshold": 1, "language_threshold": 0.4}
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,3})?")


def unreadable(path: PathLike, error: OSError) -> NnliteError:
    """The error for a file that the system would not open."""
    return NnliteError(f"{path}: {error.strerror or error}; check the path and its permissions")


def read_text(path: PathLike, encoding: str | None = None) -> str:
    """A file's text, in `encoding` or else UTF-8, UTF-16, GB18030 or cp1252. Lines end in \\n."""
    from charset_normalizer import from_bytes

    try:
        with nullcontext(sys.stdin.buffer) if str(path) == "-" else Path(path).open("rb") as file:
            data = file.read(MAX_TEXT_BYTES + 1)
        if len(data) > MAX_TEXT_BYTES:
            raise NnliteError(f"{path}: text files may hold {MAX_TEXT_BYTES // 10**6} MB; split it")
        matches = () if encoding else from_bytes(data, cp_isolation=ENCODINGS, **SPARSE)
        match = min(matches, key=lambda m: m.encoding != "utf_8", default=None)  # or the best
        text = data.decode(encoding or "utf-8") if match is None else str(match)
    except OSError as error:
        raise unreadable(path, error) from None
    except (LookupError, UnicodeError) as error:
        raise NnliteError(
            f"{path}: cannot read it as text ({error}); save it as UTF-8, or give --encoding"
        ) from None
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def number(text: str) -> float | None:
    """The number that `text` spells, with a decimal point or comma; None if it spells none."""
    text = normalize("NFKC", text).strip().replace("\u2212", "-")
    return float(text.replace(",", ".")) if NUMBER.fullmatch(text) else None


def key(name: str) -> str:
    """A name as it is compared: without regard to letter case, or to spaces, _ and -."""
    return re.sub(r"[\s_-]+", " ", normalize("NFKC", name)).strip().casefold()


def one_line(text: str) -> str:
    """Users' text with its line breaks, tabs and control characters turned into spaces."""
    return "".join(" " if category(c) in ("Cc", "Zl", "Zp") else c for c in text)


def class_key(label: str) -> str:
    """A class's name as it is compared: "Neutral." and "ｎｅｕｔｒａｌ" are "neutral".

    Signs stay, so A+, A and A- are three classes, as are 1 and -1.
    """
    name = " ".join(normalize("NFKC", label).casefold().split())
    name = re.sub(r"(?<=\w)[_-](?=\w)", " ", name)
    return name.strip(" .,;:。、\"'“”‘’") or name

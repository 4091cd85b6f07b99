"""A stretch of an audio file that the decoder is given as if it were a file of its own.

The decoder believes headers. A recorder that lost power leaves one that counts too few samples,
and files joined end to end have several. So each format's module finds the true parts of a file,
and gives a part a corrected header where it needs one.
"""

import io
import os
from pathlib import Path
from typing import Any, NamedTuple


class Part(NamedTuple):
    """The bytes of a file from `start` to `end`, to be read after `header`."""

    start: int
    end: int
    header: bytes = b""
    fault: str = ""  #: what the user should be told about it


CUT_SHORT = "it is shorter than its header says"
MISCOUNTED = "its header miscounts its samples"


class PartFile(io.RawIOBase):
    """A `Part`, open for reading."""

    def __init__(self, path: Path, part: Part) -> None:
        self._part, self._position = part, 0
        self._size = len(part.header) + part.end - part.start
        self._file = path.open("rb")

    def readinto(self, buffer: Any) -> int:
        header, start = self._part.header, self._position
        count = max(0, min(len(buffer), self._size - start))
        data = header[start : start + count]
        self._file.seek(self._part.start + max(0, start - len(header)))
        data += self._file.read(count - len(data))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origin = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}[whence]
        self._position = max(0, origin + offset)
        return self._position

    def close(self) -> None:
        self._file.close()
        super().close()

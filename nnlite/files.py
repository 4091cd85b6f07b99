"""Writing a file so that a failure or a kill leaves the earlier one whole."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from .errors import NnliteError

PathLike = str | os.PathLike[str]


@contextmanager
def atomic(path: PathLike) -> Iterator[BinaryIO]:
    """Open a binary file that takes `path`'s place, and its mode, only once it is complete.

    Its folder is made if need be.
    """
    target = Path(os.path.realpath(path))
    scratch = target.with_name(f".nnlite-{os.urandom(6).hex()}.part")
    try:
        # A device or a pipe is never replaced.
        if os.path.exists(path) and not os.path.isfile(path):
            with open(path, "wb") as device:
                yield device
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with open(scratch, "wb") as file:
                with suppress(OSError):  # there is no earlier file, or the disk keeps no modes
                    shutil.copymode(target, scratch)
                yield file
                file.flush()
                os.fsync(file.fileno())
            os.replace(scratch, target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise NnliteError(
            f"{path}: cannot write it ({error.strerror or error}); any earlier file is unchanged. "
            "Free some space or choose another place"
        ) from error

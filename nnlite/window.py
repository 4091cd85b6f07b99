"""A window that slides along time: which frames each output step sees, whole and in a stream."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .arrays import Array, integers
from .errors import NnliteError
from .layer import Stream

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

LARGEST = 1_000_000  # of a stride, a dilation or a padding
LONGEST_SEQUENCE = 2**40


class Window(NamedTuple):
    """Output step t sees the frames t * stride + k * dilation - left, for k below `size`.

    The sequence is padded with `left` frames of zeros before it and `right` after it.
    """

    size: int
    stride: int = 1
    dilation: int = 1
    left: int = 0
    right: int = 0

    @property
    def reach(self) -> int:
        """How many frames there are from the first that a step sees to the last."""
        return (self.size - 1) * self.dilation + 1

    def steps(self, frames: int) -> int:
        """How many output steps a sequence gives. An empty one gives none."""
        spare = self.left + frames + self.right - self.reach
        if frames == 0 or spare < 0:
            return 0
        return spare // self.stride + 1

    def output_lengths(self, owner: str, lengths: ArrayLike) -> Array:
        """`steps` for each sequence of a batch."""
        frames = integers(owner, "lengths", lengths, 0, LONGEST_SEQUENCE)
        spare = self.left + frames + self.right - self.reach
        return np.where((frames == 0) | (spare < 0), 0, spare // self.stride + 1)


class WindowStream(Stream):
    """Keeps the frames that later steps still need.

    `convert` checks pushed frames and gives them as an array. `slide` is the layer without its
    padding: it takes frames (time, ...) and gives a step for each window that fits in them.
    """

    def __init__(
        self,
        owner: str,
        window: Window,
        convert: Callable[[Any], Array],
        slide: Callable[[Array], Array],
    ) -> None:
        self._owner, self._window = owner, window
        self._convert, self._slide = convert, slide
        self._kept: Array | None = None  # None until the first frame
        self._skip = 0  # frames still to come that a long stride jumps over

    def push(self, frames: ArrayLike) -> Array:
        new = self._convert(frames)
        if self._kept is None:
            if len(new) == 0:
                return self._slide(new)
            self._kept = np.zeros((self._window.left, *new.shape[1:]), new.dtype)
        if new.shape[1:] != self._kept.shape[1:]:
            raise NnliteError(
                f"{self._owner}: each frame must have the first one's shape, "
                f"{self._kept.shape[1:]}; got {new.shape[1:]}"
            )
        joined = np.concatenate([self._kept, new[self._skip :]])
        y = self._slide(joined)
        used = len(y) * self._window.stride
        self._skip = max(0, self._skip - len(new)) + max(0, used - len(joined))
        self._kept = joined[used:].copy()
        return y

    def finish(self, frames: ArrayLike) -> Array:
        last = self._convert(frames)
        if self._kept is None and len(last) == 0:
            return self.push(last)
        padding = np.zeros((self._window.right, *last.shape[1:]), last.dtype)
        return self.push(np.concatenate([last, padding]))

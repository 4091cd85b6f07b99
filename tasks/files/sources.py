"""Where audio comes from: files, raw PCM on standard input, or memory. All give `blocks(rate)`."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from nnlite import NnliteError
from nnlite.arrays import Array
from nnlite.errors import check_int

from ..cli.options import option
from .audio import BLOCK, PCM_FORMATS, check_rate, find_audio, mono, pcm_blocks, resampled

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

INPUTS = "recordings, folders of them, or - for raw PCM on standard input"
PCM_OPTIONS = [
    option("--rate", type=float, metavar="HZ", help="of standard input; default: the model's"),
    option("--format", choices=PCM_FORMATS, default="s16", help="of standard input; default s16"),
    option("--channels", type=int, default=1, metavar="N", help="of standard input; default 1"),
]


class Source(Protocol):
    """What `Recording`, `Signal` and `LiveInput` have in common."""

    path: Path
    seconds: float

    def blocks(self, rate: float) -> Iterator[Array]:
        """One float32 channel at `rate` Hz, a block at a time."""


class Signal:
    """Samples in memory, (samples,) or (samples, channels), at `rate` Hz."""

    def __init__(self, samples: ArrayLike, rate: float, name: str = "samples") -> None:
        self.samples, self.rate, self.path = mono(name, samples), rate, Path(name)
        self.seconds = len(self.samples) / check_rate(name, rate)

    def blocks(self, rate: float) -> Iterator[Array]:
        """One float32 channel at `rate` Hz, a block at a time."""
        starts = range(0, len(self.samples), BLOCK)
        return resampled((self.samples[i : i + BLOCK] for i in starts), self.rate, rate)


class LiveInput:
    """Raw PCM on standard input. `seconds` is how much has arrived."""

    def __init__(self, rate: float | None, kind: str, channels: int) -> None:
        self.rate, self.kind = rate, kind
        self.channels = check_int("standard input", "--channels", channels, 1, 64)
        self.path, self.seconds = Path("-"), 0.0

    def blocks(self, rate: float) -> Iterator[Array]:
        """One float32 channel at `rate` Hz, each block as soon as it arrives."""
        own = check_rate("standard input", rate if self.rate is None else self.rate)

        def counted() -> Iterator[Array]:
            seen = 0
            for block in pcm_blocks(sys.stdin.buffer, self.kind, self.channels):  # type: ignore[arg-type]
                seen += len(block)
                self.seconds = seen / own
                yield block

        return resampled(counted(), own, rate)


def sources(args: Namespace) -> list[Path] | LiveInput:
    """What the INPUT arguments and PCM_OPTIONS of a `predict` command name."""
    if Path("-") not in args.inputs:
        return find_audio(args.inputs)
    if len(args.inputs) > 1:
        raise NnliteError("give either - for standard input, or files, not both")
    return LiveInput(args.rate, args.format, args.channels)

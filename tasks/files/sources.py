"""Where audio comes from: files, raw PCM on standard input, or memory. All give `blocks(rate)`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from nnlite.arrays import Array
from nnlite.errors import check_int

from .audio import BLOCK, check_rate, mono, pcm_blocks, resampled

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class Source(Protocol):
    """What `Recording`, `Signal` and `LiveInput` have in common."""

    path: Path
    seconds: float

    @property
    def rate(self) -> float | None:
        """Its own sample rate in Hz; None for a live input that arrives at the model's rate."""

    def blocks(self, rate: float) -> Iterator[Array]:
        """Float32 blocks at `rate` Hz: (samples,) of audio, or (samples, channels) of sensors."""


class Signal:
    """Samples in memory, (samples,) or (samples, channels), at `rate` Hz."""

    def __init__(
        self, samples: ArrayLike, rate: float, name: str = "samples", channel: int | None = None
    ) -> None:
        self.samples, self.rate, self.path = mono(name, samples, channel=channel), rate, Path(name)
        self.seconds = len(self.samples) / check_rate(name, rate)

    def blocks(self, rate: float) -> Iterator[Array]:
        """One float32 channel at `rate` Hz, a block at a time."""
        starts = range(0, len(self.samples), BLOCK)
        return resampled((self.samples[i : i + BLOCK] for i in starts), self.rate, rate)


class LiveInput:
    """Raw PCM on standard input. `seconds` is how much has arrived."""

    def __init__(
        self,
        rate: float | None = None,
        kind: str = "s16",
        channels: int = 1,
        channel: int | None = None,
    ) -> None:
        self.rate, self.kind, self.channel = rate, kind, channel
        self.channels = check_int("standard input", "`channels=`", channels, 1, 64)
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

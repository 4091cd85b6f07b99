"""Where a signal comes from: a file, memory, or raw PCM on standard input."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array
from nnlite.errors import check_choice, check_int

from .live import until_interrupt
from .samples import BLOCK, Mixer, check_rate, resampled

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from typing_extensions import TypeIs

PCM_FORMATS = {"s16": "<i2", "s32": "<i4", "u8": "u1", "f32": "<f4"}
STDIN = "standard input"


class Timed(Protocol):
    """What labels need to know of a recording or a radio's capture."""

    @property
    def path(self) -> Path:
        """Its file, or a name for messages."""

    @property
    def seconds(self) -> float:
        """Its length."""

    @property
    def rate(self) -> float | None:
        """Its own sample rate in Hz; None for a live input that arrives at the model's rate."""


class Source(Timed, Protocol):
    """What `Recording`, `Signal` and `LiveInput` have in common."""

    def blocks(self, rate: float) -> Iterator[Array]:
        """Float32 blocks at `rate` Hz: (samples,) of audio, or (samples, channels) of sensors."""


def is_source(inputs: object) -> TypeIs[Source]:
    """Whether a caller gave an open source, such as a `Signal`, in place of paths."""
    return hasattr(inputs, "blocks")


class Signal:
    """Samples in memory, (samples,) or (samples, channels), at `rate` Hz."""

    def __init__(
        self, samples: ArrayLike, rate: float, name: str = "samples", channel: int | None = None
    ) -> None:
        self.samples, self.rate, self.path = Mixer(name, channel).push(samples), rate, Path(name)
        self.seconds = len(self.samples) / check_rate(name, rate)

    def blocks(self, rate: float) -> Iterator[Array]:
        """One float32 channel at `rate` Hz, a block at a time."""
        starts = range(0, len(self.samples), BLOCK)
        return resampled((self.samples[i : i + BLOCK] for i in starts), self.rate, rate)


class LiveInput:
    """Raw interleaved PCM on standard input. `seconds` is how much has arrived."""

    def __init__(
        self,
        rate: float | None = None,
        kind: str = "s16",
        channels: int = 1,
        channel: int | None = None,
    ) -> None:
        check_choice(STDIN, "`format=`", kind, PCM_FORMATS)
        self.rate, self.kind, self.channel = rate, kind, channel
        self.channels = check_int(STDIN, "`channels=`", channels, 1, 64)
        self.path, self.seconds = Path("-"), 0.0

    def blocks(self, rate: float) -> Iterator[Array]:
        """One float32 channel at `rate` Hz, each block as soon as it arrives."""
        own_rate = check_rate(STDIN, rate if self.rate is None else self.rate)
        return resampled(self._mixed(own_rate), own_rate, rate)

    def _mixed(self, rate: float) -> Iterator[Array]:
        mixer = Mixer(STDIN, self.channel)
        for block in self._arriving():
            # What came before a sample that is not finite is given before that is refused.
            good = int(np.logical_and.accumulate(np.isfinite(block).all(axis=1)).sum())
            for piece in (block[:good], block[good:]):
                if len(piece):
                    samples = mixer.push(piece)
                    self.seconds = mixer.seen / rate
                    yield samples
        if not mixer.seen:
            raise NnliteError(f"{STDIN}: no samples arrived; check the command that feeds it")

    def _arriving(self) -> Iterator[Array]:
        """Blocks of whole frames, (frames, channels)."""
        dtype, held, begun = np.dtype(PCM_FORMATS[self.kind]), b"", False
        for chunk in until_interrupt(lambda: sys.stdin.buffer.read1(1 << 16)):  # type: ignore[union-attr]
            held += chunk
            if not begun and len(held) < 4:
                continue
            if not begun and held.startswith((b"RIFF", b"fLaC", b"OggS")):
                raise NnliteError(
                    f"{STDIN}: this is an audio file, not raw PCM; give the file's name, or "
                    "record without a header, as in `arecord -t raw`"
                )
            begun = True
            count = len(held) // (dtype.itemsize * self.channels)
            block = np.frombuffer(held, dtype, count * self.channels)
            held = held[block.nbytes :]
            yield block.reshape(count, self.channels)

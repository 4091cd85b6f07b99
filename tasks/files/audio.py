"""An audio file, read as blocks of one channel at the rate that a model wants."""

import hashlib
import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array
from nnlite.errors import check_int
from nnlite.files import PathLike, atomic

from .. import progress
from .parts import CUT_SHORT
from .samples import BLOCK, Mixer, check_rate, resampled

SUFFIXES = [".wav", ".flac", ".mp3", ".ogg", ".opus", ".oga", ".aif", ".aiff", ".aifc", ".au"]
SUFFIXES += [".caf", ".w64", ".rf64", ".wave"]
NEED_CONVERTING = [".m4a", ".aac", ".mp4", ".3gp", ".amr", ".wma", ".webm", ".mov"]


class AudioFile:
    """The samples that a file really holds, whatever its headers count.

    It has a `rate` in Hz, a number of `channels`, and libsndfile's `subtype`, such as "PCM_16".
    """

    def __init__(self, path: PathLike) -> None:
        from . import decoding  # it needs soundfile, which a model that scores arrays does not

        self.path = Path(path)
        self._parts = decoding.parts_of(self.path)
        self._faults = {part.fault for part in self._parts}
        formats, lengths = set(), []
        for part in self._parts:
            with decoding.opened(self.path, part) as sound:
                formats.add((sound.samplerate, sound.channels))
                lengths.append(sound.frames)
                self.subtype: str = sound.subtype
                self._faults.add(decoding.check_length(self.path, sound))
        if len(formats) > 1:
            raise NnliteError(
                f"{path}: it is several recordings joined, whose sample rates or channels differ; "
                "give each as a file of its own"
            )
        self.rate: int
        self.channels: int
        self.rate, self.channels = formats.pop()
        self._frames = None if decoding.UNKNOWN_LENGTH in lengths else sum(lengths)

    @property
    def seconds(self) -> float:
        """Its length: as its headers or its size give it, and once read, as it really is."""
        if self._frames is None:
            self._frames = sum(map(len, self.raw_blocks()))
        return self._frames / self.rate

    def raw_blocks(self) -> Iterator[Array]:
        """The samples as they are stored, in blocks (frames, channels) of int16 or float32."""
        from .decoding import decode

        # The C library keeps only as much freed memory as twice the largest array so far. Without
        # this one, it asks the system for new pages in every block, which takes a third longer.
        np.empty(16 * BLOCK, np.float32)
        seen = 0
        for part in self._parts:
            for block in decode(self.path, part, BLOCK):
                seen += len(block)
                yield block
        if not seen:
            raise NnliteError(f"{self.path}: it holds no samples; record or copy it again")
        # An MP3 without a tag has only an estimate of its length, and `compressed` checks the rest.
        if self._frames and seen < self._frames and not self.subtype.startswith("MPEG"):
            self._faults.add(CUT_SHORT)
        self._frames = seen
        for fault in sorted(self._faults - {""}):
            progress.warn(f"{self.path}: {fault}; the {self.seconds:.2f} s that it holds were read")
        self._faults.clear()


class Recording(AudioFile):
    """An audio file as sound: its channels' mean, or only `channel`, counted from 1."""

    def __init__(self, path: PathLike, channel: int | None = None) -> None:
        super().__init__(path)
        check_rate(str(path), self.rate)
        if channel is not None:
            check_int(str(path), "`channel=`", channel, 1, self.channels)
        self.channel = channel

    def blocks(self, rate: float) -> Iterator[Array]:
        """One float32 channel at `rate` Hz, in blocks; memory does not grow with length."""
        mixer = Mixer(str(self.path), self.channel)
        return resampled(map(mixer.push, self.raw_blocks()), self.rate, rate)

    def read(self, rate: float) -> Array:
        """The whole of `blocks`, (samples,)."""
        return np.concatenate(list(self.blocks(rate)))


def fingerprint(path: Path) -> str:
    """Tells recordings apart whatever their names: a hash of pieces from all over the file."""
    size = path.stat().st_size
    digest = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        for position in range(0, size, max(4096, size // 64)):
            file.seek(position)
            digest.update(file.read(4096))
    return digest.hexdigest()[:16]


def write_wav(
    path: PathLike, samples: Array, rate: int, subtype: str = "PCM_16", comment: str = ""
) -> None:
    """Write samples (samples,) or (samples, channels) as a WAV file, atomically."""
    import soundfile

    buffer = io.BytesIO()
    channels = 1 if np.ndim(samples) == 1 else samples.shape[1]
    with soundfile.SoundFile(buffer, "w", rate, channels, subtype, format="WAV") as sound:
        if comment:
            sound.comment = comment
        sound.write(samples)
    with atomic(path) as file:
        file.write(buffer.getvalue())

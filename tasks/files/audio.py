"""Audio from files or standard input, as blocks of one channel at the rate that a model wants."""

from __future__ import annotations

import hashlib
import io
import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import FLOAT32, Array
from nnlite.dsp.signals import as_samples, full_scale
from nnlite.errors import check_real
from nnlite.files import PathLike, atomic

from ..parallel import stop_if_abandoned
from .live import until_interrupt
from .text import unreadable

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

SUFFIXES = [".wav", ".flac", ".mp3", ".ogg", ".opus", ".oga", ".aif", ".aiff", ".aifc", ".au"]
SUFFIXES += [".caf", ".w64", ".rf64", ".wave"]
NEED_CONVERTING = [".m4a", ".aac", ".mp4", ".3gp", ".amr", ".wma", ".webm", ".mov"]
CODECS = {0x50: "MPEG", 0xFF: "AAC", 0x161: "WMA", 0x2000: "AC-3", 0x22: "TrueSpeech"}
PCM_FORMATS = {"s16": "<i2", "s32": "<i4", "u8": "u1", "f32": "<f4"}
BLOCK = 1 << 17  # samples, over all channels, that are read at a time


def check_rate(owner: str, rate: float) -> float:
    """A sample rate in Hz, within the range that is supported."""
    return check_real(owner, "the sample rate in Hz", rate, 1000, 768_000)


class Resampler:
    """Filtered resampling of one channel, in chunks. Times stay on the original clock."""

    def __init__(self, rate: float, target: float) -> None:
        self._stream = None
        if check_rate("audio", rate) != target:
            import soxr

            self._stream = soxr.ResampleStream(rate, target, 1)
        self._offset: Any = None

    def push(self, samples: Array, last: bool = False) -> Array:
        """Float32 samples (samples,) at the source's rate to those now ready at the target's."""
        if self._stream is None:
            return samples
        # The filter takes the signal to be zero before its start, where a DC offset would ring.
        if self._offset is None and len(samples):
            self._offset = samples[0]
        offset = self._offset or np.float32(0)
        return self._stream.resample_chunk(samples - offset, last) + offset


def mono(owner: str, samples: ArrayLike, seen: int = 0, channel: int | None = None) -> Array:
    """(samples,) or (samples, channels), floats or integer PCM, as the channels' float32 mean."""
    array = full_scale(owner, samples)
    if array.ndim == 2 and 0 < len(array) <= 8 and array.shape[1] > 64:
        raise NnliteError(f"{owner}: samples must be (samples, channels); transpose {array.shape}")
    if array.ndim == 2 and channel:
        array = array[:, channel - 1]
    if array.ndim == 2 and array.shape[1]:
        channels = array.shape[1]
        array = array[:, 0] if channels == 1 else sum(array.T, np.float32(0)) / channels
    return as_samples(owner, array, FLOAT32, seen)


def resampled(blocks: Iterable[Array], rate: float, target: float) -> Iterator[Array]:
    """Blocks at `rate` Hz as blocks at `target` Hz."""
    resampler = Resampler(rate, target)
    yield from map(resampler.push, blocks)
    yield resampler.push(np.empty(0, np.float32), True)


class Recording:
    """An audio file. `seconds` is its length by the header, and once read, as it really is."""

    def __init__(self, path: PathLike, channel: int | None = None) -> None:
        self.path, self.channel = Path(path), channel
        with self._open() as file:
            self.rate: int = file.samplerate
            self.seconds: float = file.frames / self.rate
        check_rate(str(path), self.rate)

    def _open(self) -> Any:
        import soundfile

        try:
            with self.path.open("rb") as raw:
                head = raw.read(4096)
            return soundfile.SoundFile(str(self.path) if os.name == "nt" else bytes(self.path))
        except OSError as error:
            raise unreadable(self.path, error) from None
        except (soundfile.SoundFileError, TypeError) as error:
            raise NnliteError(f"{self.path}: {_diagnose(self.path, head, error)}") from None

    def blocks(self, rate: float) -> Iterator[Array]:
        """The channels' mean in float32 blocks at `rate` Hz; memory does not grow with length."""
        return resampled(self._decode(), self.rate, rate)

    def read(self, rate: float) -> Array:
        """The whole of `blocks`, (samples,)."""
        return np.concatenate(list(self.blocks(rate)))

    def _decode(self) -> Iterator[Array]:
        import soundfile

        seen = 0
        with self._open() as file:
            kind = "int16" if file.subtype == "PCM_16" else "float32"  # the same values, sooner
            while True:
                stop_if_abandoned()
                try:
                    block = file.read(BLOCK // file.channels, kind)
                except soundfile.SoundFileError as error:
                    raise NnliteError(
                        f"{self.path}: it is damaged after {seen / self.rate:.1f} s ({error}); "
                        f"save what is left with {_convert(self.path)}"
                    ) from None
                if not len(block):
                    break
                yield mono(str(self.path), block, seen, self.channel)
                seen += len(block)
        if not seen:
            raise NnliteError(
                f"{self.path}: its header says that it holds no samples. If the recorder stopped "
                f"early, repair it with {_convert(self.path, '-ignore_length 1 ')}"
            )
        self.seconds = seen / self.rate

    @cached_property
    def fingerprint(self) -> str:
        """Tells recordings apart whatever their names: a hash of pieces from all over the file."""
        size = self.path.stat().st_size
        digest = hashlib.sha256(str(size).encode())
        with self.path.open("rb") as file:
            for position in range(0, size, max(4096, size // 64)):
                file.seek(position)
                digest.update(file.read(4096))
        return digest.hexdigest()[:16]

    def save_clip(self, path: PathLike, start: float, end: float) -> None:
        samples, subtype = self.excerpt(start, end)
        write_wav(path, samples, self.rate, subtype)

    def excerpt(self, start: float, end: float) -> tuple[Array, str]:
        """All channels from `start` to `end` seconds, and the WAV subtype that keeps them."""
        with self._open() as file:
            first = min(round(start * self.rate), file.frames)
            if file.seekable():
                file.seek(first)
            else:  # as with GSM and other telephone codecs
                for at in range(0, first, BLOCK):
                    file.read(min(BLOCK, first - at), "int16")
            samples = file.read(round(end * self.rate) - first)
            subtype = file.subtype if file.subtype in ("PCM_24", "PCM_32", "FLOAT") else "PCM_16"
        return samples, subtype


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


def _convert(path: Path, options: str = "") -> str:
    import shlex

    target = path.with_suffix(".flac" if path.suffix.lower() == ".wav" else ".wav")
    return f"`ffmpeg {options}-i {shlex.quote(str(path))} {shlex.quote(str(target))}`"


def _diagnose(path: Path, head: bytes, error: Exception) -> str:
    """Why a file would not open, and what to do."""
    if not head:
        return "the file is empty; record or copy it again"
    if head[4:8] == b"ftyp" or path.suffix.lower() in NEED_CONVERTING:
        return f"M4A, AAC and the like cannot be decoded here; convert it with {_convert(path)}"
    cause = str(getattr(error, "error_string", error)).rstrip(".")
    if head[:4] == b"RIFF" and 0 <= (at := head.find(b"fmt ")) <= len(head) - 24:
        tag, bits = (int.from_bytes(head[at + i : at + i + 2], "little") for i in (8, 22))
        if tag not in (1, 3, 0xFFFE):
            cause = f"its codec is {CODECS.get(tag, 'unknown')}, format tag {tag:#06x}"
        elif bits > 32 and tag != 3:
            cause = f"its samples are {bits}-bit integers, and 32 is the most"
    return f"cannot read it as audio ({cause}); convert or repair it with {_convert(path)}"


def pcm_blocks(stream: io.BufferedIOBase, kind: str = "s16", channels: int = 1) -> Iterator[Array]:
    """Raw interleaved PCM as float32 blocks of one channel, each as soon as it arrives."""
    dtype, held, seen = np.dtype(PCM_FORMATS[kind]), b"", 0
    for chunk in until_interrupt(lambda: stream.read1(1 << 16)):
        held += chunk
        if not seen and len(held) < 4:
            continue
        if not seen and held[:4] in (b"RIFF", b"fLaC", b"OggS"):
            raise NnliteError(
                "standard input: this is an audio file, not raw PCM; give the file's name, or "
                "record without a header, as in `arecord -t raw`"
            )
        count = len(held) // (dtype.itemsize * channels)
        block = np.frombuffer(held, dtype, count * channels).reshape(count, channels)
        held = held[block.nbytes :]
        yield mono("standard input", block, seen)
        seen += count
    if not seen:
        raise NnliteError("standard input: no samples arrived; check the command that feeds it")

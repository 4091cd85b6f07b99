"""Decoding an audio file with libsndfile, part by part, and saying why one cannot be decoded."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import soundfile

from nnlite import NnliteError
from nnlite.arrays import Array

from ..parallel import stop_if_abandoned
from . import compressed, wav
from .live import interrupt_held
from .parts import CUT_SHORT, Part, PartFile
from .text import unreadable

CODECS = {0x50: "MPEG", 0xFF: "AAC", 0x161: "WMA", 0x2000: "AC-3", 0x22: "TrueSpeech"}
SAMPLE_BYTES = {"PCM_S8": 1, "PCM_16": 2, "PCM_24": 3, "PCM_32": 4, "FLOAT": 4, "DOUBLE": 8}
UNKNOWN_LENGTH = 2**63 - 1  # libsndfile's count of frames for FLAC that was written into a pipe
#: In place of a silence, a triggered AudioMoth writes its length as 32 samples of ±1, the last of
#: them -1, and then 224 zeros.
COMPRESSED_SILENCE = b"\xff\xff" * 6 + bytes(448)


class _Forward(soundfile.SoundFile):  # type: ignore[misc]
    """soundfile seeks after each read if it can, and an MP3 decoder loses samples by that."""

    def seekable(self) -> bool:
        return False


def parts_of(path: Path) -> list[Part]:
    """The parts of an audio file. One that is in good order has one, the whole file."""
    try:
        with path.open("rb") as file:
            length = path.stat().st_size
            if not length:
                raise NnliteError(f"{path}: the file is empty; record or copy it again")
            start = compressed.after_tag(file, 0)
            file.seek(start)
            head = file.read(512)
            _refuse_triggered(path, file, head)
            parts = []
            if head.startswith(wav.MAGIC):
                parts = wav.wav_parts(file, start, length)
            elif head.startswith(b"OggS"):
                parts = compressed.ogg_parts(file, length)
            elif head.startswith(b"fLaC"):
                streams = compressed.flac_parts(file, start, length)
                parts = [_whole_flac(path, file, stream) for stream in streams]
            elif head.startswith(b"\xff") or start or path.suffix.lower() == ".mp3":
                parts = compressed.mp3_parts(file, length)
    except OSError as error:
        raise unreadable(path, error) from None
    return parts or [Part(0, length)]


def _whole_flac(path: Path, file: BinaryIO, part: Part) -> Part:
    """The decoder stops at a FLAC header's count, so try for a sample beyond it."""
    with opened(path, part) as sound:
        counted = sound.frames
    uncounted = compressed.without_count(file, part)
    return uncounted if counted < UNKNOWN_LENGTH and _has_sample(path, uncounted, counted) else part


def _refuse_triggered(path: Path, file: BinaryIO, head: bytes) -> None:
    suspect = path.name.upper().endswith("T.WAV") and path.stem[-2:-1].isdigit()
    if not (suspect or b"AudioMoth" in head):
        return
    if any(compressed.positions_of(file, COMPRESSED_SILENCE)):
        raise NnliteError(
            f"{path}: this is a triggered AudioMoth recording, whose silences are cut out, so "
            "its times would be wrong; expand it with the AudioMoth Configuration App"
        )


@contextmanager
def opened(path: Path, part: Part) -> Iterator[Any]:
    """A part as a `soundfile.SoundFile` that only reads forward."""
    with ExitStack() as stack:
        try:
            source: Any = str(path) if os.name == "nt" else bytes(path)
            if part.header or part.end - part.start < path.stat().st_size:
                source = stack.enter_context(PartFile(path, part))
            with interrupt_held():
                sound = stack.enter_context(_Forward(source))
        except OSError as error:
            raise unreadable(path, error) from None
        except (soundfile.SoundFileError, TypeError) as error:
            raise NnliteError(f"{path}: {_diagnose(path, error)}") from None
        yield sound


def check_length(path: Path, sound: Any) -> str:
    """For the formats whose headers are not corrected: refuse one that counts far too few
    samples, and return the fault of one that counts too many."""
    if sound.format not in ("AIFF", "AU", "CAF", "W64"):
        return ""
    counted = sound.frames * sound.channels * SAMPLE_BYTES.get(sound.subtype, np.inf)
    if path.stat().st_size > 1.1 * counted + 16384:
        with path.open("rb") as file:
            file.seek(counted)
            if b"ID3" not in file.read(16384):  # a tag may hold a large picture
                raise NnliteError(
                    f"{path}: its header counts only {sound.frames / sound.samplerate:.2f} s, and "
                    "the file holds more; import it into an audio editor as raw data"
                )
    too_many = re.search(r"(SSND|Data Size|data|riff) *: \d+ \(should be", sound.extra_info)
    return CUT_SHORT if too_many else ""


def decode(path: Path, part: Part, block: int) -> Iterator[Array]:
    """A part's samples (frames, channels), at most `block` values at a time: int16 or float32."""
    with opened(path, part) as sound:
        kind = "int16" if sound.subtype == "PCM_16" else "float32"  # the same values, sooner
        seen = 0
        while seen < sound.frames:
            stop_if_abandoned()
            out = np.empty(
                (min(block // sound.channels, sound.frames - seen), sound.channels), kind
            )
            try:
                with interrupt_held():
                    samples = sound.read(out=out)
            except soundfile.SoundFileError as error:
                good = max(seen, sound.tell())
                # If the last sample can be read, the error is not just an early end.
                if not good or _has_sample(path, part, sound.frames - 1):
                    raise NnliteError(
                        f"{path}: it is damaged after {good / sound.samplerate:.1f} s ({error}); "
                        f"save what is left with {_convert(path)}"
                    ) from None
                yield out[: good - seen]
                return
            if not len(samples):
                return
            seen += len(samples)
            yield samples


def _has_sample(path: Path, part: Part, index: int) -> bool:
    with opened(path, part) as sound, interrupt_held():
        try:
            sound.seek(index)
            return len(sound.read(1)) == 1
        except soundfile.SoundFileError:
            return False


def _convert(path: Path) -> str:
    target = path.with_suffix(".flac" if path.suffix.lower() == ".wav" else ".wav")
    return f"`ffmpeg -i {shlex.quote(str(path))} {shlex.quote(str(target))}`"


def _diagnose(path: Path, error: Exception) -> str:
    """Why a file would not open, and what to do."""
    with path.open("rb") as file:
        head = file.read(4096)
    if head[4:8] == b"ftyp":
        return f"M4A, AAC and the like cannot be decoded here; convert it with {_convert(path)}"
    cause = str(getattr(error, "error_string", error)).rstrip(".")
    chunk = head.partition(b"fmt ")[2]
    if head.startswith(b"RIFF") and len(chunk) >= 20:
        tag, bits = (int.from_bytes(chunk[at : at + 2], "little") for at in (4, 18))
        integer, real, extensible = 1, 3, 0xFFFE
        if tag not in (integer, real, extensible):
            cause = f"its codec is {CODECS.get(tag, 'unknown')}, format tag {tag:#06x}"
        elif bits > 32 and tag != real:
            cause = f"its samples are {bits}-bit integers, and 32 is the most"
    return f"cannot read it as audio ({cause}); convert or repair it with {_convert(path)}"

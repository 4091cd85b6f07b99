"""Where a WAV file's samples really lie, whatever its header counts."""

import re
from pathlib import Path
from typing import BinaryIO, NamedTuple

from .parts import CUT_SHORT, MISCOUNTED, Part

MAGIC = (b"RIFF", b"RF64")
WRAP = 1 << 32  # a size has 32 bits, so a recorder that goes on past 4 GiB counts from 0 again
LONGEST_PART = 1 << 31
UNKNOWN_SIZES = (0x7FFFFFFF, 0xFFFFFFFF)  # what programs write into a pipe
CHUNK_NAME = re.compile(rb"[ -~]{4}")
#: What editors and recorders put after the samples.
METADATA = re.compile(rb"LIST|id3 |ID3 |cue |smpl|bext|iXML|guan|wamd|_PMX|JUNK")
TAIL = 1 << 16  # the bytes at a file's end in which that is sought


class Wave(NamedTuple):
    """One header and its samples. Positions and sizes are in bytes."""

    format_chunk: bytes
    start: int
    declared: int
    size: int


def data_extent(path: Path) -> tuple[int, int] | None:
    """The first byte and the true size of a WAV file's samples; None if it is no WAV."""
    with path.open("rb") as file:
        wave = _wave_at(file, 0, path.stat().st_size)
    return (wave.start, wave.size) if wave else None


def wav_parts(file: BinaryIO, position: int, length: int) -> list[Part]:
    """The parts from `position` on in a file of `length` bytes: it may be several WAVs joined."""
    parts: list[Part] = []
    while position < length:
        wave = _wave_at(file, position, length)
        if wave is None:
            break
        end = _after_chunks(file, wave.start + wave.size, length) or length
        if wave.size == wave.declared:
            parts.append(Part(position, end))
        else:
            parts += _with_true_headers(wave)
        position = end
    return parts


def _wave_at(file: BinaryIO, position: int, length: int) -> Wave | None:
    file.seek(position)
    if file.read(4) not in MAGIC:
        return None
    chunks: dict[bytes, bytes] = {}
    position += 12
    while position + 8 <= length:
        name, size = _chunk_at(file, position)
        if name == b"data":
            if b"ds64" in chunks:  # RF64 keeps its 64-bit size here
                size = int.from_bytes(chunks[b"ds64"][8:16], "little")
            true_size = _true_size(file, position + 8, size, length)
            return Wave(chunks.get(b"fmt ", b""), position + 8, size, true_size)
        if not CHUNK_NAME.fullmatch(name):
            break
        chunks[name] = file.read(min(size, 1024))
        position += 8 + size + size % 2
    return None


def _chunk_at(file: BinaryIO, position: int) -> tuple[bytes, int]:
    file.seek(position)
    return file.read(4), int.from_bytes(file.read(4), "little")


def _true_size(file: BinaryIO, start: int, declared: int, length: int) -> int:
    """The samples end at the first likely place after which there is only metadata."""
    tail_start = max(start, length - TAIL)
    file.seek(tail_start)
    metadata = [tail_start + match.start() for match in METADATA.finditer(file.read())]
    for end in [*range(start + declared, length + 1, WRAP), *metadata]:
        if _after_chunks(file, end, length):
            return end - start
    return length - start


def _after_chunks(file: BinaryIO, position: int, length: int) -> int | None:
    """Where the file ends or the next WAV begins, if only metadata lie between; else None."""
    known = False
    while position + 8 <= length:
        name, size = _chunk_at(file, position)
        if name[0] == 0 and position % 2:  # the padding after a chunk of odd size
            position += 1
            continue
        if name in MAGIC:
            return position
        known = known or bool(METADATA.fullmatch(name))
        if name.startswith(b"ID3") or (name.startswith(b"TAG") and length - position == 128):
            return length  # tags as MP3 has them
        if not CHUNK_NAME.fullmatch(name) or position + 8 + size > length:
            return length if known else None
        position += 8 + size
    return length


def _with_true_headers(wave: Wave) -> list[Part]:
    """Samples that their header miscounts, as parts small enough for a header to count."""

    def chunk(name: bytes, size: int) -> bytes:
        return name + size.to_bytes(4, "little")

    fault = MISCOUNTED
    if wave.size < wave.declared and wave.declared not in UNKNOWN_SIZES:
        fault = CUT_SHORT
    frame_bytes = int.from_bytes(wave.format_chunk[12:14], "little") or 1
    step, end = LONGEST_PART - LONGEST_PART % frame_bytes, wave.start + wave.size
    parts = []
    for start in range(wave.start, end, step):
        size = min(step, end - start)
        inner = b"WAVE" + chunk(b"fmt ", len(wave.format_chunk)) + wave.format_chunk
        inner += chunk(b"data", size)
        outer = chunk(b"RIFF", len(inner) + size)
        parts.append(Part(start, start + size, outer + inner, fault))
    return parts

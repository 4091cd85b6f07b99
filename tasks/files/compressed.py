"""The parts of MP3, Ogg and FLAC files, which are often joined end to end."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import BinaryIO

from .parts import CUT_SHORT, MISCOUNTED, Part

CHUNK = 1 << 20
FLAC_START = b"fLaC\x00\x00\x00\x22"  # the signature, and the header of the block that comes first

# An MP3 file is a run of frames, each with a header of four bytes. Its first frame may be silent
# and hold a Xing tag, which counts the others. Without one, the decoder only guesses their number.
MPEG1_KBITS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
MPEG2_KBITS = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)
MPEG_RATES = {3: (44100, 48000, 32000), 2: (22050, 24000, 16000), 0: (11025, 12000, 8000)}
LAYER_3_SYNC = re.compile(rb"\xff[\xe2\xe3\xf2\xf3\xfa\xfb]")
#: A Xing tag that gives the number of frames and of bytes, after a frame's empty side information.
XING = re.compile(rb".{4,6}?\0{7,32}(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f](.{4})(.{4})", re.DOTALL)
FRAME_HEAD = 56  # bytes, enough for that
TAGS = (b"ID3", b"TAG", b"APE", b"LYR")


def positions_of(file: BinaryIO, pattern: bytes) -> Iterator[int]:
    """Where `pattern` stands in a file of any size."""
    position = 0
    while True:
        file.seek(position)
        data = file.read(CHUNK + len(pattern) - 1)
        yield from (position + match.start() for match in re.finditer(re.escape(pattern), data))
        if len(data) <= CHUNK:
            return
        position += CHUNK


def flac_parts(file: BinaryIO, first: int, length: int) -> list[Part]:
    """A part for each FLAC stream, of which one begins at `first`."""
    starts = sorted({first, *positions_of(file, FLAC_START)})
    return [Part(start, end) for start, end in pairwise([*starts, length])]


def without_count(file: BinaryIO, part: Part) -> Part:
    """A FLAC stream with 0, which means unknown, for the 36 bits that count its samples."""
    header = bytearray(_head_at(file, part.start))
    header[21] &= 0xF0
    header[22:26] = bytes(4)
    return Part(part.start + len(header), part.end, bytes(header), MISCOUNTED)


def ogg_parts(file: BinaryIO, length: int) -> list[Part]:
    """A part for each link of a chained Ogg file, which is a run of pages."""
    first_page, last_page = 2, 4  # flags
    starts, position, flags = [0], 0, first_page
    while position < length:
        file.seek(position)
        head = file.read(27)
        if len(head) < 27 or not head.startswith(b"OggS"):
            break
        if head[5] & first_page and not flags & first_page:
            starts.append(position)
        flags = head[5]
        position += 27 + head[26] + sum(file.read(head[26]))
    parts = [Part(start, end) for start, end in pairwise([*starts, length])]
    if position > length or not flags & last_page:
        parts[-1] = parts[-1]._replace(fault="it is cut short or damaged")
    return parts


def mp3_parts(file: BinaryIO, length: int) -> list[Part]:
    """A part for each run of MP3 frames, with a Xing tag that counts them truly."""
    parts: list[Part] = []
    start = _next_frame(file, 0, min(length, after_tag(file, 0) + CHUNK))
    if not _frame_bytes(_head_at(file, start)[:3]):
        return []  # it is something else, whatever its name
    while start < length:
        part = _mp3_part(file, start, length)
        parts.append(part)
        start = _next_frame(file, part.end, length)
        if start < length and not _head_at(file, part.end).startswith(TAGS) and start > part.end:
            parts[-1] = part._replace(fault="it is damaged, so later times may be early")
    if len(parts) == 1 and not parts[0].header and parts[0].start == after_tag(file, 0):
        return [parts[0]._replace(start=0, end=length)]
    return parts


def _head_at(file: BinaryIO, position: int) -> bytes:
    file.seek(position)
    return file.read(FRAME_HEAD)


@cache
def _frame_bytes(header: bytes) -> int:
    """The size of the frame that begins with these three bytes; 0 if none does."""
    if len(header) < 3 or not LAYER_3_SYNC.match(header):
        return 0
    version, rate, padding = header[1] >> 3 & 3, header[2] >> 2 & 3, header[2] >> 1 & 1
    samples, kbits = (1152, MPEG1_KBITS) if version == 3 else (576, MPEG2_KBITS)
    bits_a_second = 1000 * kbits[header[2] >> 4]
    if rate == 3 or not bits_a_second:
        return 0
    return samples // 8 * bits_a_second // MPEG_RATES[version][rate] + padding


def after_tag(file: BinaryIO, position: int) -> int:
    """The end of the ID3 tag at `position`, if one is there. Its size has 7 bits in each byte."""
    head = _head_at(file, position)
    if not head.startswith(b"ID3"):
        return position
    return position + 10 + sum(byte << 7 * i for i, byte in enumerate(reversed(head[6:10])))


def _next_frame(file: BinaryIO, position: int, length: int) -> int:
    """Where the next frame begins that two more follow, or else `length`."""
    while position < length:
        position = end = after_tag(file, position)
        for _ in range(3):
            size = _frame_bytes(_head_at(file, end)[:3])
            if not size:
                break
            end += size
        else:
            return position
        file.seek(position + 1)
        ahead = file.read(4096)
        candidate = re.search(rb"\xff|ID3", ahead)
        position += 1 + (candidate.start() if candidate else max(0, len(ahead) - 2))
    return length


def _mp3_part(file: BinaryIO, start: int, length: int) -> Part:
    """The frames from `start` to the next tag, change of format or end."""
    first = _head_at(file, start)
    xing = XING.match(first)
    if xing and start + int.from_bytes(xing[2]) == length:
        return Part(start, length)
    audio = start + _frame_bytes(first[:3]) if xing else start
    end, count, bit_rates = audio, 0, set()
    while True:
        head = _head_at(file, end)
        size = _frame_bytes(head[:3])
        if not size or end + size > length or (count and XING.match(head)):
            break
        if (head[1] ^ first[1]) & 0x18 or (head[2] ^ first[2]) & 0x0C:  # another sample rate
            break
        end, count = end + size, count + 1
        bit_rates.add(head[2] >> 4)
    if xing and count == int.from_bytes(xing[1]):
        return Part(start, end)
    if not xing and len(bit_rates) == 1 and not first[2] & 2:
        return Part(start, end)  # the decoder's guess from an unpadded first frame is enough
    if xing:
        file.seek(start)
        frame, at = bytearray(file.read(audio - start)), xing.start(1)
    else:
        frame, at = _xing_frame(first)
    frame[at : at + 8] = count.to_bytes(4) + min(len(frame) + end - audio, 2**32 - 1).to_bytes(4)
    short = xing and count + 1 < int.from_bytes(xing[1])
    return Part(audio, end, bytes(frame), CUT_SHORT if short else "")


def _xing_frame(like: bytes) -> tuple[bytearray, int]:
    """An empty frame with a Xing tag, in the format of another, and the place of its counts."""
    no_checksum, middle_bit_rate = 0x01, 0x90
    header = bytes([0xFF, like[1] | no_checksum, middle_bit_rate | like[2] & 0x0C, like[3]])
    is_mpeg1, is_mono = like[1] >> 3 & 3 == 3, like[3] >> 6 == 3
    stereo_side, mono_side = (32, 17) if is_mpeg1 else (17, 9)  # bytes of side information
    tag = header + bytes(mono_side if is_mono else stereo_side) + b"Xing\0\0\0\x03"
    return bytearray(tag.ljust(_frame_bytes(header[:3]), b"\0")), len(tag)

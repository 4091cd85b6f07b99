"""Where a file's complex samples lie, and what its name or header says about them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nnlite import NnliteError

from .numerals import number
from .wav import data_extent

#: The type of each of I and Q in a raw file.
FORMATS = {
    "cu8": "u1",
    "cs8": "i1",
    "cs16": "<i2",
    "cu16": "<u2",
    "cs32": "<i4",
    "cf32": "<f4",
    "cf64": "<f8",
}
#: The endings of raw files: the formats' own, and those of rtl_433, URH, GNU Radio and Gqrx.
RAW = {f".{name}": name for name in FORMATS} | {
    ".data": "cu8",
    ".complex16u": "cu8",
    ".complex16s": "cs8",
    ".complex32u": "cu16",
    ".complex32s": "cs16",
    ".complex": "cf32",
    ".cfile": "cf32",
    "_fc.raw": "cf32",
}
INT24 = np.dtype("V3")  # NumPy has no such integer
WAV_TYPES: dict[str, Any] = {
    "PCM_U8": "u1",
    "PCM_16": "<i2",
    "PCM_24": INT24,
    "PCM_32": "<i4",
    "FLOAT": "<f4",
    "DOUBLE": "<f8",
}
SCALES = {"": 1.0, "k": 1e3, "m": 1e6, "g": 1e9}


class Layout(NamedTuple):
    """Where complex samples lie, as pairs of `dtype`, and what is known of them."""

    file: Path
    dtype: np.dtype[Any]
    runs: Sequence[tuple[int, int | None]] = ((0, None),)  #: (first byte, bytes or None for all)
    rate: float | None = None
    centre: float | None = None
    meta: dict[str, Any] | None = None  #: a SigMF recording's own description
    member: str | None = None  #: if `file` is an archive, the file in it that the runs are of


def hertz(text: str) -> float:
    """A frequency or rate such as 250000, 2.4e6, 250k or 868.95MHz."""
    match = re.fullmatch(r"(.*?)\s*([kmg]?)(?:hz|sps|s/s)?", text.strip().lower(), re.DOTALL)
    value = number(match[1]) if match else None
    if not match or value is None or re.search(r",\d{3}$", match[1]):
        raise NnliteError(f"cannot read {text!r} as hertz; write it like 250000, 250k or 2.4M")
    return value * SCALES[match[2]]


def named_format(path: Path) -> str | None:
    """The format of raw samples that a file's name gives."""
    return next((RAW[ending] for ending in RAW if path.name.lower().endswith(ending)), None)


def named_tuning(path: Path) -> tuple[float | None, float | None]:
    """The rate and the centre in Hz that a file's name gives; each None unless it gives just one.

    rtl_433: g001_433.92M_250k, with any separators. A bare M is the centre, and a bare k the rate.
    URH: RTL-SDR-20240517_083000-433_92MHz-1_5MSps-1MHz. Gqrx: gqrx_DATE_TIME_CENTRE_RATE_fc.
    rtl-wmbus writes a rate as 1M6, and SDR#, SDR++ and HDSDR a centre as 433920000Hz or 433920kHz.
    """
    name = path.stem.lower()
    gqrx = re.search(r"_(\d{1,12})_([1-9]\d{0,11})_fc$", name)
    if gqrx:
        return float(gqrx[2]), float(gqrx[1])
    # URH writes its decimal point as _, and a bandwidth after the rate.
    name = re.sub(r"(^|-)(\d{1,3})_(\d{1,3}[kmg](hz|sps))", r"\1\2.\3", name)
    name = re.sub(r"(hz-[\d.]+[kmg]?sps)-[\d.]+[kmg]?hz", r"\1", name)
    # Elsewhere, x_1_5MSps may be 1.5 MS/s, or take 1 at 5 MS/s.
    name = re.sub(r"_[1-9]\d{0,2}_\d{1,3}[mg](hz|sps)", "", name)
    rates, centres = set(), set()
    for word in re.findall(r"(?<![a-z\d])\d{1,12}(?:[.,]\d+)?[a-z][a-z\d]*", name):
        wmbus = re.fullmatch(r"(\d{1,3})m(\d{1,6})", word)
        if wmbus:
            rates.add(float(f"{wmbus[1]}.{wmbus[2]}e6"))
        elif re.fullmatch(r"[\d.,]+(k|[kmg]?sps)", word):
            rates.add(hertz(word.replace(",", ".")))
        elif re.fullmatch(r"[\d.,]+(m|[kmg]?hz)", word):
            centres.add(hertz(word.replace(",", ".")))
    return _only(rates), _only(centres)


def _only(values: set[float]) -> float | None:
    return values.pop() if len(values) == 1 else None


def npy_layout(path: Path) -> Layout:
    """The layout of a NumPy file of complex samples, or of rows (I, Q)."""
    try:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
        kind, offset = array.dtype.kind, array.offset
    except (ValueError, EOFError, AttributeError, SyntaxError, TypeError) as error:
        raise NnliteError(
            f"{path}: cannot read it as a NumPy array ({error}); save it again"
        ) from None
    part = array.real.dtype
    usable = part.name in ("float32", "float64") or (kind in "iu" and part.itemsize <= 4)
    if not (usable and array.flags.c_contiguous and (kind == "c" or array.shape[1:] == (2,))):
        raise NnliteError(
            f"{path}: it holds {array.dtype} {array.shape}; save complex samples, or rows of "
            "(I, Q), in C order"
        )
    return Layout(path, part, [(offset, array.nbytes)], *named_tuning(path))


def wav_layout(path: Path) -> Layout:
    """The layout of a WAV file whose two channels are I and Q."""
    import soundfile

    try:
        with path.open("rb") as file:
            about = soundfile.info(file)
    except soundfile.SoundFileError:
        raise NnliteError(f"{path}: cannot read it as a WAV file; save it again") from None
    if about.endian == "BIG":
        raise NnliteError(f"{path}: it is a big-endian WAV file; save it as an ordinary one")
    extent = data_extent(path)
    if about.channels != 2 or about.subtype not in WAV_TYPES or not extent:
        raise NnliteError(
            f"{path}: it holds {about.channels}-channel {about.subtype} sound; record the "
            "baseband, as a WAV file with I and Q in two uncompressed channels"
        )
    dtype = np.dtype(WAV_TYPES[about.subtype])
    return Layout(path, dtype, [extent], float(about.samplerate), named_tuning(path)[1])

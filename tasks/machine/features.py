"""From samples to the network's input, in two steps: `FrontEnd`, then `Features.inputs`.

Between them a frame is a row: magnitude, threshold ZCR, then the log mel bands or the cepstrum
with its deltas. The gate reads the first two columns, and training augments the rows.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from nnlite import NnliteError, dsp
from nnlite.arrays import Array
from nnlite.errors import check_choice, check_int, check_real

MAGNITUDE, CROSSINGS, SPECTRUM = 0, 1, 2  # a row's columns
CEPSTRAL = ("mfcc", "delta", "delta2")
NAMES = ("magnitude", "zcr", *CEPSTRAL, "mel")
PAPER = ("magnitude", "zcr", *CEPSTRAL)
PAPER_RATE, DEFAULT_RATE, RATES = 2048, 16_000, (1000, 96_000)  # Hz
#: A frame whose magnitude is below this, a thirtieth of a 16-bit step, is digital silence.
DEAD = 1e-6
DEPTH = 12.0  # natural logs of power, or 52 dB


@dataclass(frozen=True)
class Features:
    """What the network hears. A model stores these in `settings["features"]`."""

    rate: int  #: Hz
    names: Sequence[str]  #: of NAMES, in that order
    preset: dsp.Preset
    window: int  #: frames that are classified together
    threshold: float = 0.0  #: T of the threshold ZCR, in full scales

    @classmethod
    def choose(cls, paper: bool, rate: int, names: Sequence[str] | None = None) -> Features:
        """The paper's or the default front end at `rate` Hz, with other `names` if given."""
        rate = check_int("machine", "--rate, in Hz,", rate, *RATES)
        for name in (names := (PAPER if paper else ["mel"]) if names is None else names) or [""]:
            check_choice("machine", "each of --features", name, NAMES)
        if "mel" in names and set(names) & set(CEPSTRAL):
            raise NnliteError("machine: --features takes mel or the MFCCs made of it, not both")
        frame = 0.04 if paper else 0.032
        n_fft = 1 << (round(frame * rate) - 1).bit_length()
        preset = dsp.Preset(frame, 0.02, edges="drop", n_fft=n_fft, n_filters=20, energy="none")
        if not paper:  # without the two lowest bins, a Hann window lets no DC offset through
            preset = preset.replace(
                frame=n_fft, hop=round(0.02 * rate), unit="samples", preemphasis=0, window="hann",
                low=rate / n_fft, high=0.475 * rate, n_filters=min(64, max(16, n_fft // 6)),
            )  # fmt: skip
        return cls(rate, [name for name in NAMES if name in names], preset, 99 if paper else 50)

    @classmethod
    def from_settings(cls, saved: Mapping[str, Any]) -> Features:
        """The inverse of `settings`, checked."""
        features = cls(**{**saved, "preset": dsp.Preset(**saved["preset"])})
        cls.choose(True, features.rate, features.names)
        check_int("machine", "window", features.window, 1, 10_000)
        check_real("machine", "threshold", features.threshold)
        check_choice("machine", "edges", features.preset.edges, ["drop"])
        return features

    def settings(self) -> dict[str, Any]:
        """As JSON values."""
        return asdict(self)

    @property
    def hop(self) -> float:
        """Seconds from one frame to the next, from the count of samples."""
        return self.preset.samples(self.rate)[1] / self.rate

    def inputs(self, rows: Array) -> Array:
        """Rows (..., columns) to the network's input (..., features).

        "mel" is the log bands less the level, down to -DEPTH, and then the level itself, which is
        the mean of the lower half of the bands. So a change of gain moves the last value alone,
        and an upper band that is missing moves no other.
        """
        parts = []
        for name in self.names:
            if name == "mel":
                bands = rows[..., SPECTRUM:]
                level = bands[..., : bands.shape[-1] // 2].mean(axis=-1, keepdims=True)
                parts += [np.maximum(bands - level, -DEPTH), level]
            elif name in CEPSTRAL:
                count = self.preset.n_coefficients
                parts.append(rows[..., SPECTRUM + CEPSTRAL.index(name) * count :][..., :count])
            else:
                parts.append(rows[..., NAMES.index(name), None])
        return np.concatenate(parts, axis=-1)

    def rows(self, blocks: Iterable[Array]) -> Iterator[Array]:
        """Blocks of samples at `rate` Hz to blocks of rows (frames, columns)."""
        front = FrontEnd(self)
        yield from map(front.push, blocks)
        yield front.push(np.empty(0, np.float32), last=True)


class FrontEnd:
    """One signal's samples to rows, in any chunking."""

    def __init__(self, features: Features) -> None:
        self._features, self._mel = features, "mel" in features.names
        stream = dsp.MelStream if self._mel else dsp.MFCCStream
        self._spectra = stream(features.rate, preset=features.preset)
        self._length, self._hop = features.preset.samples(features.rate)
        self._samples = np.empty(0, np.float32)  # from the first frame that has no row yet

    def push(self, samples: Array, last: bool = False) -> Array:
        """The rows (frames, columns) that these float32 samples (samples,) complete."""
        spectra = self._spectra.flush(samples) if last else self._spectra.push(samples)
        self._samples = np.concatenate([self._samples, samples])
        rows = np.empty((len(spectra), SPECTRUM + spectra.shape[1]), np.float32)
        if len(rows):
            frames = dsp.frame(self._samples, self._length, self._hop, edges="drop")[: len(rows)]
            frames = frames - frames.mean(axis=1, keepdims=True)  # an offset is not a sound
            rows[:, MAGNITUDE] = dsp.short_time_magnitude(frames)
            rows[:, CROSSINGS] = dsp.threshold_zero_crossing_rate(frames, self._features.threshold)
            floor = self._features.preset.log_floor
            rows[:, SPECTRUM:] = dsp.log(spectra, floor) if self._mel else spectra
            self._samples = self._samples[len(rows) * self._hop :]
        return rows

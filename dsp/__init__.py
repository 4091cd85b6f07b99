"""From samples to features and statistics."""

from .features import MelStream, MFCCStream, frame_times, mel_spectrogram, mfcc
from .floor import FloorRates, NoiseFloor
from .presets import PRESETS, Preset
from .stages import (
    apply_filterbank,
    dct,
    deltas,
    frame,
    log,
    power_spectrum,
    preemphasis,
    rfft,
    short_time_energy,
    short_time_magnitude,
    threshold_zero_crossing_rate,
    zero_crossing_rate,
)
from .tables import hamming, hann, mel_filterbank

__all__ = [
    "PRESETS",
    "FloorRates",
    "MFCCStream",
    "MelStream",
    "NoiseFloor",
    "Preset",
    "apply_filterbank",
    "dct",
    "deltas",
    "frame",
    "frame_times",
    "hamming",
    "hann",
    "log",
    "mel_filterbank",
    "mel_spectrogram",
    "mfcc",
    "power_spectrum",
    "preemphasis",
    "rfft",
    "short_time_energy",
    "short_time_magnitude",
    "threshold_zero_crossing_rate",
    "zero_crossing_rate",
]

"""From samples to features and statistics."""

from .features import MelStream, MFCCStream, frame_times, mel_spectrogram, mfcc
from .figures import plot_stages
from .floor import FloorRates, NoiseFloor
from .goodness import anderson_darling, cramer_von_mises, kolmogorov_smirnov
from .iq import block_autocovariance, block_energy, block_moments, clip_impulses
from .presets import PRESETS, Preset
from .sensors import sensor_band_edges, sensor_features
from .significance import critical_value, p_value
from .stages import (
    apply_filterbank,
    dct,
    deltas,
    frame,
    log,
    magnitude_and_crossings,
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
    "anderson_darling",
    "apply_filterbank",
    "block_autocovariance",
    "block_energy",
    "block_moments",
    "clip_impulses",
    "cramer_von_mises",
    "critical_value",
    "dct",
    "deltas",
    "frame",
    "frame_times",
    "hamming",
    "hann",
    "kolmogorov_smirnov",
    "log",
    "magnitude_and_crossings",
    "mel_filterbank",
    "mel_spectrogram",
    "mfcc",
    "p_value",
    "plot_stages",
    "power_spectrum",
    "preemphasis",
    "rfft",
    "sensor_band_edges",
    "sensor_features",
    "short_time_energy",
    "short_time_magnitude",
    "threshold_zero_crossing_rate",
    "zero_crossing_rate",
]

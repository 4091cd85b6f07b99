"""MFCC against a hand-written torch.stft pipeline, librosa and python_speech_features."""

import librosa
import numpy as np
import python_speech_features
import torch
from timing import Rivals, agree, awkward

from nnlite import dsp


def torch_mel(rate, preset, cepstral):
    """A function from samples to band powers (frames, bands), with `preset`'s tables."""
    tables = preset.tables(rate, cepstral)
    length, n_fft = len(tables.window), preset.fft_size(rate)
    window = torch.tensor(np.pad(tables.window, (0, n_fft - length)), dtype=torch.float32)
    filters = torch.tensor(tables.filters.T, dtype=torch.float32)

    def mel(x):
        y = torch.zeros(len(x) + n_fft - length)
        y[: len(x)] = x
        y[1 : len(x)].sub_(x[:-1], alpha=preset.preemphasis)
        z = torch.stft(y, n_fft, tables.hop, window=window, center=False, return_complex=True).T
        return (z.real.square() + z.imag.square()) @ filters

    return mel, torch.tensor(tables.dct.T, dtype=torch.float32)


def mfcc(seconds, rate, strided=False, n_fft=None) -> Rivals:
    """nnlite computes both orders of deltas too; the peers do not."""
    x = np.random.default_rng(0).standard_normal(int(seconds * rate), dtype=np.float32) / 10
    preset, tensor = dsp.Preset(n_fft=n_fft), torch.tensor(x)
    x = awkward(x) if strided else x
    mel, dct = torch_mel(rate, preset, True)
    length, hop = preset.samples(rate)
    n_fft = preset.fft_size(rate)

    @torch.inference_mode()
    def by_hand():
        return mel(tensor).clamp_(min=preset.log_floor).log_() @ dct

    theirs = by_hand().numpy()
    agree("MFCC", dsp.mfcc(x, rate, preset=preset)[: len(theirs), :13], theirs)
    return {
        "nnlite": lambda: dsp.mfcc(x, rate, preset=preset),
        "torch.stft": by_hand,
        "librosa": lambda: librosa.feature.mfcc(
            y=x, sr=rate, n_mfcc=13, n_mels=26, n_fft=n_fft, win_length=length, hop_length=hop
        ),
        "python_speech_features": lambda: python_speech_features.mfcc(x, rate, nfft=n_fft),
    }

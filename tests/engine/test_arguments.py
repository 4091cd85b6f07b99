"""Any one argument of a wrong Python type is refused by name, across the engine and dsp."""

import inspect

import numpy as np
import pytest

import nnlite as nn
from nnlite import dsp

X = np.linspace(-1, 1, 24).reshape(2, 4, 3)
LOGITS, SOUND = X[:, 0, :2], np.sin(np.arange(900.0))
FRAMES = SOUND.reshape(-1, 30)
WRONG = ["text", {"a": 1}, {3}, object(), ["a", "b"], len, None]


def net():
    return nn.Sequential(nn.GRU(3, 2), nn.Dropout(), nn.LastStep())


def batches(rng):
    return [nn.Batch(X, [0, 1])]


GRAPH = nn.Graph([0], [1], [0], 2)

# Each public callable, and good values for the arguments that have no default.
CALLS = [
    (nn.LSTM, 2, 3),
    (nn.GRU, 2, 3),
    (nn.RGCN, 2, 3, 1),
    (nn.Linear, 2, 3),
    (nn.Conv1d, 2, 3, 2),
    (nn.FrequencyConv, 2, 3, 2),
    (nn.MaxPool1d, 2),
    (nn.Dropout,),
    (nn.Flatten,),
    (nn.LastStep,),
    (nn.Standardize, 3),
    (nn.Graph, [0], [1], [0], 2),
    (nn.Adam, net()),
    (nn.fit, net(), X, [0, 1]),
    (nn.train, net(), batches),
    (nn.gradcheck, nn.GRU(3, 1), X[:1, :1]),
    (nn.trace, net(), X[0]),
    (nn.pad, list(X)),
    (nn.set_num_threads, 1),
    (nn.load, "net.npz"),
    (nn.cross_entropy, LOGITS, [0, 1]),
    (nn.binary_cross_entropy, LOGITS, LOGITS > 0),
    (nn.squared_error, LOGITS, LOGITS),
    (net().forward, X),
    (net().save, "net.npz"),
    (nn.to_onnx, net(), "net.onnx"),
    (net().load_state_dict, net().state_dict()),
    (nn.LSTM(3, 2).run, X),
    (nn.GRU(3, 2).run, X),
    (nn.RGCN(2, 3, 1).forward, LOGITS, GRAPH),
    (nn.Conv1d(3, 2, 2).forward, X),
    (nn.Conv1d(3, 2, 2).output_lengths, [4]),
    (nn.Conv1d(3, 2, 2).stream().push, X[0]),
    (nn.TimePool().stream().push, X[0]),
    (nn.Standardize(3).fit, X),
    (dsp.Preset,),
    (dsp.FloorRates,),
    (dsp.NoiseFloor,),
    (dsp.NoiseFloor().push, FRAMES**2),
    (dsp.MelStream, 8000),
    (dsp.MFCCStream, 8000),
    (dsp.MFCCStream(8000).push, SOUND),
    (dsp.mfcc, SOUND, 8000),
    (dsp.mel_spectrogram, SOUND, 8000),
    (dsp.frame_times, 3, 8000),
    (dsp.frame, SOUND, 30, 10),
    (dsp.preemphasis, SOUND),
    (dsp.apply_filterbank, FRAMES, FRAMES),
    (dsp.threshold_zero_crossing_rate, FRAMES, 0.5),
    (dsp.hamming, 5),
    (dsp.hann, 5),
    (dsp.mel_filterbank, 8000, 512),
    (dsp.block_energy, SOUND, 30),
    (dsp.block_autocovariance, SOUND * 1j, 30, 2),
    (dsp.p_value, 1.0, 20),
    (dsp.critical_value, 0.05, 20),
    (dsp.dct, FRAMES),
    (dsp.deltas, FRAMES),
    (dsp.log, FRAMES),
    (dsp.rfft, FRAMES),
    (dsp.power_spectrum, FRAMES),
    (dsp.short_time_energy, FRAMES),
    (dsp.short_time_magnitude, FRAMES),
    (dsp.zero_crossing_rate, FRAMES),
    (dsp.anderson_darling, FRAMES),
    (dsp.cramer_von_mises, FRAMES),
    (dsp.kolmogorov_smirnov, FRAMES),
]


def call_and_use(function, arguments):
    """The two plain records of options are checked when they are used."""
    result = function(**arguments)
    if function is dsp.Preset:
        dsp.mfcc(SOUND, 8000, preset=result)
    if function is dsp.FloorRates:
        dsp.NoiseFloor(result).push(FRAMES**2)


def could_be_right(function, name, value):
    if value is None and name in ("seed", "mean", "std"):
        return function not in (nn.fit, nn.train, nn.gradcheck)
    if name == "path":
        return isinstance(value, str)
    if name == "arrays":
        return isinstance(value, dict)
    if name == "filter_style":  # checked under the name that mel_filterbank gives it
        return isinstance(value, str)
    if name in ("loss", "schedule", "on_epoch", "batches", "valid"):
        return callable(value)
    return name == "rng" and not isinstance(function.__self__, nn.Sequential)  # it has no use there


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call[0].__qualname__)
def test_a_wrong_type_is_refused_by_name(call, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    net().save("net.npz")
    function, *values = call
    bound = inspect.signature(function).bind_partial(*values)
    bound.apply_defaults()
    good = {name: value for name, value in bound.arguments.items() if name != "options"}
    if function is nn.train:
        good["steps"] = 1
    call_and_use(function, good)

    unclear = []
    for name in good:
        for value in WRONG:
            if value is good[name] or could_be_right(function, name, value):
                continue
            try:
                call_and_use(function, good | {name: value})
                unclear.append(f"{name}={value!r} was accepted")
            except Exception as error:
                if not isinstance(error, nn.NnliteError) or name not in str(error):
                    unclear.append(f"{name}={value!r} gave {error!r}")
    assert not unclear, "\n".join(unclear)

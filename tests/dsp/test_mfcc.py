import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from nnlite import NnliteError, dsp
from nnlite.reference import dsp as reference


def noise(count, seed=0):
    return np.random.default_rng(seed).standard_normal(count, np.float32) / 10


def test_seven_seconds_give_the_papers_frames():
    assert dsp.mfcc(noise(112_000), 16_000).shape == (699, 39)
    assert dsp.mfcc(noise(112_000), 16_000, deltas=0).shape == (699, 13)


@pytest.mark.parametrize("rate", [8000, 16000])
@pytest.mark.parametrize(("preset", "deltas"), [("librosa", None), ("python_speech_features", 1)])
def test_presets_reproduce_their_tools(preset, deltas, rate, isa, peers):
    stored = peers("mfcc")
    got = dsp.mfcc(stored["pcm"], rate, deltas, preset=preset)
    assert_allclose(got, stored[f"{preset}/{rate}"], atol=2e-3)


def test_the_stages_compose_to_the_fused_kernel(isa):
    x = noise(5000)
    power = dsp.power_spectrum(dsp.frame(dsp.preemphasis(x), 400, 160) * dsp.hamming(400))
    mel = dsp.apply_filterbank(power, dsp.mel_filterbank(16_000, 512))
    static = np.hstack([dsp.dct(dsp.log(mel), 13)[:, 1:], dsp.log(power.sum(1, keepdims=True))])
    assert_allclose(dsp.mel_spectrogram(x, 16_000), mel, rtol=1e-3)
    assert_allclose(dsp.mfcc(x, 16_000, 1), np.hstack([static, dsp.deltas(static)]), atol=1e-3)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 3e-6), ("float64", 1e-14)])
def test_fft_of_every_size(dtype, tolerance, isa):
    for n in [*range(4, 131), 400, 441, 1000, 1024, 1102, 1103, 1200, 2048, 6250, 8192, 65_536]:
        frames = noise(3 * n).reshape(3, n).astype(dtype)
        expected = np.fft.rfft(frames.astype(np.float64))
        assert_allclose(dsp.rfft(frames, n), expected, 0, tolerance * np.abs(expected).max())


@pytest.mark.parametrize(
    ("rate", "length", "hop", "n_fft"),
    [
        (100, 64, 10, 64),
        (100, 50, 75, 75),
        (16_000, 400, 160, 400),
        (22_050, 441, 220, 441),
        (48_000, 1200, 480, 1200),
        (250_000, 500, 1, 512),
        (250_000, 6250, 2500, 8192),
    ],
)
def test_mel_powers_at_any_rate_and_size(rate, length, hop, n_fft, isa):
    preset = dsp.Preset(length, hop, "samples", "drop", 0, n_fft=n_fft, n_filters=12)
    x = noise(length + 20 * hop)
    frames = np.array([x[t * hop : t * hop + length] for t in range(21)]) * np.hamming(length)
    power = np.abs(np.fft.rfft(frames, n_fft)) ** 2 / n_fft
    assert_allclose(dsp.power_spectrum(frames, n_fft), power, rtol=1e-8)
    mel = dsp.mel_spectrogram(x, rate, preset=preset)
    assert_allclose(mel, power @ reference.mel_filterbank(rate, n_fft, 12).T, rtol=1e-4)
    stream = dsp.MelStream(rate, preset=preset)
    assert_array_equal(np.concatenate([stream.push(part) for part in np.array_split(x, 9)]), mel)


PRESETS = [
    "paper",
    "python_speech_features",
    dsp.PRESETS["librosa"].replace(top_db=None, n_filters=40),
    dsp.Preset(frame=0.01, hop=0.035, edges="drop", delta_width=3),
    dsp.Preset(frame=0.01, hop=0.035),
]


@pytest.mark.parametrize("preset", PRESETS)
@given(
    rate=st.sampled_from([2048, 16_000, 22_050, 48_000]),
    length=st.integers(0, 12_000),
    cuts=st.lists(st.integers(0, 12_000), max_size=9),
    deltas=st.integers(0, 2),
)
def test_any_chunking_gives_the_same_bits(preset, isa, rate, length, cuts, deltas):
    if rate == 48_000 and preset == "python_speech_features":
        rate = 11_025
    x, stream = noise(length), dsp.MFCCStream(rate, deltas, preset=preset)
    for _ in range(2):  # a flushed stream starts anew
        rows = [stream.push(chunk) for chunk in np.split(x, sorted(cuts))] + [stream.flush()]
        assert_array_equal(np.concatenate(rows), dsp.mfcc(x, rate, deltas, preset=preset))


def test_a_sample_at_a_time():
    x, stream = noise(1500), dsp.MFCCStream(16_000)
    rows = [stream.push(x[i : i + 1]) for i in range(len(x))] + [stream.flush()]
    assert_array_equal(np.concatenate(rows), dsp.mfcc(x, 16_000))


def test_integers_and_floats_give_the_same_features():
    pcm = (noise(3000) * 128).astype(np.int8).astype(np.int16) * 256
    expected = dsp.mfcc(pcm / 32768, 16_000)
    for form in (
        pcm,
        pcm.astype(">i2"),
        pcm.astype(np.int32) << 16,
        (pcm // 256 + 128).astype(np.uint8),
    ):
        assert_array_equal(dsp.mfcc(form, 16_000), expected)


def test_a_loud_event_leaves_other_frames_alone():
    x = noise(16_000) / 1000
    loud = np.concatenate([x[:8000], 10_000 * x[8000:]])
    assert_array_equal(dsp.mfcc(loud, 16_000)[:40], dsp.mfcc(x, 16_000)[:40])


def test_short_and_silent_signals():
    assert dsp.mfcc(noise(399), 16_000).shape == (0, 39)
    assert dsp.mfcc([], 16_000, preset="librosa").shape == (0, 20)
    assert dsp.frame(noise(3), 4, 2).shape == (0, 4)
    assert len(dsp.mfcc(noise(10), 16_000, preset="python_speech_features")) == 1
    assert not dsp.mfcc(noise(400), 16_000)[0, 13:].any()
    assert np.isfinite(dsp.mfcc(np.zeros(1000), 16_000)).all()


def test_times_count_samples():
    times = dsp.frame_times(360_001, 22_050)  # a 10 ms hop is 221 samples, not 220.5
    assert times[-1] == pytest.approx((360_000 * 221 + 551 / 2) / 22_050)


def test_noise_inside_the_threshold_crosses_nothing():
    frames = [[0.1, -0.1, 0.1, -0.1], [1, -1, 1, -1], [0, 1, 0, 0]]
    assert dsp.zero_crossing_rate(frames).tolist() == [3, 3, 0]
    assert dsp.threshold_zero_crossing_rate(frames, 0.5).tolist() == [0, 6, 2]


def test_the_floor_ignores_digital_silence_and_catches_up_with_a_new_noise():
    power = np.concatenate([np.full((100, 3), 1e-5), np.zeros((500, 3)), np.full((200, 3), 1e-2)])
    height = dsp.NoiseFloor().push(power)[:, 0, 1]
    assert_allclose(height[:600], 0, atol=1e-6)
    assert height[600] == pytest.approx(np.arcsinh(2 * np.log(1000)), 0.01)
    assert height[-1] < 0.1
    floor = dsp.NoiseFloor()
    chunks = [floor.push(chunk) for chunk in np.split(power, [0, 7, 650])]
    assert_array_equal(np.concatenate(chunks)[:, 0, 1], height)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: dsp.mfcc(np.r_[np.zeros(77), np.nan], 16_000), "sample 77 is nan"),
        (lambda: dsp.mfcc(np.zeros((900, 2)), 16_000), "one channel"),
        (lambda: dsp.mfcc([1, 2, 3], 16_000), "full scale"),
        (lambda: dsp.mfcc(noise(900), 0), "rate"),
        (lambda: dsp.mfcc(noise(900), 16_000, preset="kaldi"), "one of 'paper'"),
        (lambda: dsp.mfcc(noise(900), 16_000, preset=dsp.Preset(n_fft=256)), "Use 512"),
        (lambda: dsp.rfft(noise(900), 65_521), "prime factor above 2500.*Use 65536"),
        (lambda: dsp.mfcc(noise(900), 16_000, preset=dsp.Preset(n_filters=300)), "fewer filters"),
        (lambda: dsp.MFCCStream(16_000, preset="librosa"), "top_db=None"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(NnliteError, match=message):
        call()


def test_nan_in_a_stream_is_placed_in_the_whole_signal():
    stream = dsp.MFCCStream(16_000)
    stream.push(noise(1000))
    with pytest.raises(NnliteError, match="sample 1001 is inf"):
        stream.push([0, np.inf])

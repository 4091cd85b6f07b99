"""A trained detector on all kinds of input."""

import tracemalloc

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from nnlite import NnliteError
from nnlite.tasks import vad
from nnlite.tasks.files.audio import Recording
from nnlite.tasks.vad import synthetic


def same_events(got, expected, seconds=0.06):
    assert len(got) == len(expected) > 0
    assert_allclose([e[:2] for e in got], [e[:2] for e in expected], atol=seconds)


def test_finds_the_calls(model, clip):
    same_events(model.detect(clip.samples, clip.rate), clip.events, 0.1)
    times, p = model.scores(clip.samples, clip.rate)
    assert_allclose(times[:2], [0.0125, 0.0225])
    assert len(times) == len(p) == 1198
    assert model.net.num_params <= 40_000


@pytest.mark.parametrize(
    "change", ["quieter", "offset", "44100 Hz", "offset at 22050 Hz", "stereo", "PCM"]
)
def test_the_same_sound_gives_the_same_events(model, clip, change):
    x = clip.samples
    changed = {
        "quieter": (x / 10, 16_000),
        "offset": (x + 0.3, 16_000),
        "44100 Hz": (soxr.resample(x, 16_000, 44_100), 44_100),
        "offset at 22050 Hz": (soxr.resample(x, 16_000, 22_050) + 0.3, 22_050),
        "stereo": (np.column_stack([2 * x, 0 * x]), 16_000),
        "PCM": ((x * 32768).astype(np.int16), 16_000),
    }[change]
    same_events(model.detect(*changed), model.detect(x, 16_000))


@pytest.mark.skipif("MP3" not in soundfile.available_formats(), reason="libsndfile without MP3")
def test_mp3_gives_the_same_events(model, clip, tmp_path):
    soundfile.write(tmp_path / "a.mp3", clip.samples, clip.rate)
    same_events(list(model.spans(Recording(tmp_path / "a.mp3"))), model.detect(*clip[:2]))


@pytest.mark.parametrize("level", [0, 1e-4, 1e-2, 0.3])
def test_silence_and_steady_noise_give_no_event(model, level):
    rng = np.random.default_rng(3)
    for noise in (rng.standard_normal(160_000), synthetic.fan(rng, 160_000)):
        assert model.detect(level * noise, 16_000) == []


@pytest.mark.parametrize("quiet", [0, 1e-3])
def test_a_fan_that_switches_on_gives_no_lasting_event(model, quiet):
    rng = np.random.default_rng(4)
    x = quiet * rng.standard_normal(30 * 16_000)
    x[5 * 16_000 :] += 0.05 * synthetic.fan(rng, 25 * 16_000)
    assert all(4.9 < start < end < 7 for start, end, _ in model.detect(x, 16_000))


@given(cuts=st.lists(st.integers(0, 192_000), max_size=12), rate=st.sampled_from([16_000, 22_050]))
def test_any_chunking_gives_the_whole_files_events(model, clip, cuts, rate):
    stream, other = model.stream(rate), model.stream(rate)
    events = []
    for chunk in np.split(clip.samples, sorted(cuts)):
        events += stream.push(chunk)
        other.push(chunk[::-1])  # shares nothing
    assert events + stream.flush() == model.detect(clip.samples, rate)


def test_an_event_is_reported_soon_and_flush_closes_the_last(model, clip):
    first, second = model.detect(*clip[:2])[:2]
    stream, soon = model.stream(16_000), round((first.end + 0.25) * 16_000)
    assert stream.push(clip.samples[:soon]) == [first]
    middle = round((second.start + second.end) / 2 * 16_000)
    assert stream.push(clip.samples[soon:middle]) == []
    same_events(stream.flush(), [(second.start, middle / 16_000)], 0.03)


def test_short_and_bad_samples(model):
    assert model.detect([], 16_000) == model.detect(np.ones(399), 16_000) == []
    assert len(model.scores(np.ones(400), 16_000)[1]) == 1
    with pytest.raises(NnliteError, match="sample 2 is nan"):
        model.scores([0, 0, np.nan], 16_000)
    with pytest.raises(NnliteError, match="transpose"):
        model.scores(np.zeros((2, 16_000)), 16_000)
    with pytest.raises(NnliteError, match="rate"):
        model.scores(np.zeros(999), 16)


@pytest.mark.usefixtures("brief")
def test_a_bidirectional_model_takes_long_input_in_windows(clip):
    model = vad.train([clip], bidirectional=True, epochs=1)
    rows = np.random.default_rng(0).random((7001, model.pipeline.front.columns), "f4")
    push = model.open_scorer()
    chunked = [push(chunk, False) for chunk in np.array_split(rows, 9)]
    chunked = np.concatenate([*chunked, push(rows[:0], True)])
    assert_array_equal(chunked, model.open_scorer()(rows, True))
    assert len(chunked) == 7001
    with pytest.raises(NnliteError, match="bidirectional"):
        model.stream(16_000)


def test_memory_does_not_grow_with_the_recording(model, clip, tmp_path):
    peaks = []
    for repeats in (3, 30):
        soundfile.write(tmp_path / "long.wav", np.tile(clip.samples, repeats), 16_000)
        tracemalloc.start()
        count = sum(1 for _ in vad.predict(model, tmp_path / "long.wav"))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert count >= repeats * len(clip.events) - repeats
    assert peaks[1] < 1.2 * peaks[0]

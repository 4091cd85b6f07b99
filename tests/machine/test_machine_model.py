import itertools
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st

from nnlite import NnliteError, Sequential, dsp, tasks
from nnlite.tasks.machine import Model
from nnlite.tasks.machine.features import front_end, input_stages
from nnlite.tasks.machine.gate import learn_gate
from nnlite.tasks.machine.recipe import SoundRecipe
from nnlite.tasks.papers.machine import Recipe as PaperRecipe
from nnlite.tasks.pipeline.parts import Timing
from nnlite.tasks.pipeline.prediction import Detection
from nnlite.tasks.pipeline.timeline import Timeline

TRUTH = [(0, 7, "stopped"), (7, 15, "idle"), (15, 24, "working")]


class Blocks:
    """A source that gives its samples in chunks of chosen sizes, `times` over."""

    path, rate = Path("blocks"), None

    def __init__(self, samples, rate, cuts=(), times=1):
        self.parts, self.times = np.split(samples, sorted(cuts)), times
        self.seconds = times * len(samples) / rate

    def blocks(self, rate):
        return (part for _ in range(self.times) for part in self.parts)


def smoothed(p, smooth):
    """The timeline of windows of 1 s; None stands for a window without a signal."""
    classes = "abc"[: len(p[0])]
    scores = np.array([row or [np.nan] * len(classes) for row in p], float)
    spans = Timeline(smooth).open(Timing(1), classes)(scores, True)
    return [(int(start), int(min(end, len(p))), label) for start, end, label in spans]


def features_of(recipe, x, rate, threshold=0.0):
    preset = recipe.preset_at(rate)
    rows = front_end(rate, preset, recipe.FEATURES, threshold).apply(x)
    for stage in input_stages(preset, recipe.FEATURES):
        rows = stage.apply(rows)
    return rows


def test_the_papers_38_features():
    x = np.random.default_rng(0).normal(0, 0.1, 4100).astype(np.float32)
    got = features_of(PaperRecipe, x, 2048, threshold=0.05)
    assert got.shape == (PaperRecipe.window, 38) == (99, 38)
    frames = np.array([x[i * 41 : i * 41 + 82] for i in range(99)], float)
    centred = frames - frames.mean(axis=1, keepdims=True)
    eq2 = sum(abs(np.diff(np.sign(centred + t))).sum(axis=1) for t in (-0.05, 0.05)) / 2
    np.testing.assert_allclose(got[:, 0], abs(centred).mean(axis=1), rtol=1e-5)
    np.testing.assert_array_equal(got[:, 1], eq2)
    power = abs(np.fft.rfft(dsp.frame(dsp.preemphasis(x), 82, 41) * np.hamming(82), 128)) ** 2
    cepstrum = dsp.dct(np.log(power @ dsp.mel_filterbank(2048, 128, 20).T), 13)[:, 1:]
    expected = np.hstack([cepstrum, dsp.deltas(cepstrum), dsp.deltas(dsp.deltas(cepstrum))])
    np.testing.assert_allclose(got[:, 2:], expected, atol=2e-3)


@pytest.mark.parametrize("rate", [1000, 2048, 11025, 22050, 44100, 96000])
@pytest.mark.parametrize("recipe", [SoundRecipe, PaperRecipe])
def test_features_at_any_rate(recipe, rate):
    rows = features_of(recipe, np.zeros(rate, np.float32), rate)
    assert 47 <= len(rows) <= 49
    assert np.isfinite(rows).all()


@pytest.mark.parametrize(
    ("change", "rate"),
    [
        (lambda x: x, 8000),
        (lambda x: x * 2, 8000),
        (lambda x: x / 10, 8000),
        (lambda x: x + 0.2, 8000),
        (lambda x: np.c_[x, x], 8000),
        (lambda x: (x * 32768).astype(np.int16), 8000),
        (lambda x: soxr.resample(x, 8000, 22050), 22050),
    ],
)
def test_the_same_sound_gives_the_same_timeline(site_model, sound, change, rate):
    assert site_model.timeline(change(sound(stopped=7, idle=8, working=9)), rate) == TRUTH


@given(cuts=st.lists(st.integers(0, 30_000), max_size=8), paper=st.booleans())
def test_any_chunking_gives_the_same_windows(site_model, paper_model, sound, cuts, paper):
    model, x = paper_model if paper else site_model, sound(stopped=2.3, dead=0.4, working=1.2)
    whole = np.concatenate(list(model.score_blocks(Blocks(x, model.rate))))
    chunked = np.concatenate(list(model.score_blocks(Blocks(x, model.rate, cuts))))
    np.testing.assert_array_equal(chunked, whole)


@given(count=st.integers(1, 60_000), paper=st.booleans())
def test_the_timeline_covers_the_recording(site_model, paper_model, sound, count, paper):
    spans = (paper_model if paper else site_model).timeline(sound(idle=4, working=4)[:count], 8000)
    assert [span.start for span in spans] + [count / 8000] == [0] + [span.end for span in spans]


def test_digital_silence_is_unknown(site_model, paper_model, sound):
    x = np.r_[sound(idle=6.2, dead=5.6), sound(working=6.2)]
    assert site_model.timeline(x, 8000) == [(0, 6, "idle"), (6, 12, "unknown"), (12, 18, "working")]
    assert np.isnan(site_model.scores(x, 8000)[1][13:23]).all()
    for model, level in itertools.product((site_model, paper_model), (0.0, 0.3)):
        assert model.timeline(np.full(44100 * 5, level), 44100) == [(0, 5, "unknown")]
    assert site_model.timeline([], 8000) == []


def test_the_gate_skips_the_network_in_silence(site_model, sound):
    stopped, idle = (Detection(Blocks(sound(**{state: 10}), 8000)) for state in ("stopped", "idle"))
    assert list(stopped.run(site_model)) == [(0, 10, "stopped")]
    assert list(idle.run(site_model)) == [(0, 10, "idle")]
    assert stopped.skipped >= 6
    assert idle.skipped == 0


def test_the_gate_needs_both_measures_and_names_what_it_would_catch():
    quiet, hiss, loud = np.array([[[1.0, 0.0]] * 5, [[1.1, 30.0]] * 5, [[9.0, 30.0]] * 5])
    gate, caught = learn_gate([loud, quiet, hiss], True)
    assert (gate.label, caught) == (1, [])
    assert learn_gate([np.r_[loud, 1.2 * quiet[:1]], quiet], True)[1] == [0]


def test_smoothing_drops_short_excursions_and_keeps_edges():
    a, b = [1, 0], [0, 1]
    p = [a] * 6 + [b] * 2 + [a] * 20 + [b] * 4 + [a] * 5 + [None] + [b]
    kept = [(0, 28, "a"), (28, 32, "b"), (32, 37, "a"), (37, 38, "unknown"), (38, 39, "b")]
    assert smoothed(p, 3) == kept
    assert smoothed(p, 0)[:2] == [(0, 6, "a"), (6, 8, "b")]


@given(st.integers(0, 10**6))
def test_smoothing_finds_the_best_of_all_paths(seed):
    p = np.random.default_rng(seed).dirichlet([0.2] * 3, 6)

    def worth(path):
        return p[range(6), path].sum() - np.count_nonzero(np.diff(path))

    spans = smoothed(p.tolist(), 2)
    found = ["abc".index(label) for start, end, label in spans for _ in range(start, end)]
    assert worth(found) == pytest.approx(max(map(worth, itertools.product(range(3), repeat=6))))


def test_memory_does_not_grow_with_length(site_model, sound):
    def peak(times):
        tracemalloc.start()
        source = Blocks(sound(working=16), 8000, times=times)
        assert list(site_model.spans(source))[-1].end == 16 * times
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(100) < peak(10) + 250_000  # Python's free lists fill up; a list of windows is more


def test_a_saved_model_predicts_from_raw_samples(model_file, sound):
    assert tasks.load(model_file).timeline(sound(stopped=7, idle=8, working=9), 8000) == TRUTH


def test_bad_input_is_refused(site_model):
    with pytest.raises(NnliteError, match="sample 1 is nan"):
        site_model.timeline([0, np.nan], 8000)
    with pytest.raises(NnliteError, match="train with `rate=2048`"):
        site_model.timeline(np.ones(9000), 2048)
    with pytest.raises(NnliteError, match="one score for each class"):
        Model(Sequential(*site_model.net.layers[:3]), site_model.settings)

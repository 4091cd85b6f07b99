import pickle

import day
import numpy as np
import pytest
import soundfile
from detectors import (
    DETECTORS,
    SANITIZED,
    assert_predict_agrees,
    detector,
    raw_input,
    run,
    saved,
    tiny_detector,
)

from nnlite.tasks import vad
from nnlite.tasks.export import export, self_test
from nnlite.tasks.export.code import code_for
from nnlite.tasks.files.audio import Recording


def extremes(pcm):
    """Full scale at random, steadily, at the highest pitch and at a low one; then silence."""
    rng, (count, channels) = np.random.default_rng(0), (len(pcm) // 40, pcm.shape[1])
    t = np.arange(count)[:, None] + np.zeros(channels, int)
    parts = [
        rng.integers(-32768, 32768, t.shape),
        rng.choice([-32768, 32767], t.shape),
        np.full(t.shape, -32768),
        np.where(t % 2, 32767, -32768),
        np.where(t // 32 % 2, 32767, -32768),
        np.zeros(t.shape),
        rng.integers(-1, 2, t.shape),
    ]
    return np.concatenate(parts).astype("<i2")


@pytest.mark.parametrize("int8", [False, True])
@pytest.mark.parametrize("name", DETECTORS)
def test_the_c_gives_pythons_scores_and_events(name, int8, tmp_path):
    model, pcm = detector(name)
    export(model, tmp_path, int8=int8)
    run("make", "-C", tmp_path, SANITIZED, "predict")
    length = model.pipeline.front.length
    short = [pcm[:count] for count in (1, length - 1, length, length + 1, 5 * length // 2)]
    assert assert_predict_agrees(model, tmp_path, [pcm, *short], int8)
    assert run(tmp_path / "predict") == ""
    if int8:
        assert_predict_agrees(model, tmp_path, [extremes(pcm)], int8)
    else:  # in a pure tone, the empty bands hold nothing but each FFT's own rounding
        kind, raw = raw_input(code_for(model, int8), extremes(pcm))
        assert "nan" not in run(tmp_path / "predict", "--scores", kind, stdin=raw)


@pytest.mark.parametrize("name", DETECTORS)
def test_integers_follow_float(name):
    model, pcm = detector(name)
    code = code_for(model, int8=True)
    exact, rounded = (self_test.answers(model, code, pcm, int8).scores for int8 in (False, True))
    assert 0 < np.abs(rounded - exact).mean() < 0.01 * max(1, np.abs(exact).max())


def test_nothing_drifts_in_a_day():
    """A tiny model, to be quick. bench/day.py does the same for any model."""
    model = tiny_detector(rate=1000, hop=50)
    middle = float(np.median(day.early_and_late(model, hours=0)[0].scores))
    early, late = day.early_and_late(model.with_segmenter(on=middle, off=middle), hours=24)
    np.testing.assert_allclose(late.scores, early.scores, atol=1e-4)
    assert len(early.events) > 10 and late.events == early.events


def test_a_segmenter_with_gaps_and_padding(tmp_path):
    model, pcm = detector("vad")
    model = model.with_segmenter(on=0.3, off=0.25, min_gap=0.4, pad=0.6, min_event=0.3)
    export(model, tmp_path)
    assert "passed" in run("make", "-C", tmp_path, "CFLAGS=-O1", "check", "predict")
    assert assert_predict_agrees(model, tmp_path, [pcm], int8=False)


def test_real_recordings(real_data, tmp_path):
    sounds = [Recording(path).read(16_000) for path in sorted(real_data.glob("cough/*.flac"))[:9]]
    export(model := saved("vad"), tmp_path)
    run("make", "-C", tmp_path)
    pcm = (np.concatenate(sounds) * 32768).astype("<i2")[:, None]
    assert assert_predict_agrees(model, tmp_path, [pcm], int8=False)


def test_a_quantized_model_keeps_its_bits_in_chunks_copies_and_other_processes():
    model, pcm = detector("vad")
    chip = model.quantized()
    scores, events = chip.scores(pcm, 16_000)[1], chip.detect(pcm, 16_000)
    assert not np.array_equal(scores, model.scores(pcm, 16_000)[1])
    for other in (pickle.loads(pickle.dumps(chip)), chip.with_segmenter(pad=0.3)):
        np.testing.assert_array_equal(other.scores(pcm, 16_000)[1], scores)
    stream = chip.stream(16_000)
    found = [event for chunk in np.array_split(pcm, 777) for event in stream.push(chunk)]
    assert found + stream.flush() == events


@pytest.mark.parametrize("task", ["vad", "machine", "clips", "spectrum"])
def test_each_tasks_predict_gives_the_chips_answers(task, cli, tmp_path, monkeypatch):
    model, pcm = detector(task)
    model.save(tmp_path / "model.npz")
    if task == "spectrum":
        pcm.tofile(tmp_path / "input.cs16")
        inputs = [tmp_path / "input.cs16", "--rate", 1000]
    else:
        soundfile.write(tmp_path / "input.wav", pcm, int(model.rate))
        inputs = [tmp_path / "input.wav"]
    code = code_for(model, int8=True)
    scores, events = self_test.answers(model, code, pcm, int8=True)
    for part in (model.pipeline.front, model.pipeline.decoder):  # Python's own may not run
        monkeypatch.setattr(type(part), "open", None)
    records = cli(task, "predict", tmp_path / "model.npz", *inputs, "--int8", "--json").json()
    if task == "clips":
        assert records[0]["probability"] == round(float(scores.max()), 6)
        return
    rate = 1000 if task == "spectrum" else model.rate
    found = [(round(row["start"] * rate), round(row["end"] * rate)) for row in records]
    assert found == [event[:2] for event in events]


def test_int8_reports_its_loss(tmp_path):
    model, data = saved("vad"), vad.synthesize(3, seed=4)
    report = export(model, tmp_path, int8=True, data=data)
    assert abs(report["scores"]["change"]["auc"]) < 0.002
    assert report["scores"]["int8"]["auc"] == vad.evaluate(model, data, int8=True)["auc"]
    assert 0 < report["largest_change"] < 0.2


def test_the_chips_anomaly_score_is_close_to_pythons():
    model, pcm = detector("machine")
    _, expected = model.anomaly_scores(pcm, model.rate)
    _, found = model.quantized().anomaly_scores(pcm, model.rate)
    np.testing.assert_allclose(found, expected, atol=0.02)
    assert np.nanmin(expected) < 1 < np.nanmax(expected)
    assert model.quantized().timeline(pcm, model.rate) == model.timeline(pcm, model.rate)

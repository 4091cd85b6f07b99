"""The clips task, from Python and from the command line, on synthetic data."""

import json
import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nnlite
from nnlite import NnliteError
from nnlite.tasks import clips, load
from nnlite.tasks.clips.recipe import soft_cross_entropy
from nnlite.tasks.clips.synthetic import GESTURES, RATE, SENSOR_RATE, SOUNDS
from nnlite.tasks.files.audio import write_wav
from nnlite.tasks.files.sources import Signal
from nnlite.tasks.pipeline.clip import PeakLog


def write_clips(folder, made, place="{label}/{name}"):
    for number, (source, label) in enumerate(made):
        path = folder / place.format(label=label, name=source.path, who=f"who{number // 5 % 4}")
        path.parent.mkdir(parents=True, exist_ok=True)
        if source.rate == SENSOR_RATE:
            np.savetxt(f"{path}.csv", source.samples, "%.3f", ",", header="x,y,z", comments="")
        else:
            write_wav(f"{path}.wav", source.samples, source.rate)
    return folder


@pytest.fixture(scope="module")
def model():
    return clips.train(clips.synthesize(100), epochs=4)


@pytest.fixture(scope="module")
def unheard():
    return clips.synthesize(50, seed=1)


def test_it_learns_sounds_with_few_weights(model, unheard):
    assert model.classes == list(SOUNDS)
    assert model.net.num_params <= 64_000
    assert model.report["clips"] == 100
    assert "group=" in model.report.text
    scores = clips.evaluate(model, unheard)
    assert scores["accuracy"] >= 0.9
    assert np.sum(scores["confusion"], axis=1).tolist() == [10] * 5
    assert len(scores["mistakes"]) == round(50 * (1 - scores["accuracy"]))


def test_gain_and_padding_with_zeros_change_nothing(model, unheard):
    samples = np.pad(unheard[0].source.samples, 320)
    _, expected = model.class_scores(samples, RATE)
    for changed in (samples / 30, np.pad(samples, (RATE, 3 * RATE))):
        np.testing.assert_allclose(model.class_scores(changed, RATE)[1], expected, atol=1e-3)


@settings(max_examples=20)
@given(st.lists(st.integers(0, 120), max_size=6))
def test_any_chunking_gives_the_network_on_the_whole_clip(model, unheard, cuts):
    pause = np.zeros(2000)
    samples = np.concatenate([pause, *[unheard[2].source.samples[:3000], pause] * 2])
    frames = model.pipeline.front.apply(samples.astype(np.float32))
    push = model.open_scorer()
    for chunk in np.split(frames, sorted(cuts)):
        assert not len(push(chunk, False))
    heard = np.flatnonzero(frames.any(axis=1))
    x = model.pipeline.network_input(frames[None, heard[0] : heard[-1] + 1])
    np.testing.assert_allclose(push(frames[:0], True), nnlite.Softmax()(model.net(x)), atol=1e-5)


def test_a_stream_labels_one_clip_after_another(model, unheard):
    stream = model.stream(RATE)
    for source, _ in unheard[:3]:
        assert stream.push(source.samples[:777]) == []
        (span,) = stream.flush(source.samples[777:])
        assert span.label == model.classify(source.samples, RATE)[0]


def test_peak_log_follows_its_equations():
    power = np.random.default_rng(0).lognormal(0, 5, (30, 8)).astype(np.float32)
    stage, peak, average, expected = PeakLog(), -np.inf, None, []
    for logs in np.log(power):
        peak = max(peak, logs.max())
        level = np.maximum(logs, peak - stage.depth)
        average = level if average is None else average + stage.follow * (level - average)
        expected.append(np.stack([(level - peak + stage.depth / 2) / 4, (level - average) / 2], 1))
    np.testing.assert_allclose(stage.apply(power), expected, atol=1e-5)


@given(st.integers(0, 1000))
def test_the_soft_loss_and_its_gradient(seed):
    rng = np.random.default_rng(seed)
    logits, targets = rng.normal(size=(4, 3)), rng.dirichlet(np.ones(3), 4)
    loss = soft_cross_entropy(logits, targets)
    assert loss.value == pytest.approx(-(targets * np.log(nnlite.Softmax()(logits))).sum() / 4)
    step = 1e-6 * rng.normal(size=logits.shape)
    up, down = (soft_cross_entropy(logits + each, targets).value for each in (step, -step))
    assert (up - down) / 2 == pytest.approx((loss.gradient * step).sum(), abs=1e-11)


def test_clips_of_50_ms_are_learnt():
    rng, t = np.random.default_rng(0), np.arange(800) / 16_000

    def tones(count):
        for label, hertz in [("low", 500), ("high", 2500)] * count:
            tone = np.sin(2 * np.pi * hertz * rng.uniform(0.8, 1.2) * t) / 2
            yield clips.Clip(Signal(tone + rng.normal(0, 0.02, len(t)), 16_000), label)

    assert clips.evaluate(clips.train(tones(10), epochs=2), tones(10))["accuracy"] == 1


def test_every_clip_is_labelled_or_named(model, unheard, tmp_path, cli):
    model.save(tmp_path / "m.npz")
    folder = write_clips(tmp_path / "new", unheard[:2], "{name}")
    write_wav(folder / "short.wav", unheard[1].source.samples[2000:2400], RATE)
    write_wav(folder / "silent.wav", np.zeros(RATE), RATE)
    write_wav(folder / "slow.wav", unheard[1].source.samples, RATE // 4)
    write_wav(folder / "tiny.wav", unheard[1].source.samples[:80], RATE)
    (folder / "torn.wav").write_bytes(b"RIFF")
    status, out, err = cli("clips", "predict", tmp_path / "m.npz", folder, "--json")
    rows = json.loads(out)
    assert status == 1
    assert [row["label"] for row in rows[:2]] == ["falling", "hiss"]
    assert 0.2 <= rows[2]["probability"] == max(rows[2]["probabilities"].values())
    assert [(row["label"], row["probability"], row["reason"]) for row in rows[3:]] == [
        ("unknown", None, "it is digital silence"),
        ("unknown", None, "it is too short, at 10 ms"),
    ]
    assert "torn.wav" in err
    assert "slow.wav: at 2000 Hz" in err


def test_training_names_what_it_leaves_out_and_holds_out_groups(unheard, tmp_path, cli):
    data = write_clips(tmp_path / "data", unheard[:40], "{label}/{who}_{name}")
    write_wav(data / "hiss" / "who1_silent.wav", np.zeros(RATE), RATE)
    (data / "hiss" / "who2_torn.wav").write_bytes(b"RIFF")
    words = "clips", "train", data, "-o", tmp_path / "m.npz", "--epochs", 1, "--group", r"who\d"
    outcome = cli(*words, "--json")
    report, err = outcome.json(), outcome.err
    assert report["clips"] == 40
    assert len(report["held_out"]) == 1
    assert [row["held out"] for row in report["classes"]] == [2] * 5
    for name in ("who1_silent.wav", "who2_torn.wav"):
        assert name in err
        assert name in " ".join(report["left_out"])
    scores = cli("clips", "evaluate", tmp_path / "m.npz", data, "--json").json()
    assert (scores["clips"], len(scores["left_out"])) == (41, 1)
    assert "who1_silent.wav" in scores["mistakes"][0]["file"]


@pytest.mark.parametrize(
    "place", ["{label}/{who}/{name}", "{who}/{label}/{name}", "set/{label}/{name}"]
)
def test_evaluation_finds_the_classes_at_any_depth(model, unheard, tmp_path, place):
    scores = clips.evaluate(model, write_clips(tmp_path, unheard[:10], place))
    assert np.sum(scores["confusion"], axis=1).tolist() == [2] * 5


def test_data_without_clear_classes_are_refused(model, unheard, tmp_path):
    data = write_clips(tmp_path / "sets" / "train", unheard[:5])
    with pytest.raises(NnliteError, match="it has no class"):
        clips.train(data / "hiss")
    with pytest.raises(NnliteError, match="1 class,"):
        clips.train(unheard[::5])
    shutil.copytree(data, data.with_name("test"))
    with pytest.raises(NnliteError, match="divided into test and train"):
        clips.train(data.parent)
    assert clips.evaluate(model, data / "hiss")["clips"] == 1
    (data / "hiss").rename(data / "bang")
    with pytest.raises(NnliteError, match="no class 'bang'"):
        clips.evaluate(model, data)


def test_gestures_in_sensor_logs(tmp_path, cli):
    data = write_clips(tmp_path / "data", clips.synthesize(60, sensors=True))
    new = clips.synthesize(30, sensors=True, seed=1)
    path = tmp_path / "m.npz"
    cli("clips", "train", data, "-o", path, "--rate", SENSOR_RATE, "--epochs", 4)
    scores = cli("clips", "evaluate", path, write_clips(tmp_path / "new", new), "--json").json()
    assert scores["classes"] == list(GESTURES)
    assert scores["accuracy"] >= 0.95
    resting = np.tile(new[3].source.samples, (2, 1))
    assert load(path).classify(resting[:10], SENSOR_RATE)[0] in GESTURES  # less than a frame
    resting[20:30] = np.nan
    assert load(path).classify(resting, SENSOR_RATE)[0] == "rest"

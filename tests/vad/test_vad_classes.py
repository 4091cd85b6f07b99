"""Events of many kinds, at any pitch, time scale and gain."""

import os
import shutil
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose

from nnlite import NnliteError, tasks
from nnlite.tasks import vad
from nnlite.tasks.files.audio import write_wav
from nnlite.tasks.files.labels import Span, audacity_line
from nnlite.tasks.metrics import edit_distance
from nnlite.tasks.vad import classes, data, front_end, scoring

PITCHES = {"low": 1, "mid": 1.5, "high": 2.2}


def chirps(seed, rate=16_000, hertz=1500, seconds=0.06, count=20, pitches=PITCHES, layers=1):
    """Synthetic falling chirps in noise; each class has a multiple of the pitch `hertz`.

    With several `layers`, each sings one class, so that classes overlap.
    """
    rng, events = np.random.default_rng(seed), []
    x = 0.003 * rng.standard_normal(round((3 * count + 6) * seconds * rate))
    for layer in range(layers):
        at = 3 * seconds
        for _ in range(count):
            name = list(pitches)[layer if layers > 1 else rng.integers(len(pitches))]
            t = np.arange(round(seconds * rng.uniform(0.8, 1.2) * rate)) / rate
            phase = 2 * np.pi * hertz * pitches[name] * (t - 0.05 * t**2 / seconds)
            x[round(at * rate) :][: len(t)] += 0.1 * np.sin(phase)
            events.append(Span(at, at + len(t) / rate, name))
            at += len(t) / rate + seconds * rng.uniform(0.5, 2)
    return vad.Example(x.astype(np.float32), rate, events)


def save(folder, name, example):
    write_wav(folder / f"{name}.wav", example.samples, example.rate)
    (folder / f"{name}.txt").write_text("".join(f"{audacity_line(*e)}\n" for e in example.events))


@pytest.fixture(scope="module")
def singer():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("nnlite.tasks.vad.recipe.BATCHES", 150)
        return vad.train([chirps(seed) for seed in range(6)], epochs=1)


def test_each_label_is_a_class_that_is_named_and_timed(singer, tmp_path):
    singer.save(tmp_path / "m.npz")
    model, song = tasks.load(tmp_path / "m.npz"), chirps(99)
    assert model.classes == ["high", "low", "mid"]
    found = model.detect(*song[:2])
    assert [event.label for event in found] == [event.label for event in song.events]
    assert_allclose([e[:2] for e in found], [e[:2] for e in song.events], atol=0.01)
    stream = model.stream(song.rate)
    streamed = [event for chunk in np.array_split(song.samples, 50) for event in stream.push(chunk)]
    assert streamed + stream.flush() == found
    times, p = model.class_scores(*song[:2])
    assert p.shape == (len(times), 3)
    assert_allclose(model.scores(*song[:2])[1], p.sum(axis=1), atol=1e-6)


@pytest.mark.parametrize("decibels", [-30, 10])
def test_the_gain_changes_no_event(singer, decibels):
    song = chirps(98)
    found = singer.detect(song.samples * 10 ** (decibels / 20), song.rate)
    assert [event.label for event in found] == [event.label for event in song.events]


def test_evaluate_counts_wrong_names_and_late_edges(singer, capsys):
    song = chirps(97)
    first, second, _, *rest = song.events
    events = [first._replace(label="trill"), second._replace(end=second.end + 0.02), *rest]
    scores = vad.evaluate(singer, [song._replace(events=events)], tolerance=0.012)
    assert "no class for 'trill' (1)" in capsys.readouterr().err
    assert scores["classes"] == ["high", "low", "mid", "trill"]
    assert scores["confusion"][3][singer.classes.index(first.label)] == 1
    assert sum(scores["confusion"][4]) == 1
    assert scores["label_error_rate"] == pytest.approx(2 / 19)
    assert scores["within_tolerance"]["recall"] == pytest.approx(18 / 19)
    assert scores["onset_error"]["median"] < 0.005
    assert "Too few events" in str(scores)


def test_clips_counts_and_plots_carry_the_class(cli, singer, tmp_path):
    singer.save(tmp_path / "m.npz")
    save(tmp_path, "20240517_083000", song := chirps(96))
    counts = Counter(event.label for event in song.events)
    words = ("vad", "predict", tmp_path / "m.npz", tmp_path / "20240517_083000.wav", "--json")
    options = ("--per", "hour", "--clips", tmp_path / "c", "--plot", tmp_path / "p.svg")
    (hour,) = cli(*words, *options).json()
    assert {name: hour[f"{name}_events"] for name in counts} == counts
    assert Counter(path.parent.name for path in (tmp_path / "c").rglob("*.wav")) == counts
    assert "high" in (tmp_path / "p.svg").read_text()


def test_classes_overlap_if_the_labels_do(monkeypatch):
    monkeypatch.setattr("nnlite.tasks.vad.recipe.BATCHES", 150)
    duets = [chirps(seed, pitches={"bass": 1, "treble": 3}, layers=2) for seed in range(5)]
    scores = vad.evaluate(vad.train(duets[1:], epochs=1), duets[:1])
    assert min(own["f1"] for own in scores["per_class"].values()) > 0.9


@pytest.mark.usefixtures("brief")
def test_train_lists_the_classes_and_merge_makes_them_one(cli, tmp_path):
    for i, bird in enumerate(["red", "red", "red", "blue"]):
        song = chirps(i, count=8)
        song.events[0] = song.events[0]._replace(label="odd")
        save(tmp_path / "songs", f"{bird}_{i}", song)
    words = ("vad", "train", tmp_path / "songs", "-o", tmp_path / "m.npz", "--epochs", 1)
    done = cli(*words, "--group", "^[a-z]+")
    assert "fewer than 5 events have the label 'odd' (4)" in done.err
    assert "Classes: " in done.out and "hop 2 ms" in done.out and "to validate (blue)" in done.out
    assert "Too few events" in done.out and "AUC" not in done.out
    report = cli(*words, "--merge", "--rate", 8000, "--hop", "5ms", "--json").json()
    assert (report["counts"], report["rate"], report["hop"]) == ({"event": 32}, 8000, 0.005)
    assert not report["validation"]["reliable"]
    scores = cli("vad", "evaluate", tmp_path / "m.npz", tmp_path / "songs", "--json").json()
    assert scores["classes"] == ["event"]


def test_spellings_are_joined_but_single_letters_keep_their_case():
    counts = Counter({"cough": 9, "Cough.": 2, "a": 7, "A": 6, "": 5})
    names = classes.training_classes(counts, merge=False)
    assert list(names.values()) == ["cough", "cough", "a", "A", "event"]
    with pytest.raises(NnliteError, match="merge=True"):
        classes.checked_classes(Counter(f"call {i}" for i in range(40)))


@pytest.mark.parametrize(
    ("rate", "hertz", "seconds", "chosen_rate", "hop"),
    [
        (250_000, 60_000, 0.003, 192_000, 0.0002),
        (48_000, 11_000, 0.06, 32_000, 0.002),
        (48_000, 1500, 0.4, 16_000, 0.01),
        (8000, 100, 3, 4000, 0.03),
    ],
)
def test_the_front_end_suits_the_events(rate, hertz, seconds, chosen_rate, hop):
    x, _, events = chirps(0, rate, hertz, seconds, 8, {"call": 1})
    rumble = np.convolve(np.random.default_rng(0).standard_normal(len(x)), np.hanning(400), "same")
    items = data.read_data([(x + 0.5 * (rate > 48_000) * rumble / rumble.max(), rate, events)])
    bands = front_end.bands_of(items, ["call"])
    assert bands["call"].peak == pytest.approx(hertz, rel=0.2)
    front = front_end.sound_front(items, bands, 32)
    assert (front.rate, front.timing.period) == (chosen_rate, pytest.approx(hop, rel=0.02))


def test_ultrasound_is_found_and_never_sought_where_it_cannot_be(monkeypatch):
    monkeypatch.setattr("nnlite.tasks.vad.recipe.BATCHES", 100)
    nights = [chirps(seed, 250_000, 60_000, 0.003, pitches={"bat": 1}) for seed in range(5)]
    model = vad.train(nights[1:], epochs=1)
    assert vad.evaluate(model, nights[:1])["events"]["f1"] > 0.95
    with pytest.raises(NnliteError, match="nothing above 22050 Hz"):
        model.detect(np.zeros(9999), 44_100)
    for options in ({"rate": 16_000}, {"paper": True}):
        with pytest.raises(NnliteError, match="hears nothing above"):
            vad.train(nights, **options)


def test_no_event_is_dropped_in_silence(model, clip, capsys):
    first, *_ = clip.events
    vad.evaluate(
        model, [(*clip[:2], [*clip.events, (0, first.end, "reviewed"), (0, 0.1, "noise")])]
    )
    vad.evaluate(model, [(*clip[:2], [(11.999, 12, "call")])])
    warnings = capsys.readouterr().err
    assert f"left out {len(clip.events) - 1} events outside" in warnings
    assert "counted as background: 'noise' (1)" in warnings
    assert "left out 1 event in a gap, or past the last whole frame" in warnings


def test_sensor_logs_train_and_a_gap_ends_an_event(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("nnlite.tasks.vad.recipe.BATCHES", 80)
    logs = [chirps(seed, 100, 10, 2, 12, {"shake": 1, "buzz": 3}) for seed in range(5)]
    for i, (x, _, events) in enumerate(logs):
        np.savetxt(tmp_path / f"{i}.csv", np.c_[x, 9.8 - x], "%.5f", ",", header="x,z", comments="")
        (tmp_path / f"{i}.txt").write_text("".join(f"{audacity_line(*e)}\n" for e in events))
    path = tmp_path / "m.npz"
    assert cli("vad", "train", tmp_path, "-o", path, "--rate", 100, "--epochs", 1).status == 0
    assert cli("vad", "evaluate", path, tmp_path, "--json").json()["label_error_rate"] < 0.1
    found = cli("vad", "predict", path, tmp_path / "0.csv", "--json", "--plot", tmp_path / "p.png")
    assert [event["label"] for event in found.json()] == [event.label for event in logs[0].events]

    x, _, events = logs[0]
    rows, gap = np.c_[x, 9.8 - x], events[1].start + 1
    rows[round(gap * 100) : round(gap * 100) + 300] = np.nan
    found = tasks.load(path).detect(rows, 100)
    assert found[1].end == pytest.approx(gap, abs=0.3)
    assert found[2].start >= gap + 3
    assert found[-1].label == events[-1].label


def test_the_edit_distance():
    for first, second, edits in [("kitten", "sitting", 3), ("", "abc", 3), ("abcd", "bcda", 2)]:
        assert edit_distance(np.array(list(first), str), np.array(list(second), str)) == edits
    true, found = np.array([[0, 1, 0], [2, 3, 1]]), np.array([[2, 3, 1], [0, 1, 0]])
    assert scoring.label_error_rate([true], [found]) == 0


def test_the_first_review_is_a_cross_section(tmp_path):
    """Long sounds fill more time, and must not crowd out the short ones."""
    for i in range(12):
        seconds, count = (0.3, 5) if i % 2 else (0.1, 2)
        x = chirps(i, seconds=seconds, count=count).samples
        write_wav(tmp_path / "hours" / f"{i}.wav", x, 16_000)
    chosen = vad.review(None, tmp_path / "hours", 4, tmp_path / "round")
    assert {int(record["file"][-5]) % 2 for record in chosen} == {0, 1}


def test_a_review_tells_namesakes_apart(tmp_path):
    for site in range(2):
        write_wav(tmp_path / str(site) / "rec.wav", chirps(site).samples, 16_000)
        assert len(list(vad.review(None, tmp_path / str(site), 5, tmp_path / "round"))) == 1
    assert len(list((tmp_path / "round").glob("*.txt"))) == 2


def test_only_drafts_that_were_saved_again_are_read(model, tmp_path, capsys):
    (long,) = vad.synthesize(1, seconds=21, snr=20)
    write_wav(tmp_path / "day.wav", long.samples, long.rate)
    vad.review(model, tmp_path / "day.wav", 3, tmp_path / "round")
    corrected, confirmed, _ = sorted((tmp_path / "round").glob("*.txt"))
    corrected.write_text("1\t2\tcall\n")
    os.utime(confirmed, (2e9, 2e9))
    assert len(data.read_data(tmp_path / "round")) == 2
    assert "1 of 3 recordings still have draft labels" in capsys.readouterr().err
    shutil.copytree(tmp_path / "round", tmp_path / "copy", copy_function=shutil.copy)
    assert len(data.read_data(tmp_path / "copy")) == 1

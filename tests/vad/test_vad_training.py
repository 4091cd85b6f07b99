import shutil

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import nnlite
from nnlite import NnliteError, tasks
from nnlite.tasks import vad
from nnlite.tasks.files.audio import write_wav
from nnlite.tasks.files.labels import Span
from nnlite.tasks.metrics import paired_events
from nnlite.tasks.pipeline.labelled import Labelled, Piece
from nnlite.tasks.vad import data, synthetic
from nnlite.tasks.vad.scoring import Truth

pytestmark = pytest.mark.usefixtures("brief")


@pytest.mark.parametrize("recipe", [[], ["--bidirectional"], ["--paper"]])
def test_train_save_and_evaluate(cli, barn, tmp_path, recipe):
    epochs = 30 if "--paper" in recipe else 2
    done = cli(
        "vad", "train", barn, "-o", tmp_path / "m.npz", "--epochs", epochs, "--json", *recipe
    )
    assert "10 recordings, split by recording: 0.7 min" in done.err
    assert done.json()["train"]["events"] + done.json()["valid"]["events"] == sum(
        len(path.read_text().splitlines()) for path in barn.glob("*.txt")
    )
    assert tasks.load(tmp_path / "m.npz").classes == ["call"]
    scores = cli("vad", "evaluate", tmp_path / "m.npz", barn, "--json").json()
    assert scores["auc"] > 0.9
    assert scores["accuracy"] > scores["baselines"]["never an event"]["accuracy"]


def test_the_same_seed_gives_the_same_file_and_noise_changes_it(barn, tmp_path):
    write_wav(
        tmp_path / "noise" / "fan.wav", synthetic.fan(np.random.default_rng(0), 9000) / 9, 8000
    )
    for name, noise in [("a", None), ("b", None), ("c", tmp_path / "noise")]:
        vad.train(barn, epochs=1, noise=noise).save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    weights = [nnlite.load(tmp_path / name).params["0.weight"] for name in "ac"]
    assert not np.array_equal(*weights)


def test_a_recording_without_labels_is_refused_by_name(cli, barn, tmp_path):
    (barn / "3.txt").unlink()
    (barn / "4.txt").write_text("")
    line = cli("vad", "train", barn, "-o", tmp_path / "m.npz").refusal()
    assert "3.wav: it has no label file" in line and "--unlabelled" in line
    assert len(data.read_data(barn, unlabelled="skip")) == 9
    items = data.read_data(barn, unlabelled="empty")
    assert [len(item.spans) > 0 for item in items[2:5]] == [True, False, False]


def test_which_labels_count(barn, capsys):
    (barn / "0.txt").write_text("0\t1\tSIL\n1\t2\tCough\n2\t3\t\n4\t4\tcough\n")

    def events(*label):
        return [list(span[:2]) for span in data.read_data(barn / "0.wav", label)[0].spans]

    assert events() == [[1, 2], [2, 3], [4, 4]]
    assert "1 point label" in capsys.readouterr().err
    assert events("cough") == [[1, 2], [4, 4]]
    with pytest.raises(NnliteError, match=r"no label is 'sneeze'.*'Cough'"):
        events("sneeze")


def test_reviewed_spans_limit_training_and_scoring(model, clip):
    first, second, *rest = clip.events
    limited = clip._replace(
        events=[first, second, (0, (second.end + rest[0].start) / 2, "Reviewed")]
    )
    scores = vad.evaluate(model, [limited])
    assert (scores["events"]["found"], scores["events"]["true"]) == (2, 2)
    assert scores["accuracy"] > 0.95
    assert vad.evaluate(model, [clip._replace(events=[first, second])])["events"]["precision"] < 0.5
    (item,) = data.read_data([limited])
    (piece,) = data.pieces_of([item], model.pipeline.front, ["call"])
    assert len(piece.frames) == pytest.approx(limited.events[-1][1] * 100, abs=2)


def test_one_long_recording_is_split_by_time():
    (long,) = vad.synthesize(1, seconds=40, snr=10)
    report = vad.train([long], epochs=1).report
    assert report["split"] == "by time"
    assert report["valid"]["events"] >= 3
    assert report["train"]["events"] + report["valid"]["events"] == len(long.events)
    assert report["train"]["minutes"] + report["valid"]["minutes"] < 40 / 60


def test_too_little_to_learn_from(clip):
    with pytest.raises(NnliteError, match="no event"):
        vad.train([clip._replace(events=[])])
    with pytest.raises(NnliteError, match="too few events"):
        vad.reproduce([clip._replace(events=clip.events[:1])], quick=True)
    with pytest.raises(NnliteError, match="at least two"):
        vad.train([clip._replace(events=clip.events[:1])])


def test_a_frames_label_is_the_one_at_its_centre(model):
    item = Labelled(None, [Span(0.0125, 0.0325), Span(0.051, 0.052)])
    piece = Piece(np.zeros(6), data.frame_spans(item, model.timing, [""]))
    assert_array_equal(piece.labelled, [1, 1, 0, 0, 1, 0])


def test_events_are_paired_in_the_best_way_and_not_greedily():
    true, found = np.array([[0.9, 3.4], [1.0, 1.4]]), np.array([[1.0, 1.4], [3.0, 3.4]])
    assert paired_events(true, found).tolist() == [[0, 1], [1, 0]]


def test_two_events_found_as_one_count_once():
    piece = Piece(np.zeros(10), np.array([[0, 2, 0], [3, 5, 0]]))
    scores = Truth(piece, 360).score(np.array([[0, 5, 0], [8, 9, 0]]))
    assert (scores["accuracy"], scores["false_acceptance"]) == (0.8, 0.2)
    assert scores["events"] == {
        "precision": 0.5, "recall": 0.5, "f1": 0.5, "found": 2, "true": 2,
        "false_alarms_per_hour": 1,
    }  # fmt: skip


@pytest.mark.parametrize("recipe", [[], ["--paper"]])
def test_ctrl_c_saves_the_model_and_says_which_weights(
    cli, barn, model_file, tmp_path, monkeypatch, recipe
):
    step, biases = nnlite.Adam.step, []

    def interrupted_step(adam):
        step(adam)
        biases.append(adam._layers[-1].params["bias"].copy())
        if len(biases) == 7:
            raise KeyboardInterrupt

    monkeypatch.setattr(nnlite.Adam, "step", interrupted_step)
    shutil.copy(model_file, tmp_path / "m.npz")
    done = cli("vad", "train", barn, "-o", tmp_path / "m.npz", *recipe)
    assert done.status == 130
    assert (tmp_path / "m.npz").read_bytes() == model_file.read_bytes()
    saved = tasks.load(tmp_path / "m.interrupted.npz").net[-1].params["bias"]
    assert np.array_equal(saved, biases[-1]) == (not recipe)
    assert ("best finished epoch" if recipe else "with the latest weights") in done.err


def test_reproduce(cli, barn, tmp_path, monkeypatch):
    monkeypatch.setattr("nnlite.tasks.papers.vad.experiments.SNRS", (None, -5))
    runs = cli("vad", "reproduce", barn, "-o", tmp_path / "out", "--quick", "--json").json()["runs"]
    for method in ("SVM", "double threshold"):
        clean, noisy = (run["methods"][method] for run in runs)
        assert clean["accuracy"] > max(0.8, noisy["accuracy"])
    assert {p.name for p in (tmp_path / "out").iterdir()} == {
        "report.md", "results.json", "methods.png", "thresholds.png", "svm.png",
    }  # fmt: skip


def short_clips(clip, count, margin):
    """Each of the first events, with `margin` seconds on either side."""
    x, rate, events = clip
    return [
        (
            x[round((a - margin) * rate) : round((b + margin) * rate)],
            rate,
            [(margin, margin + b - a)],
        )
        for a, b, _ in events[:count]
    ]


def test_a_few_clips_or_reviewed_spans_of_one_event_each(clip):
    spans = [(a - 0.1, b + 0.1, "reviewed") for a, b, _ in clip.events[:4]]
    for examples in (short_clips(clip, 4, 0.1), [(*clip[:2], [*clip.events, *spans])]):
        report = vad.train(examples, epochs=1).report
        assert (report["train"]["events"], report["valid"]["events"]) == (3, 1)


def test_clips_that_are_all_event_teach_no_endpoints(clip):
    quiet = [(clip.samples[:8000], clip.rate, [])] * 5
    with pytest.raises(NnliteError, match="background before it"):
        vad.train(short_clips(clip, 4, 0) * 2 + quiet, epochs=1)


@pytest.mark.parametrize(
    "events", [[(0.5, 0.2)], [(4000, 8000)], [(np.nan, 1)], (0.1, 0.2), [(1, 1, "reviewed")]]
)
def test_events_in_memory_are_checked_like_those_in_files(model, clip, events):
    with pytest.raises(NnliteError, match="example 0"):
        vad.evaluate(model, [(*clip[:2], events)])


def test_a_silent_noise_is_named(cli, barn, tmp_path):
    write_wav(tmp_path / "hush.wav", np.zeros(9000), 16_000)
    options = ("--noise", tmp_path / "hush.wav", "--epochs", 1)
    assert "hush.wav: left out" in cli("vad", "train", barn, "-o", tmp_path / "m.npz", *options).err

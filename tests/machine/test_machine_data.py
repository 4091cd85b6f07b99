import numpy as np
import pytest

from nnlite import NnliteError
from nnlite.tasks import machine
from nnlite.tasks.files.audio import Recording, write_wav
from nnlite.tasks.files.sources import Signal
from nnlite.tasks.machine import Labelled, training
from nnlite.tasks.machine.data import read_data, split
from nnlite.tasks.machine.states import assign
from nnlite.tasks.model import Interrupted
from nnlite.tasks.pipeline.labelled import Piece
from nnlite.tasks.pipeline.windows import class_of

NOISE = np.random.default_rng(0).normal(0, 0.1, 80_000)


def folder(root, *names):
    for name in names:
        write_wav(root / name, NOISE, 8000)
    return root


@pytest.mark.parametrize(
    ("names", "classes"),
    [
        (["a/1.wav", "b/day 2/1.WAV", "b/.hidden/x.wav"], ["a", "b"]),
        (["fold1/a/1.wav", "fold2/b/1.wav"], ["a", "b"]),
        (["wrap/a/1.wav", "wrap/b/1.wav"], ["a", "b"]),
        (["truck/Idle/1.wav", "truck/dig/1.wav", "crane/idle/1.wav"], ["dig", "idle"]),
        (["怠速/1.wav", "unknown/1.wav"], ["怠速"]),
    ],
)
def test_class_folders(tmp_path, names, classes):
    assert read_data(folder(tmp_path, *names))[1] == classes


def test_train_and_test_are_no_classes(tmp_path):
    with pytest.raises(NnliteError, match="divided into test and train"):
        read_data(folder(tmp_path, "train/cut/1.wav", "train/drill/1.wav", "test/cut/1.wav"))


def test_timed_labels(tmp_path, capsys):
    rows = ["0\t3\tidle", "2\t4\tIdle", "5\t8\tworking", "6,5\t12\tstopped", "1\t1\tbang"]
    (folder(tmp_path, "a.wav") / "a.txt").write_text("\n".join(rows))
    (item,), classes = read_data(tmp_path)
    assert classes == ["idle", "stopped", "working"]
    assert [span[:2] for span in item.spans[-2:]] == [(5, 6.5), (8, 10)]
    assert sum(end - start for start, end, label in item.spans if label == "idle") == 4
    warnings = capsys.readouterr().err
    assert "1 point label" in warnings
    assert "1.5 s have two classes" in warnings
    (tmp_path / "a.txt").write_text("1\t6\treviewed\n4\t9\tworking\n")
    assert read_data(tmp_path, "off")[0][0].spans == [(1, 4, "off"), (4, 6, "working")]


def test_data_that_cannot_be_learnt_from(tmp_path):
    def refusal(data, **options):
        with pytest.raises(NnliteError) as error:
            machine.train(data, **options)
        return str(error.value)

    assert "only the class 'idle'" in refusal(folder(tmp_path, "idle/a.wav"), paper=True)
    write_wav(tmp_path / "off/a.wav", np.zeros(8000), 8000)
    assert "'off' has only digital silence" in refusal(tmp_path)
    assert "`rate=8000` or less" in refusal(tmp_path, rate=16000)
    assert "not both" in refusal(tmp_path, features=["mel", "mfcc"])
    assert "b.wav: it has no class" in refusal(folder(tmp_path, "b.wav"))
    (tmp_path / "b.txt").write_text("0\t1\tidle\n")
    assert "a.wav: it has no label file" in refusal(tmp_path)
    (tmp_path / "b.txt").write_text("0\t1\n")
    assert "has no text" in refusal(tmp_path, unlabelled="off")


def test_the_split_is_by_recording_or_else_by_time_with_a_gap(site_model):
    sizes = [(0, 500)] * 5 + [(1, 1000), (2, 120), (3, 900), (3, 200)]
    pieces = [
        Piece(np.arange(frames)[:, None], np.array([[0, frames, label]]), number)
        for number, (label, frames) in enumerate(sizes)
    ]
    for seed in range(5):
        train, valid, how = split(pieces, site_model.pipeline.front, seed)
        assert how == ["recording", "time", "none", "recording"]
        assert {p.recording for p in train} & {p.recording for p in valid} == {5}
        (before,), (after,) = ([p for p in part if class_of(p) == 1] for part in (train, valid))
        assert after.frames[0] - before.frames[-1] > 2 / 0.02
        assert {class_of(p) for p in train} == {0, 1, 2, 3}


def test_a_group_is_held_out_whole(site):
    report = machine.train(site, group="[a-z]+", epochs=1).report
    (held_out,) = report["held_out"]
    assert held_out in ("roller", "loader", "excavator", "truck")
    assert {row["validation split"] for row in report["classes"]} == {"group"}
    assert "says nothing of another" not in report.text


def test_without_a_group_the_report_says_what_is_not_tested(site_model):
    assert "says nothing of another one" in site_model.report.text


def test_states():
    classes = ["Background", "cutting", "sleeping"]
    assert assign(classes) == {"Background": "stopped"}
    assert list(assign(classes, {"Idle": ["SLEEPING"]}).values()) == ["stopped", "working", "idle"]
    assert "cutting" not in assign([*classes, "working"], {"idle": ["sleeping"]})
    for states, cause in [
        ({"busy": ["cutting"]}, "is no state"),
        ({"idle": ["napping"]}, "no class 'napping'"),
        ({"idle": ["cutting"], "working": ["cutting"]}, "two states"),
    ]:
        with pytest.raises(NnliteError, match=cause):
            assign(classes, states)


def test_equally_loud_classes_in_short_clips():
    def clips(seed):
        x = np.random.default_rng(seed).normal(0, 0.05, (2, 12, 6401))
        sounds = {"hiss": x[0, :, 1:] - x[0, :, :-1], "rush": x[1, :, 1:] + x[1, :, :-1]}
        return [Labelled(Signal(c, 8000), [(0, 1, name)]) for name in sounds for c in sounds[name]]

    model = machine.train(clips(0), epochs=1)
    assert model.gate is None
    assert "The gate is off, since it would also catch" in model.report.text
    scores = machine.evaluate(model, clips(1))
    assert scores["accuracy"] == 1
    assert scores["baselines"]["majority"]["accuracy"] == 0.5
    assert scores["baselines"]["loudness only"]["accuracy"] < 0.8
    again = machine.train(clips(0), epochs=1).net.state_dict()
    assert all((again[name] == value).all() for name, value in model.net.state_dict().items())


def test_ctrl_c_keeps_a_model(site, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(training, "answers", stop)
    with pytest.raises(Interrupted) as caught:
        machine.train(site, epochs=1)
    assert machine.evaluate(caught.value.model, site)["accuracy"] > 0.7


def test_the_laser_cutter_on_its_last_quarter(real_data):
    def part(last, gain=1):
        for path in sorted((real_data / "laser-cutter").glob("*/*.wav")):
            x = np.split(x := Recording(path).read(16000), [len(x) * 3 // 4])[last]
            yield Labelled(Signal((gain * x).clip(-1, 1), 16000), [(0, 99, path.parent.name)])

    model = machine.train(part(False), states={"idle": ["sleeping", "waiting"]}, epochs=10)
    for gain in (1, 0.5, 2):
        scores = machine.evaluate(model, part(True, gain))
        assert scores["accuracy"] >= 0.89
        assert scores["by_state"]["accuracy"] >= 0.99
    for other in ("fans", "pigs"):
        hours = machine.predict(model, real_data / other)
        assert hours["unknown"] >= 0.95 * hours["seconds"]

"""Unknown sounds, short work cycles and sensor logs. All the signals are synthetic."""

import numpy as np
import pytest

from nnlite import NnliteError, tasks
from nnlite.tasks import machine
from nnlite.tasks.files.audio import write_wav
from nnlite.tasks.files.sensors import SensorSignal
from nnlite.tasks.files.sources import Signal

RATE = 8000
RNG = np.random.default_rng(0)


def engine(state, seconds):
    gain, pitch = {"idle": (0.02, 60), "working": (0.1, 170)}[state]
    t = np.arange(round(seconds * RATE)) / RATE
    return gain * (2 * (pitch * t % 1) - 1 + RNG.normal(0, 0.3, len(t)))


def labelled(*states):
    return [machine.Labelled(Signal(engine(s, 10), RATE), [(0, 10, s)]) for s in states * 3]


@pytest.fixture(scope="module")
def model():
    return machine.train(labelled("idle", "working"), epochs=3)


@pytest.mark.parametrize("offset", [0, 0.13, 0.25, 0.4])
@pytest.mark.parametrize(("work", "rest"), [(2, 6), (6, 2), (2.2, 3.1)])
def test_short_cycles_count(model, offset, work, rest):
    cycles = [engine(*part) for part in [("working", work), ("idle", rest)] * 10]
    hours = machine.predict(model, Signal(np.concatenate([engine("idle", offset), *cycles]), RATE))
    assert hours["utilisation"] == pytest.approx(work / (work + rest), abs=0.03)
    assert hours["unknown"] == 0


@pytest.mark.parametrize("blip", [engine("working", 0.7), RNG.normal(0, 0.1, RATE // 2)])
def test_flicker_is_removed(model, blip):
    x = np.concatenate([engine("idle", 4.2), blip, engine("idle", 4)])
    assert [span.label for span in model.timeline(x, RATE)] == ["idle"]


@pytest.mark.parametrize(
    "other",
    [
        RNG.normal(0, 0.02, 5 * RATE),
        0.1 * np.sin(2 * np.pi * 50 * np.arange(5 * RATE) / RATE),
        RNG.integers(-1, 2, 5 * RATE) / 32768,  # a dead microphone's last bit
    ],
)
def test_other_sound_is_unknown(model, other):
    x = np.concatenate([engine("idle", 3), other, engine("working", 3)])
    assert model.timeline(x, RATE) == [(0, 3, "idle"), (3, 8, "unknown"), (8, 11, "working")]
    times, anomaly = model.anomaly_scores(x, RATE)
    np.testing.assert_array_equal(anomaly > 1, (times > 3) & (times < 8))
    assert not model.scores(x, RATE)[1][anomaly > 1].any()


@pytest.mark.parametrize("decibels", [-30, -6, 6, 15])
def test_another_gain_is_not_unknown(model, decibels):
    x = 10 ** (decibels / 20) * np.concatenate([engine("idle", 3), engine("working", 3)])
    assert model.timeline(x, RATE) == [(0, 3, "idle"), (3, 6, "working")]


def test_unknown_counts_as_wrong_in_evaluate(model):
    x = np.concatenate([engine("idle", 6), RNG.normal(0, 0.02, 4 * RATE)])
    scores = machine.evaluate(model, [machine.Labelled(Signal(x, RATE), [(0, 10, "idle")])])
    assert scores["accuracy"] == 0.6
    assert scores["classes"] == ["idle", "working", "unknown"]


def test_unknown_can_be_turned_off():
    model = machine.train(labelled("idle", "working"), epochs=1, unknown=False)
    (span,) = model.timeline(RNG.normal(0, 0.02, RATE), RATE)
    assert span.label in model.classes
    with pytest.raises(NnliteError, match="no anomaly score"):
        model.anomaly_scores(engine("idle", 1), RATE)


def test_one_class_makes_an_anomaly_detector(cli, tmp_path):
    whistle = 0.01 * np.sin(2 * np.pi * 3300 * np.arange(4 * RATE) / RATE)
    write_wav(tmp_path / "normal/a.wav", engine("idle", 30), RATE)
    write_wav(tmp_path / "test/normal/a.wav", engine("idle", 6), RATE)
    write_wav(tmp_path / "test/squeal/a.wav", engine("idle", 4) + whistle, RATE)
    path = tmp_path / "m.npz"
    assert "anomaly detector" in cli("machine", "train", tmp_path / "normal", "-o", path).out
    scores = cli("machine", "evaluate", path, tmp_path / "test", "--json").json()
    assert scores["confusion"] == [[6, 0], [0, 4]]
    words = ["machine", "predict", path, tmp_path / "test", "--plot", tmp_path / "p.png"]
    rows = cli(*words, "--show", "anomaly", "--json").json()
    assert [row["score"] > 1 for row in rows] == [False] * 12 + [True] * 8


def vibration(state, seconds):
    """An accelerometer's x and z at 50 Hz."""
    t = np.arange(seconds * 50) / 50
    swing = {"idle": 0.05, "working": 0.6}[state] * np.sin(2 * np.pi * 7 * t)
    return np.column_stack([swing, np.full(len(t), 9.8)]) + RNG.normal(0, 0.02, (len(t), 2))


def write_log(path, rows, header):
    path.parent.mkdir(exist_ok=True)
    np.savetxt(path, rows, "%.4f", ",", header=header, comments="")


def test_sensor_logs(cli, tmp_path):
    for name in "abc":
        rows = np.vstack([vibration("idle", 20), vibration("working", 20)])
        write_log(tmp_path / f"data/{name}.csv", rows, "x,z")
        (tmp_path / f"data/{name}.txt").write_text("0\t20\tidle\n20\t40\tworking\n")
    path = tmp_path / "m.npz"
    train = ["machine", "train", tmp_path / "data", "-o", path, "--epochs", 5]
    assert "--rate HZ" in cli(*train).refusal()
    assert cli(*train, "--rate", 50, "--json").json()["validation"]["accuracy"] > 0.95

    # Other columns first, a time column, and a gap from 20 to 30 s.
    rows = np.vstack([vibration("working", 20), vibration("idle", 20)])
    times = np.r_[0:1000, 1500:2500] / 50
    write_log(tmp_path / "new.csv", np.column_stack([rows[:, ::-1], times]), "Z,X,time (s)")
    found = cli("machine", "predict", path, tmp_path / "new.csv", "--json").json()
    assert [row["label"] for row in found] == ["working", "unknown", "idle"]
    assert 18 < found[1]["start"] <= 20 and 30 <= found[1]["end"] < 32

    model = tasks.load(path)
    stream = model.stream(50)
    streamed = [span for chunk in np.array_split(rows, 37) for span in stream.push(chunk)]
    assert streamed + stream.flush() == model.timeline(rows, 50)
    assert [span.label for span in model.timeline(rows, 50)] == ["working", "idle"]
    assert model.timeline(RNG.normal(0, 5, (500, 2)), 50) == [(0, 10, "unknown")]


def test_short_cycles_count_in_sensor_logs():
    states = ["idle", "working"] * 3
    data = [machine.Labelled(SensorSignal(vibration(s, 30), 50), [(0, 30, s)]) for s in states]
    cycles = np.vstack([vibration(*part) for part in [("working", 2), ("idle", 6)] * 15])
    hours = machine.predict(machine.train(data, epochs=5), SensorSignal(cycles, 50))
    assert hours["utilisation"] == pytest.approx(0.25, abs=0.03)
    assert hours["unknown"] == 0

import csv
import io
import json
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from types import SimpleNamespace

import pytest

from nnlite import NnliteError, tasks
from nnlite.tasks import machine, plots
from nnlite.tasks.files.audio import write_wav


@pytest.fixture
def shift(tmp_path, sound):
    """Two files that follow one another, across an hour's end and with idling across the join."""
    write_wav(tmp_path / "in/20240517_085950.wav", sound(working=12, idle=8), 8000)
    write_wav(tmp_path / "in/20240517_090010.wav", sound(idle=7, dead=5, stopped=8.25), 8000)
    return tmp_path / "in"


def test_timeline_totals_and_idling(cli, model_file, shift):
    def rows(*words):
        return cli("machine", "predict", model_file, shift, "--json", *words).json()

    assert [(r["start"], r["end"], r["label"], r["time"][11:]) for r in rows()] == [
        (0, 12, "working", "08:59:50"),
        (12, 20, "idle", "09:00:02"),
        (0, 7, "idle", "09:00:10"),
        (7, 12, "unknown", "09:00:17"),
        (12, 20.25, "stopped", "09:00:22"),
    ]
    assert [(r["seconds"], r["utilisation"]) for r in rows("--show", "totals")] == [
        (20, 0.6),
        (20.25, 0),
    ]
    first, second = rows("--per", "hour")
    assert (first["period"], first["working"], first["utilisation"]) == ("2024-05-17 08:00", 10, 1)
    assert [second[name] for name in ("working", "idle", "stopped", "unknown")] == [2, 15, 8.25, 5]
    assert second["utilisation"] == pytest.approx(2 / 25.25)
    days = rows("--per", "day", "--start", "2024-12-31 23:59:45")
    assert [(r["period"], r["seconds"]) for r in days] == [
        ("2024-12-31", 15),
        ("2025-01-01", 25.25),
    ]
    assert [r["seconds"] for r in rows("--show", "idle", "--long-idle", "0.2m")] == [15]
    (shift / "20240517_090010.wav").rename(shift / "20240517_100010.wav")
    assert rows("--show", "idle", "--long-idle", "12") == []


def test_text_csv_and_plot(cli, model_file, shift, tmp_path):
    text = cli("machine", "predict", model_file, shift, "--plot", tmp_path / "p.png").out
    assert "Utilisation: 34.0%, with unknown time left out." in text
    assert "The gate skipped the network for" in text
    assert (tmp_path / "p.png").exists() == plots.available()
    cli("machine", "predict", model_file, shift, "--per", "day", "-o", tmp_path / "day.csv")
    (row,) = csv.DictReader((tmp_path / "day.csv").read_text().splitlines())
    assert (row["period"], row["seconds"], row["idle"]) == ("2024-05-17", "40.25", "15.0")


def test_standard_input_up_to_ctrl_c(cli, model_file, sound, monkeypatch):
    class Microphone(io.BytesIO):
        def read1(self, size):
            if not (chunk := super().read1(size)):
                raise KeyboardInterrupt
            return chunk

    pcm = (sound(idle=6, working=5) * 32768).astype("<i2").tobytes()
    monkeypatch.setattr("sys.stdin", SimpleNamespace(buffer=Microphone(pcm)))
    lines = cli("machine", "predict", model_file, "-", "--json").out.splitlines()
    assert [(r["end"], r["label"]) for r in map(json.loads, lines)] == [
        (6, "idle"),
        (11, "working"),
    ]


def test_a_bad_file_leaves_the_others(cli, model_file, shift):
    (shift / "20240517_080000.wav").write_text("not audio")
    result = cli("machine", "predict", model_file, shift, "--json")
    assert (result.status, len(json.loads(result.out))) == (1, 5)
    assert "080000.wav" in result.err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--smooth", "soon"], "such as 90s"),
        (["--smooth", "2h"], "--smooth"),
        (["--state", "idle"], "names no class"),
        (["--start", "1/2/2024"], "year first"),
    ],
)
def test_mistakes(cli, model_file, shift, words, cause):
    assert cause in cli("machine", "predict", model_file, shift, *words).refusal()


def test_other_processes_give_the_same_report(site_model, shift):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        remote = machine.predict(site_model, shift, per="hour", executor=pool)
    assert remote == machine.predict(site_model, shift, per="hour")
    assert (remote["seconds"], remote["idle"], len(remote["totals"])) == (40.25, 15, 2)


def test_classes_of_any_name(cli, sound, model_file, tmp_path):
    data, path = tmp_path / "data", tmp_path / "m.npz"
    for name, state in {"=dig $1$": "working", "wait": "idle", "off": "stopped"}.items():
        write_wav(data / name / "a.wav", sound(**{state: 12}), 8000)
    options = ["--cell", "lstm", "--rate", 4000, "--features", "mfcc,magnitude", "--epochs", 2]
    assert "split by time" in cli("machine", "train", data, "-o", path, *options).out
    assert repr(tasks.load(path).net[1]).startswith("LSTM(input_size=13")
    assert "needs a state for =dig $1$, wait" in cli("machine", "predict", path, data).out
    assert ",'=dig $1$," in cli("machine", "predict", path, data, "--csv").out
    words = ["machine", "predict", path, data, "--show", "totals", "--json"]
    assert [row["utilisation"] for row in cli(*words).json()] == [None] * 3
    assert [row["utilisation"] for row in cli(*words, "--state", "idle=wait").json()] == [1, 0, 0]
    words = ["machine", "evaluate", model_file, data, "--json"]
    assert "give --state for =dig $1$, wait" in cli(*words).refusal()
    assert (
        cli(*words, "--state", "idle=wait", "--state", "working==dig $1$").json()["accuracy"] == 1
    )


def test_evaluate_counts_time(cli, model_file, sound, tmp_path):
    write_wav(tmp_path / "a.wav", sound(idle=10, working=10, dead=4), 8000)
    (tmp_path / "a.txt").write_text("0\t15\tidle\n15\t24\tworking\n")
    scores = cli("machine", "evaluate", model_file, tmp_path, "--json").json()
    assert (scores["accuracy"], scores["unknown_seconds"]) == (0.75, 4)
    assert scores["confusion"] == [[10, 0, 5], [0, 0, 0], [0, 0, 5]]
    assert scores["per_class"]["working"]["precision"] == 0.5


def test_reproduce(cli, site, tmp_path):
    result = cli("machine", "reproduce", site, "-o", tmp_path, "--quick", "--json").json()
    clean, *_, noisy = result["table3"]
    assert clean["GRU"] > max(0.8, noisy["GRU"])
    assert set(result["table4"][0]) == {
        "features",
        "paper",
        "roller",
        "loader",
        "excavator",
        "truck",
    }
    assert "90.84%" in (tmp_path / "report.md").read_text()
    assert (tmp_path / "training-curves.png").exists() == plots.available()


def test_demo(cli, tmp_path):
    result = cli("demo", "machine", "--json", "--plot", tmp_path / "demo.png").json()
    assert result["data"] == "synthetic"
    assert result["accuracy"] > 0.95 > result["baselines"]["loudness only"]["accuracy"]


def test_python_goes_on_after_an_unreadable_file(site_model, shift):
    (shift / "20240517_070000.wav").write_text("junk")
    report = machine.predict(site_model, shift, failures=(failures := []))
    assert (report["seconds"], len(failures)) == (40.25, 1)


def test_evaluate_takes_the_folder_of_one_class(site_model, sound, tmp_path):
    write_wav(tmp_path / "Idle/a.wav", sound(idle=8), 8000)
    assert machine.evaluate(site_model, tmp_path / "Idle")["accuracy"] == 1


def test_python_arguments_as_the_command_takes_them(site):
    model = machine.train(site, features="mel, zcr", epochs=1)
    assert model.describe()["features"]["names"] == ["zcr", "mel"]
    with pytest.raises(NnliteError, match="seed"):
        machine.train(site, seed=-1)

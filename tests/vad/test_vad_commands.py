import io
import json
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
import soundfile

from nnlite.tasks import vad
from nnlite.tasks.files.labels import read_labels


def test_labels_json_and_csv_say_the_same(cli, model_file, barn, tmp_path):
    words = ("vad", "predict", model_file, barn / "0.wav")
    records = cli(*words, "--json").json()
    assert list(records[0]) == ["file", "start", "end", "label"]
    assert cli(*words, "-o", tmp_path / "found.txt").out == ""
    assert (tmp_path / "found.txt").read_text() == cli(*words).out
    assert read_labels(tmp_path / "found.txt") == [tuple(r.values())[1:] for r in records]
    assert cli(*words, "--csv").out.splitlines()[1] == ",".join(map(str, records[0].values()))
    assert cli(*words, "--json", "--min-event", 3).json() == []
    padded = cli(*words, "--json", "--pad", 0.1).json()
    assert padded[0]["start"] == pytest.approx(records[0]["start"] - 0.1)


def test_clips_and_plot(cli, model_file, barn, tmp_path):
    options = ("--clips", tmp_path / "clips", "--plot", tmp_path / "p.png", "--json")
    records = cli("vad", "predict", model_file, barn / "0.wav", *options).json()
    clips = sorted((tmp_path / "clips").iterdir())
    lengths = [r["end"] - r["start"] for r in records]
    assert [soundfile.info(path).duration for path in clips] == pytest.approx(lengths, abs=1e-3)
    assert (tmp_path / "p.png").read_bytes()[1:4] == b"PNG"


def test_one_bad_file_does_not_stop_the_others(cli, model_file, barn):
    (barn / "4.wav").write_text("not audio")
    status, out, err = cli("vad", "predict", model_file, barn, "--json")
    assert status == 1
    assert "4.wav: cannot read it as audio" in err
    assert {r["file"][-5] for r in json.loads(out)} == set("012356789")
    assert "4.wav" in cli("vad", "predict", model_file, barn / "4.wav").refusal()


@pytest.mark.parametrize("target", ["0.wav", "0.txt"])
def test_inputs_and_their_labels_are_never_replaced(cli, model_file, barn, target):
    before = (barn / target).read_bytes()
    for source in (barn, barn / "0.wav"):
        assert (
            "would replace"
            in cli("vad", "predict", model_file, source, "-o", barn / target).refusal()
        )
        assert "would replace" in cli("vad", "train", source, "-o", barn / target).refusal()
    assert (barn / target).read_bytes() == before


def test_standard_input_reports_events_as_they_end(model_file, model, clip):
    pcm = (clip.samples * 32768).astype("<i2")
    expected = model.detect(pcm, 16_000)
    command = [sys.executable, "-P", "-m", "nnlite", "vad", "predict", model_file, "-", "--json"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        cut = 2 * round((expected[0].end + 0.3) * 16_000) + 1  # within a sample
        process.stdin.write(pcm.tobytes()[:cut])
        process.stdin.flush()
        first = process.stdout.readline()  # before the rest is sent
        rest = process.communicate(pcm.tobytes()[cut:], 60)[0].splitlines()
    assert [tuple(json.loads(line).values())[1:] for line in (first, *rest)] == expected


def test_a_wav_file_on_standard_input_is_refused(cli, model_file, barn, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO((barn / "0.wav").read_bytes())))
    assert "not raw PCM" in cli("vad", "predict", model_file, "-").refusal()


def test_counts_per_hour(cli, model_file, barn):
    count = len(cli("vad", "predict", model_file, barn, "--json").json())
    options = ("--start", "2024-05-17 08:59:40", "--per", "hour", "--json")
    hours = cli("vad", "predict", model_file, barn, *options).json()
    assert [(h["period"][-5:], h["recorded_seconds"]) for h in hours] == [
        ("08:00", 20),
        ("09:00", 30),
    ]
    assert sum(h["events"] for h in hours) == count


@pytest.mark.usefixtures("brief")
@pytest.mark.parametrize("with_model", [False, True])
def test_review_gives_clips_that_train_accepts(cli, model_file, tmp_path, with_model):
    (long,) = vad.synthesize(1, seconds=120, snr=20)
    soundfile.write(tmp_path / "day.flac", long.samples, long.rate)
    words = (
        "vad",
        "predict",
        *[model_file] * with_model,
        tmp_path / "day.flac",
        "-o",
        tmp_path / "todo",
    )
    records = cli(*words, "--review", 9, "--json").json()
    assert len(records) == 9
    starts = [r["start"] + s.start for r in records for s in read_labels(r["clip"][:-3] + "txt")]
    assert np.mean([min(abs(at - e.start) for e in long.events) < 0.1 for at in starts]) > 0.6
    train = ("vad", "train", tmp_path / "todo", "-o", tmp_path / "m.npz", "--epochs", 1)
    assert "never corrected" in cli(*train).refusal()
    assert cli(*train, "--drafts", "use").status == 0
    (corrected := next((tmp_path / "todo").glob("*.txt"))).write_text("1\t2\tmine\n")
    more = cli(*words, "--review", 3, "--json").json()
    assert len({r["clip"] for r in records + more}) == 12
    assert corrected.read_text() == "1\t2\tmine\n"


def test_any_executor_gives_the_local_result(model, barn, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ProcessPoolExecutor(2, get_context("spawn")) as executor:
        assert list(vad.predict(model, barn, executor=executor)) == list(vad.predict(model, barn))


def test_folders_as_people_keep_them(cli, model_file, barn, tmp_path):
    folder = tmp_path / "my 猪舍" / "day 1"
    folder.mkdir(parents=True)
    shutil.copy(barn / "0.wav", folder / "Ünï a.b.WAV")
    shutil.copy(barn / "0.txt", folder / "Ünï a.b.TXT")
    for stray in (".DS_Store", "._x.wav", "notes.txt", "Thumbs.db"):
        (folder / stray).write_bytes(b"\0\5\26\7")
    assert cli("vad", "evaluate", model_file, folder.parent, "--json").json()["recordings"] == 1
    (folder / "memo.m4a").write_bytes(b"\0\0\0 ftypM4A ")
    assert "ffmpeg -i" in cli("vad", "predict", model_file, folder / "memo.m4a").refusal()


def test_demo(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("nnlite.tasks.vad.recipe.BATCHES", 120)
    monkeypatch.chdir(tmp_path)
    scores = cli("demo", "--json").json()
    assert scores["accuracy"] > max(0.95, scores["baselines"]["double threshold"]["accuracy"])
    assert (tmp_path / "nnlite-demo-vad.png").exists()


def test_a_second_review_offers_nothing_twice(model, tmp_path):
    (long,) = vad.synthesize(1, seconds=120, snr=20)
    soundfile.write(day := tmp_path / "day.flac", long.samples, long.rate)
    first = vad.review(None, day, 100, tmp_path / "todo")
    assert sum(r["end"] - r["start"] for r in first) == pytest.approx(120)
    assert list(vad.review(model, day, 100, tmp_path / "todo")) == []


def test_options_may_stand_between_the_arguments(cli, model_file, barn):
    first, second = barn / "0.wav", barn / "1.wav"
    expected = cli("vad", "predict", model_file, first, second, "--pad", 0.1, "--json").json()
    assert (
        cli("vad", "predict", model_file, "--pad", 0.1, first, "--json", second).json() == expected
    )
    assert "--jsno" in cli("vad", "predict", model_file, "--jsno", first).refusal()


def test_clips_from_a_file_that_cannot_seek(cli, model_file, clip, tmp_path):
    soundfile.write(phone := tmp_path / "phone.wav", clip.samples, clip.rate, "GSM610")
    *_, last = cli("vad", "predict", model_file, phone, "--clips", tmp_path / "c", "--json").json()
    cut = soundfile.read(max((tmp_path / "c").iterdir()))[0]
    whole = soundfile.read(phone, len(clip.samples))[0]
    np.testing.assert_array_equal(cut, whole[round(last["start"] * clip.rate) :][: len(cut)])
    assert "is a file" in cli("vad", "predict", model_file, phone, "--clips", phone).refusal()

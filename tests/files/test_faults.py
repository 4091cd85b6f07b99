"""Users' files, safe and rightly read, from the command line to its output, in each signal task."""

import errno
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import soundfile
from make_format1 import FOLDER

from nnlite.tasks import clips, load, machine, vad
from nnlite.tasks.cli import verbs
from nnlite.tasks.files.audio import write_wav

TASKS = ["vad", "machine", "clips"]
RATE = 16_000
posix = pytest.mark.skipif(os.name == "nt", reason="Windows has neither modes nor these signals")


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "clips.npz"
    clips.train(clips.synthesize(20), epochs=1).save(path)
    return {"vad": FOLDER / "vad.npz", "machine": FOLDER / "machine.npz", "clips": path}


@pytest.fixture(scope="module")
def barn():
    """Eight seconds with a few calls."""
    return vad.synthesize(1, seconds=8, snr=20, seed=77)[0]


@pytest.fixture
def wav(tmp_path, barn):
    write_wav(tmp_path / "barn" / "a.wav", barn.samples, RATE)
    return tmp_path / "barn" / "a.wav"


@pytest.fixture(params=TASKS)
def predict(request, cli, models):
    """predict(inputs, options) runs the command of each task."""
    return lambda *words: cli(request.param, "predict", models[request.param], *words)


def answers(outcome):
    """The records without their files' names, and with probabilities that allow for rounding."""
    records = outcome.json()
    assert records
    return [
        (r["label"], r.get("start"), r.get("end"), pytest.approx(r.get("probability"), abs=1e-3))
        for r in records
    ]


@pytest.mark.parametrize("name", ["b.wav", "a.txt", "a.csv", "a.json", "a.TextGrid", "other.npz"])
def test_predict_replaces_no_recording_labels_or_model(predict, wav, name):
    sources = {"b.wav": wav, "other.npz": FOLDER / "vad.npz"}
    content = sources[name].read_bytes() if name in sources else b"1.0\t1.4\tcall\n"
    wav.with_name(name).write_bytes(content)
    assert "would replace" in predict(wav, "-o", wav.with_name(name)).refusal()
    assert wav.with_name(name).read_bytes() == content


@posix
def test_an_output_keeps_its_mode(predict, wav, tmp_path):
    out = tmp_path / "out.csv"
    assert predict(wav, "-o", out).status == 0
    out.chmod(0o600)
    assert predict(wav, "-o", out).status == 0
    assert out.stat().st_mode & 0o777 == 0o600


@posix
@pytest.mark.parametrize("ending", ["SIGTERM", "SIGHUP", "SIGKILL", "NaN"])
@pytest.mark.parametrize("task", ["vad", "machine"])
def test_a_live_log_outlasts_its_input(models, barn, tmp_path, task, ending):
    log = tmp_path / "log.csv"
    words = [task, "predict", models[task], "-", "--format=f32", f"--rate={RATE}", "-o", log]
    samples = np.concatenate([barn.samples, np.zeros(10 * RATE)]).astype("<f4")
    command = [sys.executable, "-P", "-m", "nnlite", *map(str, words)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        process.stdin.write(samples.tobytes())
        process.stdin.flush()
        for _ in range(1200):
            rows = log.read_text().splitlines() if log.exists() else []
            if len(rows) > 1:
                break
            time.sleep(0.05)
        if ending == "NaN":
            process.stdin.write(np.float32("nan").tobytes())
            process.stdin.flush()
        else:
            process.send_signal(getattr(signal, ending))
        assert process.wait(60) == {"NaN": 2, "SIGKILL": -9}.get(ending, 0)
    assert len(rows) > 1
    assert log.read_text().splitlines()[: len(rows)] == rows


@pytest.mark.parametrize("number", [errno.EPIPE, errno.EINVAL])
def test_a_closed_pipe_is_no_error(predict, wav, monkeypatch, number):
    def closed(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(verbs, "show_predictions", closed)
    with monkeypatch.context() as patch:  # the test's own output must stay open
        patch.setattr(os, "dup2", lambda *_: None)
        patch.setattr(sys.stdout, "fileno", lambda: 1)
        assert predict(wav, "--quiet") == (0, "", "")


def test_a_review_takes_clips_from_each_recording_of_one_name(cli, models, barn, tmp_path):
    cut = []
    for site, gain in (("A", 1), ("B", 0.9)):
        write_wav(tmp_path / site / "20240517_060000.wav", gain * barn.samples, RATE)
        words = (tmp_path / site, "--review", 1, "-o", tmp_path / "check", "--json")
        cut += [record["clip"] for record in cli("vad", "predict", models["vad"], *words).json()]
    assert len(set(cut)) == len(list(tmp_path.glob("check/*.wav"))) == 2


def counts_too_little(wav):
    whole = wav.read_bytes()
    wav.write_bytes(whole[:40] + (2000).to_bytes(4, "little") + whole[44:])


def joined(wav):
    halves = []
    for half in np.split(soundfile.read(wav, dtype="int16")[0], 2):
        soundfile.write(wav, half, RATE)
        halves.append(wav.read_bytes())
    wav.write_bytes(b"".join(halves))


def antiphase(wav):
    samples = soundfile.read(wav, dtype="int16")[0]
    soundfile.write(wav, np.c_[samples, -samples], RATE)


def beside_a_copy(wav):
    soundfile.write(wav.with_suffix(".flac"), *soundfile.read(wav))


def beside_its_clips(wav):
    model = load(FOLDER / "vad.npz")
    assert list(vad.predict(model, wav, clips=wav.parent / "clips"))


@pytest.mark.parametrize(
    "change", [counts_too_little, joined, antiphase, beside_a_copy, beside_its_clips]
)
def test_a_recording_gives_the_answers_of_a_clean_one(predict, wav, change):
    expected = answers(predict(wav, "--json"))
    change(wav)
    assert answers(predict(wav.parent, "--json")) == expected


def test_one_channel_can_be_chosen(predict, wav):
    expected = answers(predict(wav, "--json"))
    samples = soundfile.read(wav, dtype="int16")[0]
    soundfile.write(wav, np.c_[samples[::-1], samples], RATE)
    assert answers(predict(wav, "--channel", 2, "--json")) == expected


def test_a_file_that_is_cut_short_is_named(predict, wav):
    wav.write_bytes(wav.read_bytes()[:160_044])
    done = predict(wav, "--quiet")
    assert done.status == 0
    assert "shorter than its header says; the 5.00 s" in done.err


def test_unscaled_floats_are_refused(predict, wav, barn):
    soundfile.write(wav, barn.samples * 32768, RATE, "FLOAT")
    assert "far beyond full scale" in predict(wav).refusal()


@pytest.mark.parametrize("task", ["vad", "machine"])
def test_labels_of_another_tool_reach_the_task(cli, models, tmp_path, barn, task):
    (item,) = machine.synthesize(recordings=1, seconds=15)
    samples, rate, spans = barn
    if task == "machine":
        samples, rate, spans = item.source.samples, item.source.rate, item.spans
    for folder in ("audacity", "table"):
        write_wav(tmp_path / folder / "a.wav", samples, rate)
    (tmp_path / "audacity/a.txt").write_text("".join(f"{a}\t{b}\t{c}\n" for a, b, c in spans))
    rows = [f"{i};{c};{a * 1000};{(b - a) * 1000};a.wav" for i, (a, b, c) in enumerate(spans)]
    (tmp_path / "table/all.csv").write_text("\n".join(["id;class;start_ms;length_ms;file", *rows]))
    plain, table = (
        cli(task, "evaluate", models[task], tmp_path / f) for f in ("audacity", "table")
    )
    assert (table.status, table.out) == (0, plain.out)


@pytest.mark.parametrize("words", [["vad", "--unlabelled", "empty"], ["machine"]])
def test_training_never_goes_on_without_the_only_labels(cli, wav, tmp_path, words):
    wav.with_name("Labels 1.txt").write_text("1\t2\tidle\n")
    done = cli(words[0], "train", wav.parent, *words[1:], "-o", tmp_path / "m.npz")
    assert "Labels 1.txt name no recording" in done.refusal()


@pytest.mark.parametrize(("task", "seconds"), [("vad", "recorded_seconds"), ("machine", "seconds")])
def test_clocks(cli, models, barn, tmp_path, task, seconds):
    def hours(folder, lengths, *options):
        for name, length in lengths.items():
            write_wav(tmp_path / folder / f"{name}.wav", barn.samples[: length * RATE], RATE)
        words = (*sorted((tmp_path / folder).iterdir()), "--per", "hour", "--json", *options)
        records = cli(task, "predict", models[task], *words).json()
        return [(record["period"], record[seconds]) for record in records]

    assert hours("dates", {"SITE_20230101_2024-05-17_08-30-00": 8}) == [("2024-05-17 08:00", 8)]
    autumn = hours("autumn", {"20241027T023000+0200": 8, "20241027T023000+0100": 7})
    assert autumn == [("2024-10-27 02:00+02:00", 8), ("2024-10-27 02:00+01:00", 7)]
    late = ("--start", "2024-10-27 01:59:58", "--timezone", "Europe/Berlin")
    assert hours("zone", {"a": 8}, *late) == [("2024-10-27 01:00", 2), ("2024-10-27 02:00", 6)]


def test_numbered_files_follow_the_start_in_their_order(cli, models, barn, tmp_path):
    for number in range(1, 13):
        write_wav(tmp_path / f"part{number}.wav", barn.samples[: 4 * RATE], RATE)
    words = (*sorted(tmp_path.iterdir()), "--start", "2024-05-17 08:00", "--json")
    records = cli("machine", "predict", models["machine"], *words).json()
    assert next(r["time"] for r in records if "part10" in r["file"]) == "2024-05-17 08:00:36"

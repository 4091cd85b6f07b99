import io
import json
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from nnlite import tasks
from nnlite.tasks import spectrum
from nnlite.tasks.metrics import paired_events


def times(records):
    return [(record["start"], record["end"]) for record in records]


def test_predict_finds_the_bursts_and_plots_them(cli, radio, tmp_path):
    model, _, bursts = radio
    records = cli(
        "spectrum", "predict", model, bursts, "--json", "--plot", tmp_path / "a.png"
    ).json()
    truth = np.array(spectrum.Capture(bursts).labels()) / 1e6
    assert len(paired_events(truth, np.array(times(records)))) == 8
    assert set(records[0]) == {"file", "start", "end", "label"} and (tmp_path / "a.png").exists()
    assert "duty cycle" in cli("spectrum", "predict", model, bursts).out
    assert len(cli("spectrum", "predict", model, bursts, "--json", "--pf", 0.1).json()) > len(
        records
    )


def test_standard_input_in_odd_pieces_gives_the_same_as_it_comes(cli, radio, monkeypatch):
    model, _, bursts = radio
    whole, data = (
        cli("spectrum", "predict", model, bursts, "--json").json(),
        io.BytesIO(bursts.read_bytes()),
    )
    pipe = SimpleNamespace(read1=lambda size: data.read(min(size, 3001)))
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=pipe))
    out = cli("spectrum", "predict", model, "-", "--format", "cu8", "--rate", "1M", "--json").out
    assert times(map(json.loads, out.splitlines())) == times(whole)
    data.seek(0)
    _, end = next(spectrum.Scan(tasks.load(model), spectrum.Capture("-", "cu8")).spans())
    assert data.tell() < 2 * (end + 1024) + 3001


def test_sigmf_annotations_read_back_and_replace_nothing(cli, radio, tmp_path, samples_of):
    model, bursts = radio[0], shutil.copy(radio[2], tmp_path)
    meta = tmp_path / "found.sigmf-meta"
    assert cli("spectrum", "predict", model, bursts, "-o", meta).status == 0
    assert spectrum.Capture(meta).labels() == spectrum.predict(tasks.load(model), bursts)[0].found
    np.testing.assert_array_equal(samples_of(meta), samples_of(bursts))
    assert "replace" in cli("spectrum", "predict", model, meta, "-o", meta).refusal()
    assert "replace" in cli("spectrum", "predict", model, meta, "-o", bursts).refusal()


def test_a_band_below_the_centre(cli, radio):
    model, _, bursts = radio
    found = times(
        cli("spectrum", "predict", model, bursts, "--band", "-450k:-250k", "--json").json()
    )
    labels = np.array(spectrum.Capture(bursts).labels()) / 1e6
    assert 1 <= len(paired_events(labels, np.array(found))) < 8


def test_one_bad_file_leaves_the_others(cli, radio, tmp_path):
    (tmp_path / "empty.cu8").touch()
    result = cli("spectrum", "predict", radio[0], tmp_path / "empty.cu8", radio[2], "--json")
    assert result.status == 1 and "empty.cu8" in result.err and json.loads(result.out)
    with ThreadPoolExecutor(2) as executor:
        scans = spectrum.predict(tasks.load(radio[0]), radio[:0:-1], executor=executor)
    assert scans[0].intervals == times(json.loads(result.out)) and scans[1].duty_cycle < 0.002


def test_train_on_labels_and_evaluate(cli, radio, tmp_path):
    model, bursts = tmp_path / "model.npz", radio[2]
    options = "--samples", 512, "--pf", 0.01, "--epochs", 2, "--json"
    assert cli("spectrum", "train", bursts, "-o", model, *options).json()["lowest_pf"] < 0.01
    result = cli("spectrum", "evaluate", model, bursts, "--json").json()
    assert result["accuracy"] > 0.9 and result["auc"] > 0.97 and result["pf"] <= 0.02


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("predict MODEL BURSTS --pf 1e-5", "too short"),
        ("predict MODEL BURSTS --band 1M:2M", "within the capture"),
        ("predict MODEL BURSTS --band 1k:2k", "too narrow"),
        ("predict MODEL BURSTS --band 5k", "LOW:HIGH"),
        ("predict MODEL -", "--format"),
        ("predict MODEL - --format cu8", "--rate"),
        ("evaluate MODEL NOISE", "no labels"),
        ("train -o OUT --noise BURSTS", "too short"),
        ("train -o OUT --samples 3", "samples"),
        ("train -o OUT --band 1k:90k --rate 1M", "give --noise"),
        ("train -o OUT --paper --samples 1024", "multiple of 7168"),
        ("train -o OUT --snr 3", "--paper"),
    ],
)
def test_mistakes(cli, radio, tmp_path, words, message):
    paths = dict(
        zip(("MODEL", "NOISE", "BURSTS", "OUT"), (*radio, tmp_path / "m.npz"), strict=True)
    )
    assert message in cli("spectrum", *(paths.get(word, word) for word in words.split())).refusal()


def test_the_demo_is_called_synthetic():
    report = spectrum.demo()
    assert report["bursts_found"] == 8 and "Synthetic" in report.text

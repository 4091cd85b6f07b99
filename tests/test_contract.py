"""What every task promises, checked on each of them with small synthetic data."""

import csv
import inspect
import json
import re
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
import soundfile

import nnlite
from nnlite import NnliteError, tasks
from nnlite.tasks import bodyshape, clips, emotion, machine, plots, spectrum, vad
from nnlite.tasks.files.audio import write_wav
from nnlite.tasks.files.labels import audacity_line
from nnlite.tasks.model import TASKS
from nnlite.tasks.report import Predictions, Report, to_json


class Data(NamedTuple):
    train: dict  # the arguments of `train`, which are also the command's
    labelled: Path
    inputs: list


def vad_data(folder):
    for i, (samples, rate, events) in enumerate(vad.synthesize(8, seconds=5, snr=10)):
        write_wav(folder / f"{i}.wav", samples, rate)
        (folder / f"{i}.txt").write_text("".join(f"{audacity_line(*e)}\n" for e in events))
    return Data({"data": folder, "epochs": 1}, folder, sorted(folder.glob("*.wav"))[:2])


def machine_data(folder):
    machine.synthesize(folder, recordings=4, seconds=12)
    return Data({"data": folder, "epochs": 1}, folder, sorted(folder.glob("*/*.wav"))[:2])


def clips_data(folder):
    for i, clip in enumerate(clips.synthesize(30)):
        write_wav(folder / clip.label / f"{i}.wav", clip.source.samples, clip.source.rate)
    return Data({"data": folder, "epochs": 1}, folder, sorted(folder.glob("*/*.wav"))[:2])


def spectrum_data(folder):
    noise, bursts = spectrum.synthesize(folder)
    return Data({"noise": noise, "samples": 1024, "epochs": 1}, bursts, [bursts, noise])


def emotion_data(folder):
    paths = [folder / "a.csv", folder / "b.csv"]
    for seed, path in enumerate(paths):
        emotion.synthesize(20, seed=seed).save(path)
    return Data({"data": paths[0], "epochs": 2}, paths[1], paths)


def bodyshape_data(folder):
    paths = [folder / "a.csv", folder / "b.csv"]
    for seed, path in enumerate(paths):
        bodyshape.synthesize(path, seed=seed)
    return Data({"data": paths[0]}, paths[1], paths)


class Case(NamedTuple):
    name: str
    task: object
    data: Data
    model: tasks.TaskModel
    path: Path

    def records(self, model=None, **options):
        found = self.task.predict(model or self.model, self.data.inputs, **options)
        return json.loads(to_json(list(found.records())))

    def train_words(self, output):
        words = [self.name, "train", "-o", output]
        for name, value in self.data.train.items():
            words += [value] if name == "data" else [f"--{name}", value]
        return words


@pytest.fixture(scope="module", params=TASKS)
def case(request, tmp_path_factory):
    name, folder = request.param, tmp_path_factory.mktemp(request.param)
    (folder / "data").mkdir()
    task, data = getattr(tasks, name), globals()[f"{name}_data"](folder / "data")
    model = task.train(**data.train)
    model.save(folder / "model.npz")
    return Case(name, task, data, model, folder / "model.npz")


def test_it_has_the_usual_functions(case):
    names = ["train", "predict", "evaluate", "demo", "synthesize"]
    if "paper" in inspect.signature(case.task.train).parameters:
        names.append("reproduce")
    assert all(callable(getattr(case.task, name)) for name in names)
    assert isinstance(case.model, case.task.Model)
    assert isinstance(case.model.report, Report)


def test_a_reloaded_model_is_the_same(case, tmp_path):
    again = tasks.load(case.path)
    assert again.classes == case.model.classes != []
    assert to_json(again.describe()) == to_json(case.model.describe())
    assert case.records(again) == case.records() != []
    again.save(tmp_path / "again.npz")
    assert (tmp_path / "again.npz").read_bytes() == case.path.read_bytes()


def test_the_command_trains_the_same_model(case, cli, tmp_path):
    report = cli(*case.train_words(tmp_path / "m.npz"), "--json").json()
    assert report.keys() == case.model.report.keys()
    assert case.records(tasks.load(tmp_path / "m.npz")) == case.records()


def test_predictions_give_records_print_and_plot(case, cli, tmp_path):
    found = case.task.predict(case.model, case.data.inputs[0])
    assert isinstance(found, Predictions)
    assert len(repr(found).splitlines()) >= 1 and "object at" not in repr(found)
    assert plots.render(found.plot(), "png").startswith(b"\x89PNG")
    words = [case.name, "predict", case.path, case.data.inputs[0]]
    records = cli(*words, "--json").json()
    assert records == json.loads(to_json(list(found.records())))
    assert len(list(csv.DictReader(cli(*words, "--csv").out.splitlines()))) == len(records)


def test_evaluate_gives_the_same_report_as_its_command(case, cli):
    report = case.task.evaluate(case.model, case.data.labelled)
    assert isinstance(report, Report) and report.text
    assert cli(case.name, "evaluate", case.path, case.data.labelled, "--json").json() == report


def test_other_processes_give_the_same_records(case):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert case.records(executor=pool) == case.records()


def test_an_empty_file_is_named_and_the_others_go_on(case, cli, tmp_path):
    good = case.data.inputs[0]
    empty = tmp_path / f"empty_{good.name}"
    empty.touch()
    with pytest.raises(NnliteError, match=empty.name):
        list(case.task.predict(case.model, empty).records())
    result = cli(case.name, "predict", case.path, empty, good, "--json")
    assert result.status == 1 and empty.name in result.err
    assert json.loads(result.out)


def test_an_empty_folder_is_no_data(case, tmp_path):
    (first, *_) = case.data.train
    with pytest.raises(NnliteError, match=tmp_path.name):
        case.task.train(**(case.data.train | {first: tmp_path}))


def with_nan(path, folder):
    """A copy of a signal or a table with values that are not numbers."""
    if path.suffix == ".csv":
        header, row, *_ = path.read_text().splitlines()
        (folder / "nan.csv").write_text(f"{header}\n{re.sub(r'[^,]+$|[0-9]+[.][0-9]', 'nan', row)}")
        return folder / "nan.csv"
    values = np.where(np.arange(80_000) == 50_000, np.nan, 0.01 * np.sin(np.arange(80_000) ** 2))
    if path.suffix == ".wav":
        soundfile.write(folder / "nan.wav", values, 16_000, "FLOAT")
        return folder / "nan.wav"
    values.astype("<f4").tofile(folder / "nan_1000k.cf32")
    return folder / "nan_1000k.cf32"


def test_nan_is_refused_or_explained(case, tmp_path):
    path = with_nan(case.data.inputs[0], tmp_path)
    if case.name == "emotion":  # there, nan is a word
        assert len(list(case.task.predict(case.model, path).records())) == 1
    elif case.name == "bodyshape":
        (record,) = case.task.predict(case.model, path).records()
        assert record["reason"]
    else:
        with pytest.raises(NnliteError, match=path.name):
            list(case.task.predict(case.model, path).records())


@pytest.mark.parametrize("verb", ["predict", "evaluate"])
def test_something_else_than_a_model_is_refused(case, verb):
    with pytest.raises(NnliteError, match="model must be"):
        getattr(case.task, verb)(str(case.path), case.data.labelled)


def test_errors_in_python_name_parameters(case):
    with pytest.raises(NnliteError, match="seed") as error:
        case.task.train(**case.data.train, seed=-1)
    assert "--" not in str(error.value)


@pytest.mark.parametrize("verb", ["train", "predict", "evaluate"])
def test_a_misspelt_parameter_is_named(case, verb):
    if verb == "train":
        arguments = case.data.train
    else:
        arguments = {
            "model": case.model,
            "inputs" if verb == "predict" else "data": case.data.labelled,
        }
    with pytest.raises((TypeError, NnliteError), match="colour"):
        getattr(case.task, verb)(**arguments, colour=1)


def test_no_message_outside_the_command_line_names_an_option():
    root = Path(tasks.__file__).parent
    in_a_string = re.compile(r"""^\s*(?:raise .*|f?)["'][^`]*\s--[a-z]{2}""", re.MULTILINE)
    sources = [path for path in root.rglob("*.py") if path.parent.name != "cli"]
    lines = [(path, line) for path in sources for line in path.read_text("utf-8").splitlines()]
    assert [
        (p.name, line) for p, line in lines if in_a_string.match(line) and '"""' not in line
    ] == []


def test_ctrl_c_leaves_a_model_that_works(case, cli, tmp_path, monkeypatch):
    step, steps = nnlite.Adam.step, []

    def interrupted(*args):
        steps.append(step(*args))
        if len(steps) == 2:
            raise KeyboardInterrupt
        return steps[-1]

    monkeypatch.setattr(nnlite.Adam, "step", interrupted)
    result = cli(*case.train_words(tmp_path / "m.npz"))
    assert result.status == 130 and not (tmp_path / "m.npz").exists()
    assert "m.interrupted.npz, with the" in result.err
    assert tasks.load(tmp_path / "m.interrupted.npz").classes == case.model.classes


@pytest.mark.parametrize("chunks", [2, 7, 301])
def test_any_chunking_gives_the_same_scores(case, chunks):
    if not hasattr(case.model, "pipeline"):
        pytest.skip("it takes tables, not signals")
    front = case.model.pipeline.front
    if case.name == "spectrum":
        samples = np.concatenate(list(spectrum.Capture(case.data.inputs[0]).blocks(1)))
    else:
        samples = np.concatenate(
            list(case.model.reader().open(case.data.inputs[0]).blocks(front.rate))
        )

    def scores(parts):
        push_front, push_scorer = front.open(), case.model.open_scorer()
        rows = [push_scorer(push_front(part, False), False) for part in parts]
        return np.concatenate([*rows, push_scorer(push_front(samples[:0], True), True)])

    np.testing.assert_array_equal(scores(np.array_split(samples, chunks)), scores([samples]))

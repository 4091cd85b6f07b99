"""A model saved by a released version opens, whole, in every later one."""

import json

import make_format1
import make_format2
import pytest
from make_format1 import FOLDER
from numpy.testing import assert_allclose

import nnlite
from nnlite import tasks
from nnlite.tasks.model import TASKS

SAMPLES = [
    pytest.param(path, maker.answers, id=f"{maker.FOLDER.name}-{path.stem}")
    for maker in (make_format1, make_format2)
    for path in sorted(maker.FOLDER.glob("*.npz"))
]


@pytest.mark.parametrize(("path", "answers"), SAMPLES)
def test_a_saved_model_gives_the_answers_it_gave(path, answers, cli, tmp_path):
    name = path.stem
    load = nnlite.load if name == "network" else tasks.load
    expected = json.loads(path.with_suffix(".json").read_text())
    load(path).save(tmp_path / "again.npz")
    for model in (load(path), load(tmp_path / "again.npz")):
        assert_allclose(answers(name, model), expected, rtol=1e-3, atol=1e-3)
    assert cli("info", path, "--json").json()["parameters"] > 0


@pytest.mark.parametrize("task", TASKS)
def test_the_wrong_model_gets_a_clear_message(task, cli, tmp_path):
    other = "vad" if task != "vad" else "machine"
    (tmp_path / "cut.npz").write_bytes((make_format2.FOLDER / f"{task}.npz").read_bytes()[:5000])
    for path, message in [
        (FOLDER / f"{other}.npz", f"is for {other}"),
        (FOLDER / "network.npz", "bare network"),
        (tmp_path / "cut.npz", "damaged"),
        (tmp_path / "none.npz", "No such file"),
    ]:
        line = cli(task, "predict", path, FOLDER / "dialogue.csv").refusal()
        assert path.name in line and message in line


@pytest.mark.parametrize("task", TASKS)
def test_a_model_without_its_settings_is_refused(task, tmp_path):
    nnlite.saving.save(tmp_path / "m.npz", nnlite.Linear(1, 1), task)
    with pytest.raises(nnlite.NnliteError, match=r"m\.npz"):
        tasks.load(tmp_path / "m.npz")

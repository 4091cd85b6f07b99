"""A model saved by a released version opens, whole, in every later one."""

import json

import pytest
from make_format1 import FOLDER, answers
from numpy.testing import assert_allclose

import nnlite
from nnlite import tasks
from nnlite.tasks.model import TASKS

NAMES = sorted(path.stem for path in FOLDER.glob("*.npz"))


@pytest.mark.parametrize("name", NAMES)
def test_format_1_gives_the_answers_it_gave(name, cli, tmp_path):
    load, path = nnlite.load if name == "network" else tasks.load, FOLDER / f"{name}.npz"
    expected = json.loads(path.with_suffix(".json").read_text())
    load(path).save(tmp_path / "again.npz")
    for model in (load(path), load(tmp_path / "again.npz")):
        assert_allclose(answers(name, model), expected, rtol=1e-3, atol=1e-3)
    assert cli("info", path, "--json").json()["parameters"] > 0


@pytest.mark.parametrize("task", sorted(set(TASKS) & set(NAMES)))
def test_the_wrong_model_gets_a_clear_message(task, cli, tmp_path):
    other = "vad" if task != "vad" else "machine"
    (tmp_path / "cut.npz").write_bytes((FOLDER / f"{task}.npz").read_bytes()[:5000])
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

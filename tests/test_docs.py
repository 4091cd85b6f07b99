"""The manual's Python runs, its links lead somewhere, and every public name is documented."""

import inspect
import re
import runpy
from importlib import import_module
from pathlib import Path

import pytest

from nnlite.tasks.model import TASKS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
LESSONS = sorted(ROOT.glob("examples/lesson_*.py"))


def python_blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", list(filter(python_blocks, PAGES)), ids=lambda page: page.name)
def test_python_blocks_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for block in python_blocks(page):  # in order, as in a notebook
        exec(compile(block, page.name, "exec"), names)
    assert len(names) > 2


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.name)
def test_lessons_pass_their_own_checks_and_draw(lesson, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(lesson, run_name="__main__")
    assert Path(f"{lesson.stem}.png").stat().st_size > 1000
    assert "## Exercise" in lesson.read_text(encoding="utf-8")


def test_the_sensor_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    about = runpy.run_path(ROOT / "examples" / "sensor_gru.py", run_name="__main__")["__doc__"]
    assert Path(re.search(r"Writes (\w+\.\w+)", about)[1]).stat().st_size > 1000


@pytest.mark.parametrize(
    "package", ["", ".dsp", ".tasks", *(f".tasks.{t}" for t in [*TASKS, "export"])]
)
def test_public_names_have_docstrings(package):
    module = import_module(f"nnlite{package}")
    public = {name: getattr(module, name) for name in module.__all__}
    for name, kind in list(public.items()):
        if inspect.isclass(kind):
            own = (n for n, v in vars(kind).items() if n[0] != "_" and inspect.isfunction(v))
            public |= {f"{name}.{method}": getattr(kind, method) for method in own}
    assert [
        name for name, value in public.items() if callable(value) and not inspect.getdoc(value)
    ] == []

"""The manual's code runs, its links lead somewhere, and every public name is documented."""

import inspect
import json
import os
import re
import runpy
import shutil
import subprocess
import sysconfig
from importlib import import_module
from pathlib import Path

import pytest

from nnlite.tasks.model import TASKS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
LESSONS = sorted(ROOT.glob("examples/lesson_*.py"))


def blocks(page):
    """The page's code blocks, each (language, text)."""
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def python_blocks(page):
    return [text for language, text in blocks(page) if language == "python"]


@pytest.mark.parametrize("page", list(filter(python_blocks, PAGES)), ids=lambda page: page.name)
def test_python_blocks_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for block in python_blocks(page):  # in order, as in a notebook
        exec(compile(block, page.name, "exec"), names)
    assert len(names) > 2


def words(text):
    """What stays the same from one processor to another: all but the numbers."""
    return set(re.findall(r"\b[A-Za-z_]+\b", text))


@pytest.mark.skipif(
    not all(map(shutil.which, ["make", "arm-none-eabi-gcc", "qemu-system-arm", "sox"])),
    reason="needs the programs that the tutorial names",
)
def test_the_tutorial_runs_and_prints_what_it_shows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)

    def shell(commands):
        done = subprocess.run(["sh", "-ec", commands], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    for language, text in blocks(ROOT / "docs" / "tutorial.md"):
        if language == "python":
            Path("barn.py").write_text(text)
            output = shell("python barn.py")
        elif language == "sh":
            output = shell(text)
        else:
            assert words(text) <= words(output), output

    on_the_chip = re.findall(r"^event (\d+) (\d+)", output, re.M)  # in samples
    found = json.loads(shell("nnlite vad predict pig.npz other-day/barn1.wav --int8 --json"))
    in_python = [(str(round(e["start"] * 16_000)), str(round(e["end"] * 16_000))) for e in found]
    assert len(on_the_chip) >= 5 and on_the_chip == in_python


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

"""A program that follows the manual of a released version keeps working."""

import re
from pathlib import Path

import pytest

MANUAL = (Path(__file__).parent / "data" / "manual_0.1.0.txt").read_text(encoding="utf-8")
PAGES = dict(page.split("\n", 1) for page in MANUAL.split("\n## ")[1:])


@pytest.mark.parametrize("page", PAGES)
def test_its_python_blocks_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for block in re.findall(r"^```python\n(.*?)^```", PAGES[page], re.M | re.S):
        exec(compile(block, page, "exec"), names)
    assert len(names) > 2

"""Runs a lesson, and gives it as a page with each cell's output and pictures."""

import io
import tempfile
from contextlib import chdir, redirect_stdout
from pathlib import Path

import jupytext


def lesson_page(lesson: Path) -> tuple[str, dict[str, bytes]]:
    """The page's Markdown, and by name the PNG files that the lesson saved."""
    parts: list[str] = []
    pictures: dict[str, bytes] = {}
    variables = {"__name__": "__main__"}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for cell in jupytext.read(lesson, fmt="py:percent").cells:
            if cell.cell_type == "markdown":
                parts.append(cell.source)
                continue
            code = cell.source.replace("%matplotlib inline\n", "")
            with redirect_stdout(io.StringIO()) as output:
                exec(compile(code, lesson.name, "exec"), variables)
            parts.append(f"```python\n{code}\n```")
            if output.getvalue():
                parts.append(f'```text title="Output"\n{output.getvalue()}```')
            for path in sorted(Path().glob("*.png")):
                pictures[path.name] = path.read_bytes()
                parts.append(f'<img src="{path.name}" alt="The figure that this cell draws">')
                path.unlink()
    parts.append(f'<a href="{lesson.name}" download>Download this lesson</a> to run it.')
    return "\n\n".join(parts), pictures

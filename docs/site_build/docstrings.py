"""Turns the docstrings, which are written to be read in a terminal, into Markdown."""

import re
from typing import Any

import griffe

#: The start of a line such as "rate, hop: the model's ...".
PARAMETERS = re.compile(r"([a-z_]\w*(?:, \w+)*): ")
SECOND_ON_A_LINE = re.compile(rf"(?<=\.) (?={PARAMETERS.pattern})")
CODE_OR_MARKUP = re.compile(r"`[^`]*`|[*\[\]]")


def as_markdown(text: str) -> str:
    """Lines of "name: meaning" become a list, and examples and indented formulas become code."""
    return "\n\n".join(map(_paragraph, text.split("\n\n")))


def _paragraph(text: str) -> str:
    if text.startswith(">>>"):
        return f"```pycon\n{text}\n```"
    if text.startswith("    "):
        return text
    text = CODE_OR_MARKUP.sub(_escaped, text)
    if not PARAMETERS.match(text):
        return text
    lines = []
    for line in SECOND_ON_A_LINE.sub("\n", text).splitlines():
        if found := PARAMETERS.match(line):
            line = f"- **{found[1]}**: {line[found.end() :]}"
        elif not line.startswith(" "):
            line = f"\n{line}"
        lines.append(line)
    return "\n".join(lines)


def _escaped(found: re.Match[str]) -> str:
    return found[0] if found[0].startswith("`") else f"\\{found[0]}"


class PlainDocstrings(griffe.Extension):
    """Applies `as_markdown`, and takes the comment beside or above a field as its docstring."""

    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.is_attribute and obj.lines:
            comment = obj.lines[-1].partition("  #")[2].lstrip(": ")
            above = obj.module.lines[obj.lineno - 2].strip()
            if above.startswith("#:"):
                comment = above.removeprefix("#: ")
            if comment:
                obj.docstring = griffe.Docstring(comment, parent=obj)
        if obj.docstring:
            obj.docstring.value = as_markdown(obj.docstring.value)

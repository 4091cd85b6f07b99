"""From the words of a command to its arguments, and from Python's parameters back to options."""

from __future__ import annotations

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Mapping, Sequence
from typing import NoReturn

import nnlite
from nnlite import NnliteError

from .options import EVERYWHERE, Option

NEGATIVE = re.compile(r"-\.?\d")
PARAMETER = re.compile(r"`(\w+)=([^`]*)`")


class Parser(ArgumentParser):
    """Reports a mistake in one line."""

    def error(self, message: str) -> NoReturn:
        raise NnliteError(f"{message}; see `{self.prog} --help`")


def choose(program: str, about: str, choices: Mapping[str, str], words: Sequence[str]) -> str:
    """Which of the `choices` the first word names. Each comes with its line of help."""
    parser = Parser(prog=program, description=about)
    parser.add_argument("--version", action="version", version=f"nnlite {nnlite.__version__}")
    commands = parser.add_subparsers(dest="choice", metavar="COMMAND", required=True)
    for name, text in choices.items():
        commands.add_parser(name, help=text)
    return parser.parse_args(words[:1]).choice


def parse(program: str, about: str, options: Sequence[Option], words: Sequence[str]) -> Namespace:
    """The values of the `options`, and of those that every command has, in any order.

    Of two options with one name, the later counts, in the place of the earlier.
    """
    parser = Parser(prog=program, description=about)
    declared = {option.flags[0]: option for option in options}
    for option in EVERYWHERE:
        declared.setdefault(option.flags[0], option)
    for option in declared.values():
        parser.add_argument(*option.flags, **option.settings)
    words = _join_negative_values(words)
    args, rest = parser.parse_known_args(words)
    return parser.parse_intermixed_args(words) if rest else args


def _join_negative_values(words: Sequence[str]) -> list[str]:
    """Write `--band -50k:50k` as `--band=-50k:50k`, or argparse takes the value for an option."""
    joined: list[str] = []
    for word in words:
        if NEGATIVE.match(word) and joined and re.fullmatch(r"--[\w-]+", joined[-1]):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def respell(options: Iterable[Option], text: str) -> str:
    """A message with each parameter, such as `rate=8000`, spelt as its option: --rate 8000."""
    flags = {option.parameter: option.flags[-1] for option in options}

    def as_option(match: re.Match[str]) -> str:
        name, value = match.groups()
        if name not in flags:
            return match[0]
        if value in ("", "True", "False"):
            return flags[name]
        if " " not in value:
            value = value.strip("'\"")
        return f"{flags[name]} {value}"

    return PARAMETER.sub(as_option, text)

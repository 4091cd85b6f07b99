"""Holding out data for validation: whole groups or recordings if possible, or else by time."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nnlite import NnliteError
from nnlite.arrays import Array

from ..metrics import runs
from .labelled import Piece

LAST_SHARE = 0.2  # that a split by time holds out


class Split(NamedTuple):
    """The pieces to train and to validate on, and for each stratum how they were divided:
    "group", "recording", "time", or "none" if it had nothing to spare."""

    train: list[Piece]
    valid: list[Piece]
    how: list[str]


def split(
    pieces: Sequence[Piece],
    strata: Sequence[int],
    *,
    share: float,
    most: float,
    gap: int,
    seed: int,
    groups: Sequence[str] | None = None,
) -> Split:
    """Hold out about a `share` of each stratum, such as a class, and never more than `most`.

    strata: each piece's, numbered from 0.
    gap: the frames that are left out between training and validation in a split by time.
    groups: each recording's. Whole groups are then held out, and nothing is split by time.
    """
    units = [piece.recording for piece in pieces]  # a unit is held out whole or not at all
    if groups is not None:
        _, group_numbers = np.unique(groups, return_inverse=True)
        units = group_numbers[units].tolist()
    amounts = np.zeros((max(units) + 1, max(strata) + 1))
    np.add.at(amounts, (units, list(strata)), [_amount(piece) for piece in pieces])
    chosen = _choose(amounts / amounts.sum(axis=0).clip(1), share, most, seed)

    result = Split([], [], [])
    for stratum in range(amounts.shape[1]):
        own = [i for i in range(len(pieces)) if strata[i] == stratum]
        train = [pieces[i] for i in own if units[i] not in chosen]
        valid = [pieces[i] for i in own if units[i] in chosen]
        how = "recording" if groups is None else "group"
        if train and not valid and groups is None:
            train, valid = by_time(train, gap)
            how = "time"
        result.train.extend(train)
        result.valid.extend(valid)
        result.how.append(how if valid else "none")
    return result


def _amount(piece: Piece) -> int:
    """How much a piece teaches: its frames with a class, or all of them if it is background."""
    return int(piece.labelled.sum()) or len(piece.frames)


def _choose(shares: Array, share: float, most: float, seed: int) -> set[int]:
    """The units to hold out, given each one's share of each stratum (units, strata)."""
    order = np.random.default_rng(seed).permutation(len(shares)).tolist()
    held = np.zeros(shares.shape[1])
    chosen: set[int] = set()
    # First units that keep near the share; then a larger one for a stratum that still has none.
    for enough, limit in ((0.75 * share, 1.5 * share), (1e-9, most)):
        for unit in order:
            is_wanted = (held[shares[unit] > 0] < enough).any()
            if is_wanted and unit not in chosen and (held + shares[unit]).max() <= limit:
                chosen.add(unit)
                held += shares[unit]
    return chosen


def by_time(pieces: Sequence[Piece], gap: int) -> tuple[list[Piece], list[Piece]]:
    """Take the pieces end to end, and hold out the last LAST_SHARE of their events or frames."""
    labelled = np.concatenate([piece.labelled for piece in pieces])
    events = runs(labelled)
    if len(events) > 1:  # in the middle of the background before the first event held out
        first = len(events) - max(1, round(LAST_SHARE * len(events)))
        at = (events[first - 1, 1] + events[first, 0]) // 2
    elif len(labelled) >= 3 * gap and (labelled.all() or not labelled.any()):  # one sound only
        at = round((1 - LAST_SHARE) * len(labelled))
    else:
        return list(pieces), []
    train, valid = [], []
    for piece in pieces:
        train.append(piece.cut(0, max(at - gap, 0)))
        valid.append(piece.cut(max(at, 0), len(piece.frames)))
        at -= len(piece.frames)
    return [p for p in train if len(p.frames)], [p for p in valid if len(p.frames)]


def groups_of(paths: Sequence[Path], pattern: str) -> list[str]:
    """Each file's group: what the regular expression `pattern`, or its first bracket, matches in
    the file's name, or else in its path below the folder that holds them all."""
    try:
        compiled = re.compile(pattern)
    except (re.error, TypeError) as error:
        raise NnliteError(
            f"`group=` must be a regular expression, such as 'bird\\d+' or '_(.+?)_' ({error})"
        ) from None
    root = os.path.commonpath([path.absolute().parent for path in paths])
    in_folders = [path.absolute().relative_to(root).as_posix() for path in paths]
    matches = [compiled.search(path.name) for path in paths]
    if not all(matches):
        matches = [compiled.search(text) for text in in_folders]
    groups = []
    for path, match in zip(paths, matches, strict=True):
        if match is None:
            raise NnliteError(f"{path}: the pattern {pattern!r} of `group=` does not match it")
        groups.append(match[1] if compiled.groups else match[0])
    if len(set(groups)) < 2:
        raise NnliteError(
            f"the pattern {pattern!r} of `group=` gives every file the group {groups[0]!r}; "
            "it must match the part of the name that tells the groups apart"
        )
    return groups

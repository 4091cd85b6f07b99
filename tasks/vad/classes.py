"""Which class each label text stands for, in training and in evaluation."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from nnlite import NnliteError

from .. import progress
from ..files.text import class_key, natural_key

UNNAMED = "event"  # the class of labels without a text, and of merged ones
RARE = 5  # a class with fewer events can hardly be learnt
MANY_CLASSES, MOST_CLASSES = 20, 255
LISTED = 30  # the most labels that a message names


def label_key(label: str) -> str:
    """A label as it is compared. Single letters keep their case, as song has both a and A."""
    return label if len(label) == 1 else class_key(label or UNNAMED)


def listed(counts: Counter[str]) -> str:
    """Labels with their counts, the commonest first."""
    shown = [f"{name!r} ({count})" for name, count in counts.most_common(LISTED)]
    if len(counts) > LISTED:
        shown.append(f"and {len(counts) - LISTED} more")
    return ", ".join(shown)


def training_classes(counts: Counter[str], merge: bool) -> dict[str, str]:
    """Each label's class: its commonest spelling, or with `merge` the same for all."""
    spellings: dict[str, str] = {}
    for label, _ in counts.most_common():
        spellings.setdefault(label_key(label), label or UNNAMED)
    if merge and len(spellings) > 1:
        progress.say(f"merged into one class: {listed(counts)}")
        return dict.fromkeys(counts, UNNAMED)
    return {label: spellings[label_key(label)] for label in counts}


def checked_classes(counts: Counter[str]) -> list[str]:
    """The classes in order. Rare ones are kept, with a warning."""
    rare = Counter({name: count for name, count in counts.items() if count < RARE})
    are_remarks = len(counts) > MANY_CLASSES and rare.total() > counts.total() / 2
    if are_remarks or len(counts) > MOST_CLASSES:
        raise NnliteError(
            f"{counts.total()} events have {len(counts)} different labels, which are too many "
            "classes; make them one with `merge=True`, or choose some with `label=`"
        )
    if rare and len(counts) > 1:
        progress.warn(
            f"fewer than {RARE} events have the label {listed(rare)}. Each is kept as a class, but "
            "will seldom be named rightly; label more, or give them another class's label"
        )
    return sorted(counts, key=lambda name: (natural_key(name), name))


def evaluation_classes(
    counts: Counter[str], classes: Sequence[str], merged: bool
) -> dict[str, str]:
    """Each label's class among a model's `classes`. One that it does not know keeps its name."""
    names = training_classes(counts, merge=False)
    known = {label_key(name): name for name in classes}
    knows_none = not any(label_key(label) in known for label in counts)
    if merged or (len(classes) == 1 and knows_none):
        return dict.fromkeys(counts, classes[0])
    unknown = Counter({name: n for name, n in counts.items() if label_key(name) not in known})
    if unknown:
        progress.warn(
            f"the model has no class for {listed(unknown)}, so it cannot name these events; "
            "`label=` chooses the labels that count"
        )
    return {label: known.get(label_key(label), names[label]) for label in counts}

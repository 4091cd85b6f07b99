"""The classes in a column of labels, whose cells may spell one class in several ways."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from nnlite.arrays import Array

from . import progress
from .files.text import class_key, natural_key


def classes_in(labels: Sequence[str], source: object) -> list[str]:
    """The classes in natural order, each by its commonest spelling. An empty label is none.

    Spellings that are joined though they differ in more than letter case get a warning.
    """
    names: dict[str, str] = {}
    for label, _ in Counter(filter(None, labels)).most_common():
        name = names.setdefault(class_key(label), label)
        if name.casefold() != label.casefold():
            progress.warn(f"{source}: the label {label!r} is taken to be {name!r}")
    return [names[key] for key in sorted(names, key=natural_key)]


def class_numbers(labels: Sequence[str], classes: Sequence[str]) -> Array:
    """Each label's place in `classes`, or -1 if it is empty or names another class."""
    places = {class_key(name): place for place, name in enumerate(classes)}
    numbers = {label: places.get(class_key(label), -1) for label in set(labels)}
    return np.array([numbers[label] for label in labels], np.intp)

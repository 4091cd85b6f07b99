"""The three graphs of a batch of dialogues."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nnlite import Graph, NnliteError
from nnlite.arrays import Array
from nnlite.errors import check_int

LOCAL_RELATIONS = ("near past", "far past", "near future", "far future")
#: The global graph has these four within a speaker, then the same four between speakers.
GLOBAL_RELATIONS = 2 * len(LOCAL_RELATIONS)
MAX_WINDOW = 100


class Window(NamedTuple):
    """A turn hears `past` turns before it and `future` after it. Of those, the closest
    `near_past` and `near_future` are near, and the rest far."""

    past: int
    future: int
    near_past: int
    near_future: int


def window(name: str, sizes: Sequence[int]) -> Window:
    """Four checked numbers as a Window."""
    if np.shape(sizes) != (4,):
        raise NnliteError(
            f"emotion: {name} needs four numbers of turns: past, future, near past and near "
            f"future; got {sizes!r}"
        )
    return Window(*(check_int("emotion", f"each of {name}", n, 0, MAX_WINDOW) for n in sizes))


def chain_edges(chain: Array, reach: Window) -> tuple[Array, Array, Array]:
    """Source, target and relation of the edges among the nodes that share a number in `chain`
    (nodes,). Distance counts the nodes of that chain alone."""
    order = np.argsort(chain, kind="stable")
    offsets = np.r_[-reach.past : 0, 1 : reach.future + 1]
    kinds = np.where(offsets < 0, -offsets > reach.near_past, 2 + (offsets > reach.near_future))
    places = np.arange(len(chain))[:, None] + offsets
    neighbours = order[places.clip(0, len(chain) - 1)]
    linked = (places >= 0) & (places < len(chain)) & (chain[neighbours] == chain[order, None])
    node, offset = np.nonzero(linked)
    return neighbours[node, offset], order[node], kinds[offset]


class Conversation:
    """A batch's structure, the second argument of HRGCN. Its rows are the dialogues end to end.

    `voices` has each dialogue's speakers (turns,), numbered from 0 as they first speak. A local
    graph links a speaker's own turns only. The first, third, ... speakers are in the first local
    graph and the second, fourth, ... in the other, so any number of speakers works.
    """

    def __init__(self, voices: Sequence[Array], first: Window, second: Window, whole: Window):
        self.lengths = np.array([len(each) for each in voices])
        #: (dialogues, longest): which steps of the padded batch are turns.
        self.present = np.arange(self.lengths.max()) < self.lengths[:, None]
        dialogue, voice = np.nonzero(self.present)[0], np.concatenate(voices)
        person = dialogue * (voice.max() + 1) + voice
        #: The rows that make each local graph's nodes.
        self.sides = [np.flatnonzero(voice % 2 == side) for side in (0, 1)]
        self.local_graphs = [
            Graph(*chain_edges(person[rows], reach), len(rows))
            for rows, reach in zip(self.sides, (first, second), strict=True)
        ]
        source, target, kind = chain_edges(dialogue, whole)
        between = voice[source] != voice[target]
        self.global_graph = Graph(source, target, kind + len(LOCAL_RELATIONS) * between, len(voice))

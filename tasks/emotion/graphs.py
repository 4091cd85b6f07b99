"""The three graphs of a batch of dialogues."""

from collections.abc import Sequence

import numpy as np

from nnlite import Graph
from nnlite.arrays import Array

NEAR_PAST, FAR_PAST, NEAR_FUTURE, FAR_FUTURE = range(4)
LOCAL_RELATIONS = 4
#: The global graph has those four within a speaker, and then the same four between speakers.
GLOBAL_RELATIONS = 8

#: How many past and future turns a turn is linked to, and how many of each count as near.
Window = Sequence[int]


def chain_edges(chain: Array, window: Window) -> tuple[Array, Array, Array]:
    """Source, target and relation of the edges among the nodes that share a number in `chain`
    (nodes,). Distance counts the nodes of that chain alone."""
    past, future, near_past, near_future = window
    offsets = np.r_[-past:0, 1 : future + 1]
    relations = np.where(offsets < 0, NEAR_PAST, NEAR_FUTURE)
    relations[offsets < -near_past] = FAR_PAST
    relations[offsets > near_future] = FAR_FUTURE
    order = np.argsort(chain, kind="stable")
    places = np.arange(len(chain))[:, None] + offsets
    neighbours = order[places.clip(0, len(chain) - 1)]
    linked = (places >= 0) & (places < len(chain)) & (chain[neighbours] == chain[order, None])
    node, offset = np.nonzero(linked)
    return neighbours[node, offset], order[node], relations[offset]


class Graphs:
    """A batch's structure, the second argument of HRGCN. Its rows are the dialogues end to end.

    `speakers` has each dialogue's speakers (turns,), numbered from 0 as they first speak. A local
    graph links a speaker's own turns only. The first, third, ... speakers are in the first local
    graph and the second, fourth, ... in the other, so any number of speakers works.
    """

    def __init__(self, speakers: Sequence[Array], first: Window, second: Window, whole: Window):
        self.lengths = np.array([len(each) for each in speakers])
        #: (dialogues, longest): which steps of the padded batch are turns.
        self.present = np.arange(self.lengths.max()) < self.lengths[:, None]
        dialogue = np.nonzero(self.present)[0]
        speaker = np.concatenate(speakers)
        person = dialogue * (speaker.max() + 1) + speaker
        #: The rows that make each local graph's nodes.
        self.sides = [np.flatnonzero(speaker % 2 == side) for side in (0, 1)]
        self.local_graphs = [
            Graph(*chain_edges(person[rows], window), len(rows))
            for rows, window in zip(self.sides, (first, second), strict=True)
        ]
        source, target, relation = chain_edges(dialogue, whole)
        relation[speaker[source] != speaker[target]] += LOCAL_RELATIONS
        self.global_graph = Graph(source, target, relation, len(speaker))

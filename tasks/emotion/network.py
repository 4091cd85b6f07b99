"""The hierarchical R-GCN: a recurrent base, a local graph per speaker, a global graph, a head."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from nnlite import GRU, LSTM, RGCN, Dropout, Layer, Linear, NnliteError, ReLU, Sequential
from nnlite.arrays import Array, shaped
from nnlite.errors import check_choice, check_int, check_real
from nnlite.layer import Backward

from .dialogues import Dialogues
from .graphs import GLOBAL_RELATIONS, LOCAL_RELATIONS, Graphs, Window

if TYPE_CHECKING:
    from numpy.random import Generator

BASES = {"lstm": LSTM, "gru": GRU, "none": None}
LEAST_WIDTHS = {"hidden": 1, "local_width": 0, "global_width": 0, "head_width": 1}
MAX_WIDTH = 2048
MAX_WINDOW = 100  # turns


@dataclass(frozen=True)
class Design:
    """The network's shape. A base of "none", or a graph's width of 0, leaves that part out.

    A window is (past, future, near past, near future) in turns; a local one counts the speaker's
    own turns. `second_window` is for the second local graph, and by default equals the first's.
    """

    base: str = "lstm"
    hidden: int = 32
    local_width: int = 32
    global_width: int = 32
    head_width: int = 32
    dropout: float = 0.2
    local_window: Window = (6, 4, 1, 1)
    second_window: Window | None = None
    global_window: Window = (8, 6, 1, 1)

    def __post_init__(self) -> None:
        check_choice("emotion", "`base=`", self.base, BASES)
        check_real("emotion", "`dropout=`", self.dropout, 0, 1, "[)")
        for name, least in LEAST_WIDTHS.items():
            check_int("emotion", f"`{name}=`", getattr(self, name), least, MAX_WIDTH)
        for name, window in self._windows().items():
            if np.shape(window) != (4,):
                raise NnliteError(
                    f"emotion: `{name}=` needs four numbers of turns: past, future, near past and "
                    f"near future; got {window!r}"
                )
            for turns in window:
                check_int("emotion", f"each of `{name}=`", turns, 0, MAX_WINDOW)

    def _windows(self) -> dict[str, Window]:
        return {
            "local_window": self.local_window,
            "second_window": self.second_window or self.local_window,
            "global_window": self.global_window,
        }

    def graphs(self, speakers: Sequence[Array]) -> Graphs:
        """The graphs of dialogues with these `speakers`, each (turns,) and counted from 0."""
        return Graphs(speakers, *self._windows().values())

    def batches(self, data: Dialogues, size: int) -> Iterator[tuple[Array, Graphs]]:
        """Whole dialogues, about `size` utterances at a time: their rows and their graphs."""
        batches: list[list[Array]] = []
        filled = size
        for rows in data.turns:
            if filled + len(rows) > size:
                batches.append([])
                filled = 0
            batches[-1].append(rows)
            filled += len(rows)
        for batch in batches:
            yield np.concatenate(batch), self.graphs([data.speaker_numbers(rows) for rows in batch])


class _Base(Layer):
    """A recurrent layer along each dialogue: pads the rows, runs it, and drops the padding."""

    can_skip_dx = True

    def __init__(self, recurrent: Layer) -> None:
        super().__init__()
        self.recurrent = recurrent

    def children(self) -> Mapping[str, Layer]:
        return {"recurrent": self.recurrent}

    def forward(
        self, x: Any, graphs: Any = None, *, rng: Generator | None = None
    ) -> tuple[Array, Backward]:
        def padded(rows: Array) -> Array:
            batch = np.zeros((*graphs.present.shape, rows.shape[1]), rows.dtype)
            batch[graphs.present] = rows
            return batch

        y, recurrent_backward = self.recurrent.forward(padded(x), graphs.lengths)

        def backward(dy: Array, need_dx: bool = True) -> Array | None:
            dx = recurrent_backward(padded(dy), need_dx)
            return dx[graphs.present] if need_dx else None

        return y[graphs.present], backward


class _Local(Layer):
    """Eq. 1 and 2: each side's rows go through its own R-GCN, and return to their places."""

    def __init__(self, first: RGCN, second: RGCN) -> None:
        super().__init__()
        self.sides = (first, second)

    def children(self) -> Mapping[str, Layer]:
        return {"first": self.sides[0], "second": self.sides[1]}

    def forward(
        self, x: Any, graphs: Any = None, *, rng: Generator | None = None
    ) -> tuple[Array, Backward]:
        y = np.empty((len(x), self.sides[0].out_features), x.dtype)
        backwards = []
        for layer, rows, graph in zip(self.sides, graphs.sides, graphs.local_graphs, strict=True):
            y[rows], side_backward = layer.forward(x[rows], graph)
            backwards.append(side_backward)

        def backward(dy: Array) -> Array:
            dx = np.empty_like(x)
            for rows, side_backward in zip(graphs.sides, backwards, strict=True):
                dx[rows] = side_backward(dy[rows])
            return dx

        return y, backward


class _Global(RGCN):
    """Eq. 3: an R-GCN on the graph of whole dialogues."""

    def __call__(self, x: Any, graphs: Any = None) -> Array:
        return super().__call__(x, graphs.global_graph)

    def forward(
        self, x: Any, graphs: Any = None, *, rng: Generator | None = None
    ) -> tuple[Array, Backward]:
        return super().forward(x, graphs.global_graph)


def _started_small(layer: RGCN) -> RGCN:
    """Halve the initial weights. Glorot's bounds suit one matrix, but a node sums one for each
    relation, and from so large a start the network learns its training dialogues by heart."""
    layer.load_state_dict({name: weights / 2 for name, weights in layer.params.items()})
    return layer


class HRGCN(Layer):
    """Utterances (rows, inputs) and their `Graphs` to logits (rows, classes).

    `design` holds the fields of `Design`. With `corrects`, a row starts with the utterance's own
    logits and then its probabilities, `classes` of each. The network reads all but the logits, and
    adds to them; so does one linear R-GCN of the probabilities. Both additions start at zero.
    """

    can_skip_dx = True

    def __init__(
        self, inputs: int, classes: int, corrects: bool = False, seed: int | None = 0, **design: Any
    ) -> None:
        super().__init__()
        self.inputs, self.classes, self.corrects = inputs, classes, corrects
        self.design = d = Design(**design)
        stages: list[Layer] = [Dropout(d.dropout)]
        width = inputs - classes if corrects else inputs
        recurrent = BASES[d.base]
        if recurrent:
            stages.append(_Base(recurrent(width, d.hidden, seed=seed)))
            width = d.hidden
        if d.local_width:
            seeds = [None, None] if seed is None else [2 * seed, 2 * seed + 1]
            sides = [RGCN(width, d.local_width, LOCAL_RELATIONS, False, seed=s) for s in seeds]
            stages += [_Local(*map(_started_small, sides)), ReLU()]
            width = d.local_width
        if d.global_width:
            whole = _Global(width, d.global_width, GLOBAL_RELATIONS, False, seed=seed)
            stages += [_started_small(whole), ReLU()]
            width = d.global_width
        last = Linear(d.head_width, classes, seed=None if corrects else seed)  # no seed: zeros
        head = [Linear(width, d.head_width, seed=seed), ReLU(), Dropout(d.dropout), last]  # eq. 4
        self.stages = Sequential(*stages, *head)
        self.direct = None
        if corrects and d.global_width:
            self.direct = _Global(classes, classes, GLOBAL_RELATIONS, seed=None)

    def children(self) -> Mapping[str, Layer]:
        if self.direct is None:
            return {"stages": self.stages}
        return {"stages": self.stages, "direct": self.direct}

    def config(self) -> dict[str, Any]:
        sizes = {"inputs": self.inputs, "classes": self.classes, "corrects": self.corrects}
        return sizes | asdict(self.design)

    def forward(
        self, x: Any, graphs: Any = None, *, rng: Generator | None = None
    ) -> tuple[Array, Backward]:
        """The logits (rows, classes), and `backward(dy) -> dx`."""
        if not isinstance(graphs, Graphs):
            raise NnliteError("HRGCN: the second argument must come from design.graphs()")
        x = shaped(self.name, "x", x, (graphs.global_graph.num_nodes, self.inputs), self.dtype)
        if not self.corrects:
            return self.stages.forward(x, graphs, rng=rng)
        own_logits, rest = np.hsplit(x, [self.classes])
        y, stages_backward = self.stages.forward(rest, graphs, rng=rng)
        if self.direct:
            linear, direct_backward = self.direct.forward(rest[:, : self.classes], graphs)
            y = y + linear

        def backward(dy: Array, need_dx: bool = True) -> Array | None:
            drest = stages_backward(dy, need_dx)
            dprobabilities = direct_backward(dy, need_dx) if self.direct else 0
            if not need_dx:
                return None
            drest[:, : self.classes] += dprobabilities
            return np.hstack([dy, drest])

        return own_logits + y, backward

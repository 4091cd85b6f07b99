"""The hierarchical R-GCN: a recurrent base, a local graph per speaker, a global graph, a head."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from nnlite import GRU, LSTM, RGCN, Dropout, Layer, Linear, NnliteError, ReLU, Sequential
from nnlite.arrays import Array, shaped
from nnlite.errors import check_choice, check_int, check_real
from nnlite.layer import Backward

from .graphs import GLOBAL_RELATIONS, LOCAL_RELATIONS, Conversation, window

if TYPE_CHECKING:
    from numpy.random import Generator
    from numpy.typing import ArrayLike

    from .dialogues import Dialogues

BASES = {"lstm": LSTM, "gru": GRU, "none": None}
MAX_WIDTH = 2048
SCORING_BATCH = 512  # utterances


@dataclass(frozen=True)
class Design:
    """The network's shape. A base of "none", or a graph's width of 0, leaves that part out.

    A window is (past, future, near past, near future) in turns; a local one counts the speaker's
    own turns. `second_window` is for the second local graph, and by default equals the first's.
    """

    base: str = "lstm"
    hidden: int = 100
    local_width: int = 100
    global_width: int = 100
    head_width: int = 64
    dropout: float = 0.3
    local_window: Sequence[int] = (6, 4, 1, 1)
    second_window: Sequence[int] | None = None
    global_window: Sequence[int] = (8, 6, 1, 1)

    def __post_init__(self) -> None:
        check_choice("emotion", "base", self.base, BASES)
        check_real("emotion", "dropout", self.dropout, 0, 1, "[)")
        for name, low in dict(hidden=1, local_width=0, global_width=0, head_width=1).items():
            check_int("emotion", name, getattr(self, name), low, MAX_WIDTH)
        self.conversation([np.zeros(1, np.intp)])

    def conversation(self, voices: Sequence[Array]) -> Conversation:
        """The graphs of dialogues whose speakers are `voices`, each (turns,) and counted from 0."""
        return Conversation(
            voices,
            window("local_window", self.local_window),
            window("second_window", self.second_window or self.local_window),
            window("global_window", self.global_window),
        )

    def batches(
        self, data: Dialogues, order: Iterable[int], size: int
    ) -> Iterable[tuple[Array, Conversation]]:
        """Whole dialogues of `data` in that order, about `size` utterances at a time: their rows
        and their graphs."""
        packs: list[list[Array]] = []
        filled = size
        for rows in (data.turns[i] for i in order):
            if filled + len(rows) > size:
                packs.append([])
                filled = 0
            packs[-1].append(rows)
            filled += len(rows)
        for pack in packs:
            yield np.concatenate(pack), self.conversation([data.voices(rows) for rows in pack])


class _Base(Layer):
    """A recurrent layer along each dialogue: pads the rows, runs it, and drops the padding."""

    can_skip_dx = True

    def __init__(self, recurrent: Layer) -> None:
        super().__init__()
        self.recurrent = recurrent

    def children(self) -> Mapping[str, Layer]:
        return {"recurrent": self.recurrent}

    def forward(
        self, x: Any, talk: Any = None, *, rng: Generator | None = None
    ) -> tuple[Array, Backward]:
        def padded(rows: Array) -> Array:
            batch = np.zeros((*talk.present.shape, rows.shape[1]), rows.dtype)
            batch[talk.present] = rows
            return batch

        y, step = self.recurrent.forward(padded(x), talk.lengths)

        def backward(dy: Array, need_dx: bool = True) -> Array | None:
            dx = step(padded(dy), need_dx)
            return dx[talk.present] if need_dx else None

        return y[talk.present], backward


class _Local(Layer):
    """Eq. 1 and 2: each side's rows go through its own R-GCN, and return to their places."""

    def __init__(self, first: RGCN, second: RGCN) -> None:
        super().__init__()
        self.sides = (first, second)

    def children(self) -> Mapping[str, Layer]:
        return dict(zip(("first", "second"), self.sides, strict=True))

    def forward(
        self, x: Any, talk: Any = None, *, rng: Generator | None = None
    ) -> tuple[Array, Backward]:
        y, steps = np.empty((len(x), self.sides[0].out_features), x.dtype), []
        for layer, rows, graph in zip(self.sides, talk.sides, talk.local_graphs, strict=True):
            y[rows], step = layer.forward(x[rows], graph)
            steps.append(step)

        def backward(dy: Array) -> Array:
            dx = np.empty_like(x)
            for rows, step in zip(talk.sides, steps, strict=True):
                dx[rows] = step(dy[rows])
            return dx

        return y, backward


class _Global(RGCN):
    """Eq. 3: an R-GCN on the graph of whole dialogues."""

    def __call__(self, x: ArrayLike, talk: Any = None) -> Array:
        return super().__call__(x, talk.global_graph)

    def forward(
        self, x: ArrayLike, talk: Any = None, *, rng: Generator | None = None
    ) -> tuple[Array, Backward]:
        return super().forward(x, talk.global_graph)


class HRGCN(Layer):
    """Utterances (rows, inputs) and their `Conversation` to logits (rows, classes).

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
        width, kinds = inputs - classes * corrects, len(LOCAL_RELATIONS)
        if recurrent := BASES[d.base]:
            stages.append(_Base(recurrent(width, width := d.hidden, seed=seed)))
        if d.local_width:
            seeds = [None, None] if seed is None else [2 * seed, 2 * seed + 1]
            sides = [RGCN(width, d.local_width, kinds, bias=False, seed=s) for s in seeds]
            stages += [_Local(*sides), ReLU()]
            width = d.local_width
        if d.global_width:
            stages += [_Global(width, d.global_width, GLOBAL_RELATIONS, False, seed=seed), ReLU()]
            width = d.global_width
        last = Linear(d.head_width, classes, seed=None if corrects else seed)
        head = [Linear(width, d.head_width, seed=seed), ReLU(), Dropout(d.dropout), last]  # eq. 4
        self.stages = Sequential(*stages, *head)
        self.direct = None
        if corrects and d.global_width:
            self.direct = _Global(classes, classes, GLOBAL_RELATIONS, seed=None)

    def children(self) -> Mapping[str, Layer]:
        return {"stages": self.stages} | ({"direct": self.direct} if self.direct else {})

    def config(self) -> dict[str, Any]:
        sizes = {"inputs": self.inputs, "classes": self.classes, "corrects": self.corrects}
        return sizes | asdict(self.design)

    def over(self, x: Array, data: Dialogues) -> Array:
        """The logits (utterances, classes) of all of `data`, whose inputs are `x`."""
        z = np.empty((len(x), self.classes), self.dtype)
        for rows, talk in self.design.batches(data, range(len(data.turns)), SCORING_BATCH):
            z[rows] = self(x[rows], talk)
        return z

    def forward(
        self, x: ArrayLike, talk: Any = None, *, rng: Generator | None = None
    ) -> tuple[Array, Backward]:
        """The logits (rows, classes), and `backward(dy) -> dx`."""
        if not isinstance(talk, Conversation):
            raise NnliteError("HRGCN: the second argument must come from design.conversation()")
        shape = (talk.global_graph.num_nodes, self.inputs)
        x = shaped(self.name, "x", x, shape, self.dtype)
        if not self.corrects:
            return self.stages.forward(x, talk, rng=rng)
        C = self.classes
        y, step = self.stages.forward(x[:, C:], talk, rng=rng)
        linear, direct_step = (
            self.direct.forward(x[:, C : 2 * C], talk) if self.direct else (0, None)
        )

        def backward(dy: Array, need_dx: bool = True) -> Array | None:
            rest, dp = step(dy, need_dx), direct_step(dy, need_dx) if direct_step else 0
            if not need_dx:
                return None
            rest[:, :C] += dp
            return np.hstack([dy, rest])

        return x[:, :C] + y + linear, backward

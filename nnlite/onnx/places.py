"""Following values through a graph's transposes, reshapes and slices.

Exporters rearrange tensors in many ways, so the reader does not look for patterns of nodes. It
numbers every output value of the layers read so far, and lets the rearranging nodes work on those
numbers, the "places". When a node that computes gets an array of places, they show which sequence,
step and feature each of its inputs is, and so which layer the node is.
"""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Array
from ..convolution import Conv1d
from ..pooling import TimePool
from ..recurrent import Recurrent
from ..sequential import Flatten, LastStep
from .folding import Affine, Step, conv_layer, selection

PADDING = 0  # the place of a zero that a node has added
WRONG_AXIS = "it works along the wrong axis, or mixes the sequences of a batch"
AFTER_PADDING = "it follows padding, which only a convolution or pooling can"


class Unsupported(Exception):
    """Why a node cannot be read."""


@dataclass(eq=False)
class Chain:
    """Some layers, and the places of their output (batch, time, width), from `first` on.

    If the layers have summarised each sequence, `is_sequence` is false and time is 1.
    """

    steps: tuple[Step, ...]
    shape: tuple[int, int, int]
    is_sequence: bool
    first: int
    backward_only: bool = False  # it ends in a two-way layer whose forward half is empty
    unreadable: str | None = None  # why nothing can follow it
    pooled: Chain | None = None  # its TimePool, which a mean and a maximum share

    @property
    def time(self) -> int:
        return self.shape[1]

    @property
    def width(self) -> int:
        return self.shape[2]

    def places(self) -> Array:
        return self.first + np.arange(math.prod(self.shape)).reshape(self.shape)


class Tracker:
    """Gives out places, and says what an array of them means."""

    def __init__(self, dtype: np.dtype[Any], fixed_time: bool) -> None:
        self.dtype = dtype
        self.fixed_time = fixed_time  # the graph takes sequences of one length only
        self._chains: list[Chain] = []
        self._next_place = PADDING + 1

    def new(self, steps: tuple[Step, ...], shape: tuple[int, int, int], is_sequence: bool) -> Chain:
        chain = Chain(steps, shape, is_sequence, self._next_place)
        self._next_place += math.prod(shape)
        self._chains.append(chain)
        return chain

    def extend(
        self, chain: Chain, *steps: Step, time: int | None = None, width: int | None = None
    ) -> Chain:
        """A longer chain. Its output keeps its time and width unless they are given."""
        if time is not None and time < 1:
            raise Unsupported("its input is shorter than its window")
        shape = (chain.shape[0], time or chain.time, width or chain.width)
        return self.new(chain.steps + steps, shape, chain.is_sequence)

    def summarise(self, chain: Chain, step: Step, width: int) -> Chain:
        """A longer chain, which ends in one row for each sequence."""
        return self.new((*chain.steps, step), (chain.shape[0], 1, width), is_sequence=False)

    def pool(self, chain: Chain) -> Chain:
        if chain.pooled is None:
            chain.pooled = self.summarise(chain, TimePool(), 2 * chain.width)
        return chain.pooled

    def chains_of(self, places: Array) -> list[Chain]:
        """The chains whose outputs are among these places."""
        firsts = [chain.first for chain in self._chains]
        owners = np.searchsorted(firsts, places[places != PADDING], side="right") - 1
        return [self._chains[i] for i in np.unique(owners)]

    def locate(self, places: Array) -> tuple[Chain, Array, Array, Array]:
        """The chain, and each place's sequence b, step t and feature f; all -1 for padding."""
        chains = self.chains_of(places)
        b, t, f = np.full((3, *places.shape), -1)
        for chain in chains:
            if chain.unreadable:
                raise Unsupported(chain.unreadable)
            own = (places >= chain.first) & (places < chain.first + math.prod(chain.shape))
            b[own], t[own], f[own] = np.unravel_index(places[own] - chain.first, chain.shape)
        if len(chains) == 1:
            return chains[0], b, t, f
        return self._two_way(chains), b, t, f

    def _two_way(self, chains: list[Chain]) -> Chain:
        """One two-way layer for a forward and a backward layer that read the same input."""
        if len(chains) == 2:
            forward, backward = sorted(chains, key=lambda chain: chain.backward_only)
            if backward.backward_only and _same(forward.steps[:-1], backward.steps[:-1]):
                one_way, two_way = forward.steps[-1], backward.steps[-1]
                if type(one_way) is type(two_way) and 2 * forward.width == backward.width:
                    assert isinstance(one_way, Recurrent) and isinstance(two_way, Recurrent)
                    layer = type(two_way)(**two_way.config(), seed=None)
                    layer.load_state_dict(two_way.state_dict() | one_way.state_dict())
                    return self.new((*backward.steps[:-1], layer), backward.shape, is_sequence=True)
        raise Unsupported("it takes the outputs of several layers, and nnlite reads only a chain")

    def feature_axis(self, places: Array) -> int | None:
        """The last axis along which the feature changes, if there is one."""
        f = self.locate(places)[3]
        changing = [axis for axis in range(f.ndim) if np.diff(f, axis=axis).any()]
        return max(changing, default=None)

    def rows(self, places: Array) -> tuple[Chain, tuple[Array, Array]]:
        """For a node that treats each row of places (..., N) alike: a chain with those N
        features, and each row's (b, t) in its output."""
        chain, b, t, f = self.locate(places)
        if (places == PADDING).any():
            raise Unsupported(AFTER_PADDING)
        if chain.time > 1 and _rows_agree(t):  # every row takes the same steps
            chain, f = self._summary(chain, t, f)
            t = np.zeros_like(t)
        one_step_a_row = (b == b[..., :1]).all() and (t == t[..., :1]).all()
        if not (one_step_a_row and _rows_agree(f)):
            raise Unsupported(WRONG_AXIS)
        return self._select(chain, _first_row(f)), (b[..., 0], t[..., 0])

    def _summary(self, chain: Chain, t: Array, f: Array) -> tuple[Chain, Array]:
        """The layer that takes these steps of each sequence, and the features in its output."""
        last = chain.time - 1
        if (t == last).all():
            return self.summarise(chain, LastStep(False), chain.width), f
        if (t == np.where(f < chain.width // 2, last, 0)).all():
            return self.summarise(chain, LastStep(True), chain.width), f
        if (t == t.flat[0]).all():
            with suppress(Unsupported):  # the later steps may be a causal network's spare ones
                cropped = self._crop(chain, 0, last - int(t.flat[0]))
                return self.summarise(cropped, LastStep(False), chain.width), f
        if self.fixed_time:
            return self.summarise(chain, Flatten(), chain.time * chain.width), t * chain.width + f
        raise Unsupported("it takes steps other than the last, of sequences of any length")

    def _select(self, chain: Chain, columns: Array) -> Chain:
        if np.array_equal(columns, np.arange(chain.width)):
            return chain
        return self.extend(chain, selection(columns, chain.width), width=len(columns))

    def sequence(self, places: Array) -> tuple[Chain, Array]:
        """For a node that works along time, on places (batch, time, N): a chain with those N
        features, and which of its steps comes at each time; -1 for padding."""
        chain, b, t, f = self.locate(places)
        frames = t[0, :, 0]
        real = frames >= 0
        batch_is_right = len(b) == chain.shape[0] and (np.arange(len(b)) == b[:, real].T).all()
        time_is_right = (t == frames[:, None]).all() and real.any()
        if not (chain.is_sequence and batch_is_right and time_is_right and _rows_agree(f[:, real])):
            raise Unsupported(WRONG_AXIS)
        return self._select(chain, _first_row(f[:, real])), frames

    def padded(self, chain: Chain, frames: Array) -> tuple[Chain, int, int]:
        """A chain that gives just these frames, and the padding before and after them."""
        real = np.flatnonzero(frames >= 0)
        left, right = int(real[0]), int(len(frames) - 1 - real[-1])
        kept = frames[left : len(frames) - right]
        if (np.diff(kept) != 1).any():
            raise Unsupported("its input skips, repeats or reorders steps")
        if len(kept) < chain.time:
            chain = self._crop(chain, int(kept[0]), int(chain.time - 1 - kept[-1]))
        return chain, left, right

    def unpadded(self, chain: Chain, frames: Array) -> Chain:
        """A chain that gives just these frames."""
        chain, left, right = self.padded(chain, frames)
        if left or right:
            raise Unsupported(AFTER_PADDING)
        return chain

    def _crop(self, chain: Chain, before: int, after: int) -> Chain:
        """Drop steps at the ends by padding the last convolution less, as causal networks do."""
        steps = list(chain.steps)
        for i, step in reversed(list(enumerate(steps))):
            if isinstance(step, Affine) or step.per_step:
                continue
            if isinstance(step, Conv1d):
                left = step.window.left - before * step.stride
                right = step.window.right - after * step.stride
                if min(left, right) >= 0:
                    window = step.window._replace(left=left, right=right)
                    weight, bias = step.params.values()
                    steps[i] = conv_layer(weight, bias, window, self.dtype)
                    shape = (chain.shape[0], chain.time - before - after, chain.width)
                    return self.new(tuple(steps), shape, is_sequence=True)
            break
        raise Unsupported("its input leaves out steps, other than those of a convolution's padding")


def _first_row(array: Array) -> Array:
    return array.reshape(-1, array.shape[-1])[0]


def _rows_agree(array: Array) -> bool:
    return bool((array == _first_row(array)).all())


def _same(steps: tuple[Step, ...], others: tuple[Step, ...]) -> bool:
    return list(map(id, steps)) == list(map(id, others))

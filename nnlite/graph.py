"""The relational graph convolution, and the graph that it runs on."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from . import kernels, threads
from .arrays import Array, integers, shaped
from .errors import NnliteError, check_bool, check_int, check_type
from .initial import bounded
from .layer import Backward, Layer

if TYPE_CHECKING:
    from numpy.random import Generator
    from numpy.typing import ArrayLike, DTypeLike

    from .kernels.engine import Relations

MAX_NODES, MAX_RELATIONS = 100_000_000, 100_000


class Graph:
    """Edges source[e] -> target[e] of kind relation[e], all (edges,) and counted from 0.

    A message goes from source to target, as in PyG's edge_index. A repeated edge counts twice.
    To batch graphs, number their nodes one after another. A graph cannot be changed; build it
    once and use it in any number of layers and steps.
    """

    def __init__(
        self, source: ArrayLike, target: ArrayLike, relation: ArrayLike, num_nodes: int
    ) -> None:
        self.num_nodes = n = check_int("Graph", "num_nodes", num_nodes, 0, MAX_NODES)
        self.source = integers("Graph", "source", source, 0, n - 1)
        self.target = integers("Graph", "target", target, 0, n - 1)
        self.relation = integers("Graph", "relation", relation, 0, MAX_RELATIONS - 1)
        shapes = [self.source.shape, self.target.shape, self.relation.shape]
        if shapes != [(self.source.size,)] * 3:
            raise NnliteError(
                "Graph: source, target and relation must each have shape (edges,); "
                f"got {', '.join(map(str, shapes))}"
            )
        self.num_edges = len(self.source)
        self.num_relations = int(self.relation.max(initial=-1)) + 1
        self._groups = self._group_edges()
        for array in (self.source, self.target, self.relation, *self._groups):
            array.flags.writeable = False

    def _group_edges(self) -> tuple[Array, Array, Array, Array]:
        """The edges as the kernel wants them: in groups that share a relation and a target.

        The kernel's relation 0 is a loop on each node, for the root weight. Returns the sorted
        edges' sources, where each group starts (and the last one ends), and each group's target
        and relation.
        """
        nodes = np.arange(self.num_nodes)
        sources = np.concatenate([nodes, self.source])
        edge_keys = (self.relation.astype(np.int64) + 1) * self.num_nodes + self.target
        keys = np.concatenate([nodes, edge_keys])
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        starts = np.flatnonzero(np.diff(keys, prepend=-1, append=-2))  # no key is negative
        relations, targets = np.divmod(keys[starts[:-1]], max(self.num_nodes, 1))
        return sources[order], starts, targets.astype(np.intp), relations.astype(np.intp)

    def __repr__(self) -> str:
        return (
            f"Graph({self.num_nodes} nodes, {self.num_edges} edges, {self.num_relations} relations)"
        )


class RGCN(Layer):
    """Relational graph convolution (Schlichtkrull et al., 2018), without an activation:

        y[i] = x[i] root + bias + sum over r of (mean of x[j] over edges j -> i of kind r) weight[r]

    From x (nodes, in_features) and a Graph to (nodes, out_features). The weights are those of
    PyG's RGCNConv: weight (num_relations, in, out), root (in, out) and bias (out,). They start
    as PyG's do, with Glorot's bounds and a zero bias. The backward equations are in
    `nnlite.reference.graph`.
    """

    can_skip_dx = True

    def __init__(
        self,
        in_features: int,
        out_features: int,
        num_relations: int,
        bias: bool = True,
        dtype: DTypeLike = "float32",
        seed: int | None = 0,
    ) -> None:
        self.in_features = check_int("RGCN", "in_features", in_features)
        self.out_features = check_int("RGCN", "out_features", out_features)
        self.num_relations = check_int("RGCN", "num_relations", num_relations, 1, MAX_RELATIONS)
        matrix = (self.in_features, self.out_features)
        shapes: dict[str, tuple[int, ...]] = {"root": matrix, "weight": (num_relations, *matrix)}
        if check_bool("RGCN", "bias", bias):
            shapes["bias"] = (self.out_features,)
        glorot = math.sqrt(6 / (self.in_features + self.out_features))
        bounds = {"root": glorot, "weight": glorot, "bias": 0.0}
        super().__init__(bounded("RGCN", shapes, bounds, seed), dtype)

    def config(self) -> dict[str, Any]:
        names = ("in_features", "out_features", "num_relations")
        sizes = {name: getattr(self, name) for name in names}
        return sizes | {"bias": "bias" in self._shapes, "dtype": self.dtype.name}

    def __call__(self, x: ArrayLike, graph: Any = None) -> Array:
        """x (nodes, in_features) and a Graph to (nodes, out_features); nothing is kept."""
        return self._apply(self._checked(x, graph), graph, self._pack(False, self._kernel))

    def forward(
        self, x: ArrayLike, graph: Any = None, *, rng: Generator | None = None
    ) -> tuple[Array, Backward]:
        """The output (nodes, out_features), and `backward(dy) -> dx`, which adds to `grads`."""
        x, kernel = self._checked(x, graph), self._pack(True, self._kernel)

        def backward(dy: ArrayLike, need_dx: bool = True) -> Array | None:
            dy = shaped(self.name, "dy", dy, (len(x), self.out_features), self.dtype)
            total = self._matrices(self._gradients)

            def run(part: tuple[int, int]) -> tuple[Array, Any]:
                first_node, end = part
                # The first thread adds straight to the total; each other one has its own sums.
                dw = total if first_node == 0 else self._filled(total.shape, 0)
                dx = self._filled(x.shape, 0) if need_dx else None
                kernel.backward(graph._groups, x, dy, dw, dx, first_node, end)
                return dw, dx

            (_, dx), *others = threads.each(run, self._parts(graph))
            for other_dw, other_dx in others:
                total += other_dw
                if need_dx:
                    dx += other_dx
            if "bias" in self._grads:
                self._grads["bias"] += dy.sum(axis=0)
            return dx

        return self._apply(x, graph, kernel), backward

    def _matrices(self, flat: Array) -> Array:
        """`root` and `weight` lie end to end: to the kernel, the root is one more relation."""
        shape = (self.num_relations + 1, self.in_features, self.out_features)
        return flat[: shape[0] * shape[1] * shape[2]].reshape(shape)

    def _kernel(self, training: bool) -> Relations:
        return kernels.engine(self.dtype).Relations(self._matrices(self._weights), training)

    def _filled(self, shape: tuple[int, ...], value: Any) -> Array:
        array = kernels.engine(self.dtype).empty(shape)
        array[...] = value
        return array

    def _parts(self, graph: Graph) -> list[tuple[int, int]]:
        """A range of target nodes for each thread."""
        nodes, groups = graph.num_nodes, len(graph._groups[2])
        n = threads.parts_for(nodes, groups * self.in_features * self.out_features)
        return [(nodes * i // n, nodes * (i + 1) // n) for i in range(n)]

    def _apply(self, x: Array, graph: Graph, kernel: Relations) -> Array:
        y = self._filled((len(x), self.out_features), self._params.get("bias", 0))
        threads.each(lambda part: kernel.forward(graph._groups, x, y, *part), self._parts(graph))
        return y

    def _checked(self, x: ArrayLike, graph: Any) -> Array:
        check_type("RGCN", "graph, the second argument,", graph, Graph, "an nnlite.Graph")
        if graph.num_relations > self.num_relations:
            raise NnliteError(
                f"RGCN: the graph has relation {graph.num_relations - 1}, and the layer knows 0 "
                f"to {self.num_relations - 1}; raise num_relations"
            )
        return shaped(self.name, "x", x, (graph.num_nodes, self.in_features), self.dtype)

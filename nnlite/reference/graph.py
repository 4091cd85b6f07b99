"""The relational graph convolution: eq. 1 to 3 of Lai, Li, Hu and Yan, before the activation.

x (N, I) holds a row for each node. Edge e goes from node j = source[e] to i = target[e], under
r = relation[e]. W (R, I, O) is a matrix for each relation, and root (I, O) the node's own.
c[r, i] counts the edges of relation r into node i.

    m[r, i] = sum of x[j] over those edges / c[r, i]     (zero if there are none)
    y[i]    = x[i] root + bias + sum over r of m[r, i] W[r]

Backward, given dy:

    dW[r]    = sum over i of m[r, i]' dy[i]
    droot    = x' dy
    dbias    = sum over i of dy[i]
    dm[r, i] = dy[i] W[r]'
    dx[j]    = dy[j] root' + sum of dm[r, i] / c[r, i] over the edges that leave j

Both functions take `weights` as `RGCN.state_dict()` gives them, and a `Graph`.
"""

from collections.abc import Mapping

import numpy as np

from ..arrays import Array
from ..graph import Graph


def means(x: Array, graph: Graph, relations: int) -> tuple[Array, Array]:
    """The neighbours' means m (R, N, I) and their counts c (R, N)."""
    m, c = np.zeros((relations, *x.shape)), np.zeros((relations, len(x)))
    edges = list(zip(graph.source, graph.target, graph.relation, strict=True))
    for _, i, r in edges:
        c[r, i] += 1
    for j, i, r in edges:
        m[r, i] += x[j] / c[r, i]
    return m, c


def rgcn(weights: Mapping[str, Array], x: Array, graph: Graph) -> Array:
    """x (N, I) to y (N, O)."""
    W = weights["weight"]
    m, _ = means(x, graph, len(W))
    return x @ weights["root"] + weights.get("bias", 0) + sum(m[r] @ W[r] for r in range(len(W)))


def rgcn_backward(
    weights: Mapping[str, Array], x: Array, graph: Graph, dy: Array
) -> tuple[Array, dict[str, Array]]:
    """dy (N, O) to dx (N, I) and the weights' gradients by name."""
    W = weights["weight"]
    m, c = means(x, graph, len(W))
    dW = np.stack([m[r].T @ dy for r in range(len(W))])
    dm = np.stack([dy @ W[r].T for r in range(len(W))])
    dx = dy @ weights["root"].T
    for j, i, r in zip(graph.source, graph.target, graph.relation, strict=True):
        dx[j] += dm[r, i] / c[r, i]
    grads = {"weight": dW, "root": x.T @ dy, "bias": dy.sum(axis=0)}
    return dx, {name: grads[name] for name in weights}

"""A network as the table of layers that nnl_layers.h runs, and its weights in 8 bits."""

from __future__ import annotations

import copy
import math

import numpy as np

import nnlite as nn
from nnlite.arrays import Array

from .plan import Plan

Shape = tuple[int, ...]
NO_MATRIX = "{0, 0, NULL, NULL, NULL}"
IN_PLACE = {nn.ReLU: "RELU", nn.Sigmoid: "SIGMOID", nn.Tanh: "TANH", nn.Softmax: "SOFTMAX"}
OTHERS = (nn.Linear, nn.FrequencyConv, nn.FrequencyPool, nn.LSTM, nn.GRU, nn.Standardize)
VANISHING = (nn.Dropout, nn.LastStep, nn.Flatten)
MAX_WEIGHTS = 5_000_000


def rounded(weights: Array) -> tuple[Array, Array]:
    """Weights (rows, ...) as whole numbers within ±127, and a scale (rows, 1, ...) for each row."""
    top = np.abs(weights).max(axis=tuple(range(1, weights.ndim)), keepdims=True)
    scale = np.where(top > 0, top / 127, 1).astype(np.float32)
    return np.round(weights / scale), scale


def with_rounded_weights(net: nn.Layer) -> nn.Layer:
    """A copy of the network with the weights that its 8-bit export has."""
    net, weights = copy.deepcopy(net), net.state_dict()
    net.load_state_dict(
        {k: np.multiply(*rounded(w)) if w.ndim > 1 else w for k, w in weights.items()}
    )
    return net


def _leaves(net: nn.Layer) -> list[tuple[str, nn.Layer]]:
    return net.steps() if type(net) is nn.Sequential else [("0", net)]


def obstacles(net: nn.Layer) -> list[str]:
    """Every reason why the network cannot run a step at a time in C."""
    reasons = []
    for place, layer in _leaves(net):
        if type(layer) not in (*IN_PLACE, *OTHERS, *VANISHING):
            reasons.append(f"layer {place}, {layer.name}, has no C version")
        elif isinstance(layer, nn.LSTM | nn.GRU) and layer.bidirectional:
            reasons.append(f"layer {place} is a bidirectional {layer.name}, which needs the future")
        elif isinstance(layer, nn.Flatten) and layer.axes is None:
            reasons.append(f"layer {place}, Flatten, needs all the steps at once")
    if net.num_params > MAX_WEIGHTS:
        reasons.append(f"it has {net.num_params:,} weights, and {MAX_WEIGHTS:,} is the most")
    return reasons


def input_shape(net: nn.Layer) -> Shape | None:
    """The shape of one step's input, if it is a vector whose size a layer settles."""
    layers = [layer for _, layer in _leaves(net)]
    if any(type(layer) in (nn.FrequencyConv, nn.FrequencyPool, nn.Flatten) for layer in layers):
        return None
    for layer in layers:
        for name in ("input_size", "in_features", "features"):
            if hasattr(layer, name):
                return (getattr(layer, name),)
    return None


def _matrix(plan: Plan, name: str, weights: Array, bias: Array | None) -> str:
    rows, columns = weights.shape
    scale = "NULL"
    if plan.int8:
        weights, scales = rounded(weights)
        scale = plan.add(f"{name}_scale", scales)
        plan.config["ROUNDED"] = max(plan.config["ROUNDED"], columns + columns % 2)
    plan.add(f"{name}_weights", weights, "int8" if plan.int8 else "float32")
    plan.add(f"{name}_bias", np.zeros(rows) if bias is None else bias)
    return f"{{{rows}, {columns}, {name}_weights, {scale}, {name}_bias}}"


def add_network(plan: Plan, net: nn.Layer, shape: Shape, scratch: int = 0) -> int:
    """Add a network without obstacles, for input steps of `shape`; return its outputs' count.

    The front end may use `scratch` floats of the network's working memory between steps.
    """
    rows: list[str] = []
    widest, memory = math.prod(shape), 0
    plan.config["ROUNDED"] = 2

    def row(kind: str, count: int, width: int, stride: int = 0, *matrices: str) -> None:
        a, b, *_ = *matrices, NO_MATRIX, NO_MATRIX
        rows.append(f"    {{NNL_{kind}, {count}, {width}, {stride},\n     {a},\n     {b}}},")

    for place, layer in _leaves(net):
        name, w = f"layer{place.replace('.', '_')}", layer.state_dict()
        count, width = math.prod(shape[:-1]), shape[-1]
        after = layer.stream().push(np.zeros((1, *shape), np.float32)).shape[1:]
        if isinstance(layer, nn.FrequencyConv | nn.FrequencyPool) and len(shape) != 2:
            plan.reasons.append(f"layer {place}, {layer.name}, needs steps of (bands, channels)")
        elif isinstance(layer, nn.Linear | nn.FrequencyConv):
            weights, count = w["weight"], math.prod(after[:-1])
            if isinstance(layer, nn.FrequencyConv):
                weights, width = (
                    weights.transpose(0, 2, 1).reshape(len(weights), -1),
                    width * layer.stride,
                )
            row(
                "DENSE", count, weights.shape[1], width, _matrix(plan, name, weights, w.get("bias"))
            )
            plan.network_work += count * weights.size
        elif isinstance(layer, nn.LSTM | nn.GRU):
            for level in range(layer.num_layers):
                parts = [
                    (f"{name}_{p}", w[f"weight_{p}"], w[f"bias_{p}"])
                    for p in (f"ih_l{level}", f"hh_l{level}")
                ]
                row(
                    layer.name,
                    1,
                    parts[0][1].shape[1],
                    0,
                    *(_matrix(plan, *part) for part in parts),
                )
                plan.network_work += sum(part[1].size for part in parts)
                memory += layer.hidden_size * (layer.gates - 2)  # h, and the LSTM's c
                widest = max(widest, layer.gates * layer.hidden_size)
        elif isinstance(layer, nn.Standardize):
            std, mean = plan.add(f"{name}_std", w["std"]), plan.add(f"{name}_mean", w["mean"])
            row("STANDARDIZE", count, width, 0, f"{{0, 0, NULL, {std}, {mean}}}")
        elif type(layer) not in VANISHING:
            row(IN_PLACE.get(type(layer), "POOL"), count, width)
        shape, widest = after, max(widest, math.prod(after))
    if not rows:
        plan.reasons.append("it has no layer that computes anything")
    plan.config |= {"MEMORY": max(memory, 1), "WORK": max(2 * widest, scratch)}
    plan.structs += [
        "static const nnl_layer layers[] = {\n" + "\n".join(rows) + "\n};",
        f"static const nnl_network network = {{layers, {len(rows)}, {widest}}};",
    ]
    return math.prod(shape)

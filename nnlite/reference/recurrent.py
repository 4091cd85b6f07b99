"""LSTM and GRU on one sequence x (T, I), forward and backward. Kernels: kernels/cells.pxi.

`w` is (W_ih, W_hh, b_ih, b_hh) in PyTorch's layout. A name that starts with d is the loss's
gradient by that name. Each function returns y (T, H), and `backward(dy) -> (dx, dw)`.
"""

from collections.abc import Callable, Sequence

import numpy as np

from ..arrays import Array
from .feedforward import Backward, sigmoid

Equations = Callable[[Array, list[Array]], tuple[Array, Backward]]


def lstm(x: Array, w: Sequence[Array]) -> tuple[Array, Backward]:
    """i, f, g, o = sigmoid, sigmoid, tanh, sigmoid of (W_ih x + b_ih + W_hh h + b_hh)
    c = f c_prev + i g
    h = o tanh(c)
    """
    W_ih, W_hh, b_ih, b_hh = w
    T, H = len(x), W_hh.shape[1]
    h, c = np.zeros((2, T + 1, H))  # row t is the state before step t
    i, f, g, o = np.zeros((4, T, H))
    for t in range(T):
        a_i, a_f, a_g, a_o = np.split(W_ih @ x[t] + b_ih + W_hh @ h[t] + b_hh, 4)
        i[t], f[t], g[t], o[t] = sigmoid(a_i), sigmoid(a_f), np.tanh(a_g), sigmoid(a_o)
        c[t + 1] = f[t] * c[t] + i[t] * g[t]
        h[t + 1] = o[t] * np.tanh(c[t + 1])

    def backward(dy: Array) -> tuple[Array, list[Array]]:
        da, dh, dc = np.zeros((T, 4 * H)), np.zeros(H), np.zeros(H)
        for t in reversed(range(T)):
            dh = dh + dy[t]
            dc = dc + dh * o[t] * (1 - np.tanh(c[t + 1]) ** 2)
            da_i = dc * g[t] * i[t] * (1 - i[t])
            da_f = dc * c[t] * f[t] * (1 - f[t])
            da_g = dc * i[t] * (1 - g[t] ** 2)
            da_o = dh * np.tanh(c[t + 1]) * o[t] * (1 - o[t])
            da[t] = np.concatenate([da_i, da_f, da_g, da_o])
            dh, dc = da[t] @ W_hh, dc * f[t]
        return da @ W_ih, [da.T @ x, da.T @ h[:-1], da.sum(axis=0), da.sum(axis=0)]

    return h[1:], backward


def gru(x: Array, w: Sequence[Array]) -> tuple[Array, Backward]:
    """r, z = sigmoid of (W_ih x + b_ih + W_hh h + b_hh), in their rows
    u = W_hn h + b_hn
    g = tanh(W_in x + b_in + r u)
    h = (1 - z) g + z h_prev
    """
    W_ih, W_hh, b_ih, b_hh = w
    T, H = len(x), W_hh.shape[1]
    h = np.zeros((T + 1, H))
    r, z, g, u = np.zeros((4, T, H))
    for t in range(T):
        x_r, x_z, x_g = np.split(W_ih @ x[t] + b_ih, 3)
        h_r, h_z, u[t] = np.split(W_hh @ h[t] + b_hh, 3)
        r[t], z[t] = sigmoid(x_r + h_r), sigmoid(x_z + h_z)
        g[t] = np.tanh(x_g + r[t] * u[t])
        h[t + 1] = (1 - z[t]) * g[t] + z[t] * h[t]

    def backward(dy: Array) -> tuple[Array, list[Array]]:
        da, db = np.zeros((2, T, 3 * H))  # of the input's products, and of the state's
        dh = np.zeros(H)
        for t in reversed(range(T)):
            dh = dh + dy[t]
            da_g = dh * (1 - z[t]) * (1 - g[t] ** 2)
            da_r = da_g * u[t] * r[t] * (1 - r[t])
            da_z = dh * (h[t] - g[t]) * z[t] * (1 - z[t])
            da[t] = np.concatenate([da_r, da_z, da_g])
            db[t] = np.concatenate([da_r, da_z, da_g * r[t]])
            dh = dh * z[t] + db[t] @ W_hh
        return da @ W_ih, [da.T @ x, db.T @ h[:-1], da.sum(axis=0), db.sum(axis=0)]

    return h[1:], backward


def bidirectional(cell: Equations) -> Equations:
    """Two cells side by side. The second has the later half of `w`, and runs from the end."""

    def layer(x: Array, w: list[Array]) -> tuple[Array, Backward]:
        half = len(w) // 2
        y_ahead, backward_ahead = cell(x, w[:half])
        y_reversed, backward_reversed = cell(x[::-1], w[half:])

        def backward(dy: Array) -> tuple[Array, list[Array]]:
            dy_ahead, dy_reversed = np.split(dy, 2, axis=1)
            dx_ahead, dw_ahead = backward_ahead(dy_ahead)
            dx_reversed, dw_reversed = backward_reversed(dy_reversed[::-1])
            return dx_ahead + dx_reversed[::-1], dw_ahead + dw_reversed

        return np.hstack([y_ahead, y_reversed[::-1]]), backward

    return layer


def stacked(layer: Equations, depth: int) -> Equations:
    """`depth` layers, each fed by the one before, and each with its share of `w`."""

    def stack(x: Array, w: list[Array]) -> tuple[Array, Backward]:
        share = len(w) // depth
        backwards = []
        for level in range(depth):
            x, layer_backward = layer(x, w[level * share : (level + 1) * share])
            backwards.append(layer_backward)

        def backward(dy: Array) -> tuple[Array, list[Array]]:
            dw: list[Array] = []
            for layer_backward in reversed(backwards):
                dy, dw_of_layer = layer_backward(dy)
                dw = dw_of_layer + dw
            return dy, dw

        return x, backward

    return stack

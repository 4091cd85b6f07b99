"""The convolutions, on one sequence. Kernel: kernels/convolution.pxi.

`w` is (W, b) in PyTorch's layout. Each function returns y, and `backward(dy) -> (dx, dw)`.
"""

from collections.abc import Sequence

import numpy as np

from ..arrays import Array
from .feedforward import Backward


def conv1d(
    x: Array, w: Sequence[Array], stride: int, dilation: int, padding: tuple[int, int]
) -> tuple[Array, Backward]:
    """y[t] = b + sum over k of W[:, :, k] padded[t stride + k dilation], for x (T, I)."""
    W, b = w
    size, before = W.shape[2], padding[0]
    padded = np.pad(x, (padding, (0, 0)))
    starts = np.arange(0, len(padded) - (size - 1) * dilation, stride)
    y = np.tile(b, (len(starts), 1))
    for k in range(size):
        y += padded[starts + k * dilation] @ W[:, :, k].T

    def backward(dy: Array) -> tuple[Array, list[Array]]:
        dpadded, dW = np.zeros_like(padded), np.zeros_like(W)
        for k in range(size):
            dpadded[starts + k * dilation] += dy @ W[:, :, k]
            dW[:, :, k] = dy.T @ padded[starts + k * dilation]
        return dpadded[before : before + len(x)], [dW, dy.sum(axis=0)]

    return y, backward


def frequency_conv(x: Array, w: Sequence[Array], stride: int) -> tuple[Array, Backward]:
    """y[t, p] = b + sum over j, k of W[:, :, j, k] padded[t + j, p stride + k].

    x is (T, bands, I) and W is (O, I, frames, width). `padded` is x after frames - 1 frames of
    zeros, so the last j is the present frame. With one frame, W has no axis for j.
    """
    weight, b = w
    W = weight.reshape(*weight.shape[:2], -1, weight.shape[-1])
    T, bands, _ = x.shape
    _, _, frames, width = W.shape
    padded = np.pad(x, ((frames - 1, 0), (0, 0), (0, 0)))
    starts = np.arange(0, bands - width + 1, stride)
    y = np.tile(b, (T, len(starts), 1))
    for j, k in np.ndindex(frames, width):
        y += padded[j : j + T, starts + k] @ W[:, :, j, k].T

    def backward(dy: Array) -> tuple[Array, list[Array]]:
        dpadded, dW = np.zeros_like(padded), np.zeros_like(W)
        for j, k in np.ndindex(frames, width):
            dpadded[j : j + T, starts + k] += dy @ W[:, :, j, k]
            dW[:, :, j, k] = np.einsum("tpo,tpi->oi", dy, padded[j : j + T, starts + k])
        return dpadded[frames - 1 :], [dW.reshape(weight.shape), dy.sum(axis=(0, 1))]

    return y, backward

"""Adam with clipping and decoupled weight decay. Kernel: kernels/adam.pxi."""

from collections.abc import Iterable

import numpy as np

from ..arrays import Array


def adam(
    w: Array,
    gradients: Iterable[Array],
    lr: float = 1e-3,
    betas: tuple[float, float] = (0.9, 0.999),
    eps: float = 1e-8,
    weight_decay: float = 0.0,
    clip: float = np.inf,
    norm_penalty: float = 0.0,
) -> Array:
    """The weights w after one step for each of the gradients."""
    beta1, beta2 = betas
    m, v = np.zeros_like(w), np.zeros_like(w)
    for t, g in enumerate(gradients, 1):
        g = g + norm_penalty * w / np.linalg.norm(w)
        g = g * min(1, clip / float(np.linalg.norm(g)))
        m = beta1 * m + (1 - beta1) * g
        v = beta2 * v + (1 - beta2) * g**2
        m_hat, v_hat = m / (1 - beta1**t), v / (1 - beta2**t)
        w = (1 - lr * weight_decay) * w - lr * m_hat / (np.sqrt(v_hat) + eps)
    return w

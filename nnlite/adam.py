"""The optimiser."""

import math

import numpy as np

from . import kernels
from .errors import NnliteError, check_real
from .layer import Layer


class Adam:
    """Adam (Kingma and Ba, 2015) on all of a model's weights.

    `weight_decay` is decoupled, as in AdamW: each step shrinks the weights by lr * weight_decay.
    `clip` limits the norm of all gradients together. `norm_penalty` adds that multiple of the
    weights' norm (not its square) to the loss. `lr` may be changed between steps.
    """

    def __init__(
        self,
        model: Layer,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.0,
        clip: float | None = None,
        norm_penalty: float = 0.0,
    ) -> None:
        if not isinstance(model, Layer):
            raise NnliteError(f"Adam: give it the model itself; got {type(model).__name__}")
        self.lr = check_real("Adam", "lr", lr)
        self.beta1, self.beta2 = (check_real("Adam", "each beta", b, 0, 1, "[)") for b in betas)
        self.eps = check_real("Adam", "eps", eps, ends="(]")
        self.weight_decay = check_real("Adam", "weight_decay", weight_decay)
        self.clip = None if clip is None else check_real("Adam", "clip", clip, ends="(]")
        self.norm_penalty = check_real("Adam", "norm_penalty", norm_penalty)
        self.steps = 0
        self._layers = [(layer, kernels.engine(layer.dtype)) for layer in model.trainable()]
        self._moments = [np.zeros(2 * each._weights.size, each.dtype) for each, _ in self._layers]

    def step(self) -> float:
        """Update the weights, clear the gradients, and return their norm before clipping.

        If a gradient is not finite, it raises and leaves the weights as they were.
        """
        if self.norm_penalty:
            size = math.sqrt(sum(k.sum_of_squares(each._weights) for each, k in self._layers))
            for layer, _ in self._layers:
                layer._gradients += self.norm_penalty / max(size, self.eps) * layer._weights
        norm = math.sqrt(sum([k.sum_of_squares(each._gradients) for each, k in self._layers]))
        if not math.isfinite(norm):
            for layer, _ in self._layers:
                layer.zero_grad()
            raise NnliteError(
                f"training diverged at step {self.steps + 1}: the gradients are not finite. "
                "Lower the learning rate, standardise the inputs and targets, and look for NaN"
            )
        scale = self.clip / norm if self.clip is not None and norm > self.clip else 1.0
        self.steps += 1
        for (layer, kernel), moments in zip(self._layers, self._moments, strict=True):
            kernel.adam_step(
                layer._edit(), layer._gradients, moments, self.steps,
                self.lr, self.beta1, self.beta2, self.eps, self.weight_decay, scale,
            )  # fmt: skip
        return norm

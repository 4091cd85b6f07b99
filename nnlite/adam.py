"""The optimiser."""

import math

import numpy as np

from . import kernels
from .arrays import Array
from .errors import NnliteError, check_real, wrong_argument
from .layer import Layer, check_model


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
        check_model("Adam", model)
        if not isinstance(betas, tuple | list) or len(betas) != 2:
            raise wrong_argument("Adam", "betas", "a pair of numbers", betas)
        self.lr = check_real("Adam", "lr", lr)
        self.beta1 = check_real("Adam", "betas[0]", betas[0], 0, 1, "[)")
        self.beta2 = check_real("Adam", "betas[1]", betas[1], 0, 1, "[)")
        self.eps = check_real("Adam", "eps", eps, ends="(]")
        self.weight_decay = check_real("Adam", "weight_decay", weight_decay)
        self.clip = None if clip is None else check_real("Adam", "clip", clip, ends="(]")
        self.norm_penalty = check_real("Adam", "norm_penalty", norm_penalty)
        self.steps = 0
        self._layers = model.trainable()
        self._engines = [kernels.engine(layer.dtype) for layer in self._layers]
        # For each layer: the running mean of the gradient, then that of its square.
        self._moments = [np.zeros(2 * layer._weights.size, layer.dtype) for layer in self._layers]

    def step(self) -> float:
        """Update the weights, clear the gradients, and return their norm before clipping.

        If a gradient is not finite, it raises and leaves the weights as they were.
        """
        if self.norm_penalty:
            weight_norm = self._norm([layer._weights for layer in self._layers])
            for layer in self._layers:
                layer._gradients += self.norm_penalty / max(weight_norm, self.eps) * layer._weights
        norm = self._norm([layer._gradients for layer in self._layers])
        if not math.isfinite(norm):
            for layer in self._layers:
                layer.zero_grad()
            raise NnliteError(
                f"training diverged at step {self.steps + 1}: the gradients are not finite. "
                "Lower the learning rate, standardise the inputs and targets, and look for NaN"
            )
        scale = 1.0
        if self.clip is not None and norm > self.clip:
            scale = self.clip / norm
        self.steps += 1
        settings = (self.lr, self.beta1, self.beta2, self.eps, self.weight_decay, scale)
        for layer, engine, moments in zip(self._layers, self._engines, self._moments, strict=True):
            engine.adam_step(layer._edit(), layer._gradients, moments, self.steps, *settings)
        return norm

    def _norm(self, arrays: list[Array]) -> float:
        """The norm of all the values together, given an array for each layer."""
        total = 0.0
        for engine, array in zip(self._engines, arrays, strict=True):
            total += engine.sum_of_squares(array)
        return math.sqrt(total)

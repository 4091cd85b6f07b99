"""A network for sequences of one length, as one that slides along a stream."""

from nnlite import Conv1d, Dropout, Flatten, LastStep, Layer, Linear, Sequential
from nnlite.runtime import input_shape, lower, obstacles
from nnlite.runtime.lowering import leaves


def sliding(net: Layer) -> Layer:
    """Replace a Flatten of all the steps and the Linear after it, if there are such.

    Together they are a convolution whose kernel covers the whole sequence. That gives the same
    output once the sequence is complete, and afterwards the output for the latest steps.
    """
    layers = [layer for _, layer in leaves(net) if type(layer) is not Dropout]
    for i in range(1, len(layers) - 1):
        flatten, dense = layers[i : i + 2]
        if type(flatten) is Flatten and flatten.axes is None and type(dense) is Linear:
            before = Sequential(*layers[:i])
            shape = input_shape(before)
            if shape is None or obstacles(before):
                return net
            channels = lower(before, shape).outputs
            if dense.in_features % channels:
                return net
            conv = _as_convolution(dense, channels)
            return Sequential(*layers[:i], conv, LastStep(False), *layers[i + 2 :])
    return net


def _as_convolution(dense: Linear, channels: int) -> Conv1d:
    weights = dense.state_dict()
    steps = dense.in_features // channels
    weights["weight"] = weights["weight"].reshape(-1, steps, channels).transpose(0, 2, 1)
    conv = Conv1d(channels, dense.out_features, steps, bias="bias" in weights, dtype=dense.dtype)
    conv.load_state_dict(weights)
    return conv

"""Small networks that between them hold every layer, each with the shape of one step."""

import numpy as np

import nnlite as nn


def scaler(mean, std):
    layer = nn.Standardize(len(mean))
    layer.mean[:], layer.std[:] = mean, std
    return layer


def spectral():
    net = nn.Sequential(
        nn.FrequencyConv(3, 5, 4, stride=2, frames=3),
        nn.ReLU(),
        nn.FrequencyConv(5, 11, 1),
        nn.Tanh(),
        nn.FrequencyPool(),
        nn.GRU(22, 13),
        nn.Dropout(),
        nn.Linear(13, 9),
        scaler(np.linspace(-1, 1, 9), np.linspace(0.1, 0.5, 9)),
        nn.Softmax(),
    )
    return net, (11, 3)


def temporal():
    net = nn.Sequential(
        scaler([0, 0.5, -0.5], [1, 0.5, 2]),
        nn.Conv1d(3, 7, 3, stride=2, padding="causal", dilation=2),
        nn.MaxPool1d(2, stride=1),
        nn.ReLU(),
        nn.LSTM(7, 9),
        nn.TimePool(span=3),
        nn.Linear(18, 4),
        nn.Sigmoid(),
    )
    return net, (3,)


def pooled_in_parts():
    return nn.Sequential(nn.Linear(3, 5), nn.TimePool(span=3), nn.Linear(10, 2), nn.Tanh()), (3,)


def widths():
    """Enters each unrolled loop of the products at every place. It keeps its input's scale."""
    sizes = [35, 2, 17, 4, 15, 5, 14, 8, 11, 9]
    layers = [nn.Linear(sizes[i], sizes[i + 1], bias=False) for i in range(len(sizes) - 1)]
    return nn.Sequential(*layers), (sizes[0],)


def padded():
    net = nn.Sequential(
        nn.Conv1d(4, 6, 3, padding=2),
        nn.ReLU(),
        nn.Conv1d(6, 5, 4, stride=3, padding=(1, 3)),
    )
    return net, (4,)


def flattened():
    net = nn.Sequential(
        nn.FrequencyConv(2, 6, 3, stride=4),
        nn.ReLU(),
        nn.Flatten(2),
        nn.LSTM(18, 33, num_layers=2),
        nn.LastStep(),
        nn.Linear(33, 3),
    )
    return net, (12, 2)


def two_way():
    net = nn.Sequential(
        nn.Linear(5, 8),
        nn.GRU(8, 6, num_layers=2, bidirectional=True),
        nn.LSTM(12, 7, bidirectional=True),
        nn.LastStep(),
        nn.Linear(14, 2),
    )
    return net, (5,)


ON_CHIPS = [spectral, temporal, widths]
CAUSAL = [*ON_CHIPS, padded, flattened, pooled_in_parts]


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape, dtype=np.float32)


def hard_floats(shape):
    """(steps, *shape): noise, silence, and then every size that a float can have."""
    largest = np.finfo(np.float32).max
    sizes = np.float32([1, 1, 1, 0, 0, 1e-44, 1e-37, 1e-30, 1e-3, 1, 30, 1e4, 1e30, 1])
    x = noise(len(sizes), *shape) * sizes.reshape(-1, *[1] * len(shape))
    return np.concatenate([x, largest * np.sign(x[:2]), np.full_like(x[:1], -largest)])


def hard_integers(shape):
    """Values (steps, *shape) and exponents (steps,): noise, silence and full scale."""
    limits = np.iinfo(np.int32)
    x = np.int32(noise(8, *shape) * 2**16)
    full_scale = np.where(x[:4] > 0, limits.max, limits.min)
    constant = [np.full_like(x[:2], value) for value in (0, limits.max, limits.min, -1)]
    values = np.concatenate([x, full_scale, *constant]).astype(np.int32)
    return values, np.resize([-16, -16, -16, -31, -16, 0, -200, -16, 200], len(values))

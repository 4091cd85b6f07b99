"""Writes onnx_torch.zip or onnx_keras.zip: small graphs from real exporters, and their answers.

    python make_onnx_graphs.py torch    # needs torch and onnxscript
    python make_onnx_graphs.py keras    # needs tensorflow and tf2onnx

Beside each NAME.onnx is NAME.npz, with the input x and the framework's own output y, both with
the features last. A graph without one must be refused.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx

FRAMES, FEATURES = 20, 3


def sample(batch):
    return np.random.default_rng(0).standard_normal((batch, FRAMES, FEATURES), np.float32)


def torch_models():
    """By name: the input's axes in terms of (batch, time, features), and the module."""
    import torch
    from torch import nn

    class Model(nn.Module):
        def __init__(self, function, *parts):
            super().__init__()
            self.function, self.parts = function, nn.ModuleList(parts)

        def forward(self, x):
            return self.function(x, *self.parts)

    def batch_norm(channels):
        layer = nn.BatchNorm1d(channels)
        for tensor in (layer.running_mean, layer.running_var, layer.weight.data, layer.bias.data):
            tensor.uniform_(0.5, 2)
        return layer

    def every_step(x, front, gru, head):
        return head(gru(front(x).transpose(1, 2))[0])

    def final_states(x, lstm, head):
        _, (h, _) = lstm(x)
        return head(torch.cat([h[-2], h[-1]], 1)).softmax(1)

    def last_slice(x, gru, head):
        return head(gru((x - 2) / 3)[0][:, -1]).squeeze(-1)

    def trimmed(x, conv, head):
        return head(conv(x)[:, :, :-4].relu()[:, :, -1])

    def max_and_mean(x, front, head):
        y = front(x)
        return head(torch.cat([y.amax(2), y.mean(2)], 1))

    def residual(x, conv):
        return nn.functional.gelu(conv(x)) + x

    front = nn.Sequential(nn.Conv1d(3, 4, 3), batch_norm(4), nn.ReLU())
    pooled = nn.Sequential(
        nn.Conv1d(3, 6, 3, padding=2, dilation=2, groups=3),
        nn.LeakyReLU(0.1),
        batch_norm(6),
        nn.AvgPool1d(2),
        nn.Conv1d(6, 4, 2, bias=False),
        nn.ReLU(),
        nn.MaxPool1d(3, 2, 1),
    )
    flat = nn.Sequential(nn.Conv1d(3, 2, 4, 2), nn.ReLU6(), nn.Flatten(), nn.Linear(18, 2))
    stacked = nn.GRU(4, 5, 2, batch_first=True)
    two_way = nn.LSTM(3, 4, 2, bidirectional=True)
    batch_first = nn.GRU(3, 4, batch_first=True, bidirectional=True)
    as_it_is, channels_first, time_first = (0, 1, 2), (0, 2, 1), (1, 0, 2)
    return {
        "every_step": (channels_first, Model(every_step, front, stacked, nn.Linear(5, 2))),
        "final_states": (time_first, Model(final_states, two_way, nn.Linear(8, 2))),
        "last_slice": (as_it_is, Model(last_slice, batch_first, nn.Linear(8, 1))),
        "trimmed": (channels_first, Model(trimmed, nn.Conv1d(3, 4, 3, 1, 4, 2), nn.Linear(4, 2))),
        "max_and_mean": (channels_first, Model(max_and_mean, pooled, nn.Linear(8, 2))),
        "flat": (channels_first, flat),
        "states_too": (as_it_is, nn.LSTM(3, 4, batch_first=True)),
        "residual": (channels_first, Model(residual, nn.Conv1d(3, 3, 3, padding=1))),
    }


def write_torch(folder):
    import torch

    torch.manual_seed(0)
    for name, (axes, model) in torch_models().items():
        varying = {axes.index(0): "batch", axes.index(1): "time"}
        if name == "flat":
            del varying[axes.index(1)]
        exporters = {
            "script11": (1, {"dynamo": False, "opset_version": 11}),
            "script20": (2, {"dynamo": False, "opset_version": 20, "dynamic_axes": {"x": varying}}),
            "dynamo": (2, {"dynamo": True, "external_data": True}),
        }
        for exporter, (batch, options) in exporters.items():
            x, path = torch.tensor(sample(batch)).permute(axes), folder / f"{name}_{exporter}.onnx"
            torch.onnx.export(model.eval(), (x,), path, input_names=["x"], **options)
            drop_notes(path)
            y = model(x)[0] if name == "states_too" else model(x)
            if name != "residual":
                np.savez(path.with_suffix(""), x=sample(batch), y=y.detach().numpy())


def drop_notes(path):
    """PyTorch notes each node's source file and line."""
    model = onnx.load(path, load_external_data=False)
    for node in model.graph.node:
        node.ClearField("metadata_props")
        node.ClearField("doc_string")
    path.write_bytes(model.SerializeToString())


def write_keras(folder):
    import keras
    from keras import layers

    keras.utils.set_random_seed(0)
    models = {
        "causal": [
            layers.Conv1D(4, 3, padding="causal"),
            layers.BatchNormalization(),
            layers.ReLU(),
            layers.GRU(5, return_sequences=True),
            layers.GRU(5, use_bias=False),
            layers.Dense(2, activation="softmax"),
        ],
        "same": [
            layers.Conv1D(4, 4, strides=2, padding="same", activation="relu"),
            layers.MaxPooling1D(2, padding="same"),
            layers.Conv1D(4, 3, padding="same", dilation_rate=2),
            layers.GlobalAveragePooling1D(),
        ],
        "two_way": [
            layers.Bidirectional(layers.LSTM(3, return_sequences=True)),
            layers.Bidirectional(layers.GRU(4)),
            layers.Dense(2),
        ],
        "reset_before": [layers.GRU(4, reset_after=False)],
    }
    rng, x = np.random.default_rng(0), sample(2)
    for name, parts in models.items():
        model, path = keras.Sequential([keras.Input((None, FEATURES)), *parts]), folder / name
        model.set_weights([w + rng.uniform(0, 0.3, w.shape) for w in model.get_weights()])
        y = model(x).numpy()
        model.export(f"{path}.onnx", format="onnx")
        if name != "reset_before":
            np.savez(path, x=x, y=y)


if __name__ == "__main__":
    framework = sys.argv[1]
    with tempfile.TemporaryDirectory() as scratch:
        {"torch": write_torch, "keras": write_keras}[framework](Path(scratch))
        shutil.make_archive(str(Path(__file__).with_name(f"onnx_{framework}")), "zip", scratch)

"""Convolutions and pooling against PyTorch and ONNX Runtime: agreement first, then speed.

    python bench/convolution.py [THREADS]

Each peer gets its input with the channels first, as it likes them, at no cost. With
NNLITE_ISA=avx2, hold PyTorch to the same with ATEN_CPU_CAPABILITY=avx2, ONEDNN_MAX_CPU_ISA=AVX2
and MKL_ENABLE_INSTRUCTIONS=AVX2. ONNX Runtime has no such switch, so it is then left out.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from timing import Rivals, agree, report, set_threads

import nnlite

CLASSES = 4


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def copy_weights(ours, theirs):
    pairs = zip(theirs.state_dict(), ours.state_dict().values(), strict=True)
    theirs.load_state_dict({name: torch.tensor(array) for name, array in pairs})


def channels_first(x):
    return torch.tensor(x).movedim(-1, 1).contiguous()


def channels_last(tensor):
    return tensor.detach().movedim(1, -1)


def conv1d(*sizes):
    return nnlite.Conv1d(*sizes), torch.nn.Conv1d(*sizes)


def frequency_conv(inputs, outputs, width, stride, frames):
    causal = torch.nn.ZeroPad2d((0, 0, frames - 1, 0))
    peer = torch.nn.Sequential(
        causal, torch.nn.Conv2d(inputs, outputs, (frames, width), (1, stride))
    )
    return nnlite.FrequencyConv(inputs, outputs, width, stride, frames=frames), peer


class MeanAndMax(torch.nn.Module):
    def forward(self, x):
        return torch.cat([x.mean(2), x.amax(2)], 1)


def both_ways(twins, *shape) -> Rivals:
    """Forward and backward. The output and every gradient must be within 1e-4 of PyTorch's."""
    layer, peer = twins
    copy_weights(layer, peer)
    x = noise(*shape)
    dy = noise(*layer(x).shape)
    peer_x, peer_dy = channels_first(x).requires_grad_(), channels_first(dy)

    def ours():
        y, backward = layer.forward(x)
        return y, backward(dy)

    def theirs():
        y = peer(peer_x)
        return y, *torch.autograd.grad(y, [peer_x, *peer.parameters()], peer_dy)

    (y, dx), (peer_y, peer_dx, *peer_dw) = ours(), theirs()
    agree("outputs", y, channels_last(peer_y))
    agree("the input's gradients", dx, channels_last(peer_dx))
    for (name, dw), expected in zip(layer.grads.items(), peer_dw, strict=True):
        agree(f"the gradients of {name}", dw, expected)
    return {"nnlite": ours, "PyTorch": theirs}


def infer(sizes, steps, batch) -> Rivals:
    layer, peer = conv1d(*sizes)
    copy_weights(layer, peer)
    x = noise(batch, steps, layer.in_channels)
    peer_x = channels_first(x)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = nnlite.get_num_threads()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "conv.onnx")
        torch.onnx.export(peer, (peer_x,), path, input_names=["x"], dynamo=False)
        session = onnxruntime.InferenceSession(path, options)
    feed = {"x": peer_x.numpy()}
    agree("outputs", layer(x), session.run(None, feed)[0].transpose(0, 2, 1))
    rivals = {"nnlite": lambda: layer(x), "PyTorch": torch.inference_mode()(lambda: peer(peer_x))}
    if nnlite.kernels.current() == nnlite.kernels.AVAILABLE[-1]:
        rivals["ONNX Runtime"] = lambda: session.run(None, feed)
    return rivals


def train_step(steps, batch) -> Rivals:
    """Conv1d, ReLU, GRU, a linear head on the last step, cross-entropy, backward and Adam."""
    net = nnlite.Sequential(
        nnlite.Conv1d(40, 64, 3),
        nnlite.ReLU(),
        nnlite.GRU(64, 64),
        nnlite.LastStep(),
        nnlite.Linear(64, CLASSES),
    )
    conv, gru, head = torch.nn.Conv1d(40, 64, 3), torch.nn.GRU(64, 64), torch.nn.Linear(64, CLASSES)
    peer = torch.nn.ModuleList([conv, gru, head])
    copy_weights(net, peer)
    x, labels = noise(batch, steps, 40), np.arange(batch) % CLASSES
    peer_x, peer_labels = channels_first(x), torch.tensor(labels)
    adam, peer_adam = nnlite.Adam(net), torch.optim.Adam(peer.parameters(), fused=True)

    def ours():
        y, backward = net.forward(x)
        loss = nnlite.cross_entropy(y, labels)
        backward(loss.gradient, False)
        adam.step()
        return loss.value

    def theirs():
        peer_adam.zero_grad()
        _, h = gru(conv(peer_x).relu().permute(2, 0, 1))
        loss = torch.nn.functional.cross_entropy(head(h[0]), peer_labels)
        loss.backward()
        peer_adam.step()
        return loss.item()

    agree("losses", np.array([ours() for _ in range(3)]), [theirs() for _ in range(3)], 1e-3)
    return {"nnlite": ours, "PyTorch": theirs}


def cases():
    """Each is (name, a function that gives the rivals, the goal). Sizes are steps x batch."""
    yield "Train step, Conv1d(40, 64, 3) and GRU(64, 64), 100 x 32", partial(train_step, 100, 32), 3
    for sizes, steps, batch in [
        ((40, 64, 3), 100, 32),
        ((40, 64, 3), 100, 1),
        ((64, 96, 4, 1, 3, 2), 300, 8),
        ((1, 32, 80, 16), 16_000, 4),
        ((6, 20, 5), 128, 16),
    ]:
        yield f"Infer, Conv1d{sizes}, {steps} x {batch}", partial(infer, sizes, steps, batch), 1
    for name, twins, frame in [
        ("Conv1d(40, 64, 3)", conv1d(40, 64, 3), (40,)),
        ("FrequencyConv(1, 16, 4, 2, frames=3)", frequency_conv(1, 16, 4, 2, 3), (40, 1)),
        ("FrequencyConv(16, 32, 3, 2, frames=3)", frequency_conv(16, 32, 3, 2, 3), (19, 16)),
        ("MaxPool1d(2)", (nnlite.MaxPool1d(2), torch.nn.MaxPool1d(2)), (64,)),
        ("TimePool", (nnlite.TimePool(), MeanAndMax()), (64,)),
    ]:
        rivals = partial(both_ways, twins, 32, 100, *frame)
        yield f"Forward and backward, {name}, 100 x 32", rivals, 1


if __name__ == "__main__":
    set_threads(int(sys.argv[1]) if sys.argv[1:] else 1)
    report(cases(), seconds=0.25)

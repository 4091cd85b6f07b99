"""LSTM and GRU against PyTorch and ONNX Runtime. Each case checks agreement, and gives rivals."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from onnxruntime.quantization import quantize_dynamic
from timing import Rivals, agree, awkward

import nnlite

CLASSES = 4
ONNX_GATES = {"LSTM": [0, 3, 1, 2], "GRU": [1, 0, 2]}  # i, o, f, g and z, r, n


def twins(kind, inputs, hidden, bidirectional=False):
    ours = getattr(nnlite, kind)(inputs, hidden, bidirectional=bidirectional)
    theirs = getattr(torch.nn, kind)(inputs, hidden, batch_first=True, bidirectional=bidirectional)
    theirs.load_state_dict({name: torch.tensor(a) for name, a in ours.state_dict().items()})
    return ours, theirs


def sample(batch, steps, inputs):
    return np.random.default_rng(0).standard_normal((batch, steps, inputs), dtype=np.float32)


def torch_input(x, lengths):
    if lengths is None:
        return torch.tensor(x)
    return torch.nn.utils.rnn.pack_padded_sequence(torch.tensor(x), lengths, True, False)


class Classifier(torch.nn.Module):
    """PyTorch's twin of Sequential(layer, LastStep(), Linear())."""

    def __init__(self, recurrent, head):
        super().__init__()
        self.recurrent = recurrent
        self.head = torch.nn.Linear(head.in_features, head.out_features)
        self.head.load_state_dict({name: torch.tensor(a) for name, a in head.state_dict().items()})

    def train_step(self, adam, x, labels) -> float:
        adam.zero_grad()
        state = self.recurrent(x)[1]
        h = state[0] if isinstance(state, tuple) else state
        h = torch.cat(tuple(h), 1) if self.recurrent.bidirectional else h[0]
        loss = torch.nn.functional.cross_entropy(self.head(h), labels)
        loss.backward()
        adam.step()
        return loss.item()

    def fit(self, x, labels, epochs, batch_size) -> list[float]:
        """Each epoch's mean loss."""
        adam, losses = torch.optim.Adam(self.parameters(), fused=True), []
        for _ in range(epochs):
            batches = torch.randperm(len(x)).split(batch_size)
            total = sum(self.train_step(adam, x[batch], labels[batch]) for batch in batches)
            losses.append(total / len(batches))
        return losses


def classifiers(kind, inputs, hidden, bidirectional=False):
    """The layer and a linear head on its last step, in nnlite and in PyTorch."""
    layer, peer = twins(kind, inputs, hidden, bidirectional)
    head = nnlite.Linear(layer.output_size, CLASSES)
    return nnlite.Sequential(layer, nnlite.LastStep(), head), Classifier(peer, head)


def train_step(
    kind, inputs, hidden, steps, batch, bidirectional=False, lengths=None, strided=False
) -> Rivals:
    """Forward, cross-entropy, backward and Adam."""
    net, peer = classifiers(kind, inputs, hidden, bidirectional)
    x, labels = sample(batch, steps, inputs), np.arange(batch) % CLASSES
    peer_x, peer_labels = torch_input(x, lengths), torch.tensor(labels)
    x = awkward(x) if strided else x  # the peers get contiguous input all the same
    adam, peer_adam = nnlite.Adam(net), torch.optim.Adam(peer.parameters(), fused=True)

    def ours():
        y, backward = net.forward(x, lengths)
        loss = nnlite.cross_entropy(y, labels)
        backward(loss.gradient, False)
        adam.step()
        return loss.value

    def theirs():
        return peer.train_step(peer_adam, peer_x, peer_labels)

    agree("losses", np.array([ours() for _ in range(3)]), [theirs() for _ in range(3)], 1e-3)
    return {"nnlite": ours, "PyTorch": theirs}


def fit(kind, inputs, hidden, steps, batch, batches=4) -> Rivals:
    """One call of `fit`, for one epoch of so many `batches`, against the same loop in PyTorch."""
    net, peer = classifiers(kind, inputs, hidden)
    x, labels = sample(batches * batch, steps, inputs), np.arange(batches * batch) % CLASSES
    peer_x, peer_labels = torch.tensor(x), torch.tensor(labels)
    # In one batch, neither side's shuffling matters.
    losses = nnlite.fit(net, x[:batch], labels[:batch], 3, batch, progress=False).loss
    agree("losses", np.array(losses), peer.fit(peer_x[:batch], peer_labels[:batch], 3, batch), 1e-3)
    return {
        "nnlite": lambda: nnlite.fit(net, x, labels, 1, batch, progress=False),
        "PyTorch": lambda: peer.fit(peer_x, peer_labels, 1, batch),
    }


def onnx_node(layer, inputs, outputs):
    """A recurrent layer as one ONNX node, and its weights. Its input is (time, batch, features)."""
    weights = layer.state_dict()

    def tensor(*names):
        rows = [
            np.concatenate(
                [
                    np.split(weights[f"{name}_l0{suffix}"], layer.gates)[gate]
                    for name in names
                    for gate in ONNX_GATES[layer.name]
                ]
            )
            for suffix in ("", "_reverse")[: layer.directions]
        ]
        return onnx.numpy_helper.from_array(np.stack(rows), names[0])

    tensors = [tensor("weight_ih"), tensor("weight_hh"), tensor("bias_ih", "bias_hh")]
    options = {"linear_before_reset": 1} if layer.name == "GRU" else {}
    node = onnx.helper.make_node(
        layer.name,
        [inputs[0], *(t.name for t in tensors), *inputs[1:]],
        outputs,
        hidden_size=layer.hidden_size,
        direction="bidirectional" if layer.bidirectional else "forward",
        **options,
    )
    return node, tensors


def onnx_model(nodes, tensors, inputs, outputs):
    def describe(name):
        kind = onnx.TensorProto.INT32 if name == "lengths" else onnx.TensorProto.FLOAT
        return onnx.helper.make_tensor_value_info(name, kind, None)

    named = [describe(name) for name in inputs if name]
    graph = onnx.helper.make_graph(nodes, "g", named, [describe(n) for n in outputs if n], tensors)
    return onnx.helper.make_model(
        graph, opset_imports=[onnx.helper.make_opsetid("", 17)], ir_version=9
    )


def onnx_session(nodes, tensors, inputs, outputs):
    return open_session(onnx_model(nodes, tensors, inputs, outputs))


def open_session(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = nnlite.get_num_threads()
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def infer(
    kind, inputs, hidden, steps, batch, bidirectional=False, lengths=None, strided=False
) -> Rivals:
    layer, peer = twins(kind, inputs, hidden, bidirectional)
    x = sample(batch, steps, inputs)
    feed = {"x": np.ascontiguousarray(x.transpose(1, 0, 2))}
    if lengths is not None:
        feed["lengths"] = lengths.astype(np.int32)
    node, tensors = onnx_node(layer, list(feed), ["y"])
    session, peer_x = onnx_session([node], tensors, feed, ["y"]), torch_input(x, lengths)
    theirs = session.run(None, feed)[0].transpose(2, 0, 1, 3).reshape(batch, steps, -1)
    x = awkward(x) if strided else x
    agree(kind, layer(x, lengths), theirs)
    return {
        "nnlite": lambda: layer(x, lengths),
        "ONNX Runtime": lambda: session.run(None, feed),
        "PyTorch": torch.inference_mode()(lambda: peer(peer_x)),
    }


def infer_int8(kind, inputs, hidden, steps, batch) -> Rivals:
    """`quantize` against ONNX Runtime's `quantize_dynamic`. Both must stay near the floats."""
    layer, x = getattr(nnlite, kind)(inputs, hidden), sample(batch, steps, inputs)
    feed = {"x": np.ascontiguousarray(x.transpose(1, 0, 2))}
    node, tensors = onnx_node(layer, ["x"], ["y"])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "int8.onnx")
        quantize_dynamic(onnx_model([node], tensors, feed, ["y"]), path)
        session = open_session(onnx.load(path))
    quantized, exact = nnlite.quantize(layer), layer(x)
    agree("nnlite's 8 bits", quantized(x), exact, 0.05)
    agree("ONNX Runtime's", session.run(None, feed)[0][:, 0].transpose(1, 0, 2), exact, 0.05)
    return {"nnlite": lambda: quantized(x), "ONNX Runtime": lambda: session.run(None, feed)}


def streamed_step(inputs, hidden) -> Rivals:
    layer, x = nnlite.LSTM(inputs, hidden), sample(1, 1, inputs)
    stream, frame = layer.stream(), x[0]
    names = ["x", "", "h", "c"], ["", "next_h", "next_c"]
    node, tensors = onnx_node(layer, *names)
    session = onnx_session([node], tensors, *names)
    feed = {"x": x} | {name: np.zeros((1, 1, hidden), np.float32) for name in "hc"}

    def theirs():
        feed["h"], feed["c"] = session.run(None, feed)
        return feed["h"][0]

    for _ in range(3):
        agree("stream", stream.push(frame), theirs())
    return {"nnlite": lambda: stream.push(frame), "ONNX Runtime": theirs}

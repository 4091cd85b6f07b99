"""LSTM and GRU against PyTorch and ONNX Runtime. Each case checks agreement, and gives rivals."""

import numpy as np
import onnx
import onnxruntime
import torch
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


def train_step(
    kind, inputs, hidden, steps, batch, bidirectional=False, lengths=None, strided=False
) -> Rivals:
    """The layer, a linear head on its last step, cross-entropy, backward and Adam."""
    layer, peer = twins(kind, inputs, hidden, bidirectional)
    net = nnlite.Sequential(layer, nnlite.LastStep(), nnlite.Linear(layer.output_size, CLASSES))
    head = torch.nn.Linear(layer.output_size, CLASSES)
    head.load_state_dict({name: torch.tensor(a) for name, a in net[2].state_dict().items()})
    x, labels = sample(batch, steps, inputs), np.arange(batch) % CLASSES
    peer_x, peer_labels = torch_input(x, lengths), torch.tensor(labels)
    x = awkward(x) if strided else x  # the peers get contiguous input all the same
    adam = nnlite.Adam(net)
    peer_adam = torch.optim.Adam([*peer.parameters(), *head.parameters()], fused=True)

    def ours():
        y, backward = net.forward(x, lengths)
        loss = nnlite.cross_entropy(y, labels)
        backward(loss.gradient, False)
        adam.step()
        return loss.value

    def theirs():
        peer_adam.zero_grad()
        state = peer(peer_x)[1]
        h = state[0] if kind == "LSTM" else state
        h = torch.cat(tuple(h), 1) if bidirectional else h[0]
        loss = torch.nn.functional.cross_entropy(head(h), peer_labels)
        loss.backward()
        peer_adam.step()
        return loss.item()

    agree("losses", np.array([ours() for _ in range(3)]), [theirs() for _ in range(3)], 1e-3)
    return {"nnlite": ours, "PyTorch": theirs}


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


def onnx_session(nodes, tensors, inputs, outputs):
    def describe(name):
        kind = onnx.TensorProto.INT32 if name == "lengths" else onnx.TensorProto.FLOAT
        return onnx.helper.make_tensor_value_info(name, kind, None)

    named = [describe(name) for name in inputs if name]
    graph = onnx.helper.make_graph(nodes, "g", named, [describe(n) for n in outputs if n], tensors)
    model = onnx.helper.make_model(
        graph, opset_imports=[onnx.helper.make_opsetid("", 17)], ir_version=9
    )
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

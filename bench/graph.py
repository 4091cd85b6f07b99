"""The R-GCN layer and HRGCN against PyG. Each case checks agreement, and gives rivals."""

from dataclasses import asdict, replace

import numpy as np
import torch
from timing import Rivals, agree
from torch_geometric.nn import RGCNConv

import nnlite
from nnlite.tasks.emotion import HRGCN, Dialogues, training
from nnlite.tasks.emotion.network import Design
from nnlite.tasks.papers import emotion as papers

CLASSES = 7


def twin(layer):
    """PyTorch's or PyG's layer with the same weights."""
    if isinstance(layer, nnlite.RGCN):
        sizes = layer.in_features, layer.out_features, layer.num_relations
        peer = RGCNConv(*sizes, bias="bias" in layer.params)
    elif isinstance(layer, nnlite.Linear):
        peer = torch.nn.Linear(layer.in_features, layer.out_features)
    else:
        peer = torch.nn.LSTM(layer.input_size, layer.hidden_size, batch_first=True)
    peer.load_state_dict({name: torch.tensor(a) for name, a in layer.state_dict().items()})
    return peer


def edges(graph):
    return torch.tensor(np.stack([graph.source, graph.target])), torch.tensor(graph.relation)


def layer(inputs=200, outputs=100, relations=8, chains=8, length=50, reach=10) -> Rivals:
    """Relations are drawn at random, so that nearly every node has all of them: the most work."""
    rng, nodes = np.random.default_rng(0), np.arange(chains * length)
    gap = np.abs(nodes - nodes[:, None])
    target, source = np.nonzero(
        (gap > 0) & (gap <= reach) & (nodes // length == nodes[:, None] // length)
    )
    graph = nnlite.Graph(source, target, rng.integers(relations, size=len(source)), len(nodes))
    x, dy = (rng.standard_normal((len(nodes), n), np.float32) for n in (inputs, outputs))
    rgcn = nnlite.RGCN(inputs, outputs, relations)
    peer = twin(rgcn)
    peer_x, peer_dy, peer_edges = (
        torch.tensor(x, requires_grad=True),
        torch.tensor(dy),
        edges(graph),
    )

    def ours():
        rgcn.zero_grad()
        y, backward = rgcn.forward(x, graph)
        return y, backward(dy)

    def theirs():
        peer.zero_grad()
        peer_x.grad = None
        y = peer(peer_x, *peer_edges)
        y.backward(peer_dy)
        return y.detach(), peer_x.grad

    for name, a, b in zip(("y", "dx"), ours(), theirs(), strict=True):
        agree(name, a, b)
    for name, weight in peer.named_parameters():
        agree(f"the gradient of {name}", rgcn.grads[name], weight.grad)
    return {"nnlite": ours, "PyG": theirs}


class PeerHRGCN(torch.nn.Module):
    def __init__(self, net):
        super().__init__()
        self.parts = torch.nn.ModuleList(twin(part) for part in net.trainable())
        self.corrects, self.dropout = net.corrects, torch.nn.Dropout(net.design.dropout)

    def forward(self, x, present, sides, local_edges, global_edges):
        base, first, second, whole, hidden, last, *direct = self.parts
        rows = self.dropout(x[:, CLASSES:] if self.corrects else x)
        padded = rows.new_zeros(*present.shape, rows.shape[1])
        padded[present] = rows
        q = base(padded)[0][present]  # padding comes last, and packing it away is slower
        merged = q.new_empty(len(q), first.out_channels)
        for conv, side, links in zip((first, second), sides, local_edges, strict=True):
            merged[side] = conv(q[side], *links)
        z = last(self.dropout(hidden(whole(merged.relu(), *global_edges).relu()).relu()))
        if self.corrects:
            z = z + x[:, :CLASSES] + direct[0](x[:, CLASSES : 2 * CLASSES], *global_edges)
        return z


def epoch(paper, dialogues=1000) -> Rivals:
    """Random inputs in dialogues of MELD's size, 1 to 19 turns by three speakers, in batches of
    256 utterances. Both sides get their graphs ready made."""
    rng = np.random.default_rng(0)
    recipe = papers.PaperTrainer if paper else training.Trainer
    design = Design(**recipe.design)
    names = np.repeat(np.arange(dialogues), rng.integers(1, 20, dialogues))
    data = Dialogues(names, rng.integers(3, size=len(names)))
    width = papers.AXES if paper else training.AXES + 2 * CLASSES
    batches = [
        (rng.standard_normal((len(rows), width), np.float32), rows % CLASSES, graphs)
        for rows, graphs in design.batches(data, 256)
    ]
    peer_batches = [
        (
            torch.tensor(labels),
            torch.tensor(x),
            torch.tensor(graphs.present),
            [torch.tensor(side) for side in graphs.sides],
            [edges(graph) for graph in graphs.local_graphs],
            edges(graphs.global_graph),
        )
        for x, labels, graphs in batches
    ]

    def rivals(design, steps):
        net = HRGCN(width, CLASSES, recipe.corrects, **asdict(design))
        peer = PeerHRGCN(net)
        lr, decay = recipe.optimiser["lr"], recipe.optimiser.get("weight_decay", 0)
        adam = nnlite.Adam(net, lr, weight_decay=decay)
        peer_adam = torch.optim.AdamW(peer.parameters(), lr, weight_decay=decay, fused=True)

        def ours():
            for x, labels, graphs in batches[:steps]:
                z, backward = net.forward(x, graphs, rng=rng)
                loss = nnlite.cross_entropy(z, labels)
                backward(loss.gradient, False)
                adam.step()
            return z

        def theirs():
            for labels, *inputs in peer_batches[:steps]:
                peer_adam.zero_grad()
                z = peer(*inputs)
                torch.nn.functional.cross_entropy(z, labels).backward()
                peer_adam.step()
            return z.detach()

        return {"nnlite": ours, "PyTorch and PyG": theirs}

    undropped = rivals(replace(design, dropout=0), 4)
    agree("the logits after three steps", *(run() for run in undropped.values()), 1e-3)
    return rivals(design, None)

"""The bodyshape paper's whole training run against PyTorch, from the same weights."""

import numpy as np
import torch
from timing import Rivals, agree

import nnlite
from nnlite.tasks import progress
from nnlite.tasks.bodyshape.training import DENSE, DROPOUT, HIDDEN, network
from nnlite.tasks.papers.bodyshape import RECIPE, fit_network

INDICATORS, TYPES = 5, 3


class Peer(torch.nn.Module):
    def __init__(self, weights, dropout):
        super().__init__()
        self.add_module("0", torch.nn.LSTM(1, HIDDEN, batch_first=True))
        self.add_module("2", torch.nn.Linear(INDICATORS * HIDDEN, DENSE))
        self.add_module("5", torch.nn.Linear(DENSE, TYPES))
        self.load_state_dict({name: torch.tensor(a) for name, a in weights.items()})
        self.layers, self.dropout = list(self.children()), dropout

    def forward(self, x):
        lstm, dense, head = self.layers
        hidden = dense(lstm(x)[0].flatten(1)).relu()
        return head(torch.nn.functional.dropout(hidden, self.dropout))

    def fit(self, x, types, epochs, batch_size, lr):
        adam, losses = torch.optim.Adam(self.parameters(), lr, fused=True), []
        x, types = torch.tensor(x[..., None]), torch.tensor(types)
        for _ in range(epochs):
            for batch in torch.randperm(len(x)).split(batch_size):
                adam.zero_grad()
                loss = torch.nn.functional.cross_entropy(self(x[batch]), types[batch])
                loss.backward()
                adam.step()
            losses.append(loss.item())
        return losses


def paper_recipe(people) -> Rivals:
    """100 epochs in batches of 10, on the `people` of the training part."""
    x = np.random.default_rng(0).random((people, INDICATORS), dtype=np.float32)
    types = x[:, :TYPES].argmax(axis=1)
    net = network(INDICATORS, TYPES, 0)
    weights = net.state_dict()
    progress.verbose = False

    # Without dropout and in one batch, neither side's random numbers matter.
    plain = nnlite.Sequential(*(e for e in net.layers if not isinstance(e, nnlite.Dropout)))
    losses = nnlite.fit(plain, x[..., None], types, 30, people, progress=False).loss
    agree("losses", np.array(losses), Peer(weights, 0).fit(x, types, 30, people, 1e-3), 1e-3)
    return {
        "nnlite": lambda: fit_network(network(INDICATORS, TYPES, 0), x, types, 0),
        "PyTorch": lambda: Peer(weights, DROPOUT).fit(x, types, **RECIPE),
    }

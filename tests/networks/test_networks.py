import pickle

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from pycosim.networks.from_torch import to_graph
from pycosim.networks.graph import Graph
from pycosim.networks.operations import OPERATIONS


class Everything(nn.Module):
    def __init__(self):
        super().__init__()
        self.wide = nn.Sequential(nn.Linear(3, 37), nn.ReLU(), nn.Linear(37, 37), nn.Tanh())
        self.narrow = nn.Linear(37, 3, bias=False)
        self.gain = nn.Parameter(torch.tensor([0.5, -2.0, 3.0]))
        self.register_buffer("floor", torch.tensor(0.1))

    def forward(self, x):
        y = self.narrow(self.wide(x)) * self.gain + x[:, 1:2]
        z = y.sign() * torch.log(1 + y.abs()) - torch.sqrt(torch.exp(-y.clamp(-2, 1))) / (2 - torch.sigmoid(x))
        return torch.cat([torch.maximum(z, self.floor), torch.minimum(y, x)[:, :2], x.clamp(min=0), torch.tanh(x)], 1)


torch.manual_seed(0)
MODULE = Everything().double()
GRAPH = to_graph(MODULE)


@given(st.integers(0, 1000), st.integers(1, 40), st.sampled_from([1e-6, 1, 100]))
def test_a_graph_computes_what_torch_does_whatever_the_batch(seed, rows, scale):
    inputs = scale * np.random.default_rng(seed).normal(size=(rows, 3))
    assert {node[1] for node in GRAPH.nodes} == set(OPERATIONS)
    assert GRAPH(inputs) == pytest.approx(MODULE(torch.tensor(inputs)).detach().numpy(), rel=1e-10, abs=1e-12)
    assert np.array_equal(GRAPH(inputs)[-1:], pickle.loads(pickle.dumps(GRAPH))(inputs[-1:]))


def test_nan_is_never_swallowed():
    assert np.isnan(GRAPH(np.full((1, 3), np.nan))).all()


@pytest.mark.parametrize(
    "node", [["linear", "input", "matrix"], ["take", "input", "pair"], ["add", "input", "pair"], ["add", "input"]]
)
def test_shapes_that_do_not_fit_are_refused(node):
    graph = Graph([["y", *node]], {"matrix": np.ones((2, 4)), "pair": np.array([0, 3])})
    with pytest.raises(ValueError, match="do not fit"):
        graph(np.ones((1, 3)))

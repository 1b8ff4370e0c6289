"""A torch module as a graph that runs without torch."""

import operator

import numpy as np
import torch
from torch import fx, nn

from pycosim.networks.graph import Graph

_OPERATIONS = {nn.Linear: "linear", nn.Tanh: "tanh", nn.ReLU: "relu", operator.add: "add"}


def to_graph(module: nn.Module) -> Graph:
    """Trace the module's own forward pass, and copy its weights."""
    names: dict[fx.Node, str] = {}
    nodes, weights = [], dict[str, np.ndarray]()
    for node in fx.symbolic_trace(module).graph.nodes:
        names[node] = "input" if node.op == "placeholder" else f"v{len(names)}"
        if node.op not in ("call_module", "call_function"):
            continue
        layer = module.get_submodule(node.target) if node.op == "call_module" else None
        own: dict[str, torch.Tensor] = dict(layer.named_parameters(prefix=node.target)) if layer else {}
        weights |= {name: tensor.detach().cpu().numpy().copy() for name, tensor in own.items()}
        operation = _OPERATIONS[type(layer) if layer else node.target]
        nodes.append([names[node], operation, *(names[argument] for argument in node.args), *own])
    return Graph(nodes, weights)

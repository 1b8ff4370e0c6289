"""A torch module as a graph that runs without torch."""

import operator
from typing import Any

import numpy as np
import torch
from torch import fx, nn

from pycosim.networks.graph import OPERATIONS, Graph

_NAMES = {"truediv": "div", "minimum": "min", "maximum": "max"}


def to_graph(module: nn.Module) -> Graph:
    """Trace a forward pass from one [batch, width] tensor to another, and copy its weights.

    Beside the graph's own operations it may use negation, `clamp`, `x[:, a:b]` and `torch.cat(..., 1)`.
    """
    tracer = fx.Tracer()
    tracer.proxy_buffer_attributes = True
    return _Translation(module).of(tracer.trace(module))


class _Translation:
    def __init__(self, module: nn.Module) -> None:
        self._module = module
        self._nodes: list[list[str]] = []
        self._weights: dict[str, np.ndarray] = {}
        self._names: dict[fx.Node, str] = {}
        self._constants: dict[bytes, str] = {}

    def of(self, traced: fx.Graph) -> Graph:
        *steps, output = traced.nodes
        for node in steps:
            self._names[node] = self._translate(node)
        if not self._nodes or self._nodes[-1][0] != self._name(output.args[0]):
            self._add("join", output.args[0])
        return Graph(self._nodes, self._weights)

    def _translate(self, node: Any) -> str:
        if node.op == "placeholder":
            return "input"
        if node.op == "get_attr":
            tensor = operator.attrgetter(node.target)(self._module)
            return self._keep(node.target, tensor if tensor.ndim else tensor[None])
        if node.op == "call_module":
            layer = self._module.get_submodule(node.target)
            own = [self._keep(name, tensor) for name, tensor in layer.named_parameters(prefix=node.target)]
            return self._add(type(layer).__name__.lower(), node.args[0], *own)
        name, first = getattr(node.target, "__name__", node.target), node.args[0]
        if name == "neg":
            return self._add("mul", first, -1.0)
        if name == "cat":
            return self._add("join", *first)
        if name == "getitem":
            columns = node.args[1][1]
            return self._add("take", first, np.arange(columns.start or 0, columns.stop, dtype=np.int64))
        if name == "clamp":
            limits = dict(zip(("min", "max"), node.args[1:], strict=False)) | dict(node.kwargs)
            for side, operation in (("min", "max"), ("max", "min")):
                first = first if limits.get(side) is None else self._add(operation, first, limits[side])
            return self._name(first)
        return self._add(_NAMES.get(name, name), *(argument for argument in node.args if argument is not None))

    def _add(self, operation: str, *arguments: Any) -> str:
        assert operation in OPERATIONS, f"a graph has no {operation}"
        self._nodes.append([f"v{len(self._nodes) + 1}", operation, *map(self._name, arguments)])
        return self._nodes[-1][0]

    def _name(self, argument: Any) -> str:
        if isinstance(argument, fx.Node):
            return self._names[argument]
        if isinstance(argument, str):
            return argument
        array = argument if isinstance(argument, np.ndarray) else np.array([argument], float)
        name = self._constants.setdefault(array.dtype.char.encode() + array.tobytes(), f"constant.{len(self._weights)}")
        self._weights[name] = array
        return name

    def _keep(self, name: str, tensor: torch.Tensor) -> str:
        self._weights[name] = tensor.detach().cpu().numpy().copy()
        return name

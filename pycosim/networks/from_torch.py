"""A torch module as a graph that runs without torch."""

import operator
from typing import Any

import torch
from torch import fx, nn

from pycosim.networks.builder import GraphBuilder, Value
from pycosim.networks.graph import Graph

_NAMES = {"truediv": "div", "minimum": "min", "maximum": "max"}


def to_graph(module: nn.Module) -> Graph:
    """Trace a forward pass from one [batch, width] tensor to another, and copy its weights.

    Beside the graph's own operations it may use negation, `clamp`, `x[:, columns]` and `torch.cat(..., 1)`.
    """
    tracer, builder, values = fx.Tracer(), GraphBuilder(), dict[fx.Node, Any]()
    tracer.proxy_buffer_attributes = True
    *steps, output = tracer.trace(module).nodes
    for node in steps:
        values[node] = _translate(node, fx.node.map_arg(node.args, values.__getitem__), module, builder)
    return builder.graph(fx.node.map_arg(output.args[0], values.__getitem__))


def _translate(node: Any, arguments: Any, module: nn.Module, builder: GraphBuilder) -> Value:
    def kept(name: str, tensor: torch.Tensor) -> Value:
        return builder.weight(name, torch.atleast_1d(tensor).detach().cpu().numpy().copy())

    if node.op == "placeholder":
        return builder.input
    if node.op == "get_attr":
        return kept(node.target, operator.attrgetter(node.target)(module))
    name, first = getattr(node.target, "__name__", node.target), arguments[0]
    if node.op == "call_module":
        layer = module.get_submodule(node.target)
        own = [kept(*named) for named in layer.named_parameters(prefix=node.target)]
        return builder.apply(type(layer).__name__.lower(), first, *own)
    if name == "neg":
        return -first
    if name == "cat":
        return builder.apply("join", *first)
    if name == "getitem":
        columns = arguments[1][1]
        return first.take(range(columns.start or 0, columns.stop) if isinstance(columns, slice) else columns)
    if name == "clamp":
        limits = dict(zip(("min", "max"), arguments[1:], strict=False)) | dict(node.kwargs)
        return first.clip(limits.get("min"), limits.get("max"))
    return builder.apply(_NAMES.get(name, name), *(argument for argument in arguments if argument is not None))

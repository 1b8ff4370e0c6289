"""A network, written out in a graph of scalars."""

import operator
from collections.abc import Callable, Sequence

from pycosim.equations import graph
from pycosim.equations.graph import Node, constant
from pycosim.equations.layers import ACTIVATIONS, dense
from pycosim.networks.graph import Graph

_ELEMENTWISE: dict[str, Callable[..., Node]] = {
    **ACTIVATIONS,
    **{name: getattr(graph, name) for name in ("exp", "log", "sqrt", "sign")},
    **{name: getattr(operator, name) for name in ("abs", "add", "sub", "mul")},
    "div": operator.truediv,
    "min": graph.minimum,
    "max": graph.maximum,
    "sigmoid": lambda x: 0.5 + 0.5 * graph.tanh(0.5 * x),
}


def network_outputs(network: Graph, inputs: Sequence[Node]) -> list[Node]:
    widths, weights = network.widths(len(inputs)), network.weights
    values = {name: list(map(constant, weights[name].tolist())) for name in widths.keys() & weights.keys()}
    values["input"], layers = list(inputs), {}
    for result, operation, first, *rest in network.nodes:
        if operation == "linear":
            layers[result] = weights[rest[0]], values[first], weights[rest[1]] if rest[1:] else None
            values[result] = dense(*layers[result])
        elif operation in ACTIVATIONS and first in layers:
            values[result] = dense(*layers[first], operation)
        elif operation == "take":
            values[result] = [values[first][int(column)] for column in weights[rest[0]]]
        elif operation == "join":
            values[result] = [node for name in (first, *rest) for node in values[name]]
        else:
            repeated = (values[name] * (widths[result] // widths[name]) for name in (first, *rest))
            values[result] = list(map(_ELEMENTWISE[operation], *repeated))
    return values[network.nodes[-1][0]]

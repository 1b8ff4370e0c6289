"""A graph's derivative in its inputs, as another graph, which runs compiled as the first does."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pycosim.networks.builder import GraphBuilder, Value
from pycosim.networks.graph import Graph

#: The slope in each argument, from the result and the arguments.
_SLOPES: dict[str, Callable[..., tuple[Any, ...]]] = {
    "tanh": lambda y, a: (1 - y * y,),
    "sigmoid": lambda y, a: (y - y * y,),
    "relu": lambda y, a: (np.sign(y),),
    "exp": lambda y, a: (y,),
    "log": lambda y, a: (1 / a,),
    "abs": lambda y, a: (np.sign(a),),
    "sqrt": lambda y, a: (0.5 / y,),
    "sign": lambda y, a: (0.0,),
    "add": lambda y, a, b: (None, None),
    "sub": lambda y, a, b: (None, -1.0),
    "mul": lambda y, a, b: (b, a),
    "div": lambda y, a, b: (1 / b, -y / b),
    "min": lambda y, a, b: (a <= b, a > b),
    "max": lambda y, a, b: (a >= b, a < b),
}


def adjoint_graph(graph: Graph, inputs: int) -> Graph:
    """From [the inputs, a gradient in the outputs] to the gradient in the inputs. The two share their weights."""
    builder, widths = GraphBuilder(), graph.widths(inputs)
    values: dict[str, Any] = {name: builder.weight(f"{name}.", array) for name, array in graph.weights.items()}
    values["input"] = builder.input.take(range(inputs))
    for result, operation, *arguments in graph.nodes:
        values[result] = builder.apply(operation, *(values[name] for name in arguments))
    adjoints = {result: builder.input.take(range(inputs, inputs + widths[result]))}

    def add(name: str, part: Value) -> None:
        adjoints[name] = adjoints[name] + part if name in adjoints else part

    for result, operation, *arguments in reversed(graph.nodes):
        if (adjoint := adjoints.get(result)) is None:
            continue
        if operation == "take" and len(set(columns := graph.weights[arguments[1]].tolist())) == len(columns):
            # Each column goes back to its place, and the others get the zero after them.
            places = np.full(widths[arguments[0]], len(columns))
            places[columns] = range(len(columns))
            add(arguments[0], builder.apply("join", adjoint, 0.0).take(places.tolist()))
        elif operation in ("linear", "take"):
            table = graph.weights[arguments[1]]
            matrix = table if operation == "linear" else np.eye(widths[arguments[0]])[table]
            add(arguments[0], builder.apply("linear", adjoint, builder.weight(f"{arguments[1]}.T", matrix.T)))
        elif operation == "join":
            for name, end in zip(arguments, np.cumsum([widths[name] for name in arguments]), strict=True):
                add(name, adjoint.take(range(end - widths[name], end)))
        else:
            slopes = _SLOPES[operation](values[result], *(values[name] for name in arguments))
            for name, slope in zip(arguments, slopes, strict=True):
                part = adjoint if slope is None else adjoint * slope
                is_repeated = widths[name] < widths[result]
                add(name, builder.apply("linear", part, np.ones((1, widths[result]))) if is_repeated else part)
    return builder.graph(adjoints.get("input", np.zeros(inputs)))

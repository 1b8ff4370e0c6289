"""The one way to build a graph: step by step, or by running NumPy code on its values."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from pycosim.networks.graph import Graph


class Value(NDArrayOperatorsMixin):
    """A value of a graph that is being built. NumPy's elementwise functions on it add nodes, or raise TypeError."""

    def __init__(self, builder: "GraphBuilder", name: str) -> None:
        self.builder, self.name = builder, name

    def take(self, columns: Sequence[int]) -> "Value":
        return self.builder.apply("take", self, np.array(columns, np.int64))

    def clip(self, low: Any = None, high: Any = None) -> "Value":
        raised = self if low is None else self.builder.apply("max", self, low)
        return raised if high is None else self.builder.apply("min", raised, high)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *arguments: Any, **keywords: Any) -> Any:
        # An augmented assignment names its left side as `out`. A value never changes, so it gets a new one.
        if method != "__call__" or not all(isinstance(target, Value) for target in keywords.pop("out", ())) or keywords:
            return NotImplemented
        if ufunc.__name__ in _OPERATIONS:
            return self.builder.apply(_OPERATIONS[ufunc.__name__], *arguments)
        return _COMPOSED[ufunc](*arguments) if ufunc in _COMPOSED else NotImplemented

    def __array_function__(self, function: Callable[..., Any], _: Any, arguments: Any, keywords: Any) -> Any:
        return _COMPOSED[function](*arguments, **keywords) if function in _COMPOSED else NotImplemented

    def __bool__(self) -> bool:
        raise TypeError("a graph cannot branch on a value")


def _power(base: Any, exponent: Any) -> Any:
    if isinstance(exponent, Value) or exponent not in (0.5, 1, 2, 3, 4):
        return NotImplemented
    return np.sqrt(base) if exponent == 0.5 else base if exponent == 1 else base * _power(base, exponent - 1)


def _greater(a: Any, b: Any) -> Any:
    return np.maximum(np.sign(a - b), 0.0)


_OPERATIONS = {
    **{name: name for name in ("add", "tanh", "exp", "log", "sqrt", "sign")},
    **{"subtract": "sub", "multiply": "mul", "divide": "div", "minimum": "min", "maximum": "max", "absolute": "abs"},
    # Truth is 1 or 0.
    **{"bitwise_and": "min", "logical_and": "min", "bitwise_or": "max", "logical_or": "max"},
}
_COMPOSED: dict[Any, Callable[..., Any]] = {
    np.negative: lambda a: a * -1.0,
    np.square: lambda a: a * a,
    np.power: _power,
    np.greater: _greater,
    np.less: lambda a, b: _greater(b, a),
    np.greater_equal: lambda a, b: 1.0 - _greater(b, a),
    np.less_equal: lambda a, b: 1.0 - _greater(a, b),
    np.invert: lambda a: 1.0 - a,
    np.where: lambda truth, a, b: truth * a + (1.0 - truth) * b,
    np.clip: Value.clip,
    np.zeros_like: lambda a: a * 0.0,
    np.ones_like: lambda a: a * 0.0 + 1.0,
    np.full_like: lambda a, fill: a * 0.0 + fill,
}


class GraphBuilder:
    """An argument is a value, or the numbers of a constant."""

    def __init__(self) -> None:
        self.input = Value(self, "input")
        self._nodes: list[list[str]] = []
        self._weights: dict[str, np.ndarray] = {}
        self._constants: dict[tuple[Any, ...], Value] = {}

    def apply(self, operation: str, *arguments: Any) -> Value:
        names = [(part if isinstance(part, Value) else self._constant(part)).name for part in arguments]
        self._nodes.append([f"v{len(self._nodes) + 1}", operation, *names])
        return Value(self, self._nodes[-1][0])

    def weight(self, name: str, array: np.ndarray) -> Value:
        """A constant under a name of its own, by which it can be replaced later."""
        self._weights[name] = array
        return Value(self, name)

    def embed(self, graph: Graph, value: Value) -> Value:
        """Apply another graph."""
        values: dict[str, Any] = {"input": value, **graph.weights}
        for result, operation, *arguments in graph.nodes:
            values[result] = self.apply(operation, *(values[name] for name in arguments))
        return values[result]

    def graph(self, *results: Any) -> Graph:
        """The graph of these results, side by side. It leaves out what they do not need, of which C would warn."""
        is_last = len(results) == 1 and self._nodes and getattr(results[0], "name", None) == self._nodes[-1][0]
        needed = {(results[0] if is_last else self.apply("join", *results)).name}
        for result, _, *arguments in reversed(self._nodes):
            needed.update(arguments if result in needed else ())
        nodes = [node for node in self._nodes if node[0] in needed]
        return Graph(nodes, {name: array for name, array in self._weights.items() if name in needed})

    def _constant(self, numbers: Any) -> Value:
        array = np.atleast_1d(numbers if isinstance(numbers, np.ndarray) else np.array(numbers, float))
        key = array.dtype.char, array.shape, array.tobytes()
        if key not in self._constants:
            self._constants[key] = self.weight(f"w{len(self._weights) + 1}", np.ascontiguousarray(array))
        return self._constants[key]

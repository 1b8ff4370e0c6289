"""What every export is written from: one graph, with named inputs, named outputs and a state."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pycosim.compiler.syntax import is_identifier
from pycosim.errors import InputError
from pycosim.networks.graph import Graph

# The Modelica classes declare these beside the ports.
_TAKEN = ("enable", "reset", "fault", "period", "useSwitches", "switches", "results", "elapsed", "evaluate", "time")


@dataclass(frozen=True)
class Port:
    signal: str
    unit: str
    description: str
    rest: float = 0.0  # An input's default, or what an output falls back to.
    is_measured: bool = True
    is_parameter: bool = False  # An input that stays as it is throughout a run.

    @property
    def name(self) -> str:
        """The signal's name, changed as little as C and Modelica demand."""
        name = re.sub(r"\W+", "_", self.signal, flags=re.ASCII).strip("_")
        return name if is_identifier(name) and name not in _TAKEN else f"signal_{name}"


@dataclass(frozen=True)
class Law:
    """With a period, [outputs, next state] = graph([inputs, state]), and the state starts at zero.

    With none, [outputs, derivative of the state, first state] = graph([inputs, state]), where the first state depends
    on the inputs alone.
    """

    description: str
    graph: Graph
    inputs: Sequence[Port]
    outputs: Sequence[Port]
    nominals: Sequence[float]  # The size of each state.
    period: float | None = None

    def __post_init__(self) -> None:
        named: dict[str, str] = {}
        for port in (*self.inputs, *self.outputs):
            if (other := named.setdefault(port.name, port.signal)) != port.signal:
                raise InputError(f"{other} and {port.signal} would both be exported as {port.name}. Rename one.")

    @property
    def states(self) -> int:
        return len(self.nominals)

    @property
    def rests(self) -> str:
        return ", ".join(f"{port.name} = {port.rest:g}" for port in self.outputs)

    @property
    def unmeasured(self) -> list[str]:
        """The inputs for which a production car has no sensor."""
        return [port.name for port in self.inputs if not port.is_measured]


class Wiring:
    """Builds a graph step by step. An argument is the name of a value, or the numbers of a constant."""

    def __init__(self) -> None:
        self._nodes: list[list[str]] = []
        self._weights: dict[str, np.ndarray] = {}

    def apply(self, operation: str, *arguments: str | Sequence[float] | np.ndarray) -> str:
        self._nodes.append([f"v{len(self._nodes) + 1}", operation, *map(self._name, arguments)])
        return self._nodes[-1][0]

    def take(self, value: str, columns: Sequence[int]) -> str:
        return self.apply("take", value, np.array(columns, np.int64))

    def clip(self, value: str, low: Sequence[float] | np.ndarray, high: Sequence[float] | np.ndarray) -> str:
        return self.apply("min", self.apply("max", value, low), high)

    def embed(self, graph: Graph, value: str) -> str:
        """Apply another graph, less any nodes that its result does not need, of which a C compiler would warn."""
        needed = {graph.nodes[-1][0]}
        for result, _, *arguments in reversed(graph.nodes):
            needed.update(arguments if result in needed else ())
        names = {"input": value} | {name: self._name(array) for name, array in graph.weights.items() if name in needed}
        for result, operation, *arguments in graph.nodes:
            if result in needed:
                names[result] = self.apply(operation, *(names[name] for name in arguments))
        return names[result]

    def graph(self) -> Graph:
        return Graph(self._nodes, self._weights)

    def _name(self, argument: str | Sequence[float] | np.ndarray) -> str:
        if isinstance(argument, str):
            return argument
        name = f"w{len(self._weights) + 1}"
        self._weights[name] = argument if isinstance(argument, np.ndarray) else np.array(argument, float)
        return name

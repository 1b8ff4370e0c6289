"""A controller as a graph: the form in which it is exported, and in which a prior is stored without code."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pycosim.control.controller import Controller, LinearController
from pycosim.control.python import PythonController
from pycosim.errors import InputError
from pycosim.networks.builder import GraphBuilder, Value
from pycosim.networks.graph import Graph
from pycosim.vehicles.ports import scale_of


@dataclass(frozen=True)
class GraphController:
    """[commands, next memory] = graph([readings, memory])."""

    period: float
    signals: tuple[str, ...]
    commands: tuple[str, ...]
    graph: Graph
    memory_size: int = 0

    def act(self, readings: np.ndarray, memory: np.ndarray) -> np.ndarray:
        results = self.graph(np.concatenate([readings, memory], axis=1))
        memory[:] = results[:, len(self.commands) :]
        return results[:, : len(self.commands)]

    def as_graph(self) -> "GraphController":
        return self

    def wire(self, known: Value, readings: Sequence[int], memory: Sequence[int]) -> list[Value]:
        """Act on these columns of another graph's value. Give the commands, and then any next memory."""
        results = known.builder.embed(self.graph, known.take([*readings, *memory]))
        return split(results, len(self.commands), self.memory_size)


def split(value: Value, first: int, rest: int) -> list[Value]:
    return [value.take(range(first)), value.take(range(first, first + rest))] if rest else [value]


def as_graph(controller: Controller) -> GraphController:
    """Any controller that has a method `as_graph`, a linear one, or a Python law that is a plain formula."""
    if hasattr(controller, "as_graph"):
        return controller.as_graph()
    if isinstance(controller, LinearController):
        return _linear(controller)
    if isinstance(controller, PythonController):
        return _traced(controller)
    raise InputError("A controller that is an FMU cannot be exported, alone or as a prior. Hand on the FMU itself.")


def responses(controller: Controller, steps: int, signals: Sequence[str] = ()) -> np.ndarray:
    """Its commands for fixed random readings of `signals`, by default its own. Equal controllers give equal ones."""
    fresh, signals, cars = copy.copy(controller), signals or controller.signals, 4
    readings = np.random.default_rng(0).standard_normal((steps, cars, len(signals))) * [*map(scale_of, signals)]
    own, memory = [signals.index(name) for name in fresh.signals], np.zeros((cars, fresh.memory_size))
    return np.array(
        [fresh.act(np.abs(rows[:, own]) if k % 2 else rows[:, own], memory) for k, rows in enumerate(readings)]
    )


def _linear(law: LinearController) -> GraphController:
    builder = GraphBuilder()
    if not law.matrix.size:
        return GraphController(law.period, (), law.commands, builder.graph(law.offset.clip(-law.bounds, law.bounds)))
    results = builder.apply("linear", builder.input, law.matrix, law.offset)
    commands, *kept = split(results, len(law.commands), law.memory_size)
    if np.isfinite(law.bounds).any():
        commands = commands.clip(-law.bounds, law.bounds)
    return GraphController(law.period, law.signals, law.commands, builder.graph(commands, *kept), law.memory_size)


def _traced(controller: PythonController) -> GraphController:
    """Run the law on a graph's values, and then check that the graph does what the law does."""
    builder, reason = GraphBuilder(), "it keeps a state"
    signals = _TracedSignals(builder, controller.signals)
    try:
        if not hasattr(controller.law, "reset"):
            answer = copy.deepcopy(controller.law)(signals)
            graph = builder.graph(*(answer[name] for name in controller.commands))
            traced = GraphController(controller.period, tuple(signals.read), controller.commands, graph)
            if np.allclose(responses(traced, 1000, controller.signals), responses(controller, 1000), 1e-9, 1e-9):
                return traced
    except Exception as error:  # A user's code may raise anything when it is given no arrays.
        reason = f"it uses more than a graph has ({str(error).splitlines()[0][:120]})"
    raise InputError(
        f"The controller '{controller.name}' cannot be exported, because {reason}. Write it as a formula "
        "with arithmetic, comparisons, and NumPy's abs, sign, sqrt, exp, log, tanh, minimum, maximum, clip and where."
    )


class _TracedSignals(Mapping[str, Value]):
    """Each signal becomes an input of the graph when it is first read."""

    def __init__(self, builder: GraphBuilder, names: Sequence[str]) -> None:
        self._builder, self._names, self.read = builder, dict[str, Any].fromkeys(names), dict[str, Value]()

    def __getitem__(self, name: str) -> Value:
        if name not in self._names:
            raise KeyError(name)
        if name not in self.read:
            self.read[name] = self._builder.input.take([len(self.read)])
        return self.read[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

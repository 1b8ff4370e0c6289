"""A network as a list of operations and their weights. It is data, so loading one runs no code."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pycosim.errors import InputError, check_known
from pycosim.networks.operations import BINARY, OPERATIONS

if TYPE_CHECKING:
    from pycosim.networks.program import Program


@dataclass(frozen=True)
class Graph:
    """Each node is `[result, operation, *arguments]`. An argument names `input`, a weight or an earlier result."""

    nodes: Sequence[Sequence[str]]
    weights: Mapping[str, np.ndarray]

    def __post_init__(self) -> None:
        known = dict.fromkeys(["input", *self.weights])
        for result, operation, *arguments in self.nodes:
            check_known("network operation", operation, OPERATIONS)
            for argument in arguments:
                check_known("network value", argument, known)
            if result in known:
                raise InputError(f"The network defines {result} twice.")
            known[result] = None

    def widths(self, inputs: int) -> dict[str, int]:
        """The width of each value. Shapes that do not fit are refused, since compiled code checks no index."""
        widths = {"input": inputs} | {name: len(array) for name, array in self.weights.items() if array.ndim == 1}
        for result, operation, *arguments in self.nodes:
            tables = [self.weights[name] for name in arguments[1:]] if operation in ("linear", "take") else []
            given = [widths[name] for name in arguments[: len(arguments) - len(tables)]]
            if operation == "linear":
                width = len(tables[0])
                fits = [table.shape for table in tables] == [(width, given[0]), (width,)][: len(tables)]
            elif operation == "take":
                width, fits = len(tables[0]), tables[0].ndim == 1 and set(tables[0].tolist()) <= set(range(given[0]))
            elif operation == "join":
                width, fits = sum(given), True
            else:
                width = max(given)
                fits = len(given) == 1 + (operation in BINARY) and set(given) <= {1, width}
            if not (fits and width):
                raise ValueError(f"the arguments of {result} do not fit a {operation}")
            widths[result] = width
        return widths

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """The last node's result, with a row for each row of inputs."""
        return self.program(inputs.shape[1])(inputs)

    def program(self, inputs: int) -> "Program":
        if inputs not in self._programs:
            from pycosim.networks.program import Program

            self._programs[inputs] = Program.of(self.nodes, self.weights, self.widths(inputs))
        return self._programs[inputs]

    def reload_layers(self) -> None:
        """Take up changes that were made in place to linear layers' weights. That is far quicker than a new graph."""
        for program in self._programs.values():
            program.reload_layers(self.weights)

    @functools.cached_property
    def _programs(self) -> dict[int, "Program"]:
        return {}

    def __reduce__(self) -> tuple:
        return Graph, (self.nodes, self.weights)

"""A network as a list of operations and their weights. It is data, so loading one runs no code."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pycosim.errors import check_known

OPERATIONS: dict[str, Callable[..., np.ndarray]] = {
    "linear": lambda x, weight, bias=0: x @ weight.T + bias,
    "tanh": np.tanh,
    "relu": lambda x: np.maximum(x, 0),
    "add": np.add,
}


@dataclass(frozen=True)
class Graph:
    """Each node is `[result, operation, *arguments]`. An argument names `input`, a weight or an earlier result."""

    nodes: Sequence[Sequence[str]]
    weights: Mapping[str, np.ndarray]

    def __post_init__(self) -> None:
        known = ["input", *self.weights]
        for result, operation, *arguments in self.nodes:
            check_known("network operation", operation, OPERATIONS)
            for argument in arguments:
                check_known("network value", argument, known)
            known.append(result)

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """The last node's result, with a row for each row of inputs."""
        values = {"input": inputs.astype(np.float32), **self.weights}
        for result, operation, *arguments in self.nodes:
            values[result] = OPERATIONS[operation](*[values[name] for name in arguments])
        return values[result]

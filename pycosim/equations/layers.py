"""A network's layers in a graph. A wide one is a single node that compiles to loops, with a node for each row."""

import hashlib
from collections.abc import Callable, Sequence

import numpy as np

from pycosim.equations.graph import ZERO, Node, apply, constant, maximum, tanh

ACTIVATIONS: dict[str, Callable[[Node], Node]] = {"": lambda x: x, "tanh": tanh, "relu": lambda x: maximum(x, 0)}
_NARROWEST_LOOP = 16
_PARTIAL_SUMS = 4  # A processor works on several at once.


class DenseLayer:
    """Layers with the same numbers are equal, so that their nodes are shared."""

    def __init__(self, weights: np.ndarray, bias: np.ndarray, activation: str) -> None:
        self.weights, self.bias, self.activation = np.array(weights, float), np.array(bias, float), activation
        self._name = activation + hashlib.sha256(self.weights.tobytes() + self.bias.tobytes()).hexdigest()[:32]

    def __repr__(self) -> str:
        return self._name

    def __hash__(self) -> int:
        return hash(self._name)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DenseLayer) and (self._name, len(self.bias)) == (other._name, len(other.bias))


def dense(
    weights: np.ndarray, inputs: Sequence[Node], bias: np.ndarray | None = None, activation: str = ""
) -> list[Node]:
    """activation(weights @ inputs + bias)"""
    bias = np.zeros(len(weights)) if bias is None else bias
    if len(weights) < _NARROWEST_LOOP:
        return [ACTIVATIONS[activation](_dot(row, inputs, start)) for row, start in zip(weights, bias, strict=True)]
    layer = apply("dense", *inputs, value=DenseLayer(weights, bias, activation))
    return [apply("row", layer, value=k) for k in range(len(weights))]


def _dot(weights: np.ndarray, inputs: Sequence[Node], start: float) -> Node:
    terms = [(x, weight) for x, weight in zip(inputs, weights.tolist(), strict=True) if weight and x is not ZERO]
    sums = [constant(start), *[ZERO] * min(len(terms) // 8, _PARTIAL_SUMS - 1)]
    for k, (x, weight) in enumerate(terms):
        before = sums[k % len(sums)]
        sums[k % len(sums)] = x * weight if before is ZERO else apply("multiply_add", x, weight, before)
    return sum(sums, ZERO)

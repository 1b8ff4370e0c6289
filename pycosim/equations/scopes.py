"""What the variables hold along one path through some statements, and the merging of such paths."""

import copy
import functools
import operator
from collections.abc import Callable, Hashable, Sequence
from typing import Self

from pycosim.equations.graph import ONE, Node
from pycosim.equations.values import Value, chosen, indexed, with_elements

# The parts of a name, each with the values of its subscripts.
Parts = Sequence[tuple[str, Sequence[Value]]]


class Scope:
    """A function's variables. Their values are shared among paths, so none is ever changed in place."""

    def __init__(self) -> None:
        self.values: dict[Hashable, Value] = {}
        self.indices: dict[str, Value] = {}  # Of the loops around.
        self.conditions: tuple[Node, ...] = ()  # All hold on this path.
        self.stopped = ""  # By break or by return.

    def knows(self, parts: Parts) -> bool:
        return parts[0][0] in self.values

    def read(self, parts: Parts, index: Callable[[Value, Sequence[Value]], Value]) -> Value:
        return functools.reduce(lambda value, part: index(value[part[0]], part[1]), parts, self.values)

    def write(self, parts: Parts, value: Value) -> None:
        self.values = _replaced(self.values, parts, value)

    def where(self, condition: Node) -> Self:
        """A copy for the part of this path on which a condition holds."""
        branch = copy.copy(self)
        branch.values = dict(self.values)
        branch.conditions += () if condition.is_constant else (condition,)
        return branch


def _replaced(record: dict, parts: Parts, value: Value) -> dict:
    (name, subscripts), *rest = parts
    if rest:
        value = _replaced(indexed(record[name], subscripts), rest, value)
    return record | {name: with_elements(record.get(name), subscripts, value)}  # type: ignore[arg-type]


def conjunction(conditions: Sequence[Node]) -> Node:
    return functools.reduce(operator.and_, conditions, ONE)


def merged(paths: Sequence[Scope]) -> Scope:
    """One path for several that exclude one another. Two sides of one condition merge first, into a plain select."""
    stack: list[Scope] = []
    for path in paths:
        while stack and _are_two_sides(stack[-1], path):
            path = _merged_pair(stack.pop(), path)
        stack.append(path)
    return functools.reduce(lambda later, earlier: _merged_pair(earlier, later), reversed(stack))


def _are_two_sides(a: Scope, b: Scope) -> bool:
    if not (a.conditions and b.conditions) or a.conditions[:-1] != b.conditions[:-1]:
        return False
    return ~a.conditions[-1] is b.conditions[-1] or ~b.conditions[-1] is a.conditions[-1]


def _merged_pair(a: Scope, b: Scope) -> Scope:
    shared = next(k for k, (x, y) in enumerate(zip((*a.conditions, 0), (*b.conditions, 1), strict=False)) if x is not y)
    in_a, in_b = conjunction(a.conditions[shared:]), conjunction(b.conditions[shared:])
    both = copy.copy(a)
    both.conditions = a.conditions[:shared] + (() if _are_two_sides(a, b) else (in_a | in_b,))
    both.values = b.values | a.values | {k: chosen(in_a, v, b.values[k]) for k, v in a.values.items() if k in b.values}
    return both

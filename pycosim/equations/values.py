"""Modelica's values while they are still symbolic, and its built-in operators and functions.

A number is a node, an array is a NumPy array of objects, a record is a dict and a string is a `Text`.
"""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from pycosim.equations import graph
from pycosim.equations.graph import NAN, ONE, ZERO, Node, constant, equal, floor, select
from pycosim.equations.syntax import Untranslatable

MAX_ELEMENTS = 100_000
Value: TypeAlias = Any


@dataclass(frozen=True)
class Text:
    """Pieces of text, and numbers with the count of digits to show."""

    parts: tuple[str | tuple[Node, int], ...] = ("...",)

    def __add__(self, other: "Text") -> "Text":
        check_size([len(self.parts) + len(other.parts)])
        return Text(self.parts + other.parts)


def check_size(shape: Sequence[int]) -> Sequence[int]:
    if math.prod(max(size, 1) for size in shape) > MAX_ELEMENTS:
        raise Untranslatable(f"an array in it has over {MAX_ELEMENTS:,} elements")
    return shape


def whole(value: Value) -> int:
    if not (isinstance(value, Node) and value.is_constant and value.value % 1 == 0):
        raise Untranslatable("a size, a range or an assigned element in it is not known in advance")
    return int(value.value)


def array(items: Sequence[Value]) -> np.ndarray:
    check_size([sum(map(np.size, items))])
    return np.array(items, object)


def filled(value: Value, *sizes: Node) -> Value:
    return np.full(check_size([*map(whole, sizes), *np.shape(value)]), value, object) if sizes else value


def span(first: Node, *rest: Node) -> np.ndarray:
    step, last = rest if len(rest) > 1 else (ONE, *rest)
    count = check_size([whole(floor((last - first) / step + 1 + 1e-12))])[0]
    return array([first + k * step for k in range(count)])


def mapped(function: Callable[..., Value], *values: Value) -> Value:
    """Apply a function to the matching elements and fields of values. A scalar matches every element."""
    if len({value.shape for value in values if isinstance(value, np.ndarray)}) > 1:
        raise Untranslatable("the sizes of its arrays differ")
    if any(isinstance(value, np.ndarray) for value in values):
        return np.frompyfunc(functools.partial(mapped, function), len(values), 1)(*values)
    if isinstance(values[0], dict):
        return {name: mapped(function, *(value[name] for value in values)) for name in values[0]}
    return function(*values)


def chosen(condition: Node, yes: Value, no: Value) -> Value:
    def choose(a: Value, b: Value) -> Value:
        return (a if a == b else Text()) if isinstance(a, Text) else select(condition, a, b)

    return yes if yes is no else mapped(choose, yes, no)


def indexed(value: Value, subscripts: Sequence[Value]) -> Value:
    """None stands for a whole dimension."""
    if not subscripts:
        return value
    if np.ndim(value) < len(subscripts):
        raise Untranslatable("it has more subscripts than dimensions")
    first, *rest = subscripts
    if isinstance(first, Node):
        return _by_cases(first, lambda position: _element(value, position, rest))
    return array([indexed(value, [k, *rest]) for k in (span(ONE, constant(len(value))) if first is None else first)])


def _element(rows: np.ndarray, position: Node, subscripts: Sequence[Value]) -> Value:
    """NaN outside the array."""
    if is_within(position, len(rows)):
        return indexed(rows[int(position.value) - 1], subscripts)
    found = mapped(lambda _: NAN, indexed(rows[0], subscripts))
    for k in range(0 if position.is_constant else len(rows)):
        found = chosen(equal(position, k + 1), indexed(rows[k], subscripts), found)
    return found


def is_within(index: Value, size: int) -> bool:
    """Whether it is known to be."""
    return isinstance(index, Node) and index.is_constant and index.value % 1 == 0 and 1 <= index.value <= size


def is_outside(index: Node, size: int) -> Node:
    return _by_cases(index, lambda position: (position < 1) | (position > size))


def _by_cases(index: Node, at: Callable[[Node], Value]) -> Value:
    """A search leaves its index as selects among constants. The same selects then choose among the results."""
    root, steps = index, []
    while root.op != "select" and len(varying := [arg for arg in root.args if not arg.is_constant]) == 1:
        steps.append(root)
        root = varying[0]
    cases: dict[Node, Value] = {}
    stack = [root]
    while stack:
        node = position = stack.pop()
        if node.op != "select":
            for step in reversed(steps):
                position = graph.rebuilt(step, [arg if arg.is_constant else position for arg in step.args])
            cases[node] = at(position)
        elif missing := [branch for branch in node.args[1:] if branch not in cases]:
            stack += [node, *missing]
        else:
            cases[node] = chosen(node.args[0], cases[node.args[1]], cases[node.args[2]])
    return cases[root]


def with_elements(whole_array: np.ndarray, subscripts: Sequence[Value], value: Value) -> Value:
    """A copy of an array with some elements replaced."""
    if not subscripts:
        return value
    first, *rest = subscripts
    copy = whole_array.copy()
    rows = span(ONE, constant(len(copy))) if first is None else first
    for row, item in [(rows, value)] if isinstance(rows, Node) else zip(rows, value, strict=True):
        if not 1 <= whole(row) <= len(copy):
            raise Untranslatable("it assigns to an element that does not exist")
        copy[whole(row) - 1] = with_elements(copy[whole(row) - 1], rest, item)
    return copy


def _power(base: Node, exponent: Node) -> Node:
    """OpenModelica takes odd roots of negative numbers."""
    is_odd_root = (abs(exponent) < 0.5) & (abs(exponent) > 1e-9) & (abs(_mod(1 / exponent, constant(2)) - 1) < 1e-10)
    return select(is_odd_root, graph.sign(base), 1) * select(is_odd_root, abs(base), base) ** exponent


def _product(a: Value, b: Value) -> Value:
    if not (np.ndim(a) and np.ndim(b)):
        return mapped(operator.mul, a, b)
    check_size([*a.shape, *b.shape[1:]])
    return mapped(constant, a @ b)


def _scalar(function: Callable[..., Node]) -> Callable[..., Node]:
    def checked(*args: Value) -> Node:
        if not all(isinstance(arg, Node) for arg in args):
            raise Untranslatable("it compares strings, or raises a matrix to a power")
        return function(*args)

    return checked


def _reduction(function: Callable[[Node, Node], Node], *empty: Node) -> Callable[..., Node]:
    return lambda *args: functools.reduce(function, [item for arg in args for item in np.ravel(arg)], *empty)


def _div(a: Node, b: Node) -> Node:
    return graph.sign(a / b) * floor(abs(a / b))


def _mod(a: Node, b: Node) -> Node:
    return a - floor(a / b) * b


def _string(value: Value, *options: Value) -> Text:
    digits = min(max(whole(options[0]), 1), 17) if len(options) == 3 else 6
    return value if isinstance(value, Text) else Text(((value, digits),))


def _size(value: np.ndarray, *axis: Node) -> Value:
    return indexed(array(list(map(constant, value.shape))), axis)


def _each(functions: dict[str, Callable[..., Node]]) -> dict[str, Callable[..., Value]]:
    return {name: functools.partial(mapped, function) for name, function in functions.items()}


OPERATORS: dict[str, Callable[[Value, Value], Value]] = {
    **_each({"+": operator.add, ".+": operator.add, "-": operator.sub, ".-": operator.sub, ".*": operator.mul}),
    **_each({"/": operator.truediv, "./": operator.truediv, ".^": _power, "and": operator.and_, "or": operator.or_}),
    "*": _product,
    "^": _scalar(_power),
    **{"<": _scalar(operator.lt), "<=": _scalar(operator.le), ">": _scalar(operator.gt), ">=": _scalar(operator.ge)},
    **{"==": _scalar(equal), "<>": _scalar(lambda a, b: ~equal(a, b))},
}
PREFIX_OPERATORS = _each({"-": operator.neg, "+": lambda x: x, "not": operator.invert})
# Where one of these makes events, OpenModelica adds the event's number to this many arguments.
STEP_FUNCTIONS = {"floor": 1, "ceil": 1, "integer": 1, "div": 2, "mod": 2, "rem": 2}
_ELEMENTARY = (
    "sign",
    "sqrt",
    "exp",
    "log",
    "sin",
    "cos",
    "tan",
    "asin",
    "acos",
    "atan",
    "atan2",
    "sinh",
    "cosh",
    "tanh",
)
FUNCTIONS: dict[str, Callable[..., Value]] = {
    **_each({name: getattr(graph, name) for name in _ELEMENTARY}),
    **_each({"abs": abs, "log10": lambda x: graph.log(x) * (1 / math.log(10)), "Integer": lambda x: x}),
    **_each({"floor": floor, "integer": floor, "ceil": lambda x: -floor(-x)}),
    **_each({"div": _div, "mod": _mod, "rem": lambda a, b: a - _div(a, b) * b}),
    **_each({"semiLinear": lambda x, above, below: select(x >= 0, above, below) * x}),
    "min": _reduction(graph.minimum),
    "max": _reduction(graph.maximum),
    "$OMC$PositiveMax": graph.maximum,
    "sum": _reduction(operator.add, ZERO),
    "product": _reduction(operator.mul, ONE),
    "homotopy": lambda actual, simplified: actual,
    "initial": lambda: ZERO,
    "String": _string,
    "size": _size,
    "fill": filled,
    "zeros": functools.partial(filled, ZERO),
    "ones": functools.partial(filled, ONE),
    "array": lambda items: items,
    "vector": np.ravel,
    "scalar": lambda x: x.item(),
    "transpose": lambda x: x.swapaxes(0, 1),
    "cat": lambda axis, *arrays: np.concatenate(arrays, whole(axis) - 1),
    "promote": lambda x, count: np.reshape(x, np.shape(x) + (1,) * min(whole(count) - np.ndim(x), 8)),
}

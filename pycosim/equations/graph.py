"""Expressions of scalars, as a graph in which equal expressions are one node.

Every value is a double. A comparison gives 1 or 0, and NaN if either side is NaN. A `select` gives NaN if its
condition is, and ignores the branch that it does not take.
"""

import math
import weakref
import zlib
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

Operand: TypeAlias = "Node | float"

COMPARISONS = ("less", "less_equal", "equal")
_COMMUTATIVE = ("add", "multiply", "equal", "minimum", "maximum")
# An operation that bears the name of a NumPy function does what that function does.
_FOLDED = {
    name: np.errstate(all="ignore")(getattr(np, name))
    for names in (
        (*COMPARISONS, "add", "subtract", "multiply", "divide", "negative", "absolute", "minimum", "maximum"),
        ("floor", "sqrt", "power", "exp", "log", "sin", "cos", "tanh", "sinh", "cosh", "arctan2", "copysign"),
    )
    for name in names
}
_LARGEST_MULTIPLIED_POWER = 32


class Node:
    """An operation on other nodes. `==` asks whether two are the same expression; `equal` makes a comparison."""

    __slots__ = ("__weakref__", "args", "is_boolean", "is_constant", "key", "op", "value")

    def __init__(self, op: str, args: tuple["Node", ...], value: Any) -> None:
        self.op, self.args, self.value = op, args, value
        # The same in every process, and so is the code that follows from it.
        self.key: int = hash((zlib.crc32(f"{op} {value}".encode()), *(arg.key for arg in args)))
        self.is_constant = op == "constant"
        self.is_boolean: bool = (
            op in (*COMPARISONS, "test")
            or (op == "constant" and value in (0, 1))
            or (op in ("select", "blend") and args[1].is_boolean and args[2].is_boolean)
        )

    def __repr__(self) -> str:
        return f"{self.op}(...)" if self.args else str(self.value)

    def __bool__(self) -> bool:
        raise TypeError("A node has no truth value yet. Use select.")

    def __add__(self, other: Operand) -> "Node":
        return apply("add", self, other)

    def __sub__(self, other: Operand) -> "Node":
        return apply("subtract", self, other)

    def __rsub__(self, other: float) -> "Node":
        return apply("subtract", other, self)

    def __mul__(self, other: Operand) -> "Node":
        return apply("multiply", self, other)

    def __truediv__(self, other: Operand) -> "Node":
        return apply("divide", self, other)

    def __rtruediv__(self, other: float) -> "Node":
        return apply("divide", other, self)

    def __pow__(self, other: Operand) -> "Node":
        return apply("power", self, other)

    def __rpow__(self, other: float) -> "Node":
        return apply("power", other, self)

    def __neg__(self) -> "Node":
        return apply("negative", self)

    def __abs__(self) -> "Node":
        return apply("absolute", self)

    def __lt__(self, other: Operand) -> "Node":
        return apply("less", self, other)

    def __le__(self, other: Operand) -> "Node":
        return apply("less_equal", self, other)

    def __gt__(self, other: Operand) -> "Node":
        return apply("less", other, self)

    def __ge__(self, other: Operand) -> "Node":
        return apply("less_equal", other, self)

    def __and__(self, other: Operand) -> "Node":
        return select(self, other, 0)

    def __or__(self, other: Operand) -> "Node":
        return select(self, 1, other)

    def __invert__(self) -> "Node":
        return select(self, 0, 1)

    __radd__, __rmul__ = __add__, __mul__


_living: weakref.WeakValueDictionary[tuple, Node] = weakref.WeakValueDictionary()


def _interned(op: str, args: tuple[Node, ...], value: Any) -> Node:
    identity = (op, value.hex() if op == "constant" else value, *map(id, args))
    node = _living.get(identity)
    return _living.setdefault(identity, Node(op, args, value)) if node is None else node


def constant(value: Operand) -> Node:
    return value if isinstance(value, Node) else _interned("constant", (), float(value))


ZERO, ONE, NAN = constant(0), constant(1), constant(math.nan)


def symbol(name: str) -> Node:
    """The same name always gives the same symbol."""
    return _interned("symbol", (), name)


class FiniteName(str):
    """The name of a symbol that is never NaN, so that comparisons with it need not check."""


def unique_symbol(name: str) -> Node:
    """A symbol that differs from all others, whatever their names."""
    return Node("symbol", (), name)


def apply(op: str, *operands: Operand, value: Any = None) -> Node:
    """The node of an operation, or a simpler one with the same value."""
    args = tuple(map(constant, operands))
    if op in _FOLDED and args[0].is_constant and args[-1].is_constant:
        return NAN if NAN in args else constant(_FOLDED[op](*[arg.value for arg in args]))
    if op in _COMMUTATIVE and (args[0].is_constant, args[0].key) > (args[1].is_constant, args[1].key):
        args = args[::-1]
    simpler = _simplified(op, args)
    return _interned(op, args, value) if simpler is None else simpler


def _simplified(op: str, args: tuple[Node, ...]) -> Node | None:
    a, b = args[0], args[-1]
    if op in ("select", "blend"):
        return _simplified_choice(op, *args)
    if (op in ("add", "subtract") and b is ZERO) or (op in ("multiply", "divide") and b is ONE):
        return a
    if (op in ("minimum", "maximum") and a is b) or (op == "exact" and a.is_constant):
        return a
    if op == "subtract" and a is ZERO:
        return -b
    if op in ("add", "subtract") and b.op == "negative":
        return a - b.args[0] if op == "add" else a + b.args[0]
    if op == "add" and a.op == "negative":
        return b - a.args[0]
    if op == "multiply" and b.is_constant and b.value == -1:
        return -a
    if op in ("multiply", "divide") and a.op == "negative":
        return -apply(op, a.args[0], b)
    if op in ("multiply", "divide") and b.op == "negative":
        return -apply(op, a, b.args[0])
    if op in ("negative", "absolute") and a.op == "negative":
        return a.args[0] if op == "negative" else abs(a.args[0])
    if op == "power" and b.is_constant and abs(b.value) <= _LARGEST_MULTIPLIED_POWER and 2 * b.value % 1 == 0:
        return _multiplied_power(a, b.value)
    return None


def _simplified_choice(op: str, condition: Node, yes: Node, no: Node) -> Node | None:
    if condition.is_constant:
        return NAN if condition is NAN else yes if condition.value else no
    if yes is no:
        return yes
    if condition.is_boolean and (yes, no) == (ONE, ZERO):
        return condition
    if condition.op == op and condition.args[1:] == (ZERO, ONE):
        return apply(op, condition.args[0], no, yes)
    return None


def _multiplied_power(base: Node, exponent: float) -> Node:
    if exponent < 0:
        return 1 / _multiplied_power(base, -exponent)
    if exponent % 1:
        return _multiplied_power(base, exponent - 0.5) * sqrt(base)
    if exponent == 0:
        return ONE
    half = _multiplied_power(base, exponent // 2)
    return half * half * (base if exponent % 2 else ONE)


def _function(op: str) -> Callable[..., Node]:
    return lambda *operands: apply(op, *operands)


select, equal, minimum, maximum, floor = map(_function, ("select", "equal", "minimum", "maximum", "floor"))
sqrt, exp, log, sin, cos, atan2 = map(_function, ("sqrt", "exp", "log", "sin", "cos", "arctan2"))
sinh, cosh, tanh = map(_function, ("sinh", "cosh", "tanh"))


def exact(x: Operand) -> Node:
    """The same value, with a note that its sign matters, so that `hoist` leaves its rounding alone."""
    return apply("exact", x)


def gate(switch: Operand, x: Operand) -> Node:
    """Zero where the switch is zero, whatever x is there, and otherwise x."""
    switch = constant(switch)
    return (constant(x) if switch.value else ZERO) if switch.is_constant else apply("gate", switch, x)


def sign(x: Node) -> Node:
    return select(x > 0, 1, select(x < 0, -1, 0))


def tan(x: Node) -> Node:
    return sin(x) / cos(x)


def atan(x: Node) -> Node:
    return atan2(x, 1)


def asin(x: Node) -> Node:
    return atan2(x, sqrt((1 - x) * (1 + x)))


def acos(x: Node) -> Node:
    return atan2(sqrt((1 - x) * (1 + x)), x)


def ordered(nodes: Iterable[Node], known: Container[Node] = ()) -> list[Node]:
    """The nodes and all that they use, each after its arguments. The search stops at known ones."""
    order, seen = [], set()
    stack = [(node, False) for node in nodes][::-1]
    while stack:
        node, is_ready = stack.pop()
        if is_ready:
            order.append(node)
        elif node not in seen and node not in known:
            seen.add(node)
            stack.append((node, True))
            stack.extend((arg, False) for arg in reversed(node.args))
    return order


def symbols(nodes: Iterable[Node]) -> list[Node]:
    return [node for node in ordered(nodes) if node.op == "symbol"]


def dependents(order: Iterable[Node], sources: Iterable[Node]) -> set[Node]:
    """The sources, and those of the ordered nodes that depend on any of them."""
    found = set(sources)
    for node in order:
        if not found.isdisjoint(node.args):
            found.add(node)
    return found


def rebuilt(node: Node, args: Sequence[Node]) -> Node:
    """The same operation on other arguments."""
    return node if tuple(args) == node.args else apply(node.op, *args, value=node.value)


def substitute(nodes: Sequence[Node], replacements: Mapping[Node, Operand]) -> list[Node]:
    new = {old: constant(replacement) for old, replacement in replacements.items()}
    for node in ordered(nodes, new):
        new[node] = rebuilt(node, [new[arg] for arg in node.args])
    return [new[node] for node in nodes]


def hoist(nodes: Sequence[Node], is_constant: Callable[[Node], bool]) -> tuple[list[Node], dict[Node, Node]]:
    """Replace each largest expression of constant symbols by a new symbol, and division by one by multiplication.

    Returns the new nodes, and each new symbol's expression. A constant symbol that is used directly stays as it is.
    """
    order = ordered(nodes)
    varying = dependents(order, (node for node in order if node.op == "symbol" and not is_constant(node)))
    delicate = _delicate(order, varying)
    hoisted: dict[Node, Node] = {}
    new: dict[Node, Node] = {}

    def replaced(node: Node) -> Node:
        if node not in new:
            new[node] = unique_symbol(f"hoisted {len(hoisted)}") if node.args else node
            if node.args:
                hoisted[new[node]] = node
        return new[node]

    for node in filter(varying.__contains__, order):
        if node.op == "divide" and node.args[1] not in varying and node not in delicate:
            new[node] = new[node.args[0]] * replaced(1 / node.args[1])
        else:
            new[node] = rebuilt(node, [replaced(arg) for arg in node.args])
    return [replaced(node) for node in nodes], hoisted


def _delicate(order: Sequence[Node], varying: Container[Node]) -> set[Node]:
    """The nodes whose last bit may decide something: p * (1 / p) can be under 1, and sqrt(x / p - 1) then NaN."""
    found: set[Node] = set()
    for node in reversed(order):
        has_bound = not all(arg in varying for arg in node.args)
        decides = node.op in ("exact", "floor", "sqrt", "log", "power") or (node.op in COMPARISONS and has_bound)
        passes_on = node.op in ("multiply", "negative", "absolute", "select")
        if decides or (node in found and (passes_on or (node.op in ("add", "subtract") and has_bound))):
            found.update(node.args)
    return found

"""Reverse derivatives of a graph, as more nodes of the graph."""

from collections.abc import Callable, Sequence

from pycosim.equations import graph
from pycosim.equations.graph import ZERO, Node, Operand, constant, dependents, gate, ordered, select
from pycosim.equations.layers import dense

# From a node's value and its arguments, its slope in each argument. An infinite slope at zero counts as none.
_SLOPES: dict[str, Callable[..., tuple[Operand, ...]]] = {
    "add": lambda y, a, b: (1, 1),
    "subtract": lambda y, a, b: (1, -1),
    "multiply": lambda y, a, b: (b, a),
    "divide": lambda y, a, b: (1 / b, -y * (1 / b)),
    "multiply_add": lambda y, a, b, c: (b, a, 1),
    "negative": lambda y, a: (-1,),
    "exact": lambda y, a: (1,),
    "absolute": lambda y, a: (graph.sign(a),),
    "sqrt": lambda y, a: (gate(y, 0.5 / y),),
    "power": lambda y, a, b: (select((b < 1) & graph.equal(a, 0), 0, b * a ** (b - 1)), gate(y, y * graph.log(abs(a)))),
    "exp": lambda y, a: (y,),
    "log": lambda y, a: (1 / a,),
    "sin": lambda y, a: (graph.cos(a),),
    "cos": lambda y, a: (-graph.sin(a),),
    "sinh": lambda y, a: (graph.cosh(a),),
    "cosh": lambda y, a: (graph.sinh(a),),
    "tanh": lambda y, a: (1 - y * y,),
    "arctan2": lambda y, a, b: (gate(b, b / (a * a + b * b)), -gate(a, a / (a * a + b * b))),
}
_CHOICES = ("select", "gate", "minimum", "maximum")
_STEPS = (*graph.COMPARISONS, "floor")


def reverse(outputs: Sequence[Node], adjoints: Sequence[Operand], wrt: Sequence[Node]) -> list[Node]:
    """For each node of `wrt`, the sum of each output's derivative in it times that output's adjoint."""
    order = ordered(outputs, known=set(wrt))
    active = dependents(order, wrt)
    totals: dict[Node, Node] = {}
    # These may lie in a branch that is not taken, where their adjoint is zero and their slopes may be NaN.
    optional: set[Node] = set()
    rows: dict[Node, dict[int, Node]] = {}  # For each dense layer, its rows' adjoints before the activation.
    for output, adjoint in zip(outputs, adjoints, strict=True):
        totals[output] = totals.get(output, ZERO) + adjoint
    for node in reversed(order):
        total = totals.get(node, ZERO)
        if (total is ZERO and node not in rows) or node not in active or node.op in _STEPS:
            continue
        if node in optional or node.op in _CHOICES:
            optional.update(node.args)
        if node.op == "row":
            rows.setdefault(node.args[0], {})[node.value] = _before_activation(node, total)
            continue
        if node.op == "dense":
            weights = node.value.weights
            shares = dense(weights.T, [rows[node].get(k, ZERO) for k in range(len(weights))])
        else:
            shares = _chosen(node, total) if node.op in _CHOICES else _scaled(node, total, node in optional)
        for arg, share in zip(node.args, shares, strict=True):
            totals[arg] = totals.get(arg, ZERO) + share
    return [totals.get(node, ZERO) for node in wrt]


def _scaled(node: Node, total: Node, is_optional: bool) -> list[Node]:
    slopes = map(constant, _SLOPES[node.op](node, *node.args))
    return [gate(total, total * slope) if is_optional and not slope.is_constant else total * slope for slope in slopes]


def _before_activation(row: Node, total: Node) -> Node:
    activation = row.args[0].value.activation
    if activation == "relu":
        return gate(row, total)
    return gate(total, total * (1 - row * row)) if activation == "tanh" else total


def _chosen(node: Node, total: Node) -> list[Node]:
    a, b = node.args[:2]
    if node.op == "gate":
        return [ZERO, gate(a, total)]
    if node.op == "select":
        return [ZERO, select(a, total, 0), select(a, 0, total)]
    # A tie is shared, which is what a central difference gives.
    first = select(a < b, total, select(b < a, 0, 0.5 * total))
    return [first, total - first] if node.op == "minimum" else [total - first, first]

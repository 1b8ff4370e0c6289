"""Rewrite a graph in operations that a processor has, whose comparisons would let NaN go unseen."""

from collections.abc import Sequence

from pycosim.equations.elementary import EXPANSIONS, blend, test
from pycosim.equations.graph import NAN, FiniteName, Node, ordered, rebuilt

_PREDICATES = {"less": "olt", "less_equal": "ole", "equal": "oeq"}


def lowered(nodes: Sequence[Node]) -> list[Node]:
    new: dict[Node, Node] = {}
    for node in ordered(nodes):
        args = [new[arg] for arg in node.args]
        new[node] = EXPANSIONS[node.op](*args) if node.op in EXPANSIONS else rebuilt(node, args)
    return _with_checks([new[node] for node in nodes])


def _with_checks(nodes: Sequence[Node]) -> list[Node]:
    """A node's value is its unchecked one, or NaN if any of its suspects is.

    The check waits until the value is used, so a chain of selects on one variable, such as a table's, needs only one.
    """
    unchecked: dict[Node, Node] = {}
    suspects: dict[Node, list[Node]] = {}

    def checked(node: Node, covered: Sequence[Node] = ()) -> Node:
        left = [suspect for suspect in suspects[node] if suspect not in covered]
        return blend(test("uno", left[0], left[-1]), NAN, unchecked[node]) if left else unchecked[node]

    for node in ordered(nodes):
        if node.op == "select":
            condition, yes, no = node.args
            if unchecked[condition].is_boolean:
                mask, doubted = unchecked[condition], suspects[condition]
            else:
                mask, doubted = test("one", checked(condition), 0), [checked(condition)]
            value = blend(mask, checked(yes, doubted), checked(no, doubted))
        elif node.op in _PREDICATES:
            doubted = [checked(arg) for arg in node.args]
            value = test(_PREDICATES[node.op], *doubted)
        elif node.op in ("minimum", "maximum"):
            # The second is taken when they do not compare, so only the first needs a check.
            a, b = sorted(map(checked, node.args), key=_may_be_nan)
            value, doubted = blend(test("olt" if node.op == "minimum" else "ogt", a, b), a, b), [a]
        else:
            value, doubted = rebuilt(node, [checked(arg) for arg in node.args]), []
        unchecked[node], suspects[node] = value, list(filter(_may_be_nan, doubted))
    return [checked(node) for node in nodes]


def _may_be_nan(node: Node) -> bool:
    if node.op == "negative":
        node = node.args[0]
    return node is NAN or not (node.is_constant or isinstance(node.value, FiniteName))

"""Solve a small linear system whose coefficients are nodes."""

from collections.abc import Sequence

from pycosim.equations.graph import ONE, ZERO, Node, dependents, ordered, rebuilt, select
from pycosim.equations.syntax import Untranslatable

MAX_UNKNOWNS = 24


def solve(residuals: Sequence[Node], unknowns: Sequence[Node]) -> list[Node]:
    """The values of the unknown symbols that make all residuals zero, by Gauss's method with partial pivoting."""
    size = len(unknowns)
    if size > MAX_UNKNOWNS or size != len(residuals):
        raise Untranslatable(f"it is a system with more than {MAX_UNKNOWNS} unknowns, or is not square")
    rows = _coefficients(residuals, unknowns)
    for k in range(size):
        for i in range(k + 1, size):
            if rows[i][k] is not ZERO:
                swap = ONE if rows[k][k] is ZERO else abs(rows[i][k]) > abs(rows[k][k])
                pairs = list(zip(rows[k], rows[i], strict=True))
                rows[k], rows[i] = [select(swap, b, a) for a, b in pairs], [select(swap, a, b) for a, b in pairs]
        for i in range(k + 1, size):
            if rows[i][k] is not ZERO:
                factor = rows[i][k] / rows[k][k]
                rows[i] = [a if b is ZERO else a - factor * b for a, b in zip(rows[i], rows[k], strict=True)]
    solution = [ZERO] * size
    for k in reversed(range(size)):
        known = [rows[k][j] * solution[j] for j in range(k + 1, size) if rows[k][j] is not ZERO]
        solution[k] = -sum(known, rows[k][size]) / rows[k][k]
    return solution


def _coefficients(residuals: Sequence[Node], unknowns: Sequence[Node]) -> list[list[Node]]:
    """Each residual's factor of each unknown, and then the rest of it."""
    order = ordered(residuals)
    varying = dependents(order, unknowns)
    terms = {unknown: [ONE if other is unknown else ZERO for other in unknowns] + [ZERO] for unknown in unknowns}

    def terms_of(node: Node) -> list[Node]:
        return terms[node] if node in varying else [ZERO] * len(unknowns) + [node]

    for node in (node for node in order if node in varying and node.args):
        places = tuple(k for k, arg in enumerate(node.args) if arg in varying)
        if node.op in ("add", "subtract", "negative"):
            places = tuple(range(len(node.args)))
        elif node.op == "select" and 0 not in places:
            places = (1, 2)
        elif (node.op, places) not in (("multiply", (0,)), ("multiply", (1,)), ("divide", (0,))):
            raise Untranslatable("it is a nonlinear system")
        columns = [terms_of(arg) if k in places else [arg] * (len(unknowns) + 1) for k, arg in enumerate(node.args)]
        terms[node] = [
            ZERO if all(args[k] is ZERO for k in places) else rebuilt(node, args) for args in zip(*columns, strict=True)
        ]
    return list(map(terms_of, residuals))

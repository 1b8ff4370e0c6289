"""Choose points at which a graph takes each side of each of its branches."""

from collections.abc import Sequence

import numpy as np

from pycosim.equations.assembly import Group
from pycosim.equations.graph import COMPARISONS, ONE, ZERO, Node, gate, ordered, select
from pycosim.equations.native import compile_function
from pycosim.equations.syntax import Untranslatable

MAX_BRANCHES = 4000
_POINTS_PER_SIDE = 2
_BISECTIONS = 16
_MAX_BISECTED = 512


def covering(nodes: Sequence[Node], usable: Node, symbols: Group, ends: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """An array of [symbol, point], with a few usable points for each side of a branch, and some close to its edge.

    They are sought at the ends of some straight lines, and where those lines cross the edge of a branch. So a
    narrow window between two edges is found too.
    """
    order = ordered(nodes)
    edges = [node.args[0] - node.args[1] for node in order if node.op in (*COMPARISONS, "minimum", "maximum")]
    if len(edges) > MAX_BRANCHES:
        raise Untranslatable(f"it has more than {MAX_BRANCHES:,} branches, which is too many to check")
    margins = compile_function([symbols], [edges])
    signs = [np.sign(margins(points)[0]) for points in ends]
    edge, line = _first_few(signs[0] * signs[1] < 0)
    every = len(edge) // _MAX_BISECTED + 1
    edge, line = edge[::every], line[::every]
    near, far, tried = ends[0][:, line], ends[1][:, line], list(ends)
    for _ in range(_BISECTIONS if len(edge) else 0):
        tried.append(middle := (near + far) / 2)
        is_near = np.sign(margins(middle)[0][edge, range(len(edge))]) == signs[0][edge, line]
        near, far = np.where(is_near, middle, near), np.where(is_near, far, middle)
    points = np.hstack(tried)
    sides, is_usable = compile_function([symbols], [_sides(nodes, order), [usable]])(points)
    return np.hstack([points[:, np.unique(_first_few((sides > 0) & (is_usable > 0))[1])], near, far])


def _first_few(found: np.ndarray) -> tuple[np.ndarray, ...]:
    return np.nonzero(found & (found.cumsum(axis=1, dtype=np.int32) <= _POINTS_PER_SIDE))


def _sides(nodes: Sequence[Node], order: Sequence[Node]) -> list[Node]:
    """For each side of each branch, a node that is positive where that side is taken and its value is used."""
    uses = dict.fromkeys(nodes, ONE)
    sides = []
    for node in reversed(order):
        shares = [use := uses[node]] * len(node.args)
        if node.op in ("select", "minimum", "maximum", "absolute"):
            a, b = node.args[0], node.args[-1]
            first = {"select": a, "minimum": a < b, "maximum": a > b, "absolute": a > 0}[node.op]
            both = [gate(use, select(first, 1, 0)), gate(use, select(first, 0, 1))]
            shares = shares if node.op == "absolute" else [*shares[:-2], *both]
            sides += both
        for arg, share in zip(node.args, shares, strict=True):
            before = uses.get(arg, ZERO)
            uses[arg] = ONE if ONE in (before, share) or not arg.args else before + share
    return list(dict.fromkeys(sides))

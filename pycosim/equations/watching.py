"""What a solver should watch in an FMU from OpenModelica that runs on its binary.

The binary's own event indicators are only +1 or -1, so a pulse within a step leaves no trace in them.
"""

import contextlib
import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from pycosim.equations.dependence import needed, parsed
from pycosim.equations.graph import Node, select, symbols, unique_symbol
from pycosim.equations.interpreter import Interpreter
from pycosim.equations.listing import Equation, Listing, Slot, slot_of
from pycosim.equations.model_scope import ModelScope
from pycosim.equations.syntax import Tree, Untranslatable
from pycosim.equations.translation import MISREADINGS, indicator, names_by_slot
from pycosim.fmi.archive import Fmu

_SKIPPED = (Untranslatable, *MISREADINGS)
# The speed of a part that sticks is rounding noise, whose sign must make no events. The binary ignores more than this.
_NOISE = 1e-12


@dataclass(frozen=True, eq=False)
class Watched:
    time: Node = field(default_factory=lambda: unique_symbol("time"))
    variables: Mapping[str, Node] = field(default_factory=dict)  # To be read from the instance, as it keeps them.
    indicators: tuple[Node, ...] = ()  # Each is positive where one relation is true.
    delays: tuple[tuple[Node, Node], ...] = ()  # What is delayed, and by how long.


@functools.lru_cache(maxsize=32)
def watched(fmu: Fmu) -> Watched:
    """Leaves out whatever it cannot translate."""
    try:
        return _Watcher(fmu).watched()
    except _SKIPPED:
        return Watched()


class _Watcher:
    def __init__(self, fmu: Fmu) -> None:
        self._fmu, self._listing, self._names = fmu, Listing(fmu), names_by_slot(fmu)
        self._time = unique_symbol("time")
        self._symbols: dict[Slot, Node] = {}
        self._scope = ModelScope(self._listing, self._time, self._symbol)
        self._interpreter = Interpreter(self._listing.function, self._listing.literals, lambda operator, args: None)

    def _symbol(self, slot: Slot) -> Node:
        return self._symbols.setdefault(slot, unique_symbol(self._names[slot]))

    def watched(self) -> Watched:
        listed = self._listing.equations or map(_as_equation, self._listing.relations)
        blocks = [(e, parsed(e)) for e in listed if e.get("section") == "regular" and e["tag"] != "jacobian"]
        for equation, block in blocks:
            if equation["tag"] == "assign" and equation["defines"][0].startswith("$cse"):
                with contextlib.suppress(*_SKIPPED):
                    self._interpreter.run(block, self._scope)
        indicators, delays = [], []
        for block in self._influential(blocks):
            for tree, scope in self._unrolled(block, self._scope):
                with contextlib.suppress(*_SKIPPED):
                    if tree.kind == "relation" and tree.text[0] in "<>" and tree.text != "<>":
                        indicators.append(indicator(tree.text, *self._evaluate(tree.children, scope)))
        for _, block in blocks:
            for tree in block.walk():
                if (tree.kind, tree.text) == ("call", "delay"):
                    with contextlib.suppress(*_SKIPPED):
                        delayed, duration = self._evaluate(tree.children[1:3], self._scope)
                        delays.append((delayed, duration))
        moving = {node for slot, node in self._symbols.items() if self._fmu.variables[self._names[slot]].is_continuous}
        indicators = [node for node in dict.fromkeys(indicators) if (moving | {self._time}) & set(symbols([node]))]
        indicators = [select(abs(node) < _NOISE, 0.0, node) for node in indicators]
        used = set(symbols([*indicators, *(node for pair in delays for node in pair)]))
        variables = {self._names[slot]: node for slot, node in self._symbols.items() if node in used}
        return Watched(self._time, variables, tuple(indicators), tuple(dict.fromkeys(delays)))

    def _evaluate(self, trees: tuple[Tree, ...], scope: ModelScope) -> list[Node]:
        return [self._interpreter.evaluate(_without_pre(tree), scope) + 0 for tree in trees]

    def _influential(self, blocks: list[tuple[Equation, Tree]]) -> list[Tree]:
        """Those that a derivative, an output, a when or an assert depends on. A when's own body makes no events."""
        listing = self._listing
        ports = {slot_of(self._fmu.variables[name]) for name in self._fmu.names("output")}
        ports |= {listing.aliases[slot][0] for slot in ports if slot in listing.aliases}
        wanted = [name for name, slot in listing.slots.items() if slot in ports]
        wanted += [unknown.variable.name for unknown in self._fmu.description.derivatives]
        wanted += [name for e, _ in blocks for name in e.get("defines", ()) if name.startswith("$whenCondition")]
        return [block for equation, block in needed(blocks, wanted) if equation["tag"] != "when"]

    def _unrolled(self, block: Tree, scope: ModelScope) -> Iterator[tuple[Tree, ModelScope]]:
        """Each piece of a block that can make events, for each value of the indices of the loops around it."""
        for tree in block.walk(_makes_events):
            yield tree, scope
            if tree.kind == "when":
                for condition in tree.children[::2]:
                    yield from self._unrolled(condition, scope)
            elif tree.kind == "for":
                with contextlib.suppress(*_SKIPPED):
                    for index in self._interpreter.evaluate(tree.children[0], scope):
                        inner = scope.where(index)
                        inner.indices = scope.indices | {tree.text: index}
                        yield from self._unrolled(tree.children[1], inner)


def _as_equation(relation: str) -> Equation:
    return {"section": "regular", "tag": "residual", "equation": [relation]}


def _makes_events(tree: Tree) -> bool:
    is_silent = tree.kind == "call" and tree.text in ("noEvent", "smooth", "assert")
    return not is_silent and tree.kind not in ("for", "while", "when")


def _without_pre(tree: Tree) -> Tree:
    """Between events, a variable's earlier value is its value."""
    if (tree.kind, tree.text) == ("call", "pre"):
        return tree.children[0]
    return Tree(tree.kind, tree.text, tuple(map(_without_pre, tree.children)))

"""The order in which a system's members are asked, so that each has its inputs by then."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

from pycosim.fmi.composition import Composition, Port, Wire, direct_inputs

#: A port that feeds others, or the number of a member, which stands for that member with all of its inputs.
Vertex = Any
Needs = Callable[[Vertex], Iterable[Vertex]]


class Act(IntEnum):
    READ = 0  # Have a member work out what it feeds to others.
    FINISH = 1  # Have it do the rest, now that it has all of its inputs.
    LOOP = 2  # Repeat the next operations until the wires of this one agree with their sources.
    COPY = 3


class Operation(NamedTuple):
    """The wires pass their values first. For a loop, `member` is the number of operations in it."""

    act: Act
    member: int
    wires: Sequence[Wire]
    signals: Sequence[Port] = ()  # Those of a loop.


class Schedule:
    """`wires` leads to every input that changes in a run. `wanted` are further ports that are to be read."""

    def __init__(self, composition: Composition, wires: Sequence[Wire], wanted: Iterable[Port] = ()) -> None:
        self._composition, self._members = composition, range(len(composition.members))
        self.wires_into: list[list[Wire]] = [[] for _ in self._members]
        for wire in wires:
            self.wires_into[wire.target[0]].append(wire)
        fed = {wire.target for wire in wires if wire.source == wire.target}
        ports = dict.fromkeys([*(wire.source for wire in wires), *wanted])
        #: The ports that members work out for others.
        self.signals = [port for port in ports if port not in fed and composition.variable(port).causality != "input"]
        self.signals_of: list[list[Port]] = [[] for _ in self._members]
        for port in self.signals:
            self.signals_of[port[0]].append(port)
        self._is_signal = set(self.signals).__contains__
        self._direct = {port: self._direct_wires(port) for port in self.signals}
        # Each pass keeps the order of the one before, but for the needs that matter more.
        self._order = [*self.signals, *self._members]
        for needs in (self._all_needs, self._event_needs, self._direct_needs):
            self._order = postorder(self._order, needs)

    def evaluation(self, roots: Iterable[Vertex]) -> list[Operation]:
        """For these, between events."""
        needed = set(postorder(roots, self._direct_needs))
        return self._operations([vertex for vertex in self._order if vertex in needed], self._wires_at_once)

    def initialisation(self) -> list[Operation]:
        """Any input may bear on a member's first states."""
        return self._operations(self._order, self._all_wires)

    def loops(self) -> list[list[Port]]:
        """The algebraic loops that the FMUs declare, those through Co-Simulation included."""

        def needs(port: Port) -> list[Port]:
            inputs = self._declared(port) if self._composition.variable(port).is_continuous else ()
            return self._sources(wire for wire in self.wires_into[port[0]] if wire.target[1] in (inputs or ()))

        return [group for group in groups(self.signals, needs) if group[1:] or group[0] in needs(group[0])]

    def _declared(self, port: Port) -> list[str] | None:
        return direct_inputs(self._composition.members[port[0]].fmu, port[1])

    def _direct_wires(self, port: Port) -> list[Wire]:
        """A discrete variable changes only at events, and a Co-Simulation FMU's only when it is stepped."""
        if self._composition.members[port[0]].fmu.is_cosimulated or not self._composition.variable(port).is_continuous:
            return []
        inputs = self._declared(port)
        return [wire for wire in self.wires_into[port[0]] if inputs is None or wire.target[1] in inputs]

    def _all_wires(self, vertex: Vertex) -> list[Wire]:
        return self.wires_into[vertex if isinstance(vertex, int) else vertex[0]]

    def _wires_at_once(self, vertex: Vertex) -> list[Wire]:
        return self.wires_into[vertex] if isinstance(vertex, int) else self._direct[vertex]

    def _sources(self, wires: Iterable[Wire]) -> list[Port]:
        return [wire.source for wire in wires if self._is_signal(wire.source)]

    def _direct_needs(self, vertex: Vertex) -> list[Vertex]:
        return self._sources(self._wires_at_once(vertex))

    def _all_needs(self, vertex: Vertex) -> list[Vertex]:
        return self._direct_needs(vertex) if isinstance(vertex, int) else [vertex[0]]

    def _event_needs(self, vertex: Vertex) -> list[Vertex]:
        """Samplers in a row act in that order. A ring of members is therefore cut where a state is."""
        if not isinstance(vertex, int):
            is_smooth = self._composition.variable(vertex).is_continuous
            fmu = self._composition.members[vertex[0]].fmu
            if not is_smooth or (self._declared(vertex) != [] if fmu.is_cosimulated else not fmu.states):
                return [vertex[0]]
        return self._direct_needs(vertex)

    def _operations(self, order: Sequence[Vertex], wires_of: Callable[[Vertex], list[Wire]]) -> list[Operation]:
        operations: list[Operation] = []
        fresh: set[Vertex] = set()
        passed: set[Wire] = set()

        def is_ready(wire: Wire) -> bool:
            return wire.source in fresh or not self._is_signal(wire.source)

        for group in groups(order, lambda vertex: self._sources(wires_of(vertex))):
            first, guessed = len(operations), []
            for vertex in (vertex for vertex in group if vertex not in fresh):
                k = vertex if isinstance(vertex, int) else vertex[0]
                guessed += [wire for wire in wires_of(vertex) if wire not in passed and not is_ready(wire)]
                passed.update(guessed)
                wires = [wire for wire in self.wires_into[k] if wire not in passed and is_ready(wire)]
                passed.update(wires)
                operations.append(Operation(Act.FINISH if vertex == k else Act.READ, k, wires))
                if vertex != k:
                    fresh.update(port for port in self.signals_of[k] if passed.issuperset(wires_of(port)))
            if guessed:
                operations.insert(first, Operation(Act.LOOP, len(operations) - first, guessed, group))
        return operations


def postorder(roots: Iterable[Hashable], needs: Needs) -> list[Any]:
    """The roots and all that they need, each after its needs unless these need it too."""
    order, seen = list[Any](), set()
    stack = [(None, iter(roots))]
    while stack:
        vertex = next((vertex for vertex in stack[-1][1] if vertex not in seen), None)
        if vertex is None:
            order.append(stack.pop()[0])
        else:
            seen.add(vertex)
            stack.append((vertex, iter(needs(vertex))))  # type: ignore[arg-type]
    return order[:-1]


def groups(vertices: Sequence[Vertex], needs: Needs) -> list[list[Vertex]]:
    """Kosaraju's strongly connected components. Each comes after those that it needs, and keeps the given order."""
    followers: dict[Vertex, list[Vertex]] = {vertex: [] for vertex in vertices}
    for vertex in vertices:
        for need in needs(vertex):
            followers[need].append(vertex)
    place: Mapping[Vertex, int] = {vertex: k for k, vertex in enumerate(vertices)}
    found, taken = [], set[Vertex]()
    for vertex in reversed(postorder(vertices, needs)):
        if vertex not in taken:
            group = postorder([vertex], lambda member: [other for other in followers[member] if other not in taken])
            taken.update(group)
            found.append(sorted(group, key=place.__getitem__))
    return found[::-1]

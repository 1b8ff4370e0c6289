"""The engine for a system. Each member runs on the engine that suits it, and one kernel passes their values on."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from pycosim.errors import InputError
from pycosim.fmi.binary import Library
from pycosim.fmi.composition import Composition, Port, Wire
from pycosim.numerics.jit.tiles import allocate_rows
from pycosim.solver.engines.binary import BinaryEngine
from pycosim.solver.engines.equations import EquationEngine
from pycosim.solver.engines.local import LocalEngine
from pycosim.solver.kernels.loops import ITERATE_ROWS
from pycosim.solver.kernels.members import MEMBER, OPERATION, RAMP_PAGES, ROW_TRANSFER, MemberKind, SystemMemory
from pycosim.solver.kernels.system import SystemTask, serve_system
from pycosim.solver.layout import Layout
from pycosim.solver.schedule import Act, Operation, Schedule
from pycosim.solver.tuning import tuned

# A loop that no FMU declares is seldom real, and then a few plain passes solve it.
_SUBSTITUTIONS = 3

#: The address of a row, and the scale and the offset that turn it into what is wanted.
Source = tuple[int, float, float]
#: As `ROW_TRANSFER`.
Transfer = tuple[int, int, float, float, float]


class SystemEngine(LocalEngine):
    """`open_member` makes the engine for one FMU, on a copy of its binary that it names."""

    def __init__(
        self, layout: Layout, size: int, threads: int, open_member: Callable[[Layout, int, int, int], BinaryEngine]
    ) -> None:
        super().__init__(layout, size, threads)
        assert layout.fmu.composition
        self._composition: Composition = layout.fmu.composition
        self._wires = {wire.target: wire for wire in self._composition.wires}
        # What comes from outside takes a wire from its inlet to itself.
        inlets = [self._inlet(name) for name in (*layout.input_column, *layout.wiring.writes)]
        fed = [port for port in dict.fromkeys(inlets) if self._composition.is_variable(port)]
        self._wires |= {port: Wire(port, port) for port in fed}
        # A parameter that changes in mid-run takes with it those that are tied to it.
        self._wires |= {tie.target: tie for tie in self._composition.ties if tie.source in fed}
        self._ties = [tie for tie in self._composition.ties if tie.source not in fed]
        self._schedule = Schedule(self._composition, [*self._wires.values()], map(self._port, layout.wiring.reads))
        self._members: list[BinaryEngine] = []
        self._layouts = list(self._member_layouts())
        occurrences = Counter[object]()
        try:
            for own in self._layouts:
                # An FMU that allows one instance a process gets a copy of its binary for each.
                is_solitary = own.fmu.interface.canBeInstantiatedOnlyOncePerProcess
                self._members.append(open_member(own, size, len(self._bounds) - 1, occurrences[own.fmu.folder]))
                occurrences[own.fmu.folder] += is_solitary
        except BaseException:
            self.close()
            raise
        self._spaces = [member.workspace for member in self._members]
        self.libraries = list({library: None for member in self._members for library in member.libraries})
        kinds = [self._kind(k) for k in range(len(self._members))]
        self._allocate(
            serve_system(),
            relations=sum(p.switches for p in self._spaces),
            delays=sum(p.delays for p in self._spaces),
            kinks=sum(p.kinks for p in self._spaces),
            completes_steps=any(
                kind == MemberKind.COSIMULATION or (kind == MemberKind.BINARY and p.completes_steps)
                for kind, p in zip(kinds, self._spaces, strict=True)
            ),
        )
        self._attend(self._memory(kinds, size))
        self._kept_guesses = [
            (k, wire.target)
            for loop in self._schedule.initialisation()
            for k in {vertex if isinstance(vertex, int) else vertex[0] for vertex in loop.signals}
            if self._members[k].has_rigid_delays
            for wire in loop.wires
        ]

    def abandon(self, library: Library) -> None:
        for member in self._members:
            if library in member.libraries:
                member.abandon(library)

    def before_reset(self) -> None:
        for member in self._members:
            member.workspace.selected[:] = self.workspace.selected
            member.before_reset()

    def after_reset(self) -> None:
        for member in self._members:
            member.workspace.selected[self.workspace.status != 0] = 0
            member.after_reset()
        for delaying, (k, name) in self._kept_guesses:
            p, members = self._spaces[k], self._composition.members
            solved = p.inputs[self._layouts[k].input_column[name], p.selected != 0]
            if not np.allclose(solved, members[k].values.get(name, self._start((k, name)) or 0.0)):
                raise InputError(
                    f"{members[delaying]} has a delay() in a feedback loop, and would fill it from a first guess of "
                    f"{members[k].qualified(name)}. Build that model again with `pycosim build`."
                )

    def reason(self, lane: int) -> str:
        if (blamed := int(self._context.blamed[lane])) < 0:
            names = ", ".join(map(self._composition.name, self._operations[-1 - blamed].signals))
            return (
                f"no solution was found for the algebraic loop through {names}. Check its signs and start values, or "
                "break it with a state, such as a first-order lag"
            )
        self._spaces[blamed].fault[lane] = self.workspace.fault[lane]
        reason, self._spaces[blamed].fault[lane] = self._members[blamed].reason(lane), 0
        return f"{self._composition.members[blamed]} failed: {reason or 'it gave no message'}"

    def _own_instances(self, lane: int) -> list[tuple[Library, int]]:
        return [held for member in self._members for held in member.live_instances(lane) or ()]

    def lane_memory(self) -> list[np.ndarray]:
        members = (array for member in self._members for array in member.lane_memory())
        return [*super().lane_memory(), self._by_lane(self._context.ramps), *members]

    def close(self) -> None:
        super().close()
        for member in self._members:
            member.close()

    def _port(self, name: str) -> Port:
        return self._composition.ports[self._layout.fmu.variables[name].reference]

    def _inlet(self, name: str) -> Port:
        return self._composition.inlets.get(self._port(name), self._port(name))

    def _member_layouts(self) -> Iterator[Layout]:
        layout, members = self._layout, self._composition.members
        outputs, values = ([list[str]() for _ in members] for _ in range(2))
        for k, name in (port for port in map(self._port, layout.column) if port not in self._wires):
            outputs[k].append(name)
        for k, name in (*map(self._port, layout.parameter_column), *(port for tie in self._ties for port in tie[:2])):
            values[k].append(name)
        for k, member in enumerate(members):
            inputs = [wire.target[1] for wire in self._schedule.wires_into[k]]
            # Of two names for one variable, the later wins.
            named = dict.fromkeys([*(name for name in member.values if name not in values[k]), *values[k]])
            given = [name for name in named if name in member.fmu.variables]
            reads = [name for _, name in self._schedule.signals_of[k]]
            yield layout.of_member(tuned(member.fmu, inputs), outputs[k], inputs, given, reads)

    def _kind(self, k: int) -> MemberKind:
        own, p = self._layouts[k], self._spaces[k]
        if own.fmu.is_cosimulated:
            return MemberKind.COSIMULATION
        if isinstance(self._members[k], EquationEngine):
            return MemberKind.EQUATIONS
        # One from which nothing is read may be there for its asserts.
        wanted = [own.fmu.variables[name] for name in (*own.column, *own.wiring.reads)]
        changes = not wanted or any(variable.is_continuous for variable in wanted)
        return MemberKind.BINARY if changes or p.model_states or len(p.indicators) else MemberKind.SAMPLER

    def _memory(self, kinds: list[MemberKind], size: int) -> SystemMemory:
        members, first_state, smooth = [], 0, list[bool]()
        for own, p, kind in zip(self._layouts, self._spaces, kinds, strict=True):
            variables = own.fmu.variables
            smooth_inputs = sum(variables[name].is_continuous for name in own.input_column)
            may_sample = any(v.variability == "discrete" and v.causality != "input" for v in variables.values())
            is_late = not p.cosimulated and (may_sample or not p.model_states)
            members.append((p.address, kind, first_state, len(smooth), smooth_inputs, is_late, own.fmu.fixed_step or 0))
            first_state += p.model_states
            smooth += [variables[name].is_continuous for name in own.wiring.reads if own.fmu.is_cosimulated]
        operations, transfers, programs = list[tuple[int, ...]](), list[Transfer](), []
        self._operations: list[Operation] = []
        declared = {port for loop in self._schedule.loops() for port in loop}
        for planned, last in self._programs().values():
            programs.append((len(operations), len(operations) + len(planned) + bool(last)))
            for operation in (*planned, *[Operation(Act.COPY, 0, ())] * bool(last)):
                first = len(transfers)
                transfers += last if operation.act == Act.COPY else map(self._transfer, operation.wires)
                is_real = not declared.isdisjoint(operation.signals)
                operations.append((*operation[:2], first, len(transfers), 0 if is_real else _SUBSTITUTIONS))
                self._operations.append(operation)
        cuts = max((len(operation.wires) for operation in self._operations if operation.act == Act.LOOP), default=0)
        shapes: dict[str, tuple[int, ...]] = dict.fromkeys(("blamed", "unsettled", "sweeping", "solving"), ())
        return SystemMemory(
            members=np.array(members, MEMBER),
            operations=np.array(operations, OPERATION),
            transfers=np.array(transfers, ROW_TRANSFER),
            programs=np.array(programs, np.int64),
            is_smooth=np.array(smooth, np.int64),
            iterates=np.zeros((size, len(ITERATE_ROWS), max(2, cuts))),
            jacobians=np.zeros((size, cuts, cuts)),
            pivots=np.zeros((size, cuts), np.int64),
            **allocate_rows(shapes | {"ramps": (len(RAMP_PAGES), len(smooth))}, size),
        )

    def _programs(self) -> dict[SystemTask, tuple[list[Operation], list[Transfer]]]:
        """The operations of each, and the transfers that end it."""
        layout, w, schedule, everyone = self._layout, self.workspace, self._schedule, range(len(self._spaces))
        self._outside = {self._inlet(name): self._given(name, w.inputs[j]) for name, j in layout.input_column.items()}
        for name, row in zip(layout.wiring.writes, w.written, strict=False):
            self._outside[self._inlet(name)] = self._given(name, row)
        reads = [
            self._wires[port].source if port in self._wires else port for port in map(self._port, layout.wiring.reads)
        ]
        return {
            SystemTask.SETUP: ([], list(self._setup())),
            SystemTask.INITIALIZE: (schedule.initialisation(), []),
            SystemTask.STAGE: (schedule.evaluation(k for k in everyone if self._spaces[k].model_states), []),
            SystemTask.FULL: (schedule.evaluation([*schedule.signals, *everyone]), []),
            SystemTask.RESULTS: ([], [*self._shown(layout.column, w.trial_outputs, True), *self._indicators()]),
            SystemTask.READ: (
                schedule.evaluation(set(reads).intersection(schedule.signals)),
                list(self._shown(layout.wiring.reads, w.signals, False)),
            ),
        }

    def _given(self, name: str, row: np.ndarray) -> Source:
        """A row of the system's, in the unit of the member's variable."""
        storage = self._layout.fmu.storages[name]
        return _address(row), 1 / storage.scale, -storage.offset / storage.scale

    def _constant(self, value: float | None) -> Source:
        return _address(self.workspace.present), 0.0, value or 0.0

    def _source(self, port: Port) -> Source:
        if port in self._outside:
            return self._outside[port]
        if (reads := self._schedule.signals_of[port[0]]) and port in reads:
            return _address(self._spaces[port[0]].signals[reads.index(port)]), 1.0, 0.0
        return self._constant(self._composition.members[port[0]].values.get(port[1], self._start(port)))

    def _start(self, port: Port) -> float | None:
        return self._composition.variable(port).start

    def _row(self, port: Port) -> int:
        """Where a member takes a parameter or an input."""
        (k, name), own = port, self._layouts[port[0]]
        p, columns = self._spaces[k], own.parameter_column
        return _address(p.parameters[columns[name]] if name in columns else p.inputs[own.input_column[name]])

    def _transfer(self, wire: Wire) -> Transfer:
        size = self._composition.variable(wire.target).nominal
        return _moved(self._source(wire.source), self._row(wire.target), wire.scale, wire.offset, size)

    def _setup(self) -> Iterator[Transfer]:
        layout, w = self._layout, self.workspace
        for name, row in zip(layout.wiring.writes, w.written, strict=False):
            yield _moved(self._constant(layout.fmu.variables[name].start), _address(row))
        for k, own in enumerate(self._layouts):
            for name in (*own.input_column, *own.parameter_column):
                value = self._composition.members[k].values.get(name, self._start((k, name)))
                yield _moved(self._constant(value), self._row((k, name)))
        for name, column in layout.parameter_column.items():
            yield _moved(self._given(name, w.parameters[column]), self._row(self._port(name)))
        for tie in self._ties:
            yield _moved((self._row(tie.source), 1.0, 0.0), self._row(tie.target), tie.scale, tie.offset)
        yield from (self._transfer(wire) for wire in self._wires.values() if wire.source in self._outside)

    def _shown(self, names: Iterable[str], rows: np.ndarray, are_outputs: bool) -> Iterator[Transfer]:
        for name, row in zip(names, rows, strict=True):
            (k, own), storage = (port := self._port(name)), self._layout.fmu.storages[name]
            if wire := self._wires.get(port):
                address, _, scale, offset, _ = self._transfer(wire)
                source = address, scale, offset
            elif are_outputs:
                source = _address(self._spaces[k].trial_outputs[self._layouts[k].column[own]]), 1.0, 0.0
            else:
                source = self._source(port)
            yield _moved(source, _address(row), storage.scale, storage.offset)

    def _indicators(self) -> Iterator[Transfer]:
        """The system has all the switches first, and then each further kind of row."""
        kinds = (np.split(p.indicators, np.cumsum([p.switches, p.delays, p.delays])) for p in self._spaces)
        rows = (row for kind in zip(*kinds, strict=True) for own in kind for row in own)
        for source, target in zip(rows, self.workspace.indicators, strict=True):
            yield _moved((_address(source), 1.0, 0.0), _address(target))


def _address(row: np.ndarray) -> int:
    return row.__array_interface__["data"][0]


def _moved(source: Source, target: int, scale: float = 1.0, offset: float = 0.0, size: float = 1.0) -> Transfer:
    return source[0], target, source[1] * scale, source[2] * scale + offset, size

"""What a batch simulates, which column each variable has, and the memory for it."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from pycosim.errors import InputError, check_known
from pycosim.fmi.archive import Fmu
from pycosim.fmi.variables import NUMERIC, number_type
from pycosim.numerics.curves import Curve
from pycosim.numerics.jit import Row
from pycosim.numerics.jit.lanes import WIDTH
from pycosim.numerics.jit.tiles import allocate_rows, padded
from pycosim.solver.blocks import Block, Wiring
from pycosim.solver.kernels import drives
from pycosim.solver.kernels.block_exchange import RESULTS
from pycosim.solver.threads import board_size
from pycosim.solver.workspace import INSTANCE, LINKS, QUEUES, RUN, SCRATCH, SLOT, TRAIL, Form, Status, Workspace

_FORMS = {"f": Form.FLOAT, "i": Form.SIGNED, "u": Form.UNSIGNED}
_MARKS = 8192  # Within the length of one delay. Any further ones are left out.


class Layout:
    """It holds nothing native, so a worker process can build the same batch from a copy.

    A member of a system has `reads`, which it works out for the others. Its inputs may change at any stage.
    """

    def __init__(
        self,
        fmu: Fmu,
        outputs: Iterable[str],
        inputs: Iterable[str],
        driven: Mapping[str, str | None],
        values: Iterable[str],
        blocks: Sequence[Block],
        *,
        start: float,
        interval: float,
        samples: int,
        tolerance: float,
        tap: float,
        time_share: float,
        engine: str,
        reads: Sequence[str] | None = None,
    ) -> None:
        self.fmu, self.engine, self.wiring = fmu, engine, Wiring(fmu, blocks, reads or ())
        self._is_member = reads is not None
        for block in blocks:
            block.engine, block.start = engine, start
        self.start, self.interval, self.samples, self.tolerance = start, interval, samples, tolerance
        self._tap, self._time_share = tap, time_share
        causalities = {name: fmu.settable(name).causality for name in values}
        fed = [*dict.fromkeys([*inputs, *(name for name in causalities if causalities[name] == "input")])]
        fed += [*driven, *filter(None, driven.values())]
        fed += [name for name in self.wiring.intercepted if name not in fed]
        numeric = [name for name, variable in fmu.variables.items() if variable.kind in NUMERIC]
        self.parameter_column = _numbered(name for name in causalities if causalities[name] != "input")
        self.input_column = _numbered(sorted(_known("input", fed, fmu.names("input")), key=self._input_class))
        self.column = _numbered(sorted(_known("variable", outputs, numeric), key=self._needs_run))
        self._check_sources(fed)
        self._state_slots = self._plan_states()
        self.drive_slot = _numbered(driven)
        self._drive_columns = [
            (self.input_column[name], self.input_column[slope] if slope else -1) for name, slope in driven.items()
        ]
        self._references: list[int] = []
        self._slots: list[tuple[int, float, float, float]] = []
        self._runs: list[tuple[int, ...]] = []
        self.accessors: list[str] = []  # The function of each run.
        self.slot_names: list[str] = []
        self.shows_inputs = fmu.is_cosimulated and fmu.shows_at_once(
            [*self.input_column, *self.wiring.writes], [*self.column, *self.wiring.reads]
        )
        self._groups = {
            "parameter_runs": self._plan(
                "Set", ((name, column) for name, column in self.parameter_column.items() if fmu.start_holder(name))
            ),
            "continuous_runs": self._plan("Set", self._inputs(1).items()),
            "discrete_runs": self._plan("Set", self._inputs(2).items()),
            "output_runs": self._plan("Get", (item for item in self.column.items() if self._needs_run(item[0]))),
            "read_runs": self.plan_reads(self.wiring.reads),
            "write_runs": self._plan("Set", _numbered(self.wiring.writes).items()),
        }

    @property
    def cosimulated(self) -> list[Fmu]:
        """The FMUs that step themselves, the blocks' included."""
        own = [fmu for fmu in self.fmu.leaves if fmu.is_cosimulated]
        return own + [fmu for block in self.wiring.blocks for fmu in block.cosimulated]

    @property
    def is_ramped(self) -> bool:
        """Whether the blocks answer only at communication points."""
        return any(self.fmu.is_cosimulated or block.cosimulated for block in self.wiring.blocks)

    def of_member(
        self, fmu: Fmu, outputs: Sequence[str], inputs: Sequence[str], values: Sequence[str], reads: Sequence[str]
    ) -> "Layout":
        clock: Any = {"start": self.start, "interval": self.interval, "samples": 0, "tap": math.inf}
        solver: Any = {"tolerance": self.tolerance, "time_share": math.inf, "engine": self.engine}
        return Layout(fmu, outputs, inputs, {}, values, (), **clock, **solver, reads=reads)

    def drive(self, w: Workspace, lane: int, name: str, curve: Curve, rate: float) -> None:
        """The curve must outlive its use."""
        w.drives[self.drive_slot[name], : len(drives.IDLE), lane] = drives.describe(curve, rate)

    def plan_reads(self, names: Iterable[str]) -> np.ndarray:
        """The runs that get these variables into rows in this order. Plan them before allocating."""
        return self._plan("Get", ((name, row) for row, name in enumerate(names)))

    def allocate(
        self,
        bounds: np.ndarray,
        *,
        group: int = WIDTH,
        instance_of: np.ndarray | None = None,
        model_indicators: int = 0,
        relations: int = 0,
        delays: int = 0,
        kinks: int = 0,
        completes_steps: bool = False,
        on_error: int = 0,
        on_blocks: int = 0,
    ) -> Workspace:
        """Memory for lanes in parts with these bounds. The keywords are what the engine brings."""
        fmu, wiring, size = self.fmu, self.wiring, int(bounds[-1])
        model_states = 0 if fmu.is_cosimulated else len(fmu.states)
        states, answers = model_states + wiring.size, len(wiring.writes) + wiring.size
        switches, outputs, plain_inputs = model_indicators + relations, len(self.column), self._inputs(0)
        counts = {
            ("parameters",): len(self.parameter_column),
            ("inputs", "given_inputs", "previous_inputs", "accepted_inputs"): len(self.input_column),
            ("trial_outputs", "outputs", "tapped"): outputs,
            ("states", "trial", "lowest", "highest"): states,
            ("indicators", "accepted", "rates", "least", "greatest", "jump_counts"): switches + 2 * delays + kinks,
            ("signals",): len(wiring.reads),
            ("written",): answers,
            ("asked",): 1 + len(wiring.reads) + wiring.size,
            ("answered",): RESULTS + answers,
        }
        shapes: dict[str, tuple[int, ...]] = {
            name: () for name, kind in Workspace.__annotations__.items() if kind == Row
        }
        shapes |= {name: (count,) for names, count in counts.items() for name in names}
        shapes |= {"samples": (self.samples + 1, outputs), "slopes": (SCRATCH + 1, states), "ramps": (2, answers)}
        shapes |= {"drives": (len(self.drive_slot), drives.FIELDS), "trails": (delays, len(TRAIL))}
        rows = allocate_rows(shapes, size)
        rows["present"][:size], rows["status"][:size] = 1, Status.UNSTARTED
        rows["drives"][:, : len(drives.IDLE)] = np.c_[list(drives.IDLE)]
        for field, names in (("parameters", self.parameter_column), ("inputs", self.input_column)):
            rows[field][:] = np.c_[[fmu.variables[name].start or 0.0 for name in names]]

        def references(names: Iterable[str]) -> np.ndarray:
            return np.array([fmu.variables[name].reference for name in names], np.uint32)

        instance_of = np.arange(size) if instance_of is None else instance_of
        intercepts = [(k, self.input_column[name]) for k, name in enumerate(wiring.reads) if name in wiring.intercepted]
        moving = [column for columns in self._drive_columns for column in columns if column >= 0]
        longest_call = max(model_states, switches, outputs, len(plain_inputs), *(run[-1] for run in self._runs))
        listening = any(block.listens for block in wiring.blocks)
        nominal = np.array([*fmu.nominals[:model_states], *wiring.nominals], float)
        return Workspace(
            **rows,
            **self._groups,
            stride=rows["answered"].strides[0],
            group=group,
            part_bounds=padded(bounds),
            board=np.zeros(board_size(len(bounds) - 1), np.int64),
            links=np.zeros(len(LINKS), np.int64),
            tape=np.zeros(2, np.int64),
            queues=np.zeros((len(QUEUES), size), np.uint32),
            start=self.start,
            interval=self.interval,
            state_slots=self._state_slots,
            tap=self._tap,
            tolerance=self.tolerance,
            time_share=self._time_share,
            model_states=model_states,
            nominal=nominal,
            # A nominal value of one is only the default, and says nothing about the state.
            margins=0.05 * nominal * (nominal != 1),
            jacobians=np.zeros((size, states + 1, states)),
            pivots=np.zeros((size, states), np.int64),
            drive_columns=np.array(self._drive_columns, np.int64).reshape(-1, 2),
            switches=switches,
            delays=delays,
            marks=np.zeros((size, delays, _MARKS)),
            kinks=kinks,
            looks_ahead=bool(switches or delays or listening),
            remembers=bool(delays or any(block.has_delay for block in wiring.blocks)),
            instances=np.zeros(instance_of[-1] + 1, INSTANCE),
            instance_of=instance_of,
            on_error=on_error,
            completes_steps=completes_steps,
            model_indicators=model_indicators,
            replies=np.zeros((size, 8), np.int32),
            # With a cache line to spare, so that threads share none.
            packed=np.zeros((padded(size) // WIDTH, longest_call + 8)),
            runs=np.array(self._runs, RUN),
            references=np.array(self._references, np.uint32),
            slots=np.array(self._slots, SLOT),
            accessors=np.zeros((instance_of[-1] + 1, len(self.accessors)), np.int64),
            plain_inputs=references(plain_inputs),
            held_inputs=0 if self._is_member else min([*moving, len(plain_inputs)]),
            plain_outputs=references(name for name in self.column if not self._needs_run(name)),
            on_blocks=on_blocks,
            compiled_blocks=np.zeros((len(wiring.blocks), 2), np.int64),
            python_blocks=wiring.needs_python,
            blocks_listen=listening,
            read_states=np.array(wiring.read_states, np.int64),
            intercepts=np.array(intercepts, np.int64).reshape(-1, 2),
            answer_rows=np.array(wiring.answer_rows, np.int64),
            cosimulated=fmu.is_cosimulated,
            splits_steps=fmu.takes_any_step and not fmu.fixed_step,
            takes_glances=fmu.takes_any_step,
            shows_inputs=self.shows_inputs,
            ramped=self.is_ramped,
        )

    def _needs_run(self, name: str) -> bool:
        return not self.fmu.storages[name].is_plain

    def _input_class(self, name: str) -> int:
        """Plain; otherwise continuous; discrete, which may change only at an event; or taken by a block."""
        if name in self.wiring.intercepted:
            return 3
        return int(self._needs_run(name)) if self.fmu.variables[name].is_continuous else 2

    def _inputs(self, input_class: int) -> dict[str, int]:
        return {name: column for name, column in self.input_column.items() if self._input_class(name) == input_class}

    def _check_sources(self, fed: list[str]) -> None:
        def whole(name: str) -> tuple[str, int]:
            return self.fmu.storages[name].type, self.fmu.variables[name].reference

        passed = [name for name in fed if name not in self.wiring.intercepted]
        if twice := [
            name for name, count in (Counter(fed) | Counter(passed + self.wiring.writes)).items() if count > 1
        ]:
            raise InputError(
                f"The input {twice[0]} has two sources. Leave it to one block, action, table or set value."
            )
        if shared := [name for name in self.wiring.writes if whole(name) in set(map(whole, passed))]:
            raise InputError(f"A block writes {shared[0]}, so the rest of that array must come from blocks too.")

    def _plan_states(self) -> np.ndarray:
        """A state is put at its start value after initialisation, which may have worked out another."""
        given: dict[int, str] = {}
        # In a system, each member does this for itself.
        for name in () if self.fmu.composition else self.parameter_column:
            if (number := self.fmu.state_number(name)) is not None and given.setdefault(number, name) != name:
                raise InputError(f"{given[number]} and {name} are the same state. Give a start value to one of them.")
        slots = np.array([(-1, 1, 0, 0)] * len(self.fmu.states) if given else [], SLOT)
        for number, name in given.items():
            slots[number] = (
                self.parameter_column[name],
                self.fmu.storages[name].scale,
                self.fmu.storages[name].offset,
                0,
            )
        return slots

    def _plan(self, verb: str, columns: Iterable[tuple[str, int]]) -> np.ndarray:
        """Add the runs that get or set variables, one for each type, and give their numbers."""
        by_type: dict[str, list[tuple[str, int, list[tuple[int, float, float, float]]]]] = {}
        latest: dict[tuple[str, int], list[tuple[int, float, float, float]]] = {}
        for name, column in columns:
            holder = self.fmu.start_holder(name) if verb == "Set" and name in self.parameter_column else None
            storage, reference = self.fmu.storages[name], (holder or self.fmu.variables[name]).reference
            slots = latest.get((storage.type, reference))
            # A value that two columns want is asked for twice.
            if slots is None or slots[storage.index][0] >= 0:
                slots = latest[storage.type, reference] = [(-1, 1, 0, start) for start in storage.starts]
                by_type.setdefault(storage.type, []).append((name, reference, slots))
            slots[storage.index] = (column, storage.scale, storage.offset, 0)
        first = len(self._runs)
        for kind, members in by_type.items():
            for name, _, own in members if verb == "Set" else ():
                if np.isnan([slot[-1] for slot in own]).any():
                    raise InputError(f"The new size has taken the start values beside {name}. Give the whole array.")
            dtype, slots = number_type(kind, self.fmu.version), [slot for *_, own in members for slot in own]
            places = len(self._references), len(members), len(self._slots), len(slots)
            self._runs.append((verb == "Set", _FORMS[dtype.kind], dtype.itemsize, *places))
            self.accessors.append(verb + kind)
            self._references += [reference for _, reference, _ in members]
            self.slot_names += [
                name if len(own) == 1 else name.rpartition("[")[0] for name, _, own in members for _ in own
            ]
            self._slots += slots
        return np.arange(first, len(self._runs))


def _known(kind: str, names: Iterable[str], known: Sequence[str]) -> list[str]:
    unique, lookup = list(dict.fromkeys(names)), dict.fromkeys(known)
    for name in unique:
        check_known(kind, name, lookup)
    return unique


def _numbered(names: Iterable[str]) -> dict[str, int]:
    return {name: column for column, name in enumerate(names)}

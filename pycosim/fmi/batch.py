"""Many instances of one FMU, stepped together."""

import ctypes
import re
import weakref
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from pycosim.curves import Curve
from pycosim.errors import InputError, SimulationError, check_count, check_known, check_range
from pycosim.fmi import drives, openmodelica
from pycosim.fmi.archive import Fmu
from pycosim.fmi.coupling import Block, Coupling
from pycosim.fmi.crew import Crew, board_size, default_threads
from pycosim.fmi.library import Library
from pycosim.fmi.workspace import DRIVE, FIRST, FUNCTIONS, INSTANCE, LANE, SCRATCH, Job, Kind, Status, Workspace

MAX_INSTANCES = 16_384
TOLERANCE = 1e-7

# Lanes that are stepped together. Few stay in the processor's cache, and many share the cost of calling Python.
_GROUP, _GROUP_WITH_NETWORK, _GROUP_WITH_PYTHON = 2, 16, 128
_KINDS = {"Real": Kind.REAL, "Integer": Kind.INTEGER, "Enumeration": Kind.INTEGER, "Boolean": Kind.BOOLEAN}
_REASONS = {
    Status.ENDED: "the model ended the simulation",
    Status.NOT_FINITE: "a value is no longer finite. Check the parameters, and that the model is stable",
    Status.STALLED: "the solver makes no progress. Look for a switch that chatters, or a value that runs away",
    Status.INTERRUPTED: "a block raised an error",
    Status.UNSTARTED: "it has not been reset",
}
_ADVANCE = int(Job.ADVANCE)


class Batch:
    """Instances that each have their own parameters, drives, time and step size.

    Call `set` and `drive`, then `reset`. After that, fill `inputs` and `advance`. `outputs` holds the
    latest values. `samples` holds those at the start of the last advance, after its inputs took effect, and at each
    interval from there. Their columns are given by `input_column` and `column`.

    `driven` maps each input that follows a curve to the input that takes its derivative, or to None. `values`
    gives parameters and constant inputs, and names those that `set` can change.
    """

    def __init__(
        self,
        fmu: Fmu,
        size: int = 1,
        *,
        interval: float,
        samples: int = 1,
        outputs: Iterable[str] | None = None,
        inputs: Iterable[str] = (),
        driven: Mapping[str, str | None] = {},
        values: Mapping[str, float] = {},
        blocks: Sequence[Block] = (),
        tolerance: float = TOLERANCE,
        longest_step: float = np.inf,
        threads: int | None = None,
    ) -> None:
        check_count("The number of instances", size, 1, MAX_INSTANCES)
        check_range("tolerance", tolerance, 1e-12, 1e-2)
        threads = default_threads(size, samples) if threads is None else threads
        check_count("threads", threads, 1, 256)
        self._coupling = Coupling(fmu, blocks)
        # Python blocks hold the interpreter's lock, so more threads would only wait.
        parts = 1 if self._coupling.needs_python else min(threads, size)
        self._libraries = [Library.get(fmu, copy) for copy in range(parts)]
        if size > 1 and fmu.description.modelExchange.canBeInstantiatedOnlyOncePerProcess:
            raise InputError(f"{fmu.name} allows one instance a process. Use gymnasium.vector.AsyncVectorEnv.")

        self.fmu, self.size = fmu, size
        parameters = [name for name in values if fmu.settable(name).causality == "parameter"]
        fed = [*dict.fromkeys([*inputs, *(name for name in values if name not in parameters)])]
        fed += [*driven, *filter(None, driven.values())]
        if twice := {name for name, count in Counter(fed + self._coupling.writes).items() if count > 1}:
            raise InputError(
                f"The input {min(twice)} has two sources. Leave it to one block, action, table or set value."
            )
        numeric = [name for name, variable in fmu.variables.items() if variable.kind in _KINDS]
        self.parameter_column = _columns(fmu, "parameter", parameters, fmu.names("parameter"))
        self.input_column = _columns(fmu, "input", fed, fmu.names("input"))
        self.column = _columns(fmu, "variable", fmu.names("output") if outputs is None else outputs, numeric)
        self._drive_columns = {
            name: (slot, self.input_column[name], self.input_column[slope] if slope else -1)
            for slot, (name, slope) in enumerate(driven.items())
        }
        self._curves: dict[tuple[int, str], tuple[Curve, float]] = {}

        bounds = np.linspace(0, size, parts + 1).astype(np.int64)
        homes = [self._libraries[part] for part in np.repeat(np.arange(parts), np.diff(bounds))]
        self._messages = [""] * size
        self._on_error = _error_callback(homes, self._messages)
        self._workspace = w = self._allocate(bounds, interval, samples, tolerance, longest_step)
        self.inputs, self.outputs, self.samples = w.inputs, w.outputs, w.samples
        self.status, self.time, self.states = w.lanes["status"], w.lanes["time"], w.states
        self.status[:] = Status.UNSTARTED
        w.lanes["home"] = np.repeat(bounds[:-1], np.diff(bounds))
        self._selected = w.lanes["selected"]
        self._sample_count = samples
        for name, value in values.items():
            self.set(name, value)

        self._coupling.open(w)
        components = [library.borrow() for library in homes]
        w.instances["component"] = components
        for library, first, last in zip(self._libraries, bounds, bounds[1:], strict=False):
            w.instances["end_flag"][first:last] = ctypes.addressof(library.end_flag)
            for function in FUNCTIONS:
                w.instances[function][first:last] = library.address(function)
        self._crew = Crew(w)
        self.close = weakref.finalize(self, _release, self._crew, self._coupling, homes, components)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def set(self, name: str, value: Any, lanes: Any = slice(None)) -> None:
        """Set a held input, or a parameter for the next reset."""
        if name in self.parameter_column:
            self._workspace.parameters[lanes, self.parameter_column[name]] = value
        else:
            self.inputs[lanes, self.input_column[name]] = value

    def drive(self, lane: int, name: str, curve: Curve, rate: float = 1.0) -> None:
        """Make an input follow a curve of rate times time. Reset the lane next."""
        slot, column, slope_column = self._drive_columns[name]
        self._workspace.drives[lane, slot] = drives.describe(curve, rate, column, slope_column)
        self._curves[lane, name] = curve, rate

    def driven_values(self, lane: int, name: str, times: np.ndarray) -> np.ndarray:
        """What a driven input is at these times, future ones included."""
        curve, rate = self._curves[lane, name]
        return curve(rate * times)

    def reset(self, lanes: Any = slice(None)) -> None:
        """Start lanes again from time zero. `lanes` is any NumPy index."""
        self._select(lanes)
        assert self._workspace.drives["values"][lanes].all(), "a driven input has no curve"
        self._run(Job.RESET.value)

    def advance(self, samples: int | None = None) -> bool:
        """Step the running lanes through their next samples, and say whether any has stopped.

        A lane that fails keeps its last good outputs, and the others go on.
        """
        return self._run(_ADVANCE, self._sample_count if samples is None else min(samples, self._sample_count))

    def record(self, count: int) -> np.ndarray:
        """Reset, and give the outputs by lane, sample and column, from time zero through this many intervals."""
        self.reset()
        record = np.empty((self.size, count + 1, len(self.column)))
        for first in range(0, count, self._sample_count):
            chunk = min(self._sample_count, count - first)
            self.advance(chunk)
            record[:, first : first + chunk + 1] = self.samples[:, : chunk + 1]
        return record

    def probe(self, lanes: np.ndarray, time: Any, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The derivatives and outputs at any point, or NaN where the model fails. The lanes do not move there."""
        w = self._workspace
        w.lanes["trial_time"][lanes], w.trial[lanes] = time, states
        self._select(lanes)
        self._run(Job.PROBE.value)
        if (w.lanes["fault"][lanes] == Status.INTERRUPTED).any():
            self._coupling.raise_error()
        failed = w.lanes["fault"][lanes, None]
        return np.where(failed, np.nan, w.slopes[lanes, FIRST]), np.where(failed, np.nan, w.outputs[lanes])

    def has_event(self, lanes: np.ndarray) -> np.ndarray:
        """Whether the point last probed lies beyond a state event or a time event."""
        probed = self._workspace.lanes[lanes]
        return (probed["crossed"] != 0) | (probed["next_event"] <= probed["trial_time"])

    def handle_event(self, lanes: np.ndarray) -> np.ndarray:
        """Handle events at the point last probed, and give the new states."""
        self._select(lanes)
        self._run(Job.EVENT.value)
        return self._workspace.trial[lanes]

    def failure(self, lane: int) -> str:
        """Why a lane has stopped, and when."""
        status = Status(self.status[lane])
        if status == Status.BLOCK_NOT_FINITE:
            reason = self._coupling.blame(lane)
        else:
            reason = _REASONS.get(status) or self._messages[lane] or "it reported an error, with no message"
        return f"{self.fmu.name} stopped at t = {self.time[lane]:.6g} s: {reason.rstrip('.')}."

    def has_faulty_block(self, lane: int) -> bool:
        return self.status[lane] == Status.BLOCK_NOT_FINITE and self._coupling.is_bug(lane)

    def last_error(self, lane: int) -> str:
        """What the FMU said when a call to this instance last failed."""
        return self._messages[lane]

    def raise_failure(self, lanes: Any = slice(None)) -> None:
        """Raise if any of these lanes has stopped."""
        stopped = np.arange(self.size)[lanes][self.status[lanes] != 0]
        if stopped.size:
            raise SimulationError(self.failure(int(stopped[0])))

    @property
    def messages(self) -> list[str]:
        """The FMU's latest messages, which are never printed."""
        return [message for library in self._libraries for message in library.messages]

    def _select(self, lanes: Any) -> None:
        self._selected[:] = False
        self._selected[lanes] = True

    def _run(self, job: int, samples: int = 0) -> bool:
        if not self.close.alive:
            raise InputError("This simulation has been closed. Make a new one.")
        for library in self._libraries:
            library.lock.acquire()
        try:
            any_stopped = self._crew.run(job, samples)
        finally:
            for library in self._libraries:
                library.lock.release()
        if any_stopped and (self.status == Status.INTERRUPTED).any():
            self.status[self.status == Status.INTERRUPTED] = Status.UNSTARTED
            self._coupling.raise_error()
        return any_stopped

    def _allocate(
        self, bounds: np.ndarray, interval: float, samples: int, tolerance: float, longest_step: float
    ) -> Workspace:
        size, variables, coupling = self.size, self.fmu.variables, self._coupling
        model_states, indicators = len(self.fmu.states), self.fmu.description.numberOfEventIndicators
        states = model_states + coupling.size

        def references(names: Iterable[str]) -> np.ndarray:
            return np.array([variables[name].reference for name in names], np.uint32)

        def kinds(names: Iterable[str]) -> np.ndarray:
            return np.array([_KINDS[variables[name].kind] for name in names], np.int64)

        def starts(names: Iterable[str]) -> np.ndarray:
            return np.tile(np.array([variables[name].start or 0.0 for name in names]), (size, 1))

        real_inputs = int(np.sum(kinds(self.input_column) == Kind.REAL))
        return Workspace(
            instances=np.zeros(size, INSTANCE),
            lanes=np.zeros(size, LANE),
            drives=np.zeros((size, len(self._drive_columns)), DRIVE),
            replies=np.zeros((size, 8), np.int32),
            queues=np.zeros((4, size), np.uint32),
            group=_GROUP_WITH_PYTHON if coupling.needs_python else _GROUP_WITH_NETWORK if coupling.blocks else _GROUP,
            part_bounds=bounds,
            board=np.zeros(board_size(len(bounds) - 1), np.int64),
            parameter_references=references(self.parameter_column),
            parameter_kinds=kinds(self.parameter_column),
            parameters=starts(self.parameter_column),
            input_references=references(self.input_column),
            input_kinds=kinds(self.input_column),
            held_inputs=min([column for _, column, _ in self._drive_columns.values()] + [real_inputs]),
            real_inputs=real_inputs,
            inputs=starts(self.input_column),
            output_references=references(self.column),
            output_kinds=kinds(self.column),
            real_outputs=int(np.sum(kinds(self.column) == Kind.REAL)),
            outputs=np.zeros((size, len(self.column))),
            samples=np.zeros((size, samples + 1, len(self.column))),
            interval=interval,
            longest_step=longest_step,
            tolerance=tolerance,
            model_states=model_states,
            states=np.zeros((size, states)),
            trial=np.zeros((size, states)),
            slopes=np.zeros((size, SCRATCH + 1, states)),
            nominal=np.array([*self.fmu.nominals, *coupling.nominals], float),
            lowest=np.zeros((size, states)),
            highest=np.zeros((size, states)),
            jacobian=np.zeros((size, states, states)),
            pivots=np.zeros((size, states), np.int64),
            signs=np.zeros((size, indicators)),
            indicators=np.zeros((size, indicators)),
            on_error=ctypes.cast(self._on_error, ctypes.c_void_p).value or 0,
            on_blocks=coupling.address or 0,
            compiled_block=np.zeros(2, np.int64),
            read_references=references(coupling.reads),
            read_states=np.array(coupling.read_states, np.int64),
            write_references=references(coupling.writes),
            asked=np.zeros((1 + len(coupling.reads) + coupling.size, size)),
            answered=np.zeros((1 + len(coupling.writes) + coupling.size, size)),
            exchange=np.zeros((size, len(coupling.reads) + len(coupling.writes) + coupling.size)),
        )


def _columns(fmu: Fmu, kind: str, names: Iterable[str], known: Sequence[str]) -> dict[str, int]:
    unique, lookup = list(dict.fromkeys(names)), dict.fromkeys(known)
    for name in unique:
        check_known(kind, name, lookup)
    return {name: k for k, name in enumerate(sorted(unique, key=lambda name: _KINDS[fmu.variables[name].kind]))}


def _error_callback(homes: list[Library], messages: list[str]) -> Any:
    def on_error(lane: int) -> int:
        pending = homes[lane].messages
        texts = list(dict.fromkeys(re.sub(r"\s+", " ", text).strip() for text in pending))
        pending.clear()
        messages[lane] = " ".join(texts[-4:]) or messages[lane]
        return Status.BROKEN if any(map(openmodelica.is_beyond_retry, texts)) else Status.REFUSED

    return ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int64)(on_error)


def _release(crew: Crew, coupling: Coupling, homes: list[Library], components: list[int]) -> None:
    crew.dismiss()
    coupling.close()
    for library, component in zip(homes, components, strict=True):
        library.give_back(component)

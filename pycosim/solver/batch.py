"""Many instances of one FMU, stepped together."""

import functools
import itertools
import math
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from pycosim.errors import InputError, SimulationError, check_count, check_known, check_range
from pycosim.fmi.archive import Fmu
from pycosim.fmi.binary import is_in_use, unpacked_binary
from pycosim.numerics.curves import Curve
from pycosim.numerics.jit import Struct
from pycosim.solver.blocks import Block
from pycosim.solver.communication_step import StepTrial, fixed_step, may_glance, settle
from pycosim.solver.engines.choice import ENGINES, local_engine
from pycosim.solver.engines.engine import Engine
from pycosim.solver.engines.equations import EquationEngine
from pycosim.solver.engines.isolated import MAX_WORKERS, IsolatedEngine
from pycosim.solver.kernels.jobs import ANY_STOPPED, UNFINISHED, work
from pycosim.solver.kernels.observers import OBSERVERS, Observers, observe_all
from pycosim.solver.layout import Layout
from pycosim.solver.threads import cores
from pycosim.solver.workspace import LAST, Glance, Job, Status

MAX_INSTANCES = 16_384
TOLERANCE = 1e-7

REHEARSAL = 200  # Advances.
_REASONS = {
    Status.ENDED: "the model ended the simulation",
    Status.NOT_FINITE: "a value is no longer finite. Check the parameters, and that the model is stable",
    Status.STALLED: "the solver makes no progress. Look for a switch that chatters, or a value that runs away",
    Status.CHATTERING: "a switch chatters, with one event straight after another. Smooth it, for instance with tanh, "
    "or give it hysteresis",
    Status.ENDLESS_EVENTS: "its events came ever faster, without end, until one was too small to find. Let the model "
    "come to rest below some speed, or stop the run earlier",
    Status.INTERRUPTED: "a block raised an error",
    Status.UNSTARTED: "it has not been reset",
}
_ADVANCE = int(Job.ADVANCE)
_SAMPLES_PER_THREAD = 48  # Less work than this does not pay for sharing it.


class Batch:
    """Instances that each have their own parameters, drives, time and step size.

    Call `set` and `drive`, then `reset`. After that, fill `inputs` and `advance`. `outputs` holds the
    latest values. `samples` holds those at the start of the last advance, after its inputs took effect, and at each
    interval from there, and `tapped` those `tap` seconds after that start. Their columns are given by `input_column`
    and `column`. With `time_share`, no step is longer than that share of the time so far.

    `driven` maps each input that follows a curve to the input that takes its derivative, or to None. `values`
    gives parameters, start values and constant inputs, and names those that `set` can change. Time begins at `start`.

    With a Co-Simulation FMU, `record` finds the communication step, and so does `rehearse` for `advance`. If
    `isolated`, the instances live in worker processes, and one that crashes or hangs only stops its own lane.
    """

    def __init__(
        self,
        fmu: Fmu,
        size: int = 1,
        *,
        interval: float,
        start: float = 0.0,
        samples: int = 1,
        outputs: Iterable[str] | None = None,
        inputs: Iterable[str] = (),
        driven: Mapping[str, str | None] = {},
        values: Mapping[str, float] = {},
        blocks: Sequence[Block] = (),
        tolerance: float = TOLERANCE,
        tap: float | None = None,
        time_share: float = math.inf,
        threads: int | None = None,
        isolated: bool = False,
        engine: str = "auto",
    ) -> None:
        check_count("The number of instances", size, 1, MAX_INSTANCES)
        check_range("tolerance", tolerance, 1e-12, 1e-2)
        check_known("engine", engine, ENGINES)
        for leaf in fmu.leaves:
            unpacked_binary(leaf)
        if threads is None:
            # An FMU that runs on Python would only wait for the interpreter's lock.
            shares_a_tool = any(leaf.interface.needsExecutionTool for leaf in fmu.leaves) and not isolated
            threads = 1 if shares_a_tool else max(1, min(cores(), size * samples // _SAMPLES_PER_THREAD))
        check_count("threads", threads, 1, 256)
        self.fmu, self.size, self.start, self.interval, self.threads = fmu, size, start, interval, threads
        inputs, taken = list(inputs), [*driven, *driven.values(), *values, *(n for b in blocks for n in b.writes)]
        tables = {name: curve for name, curve in fmu.tables.items() if name not in (*inputs, *taken)}
        driven, fed = {**driven, **dict.fromkeys(tables)}, {*inputs, *taken, *tables}
        for name, slope in fmu.slopes.items():
            if name in driven and slope not in fed and fmu.storages[name].scale == fmu.storages[slope].scale:
                driven[name] = driven[name] or slope
        self._layout = layout = Layout(
            fmu,
            fmu.names("output") if outputs is None else outputs,
            inputs,
            driven,
            values,
            blocks,
            start=start,
            interval=interval,
            samples=samples,
            tolerance=tolerance,
            tap=math.inf if tap is None else tap,
            time_share=time_share,
            engine=engine,
        )
        self.parameter_column, self.input_column = layout.parameter_column, layout.input_column
        self.column, self.driven = layout.column, tuple(driven)
        self._curves: dict[tuple[int, str], tuple[Curve, float]] = {}

        self.engine: Engine
        solitary = [leaf for leaf in fmu.leaves if leaf.interface.canBeInstantiatedOnlyOncePerProcess]
        if solitary and size > MAX_WORKERS:
            raise InputError(f"{fmu.name} needs a process for each instance. Use {MAX_WORKERS} or fewer, not {size}.")
        if isolated or any(size > 1 or is_in_use(leaf) for leaf in solitary):
            self.engine = IsolatedEngine(layout, size, size if solitary else min(threads, size), self._curves)
        else:
            self.engine = local_engine(layout, size, threads)
        self._release, self._is_open = weakref.finalize(self, self.engine.close), True
        self._workspace = w = self.engine.workspace
        by_lane = [
            np.moveaxis(rows[..., :size], -1, 0) for rows in (w.inputs, w.outputs, w.samples, w.tapped, w.states)
        ]
        self.inputs, self.outputs, self.samples, self.tapped, self.states = by_lane
        self.status, self.time, self._selected = w.status[:size], w.time[:size], w.selected[:size]
        self._parameters, self._trial, self._slopes = (r[:, :size].T for r in (w.parameters, w.trial, w.slopes[LAST]))
        #: Whether, as a block, it needs to hear of accepted steps, and whether it keeps a history.
        self.listens, self.has_delay = bool(w.looks_ahead or w.completes_steps), bool(w.delays)
        self._sample_count = samples
        self._observers: list[tuple[int, Struct]] = []
        self._observes_here = False
        for name, value in values.items():
            self.set(name, value)
        for name, lane in itertools.product(tables, range(size)):
            self.drive(lane, name, tables[name])
        self.cosimulated = layout.cosimulated
        fixed = fixed_step(layout)
        self.glances = Glance.NONE  # Only trials can show that an FMU takes them well.
        self.chooses_step = bool(self.cosimulated) and (not fixed or may_glance(layout))
        self.communication_step = fixed or (interval if self.cosimulated else math.inf)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._is_open = False
        self._release()

    def set(self, name: str, value: Any, lanes: Any = slice(None)) -> None:
        """Set a held input, or a parameter or a start value for the next reset."""
        if name in self.parameter_column:
            self._parameters[lanes, self.parameter_column[name]] = value
        else:
            self.inputs[lanes, self.input_column[name]] = value

    def drive(self, lane: int, name: str, curve: Curve, rate: float = 1.0) -> None:
        """Make an input follow a curve of rate times time. Reset the lane next."""
        self._layout.drive(self._workspace, lane, name, curve, rate)
        self._curves[lane, name] = curve, rate

    def driven_values(self, lane: int, name: str, times: np.ndarray) -> np.ndarray:
        """What a driven input is at these times, future ones included."""
        curve, rate = self._curves[lane, name]
        return curve(rate * times)

    def reset(self, lanes: Any = slice(None)) -> None:
        """Take lanes back to the start. `lanes` is any NumPy index."""
        self._select(lanes)
        self._workspace.communication_step[: self.size][lanes] = self.communication_step
        if self.cosimulated:
            self._workspace.glances[: self.size][lanes] = self.glances
        self._run(Job.RESET.value)

    def place(self, states: np.ndarray, time: Any, rest: np.ndarray) -> None:
        """Put every lane at a point, with no memory of its way there. Errors are measured from the states at rest."""
        w, size = self._workspace, self.size
        self.states[:], self.time[:], self.status[:] = states, time, Status.RUNNING
        w.lowest[:, :size] = np.minimum(states, rest - w.margins).T
        w.highest[:, :size] = np.maximum(states, rest + w.margins).T
        w.ticks[:], w.checkpoint[:], w.step[:], w.attempts[:] = (
            (w.time - self.start) / self.interval,
            w.time,
            self.interval,
            0,
        )
        if w.looks_ahead:
            w.before_event[:] = w.after_event[:] = w.last_step[:] = np.inf
            w.accepted[:] = w.rates[:] = w.events[:] = 0
            w.wary_step[:] = 1e-6 * self.interval

    def record_steps(self, function: int, memory: Struct) -> None:
        """Have a kernel write each accepted step to its memory, as `Tape` does."""
        self._workspace.tape[:], self._tape = (function, memory.address), memory

    def observe(self, function: int, memory: Struct) -> None:
        """Have a kernel look at the lanes after each advance, as `Observers` describes, after those given before."""
        self._observers.append((function, memory))
        kernels = np.array([(address, struct.address) for address, struct in self._observers], np.int64)
        self._observing = Observers(kernels, np.zeros(self.size, np.int64))
        self._workspace.board[OBSERVERS] = self._observing.address
        self._observes_here = isinstance(self.engine, IsolatedEngine)

    def direct_call(self) -> tuple[int, ...] | None:
        """For a kernel that advances the batch itself: a function and its five arguments. `resume` takes its result.

        None unless an advance runs on one thread, and calls neither the FMU's binary nor a block.
        """
        w = self._workspace
        if not isinstance(self.engine, EquationEngine) or len(w.part_bounds) > 2 or self._layout.wiring.blocks:
            return None
        return work(), w.address, _ADVANCE, 0, int(w.part_bounds[1]), self._sample_count

    def resume(self, result: int) -> bool:
        """Finish an advance that a direct call has begun, and answer as `advance` does."""
        alert = bool(result & UNFINISHED) and self._run(Job.CONTINUE.value, self._sample_count)
        return alert or bool(result & ANY_STOPPED)

    def pause(self, lanes: Any) -> None:
        """Leave lanes as they are until their next reset. That is no failure, and clears any that they had."""
        self._workspace.paused[: self.size][lanes], self.status[lanes] = True, Status.RUNNING

    def advance(self, samples: int | None = None) -> bool:
        """Step the running lanes through their next samples, and say whether any has stopped or an observer alerts.

        A lane that fails keeps its last good outputs, and the others go on.
        """
        alert = self._run(_ADVANCE, self._sample_count if samples is None else min(samples, self._sample_count))
        return bool(observe_all(self._observing.address, self.size) or alert) if self._observes_here else alert

    def record(self, count: int) -> np.ndarray:
        """Reset, and give the outputs by lane, sample and column, from the start through this many intervals."""

        def play() -> np.ndarray:
            self.reset()
            record = np.empty((self.size, count + 1, len(self.column)))
            for first in range(0, count, self._sample_count):
                chunk = min(self._sample_count, count - first)
                self.advance(chunk)
                record[:, first : first + chunk + 1] = self.samples[:, : chunk + 1]
            return record

        return self._converged([(play, count)], slice(None)) if self.chooses_step else play()

    def rehearse(self, ranges: Mapping[str, tuple[float, float]]) -> None:
        """Find the communication step for `advance`, if there is one to find. Reset next.

        The first lane follows its drives, with held inputs drawn from these ranges for each advance.
        """
        if not self.chooses_step:
            return
        resting, columns = self.inputs[0].copy(), [self.input_column[name] for name in ranges]
        lows, highs = np.array(list(ranges.values()), float).reshape(-1, 2).T
        centres = np.clip(resting[columns], lows, highs)
        draws = np.random.default_rng(0).uniform(lows, highs, (REHEARSAL, len(ranges)))

        def play(periods: int, share: float) -> np.ndarray:
            self.inputs[0] = resting
            self.reset([0])
            record = np.empty((periods, self._sample_count, len(self.column)))
            for period in range(periods):
                self.inputs[0, columns] = centres + share * (draws[period] - centres)
                self.advance()
                record[period] = self.samples[0, 1:]
            return record.reshape(1, -1, len(self.column))

        # A model that is chaotic, or fails at once, may still converge in a shorter and gentler run.
        plays = {REHEARSAL: 1.0, REHEARSAL // 10: 0.3, REHEARSAL // 100: 0.1}
        self._converged([(functools.partial(play, n, plays[n]), n * self._sample_count) for n in plays], [0])
        self.inputs[0], self.status[0] = resting, Status.UNSTARTED

    def probe(self, lanes: np.ndarray, time: Any, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The derivatives and outputs at any point, or NaN where the model fails. The lanes do not move there.

        Those of a Co-Simulation FMU do, in one step if `communication_step` was infinite at their reset.
        """
        w = self._workspace
        w.trial_time[lanes], self._trial[lanes] = time, states
        self._select(lanes)
        self._run(Job.PROBE.value)
        failed = w.fault[lanes, None]
        return np.where(failed, np.nan, self._slopes[lanes]), np.where(failed, np.nan, self.outputs[lanes])

    def has_event(self, lanes: np.ndarray) -> np.ndarray:
        """Whether the point last probed lies beyond a state event or a time event."""
        w = self._workspace
        return (w.crossed[lanes] != 0) | (w.next_event[lanes] <= w.trial_time[lanes])

    def handle_event(self, lanes: np.ndarray) -> np.ndarray:
        """Handle events at the point last probed, and give the new states."""
        self._select(lanes)
        self._run(Job.EVENT.value)
        return self._trial[lanes]

    def accept(self, lanes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """End a step at the point last probed. Give whether an event is now due, and the longest next step."""
        self._select(lanes)
        self._run(Job.ACCEPT.value)
        return self._workspace.eventful[lanes] != 0, self._workspace.wary_step[lanes]

    def failure(self, lane: int) -> str:
        """Why a lane has stopped, and when."""
        reason = self.last_error(lane) or "it reported an error, with no message"
        return f"{self.fmu.name} stopped at t = {self.time[lane]:.6g} s: {reason.rstrip('.')}."

    def has_faulty_block(self, lane: int) -> bool:
        return self.engine.account(lane).is_bug

    def last_error(self, lane: int) -> str:
        """What stopped a lane, or else what the FMU or a block said when a call to it last failed."""
        return _REASONS.get(Status(self.status[lane])) or self.engine.account(lane).reason

    def raise_failure(self, lanes: Any = slice(None)) -> None:
        """Raise if any of these lanes has stopped."""
        stopped = np.arange(self.size)[lanes][self.status[lanes] != 0]
        if stopped.size:
            raise SimulationError(self.failure(int(stopped[0])))

    @property
    def messages(self) -> list[str]:
        """The FMU's latest messages, which are never printed."""
        return self.engine.messages

    def _select(self, lanes: Any) -> None:
        self._selected[:] = False
        self._selected[lanes] = True

    def _run(self, job: int, samples: int = 0) -> bool:
        if not self._is_open:
            raise InputError("This simulation has been closed. Make a new one.")
        return self.engine.run(job, samples)

    def _converged(self, plays: Sequence[tuple[Callable[[], np.ndarray], int]], lanes: Any) -> np.ndarray:
        """Settle the communication step on the first play that converges. Each comes with its number of intervals."""

        def trial(play: Callable[[], np.ndarray], step: float, glances: Glance) -> StepTrial:
            self.communication_step, self.glances = step, glances
            return StepTrial(step, play(), self.status[lanes].copy(), self.time[lanes] - self.start)

        trials = [(functools.partial(trial, play), count) for play, count in plays]
        self.communication_step, record = settle(self._layout, self._curves.values(), trials)
        return record

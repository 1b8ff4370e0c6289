"""Find the communication step by halving it until the results agree.

Few Co-Simulation FMUs can return to an earlier state, so each trial starts again from time zero. Richardson's
extrapolation of successive trials gives an accurate result long before an FMU that takes Euler steps would.
"""

import functools
import logging
import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from pycosim.errors import SimulationError
from pycosim.numerics.curves import Curve, Spline
from pycosim.solver.layout import Layout
from pycosim.solver.workspace import Glance, Status

_LOOSEST = 3e-4  # The relative RMS error that is allowed, whatever the tolerance of a step.
_GOOD_ENOUGH = 1e-3  # What is accepted once an FMU's own solver keeps the trials from agreeing any better.
_ORDERS = 2  # The powers of the step that extrapolation removes.
_PATIENCE = 6  # Halvings that may bring no improvement.
_MOST_STEPS = 2**28
_QUIET_TIME = 20  # Seconds of trials, after which the user hears of them.
_JUMP = 0.2  # Of the spread of a signal.
_LOOP_HINT = " If its outputs come back to its inputs with no state between, break that algebraic loop with a lag."

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StepTrial:
    step: float
    record: np.ndarray  # By lane, sample and column.
    status: np.ndarray  # By lane, as is the time that it reached.
    time: np.ndarray

    @property
    def stops(self) -> np.ndarray:
        """When each lane stopped early, or infinity."""
        return np.where(self.status, self.time, np.inf)

    @property
    def is_lost(self) -> bool:
        """A crash or a hang, which takes too long to try again and again."""
        return Status.LOST in self.status


@dataclass(frozen=True)
class Convergence:
    """Without a record, `step` is the last that the FMU took before it refused one, or 0 if it did not converge."""

    step: float  # At which a plain run is accurate.
    record: np.ndarray | None = None


#: Runs from time zero with a communication step.
Play = Callable[[float, Glance], StepTrial]


def fixed_step(layout: Layout) -> float | None:
    """The step, if it is not ours to choose. One that is stated for a host with Model Exchange is for its blocks."""
    fmus = layout.cosimulated and [layout.fmu, *layout.cosimulated]
    # Each member of a system keeps its own step, so the others can still converge.
    if layout.fmu.composition and not layout.is_ramped and not all(fmu.fixed_step for fmu in fmus[1:]):
        return layout.fmu.chosen_step
    return min(filter(None, (fmu.fixed_step for fmu in fmus)), default=None)


def may_glance(layout: Layout) -> bool:
    """Whether glances could show anything, and are allowed. A step that the user has stated is taken as it is."""
    is_allowed = any(fmu.takes_any_step for fmu in layout.cosimulated) and not layout.fmu.chosen_step
    return is_allowed and bool(layout.shows_inputs or layout.wiring.blocks or layout.fmu.composition)


def settle(
    layout: Layout, curves: Iterable[tuple[Curve, float]], plays: Sequence[tuple[Play, int]]
) -> tuple[float, np.ndarray]:
    """The step and the record of the first play that converges. Each play comes with its number of intervals.

    The last trial that is played has the status and the glances that go with the result.
    """
    fmus, variables = layout.cosimulated, [layout.fmu.variables[name] for name in layout.column]
    smooth = np.array([variable.is_continuous for variable in variables], bool)
    # A sampler in a system passes on the error of what it samples.
    sampled = np.array([bool(layout.fmu.composition) and v.kind == "Real" for v in variables], bool) & ~smooth
    floors = np.array([1e-9 * variable.nominal for variable in variables])
    # Halving a step that spans many points of a curve might change nothing, and so prove nothing.
    spacing = min((_spacing(curve) / rate for curve, rate in curves), default=math.inf)
    first = layout.interval / 2 ** math.ceil(math.log2(max(1, layout.interval / spacing * (1 - 1e-6))))
    suggested = min(filter(None, (fmu.suggested_step for fmu in fmus)), default=0.0)
    is_variable = [fmu.interface.canHandleVariableCommunicationStepSize for fmu in fmus]

    if fixed := fixed_step(layout):
        play, _ = plays[0]
        takes_glances = may_glance(layout) and _takes_glances(_History(play, smooth), fixed, floors, 1)
        return fixed, play(fixed, Glance.FULL if takes_glances else Glance.NONE).record
    for play, count in plays:
        history = _History(play, smooth)
        glances = (
            Glance.FULL if may_glance(layout) and _takes_glances(history, first, floors, _PATIENCE) else Glance.NONE
        )
        trial = functools.partial(history.play, glances=glances)
        found = _converge(trial, first, count * layout.interval, layout.tolerance, smooth, sampled, floors)
        if found.record is not None:
            # With no glances, new inputs show only after a step, so that has to end well within an interval.
            step = min(found.step, history.last.step) if layout.shows_inputs and not glances else found.step
            if not history.has_frozen(found.record, suggested, glances):
                return layout.interval / math.ceil(layout.interval / step - 1e-6), found.record
            found = Convergence(0.0)
        if found.step:
            break
    names = " and ".join(dict.fromkeys(fmu.name for fmu in fmus))
    # An FMU that refuses every step, or fails in the first, has its own message to give.
    if not (found.step or history.last.is_lost or (history.last.stops <= first).any()):
        if not suggested:
            raise SimulationError(
                f"The results of {names} do not converge as the communication step shrinks. If it counts its steps, "
                "ignores short ones, draws noise or is chaotic, state its step with --communication-step, or as "
                "communication_step." + _LOOP_HINT * bool(layout.fmu.composition)
            )
        if all(is_variable):
            log.warning("The results of %s do not converge, so it runs at the step that it suggests.", names)
    step = suggested or found.step or first
    return step, play(step, Glance.NONE).record


class _History:
    """What the trials of one play have shown."""

    last: StepTrial

    def __init__(self, play: Play, smooth: np.ndarray) -> None:
        self._play, self._moved, self._judged = play, np.zeros_like(smooth), smooth if smooth.any() else ~smooth
        self._patience = time.monotonic() + _QUIET_TIME

    def play(self, step: float, glances: Glance) -> StepTrial:
        if time.monotonic() > self._patience:
            self._patience = math.inf
            log.warning("Still halving the communication step. To skip that, state it with --communication-step.")
        self.last = self._play(step, glances)
        if not self.last.status.any():
            self._moved |= self._judged & _moves(self.last.record)
        return self.last

    def has_frozen(self, record: np.ndarray, suggested: float, glances: Glance) -> bool:
        """Trials also agree once their steps are too short for the FMU to act on. Then what moved stands still."""
        step, still = self.last.step, ~_moves(record)
        if still[self._judged].all() and suggested > step:
            self.play(suggested, Glance.NONE)
            self.play(step, glances)
        frozen = np.count_nonzero(self._moved & still)
        return bool(frozen > 0 and 2 * frozen >= np.count_nonzero(self._moved))


def _takes_glances(history: _History, step: float, floors: np.ndarray, tries: int) -> bool:
    """Some FMUs claim to take any step, and then refuse a tiny one, count it, or round it to a step of their own."""
    coarse = None
    for halvings in range(tries):
        plain = history.play(step / 2**halvings, Glance.NONE)
        with np.errstate(all="ignore"):
            # Only a run that a long step had made unstable, which magnifies any difference, earns another try.
            if plain.is_lost or (coarse and _are_comparable(coarse, plain, floors)):
                break
            if (blind := history.play(plain.step, Glance.BLIND)).is_lost:
                break
            is_same = _error(blind.record, plain.record, floors).max(initial=0) <= _GOOD_ENOUGH
        if is_same and (blind.status == plain.status).all():
            return True
        coarse = plain
    return False


def _converge(
    attempt: Callable[[float], StepTrial],
    step: float,
    duration: float,
    tolerance: float,
    smooth: np.ndarray,
    sampled: np.ndarray,
    floors: np.ndarray,
) -> Convergence:
    """`smooth` marks the continuous columns, and differences under `floors` mean nothing.

    Columns in `sampled` are extrapolated too, but for rows in which a jump has come in only one of two trials.
    """
    allowed, judged = min(1000 * tolerance, _LOOSEST), smooth if smooth.any() else ~smooth

    def error(record: np.ndarray, truth: np.ndarray) -> float:
        return float(_error(record, truth, floors)[:, judged].max(initial=0))

    coarse, best, idle = attempt(step), math.inf, 0
    previous = [coarse.record]
    while duration / coarse.step < _MOST_STEPS and not coarse.is_lost:
        fine = attempt(coarse.step / 2)
        if not fine.stops.all() and coarse.stops.all():
            return Convergence(coarse.step)
        estimates = [fine.record]
        with np.errstate(all="ignore"):
            if _are_comparable(coarse, fine, floors):
                for order, before in enumerate(previous, start=1):
                    gap = error(before, estimates[-1])
                    if gap <= allowed or (idle >= 2 and gap <= _GOOD_ENOUGH):
                        coarse_error, fine_error = (error(run.record, estimates[-1]) for run in (coarse, fine))
                        # If halving changed nothing, outputs that count steps are left as they were at first.
                        record = coarse.record if coarse_error < 1e-10 else estimates[-1]
                        return Convergence(_sufficient(fine.step, coarse_error, fine_error, max(allowed, gap)), record)
                    if gap < 0.8 * best:
                        best, idle = gap, -1
                    if order <= _ORDERS:
                        change, follows = estimates[-1] - before, smooth
                        if sampled.any():
                            follows = smooth | (sampled & (abs(change) < _JUMP * _spread(before, floors)[:, None]))
                        estimates.append(estimates[-1] + follows * change / (2**order - 1))
                if (idle := idle + 1) >= _PATIENCE:
                    return Convergence(0.0)
            else:
                best, idle = math.inf, 0
        coarse, previous = fine, estimates
    return Convergence(0.0)


def _error(record: np.ndarray, truth: np.ndarray, floors: np.ndarray) -> np.ndarray:
    """The relative RMS error, by lane and column."""
    return np.nan_to_num(np.sqrt(_mean_square(record - truth)) / _spread(truth, floors), nan=math.inf)


def _are_comparable(coarse: StepTrial, fine: StepTrial, floors: np.ndarray) -> bool:
    """Not while a step that is too long makes the FMU run away or fail."""
    same_stop = (fine.stops > 20 * fine.step) & np.isclose(coarse.stops, fine.stops, 0.01, 2 * coarse.step)
    growth = _spread(fine.record, floors) / _spread(coarse.record, floors)
    return bool(same_stop.all() and np.median(np.abs(np.log(growth))) < math.log(4))


def _sufficient(step: float, coarse_error: float, error: float, allowed: float) -> float:
    if 2 * coarse_error <= allowed:
        return 2 * step
    if error <= allowed:
        return step
    return step * (allowed / error) ** (1 / np.clip(math.log2(max(coarse_error / error, 1)), 1, _ORDERS))


def _spread(record: np.ndarray, floors: np.ndarray) -> np.ndarray:
    mean = np.einsum("lsc->lc", record) / record.shape[1]
    return np.maximum(np.sqrt(_mean_square(record - mean[:, None])), np.maximum(1e-4 * np.abs(mean), floors))


def _mean_square(record: np.ndarray) -> np.ndarray:
    return np.einsum("lsc,lsc->lc", record, record) / record.shape[1]


def _moves(record: np.ndarray) -> np.ndarray:
    return (record != record[:, :1]).any(axis=(0, 1))


def _spacing(curve: Curve) -> float:
    if isinstance(curve, Spline):
        return curve.spacing
    gaps = np.diff(curve.knots)
    return float(np.median(gaps[gaps > 0])) if gaps.any() else math.inf

"""Find the communication step by halving it until the results agree.

Few Co-Simulation FMUs can return to an earlier state, so each trial starts again from time zero. Richardson's
extrapolation of successive trials gives an accurate result long before an FMU that takes Euler steps would.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

_LOOSEST = 3e-4  # The relative RMS error that is allowed, whatever the tolerance of a step.
_GOOD_ENOUGH = 1e-3  # What is accepted once an FMU's own solver keeps the trials from agreeing any better.
_ORDERS = 2  # The powers of the step that extrapolation removes.
_PATIENCE = 6  # Halvings that may bring no improvement.
_MOST_STEPS = 2**28


@dataclass(frozen=True)
class Attempt:
    step: float
    record: np.ndarray  # By lane, sample and column.
    stops: np.ndarray  # When each lane stopped early, or infinity.
    is_lost: bool  # A crash or a hang, which takes too long to try again and again.


@dataclass(frozen=True)
class Outcome:
    """Without a record, `step` is the last that the FMU took before it refused one, or 0 if it did not converge."""

    step: float  # At which a plain run is accurate.
    record: np.ndarray | None = None


def converge(
    attempt: Callable[[float], Attempt],
    step: float,
    duration: float,
    tolerance: float,
    smooth: np.ndarray,
    floors: np.ndarray,
) -> Outcome:
    """`smooth` marks the continuous columns, and differences under `floors` mean nothing."""
    allowed, judged = min(1000 * tolerance, _LOOSEST), smooth if smooth.any() else ~smooth

    def error(record: np.ndarray, truth: np.ndarray) -> float:
        ratios = (np.sqrt(_mean_square(record - truth)) / _spread(truth, floors))[:, judged]
        return float(np.nan_to_num(ratios, nan=math.inf).max(initial=0))

    coarse, best, idle = attempt(step), math.inf, 0
    previous = [coarse.record]
    while duration / coarse.step < _MOST_STEPS and not coarse.is_lost:
        fine = attempt(coarse.step / 2)
        if not fine.stops.all() and coarse.stops.all():
            return Outcome(coarse.step)
        estimates = [fine.record]
        with np.errstate(all="ignore"):
            if _are_comparable(coarse, fine, floors):
                for order, before in enumerate(previous, start=1):
                    gap = error(before, estimates[-1])
                    if gap <= allowed or (idle >= 2 and gap <= _GOOD_ENOUGH):
                        coarse_error, fine_error = (error(run.record, estimates[-1]) for run in (coarse, fine))
                        # If halving changed nothing, outputs that count steps are left as they were at first.
                        record = coarse.record if coarse_error < 1e-10 else estimates[-1]
                        return Outcome(_sufficient(fine.step, coarse_error, fine_error, max(allowed, gap)), record)
                    if gap < 0.8 * best:
                        best, idle = gap, -1
                    if order <= _ORDERS:
                        estimates.append(estimates[-1] + smooth * (estimates[-1] - before) / (2**order - 1))
                if (idle := idle + 1) >= _PATIENCE:
                    return Outcome(0.0)
            else:
                best, idle = math.inf, 0
        coarse, previous = fine, estimates
    return Outcome(0.0)


def _are_comparable(coarse: Attempt, fine: Attempt, floors: np.ndarray) -> bool:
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

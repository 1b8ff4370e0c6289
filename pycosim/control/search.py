"""The search for the values that cost least within limits. Tuning, the laws' own gains and the best LQG all use it.

It is SciPy's differential evolution, which asks for a whole generation at once, needs no slopes, and is not misled by
the kinks that a switching law puts in a cost. SciPy's COBYQA can then refine the best, one candidate at a time.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

#: An array for each knob, with a value for each candidate.
Candidates = Mapping[str, np.ndarray]
#: Gives each candidate's cost, infinite for one that fails. Under limits it gives a pair: the costs, and by candidate
#: and limit the value over the limit, which must not pass 1.
Evaluate = Callable[[Candidates], np.ndarray | tuple[np.ndarray, np.ndarray]]

_DIGITS = 4
_SETTLED = 1e-4  # The spread of a generation's costs, over their mean, at which the search stops.
_AIM = 0.999  # The refinement closes in on a limit from both sides, so it aims just inside.
# Any candidate within the limits beats any beyond them, and that beats any that fails.
_BEYOND, _FAILED = 1e30, 1e60
_SMOOTH_FAILURE = 1e3  # The same, for the refinement's quadratic models of the logarithm.


@dataclass(frozen=True)
class Knob:
    """The range of a value. With `logarithmic`, which needs `low` above 0, each decade is searched alike."""

    low: float
    high: float
    logarithmic: bool = False
    whole: bool = False

    def value(self, share: float) -> float:
        """Rounded to what a report prints, so that typing it in again gives the very same ride."""
        low, high = self.low, self.high
        if self.whole:
            return float(min(high, math.floor(low + (high - low + 1) * share)))
        exact = low * (high / low) ** share if self.logarithmic else low + (high - low) * share
        narrow = math.log10(max(1, abs(exact) / (high - low))) if high > low else 0
        return min(high, max(low, float(f"{exact:.{_DIGITS + int(narrow)}g}")))

    def share(self, value: float) -> float:
        low, high, value = self.low, self.high, min(self.high, max(self.low, value))
        if self.whole:
            return (value - low + 0.5) / (high - low + 1)
        if low == high:
            return 0.5
        return math.log(value / low) / math.log(high / low) if self.logarithmic else (value - low) / (high - low)


@dataclass(frozen=True)
class Candidate:
    values: Mapping[str, float]
    cost: float
    usage: tuple[float, ...] = ()  # For each limit, the value over the limit.

    @property
    def excess(self) -> float:
        """Zero if it keeps every limit."""
        return sum(max(0.0, used - 1) for used in self.usage)

    @property
    def rank(self) -> float:
        """Lower is better."""
        if not math.isfinite(self.cost + sum(self.usage)):
            return _FAILED
        return _BEYOND * (1 + self.excess) if self.excess else self.cost


def search(
    evaluate: Evaluate,
    knobs: Mapping[str, Knob],
    starts: Sequence[Mapping[str, float]] = (),
    *,
    population: int = 32,
    generations: int = 12,
    refinements: int = 0,
    reach: float = 0.15,
    seed: int = 0,
) -> list[Candidate]:
    """Every candidate that was tried, best first. Check the first one's `cost` and `excess`: all may have failed.

    The first generation holds `starts`, with any knob that they leave out at its middle, so the result is no worse
    than they are. Further generations need a population of 5 or more. `evaluate` never gets the same values twice,
    and must ride the same roads every time. `refinements` more are tried singly, and start with steps of `reach`, as
    a share of each range.
    """
    from scipy import optimize

    tried, random, box = _Tried(evaluate, knobs), np.random.default_rng(seed), [(0.0, 1.0)] * len(knobs)
    given = [[knob.share(start[name]) if name in start else 0.5 for name, knob in knobs.items()] for start in starts]
    count = max(0, population - len(given))
    strata = random.permuted(np.tile(np.arange(count), (len(knobs), 1)), axis=1).T
    first = np.vstack([*given, (strata + random.random(strata.shape)) / max(1, count)])
    tried.at(first)
    if generations > 1:
        optimize.differential_evolution(
            lambda shares: np.array([candidate.rank for candidate in tried.at(shares.T)]),
            box,
            init=first,
            maxiter=generations - 1,
            mutation=(0.3, 0.9),
            recombination=0.9,
            tol=_SETTLED,
            seed=random,
            polish=False,
            vectorized=True,
            updating="deferred",
        )
    if refinements > 0:
        best = tried.ranked()[0]

        def smooth(shares: np.ndarray) -> np.ndarray:
            (candidate,) = tried.at(shares[None])
            return np.fmin(_SMOOTH_FAILURE, np.arcsinh([candidate.cost, *np.subtract(candidate.usage, _AIM)]))

        optimize.minimize(
            lambda shares: smooth(shares)[0],
            [knob.share(best.values[name]) for name, knob in knobs.items()],
            method="COBYQA",
            bounds=box,
            constraints=[optimize.NonlinearConstraint(lambda x: smooth(x)[1:], -np.inf, 0)] if best.usage else [],
            options={"maxfev": refinements + 1, "initial_tr_radius": reach, "final_tr_radius": 5e-4},
        )
    return tried.ranked()


def each_of(candidates: Candidates) -> list[dict[str, float]]:
    """One candidate's values after another."""
    return [dict(zip(candidates, row, strict=True)) for row in np.transpose(list(candidates.values())).tolist()]


def as_options(values: Mapping[str, float]) -> str:
    """As users type them after a controller's name."""
    return ",".join(f"{name}={value:.12g}" for name, value in values.items())


class _Tried:
    def __init__(self, evaluate: Evaluate, knobs: Mapping[str, Knob]) -> None:
        self._evaluate, self._knobs = evaluate, knobs
        self._known: dict[tuple[float, ...], Candidate] = {}

    def at(self, shares: np.ndarray) -> list[Candidate]:
        """The candidate for each row of shares of the knobs' ranges."""
        rows = [tuple(map(Knob.value, self._knobs.values(), row)) for row in np.clip(shares, 0, 1).tolist()]
        if new := [row for row in dict.fromkeys(rows) if row not in self._known]:
            found = self._evaluate(dict(zip(self._knobs, np.array(new).T, strict=True)))
            costs, usages = found if isinstance(found, tuple) else (found, np.zeros((len(new), 0)))
            for row, cost, usage in zip(new, np.asarray(costs).tolist(), usages.tolist(), strict=True):
                values = dict(zip(self._knobs, row, strict=True))
                self._known[row] = Candidate(values, math.inf if math.isnan(cost) else cost, tuple(usage))
        return [self._known[row] for row in rows]

    def ranked(self) -> list[Candidate]:
        return sorted(self._known.values(), key=lambda candidate: candidate.rank)

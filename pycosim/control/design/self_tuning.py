"""A law's gains from rides of the real car: many candidates on a few design roads, and then the best on many."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pycosim.control.controller import Controller
from pycosim.control.design.tradeoff import Limits
from pycosim.control.objective import Objective
from pycosim.control.population import ride_population
from pycosim.control.search import Candidate, Candidates, Knob, search
from pycosim.errors import InputError, SimulationError
from pycosim.roads.random import RandomRoad
from pycosim.vehicles.on_road import DESIGN, CarOnRoad, Seed

Values = Mapping[str, float]
#: The candidates' controllers, if each is to drive this many neighbouring lanes. One may stand for all.
MakeLaws = Callable[[Candidates, int], Sequence[Controller]]

_FEW, _MANY = 6_000, 48_000  # Control periods, over all the rides of one candidate.
_GENERATIONS, _PARENTS, _FIRST_STEP = 24, 8, 0.1  # The step is a share of each range.
_BRIEF = 4.0  # In seconds.
_FINALISTS, _AVERAGED = 6, 16
_TIGHTER = (1.003, 1.01, 1.02, 1.04, 1.08)


@dataclass(frozen=True)
class SelfTuning:
    name: str  # Of the law, for errors.
    setup: CarOnRoad
    weights: Values
    limits: Limits
    effort: float = 1.0

    def searched(self, make: MakeLaws, knobs: Mapping[str, Knob], starts: Sequence[Values]) -> Candidate:
        """On the many roads, the result is no worse than the first start."""
        few, many = self._seeds(_FEW), self._seeds(_MANY)
        population, generations = min(48, 16 + 4 * len(knobs)), min(16, 2 + 2 * len(knobs))
        first = [{name: start.get(name, knob.value(0.5)) for name, knob in knobs.items()} for start in starts]

        brief = replace(self, setup=_shortened(self.setup))

        def rough(starts: Sequence[Values], generations: int, scale: np.ndarray | float) -> list[Candidate]:
            def evaluate(candidates: Candidates) -> tuple[np.ndarray, np.ndarray]:
                costs, usages = brief._ride(make, candidates, few)
                return costs, usages * scale

            return search(evaluate, knobs, starts, population=population, generations=generations)

        def misjudged(values: Values) -> np.ndarray:
            """A few roads are some percent rougher or smoother than many, and nearly alike for similar gains."""
            truer, rougher = (
                np.array(one._tried(make, [values], seeds)[0].usage) for one, seeds in ((self, many), (brief, few))
            )
            return np.divide(
                truer, rougher, out=np.ones(len(truer)), where=np.isfinite(truer + rougher) & (rougher > 0)
            )

        ranked = rough(first, generations, misjudged(first[0]) if self.limits else 1.0)
        finalists: list[Values] = [first[0]]
        if self.limits:
            leaders = [candidate.values for candidate in ranked[: population * 3 // 4]]
            ranked = rough(leaders, generations // 2, misjudged(leaders[0]))
            finalists += [min(ranked, key=lambda one: _tightened(one, by).rank).values for by in _TIGHTER]
        finalists += [candidate.values for candidate in ranked[:_FINALISTS]]
        # The leaders owe part of their rank to luck on the few roads, and their mean owes less.
        means = {name: np.mean([knobs[name].share(one.values[name]) for one in ranked[:_AVERAGED]]) for name in knobs}
        finalists.append({name: knobs[name].value(float(share)) for name, share in means.items()})
        return self._tried(make, finalists, many)[0]

    def polished(self, make: MakeLaws, knobs: Mapping[str, Knob], start: Values) -> Candidate:
        """An evolution strategy, for more gains than `searched` can settle. It heeds no limits until its last ride.

        Each generation rides new roads, so that the mean of its best candidates owes nothing to a few.
        """
        brief, random = replace(self, setup=_shortened(self.setup)), np.random.default_rng(0)
        mean = np.array([knob.share(start[name]) for name, knob in knobs.items()])
        spread, rides = _FIRST_STEP**2 * np.eye(len(knobs)), len(self._seeds(_FEW))
        votes = np.log(_PARENTS + 0.5) - np.log(np.arange(_PARENTS) + 1)

        def values(shares: np.ndarray) -> dict[str, float]:
            return dict(zip(knobs, map(Knob.value, knobs.values(), shares.clip(0, 1).tolist()), strict=True))

        for generation in range(math.ceil(_GENERATIONS * min(1, self.effort))):
            steps = random.multivariate_normal(0 * mean, spread, 2 * _PARENTS)
            steps = np.vstack([steps, -steps])
            tried = [values(mean + step) for step in steps]
            candidates = {name: np.array([one[name] for one in tried]) for name in knobs}
            costs, _ = brief._ride(make, candidates, [(5, generation, k, DESIGN) for k in range(rides)])
            best = steps[np.argsort(costs)[:_PARENTS]]
            mean = (mean + votes @ best / votes.sum()).clip(0, 1)
            spread = 0.85 * spread + 0.15 * (best.T * votes / votes.sum()) @ best
        return self.best_of(make, [{name: start[name] for name in knobs}, values(mean)])

    def best_of(self, make: MakeLaws, given: Sequence[Values]) -> Candidate:
        """On the many roads."""
        return self._tried(make, given, self._seeds(_MANY))[0]

    def reached_by(self, law: Controller, statistic: str, name: str) -> float:
        """A figure of another controller, on the very roads on which limits are checked."""
        measuring = replace(self, limits={(statistic, name): 1.0})
        return measuring._tried(lambda *_: [law], [{"": 0.0}], self._seeds(_MANY))[0].usage[0]

    def _seeds(self, periods: int) -> list[Seed]:
        # Each corner adds to what a ride shows, and to what it takes.
        share = self.effort / max(1, len(self.setup.vehicle.ports.corners) / 2)
        rides, least = share * periods * self.setup.period / self.setup.duration, 2 if periods == _FEW else 8
        return [(4, k, DESIGN) for k in range(max(least, math.ceil(min(rides, share * periods / 1000))))]

    def _ride(self, make: MakeLaws, candidates: Candidates, seeds: Sequence[Seed]) -> tuple[np.ndarray, np.ndarray]:
        count, laws = len(next(iter(candidates.values()))), make(candidates, len(seeds))
        rides = ride_population(
            self.setup, count, laws, seeds, Objective(self.weights), {}, [n for _, n in self.limits]
        )
        usages = [
            (rides.rms(name) if statistic == "rms" else rides.peaks[name].max(axis=1)) / most
            for (statistic, name), most in self.limits.items()
        ]
        return rides.costs.mean(axis=1), np.reshape(usages, (-1, count)).T

    def _tried(self, make: MakeLaws, given: Sequence[Values], seeds: Sequence[Seed]) -> list[Candidate]:
        """Best first."""
        given = list({tuple(values.items()): values for values in given}.values())
        costs, usages = self._ride(make, {name: np.array([one[name] for one in given]) for name in given[0]}, seeds)
        return sorted(map(Candidate, given, costs.tolist(), map(tuple, usages.tolist())), key=lambda one: one.rank)

    def checked(self, best: Candidate) -> Values:
        """Its values, if it rides and keeps the limits."""
        car = self.setup.vehicle
        if not math.isfinite(best.cost):
            raise SimulationError(
                f"{car.name} fails with every gain of '{self.name}'. Check that it rides when passive."
            )
        if best.excess:
            nearest = ", ".join(
                f"{statistic}.{name}={used * most:.4g} {car.ports[name].unit}"
                for ((statistic, name), most), used in zip(self.limits.items(), best.usage, strict=True)
            )
            raise InputError(f"'{self.name}' cannot keep its limits. The nearest it comes is {nearest}. Relax a limit.")
        return best.values


def _shortened(setup: CarOnRoad) -> CarOnRoad:
    """Where several corners share the gains, a brief ride on a random road tells enough."""
    if len(setup.vehicle.ports.corners) > 1 and all(isinstance(road, RandomRoad) for road in setup.roads):
        return replace(setup, duration=min(setup.duration, max(_BRIEF, 10 * setup.period)))
    return setup


def _tightened(candidate: Candidate, factor: float) -> Candidate:
    return Candidate(candidate.values, candidate.cost, tuple(factor * used for used in candidate.usage))

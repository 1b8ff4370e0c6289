"""Tuning a car and its controller together: the best values within limits, and the front of two signals."""

import functools
import logging
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from pycosim.control.controller import Controller
from pycosim.control.design.problem import DesignProblem
from pycosim.control.graphs import responses
from pycosim.control.objective import Objective
from pycosim.control.population import PopulationRides, ride_population
from pycosim.control.search import Candidate, Candidates, Evaluate, Knob, as_options, each_of, search
from pycosim.errors import InputError, SimulationError
from pycosim.vehicles.on_road import DESIGN, DURATION, TEST, CarOnRoad, Seed

Values = Mapping[str, float]
#: The controller with these options, for this car. The flag says whether a design is to be proved.
MakeLaw = Callable[[Values, DesignProblem, bool], Controller]

_SEARCH_RIDES, _REFINING_RIDES, _GAUGING_RIDES, _TEST_RIDES = 6, 128, 1024, 256  # Of 10 s each.
_MARGIN = 2.0  # In standard errors of an RMS value.
_GAUGED_WITHIN, _NEAR_A_LIMIT = 0.1, 0.9  # As shares of a range, and of a limit.
_FRONT_LIMITS, _FRONT_POINTS = 6, 16

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tuner:
    problem: DesignProblem  # What controllers are made for.
    setup: CarOnRoad  # What they ride.
    make_law: MakeLaw
    parameters: Mapping[str, Knob]  # Of the car.
    options: Mapping[str, Knob]  # Of the controller.
    weights: Values
    limits: Values  # On RMS values.
    seed: int = 0
    effort: float = 1.0
    _failures: list[str] = field(default_factory=list)

    @property
    def knobs(self) -> dict[str, Knob]:
        return {**self.parameters, **self.options}

    @property
    def test_seeds(self) -> list[Seed]:
        return self._seeds(_TEST_RIDES, TEST)

    def best(self, start: Values) -> Values:
        """A search of the whole range on a few roads, and then a refinement on many.

        A few roads would misjudge an RMS value by several percent. Even the many do by one or two, which a limit can
        turn into a tenth of the cost. They misjudge neighbours alike, so one ride of far more roads corrects them.
        A refinement that ends far from there is corrected and refined once more.
        """

        def evaluate(
            seeds: Sequence[Seed], limits: Values, prove: bool, candidates: Candidates
        ) -> tuple[np.ndarray, np.ndarray]:
            return self._ride(candidates, seeds, list(limits), prove).against(limits)

        few, many, count = self._seeds(_SEARCH_RIDES, DESIGN), self._seeds(_REFINING_RIDES, DESIGN), len(self.knobs)
        generations = 1 if self._follows_the_car else min(30, 3 + 2 * count)
        rough = functools.partial(evaluate, few, self.limits, False)
        log.info("Searching the ranges...")
        found = self._working(self._search(rough, [start], generations))
        log.info("Refining %s...", as_options(found.values))
        reach, steps = (0.15, 12) if self._follows_the_car else (0.04, 8)
        for refinements in (steps * (count + 1), steps * (count + 1) // 2):
            before, (biases, margins) = found.values, self._gauged(found.values, len(many))
            limits = {name: limit * (1 - margins[name]) * biases[name] for name, limit in self.limits.items()}
            fine = functools.partial(evaluate, many, limits, True)
            found = self._working(
                search(fine, self.knobs, [before], population=1, generations=1, refinements=refinements, reach=reach)
            )
            moved = max(abs(knob.share(found.values[k]) - knob.share(before[k])) for k, knob in self.knobs.items())
            if moved < _GAUGED_WITHIN or len(many) < 2 or max(found.usage, default=0) < _NEAR_A_LIMIT:
                break
        for (name, limit), used in zip(self.limits.items(), found.usage, strict=True):
            if (rms := used * limits[name] / biases[name]) > limit:
                raise InputError(
                    f"No values in these ranges keep rms.{name} within {limit:g} {self.setup.vehicle.ports[name].unit}"
                    f"{' together with the other limits' if len(limits) > 1 else ''}. The nearest is {rms:.4g}, with "
                    f"{as_options(found.values)}. Relax the limit, or widen the ranges."
                )
        return found.values

    def front(self, first: Sequence[str], second: Sequence[str]) -> list[Values]:
        """Values for which the RMS of neither group of signals can fall unless the other's rises.

        It finds both ends, and then the least of the first under a row of limits on the second. The searches share
        all that they try. The tuner's own limits hold throughout.
        """
        limits = self.limits
        seeds, tried = self._seeds(_SEARCH_RIDES, DESIGN), dict[tuple[float, ...], np.ndarray]()

        def figures(candidates: Candidates) -> np.ndarray:
            """By candidate: the two RMS values, and the use of each limit."""
            rows = list(zip(*(values.tolist() for values in candidates.values()), strict=True))
            if new := [row for row in rows if row not in tried]:
                rides = self._ride(
                    dict(zip(candidates, np.array(new).T, strict=True)), seeds, [*first, *second, *limits]
                )
                found = np.column_stack([rides.rms(*first), rides.rms(*second), rides.against(limits)[1]])
                tried.update(zip(new, found, strict=True))
            return np.array([tried[row] for row in rows])

        def least(column: int, most: float, generations: int) -> float:
            """Search for the least of one, with the second at most this. Give the second's value there."""

            def judged(found: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
                return found[:, column], np.column_stack([np.fmin(found[:, 1], 1e30) / most, found[:, 2:]])

            known = [
                Candidate(dict(zip(self.knobs, row, strict=True)), costs[0], tuple(usages[0]))
                for row, found in tried.items()
                for costs, usages in [judged(found[None])]
            ]
            starts = [one.values for one in sorted(known, key=lambda one: one.rank)[: self._population // 2]]
            best = self._search(lambda candidates: judged(figures(candidates)), starts, generations)[0]
            return tried[tuple(best.values.values())][1]

        log.info("Searching along the front...")
        generations = min(6, 1 + len(self.knobs))
        low, high = (least(column, math.inf, generations + 2) for column in (1, 0))
        for most in np.geomspace(low, high, _FRONT_LIMITS + 2)[1:-1] if 0 < low < high < math.inf else ():
            least(0, most, generations)
        kept = {row: found[:2] for row, found in tried.items() if np.isfinite(found).all() and (found[2:] <= 1).all()}
        return [dict(zip(self.knobs, row, strict=True)) for row in _spread_along_the_front(kept)]

    def without_effect(self, values: Values) -> list[str]:
        """The knobs that, among these values, give the same ride at both ends of their range and in its middle."""
        shares, seeds = (0, 0.5, 1), self._seeds(_SEARCH_RIDES, DESIGN)
        rows = [{**values, name: knob.value(share)} for name, knob in self.knobs.items() for share in shares]
        rides = self._ride({name: np.array([row[name] for row in rows]) for name in values}, seeds, list(self.limits))
        figures = np.column_stack(rides.against(self.limits)).reshape(len(values), len(shares), -1)
        return [name for name, own in zip(self.knobs, figures, strict=True) if np.allclose(own, own[0], 1e-9, 0)]

    def on_test_roads(self, chosen: Sequence[Values], measured: Sequence[str]) -> list[PopulationRides]:
        """Each with its controller just as `ride` would make it."""
        return [self._ride(_alone(values), self.test_seeds, measured, prove=True) for values in chosen]

    @functools.cached_property
    def _follows_the_car(self) -> bool:
        """Whether each car gets a controller of its own. Making those takes longer than the rides, so few are tried."""
        if not self.parameters:
            return False
        options = {name: knob.value(0.5) for name, knob in self.options.items()}
        cars = ({name: knob.value(share) for name, knob in self.parameters.items()} for share in (0.3, 0.7))
        one, other = (self._law(options, car, False) for car in cars)
        return not (one and other and np.array_equal(responses(one, 4), responses(other, 4)))

    @property
    def _population(self) -> int:
        return 6 + 2 * len(self.knobs) if self._follows_the_car else min(64, 8 + 8 * len(self.knobs))

    def _search(self, evaluate: Evaluate, starts: Sequence[Values], generations: int) -> list[Candidate]:
        return search(
            evaluate, self.knobs, starts, population=self._population, generations=generations, seed=self.seed
        )

    def _seeds(self, rides: int, purpose: int) -> list[Seed]:
        setup = self.setup
        if not setup.holds_out:
            rides = min(rides, _SEARCH_RIDES) if setup.noise else 1
        count = math.ceil(rides * self.effort * min(1, DURATION / setup.duration)) if rides > 1 else 1
        return [(self.seed, k, purpose) for k in range(count)]

    def _law(self, options: Values, car: Values, prove: bool) -> Controller | None:
        problem = DesignProblem(self.problem.setup.changed(car)) if car else self.problem
        try:
            return self.make_law(options, problem, prove)
        except (InputError, SimulationError) as error:
            self._failures.append(str(error))
            return None

    def _ride(
        self, candidates: Candidates, seeds: Sequence[Seed], measured: Sequence[str], prove: bool = False
    ) -> PopulationRides:
        """A candidate for which no controller can be made counts as failed."""
        rows = each_of(candidates)
        on_the_car = self.parameters if self._follows_the_car else ()
        laws = [
            self._law({name: row[name] for name in self.options}, {name: row[name] for name in on_the_car}, prove)
            for row in (rows if self.options or on_the_car else rows[:1])
        ]
        is_made, made = np.resize([law is not None for law in laws], len(rows)), [law for law in laws if law]
        costs, *squares = np.full((1 + len(measured), len(rows), len(seeds)), math.inf)
        if made:
            setup = self.setup.changed({name: rows[0][name] for name in self.parameters})
            cars = {name: candidates[name][is_made] for name in self.parameters}
            rides = ride_population(setup, is_made.sum(), made, seeds, Objective(self.weights), cars, measured)
            self._failures.extend(filter(None, [rides.failure]))
            for whole, part in zip((costs, *squares), (rides.costs, *map(rides.squares.get, measured)), strict=True):
                whole[is_made] = part
        failure = self._failures[-1] if np.isinf(costs).any() else None
        return PopulationRides(costs, dict(zip(measured, squares, strict=True)), failure)

    def _gauged(self, values: Values, refining: int) -> tuple[Values, Values]:
        """By limit: the RMS on the `refining` roads over that on far more, and the share of it to keep free.

        That share covers what is still uncertain, and the scatter of the test roads.
        """
        biases, margins = dict.fromkeys(self.limits, 1.0), dict.fromkeys(self.limits, 0.0)
        if self.limits and refining > 1:
            seeds = self._seeds(_GAUGING_RIDES, DESIGN)
            for name, (squares,) in self._ride(_alone(values), seeds, list(self.limits)).squares.items():
                first, ridden = squares[:refining].mean(), squares[np.isfinite(squares)]
                if 0 < first < math.inf:
                    biases[name] = math.sqrt(first / ridden.mean())
                    # An RMS value is half as uncertain as its square.
                    scatter = ridden.std(ddof=1) / ridden.mean() / 2
                    margins[name] = _MARGIN * scatter * math.sqrt(1 / len(ridden) + 1 / len(self.test_seeds))
        return biases, margins

    def _working(self, ranked: Sequence[Candidate]) -> Candidate:
        if not math.isfinite(ranked[0].cost):
            raise SimulationError(f"No values that were tried work on every road. {self._failures[-1]}")
        return ranked[0]


def _alone(values: Values) -> Candidates:
    return {name: np.array([value]) for name, value in values.items()}


def _spread_along_the_front(points: Mapping[tuple[float, ...], np.ndarray]) -> list[tuple[float, ...]]:
    """Of the points that no other beats in both figures, some at even distances, by the rising second figure."""
    front: list[tuple[float, ...]] = []
    for row in sorted(points, key=lambda row: tuple(points[row][::-1])):
        if not front or points[row][0] < points[front[-1]][0]:
            front.append(row)
    if len(front) <= 2:
        return front
    steps = np.diff([points[row] for row in front], axis=0)
    along = np.r_[0, np.linalg.norm(steps / np.abs(steps.sum(axis=0)), axis=1).cumsum()]
    nearest = np.abs(along[:, None] - np.linspace(0, along[-1], _FRONT_POINTS)).argmin(axis=0)
    return [front[k] for k in np.unique(nearest)]

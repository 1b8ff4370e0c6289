"""Proving a design on the real vehicle, and backing it off until it helps."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from pycosim.control.controller import LinearController
from pycosim.control.cost import cost_of
from pycosim.control.design.problem import DesignProblem
from pycosim.control.design.tradeoff import Design
from pycosim.errors import InputError

#: A design stands if every trial gives it this share of the gain that the linear model promised.
_KEPT_PROMISE = 0.7
#: Gentler designs. Each prices the first design's force at a share of the passive car's cost, and multiplies the
#: weight on the tire's deflection, because a wheel that leaves the road does harm that no linear model shows.
_RETREATS = ((0.03, 1), (0.15, 1), (0.8, 1), (4, 1), (30, 1), (0.1, 10), (1, 10), (10, 10))
#: Costs that differ by this factor between samples of one road hang on a few blows, and need further trials.
_ERRATIC = 2.0
_FINALISTS = 3
_MOST_LOST = 1 / 8  # Of the trials on a random road: two of sixteen, and none of four.
_NOTHING = 1e-12  # A cost that only rounding makes.


class NoBenefitError(InputError):
    """No controller of this kind rides better than the passive car."""


def check_can_act(name: str, problem: DesignProblem) -> None:
    if not problem.setup.force_limit or not problem.actuator_limit:
        cause = "its force input has no effect" if problem.setup.force_limit else "the force limit is 0"
        raise NoBenefitError(
            f"'{name}' cannot help {problem.setup.vehicle.name}, because nothing can act: {cause}. "
            "Raise the actuator's limit, or ride it as passive."
        )


def proved(
    name: str, first: LinearController, design: Design | None, weights: Mapping[str, float], problem: DesignProblem
) -> LinearController:
    """`first`, or else the best of the gentler ones from `design`, judged by these weights on the trial rides."""
    laws = [replace(first, limit=problem.actuator_limit)]
    # The first row is the passive car's.
    costs = problem.trial_costs(laws, weights)
    if costs.max() < _NOTHING:
        return laws[0]
    unforced = cost_of(problem.ride.trace(None, weights).rms(weights), weights)
    with np.errstate(all="ignore"):
        rms = problem.ride.trace(first, weights).rms([*weights, *problem.forces])
        promised = 1 - np.divide(cost_of(rms, weights), unforced)
        is_sound = (1 - costs[1] / costs[0] > _KEPT_PROMISE * max(0, promised)).all()
    is_erratic = problem.is_one_random_road and (costs.max(axis=1) >= _ERRATIC * costs.min(axis=1)).any()
    effort = sum(rms[force] ** 2 for force in problem.forces)
    if design and (is_erratic or not is_sound) and 0 < effort < np.inf:
        laws += _gentler(design, weights, unforced / effort, problem)
        costs = np.vstack([costs, problem.trial_costs(laws[1:], weights)[1:]])

    ranked = _ranked(costs, problem, is_erratic)
    if is_erratic and (finalists := [laws[k] for k in ranked[:_FINALISTS]]):
        further = problem.trial_costs(finalists, weights, further=True)
        laws, costs = finalists, np.hstack([costs[[0, *np.add(ranked[:_FINALISTS], 1)]], further])
        ranked = _ranked(costs, problem, is_erratic)
    if ranked:
        return laws[ranked[0]]

    limit = min(problem.actuator_limit, problem.setup.force_limit)
    if not effort:
        why = "Any gain above 0 makes it worse. Try another kind of controller, or less delay"
    elif not design:
        why = "The limits leave no gentler design. Relax one"
    elif max(rms[force] for force in problem.forces) > limit:
        why = f"The actuator's {limit:,.4g} N is too little for this road. Raise it, or choose a gentler road"
    elif is_erratic and costs[0].max() >= _ERRATIC * costs[0].min():
        why = "The road throws the car about, so that luck decides. Choose a gentler road, or a lower speed"
    else:
        why = "Try another kind of controller, other sensors, less noise or delay, or a gentler road"
    best = min(costs[1:], key=np.sum)
    raise NoBenefitError(
        f"'{name}' does not reliably help {problem.setup.vehicle.name} on this road: its best design beat the "
        f"passive car in {(best < costs[0]).sum()} of {len(best)} trial rides, at a mean cost of {best.mean():.4g} "
        f"against {costs[0].mean():.4g}. {why}."
    )


def _gentler(
    design: Design, weights: Mapping[str, float], full_price: float, problem: DesignProblem
) -> Iterator[LinearController]:
    tires = [name for name in problem.plant.of("tireDeflection") if name in weights]
    for price, grip in _RETREATS:
        changes = {force: weights.get(force, 0) + price * full_price for force in problem.forces}
        changes |= {name: grip * weights[name] for name in tires if grip > 1}
        with contextlib.suppress(InputError):
            law = design({**weights, **changes})
            yield replace(law, limit=problem.actuator_limit, tuned={**law.tuned, **changes})


def _ranked(costs: np.ndarray, problem: DesignProblem, is_erratic: bool) -> list[int]:
    """The designs that help, best first. Winning every trial by a little counts for more than most by a lot."""
    passive, laws = costs[0], costs[1:]
    helps = laws.sum(axis=1) < passive.sum()
    if not problem.is_mixed:
        lost = (laws > passive + _NOTHING).mean(axis=1)
        steady = helps & (lost <= _MOST_LOST * problem.is_one_random_road)
        # Where luck decides single rides, even a design that halves the mean cost loses many of them.
        helps = helps & (lost <= 2 * _MOST_LOST) if is_erratic and not steady.any() else steady
    logs = np.log((laws + _NOTHING) / (np.minimum(passive, 1 / _NOTHING) + _NOTHING))
    return [k for k in np.argsort(logs.mean(axis=1) + logs.max(axis=1), kind="stable").tolist() if helps[k]]

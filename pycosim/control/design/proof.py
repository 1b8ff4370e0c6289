"""Proving a design on the real vehicle, and backing it off until it helps."""

import contextlib
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from pycosim.control.controller import LinearController
from pycosim.control.cost import cost_of
from pycosim.control.design.problem import DesignProblem
from pycosim.control.design.tradeoff import Design
from pycosim.errors import InputError

#: A design stands if the real car gives it this share of the gain that the linear model promised.
_KEPT_PROMISE = 0.7
#: The prices on the first design's force that lead to gentler ones, as shares of the passive car's cost.
_PRICES = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 50.0)
_NOTHING = 1e-12  # A cost that only rounding makes.


class NoBenefitError(InputError):
    """No controller of this kind rides better than the passive car."""


def proved(
    name: str, first: LinearController, design: Design | None, weights: Mapping[str, float], problem: DesignProblem
) -> LinearController:
    """`first`, or else the best that `design` gives for dearer forces, judged by these weights on the trial rides."""
    force_limit = min(problem.actuator_limit, problem.setup.force_limit)
    laws = [replace(first, limit=problem.actuator_limit)]
    passive, *costs = problem.trial_costs(laws, weights)
    if passive.max() < _NOTHING and costs[0].max() < _NOTHING:
        return laws[0]

    unforced = cost_of(problem.ride.trace(None, weights).rms(weights), weights)
    with np.errstate(all="ignore"):
        rms = problem.ride.trace(first, weights).rms([*weights, *problem.forces])
        promised, gained = 1 - np.divide(cost_of(rms, weights), unforced), 1 - costs[0].sum() / passive.sum()
    is_sound = (costs[0] < passive).all() and gained >= _KEPT_PROMISE * promised
    if design and not is_sound:
        effort = sum(rms[force] ** 2 for force in problem.forces)
        for price in _PRICES if 0 < effort < np.inf else ():
            dearer = {force: weights.get(force, 0) + price * unforced / effort for force in problem.forces}
            with contextlib.suppress(InputError):
                law = design({**weights, **dearer})
                laws.append(replace(law, limit=problem.actuator_limit, tuned={**law.tuned, **dearer}))
        costs += [*problem.trial_costs(laws[1:], weights)[1:]]

    # One that wins every trial is likelier to win the ride than one that wins by more on average.
    helpful = [((cost >= passive).any(), cost.sum(), k) for k, cost in enumerate(costs) if cost.sum() < passive.sum()]
    if helpful:
        return laws[min(helpful)[-1]]
    best = min(cost.mean() for cost in costs)
    found = f"cost {best:.4g}, and the passive car {passive.mean():.4g}" if best < np.inf else "made the car fail"
    if not design:
        why = "The limits leave no gentler design. Relax one"
    elif max(rms[force] for force in problem.forces) > force_limit:
        why = f"The actuator's {force_limit:,.4g} N is too little for this road. Raise it, or choose a gentler road"
    else:
        why = "Try another kind of controller, other sensors, less noise or delay, or a gentler road"
    raise NoBenefitError(
        f"'{name}' does not help {problem.setup.vehicle.name} on this road. In trial rides the best of {len(laws)} "
        f"designs {found}. {why}."
    )


def check_can_act(name: str, problem: DesignProblem) -> None:
    if not problem.setup.force_limit or not problem.actuator_limit:
        cause = "its force input has no effect" if problem.setup.force_limit else "the force limit is 0"
        raise NoBenefitError(
            f"'{name}' cannot help {problem.setup.vehicle.name}, because nothing can act: {cause}. "
            "Raise the actuator's limit, or ride it as passive."
        )

"""The search for the best LQG of a scenario: the rival that a learned policy has to beat."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize

from pycosim.control.catalogue import make_controller
from pycosim.control.controller import Controller
from pycosim.control.design.optimal import FORCE_ERROR
from pycosim.envs.quarter_car import Scenario
from pycosim.errors import InputError, SimulationError, check_count
from pycosim.vehicles.sensors import noise_levels

_HELD = (0.0, 0.25, 0.5, 1.0)
_FINALISTS = 3
_FAILED = 1e3  # Stands for the logarithm of an infinite cost.


@dataclass(frozen=True)
class _Knob:
    """An option of `lqg`, as a function of a number in [-1, 1]."""

    option: str
    low: float
    high: float
    logarithmic: bool = False

    def text(self, x: float) -> str:
        share = (min(1, max(-1, x)) + 1) / 2
        if self.logarithmic:
            return f"{self.option}={self.low * (self.high / self.low) ** share:.4g}"
        return f"{self.option}={self.low + (self.high - self.low) * share:.4g}"


def best_lqg(scenario: Scenario, seeds: Sequence[Sequence[int]], evaluations: int = 200) -> str:
    """The `lqg:...` that costs least on the real, nonlinear vehicle, over an episode for each seed.

    The search sets the weights, the noise and force errors that the filter expects, the value of each drawn parameter
    to design for, and the valve and damper if the scenario commands them. It tries those two on a grid first.
    """
    check_count("evaluations", evaluations, 1)
    problem, ports = scenario.problem, scenario.vehicle.ports
    held = [_Knob(n, ports[n].low, ports[n].high) for n in scenario.task.actions if n not in ports.forces]

    def design(spec: str, prove: bool = False) -> Controller:
        return make_controller(spec, problem, scenario.weights, list(scenario.task.observations), prove=prove)

    def ridden(spec: str, prove: bool = False) -> float:
        try:
            return scenario.play([design(spec, prove)], seeds)[0].cost
        except InputError:
            return math.inf

    # The ordinary design comes first, so that its error is the user's to see.
    knobs = [*held, *_design_knobs(scenario, design("lqg").signals)]
    costs: dict[str, float] = {}

    def cost(x: np.ndarray) -> float:
        spec = "lqg:" + ",".join(map(_Knob.text, knobs, x))
        if spec not in costs:
            costs[spec] = ridden(spec)
        return min(_FAILED, math.asinh(costs[spec]))

    grid = itertools.product(_HELD, repeat=len(held))
    starts = [np.r_[2 * np.array(point) - 1, np.zeros(len(knobs) - len(held))] for point in grid]
    start = min(starts[:evaluations], key=cost)
    if evaluations > len(costs):
        options = {"maxfev": evaluations - len(costs) + 1, "initial_tr_radius": 0.3, "final_tr_radius": 1e-3}
        optimize.minimize(cost, start, method="COBYQA", bounds=[(-1, 1)] * len(knobs), options=options)
    # Whoever asks for the name gets the design proved, which may back it off or refuse it.
    finalists = {spec: ridden(spec, prove=True) for spec in sorted(costs, key=costs.__getitem__)[:_FINALISTS]}
    best = min(finalists, key=finalists.__getitem__)
    if finalists[best] == math.inf:
        raise SimulationError("No LQG that was tried helps this vehicle. Check that it rides when passive.")
    return best


def _design_knobs(scenario: Scenario, signals: Sequence[str]) -> list[_Knob]:
    def around(option: str, middle: float, factor: float) -> _Knob:
        return _Knob(option, middle / factor, middle * factor, logarithmic=True)

    setup, variables, ports = scenario.setup, scenario.vehicle.fmu.variables, scenario.vehicle.ports
    units = {name: ports[name].unit for name in signals if name not in ports.forces}
    noise = noise_levels({name: level for name, level in setup.noise.items() if name in units}, "sensor", units)
    # Only the ratios of the weights matter.
    weights = [(name, weight) for name, weight in scenario.weights.items() if weight][1:]
    drawn = {name: ends for name, ends in setup.ranges.items() if variables[name].kind == "Real"}
    return [
        *(around(name, weight, 30) for name, weight in weights),
        *(around(f"noise.{name}", level, 100) for name, level in noise.items() if level),
        *(around(name, FORCE_ERROR, 100) for name in ("disturbance", "drift")),
        *(_Knob(f"model.{name}", *ends) for name, ends in drawn.items()),
    ]

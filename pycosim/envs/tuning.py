"""The search for the best LQG of a scenario: the rival that a learned policy has to beat."""

import contextlib
import itertools
import math
from collections.abc import Mapping, Sequence

import numpy as np

from pycosim.control.catalogue import make_controller
from pycosim.control.controller import Controller
from pycosim.control.cost import by_signal, weights_by_kind
from pycosim.control.design.optimal import FORCE_ERROR
from pycosim.control.search import Knob, as_options, each_of, search
from pycosim.envs.quarter_car import Scenario
from pycosim.errors import InputError, SimulationError, check_count
from pycosim.vehicles.ports import covered
from pycosim.vehicles.sensor_settings import noise_levels

_HELD = (0.0, 0.25, 0.5, 1.0)
_FINALISTS = 3


def best_lqg(scenario: Scenario, seeds: Sequence[Sequence[int]], evaluations: int = 200) -> str:
    """The `lqg:...` that costs least on the real, nonlinear vehicle, over an episode for each seed.

    The search sets the weights, the noise and force errors that the filter expects, the value of each drawn parameter
    to design for, and the valve and damper if the scenario commands them. It tries those two on a grid first.
    """
    check_count("evaluations", evaluations, 1)
    problem, ports = scenario.problem, scenario.vehicle.ports
    commands = [ports[name] for name in scenario.task.actions if name not in ports.forces]
    held = {command.kind: Knob(command.low, command.high) for command in commands}

    def design(spec: str, prove: bool = False) -> Controller:
        return make_controller(spec, problem, scenario.weights, list(scenario.task.observations), prove=prove)

    def ridden(specs: Sequence[str], prove: bool = False) -> np.ndarray:
        laws, costs = {}, np.full(len(specs), math.inf)
        for k, spec in enumerate(specs):
            with contextlib.suppress(InputError):
                laws[k] = design(spec, prove)
        costs[list(laws)] = [result.cost for result in scenario.play(list(laws.values()), seeds)]
        return costs

    # The ordinary design comes first, so that its error is the user's to see.
    knobs = held | _design_knobs(scenario, design("lqg").signals)
    grid = itertools.islice(itertools.product(_HELD, repeat=len(held)), evaluations)
    starts = [dict(zip(held, map(Knob.value, held.values(), shares), strict=True)) for shares in grid]
    # So few rides for so many knobs are better spent on refining than on generations.
    budget = {"population": 1, "generations": 1, "refinements": evaluations - len(starts)}
    ranked = search(lambda candidates: ridden([*map(_spec, each_of(candidates))]), knobs, starts, **budget)
    # Whoever asks for the name gets the design proved, which may back it off or refuse it.
    finalists = [*(_spec(candidate.values) for candidate in ranked[:_FINALISTS]), "lqg"]
    if (costs := ridden(finalists, prove=True)).min() == math.inf:
        raise SimulationError("No LQG that was tried helps this vehicle. Check that it rides when passive.")
    return finalists[costs.argmin()]


def _spec(options: Mapping[str, float]) -> str:
    return f"lqg:{as_options(options)}"


def _design_knobs(scenario: Scenario, signals: Sequence[str]) -> dict[str, Knob]:
    def around(middle: float, factor: float) -> Knob:
        return Knob(middle / factor, middle * factor, logarithmic=True)

    setup, fmu, ports = scenario.setup, scenario.vehicle.fmu, scenario.vehicle.ports
    units = {name: ports[name].unit for name in signals if name not in ports.forces}
    stated = {name: level for name, level in by_signal(ports, setup.noise).items() if name in units}
    # The corners share each knob.
    noise = {ports[name].kind: level for name, level in noise_levels(stated, "sensor", units).items()}
    # Only the ratios of the weights matter.
    weights = [(kind, weight) for kind, weight in weights_by_kind(scenario.weights).items() if weight][1:]
    drawn = {name: ends for name, ends in setup.ranges.items() if fmu.variables[covered(fmu, name)[0]].kind == "Real"}
    return {
        **{name: around(weight, 30) for name, weight in weights},
        **{f"noise.{name}": around(level, 100) for name, level in noise.items() if level},
        **{name: around(FORCE_ERROR, 100) for name in ("disturbance", "drift")},
        **{f"model.{name}": Knob(*ends) for name, ends in drawn.items()},
    }

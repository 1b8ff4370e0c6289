"""A recipe's limits on RMS values, and how a policy stands against them."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pycosim.control.controller import Controller
from pycosim.envs.quarter_car import Scenario
from pycosim.errors import InputError, check_known, check_range
from pycosim.tables.units import Quantity, quantity
from pycosim.vehicles.on_road import Seed

# Passing a limit by 1% counts as 10% more cost, which is more than it can gain.
_PENALTY = 10.0


class Standing(NamedTuple):
    rms: float
    limit: float


class RmsLimits:
    """A limit is a value, or a controller whose RMS on the same roads may not be passed."""

    def __init__(self, scenario: Scenario, given: Mapping[str, Quantity]) -> None:
        self._scenario, self._limits = scenario, dict[str, float | Controller]()
        ports = scenario.vehicle.ports
        for key, value in given.items():
            name, *_ = ports.of(key) or [key]
            check_known("signal to limit", name, (*ports.outputs, *ports.commands))
            if isinstance(value, str) and not re.match(r"\s*[-+.\d]", value):
                self._limits[key] = scenario.classical(value)
            else:
                self._limits[key] = limit = quantity(f"rms.{key}", value, ports[name].unit)
                check_range(f"rms.{key}", limit, 1e-9)

    def measure(self, policy: Controller, seeds: Sequence[Seed]) -> dict[str, Standing]:
        """Over all these episodes. A signal that has a value at rest, such as `tireLoad`, is measured from it."""
        found = {}
        for key, limit in self._limits.items():
            laws = [policy] if isinstance(limit, float) else [policy, limit]
            values = [math.sqrt(result.cost) for result in self._scenario.play(laws, seeds, reward={key: 1.0})]
            found[key] = Standing(values[0], limit if isinstance(limit, float) else values[1])
            if not 0 < found[key].limit < math.inf:
                raise InputError(f"rms.{key} names a controller that fails, or leaves {key} at zero. Give a value.")
        return found


def penalised(cost: float, standings: Mapping[str, Standing]) -> float:
    """The cost by which policies are ranked."""
    excess = sum(max(0.0, rms / limit - 1) for rms, limit in standings.values())
    return cost + abs(cost) * _PENALTY * excess if excess else cost

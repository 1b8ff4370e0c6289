"""The quadratic cost that designs, rewards and rankings share: the time average of the sum of weight * signal^2."""

import statistics
from collections.abc import Collection, Mapping

from pycosim.errors import InputError, check_known, check_range
from pycosim.tables.units import Quantity, quantity
from pycosim.vehicles.ports import Ports, describe

#: 1 m/s2 of body acceleration costs as much as 30 mm of travel, 5 mm of tire deflection or 2,000 N of force.
WEIGHTS = {"bodyAcceleration": 1.0, "travel": 0.03**-2, "tireDeflection": 0.005**-2, "force": 2000.0**-2}
#: With those, `preview` holds the road 20% better than a passive car. These spend that gain on comfort.
PREVIEW_WEIGHTS = WEIGHTS | {"tireDeflection": 0.0115**-2, "force": 4000.0**-2}


def default_weights(ports: Ports, by_kind: Mapping[str, float] = WEIGHTS) -> dict[str, float]:
    """For a vehicle's own signals. Its corners share the weight of each kind."""
    return {
        name: weight / len(names) for kind, weight in by_kind.items() for names in [ports.of(kind)] for name in names
    }


def checked_weights(weights: Mapping[str, Quantity], signals: Collection[str]) -> dict[str, float]:
    numbers = {}
    for name, weight in weights.items():
        check_known("signal", name, signals)
        numbers[name] = quantity(f"The weight on {name}", weight, "")
        check_range(f"The weight on {name}", numbers[name], 0)
    if not any(numbers.values()):
        raise InputError("The cost has no weight above zero. Give one, such as bodyAcceleration=1.")
    return numbers


def cost_of(rms: Mapping[str, float], weights: Mapping[str, float] = WEIGHTS) -> float:
    return sum(weight * rms[name] ** 2 for name, weight in weights.items())


def rms_of_kind(rms: Mapping[str, float], kind: str) -> float:
    """Over all corners."""
    return statistics.fmean(value**2 for name, value in rms.items() if describe(name).kind == kind) ** 0.5

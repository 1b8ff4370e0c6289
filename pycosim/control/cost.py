"""The quadratic cost that designs, rewards and rankings share: the time average of the sum of weight * signal^2."""

import statistics
from collections.abc import Collection, Mapping
from typing import TypeVar

from pycosim.errors import InputError, check_known, check_range
from pycosim.tables.units import Quantity, quantity
from pycosim.vehicles.ports import Ports, describe

#: 1 m/s2 of body acceleration costs as much as 30 mm of travel, 5 mm of tire deflection or 2,000 N of force.
WEIGHTS = {"bodyAcceleration": 1.0, "travel": 0.03**-2, "tireDeflection": 0.005**-2, "force": 2000.0**-2}
#: The default cost of a car that pitches or rolls adds these. They are the squares of ISO 2631-1's factors.
TILT_WEIGHTS = {"pitchAcceleration": 0.4**2, "rollAcceleration": 0.63**2}
#: With `WEIGHTS`, `preview` holds the road 20% better than a passive car. These changes spend that gain on comfort.
PREVIEW_WEIGHTS = {"tireDeflection": 0.0115**-2, "force": 4000.0**-2}

_T = TypeVar("_T")


def by_signal(ports: Ports, settings: Mapping[str, _T]) -> dict[str, _T]:
    """A setting on a kind, such as `travel`, covers each corner that has none of its own, such as `travel[2]`."""
    return {name: settings.get(name, value) for key, value in settings.items() for name in ports.of(key) or [key]}


def default_weights(ports: Ports) -> dict[str, float]:
    """The default cost of this vehicle, by signal."""
    usual = {kind: weight for kind, weight in (WEIGHTS | TILT_WEIGHTS).items() if ports.of(kind)}
    return signal_weights(ports, usual)


def signal_weights(ports: Ports, given: Mapping[str, Quantity], others: Mapping[str, float] = {}) -> dict[str, float]:
    """Checked, and by signal. The corners share a kind's weight, so that the cost averages their terms.

    A corner that is named has just that weight. Signals that `given` does not cover keep their weights in `others`.
    """
    shared: dict[str, float] = {}
    for key, weight in given.items():
        check_known("signal", key, [*ports.signals, *(describe(name).kind for name in ports.signals)])
        shared[key] = quantity(f"The weight on {key}", weight, "")
        check_range(f"The weight on {key}", shared[key], 0)
        shared[key] /= len(ports.of(key))
    return checked_weights({**others, **by_signal(ports, shared)}, ports.signals)


def weights_by_kind(weights: Mapping[str, float]) -> dict[str, float]:
    """Summed over the corners."""
    kinds = [describe(name).kind for name in weights]
    return {kind: sum(x for own, x in zip(kinds, weights.values(), strict=True) if own == kind) for kind in kinds}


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

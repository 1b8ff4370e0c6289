"""How readings depart from the truth. A signal is filtered, delayed, offset, made noisy and rounded, in that order."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from pycosim.errors import check_known, check_range
from pycosim.tables.units import Quantity, quantity
from pycosim.vehicles.draws import Drawn, bounds
from pycosim.vehicles.ports import describe

#: One for all readings, or one for each signal that has any.
Delay = Quantity | Mapping[str, Quantity]


@dataclass(frozen=True)
class Sensor:
    """In SI, and the bandwidth in Hz."""

    delay: float = 0.0
    bandwidth: float = math.inf
    bias: tuple[float, float] = (0.0, 0.0)
    noise: float = 0.0
    quantisation: float = 0.0


@dataclass(frozen=True)
class SensorSettings:
    """Each table is by signal. An entry for a kind, such as `travel`, covers each corner without its own."""

    noise: Mapping[str, Quantity] = field(default_factory=dict)
    delay: Delay = 0.0
    bias: Mapping[str, Drawn] = field(default_factory=dict)
    quantisation: Mapping[str, Quantity] = field(default_factory=dict)
    bandwidth: Mapping[str, Quantity] = field(default_factory=dict)

    @property
    def named(self) -> list[str]:
        delays = self.delay if isinstance(self.delay, Mapping) else ()
        return [*self.noise, *delays, *self.bias, *self.quantisation, *self.bandwidth]

    def delays(self, period: float) -> list[float]:
        given = self.delay.values() if isinstance(self.delay, Mapping) else [self.delay]
        return [_checked_delay(delay, period) for delay in given]

    def sampling(self, period: float) -> tuple[int, float | None]:
        """The fewest samples that a period needs, and the batch's tap.

        The solver stops at the tap, which serves one delay exactly. Further ones, and filters, need close samples.
        """
        moments = sorted({split_delay(delay, period)[1] for delay in self.delays(period)} - {period})
        if len(moments) > 1:
            return (10 if all(round(10 * moment / period, 6).is_integer() for moment in moments) else 20), None
        return 10 if self.bandwidth else 1, moments[0] if moments else None

    def by_signal(self, units: Mapping[str, str], period: float, commands: Collection[str]) -> dict[str, Sensor]:
        """For all that can be read. `commands` are neither late nor filtered, since a controller knows what it sent."""
        known = dict.fromkeys([*units, *(describe(name).kind for name in units)])
        for name in self.named:
            check_known("signal", name, known)
        return {name: self._sensor(name, unit, period, name in commands) for name, unit in units.items()}

    def _sensor(self, name: str, unit: str, period: float, is_command: bool) -> Sensor:
        def entry(table: Mapping[str, Any], default: Any = 0.0) -> Any:
            return table.get(name, table.get(describe(name).kind, default))

        delay = _checked_delay(entry(self.delay) if isinstance(self.delay, Mapping) else self.delay, period)
        bandwidth = math.inf
        if (stated := entry(self.bandwidth, None)) is not None:
            bandwidth = quantity(f"The bandwidth of {name}", stated, "Hz")
            check_range(f"The bandwidth of {name}", bandwidth, 1e-6, unit="Hz")
        return Sensor(
            *((0.0, math.inf) if is_command else (delay, bandwidth)),
            bias=bounds(f"The bias of {name}", entry(self.bias), unit, is_difference=True),
            noise=_size(f"The noise on {name}", entry(self.noise), unit),
            quantisation=_size(f"The quantisation of {name}", entry(self.quantisation), unit),
        )


def split_delay(delay: float, period: float) -> tuple[int, float]:
    """The whole periods that a reading waits, and the time into a period at which it is taken."""
    whole = math.floor(delay / period + 1e-9)
    share = round(1 + whole - delay / period, 9)
    return whole, period * min(1.0, share)


def noise_levels(noise: Mapping[str, Quantity], kind: str, units: Mapping[str, str]) -> dict[str, float]:
    """Standard deviations in SI. `units` names all that can be noisy."""
    for name in noise:
        check_known(kind, name, units)
    return {name: _size(f"The noise on {name}", level, units[name]) for name, level in noise.items()}


def _size(label: str, value: Quantity, unit: str) -> float:
    size = quantity(label, value, unit, is_difference=True)
    check_range(label, size, 0)
    return size


def _checked_delay(delay: Quantity, period: float) -> float:
    seconds = quantity("delay", delay, "s")
    check_range("delay", seconds, 0, 1000 * period, "s")
    return seconds

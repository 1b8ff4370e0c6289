"""A built-in controller as it is asked for: its options, and the conditions that it is made for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pycosim.control.cost import by_signal, default_weights, signal_weights
from pycosim.control.design.problem import DesignProblem
from pycosim.control.design.tradeoff import Limits
from pycosim.errors import InputError, check_known, check_range
from pycosim.tables.units import quantity
from pycosim.vehicles.ports import Ports, describe
from pycosim.vehicles.vehicle import Vehicle


@dataclass(frozen=True)
class ControllerRequest:
    """Each step takes the options that it knows out of `options`."""

    text: str
    kind: str
    values: list[str]
    options: dict[str, str]
    problem: DesignProblem  # With the commands that the controller holds.
    weights: Mapping[str, float] | None
    sensors: Sequence[str]
    prove: bool
    free: Sequence[str]  # The valves and dampers that it may command, and does not hold.

    @property
    def car(self) -> Vehicle:
        return self.problem.setup.vehicle

    @property
    def ports(self) -> Ports:
        return self.car.ports

    def is_on(self, name: str) -> bool:
        """An option that is true by default."""
        return bool(quantity(name, self.options.pop(name, "true"), ""))

    def taken(self, prefix: str) -> dict[str, str]:
        return {k.removeprefix(prefix): self.options.pop(k) for k in list(self.options) if k.startswith(prefix)}

    def gains(self, *names: str) -> list[float]:
        """The bare numbers, as in `pid:1,2,3`, which must be one for each name."""
        if len(self.values) != len(names):
            wanted = ", ".join(names) or "only options, written NAME=VALUE"
            raise InputError(f"'{self.text}' has {len(self.values)} numbers, but takes {wanted}.")
        return [quantity(f"A gain of '{self.text}'", value, "") for value in self.values]

    def fixed_gains(self, *names: str) -> list[float]:
        """Bare, or by name as in `pid:P=1,I=2,D=3`."""
        self.values.extend(self.options.pop(name) for name in names[len(self.values) :] if name in self.options)
        gains = self.gains(*names)
        if self.options:
            raise InputError(f"'{self.text}' has fixed gains, so it takes no option {min(self.options)}. Leave it out.")
        return gains

    def number(self, name: str, default: float, low: float, high: float, unit: str = "") -> float:
        value = quantity(name, self.options.pop(name, default), unit)
        check_range(f"The {name} of '{self.kind}'", value, low, high, unit)
        return value

    def limits(self) -> Limits:
        limits: dict[tuple[str, str], float] = {}
        ports = self.ports
        for statistic in ("rms", "peak"):
            for name, value in by_signal(ports, self.taken(f"{statistic}.")).items():
                check_known("signal", name, (*ports.outputs, *ports.forces))
                if {describe(name).kind, name} & self.options.keys() or ("rms", name) in limits:
                    raise InputError(f"A limit sets the weight on {name}, so give {name} one weight or one limit.")
                limits[statistic, name] = quantity(f"{statistic}.{name}", value, ports[name].unit)
                check_range(f"{statistic}.{name}", limits[statistic, name], 1e-9)
        return limits

    def cost_weights(self, own_options: Sequence[str], default: Mapping[str, float] | None = None) -> dict[str, float]:
        """The last step: all options that are left must be weights. The others are the caller's, or else `default`."""
        ports, known = self.ports, (*own_options, *self.ports.signals)
        for key in self.options:
            check_known(f"signal or option of '{self.text}',", (*ports.of(key), key)[0], known)
        return signal_weights(ports, self.options, self.weights or default or default_weights(ports))


def held_commands(options: dict[str, str], ports: Ports) -> dict[str, float]:
    """`valve=0` holds the valve of every corner."""
    held, known = {}, [name for name in ports.commands if name not in ports.forces]
    keys = [key for key in options if (row := describe(key)).role == "command" and row.kind != "force"]
    for name, value in by_signal(ports, {key: quantity(key, options.pop(key), "") for key in keys}).items():
        check_known("command", name, known)
        check_range(name, value, ports[name].low, ports[name].high)
        held[name] = value
    return held

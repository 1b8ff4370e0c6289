"""Controllers by name, as users type them."""

import functools
import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pycosim.control.controller import Controller, LinearController
from pycosim.control.cost import PREVIEW_WEIGHTS, checked_weights, default_weights
from pycosim.control.design import optimal, proof, tradeoff
from pycosim.control.design.problem import DesignProblem
from pycosim.control.fmu import FMU_SUFFIXES, FmuController
from pycosim.control.laws import linear
from pycosim.control.policy import SETTINGS_FILE, Policy
from pycosim.control.python import PythonController, law_name, load_law
from pycosim.errors import InputError, check_known, check_range
from pycosim.storage.formats import PathLike
from pycosim.tables.choices import Choice
from pycosim.tables.units import quantity
from pycosim.vehicles.on_road import CarOnRoad
from pycosim.vehicles.ports import REAL_SENSORS, STATES, Ports, at_corner, describe, scale_of
from pycosim.vehicles.sensor_settings import noise_levels

#: A name or a path, a function or object of the user's, or a controller that is already made.
ControllerLike = PathLike | Callable[..., Any] | Controller

_AHEAD = 0.3
# As shares of a signal's scale. Below the second, rounding would spoil the filter.
_UNSTATED_NOISE, _LEAST_NOISE = 0.02, 1e-4


@dataclass(frozen=True)
class _Request:
    """A controller that is asked for by name. Each step takes the options that it knows out of `options`."""

    text: str
    values: list[str]
    options: dict[str, str]
    problem: DesignProblem  # With the commands that the controller holds.
    weights: Mapping[str, float] | None
    sensors: Sequence[str]
    prove: bool

    @property
    def ports(self) -> Ports:
        return self.problem.setup.vehicle.ports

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


def make_controller(
    spec: ControllerLike,
    problem: CarOnRoad | DesignProblem,
    weights: Mapping[str, float] | None = None,
    sensors: Sequence[str] = (),
    *,
    prove: bool = True,
) -> Controller:
    """A run's folder, an FMU, a Python law, or `KIND:NUMBER,...,OPTION=VALUE,...` as docs/control.md lists them.

    `lqg` reads `sensors`, by default two accelerometers and the travel. A design that rides no better than the
    passive car is refused. Only a search that rides each of its designs itself should turn `prove` off.
    """
    problem = problem if isinstance(problem, DesignProblem) else DesignProblem(problem)
    setup = problem.setup
    if not isinstance(spec, str | os.PathLike):
        return spec if _is_made(spec) else PythonController(spec, setup, sensors)  # type: ignore[return-value]
    if is_run(spec):
        return Policy.load(Path(spec))
    text = os.fspath(spec)
    choice = Choice.parse(text, (".py", *FMU_SUFFIXES))
    if choice.kind == ".py":
        return PythonController(load_law(choice), setup, sensors, text)
    if choice.file:
        return FmuController.open(choice, setup.vehicle.ports, setup.period)
    if choice.kind not in _KINDS and (Path(text).exists() or len(Path(choice.kind).parts) > 1):
        raise InputError(f"'{text}' is not the folder of a finished training run. Give the --out of pycosim train.")
    check_known("controller", choice.kind, _KINDS)
    held = _held(choice.options, setup.vehicle.ports)
    request = _Request(text, choice.values, choice.options, problem.changed(held), weights, sensors, prove)
    return _KINDS[choice.kind](request).holding(held)


def is_run(spec: object) -> bool:
    """A classical controller's name wins over a folder of that name, which `./lqr` reaches."""
    if not isinstance(spec, str | os.PathLike):
        return False
    return os.fspath(spec).lower() not in _KINDS and os.path.isfile(Path(spec) / SETTINGS_FILE)  # noqa: PTH113


def name_of(spec: ControllerLike) -> str:
    """What results call a controller."""
    return os.fspath(spec) if isinstance(spec, str | os.PathLike) else law_name(spec)


def _is_made(spec: object) -> bool:
    return all(hasattr(spec, name) for name in ("act", "signals", "commands", "memory_size"))


def _held(options: dict[str, str], ports: Ports) -> dict[str, float]:
    """`valve=0` holds the valve of every corner."""
    held, known = {}, [name for name in ports.commands if name not in ports.forces]
    for key in [key for key in options if (row := describe(key)).role == "command" and row.kind != "force"]:
        value = quantity(key, options.pop(key), "")
        for name in ports.of(key) or [key]:
            check_known("command", name, known)
            check_range(name, value, ports[name].low, ports[name].high)
            held[name] = value
    return held


def _feedback(request: _Request, signals: Sequence[str], gains: Any) -> LinearController:
    return LinearController.feedback(request.problem.setup.period, signals, gains, request.ports.forces)


def _passive(request: _Request) -> LinearController:
    return _feedback(request, (), request.fixed_gains())


def _gain(request: _Request) -> LinearController:
    """Each corner's force from that corner's states."""
    gains, ports = request.fixed_gains(*STATES), request.ports
    signals, own = ports.of(*STATES), [[at_corner(k, ports[f].corner) for k in STATES] for f in ports.forces]
    return _feedback(request, signals, [[dict(zip(row, gains, strict=True)).get(s, 0) for s in signals] for row in own])


def _skyhook(request: _Request) -> LinearController:
    if request.values or "c" in request.options:
        return _feedback(request, ["bodyVelocity"], request.fixed_gains("c"))
    return _designed(request, lambda model, weights: linear.skyhook(model.plant, weights))


def _pid(request: _Request) -> LinearController:
    if request.values or request.options.keys() & {*"PID"}:
        return linear.pid_law(request.problem.setup.period, request.fixed_gains(*"PID"), request.ports.forces)
    return _designed(request, lambda model, weights: linear.pid(model.plant, weights))


def _lqr(request: _Request) -> LinearController:
    return _designed(request, lambda model, weights: optimal.lqr(model.plant, weights))


def _preview(request: _Request) -> LinearController:
    period, given = request.problem.setup.period, request.values.pop() if len(request.values) == 1 else _AHEAD
    ahead = quantity("ahead", request.options.pop("ahead", given), "s")
    check_range("The preview's ahead", ahead, 0, optimal.MAX_AHEAD * period, "s")
    periods, comfort = math.floor(ahead / period + 1e-9), default_weights(request.ports, PREVIEW_WEIGHTS)
    blind = replace(request, options=dict(request.options))
    try:
        return _designed(request, lambda model, weights: optimal.lqr(model.plant, weights, periods), ["ahead"], comfort)
    except proof.NoBenefitError:
        # An edge that falls between the points ahead can mislead it.
        law = _lqr(blind)
        return replace(law, tuned={**law.tuned, "ahead": 0.0})


def _lqg(request: _Request) -> LinearController:
    ports, options = request.ports, request.options
    known = (*ports.outputs, *ports.roads)
    sensors = [name for name in request.sensors if name in known] or [*ports.of(*REAL_SENSORS)]
    if "sensors" in options:
        sensors = [name for key in options.pop("sensors").replace("+", " ").split() for name in ports.of(key) or [key]]
    check_range("The number of sensors", len(sensors), 1)
    for name in sensors:
        check_known("sensor", name, known)
    units = {name: ports[name].unit for name in sensors}
    stated = {name: level for name, level in request.problem.setup.noise.items() if name in units}
    levels = noise_levels(stated | request.taken("noise."), "sensor", units)
    levels = {
        name: max(levels.get(name) or _UNSTATED_NOISE * scale_of(name), _LEAST_NOISE * scale_of(name)) for name in units
    }
    errors = {name: quantity(name, options.pop(name, optimal.FORCE_ERROR), "N") for name in ("disturbance", "drift")}
    for name, error in errors.items():
        check_range(name, error, 0, 1e6, "N")

    def design(model: DesignProblem, weights: Mapping[str, float]) -> LinearController:
        return optimal.lqg(model.drifting_plant, weights, levels, model.intensity, *errors.values())

    return _designed(request, design, ["sensors", *errors])


def _designed(
    request: _Request,
    method: Callable[[DesignProblem, Mapping[str, float]], LinearController],
    own_options: Sequence[str] = (),
    own_weights: Mapping[str, float] | None = None,
) -> LinearController:
    """`own_weights` serve the design where the user gives none. It is judged by the ride's weights all the same."""
    request.gains()
    ports, model = request.ports, request.problem.changed(request.taken("model."))
    limits = _limits(request)
    for key in request.options:
        check_known(f"signal or option of '{request.text}',", (*ports.of(key), key)[0], (*own_options, *ports.signals))
    stated = default_weights(ports, {k: quantity(f"The weight on {k}", x, "") for k, x in request.options.items()})
    weights, judged = (
        checked_weights({**(request.weights or base), **stated}, ports.signals)
        for base in (own_weights or default_weights(ports), default_weights(ports))
    )
    proof.check_can_act(request.text, request.problem)
    design = functools.partial(method, model)
    first = tradeoff.within(limits, design, weights, model.ride) if limits else design(weights)
    if not request.prove:
        return replace(first, limit=request.problem.actuator_limit)
    if limits:
        found = {name: first.tuned[name] for _, name in limits}
        return proof.proved(request.text, first, None, weights | found, request.problem)
    return proof.proved(request.text, first, design, weights if stated else judged, request.problem)


def _limits(request: _Request) -> tradeoff.Limits:
    limits: dict[tuple[str, str], float] = {}
    ports = request.ports
    for statistic in ("rms", "peak"):
        for key, value in request.taken(f"{statistic}.").items():
            for name in ports.of(key) or [key]:
                check_known("signal", name, (*ports.outputs, *ports.forces))
                if {key, name} & request.options.keys() or ("rms", name) in limits:
                    raise InputError(f"A limit sets the weight on {name}, so give {name} one weight or one limit.")
                limits[statistic, name] = quantity(f"{statistic}.{name}", value, ports[name].unit)
                check_range(f"{statistic}.{name}", limits[statistic, name], 1e-9)
    return limits


_KINDS: dict[str, Callable[[_Request], LinearController]] = {
    "passive": _passive,
    "skyhook": _skyhook,
    "pid": _pid,
    "gain": _gain,
    "lqr": _lqr,
    "lqg": _lqg,
    "preview": _preview,
}

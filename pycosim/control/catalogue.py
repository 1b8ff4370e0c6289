"""Controllers by name, as users type them."""

import functools
import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from pycosim.control.controller import Controller, LinearController
from pycosim.control.cost import PREVIEW_WEIGHTS, WEIGHTS, checked_weights
from pycosim.control.design import optimal, tradeoff
from pycosim.control.design.problem import Brief
from pycosim.control.fmu import FmuController, is_fmu
from pycosim.control.laws import linear
from pycosim.control.policy import SETTINGS_FILE, Policy
from pycosim.errors import InputError, check_known, check_range
from pycosim.roads import Road
from pycosim.storage.formats import PathLike
from pycosim.tables.units import Quantity, quantity
from pycosim.vehicles.ports import COMMANDS, REAL_SENSORS, STATES, scale_of
from pycosim.vehicles.sensors import checked_delay, noise_levels
from pycosim.vehicles.vehicle import Vehicle

#: Each kind, and what its bare numbers are, as in `skyhook:4000`.
_KINDS: dict[str, Sequence[str]] = {
    "passive": (),
    "skyhook": ("c",),
    "pid": ("P", "I", "D"),
    "gain": STATES,
    "lqr": (),
    "lqg": (),
    "preview": ("ahead",),
}
_OWN_OPTIONS = {"lqg": ("sensors", "disturbance", "drift"), "preview": ("ahead",)}
_AHEAD = 0.3
# As shares of a signal's scale. Below the second, rounding would spoil the filter.
_UNSTATED_NOISE, _LEAST_NOISE = 0.02, 1e-4
#: In N. A filter that trusts the model fully costs a little less on a linear car, and has almost no gain margin.
FORCE_ERROR = 50.0


def is_run(spec: PathLike) -> bool:
    """A classical controller's name wins over a folder of that name, which `./lqr` reaches."""
    return os.fspath(spec).lower() not in _KINDS and os.path.isfile(Path(spec) / SETTINGS_FILE)  # noqa: PTH113


def make_controller(
    spec: PathLike,
    vehicle: Vehicle,
    period: float,
    road: Road,
    speed: float,
    weights: Mapping[str, float] | None = None,
    *,
    delay: Quantity = 0.0,
    noise: Mapping[str, Quantity] = {},
    sensors: Sequence[str] = (),
) -> Controller:
    """A run's folder, an FMU, or `KIND:NUMBER,...,OPTION=VALUE,...` as docs/control.md lists them.

    Designs allow for `delay`. `lqg` reads `sensors`, by default two accelerometers and the travel, and expects `noise`.
    """
    if is_run(spec):
        return Policy.load(Path(spec))
    if is_fmu(spec):
        return FmuController(spec, vehicle, period)
    kind, numbers, options = _parse(os.fspath(spec))
    held = {name: quantity(name, options.pop(name), "") for name in COMMANDS[1:] if name in options}
    for name, value in held.items():
        check_known("command", name, vehicle.commands)
        check_range(name, value, 0, 1)

    if kind in ("passive", "gain") or numbers:
        if options:
            raise InputError(f"'{spec}' has fixed gains, so it takes no option {min(options)}. Leave that out.")
        if kind == "pid":
            return linear.pid_law(period, numbers).holding(held)
        signals = ("bodyVelocity",) if kind == "skyhook" else _KINDS[kind]
        return LinearController.feedback(period, signals, numbers).holding(held)

    brief = Brief(vehicle, period, road, speed, checked_delay(delay, period))
    brief = brief.changed({**held, **_taken(options, "model.")})
    design = _lqg(brief, options, noise, sensors) if kind == "lqg" else _design(kind, brief, options)
    limits = _limits(options, vehicle)
    for name in options:
        check_known(f"signal or option of {kind}", name, (*_OWN_OPTIONS.get(kind, ()), *vehicle.signals))
    weights = weights or (PREVIEW_WEIGHTS if kind == "preview" else WEIGHTS)
    weights = checked_weights({**weights, **options}, vehicle.signals)
    return (tradeoff.within(limits, design, weights, brief.ride) if limits else design(weights)).holding(held)


def _parse(text: str) -> tuple[str, list[float], dict[str, str]]:
    name, _, rest = (part.strip() for part in text.partition(":"))
    kind, items = name.lower(), [item.partition("=") for item in rest.split(",") if item.strip()]
    if kind not in _KINDS and (Path(text).exists() or len(Path(name).parts) > 1):
        raise InputError(f"'{text}' is not the folder of a finished training run. Give the --out of pycosim train.")
    check_known("controller", kind, _KINDS)
    bare = [item.strip() for item, equals, _ in items if not equals]
    options = {key.strip(): value.strip() for key, equals, value in items if equals}
    if (bare or kind == "gain") and len(bare) != len(_KINDS[kind]):
        wanted = ", ".join(_KINDS[kind]) or "only options, written NAME=VALUE"
        raise InputError(f"'{text}' has {len(bare)} numbers, but {kind} takes {wanted}.")
    if kind == "preview":
        return kind, [], dict(zip(_KINDS[kind], bare, strict=False)) | options
    return kind, [quantity(f"A gain of '{text}'", item, "") for item in bare], options


def _taken(options: dict[str, str], prefix: str) -> dict[str, str]:
    return {key.removeprefix(prefix): options.pop(key) for key in list(options) if key.startswith(prefix)}


def _design(kind: str, brief: Brief, options: dict[str, str]) -> tradeoff.Design:
    if kind != "preview":
        return functools.partial({"skyhook": linear.skyhook, "pid": linear.pid, "lqr": optimal.lqr}[kind], brief.plant)
    ahead = quantity("ahead", options.pop("ahead", _AHEAD), "s")
    check_range("The preview's ahead", ahead, 0, optimal.MAX_AHEAD * brief.period, "s")
    return functools.partial(optimal.lqr, brief.plant, ahead=math.floor(ahead / brief.period + 1e-9))


def _lqg(brief: Brief, options: dict[str, str], noise: Mapping[str, Quantity], given: Sequence[str]) -> tradeoff.Design:
    fmu = brief.vehicle.fmu
    units = {name: fmu.variables[name].unit for name in (*fmu.names("output"), "road")}
    sensors = [name for name in given if name in units] or [name for name in REAL_SENSORS if name in units]
    if "sensors" in options:
        sensors = options.pop("sensors").replace("+", " ").split()
    check_range("The number of sensors", len(sensors), 1)
    for name in sensors:
        check_known("sensor", name, units)
    units = {name: units[name] for name in sensors}
    stated = {name: level for name, level in noise.items() if name in units} | _taken(options, "noise.")
    levels = noise_levels(stated, "sensor", units)
    levels = {
        name: max(levels.get(name) or _UNSTATED_NOISE * scale_of(name), _LEAST_NOISE * scale_of(name)) for name in units
    }
    errors = {name: quantity(name, options.pop(name, FORCE_ERROR), "N") for name in ("disturbance", "drift")}
    for name, error in errors.items():
        check_range(name, error, 0, 1e6, "N")
    plant = brief.sampled(optimal.with_drift(brief.vehicle.linear_model))
    return lambda weights: optimal.lqg(plant, weights, levels, brief.intensity, *errors.values())


def _limits(options: dict[str, str], vehicle: Vehicle) -> tradeoff.Limits:
    limits: dict[tuple[str, str], float] = {}
    for statistic in ("rms", "peak"):
        for name, value in _taken(options, f"{statistic}.").items():
            check_known("signal", name, (*vehicle.fmu.names("output"), "force"))
            if name in options or ("rms", name) in limits:
                raise InputError(f"A limit sets the weight on {name}, so give {name} one weight or one limit.")
            limits[statistic, name] = quantity(f"{statistic}.{name}", value, vehicle.fmu.variables[name].unit)
            check_range(f"{statistic}.{name}", limits[statistic, name], 1e-9)
    return limits

"""Controllers by name, as users type them."""

import contextlib
import functools
import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pycosim.control.controller import Controller, LinearController
from pycosim.control.corners import corner_matrix, for_the_car, tilt_gains
from pycosim.control.cost import PREVIEW_WEIGHTS, by_signal, default_weights, signal_weights
from pycosim.control.design import optimal, predictive, proof, tradeoff
from pycosim.control.design.problem import DesignProblem
from pycosim.control.design.self_tuning import SelfTuning
from pycosim.control.fmu import FMU_SUFFIXES, FmuController
from pycosim.control.laws import linear, semi_active
from pycosim.control.laws.dwell import DWELL
from pycosim.control.laws.rules import DAMPER_RULES, VALVE_DEFAULTS
from pycosim.control.policy import SETTINGS_FILE, Policy
from pycosim.control.python import PythonController, law_name, load_law
from pycosim.control.request import ControllerRequest, held_commands
from pycosim.errors import InputError, check_known, check_range
from pycosim.storage.formats import PathLike
from pycosim.tables.choices import Choice
from pycosim.tables.units import quantity
from pycosim.vehicles.on_road import CarOnRoad
from pycosim.vehicles.ports import COMMANDS, REAL_SENSORS, STATES, scale_of
from pycosim.vehicles.sensor_settings import noise_levels

#: A name or a path, a function or object of the user's, or a controller that is already made.
ControllerLike = PathLike | Callable[..., Any] | Controller

_AHEAD, _HORIZON = 0.3, 0.5
# As shares of a signal's scale. Below the second, rounding would spoil the filter.
_UNSTATED_NOISE, _LEAST_NOISE = 0.02, 1e-4
_REAL_SENSORS = (*REAL_SENSORS, "pitchAcceleration", "rollAcceleration")


def make_controller(
    spec: ControllerLike,
    problem: CarOnRoad | DesignProblem,
    weights: Mapping[str, float] | None = None,
    sensors: Sequence[str] = (),
    *,
    prove: bool = True,
    commands: Sequence[str] = COMMANDS,
) -> Controller:
    """A run's folder, an FMU, a Python law, or `KIND:NUMBER,...,OPTION=VALUE,...` as docs/control.md lists them.

    `lqg` reads `sensors`, by default two accelerometers and the travel. A design that rides no better than the
    passive car is refused. Only a search that rides each of its designs itself should turn `prove` off. A law that
    tunes itself sets no valve or damper that is not among `commands`.
    """
    problem = problem if isinstance(problem, DesignProblem) else DesignProblem(problem)
    setup = problem.setup
    if not isinstance(spec, str | os.PathLike):
        law: Any = spec if _is_made(spec) else PythonController(spec, setup, sensors)
        return for_the_car(law, setup.vehicle)
    if is_run(spec):
        return for_the_car(Policy.load(Path(spec)), setup.vehicle)
    text = os.fspath(spec)
    choice = Choice.parse(text, (".py", *FMU_SUFFIXES))
    if choice.kind == ".py":
        return for_the_car(PythonController(load_law(choice), setup, sensors, text), setup.vehicle)
    if choice.file:
        return for_the_car(FmuController.open(choice, setup.vehicle.ports, setup.period), setup.vehicle)
    if choice.kind not in KINDS and (Path(text).exists() or len(Path(choice.kind).parts) > 1):
        raise InputError(f"'{text}' is not the folder of a finished training run. Give the --out of pycosim train.")
    check_known("controller", choice.kind, KINDS)
    held = held_commands(choice.options, setup.vehicle.ports)
    ports = setup.vehicle.ports
    free = [name for name in ports.of(*commands) if name in ports.commands and name not in (*held, *ports.forces)]
    request = ControllerRequest(
        text, choice.kind, choice.values, choice.options, problem.changed(held), weights, sensors, prove, free
    )
    return KINDS[choice.kind](request).holding(held)


def is_run(spec: object) -> bool:
    """A classical controller's name wins over a folder of that name, which `./lqr` reaches."""
    if not isinstance(spec, str | os.PathLike):
        return False
    return os.fspath(spec).lower() not in KINDS and os.path.isfile(Path(spec) / SETTINGS_FILE)  # noqa: PTH113


def name_of(spec: ControllerLike) -> str:
    """What results call a controller."""
    return os.fspath(spec) if isinstance(spec, str | os.PathLike) else law_name(spec)


def _is_made(spec: object) -> bool:
    return all(hasattr(spec, name) for name in ("act", "signals", "commands", "memory_size"))


def _feedback(request: ControllerRequest, signals: Sequence[str], gains: Any) -> LinearController:
    return LinearController.feedback(request.problem.setup.period, signals, gains, request.ports.forces)


def _passive(request: ControllerRequest) -> LinearController:
    return _feedback(request, (), request.fixed_gains())


def _gain(request: ControllerRequest) -> LinearController:
    """Each corner's force from that corner's states."""
    signals, states = corner_matrix(request.car, STATES)
    return _feedback(request, signals, np.array(request.fixed_gains(*STATES)) @ states)


def _on_velocity(
    request: ControllerRequest, names: Sequence[str], law: Callable[..., LinearController], tune: Callable[..., Any]
) -> LinearController:
    if not (request.values or request.options.keys() & {*names}):
        return _designed(request, lambda model, weights: tune(request.car, model.on_tracks(), weights))
    tilts = {name: request.number(name, 1, -1e12, 1e12) for name in tilt_gains(request.car)}
    gains = dict(zip(names, request.fixed_gains(*names), strict=True))
    return law(request.car, request.problem.setup.period, gains | tilts)


def _lqr(
    request: ControllerRequest, ahead: int = 0, own_weights: Mapping[str, float] | None = None
) -> LinearController:
    wheelbase = request.is_on("wheelbase")

    def design(model: DesignProblem, weights: Mapping[str, float]) -> LinearController:
        plant, sight = model.foresight(ahead, wheelbase)
        return optimal.lqr(plant, weights, sight)

    return _designed(request, design, ["wheelbase", *["ahead"] * bool(ahead)], own_weights)


def _periods_ahead(request: ControllerRequest, default: float) -> int:
    period, given = request.problem.setup.period, request.values.pop() if len(request.values) == 1 else default
    ahead = quantity("ahead", request.options.pop("ahead", given), "s")
    check_range("The preview's ahead", ahead, 0, optimal.MAX_AHEAD * period, "s")
    return math.floor(ahead / period + 1e-9)


def _preview(request: ControllerRequest) -> LinearController:
    periods = _periods_ahead(request, _AHEAD)
    comfort = signal_weights(request.ports, PREVIEW_WEIGHTS, default_weights(request.ports))
    blind = replace(request, options=dict(request.options))
    try:
        return _lqr(request, periods, comfort)
    except proof.NoBenefitError:
        # An edge that falls between the points ahead can mislead it.
        law = _lqr(blind)
        return replace(law, tuned={**law.tuned, "ahead": 0.0})


def _lqg(request: ControllerRequest) -> LinearController:
    ports, options, wheelbase = request.ports, request.options, request.is_on("wheelbase")
    known = (*ports.outputs, *ports.roads)
    sensors = [name for name in ports.of(*request.sensors) if name in known] or [*ports.of(*_REAL_SENSORS)]
    if "sensors" in options:
        sensors = [name for key in options.pop("sensors").replace("+", " ").split() for name in ports.of(key) or [key]]
    check_range("The number of sensors", len(sensors), 1)
    for name in sensors:
        check_known("sensor", name, known)
    units = {name: ports[name].unit for name in sensors}
    stated = {name: level for name, level in by_signal(ports, request.problem.setup.noise).items() if name in units}
    levels = noise_levels(stated | by_signal(ports, request.taken("noise.")), "sensor", units)
    levels = {
        name: max(levels.get(name) or _UNSTATED_NOISE * scale_of(name), _LEAST_NOISE * scale_of(name)) for name in units
    }
    errors = {name: quantity(name, options.pop(name, optimal.FORCE_ERROR), "N") for name in ("disturbance", "drift")}
    for name, error in errors.items():
        check_range(name, error, 0, 1e6, "N")

    def design(model: DesignProblem, weights: Mapping[str, float]) -> LinearController:
        return optimal.lqg(
            model.on_tracks(wheelbase, drifting=True), weights, levels, model.intensity, *errors.values()
        )

    return _designed(request, design, ["sensors", "wheelbase", *errors])


def _designed(
    request: ControllerRequest,
    method: Callable[[DesignProblem, Mapping[str, float]], LinearController],
    own_options: Sequence[str] = (),
    own_weights: Mapping[str, float] | None = None,
) -> LinearController:
    """`own_weights` serve the design where the user gives none. It is judged by the ride's weights all the same."""
    request.gains()
    prove = request.is_on("prove") and request.prove
    model, limits = request.problem.changed(request.taken("model.")), request.limits()
    weights, judged = request.cost_weights(own_options, own_weights), request.cost_weights(own_options)
    proof.check_can_act(request.text, request.problem)
    design = functools.partial(method, model)
    first = tradeoff.within(limits, design, weights, model.ride) if limits else design(weights)
    if not prove:
        return replace(first, limit=request.problem.actuator_limit)
    if limits:
        found = {name: first.tuned[name] for _, name in limits}
        return proof.proved(request.text, first, None, weights | found, request.problem)
    judged = weights if request.options else judged
    try:
        return proof.proved(request.text, first, design, judged, request.problem)
    except proof.NoBenefitError as refusal:
        # The mean slopes of a car that lives on its stops say little about what it does between them.
        design = functools.partial(method, model.on_a_good_road)
        with contextlib.suppress(InputError):
            return proof.proved(request.text, design(weights), design, judged, request.problem)
        raise refusal from None


def _mpc(request: ControllerRequest) -> predictive.PredictiveController:
    problem, ahead, asked = request.problem, _periods_ahead(request, 0.0), request.limits()
    request.gains()
    if any(statistic == "rms" for statistic, _ in asked):
        raise InputError(
            "mpc keeps limits on peaks, as in peak.travel=50mm. For an RMS value, give a weight or use lqr."
        )
    period, limits = problem.setup.period, {name: most for (_, name), most in asked.items()}
    longest = predictive.MAX_HORIZON * period
    horizon = request.number("horizon", min(longest, max(_HORIZON, max(1, ahead) * period)), period, longest, "s")
    proof.check_can_act(request.text, problem)
    plain, model = replace(request, options=dict(request.options)), problem.changed(request.taken("model."))
    plant, sight = model.foresight(ahead, request.is_on("wheelbase"))
    weights = request.cost_weights(["ahead", "horizon", "wheelbase"])
    try:
        gentler = _lqr(plain, ahead).tuned
    except proof.NoBenefitError:
        # Keeping a limit may be worth a dearer ride.
        if not limits:
            raise
        gentler = {}
    strongest = min(problem.actuator_limit, problem.setup.force_limit)
    limits |= {name: min(strongest, limits.get(name, math.inf)) for name in problem.forces}
    periods = round(horizon / period) + plant.lag
    law = predictive.predictive(plant, {**weights, **gentler}, limits, periods, sight)
    law = replace(law, tuned=gentler, name=request.text)
    # Each of its trials solves a program in every period.
    seeds = problem.seeds[:4] if problem.is_one_random_road else problem.seeds[:12]
    return predictive.with_margin(law, limits, problem.trials, seeds) if request.prove else law


def _best_passive(request: ControllerRequest) -> LinearController:
    request.gains()
    return semi_active.best_passive(request.problem, request.free, _self_tuning(request))


def _semi_active(request: ControllerRequest) -> semi_active.SemiActiveLaw:
    rule, options = DAMPER_RULES.get(request.kind), request.options
    own = rule.gains if rule else ("threshold",)
    gains = dict(zip(own, request.gains(*own), strict=True)) if request.values else {}
    ranges = dict.fromkeys((*own, *VALVE_DEFAULTS, *tilt_gains(request.car)), (-1e12, 1e12, "")) | {
        "ahead": (0, 1, "s")
    }
    ranges |= dict.fromkeys(("soft", "hard") if rule else (), (0, 1, ""))
    ranges |= {"sharing": (0, 2, "")} if rule and rule.is_clipped else {}
    gains |= {name: request.number(name, 0, *ranges[name]) for name in ranges if name in options and name not in gains}
    dwell = request.number("dwell", DWELL, 0, 100, "s")
    design = semi_active.LawDesign(request.kind, request.problem, request.free, request.sensors, dwell)
    if not gains:
        return design.tuned(_self_tuning(request, [*ranges, "dwell"]))
    request.values.clear()
    request.fixed_gains()
    return design.given(gains, request.cost_weights(()))


def _self_tuning(request: ControllerRequest, own_options: Sequence[str] = ()) -> SelfTuning:
    """A limit may be that which `passive` or `best-passive` reaches, the latter for the ride's own cost."""
    problem, options, effort = request.problem, request.options, request.number("effort", 1, 0.05, 16)
    plain = SelfTuning(request.text, problem.trials, replace(request, options={}).cost_weights(()), {}, effort)
    for key in [key for key, value in options.items() if value in ("passive", "best-passive") and "." in key]:
        law = (
            problem.passive if options.pop(key) == "passive" else semi_active.best_passive(problem, request.free, plain)
        )
        statistic, _, kind = key.partition(".")
        for name in request.ports.of(kind) or [kind]:
            check_known("signal", name, request.ports.signals)
            options[f"{statistic}.{name}"] = repr((1 + 1e-9) * plain.reached_by(law, statistic, name))
    return replace(plain, limits=request.limits(), weights=request.cost_weights([*own_options, "effort"]))


KINDS: dict[
    str, Callable[[ControllerRequest], LinearController | semi_active.SemiActiveLaw | predictive.PredictiveController]
] = {
    "passive": _passive,
    "skyhook": lambda request: _on_velocity(request, ["c"], linear.skyhook_law, linear.skyhook),
    "pid": lambda request: _on_velocity(request, [*"PID"], linear.car_pid_law, linear.pid),
    "gain": _gain,
    "lqr": _lqr,
    "lqg": _lqg,
    "preview": _preview,
    "mpc": _mpc,
    "best-passive": _best_passive,
    **dict.fromkeys([*DAMPER_RULES, semi_active.VALVE_LAW], _semi_active),
}

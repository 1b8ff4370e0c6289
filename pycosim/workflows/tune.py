"""pycosim tune"""

import contextlib
import dataclasses
import functools
import inspect
import logging
import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

from pycosim.control.catalogue import ControllerLike, is_run, name_of
from pycosim.control.controller import Controller
from pycosim.control.cost import by_signal, default_weights, rms_of_kind, signal_weights
from pycosim.control.fmu import FMU_SUFFIXES
from pycosim.control.objective import Objective
from pycosim.control.population import PopulationRides, ride_population
from pycosim.control.search import Knob, as_options
from pycosim.control.tuner import Tuner, Values
from pycosim.errors import InputError, SimulationError, check_count, check_known, check_range
from pycosim.errors.arguments import checked
from pycosim.fmi.variables import Variable
from pycosim.report.figures import reported
from pycosim.report.provenance import ride_provenance
from pycosim.report.tuning_result import Setting, Tuning
from pycosim.roads import Road
from pycosim.roads.base import SPEED
from pycosim.storage.formats import PathLike, TableLike, to_json
from pycosim.storage.outputs import output_folder
from pycosim.tables.choices import Choice
from pycosim.tables.units import Quantity, quantity
from pycosim.tables.writer import write_rows
from pycosim.vehicles.on_road import DURATION, CarOnRoad
from pycosim.vehicles.ports import Ports, covered
from pycosim.vehicles.vehicle import Vehicle
from pycosim.workflows.conditions import RideConditions, RideOptions, inputs_of

_OF_THE_CONTROLLER = "controller."
_SHOWN = ("bodyAcceleration", "pitchAcceleration", "rollAcceleration", "travel", "tireDeflection", "tireLoad", "force")
_NEAR_AN_END = 0.005  # As a share of a range.

log = logging.getLogger(__name__)


@checked
def tune(
    vehicle: Vehicle | PathLike | None = None,
    road: Road | TableLike = "iso:B",
    speed: Quantity = SPEED,
    controller: ControllerLike = "passive",
    *,
    vary: Mapping[str, Sequence[Quantity]] = {},
    limits: Mapping[str, Quantity] = {},
    weights: Mapping[str, Quantity] = {},
    front: bool = False,
    effort: float | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    overwrite: bool = False,
    **options: Unpack[RideOptions],
) -> Tuning:
    """Find the values that cost least within limits, and score them on roads that the search has not seen.

    `vary` gives a range (low, high) for parameters of the car and options of the controller. `limits` are written
    {"rms.travel": "8mm"}, and `weights` replace those of the ride's cost. `front` adds the front of comfort against
    road holding. `effort` scales the number of roads. It is 1 by default, and 0.1 for a co-simulated car, which is
    far slower. `options` are further keywords of `ride`.
    """
    if not vary:
        raise InputError("There is nothing to vary. Give a range, as in --vary damping=500:5000.")
    check_range("The number of values to vary", len(vary), 1, 20)
    check_range("effort", 1 if effort is None else effort, 0.05, 16)
    check_count("seed", seed, 0)
    given: dict[str, Any] = {**options, "vehicle": vehicle, "road": road, "speed": speed, "controllers": [controller]}
    with output_folder(out, "tune", overwrite, inputs_of(given)) as draft:
        conditions = RideConditions(**given)
        car, setup = conditions.setup.vehicle, _episodes(conditions.setup, options.get("duration") is None)
        tuner = Tuner(
            conditions.problem,
            setup,
            lambda values, problem, prove: conditions.controller(_with_options(controller, values), problem, prove),
            *_knobs(vary, car, controller),
            signal_weights(car.ports, weights, default_weights(car.ports)),
            _limits(limits, car.ports),
            seed,
            effort or (0.1 if car.is_cosimulated else 1.0),
        )
        law = _first_law(conditions, controller, tuner)
        measured = list(dict.fromkeys([*reported(car.signals, _SHOWN), *tuner.weights, *tuner.limits]))
        chosen = [tuner.best(_as_given(car, tuner))]
        if len(idle := tuner.without_effect(chosen[0])) == len(vary):
            raise InputError(_no_effect(idle))
        if front:
            # A limit on either axis picks a point of the front, and should not cut it short there.
            free = car.ports.of("bodyAcceleration", "tireDeflection", "tireLoad")
            loose = dataclasses.replace(tuner, limits={k: x for k, x in tuner.limits.items() if k not in free})
            chosen += loose.front(["bodyAcceleration"], car.ports.of("tireDeflection"))
        rides = tuner.on_test_roads(chosen, measured)
        if rides[0].failure:
            raise SimulationError(f"The best values, {as_options(chosen[0])}, fail on a test road. {rides[0].failure}")
        tuned, *others = map(_setting, chosen, rides)

        values, notes = conditions.stated()
        result = Tuning(
            f"{car.name} with {name_of(controller)} on {conditions.drive}, simulated",
            tuned,
            name_of(_with_options(controller, {name: tuned.values[name] for name in tuner.options})),
            tuner.knobs,
            {name: _variable(car, name).unit for name in tuner.parameters},
            tuner.limits,
            _baselines(conditions, law, tuner, measured),
            _unbeaten(others),
            _warnings(tuner, tuned, idle),
            values,
            [*notes, *setup.notes, _test_note(setup, len(tuner.test_seeds))],
            ride_provenance(setup, seed, weights=tuner.weights, effort=tuner.effort),
        )
        for warning in result.warnings:
            log.warning("%s", warning)
        if draft:
            _save(result, draft)
    return result


def _episodes(setup: CarOnRoad, has_default_duration: bool) -> CarOnRoad:
    """A measured road is cut into stretches if it is long enough to spare one for the test, and else ridden whole."""
    duration = min(setup.duration, DURATION) if has_default_duration else setup.duration
    cut = dataclasses.replace(setup, episodic=True, duration=duration)
    return cut if cut.holds_out else setup


def _knobs(
    vary: Mapping[str, Sequence[Quantity]], car: Vehicle, controller: ControllerLike
) -> tuple[dict[str, Knob], dict[str, Knob]]:
    """The car's, and the controller's. A name that both have is the car's, unless it starts with `controller.`."""
    parameters: dict[str, Knob] = {}
    options: dict[str, Knob] = {}
    for name, ends in vary.items():
        first = covered(car.fmu, name)[0]
        is_input = first in car.ports.inputs and not car.ports[first].is_fed
        is_parameter = first in car.fmu.variables and first not in car.ports
        of_the_car = is_input or is_parameter or controller == "passive"
        variable = car.fmu.settable(first) if of_the_car else None
        if isinstance(ends, str) or len(ends) != 2:
            raise InputError(f"The range of {name} needs two ends. Write {name}=LOW:HIGH, or (low, high) in Python.")
        low, high = (quantity(name, end, variable.unit if variable else "") for end in ends)
        for end in (low, high):
            check_range(name, end, -math.inf)
            Vehicle.load(car, {name: end} if variable else {})
        if low >= high:
            raise InputError(f"{name} is to vary from {low:g} to {high:g}. Give the low end first, then a higher one.")
        is_whole = variable is not None and variable.kind != "Real"
        (parameters if variable else options)[name] = Knob(low, high, logarithmic=low > 0, whole=is_whole)
    return parameters, options


def _with_options(controller: Any, values: Values) -> ControllerLike:
    options = {name.removeprefix(_OF_THE_CONTROLLER): value for name, value in values.items()}
    if not options:
        return controller
    if isinstance(controller, str | os.PathLike) and not is_run(controller):
        choice = Choice.parse(text := os.fspath(controller), (".py", *FMU_SUFFIXES))
        return (f"{text}," if choice.values or choice.options else f"{text.rstrip(':')}:") + as_options(options)
    if not (inspect.isclass(controller) or inspect.isfunction(controller) or isinstance(controller, functools.partial)):
        raise InputError(
            "It takes no options. Give a controller by name, an FMU, or a function or class with keywords."
        )
    try:
        inspect.signature(controller).bind_partial(**options)
        law: Any = controller(**options) if inspect.isclass(controller) else functools.partial(controller, **options)
    except TypeError as error:
        raise InputError(f"It {error}.") from None
    return law


def _first_law(conditions: RideConditions, controller: ControllerLike, tuner: Tuner) -> Controller:
    """Make it once before the search, which would only count a mistake in its name or its options as a failed ride."""
    middle = {name: knob.value(0.5) for name, knob in tuner.options.items()}
    try:
        law = conditions.controller(_with_options(controller, middle), prove=False)
    except InputError as error:
        if not middle:
            raise
        car = conditions.setup.vehicle
        raise InputError(
            f"{car.name} has no parameter {' or '.join(middle)}, so the controller '{name_of(controller)}' was given "
            f"{as_options(middle)}. {error} `pycosim inspect` lists the car's parameters."
        ) from error
    if commanded := [name for name in tuner.parameters if {*covered(tuner.setup.vehicle.fmu, name)} & {*law.commands}]:
        raise InputError(
            f"'{name_of(controller)}' commands {commanded[0]}, so setting it would do nothing. Leave it out."
        )
    return law


def _limits(given: Mapping[str, Quantity], ports: Ports) -> dict[str, float]:
    if unknown := [key for key in given if not key.startswith("rms.")]:
        raise InputError(f"'{unknown[0]}' is no limit that tune knows. Write it as rms.SIGNAL, such as rms.travel=8mm.")
    limits = {}
    for name, value in by_signal(ports, {key.removeprefix("rms."): value for key, value in given.items()}).items():
        check_known("signal", name, ports.signals)
        limits[name] = quantity(f"rms.{name}", value, ports[name].unit, is_difference=True)
        check_range(f"rms.{name}", limits[name], 1e-9)
    return limits


def _as_given(car: Vehicle, tuner: Tuner) -> Values:
    variables = {name: _variable(car, name) for name in tuner.parameters}
    values = {name: car.values.get(variable.name, variable.start) for name, variable in variables.items()}
    return {name: value for name, value in values.items() if value is not None}


def _variable(car: Vehicle, name: str) -> Variable:
    """That of the first corner, if the name covers several."""
    return car.fmu.variables[covered(car.fmu, name)[0]]


def _setting(values: Values, rides: PopulationRides) -> Setting:
    return Setting(values, float(rides.costs.mean()), {name: float(rides.rms(name)[0]) for name in rides.squares})


def _unbeaten(front: Sequence[Setting]) -> list[Setting]:
    """Near its ends the front is so flat that other roads can change the order of its points."""
    points = [(rms_of_kind(one.rms, "tireDeflection"), one.rms["bodyAcceleration"]) for one in front]
    return [
        one
        for one, (x, y) in zip(front, points, strict=True)
        if not any(a < x and b < y for a, b in points) and x < math.inf
    ]


def _baselines(
    conditions: RideConditions, law: Controller, tuner: Tuner, measured: Sequence[str]
) -> dict[str, Setting]:
    """The car as it was given: passive, and with the controller as it was given if that needs nothing more.

    A law that works a damper or a valve has to beat their best fixed setting, so that comes first.
    """
    specs = {f"{name}, as given": spec for name, spec in {"passive": "passive", **conditions.specs}.items()}
    if not {*law.commands} <= {*conditions.problem.forces}:
        specs = {"best-passive": f"best-passive:{as_options({**tuner.weights, 'effort': tuner.effort})}", **specs}
    baselines = {}
    for name, spec in specs.items():
        with contextlib.suppress(InputError):
            laws, objective = [conditions.controller(spec)], Objective(tuner.weights)
            rides = ride_population(tuner.setup, 1, laws, tuner.test_seeds, objective, measured=measured)
            baselines[name] = _setting(_as_given(conditions.setup.vehicle, tuner), rides)
    return baselines


def _no_effect(names: Sequence[str]) -> str:
    return (
        f"Varying {' or '.join(names)} changes neither the cost nor any limited signal. It may belong to a part that "
        "is replaced, or that this road never brings into play. Vary something else."
    )


def _warnings(tuner: Tuner, tuned: Setting, idle: Sequence[str]) -> list[str]:
    warnings = [
        f"On the test roads rms.{name} is {tuned.rms[name] / limit - 1:.1%} beyond its limit, although the roads of "
        "the search kept it. Raise the effort, or lower the limit by that much."
        for name, limit in tuner.limits.items()
        if tuned.rms[name] > limit
    ]
    warnings += [_no_effect(idle)] if idle else []
    car = tuner.setup.vehicle
    for name, knob in tuner.knobs.items():
        share = knob.share(tuned.values[name])
        row: Any = _variable(car, name) if name in tuner.parameters else None
        row = car.ports[row.name] if row and row.name in car.ports else row
        is_last = row is not None and (knob.low <= row.low if share < 0.5 else knob.high >= row.high)
        if min(share, 1 - share) < _NEAR_AN_END and not is_last and name not in idle:
            warnings.append(f"The best {name} lies at an end of its range. A wider range may cost less.")
    return warnings


def _test_note(setup: CarOnRoad, count: int) -> str:
    if not setup.holds_out:
        return "The figures are for the road of the search itself, which is neither random nor long enough to divide."
    where = "the last stretch of the road, which" if setup.road.extent else "roads that"
    return f"The figures are for {count} rides of {setup.duration:.4g} s on {where} the search has not seen."


def _save(result: Tuning, folder: Path) -> None:
    from pycosim.report.tuning import write_tuning_report

    write_tuning_report(folder / "report.html", result)
    (folder / "tune.json").write_text(to_json(result.to_json()))
    if result.front:
        write_rows(folder / "front.csv", [setting.row() for setting in result.front])

"""pycosim ride"""

import contextlib
import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pycosim.control.catalogue import ControllerLike, is_run, make_controller, name_of
from pycosim.control.controller import Controller, LinearController
from pycosim.control.cost import cost_of, default_weights
from pycosim.control.design.linear_ride import Heights, LinearRide
from pycosim.control.design.margins import Margins, margins
from pycosim.control.design.optimal import MAX_AHEAD
from pycosim.control.design.problem import DesignProblem
from pycosim.control.design.proof import NoBenefitError
from pycosim.control.design.tradeoff import curve
from pycosim.control.loop import close_loop
from pycosim.control.objective import Objective
from pycosim.control.python import PythonController
from pycosim.errors import InputError, SimulationError, check_count, check_range
from pycosim.errors.arguments import checked
from pycosim.learning.run_record import RUN_FILE, RunRecord
from pycosim.metrics.trace import Trace
from pycosim.report.figures import Optima
from pycosim.report.ride_result import ControllerRide, Ride
from pycosim.roads import Road, parse_road
from pycosim.roads.base import SPEED
from pycosim.storage.formats import PathLike, TableLike, to_json
from pycosim.storage.outputs import output_folder
from pycosim.tables.units import Quantity
from pycosim.tables.writer import write_csv
from pycosim.vehicles.draws import split_draws
from pycosim.vehicles.on_road import RIDE, CarOnRoad
from pycosim.vehicles.ports import look_ahead
from pycosim.vehicles.sensors import noise_levels
from pycosim.vehicles.vehicle import Vehicle

_USUAL = ("passive", "skyhook", "lqr")

log = logging.getLogger(__name__)


@checked
def ride(
    vehicle: Vehicle | PathLike | None = None,
    road: Road | TableLike = "iso:B",
    speed: Quantity = SPEED,
    controllers: Sequence[ControllerLike] = _USUAL,
    *,
    spring: Any = None,
    parameters: Mapping[str, Quantity | Sequence[Quantity]] = {},
    duration: Quantity | None = None,
    seed: int = 0,
    period: Quantity = 0.01,
    force_limit: Quantity | None = None,
    delay: Quantity | None = None,
    noise: Mapping[str, Quantity] | None = None,
    observations: Sequence[str] = (),
    columns: Mapping[str, str | int] = {},
    units: Mapping[str, str] = {},
    engine: str = "auto",
    out: PathLike | None = None,
    overwrite: bool = False,
) -> Ride:
    """Compare controllers on the same road. `out` gets the report, the figures and each controller's signals.

    The default vehicle is the one that the first trained controller kept, or else the sedan. A run's vehicle brings
    that run's delay and noise as defaults. The default duration is that of a measured road, or else 10 s. With
    `observations`, a controller that needs any other signal is refused, and `lqg` reads just these.
    """
    specs = _named(controllers)
    check_range("The number of controllers", len(specs), 1)
    check_count("seed", seed, 0)
    source: Any = vehicle or next(filter(is_run, specs.values()), "sedan")
    with output_folder(out, "ride", overwrite, inputs=[road, source, spring, *specs.values()]) as draft:
        trained = RunRecord.load(Path(source)).env if is_run(source) and (Path(source) / RUN_FILE).is_file() else {}
        senses = {key: value for key, value in {"delay": delay, "noise": noise}.items() if value is not None}
        inherited = {key: trained[key] for key in ("delay", "noise") if trained.get(key) and key not in senses}
        settings: Any = {"duration": duration, "period": period, "force_limit": force_limit, **senses, **inherited}
        course = parse_road(road, columns, units)
        setup = CarOnRoad.checked(Vehicle.load(source, parameters, spring, engine=engine), course, speed, **settings)
        problem, car = DesignProblem(setup), setup.vehicle

        laws, warnings = {}, []
        for name, spec in specs.items():
            try:
                laws[name] = _observing(name, make_controller(spec, problem, sensors=observations), observations, car)
            except NoBenefitError as error:
                if controllers is not _USUAL:
                    raise
                warnings.append(str(error))
        rides = _rides(problem, laws, seed)
        warnings += _warnings(setup, rides)
        for warning in warnings:
            log.warning("%s", warning)
        warnings += filter(None, [car.undriven_warning])  # The vehicle has logged it.

        place = Path(road).name if isinstance(road, str | os.PathLike) else "a road of your own"
        description = f"{car.name} on {place} at {setup.speed * 3.6:.3g} km/h, simulated for {setup.duration:.4g} s"
        drawn = {name: ends for name, ends in trained.get("parameters", {}).items() if name not in parameters}
        result = Ride(description, rides, warnings, *_conditions(setup, drawn, inherited))
        if draft:
            _save(result, draft, _optima(problem, laws.values(), setup.heights((seed, RIDE))))
    return result


def _named(controllers: Iterable[ControllerLike]) -> dict[str, ControllerLike]:
    """Different controllers of one name, such as two lambdas, are numbered."""
    specs: dict[str, ControllerLike] = {}
    for spec in controllers:
        name, count = name_of(spec), 1
        while name in specs and not isinstance(spec, str | os.PathLike) and specs[name] is not spec:
            name = f"{name_of(spec)} {(count := count + 1)}"
        specs[name] = spec
    return specs


def _observing(name: str, law: Controller, observations: Sequence[str], car: Vehicle) -> Controller:
    # A controller always knows what it commanded.
    allowed = (*(car.ports[signal].name for signal in observations), *car.commands)
    if observations and isinstance(law, PythonController) and not law.states_its_signals:
        law.signals = tuple(signal for signal in law.signals if signal in allowed)
    if observations and (hidden := [signal for signal in dict.fromkeys(law.signals) if signal not in allowed]):
        listed = ", ".join(hidden[:8]) + (", ..." if len(hidden) > 8 else "")
        raise InputError(f"'{name}' reads {listed}. Observe these too, or choose one that does without, such as lqg.")
    return law


def _rides(problem: DesignProblem, laws: Mapping[str, Controller], seed: int) -> dict[str, ControllerRide]:
    rides, weights = {}, default_weights(problem.setup.vehicle.ports)
    results = close_loop(problem.setup, list(laws.values()), [(seed, RIDE)], Objective(weights), record=True)
    for (name, law), result in zip(laws.items(), results, strict=True):
        if result.failure:
            raise SimulationError(f"With the controller '{name}': {result.failure}")
        summary = result.traces[0].summary()
        cost, tuned = cost_of(summary.rms, weights), getattr(law, "tuned", {})
        rides[name] = ControllerRide(name, cost, summary, result.traces[0], _margins(problem, law), tuned)
    return rides


def _margins(problem: DesignProblem, law: Controller) -> Margins | None:
    """A vehicle that has no linear model, or too long a delay for one, can still be ridden."""
    if isinstance(law, LinearController) and law.signals and law.period == problem.setup.period:
        with contextlib.suppress(InputError, SimulationError):
            return margins(problem.changed(law.held).plant, law)
    return None


def _optima(problem: DesignProblem, laws: Iterable[Controller], heights: Heights) -> Optima:
    """The best that the linearised vehicle can do on this very road: without preview, and with the longest in use."""
    setup = problem.setup
    longest = max((look_ahead(name) or 0 for law in laws for name in law.signals), default=0)
    longest = min(longest, MAX_AHEAD * setup.period)
    aheads = {"optimum": 0, f"optimum with {longest:g} s of preview": round(longest / setup.period)}
    with contextlib.suppress(InputError, SimulationError):
        linear, weights = LinearRide(problem.plant, heights, setup.duration), default_weights(setup.vehicle.ports)
        return {
            label: {kind: curve(problem.plant, linear, weights, kind, ahead) for kind in ("tireDeflection", "travel")}
            for label, ahead in list(aheads.items())[: 2 if longest else 1]
        }
    return {}


def _conditions(
    setup: CarOnRoad, drawn: Mapping[str, Any], inherited: Mapping[str, Any]
) -> tuple[dict[str, Any], list[str]]:
    """The parameters, the delay and the noise that apply: as numbers, and in words that say which are a run's."""
    car, ranges = setup.vehicle, split_draws(setup.vehicle.fmu, drawn)[1]
    noise = noise_levels(setup.noise, "signal", {name: car.ports[name].unit for name in setup.noise})

    def shown(name: str, value: float, unit: str) -> str:
        return f"{name} = {value:g} {unit.removeprefix('1')}".strip()

    values = [
        shown(name, value, car.fmu.variables[name].unit)
        + (" (training drew it from {:g} to {:g})".format(*ranges[name]) if name in ranges else "")
        for name, value in car.values.items()
    ]
    lines = {
        "parameters": values,
        "delay": [f"{1e3 * setup.delay:g} ms"] if setup.delay else [],
        "noise": [shown(name, level, car.ports[name].unit) for name, level in noise.items()],
    }
    notes = [
        f"{key.capitalize()}{', as in training' if key in inherited else ''}: {', '.join(items)}."
        for key, items in lines.items()
        if items
    ]
    return {"parameters": dict(car.values), "delay": setup.delay, "noise": noise}, notes


def _warnings(setup: CarOnRoad, rides: Mapping[str, ControllerRide]) -> list[str]:
    warnings, loads = [], setup.vehicle.ports.of("tireLoad")
    shares = {name: max((_pulling(ride.trace, load) for load in loads), default=0) for name, ride in rides.items()}
    if listed := ", ".join(f"{100 * share:.2g}% with {name}" for name, share in shares.items() if share):
        warnings.append(
            f"The linear tire pulls on the road for part of the time: {listed}. Set tireLiftOff=true to let it leave."
        )
    warnings += filter(None, [setup.vehicle.range_warning([ride.trace.signals for ride in rides.values()])])
    if unstable := [name for name, ride in rides.items() if ride.margins and not ride.margins.stable]:
        warnings.append(f"The linearised loop is unstable with {', '.join(unstable)}. Lower the gains or the delay.")
    if setup.road.extent and setup.duration > (whole := setup.road.extent / setup.speed) + setup.period:
        warnings.append(f"The road ends after {whole:.3g} s, and the RMS values include the level stretch beyond it.")
    return warnings


def _pulling(trace: Trace, load: str) -> float:
    return trace.mean(trace.signals[load] < -1e-6)


def _save(result: Ride, folder: Path, optima: Optima) -> None:
    from pycosim.report.page import Section, write_page
    from pycosim.report.ride import ride_sections

    figures = Section("Figures", "Changes are from the first controller.", result.table())
    sections = [figures, *ride_sections(result.traces, result.summaries, optima, result.tuned)]
    summary = " ".join([f"{result.description}.", *result.notes])
    write_page(folder / "report.html", "Ride", summary, sections, result.warnings)
    (folder / "ride.json").write_text(to_json(result.to_json()))
    for k, (name, trace) in enumerate(result.traces.items(), start=1):
        label = "".join(c if c.isalnum() else "-" for c in Path(name).name)[:40]
        write_csv(folder / f"{k}-{label}.csv", trace.columns())

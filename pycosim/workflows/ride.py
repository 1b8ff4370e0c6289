"""pycosim ride"""

import contextlib
import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from pycosim.control.catalogue import ControllerLike
from pycosim.control.controller import Controller, LinearController
from pycosim.control.corners import AtEachCorner
from pycosim.control.cost import cost_of, default_weights
from pycosim.control.design.linear_ride import Heights, LinearRide
from pycosim.control.design.margins import Margins, margins
from pycosim.control.design.optimal import MAX_AHEAD
from pycosim.control.design.problem import DesignProblem
from pycosim.control.design.proof import NoBenefitError
from pycosim.control.design.tradeoff import curve
from pycosim.control.loop import close_loop
from pycosim.control.objective import Objective
from pycosim.errors import InputError, SimulationError, check_count
from pycosim.errors.arguments import checked
from pycosim.metrics.trace import Trace
from pycosim.report.figures import Optima
from pycosim.report.provenance import ride_provenance
from pycosim.report.ride_result import ControllerRide, Ride
from pycosim.roads import Road
from pycosim.roads.base import SPEED
from pycosim.storage.formats import PathLike, TableLike, to_json
from pycosim.storage.outputs import output_folder
from pycosim.tables.units import Quantity
from pycosim.tables.writer import write_csv
from pycosim.vehicles.on_road import RIDE, CarOnRoad
from pycosim.vehicles.ports import describe
from pycosim.vehicles.vehicle import Vehicle
from pycosim.workflows.conditions import RideConditions, RideOptions, inputs_of

_USUAL = ("passive", "skyhook", "lqr")

log = logging.getLogger(__name__)


@checked
def ride(
    vehicle: Vehicle | PathLike | None = None,
    road: Road | TableLike = "iso:B",
    speed: Quantity = SPEED,
    controllers: Sequence[ControllerLike] = _USUAL,
    *,
    seed: int = 0,
    out: PathLike | None = None,
    overwrite: bool = False,
    **options: Unpack[RideOptions],
) -> Ride:
    """Compare controllers on the same road. `out` gets the report, the figures and each controller's signals.

    The default vehicle is the one that the first trained controller kept, or else the sedan. A run's vehicle brings
    that run's sensors' faults as defaults. The default duration is that of a measured road, or else 10 s. With
    `observations`, a controller that needs any other signal is refused, and `lqg` and the semi-active laws read
    just these. On a car with an adjustable damper or a valve, the default controllers start with `best-passive`.

    `options` are the keywords of `RideOptions`, such as `parameters`, `damper`, `duration`, `delay` and `noise`.
    """
    given: dict[str, Any] = {**options, "vehicle": vehicle, "road": road, "speed": speed, "controllers": controllers}
    check_count("seed", seed, 0)
    with output_folder(out, "ride", overwrite, inputs_of(given)) as draft:
        conditions = RideConditions(**given)
        setup, problem = conditions.setup, conditions.problem
        laws, warnings, ports = {}, [], setup.vehicle.ports
        baseline = {"best-passive": "best-passive"} if controllers is _USUAL and ports.commands != ports.forces else {}
        for name, spec in {**baseline, **conditions.specs}.items():
            try:
                laws[name] = conditions.controller(spec)
            except NoBenefitError as error:
                if controllers is not _USUAL:
                    raise
                warnings.append(str(error))
        rides = _rides(problem, laws, seed)
        warnings += _warnings(setup, rides)
        for warning in warnings:
            log.warning("%s", warning)
        warnings += filter(None, [setup.vehicle.undriven_warning])  # The vehicle has logged it.

        description = f"{setup.vehicle.name} on {conditions.drive}, simulated for {setup.duration:.4g} s"
        own = [ports[name] for name in ports.outputs if not ports[name].is_known]
        values, notes = conditions.stated()
        notes += setup.notes
        if copied := [name for name, law in laws.items() if isinstance(law, AtEachCorner)]:
            notes.append(f"Each corner has its own copy of {', '.join(copied)}, with the body's motion above it.")
        result = Ride(description, rides, warnings, values, notes, setup.road, ride_provenance(setup, seed), own)
        if draft:
            is_comparable = result.is_active and result.statistic == "rms"
            _save(result, draft, _optima(problem, laws.values(), setup.heights((seed, RIDE))) if is_comparable else {})
    return result


def _rides(problem: DesignProblem, laws: Mapping[str, Controller], seed: int) -> dict[str, ControllerRide]:
    rides, weights = {}, default_weights(problem.setup.vehicle.ports)
    results = close_loop(problem.setup, list(laws.values()), [(seed, RIDE)], Objective(weights), record=True)
    for (name, law), result in zip(laws.items(), results, strict=True):
        if result.failure:
            raise SimulationError(f"With the controller '{name}': {result.failure}")
        summary = result.traces[0].summary(problem.setup.seat)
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
    front = setup.vehicle.ports.corners[np.argmax(setup.vehicle.layout.x)]
    read = [describe(name) for law in laws for name in law.signals]
    longest = max((signal.ahead or 0 for signal in read if signal.corner == front), default=0)
    longest = min(longest, MAX_AHEAD * setup.period)
    aheads = {"optimum": 0, f"optimum with {longest:g} s of preview": round(longest / setup.period)}
    with contextlib.suppress(InputError, SimulationError):
        linear, weights = LinearRide(problem.plant, heights, setup.duration), default_weights(setup.vehicle.ports)
        return {
            label: {kind: curve(plant, linear, weights, kind, sight) for kind in ("tireDeflection", "travel")}
            for label, ahead in list(aheads.items())[: 2 if longest else 1]
            for plant, sight in [problem.foresight(ahead)]
        }
    return {}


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
    if setup.duration > (whole := setup.end_of_road) + setup.period:
        warnings.append(f"The road ends after {whole:.3g} s, and the RMS values include the level stretch beyond it.")
    return warnings


def _pulling(trace: Trace, load: str) -> float:
    return trace.mean(trace.signals[load] < -1e-6)


def _save(result: Ride, folder: Path, optima: Optima) -> None:
    from pycosim.report.ride import write_ride_report

    write_ride_report(folder / "report.html", result, optima)
    (folder / "ride.json").write_text(to_json(result.to_json()))
    for k, (name, trace) in enumerate(result.traces.items(), start=1):
        label = "".join(c if c.isalnum() else "-" for c in Path(name).name)[:40]
        write_csv(folder / f"{k}-{label}.csv", trace.columns())

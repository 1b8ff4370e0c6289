"""pycosim ride"""

import contextlib
import dataclasses
import json
import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pycosim.control.catalogue import is_run, make_controller
from pycosim.control.controller import Controller, LinearController
from pycosim.control.cost import cost_of
from pycosim.control.design.linear_ride import Heights, LinearRide
from pycosim.control.design.margins import Margins, margins
from pycosim.control.design.optimal import MAX_AHEAD
from pycosim.control.design.problem import Brief
from pycosim.control.design.tradeoff import curve
from pycosim.envs.spec import as_list
from pycosim.envs.trip import Trip
from pycosim.errors import InputError, SimulationError, check_known, check_range
from pycosim.metrics.trace import Summary, Trace
from pycosim.report.figures import Optima, comparison, margin_rows
from pycosim.roads import Road, parse_road
from pycosim.roads.base import SPEED
from pycosim.storage.formats import PathLike
from pycosim.storage.outputs import check_vacant, staged
from pycosim.tables.units import Quantity, quantity
from pycosim.tables.writer import write_csv
from pycosim.vehicles.parts.storage import range_warning
from pycosim.vehicles.ports import look_ahead
from pycosim.vehicles.vehicle import Vehicle

_FIGURES_FILE = "ride.json"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Ride:
    """Results by controller, under the names that they were given."""

    description: str
    summaries: Mapping[str, Summary]
    traces: Mapping[str, Trace]
    warnings: Sequence[str]
    margins: Mapping[str, Margins]  # Of the linear controllers that read anything.
    tuned: Mapping[str, Mapping[str, float]]

    @property
    def costs(self) -> dict[str, float]:
        return {name: cost_of(summary.rms) for name, summary in self.summaries.items()}

    def table(self) -> list[list[str]]:
        return [*comparison(self.summaries, self.costs), *margin_rows([*map(self.margins.get, self.summaries)])]

    def to_json(self) -> dict[str, Any]:
        margins = {name: dataclasses.asdict(found) for name, found in self.margins.items()}
        return {
            name: dataclasses.asdict(self.summaries[name])
            | {"cost": cost, "margins": margins.get(name), "tuned": self.tuned.get(name, {})}
            for name, cost in self.costs.items()
        }


def ride(
    vehicle: PathLike | None = None,
    road: Road | PathLike = "iso:B",
    speed: Quantity = SPEED,
    controllers: Sequence[PathLike] = ("passive", "skyhook", "lqr"),
    *,
    spring: Any = None,
    parameters: Mapping[str, Quantity] = {},
    duration: Quantity | None = None,
    seed: int = 0,
    period: Quantity = 0.01,
    force_limit: Quantity | None = None,
    delay: Quantity = 0.0,
    noise: Mapping[str, Quantity] = {},
    observations: Sequence[str] = (),
    columns: Mapping[str, str] = {},
    units: Mapping[str, str] = {},
    out: PathLike | None = None,
    overwrite: bool = False,
) -> Ride:
    """Compare controllers on the same road. `out` gets the report, the figures and each controller's signals.

    The default vehicle is the one that the first trained controller kept, or else the sedan. The default duration is
    that of a measured road, or else 10 s. With `observations`, a controller that needs any other signal is refused,
    and `lqg` reads just these.
    """
    if out is not None:
        check_vacant(out, _FIGURES_FILE, ("report.html", "[0-9]-*.csv", "[0-9][0-9]-*.csv"), overwrite)
    specs = {os.fspath(spec): spec for spec in as_list(controllers)}
    check_range("The number of controllers", len(specs), 1)
    trip = Trip.checked(parse_road(road, columns, units), speed, duration, force_limit, period, seed)
    course, speed, period, duration = trip.road, trip.speed, trip.period, trip.duration
    car = Vehicle.load(vehicle or next(filter(is_run, specs), "sedan"), parameters, spring)
    senses: Any = {"delay": delay, "noise": noise, "sensors": observations}
    laws = {name: make_controller(spec, car, period, course, speed, **senses) for name, spec in specs.items()}
    for name, law in laws.items():
        _check_observed(name, law, observations, car)

    brief = Brief(car, period, course, speed, quantity("delay", delay, "s"))
    linear = {name: law for name, law in laws.items() if isinstance(law, LinearController)}
    robustness = _margins(brief, linear)
    traces = {}
    for name, law in laws.items():
        try:
            traces[name] = trip.ride(car, law, noise, delay)
        except SimulationError as error:
            raise SimulationError(f"With the controller '{name}': {error}") from error
    warnings = _tire_warnings(traces)
    warnings += filter(None, [range_warning(car, [trace.signals for trace in traces.values()])])
    if unstable := [name for name, found in robustness.items() if not found.stable]:
        warnings.append(f"The linearised loop is unstable with {', '.join(unstable)}. Lower the gains or the delay.")
    if course.extent and duration > (whole := course.extent / speed) + period:
        warnings.append(f"The road ends after {whole:.3g} s, and the RMS values include the level stretch beyond it.")
    for warning in warnings:
        log.warning("%s", warning)
    place = "a road of your own" if isinstance(road, Road) else Path(road).name
    description = f"{car.name} on {place} at {speed * 3.6:.3g} km/h, simulated for {duration:.4g} s"
    summaries = {name: trace.summary() for name, trace in traces.items()}
    result = Ride(description, summaries, traces, warnings, robustness, {n: law.tuned for n, law in linear.items()})
    if out is not None:
        _save(result, Path(out), _optima(brief, laws.values(), trip.heights, duration))
    return result


def _margins(brief: Brief, laws: Mapping[str, LinearController]) -> dict[str, Margins]:
    """A vehicle that has no linear model, or too long a delay for one, can still be ridden."""
    with contextlib.suppress(InputError, SimulationError):
        return {name: margins(brief.changed(law.held).plant, law) for name, law in laws.items() if law.signals}
    return {}


def _optima(brief: Brief, laws: Iterable[Controller], heights: Heights, duration: float) -> Optima:
    """The best that the linearised vehicle can do on this very road: without preview, and with the longest in use."""
    longest = max((look_ahead(name) or 0 for law in laws for name in law.signals), default=0)
    longest = min(longest, MAX_AHEAD * brief.period)
    aheads = {"optimum": 0, f"optimum with {longest:g} s of preview": round(longest / brief.period)}
    with contextlib.suppress(InputError, SimulationError):
        linear = LinearRide(brief.plant, heights, duration)
        return {
            label: {name: curve(brief.plant, linear, name, ahead) for name in ("tireDeflection", "travel")}
            for label, ahead in list(aheads.items())[: 2 if longest else 1]
        }
    return {}


def _check_observed(name: str, law: Controller, observations: Sequence[str], car: Vehicle) -> None:
    for signal in observations:
        if not look_ahead(signal):
            check_known("signal", signal, car.signals)
    # A controller always knows what it commanded.
    if observations and (hidden := [s for s in dict.fromkeys(law.signals) if s not in (*observations, *car.commands)]):
        listed = ", ".join(hidden[:8]) + (", ..." if len(hidden) > 8 else "")
        raise InputError(f"'{name}' reads {listed}. Observe these too, or choose one that does without, such as lqg.")


def _tire_warnings(traces: Mapping[str, Trace]) -> list[str]:
    shares = {name: t.mean(t.signals["tireLoad"] < -1e-6) for name, t in traces.items() if "tireLoad" in t.signals}
    if not any(shares.values()):
        return []
    listed = ", ".join(f"{100 * share:.2g}% with {name}" for name, share in shares.items() if share)
    return [f"The linear tire pulls on the road for part of the time: {listed}. Set tireLiftOff=true to let it leave."]


def _save(result: Ride, folder: Path, optima: Optima) -> None:
    from pycosim.report.page import Section, write_page
    from pycosim.report.ride import ride_sections

    figures = Section("Figures", "Changes are from the first controller.", result.table())
    with staged(folder) as draft:
        draft.mkdir()
        sections = [figures, *ride_sections(result.traces, result.summaries, optima, result.tuned)]
        write_page(draft / "report.html", "Ride", f"{result.description}.", sections, result.warnings)
        (draft / _FIGURES_FILE).write_text(json.dumps(result.to_json(), indent=2))
        for k, (name, trace) in enumerate(result.traces.items(), start=1):
            label = "".join(c if c.isalnum() else "-" for c in Path(name).name)[:40]
            write_csv(draft / f"{k}-{label}.csv", trace.columns())

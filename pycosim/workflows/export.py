"""pycosim export"""

import logging
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pycosim.compiler import check_platform
from pycosim.control.catalogue import ControllerLike, is_run, make_controller, name_of
from pycosim.control.graphs import as_graph
from pycosim.errors import InputError, SimulationError, check_count, check_known
from pycosim.errors.arguments import checked
from pycosim.exporters import c, calibrated, modelica, ssp_ride
from pycosim.exporters.check_ride import ROWS, CheckRide
from pycosim.exporters.controllers import controller_law
from pycosim.exporters.law import Law
from pycosim.exporters.reference import LIMIT, Trajectory
from pycosim.exporters.springs import spring_law, spring_trajectory
from pycosim.learning.run_record import RUN_FILE, RunRecord
from pycosim.roads import Road
from pycosim.roads.base import SPEED
from pycosim.storage.formats import PathLike, TableLike
from pycosim.storage.outputs import output_file, output_folder
from pycosim.surrogates.record import modelica_record
from pycosim.systems.description import System
from pycosim.tables.choices import Choice
from pycosim.tables.results import Result
from pycosim.tables.units import Quantity
from pycosim.vehicles.on_road import CarOnRoad
from pycosim.vehicles.parts.fitted import Surrogate, is_fitted, load_spring
from pycosim.vehicles.vehicle import Vehicle
from pycosim.workflows.export_system import export_system, is_system

_SUFFIXES = {"c": "", "modelica": ".mo", "fmu": ".fmu", "onnx": ".onnx", "ssp": ".ssp"}
# A package of one of these names would hide what Modelica, or the user's model, means by it.
_RESERVED = ("Real", "Integer", "Boolean", "String", "Clock", "Modelica", "OpenModelica", "Suspension")
_WITH_WHEELBASE = ("lqr", "lqg", "preview")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Export(Result):
    """A finished export: its path, its ports, and the errors that its checks found."""

    path: Path
    inputs: dict[str, str]  # Each with its unit.
    outputs: dict[str, str]
    period: float | None  # A spring has none.
    unmeasured: list[str]  # The inputs for which a production car has no sensor.
    error: float | None  # The largest against the reference, as a share of an output's peak. A system has none.
    ride_error: float | None = None  # For an SSP, the largest of an RMS value in OMSimulator against `ride`.
    reference: str = "torch"

    def _data(self) -> list[dict[str, Any]]:
        return [
            {"port": side, "name": name, "unit": unit, "measured": name not in self.unmeasured}
            for side, ports in (("input", self.inputs), ("output", self.outputs))
            for name, unit in ports.items()
        ]

    def _headline(self) -> str:
        checked = "" if self.error is None else f", within {self.error:.0e} of {self.reference}"
        return f"{self.path}, {len(self.inputs)} in, {len(self.outputs)} out{checked}"


@checked
def export(
    source: ControllerLike,
    to: str | None,
    out: PathLike,
    *,
    platform: str | None = None,
    precision: str = "double",
    vehicle: PathLike | None = None,
    spring: Any = None,
    damper: Any = None,
    parameters: Mapping[str, Quantity] = {},
    road: Road | TableLike = "iso:B",
    speed: Quantity | None = None,
    contact: str | None = None,
    duration: Quantity | None = None,
    seed: int = 0,
    period: Quantity = 0.01,
    force_limit: Quantity | None = None,
    delay: Quantity = 0.0,
    noise: Mapping[str, Quantity] = {},
    observations: Sequence[str] = (),
    columns: Mapping[str, str | int] = {},
    units: Mapping[str, str] = {},
    overwrite: bool = False,
) -> Export:
    """Write a surrogate, a trained policy or another controller as c, modelica, fmu, onnx or ssp.

    The export is replayed against torch, and is kept only if it agrees. The settings from `vehicle` on are those of
    `ride`: they say what a classical controller is designed for, and on which ride a controller is checked.

    A system or its file is written as ssp, with any `parameters`. With no `to`, the suffix of `out` gives the format.
    """
    if not (to := to or next((key for key, end in _SUFFIXES.items() if end and end == Path(out).suffix.lower()), None)):
        raise InputError(f"The name '{out}' does not show the format. Give --to with one of: {', '.join(_SUFFIXES)}.")
    to = str(to).lower()
    check_known("format", to, _SUFFIXES)
    if platform is not None and to not in ("fmu", "ssp"):
        raise InputError(f"--platform adds a binary, and {to} has none. Leave it out, or export to fmu or ssp.")
    check_platform(platform)
    check_known("precision", precision, ("double", "single"))
    if precision == "single" and to != "c":
        raise InputError(f"--precision is for C, and {to} has no choice of it. Leave it out, or export to c.")
    check_count("seed", seed, 0)
    target = _target(Path(out), to)
    name = _name(target, to)
    inputs = [None if isinstance(source, System) else source, vehicle, spring, damper, road]
    with (
        output_folder(target, "export", overwrite, inputs)
        if to == "c"
        else output_file(target, overwrite, inputs, renew=False) as draft
    ):
        place = _Place(to, name, target, draft, platform, precision == "single")
        if is_system(source):
            return Export(target, *export_system(source, parameters, to, name, draft, platform), None, [], None)
        path = Path(source) if isinstance(source, str | os.PathLike) else None
        run = path if is_run(source) else None
        # A run may also hold the fitted spring of its vehicle.
        if path and not run and is_fitted(path):
            return _export_spring(path, place)
        car = Vehicle.load(vehicle or run or "sedan", parameters, spring, damper=damper)
        settings: Any = {"duration": duration, "period": period, "delay": delay, "columns": columns, "units": units}
        trained = RunRecord.load(run).env if run and (run / RUN_FILE).is_file() else {}
        settings |= {"force_limit": force_limit, "noise": noise, "contact": contact or trained.get("contact", "point")}
        setup = CarOnRoad.checked(car, road, SPEED if speed is None else speed, **settings)
        if to == "ssp":
            ssp_ride.check(car, setup.duration, setup.delay)
        source, pace = _for_its_speed(source, setup, is_given=speed is not None)
        controller = make_controller(source, setup, sensors=observations)
        label = f"The policy {run.resolve().name}" if run else f"The controller {name_of(source)}"
        law = controller_law(as_graph(controller), setup, f"{label}, for {car.name}{pace}.")
        ride = CheckRide.of(
            setup if to == "ssp" else replace(setup, duration=ROWS * controller.period), controller, seed
        )
        return _write(law, ride.trajectory(law), place, ride)


@dataclass(frozen=True)
class _Place:
    to: str
    name: str
    target: Path
    draft: Path
    platform: str | None
    single: bool


def _for_its_speed(source: ControllerLike, setup: CarOnRoad, is_given: bool) -> tuple[ControllerLike, str]:
    """The design, and the words for any speed that it needs. At another, the rear's preview would come mistimed."""
    choice = Choice.parse(source if isinstance(source, str) else "")
    if choice.kind not in _WITH_WHEELBASE or not setup.vehicle.layout.wheelbase:
        return source, ""
    if is_given or "wheelbase" in choice.options:
        return source, f" at {setup.speed * 3.6:.3g} km/h"
    log.info("The rear gets no preview from the front, since that holds at one speed only. Give --speed to have it.")
    return choice.with_option("wheelbase", "false"), ""


def _export_spring(folder: Path, place: _Place) -> Export:
    if place.to == "ssp":
        raise InputError("An SSP is a car and its controller, and this is a spring. Export it to modelica or fmu.")
    spring = load_spring(folder)
    if isinstance(spring, Surrogate):
        law = spring_law(spring, f"The {spring.model} surrogate {folder.resolve().name}, fitted to rig logs.")
        return _write(law, spring_trajectory(spring, law), place)
    if place.to not in ("modelica", "fmu"):
        raise InputError(f"'{folder}' holds Modelica parameters and no network. Export it to modelica or fmu.")
    error = calibrated.write(spring, modelica_record(spring), place.draft, place.platform)
    _check_error(error, "its fit")
    ports = ({key: spring.fmu.variables[key].unit for key in spring.fmu.names(side)} for side in ("input", "output"))
    return Export(place.target, next(ports), next(ports), None, [], error, reference="its fit")


def _check_error(error: float, reference: str, single: bool = False) -> None:
    limit, remedy = (c.SINGLE_LIMIT, " Export it in double precision.") if single else (LIMIT, "")
    if not error <= limit:
        raise SimulationError(
            f"The export departs from {reference} by {error:.1e}, and the limit is {limit:g}, so it was not kept."
            + remedy
        )


def _target(out: Path, to: str) -> Path:
    """A path with no suffix is a folder, which gets a file of its own name."""
    suffix = _SUFFIXES[to]
    if to == "c" and out.suffix in (".c", ".h"):
        raise InputError(f"--out is '{out}', but C is written as a folder of files. Give '{out.with_suffix('')}'.")
    if to == "c" or out.suffix.lower() == suffix:
        return out
    if out.suffix and not out.is_dir():
        raise InputError(f"--out is '{out}', but must end in {suffix}, or be a folder.")
    return out / f"{_name(out, to)}{suffix}"


def _name(path: Path, to: str) -> str:
    """The prefix in C, or the name of the package. Modelica's keywords are all in lower case."""
    name = re.sub(r"[^A-Za-z0-9]+", "_", path.resolve().stem).strip("_")[:40]
    name = name if name[:1].isalpha() else f"export_{name}".rstrip("_")
    if to == "c":
        return name
    name = name[0].upper() + name[1:]
    return f"{name}Export" if name in _RESERVED else name


def _write(law: Law, trajectory: Trajectory, place: _Place, ride: CheckRide | None = None) -> Export:
    ride_error, arguments = None, (law, trajectory, place.name, place.draft)
    if ride and place.to == "ssp":
        error, ride_error = ssp_ride.write(*arguments, ride, place.platform)
    elif place.to == "fmu":
        error = modelica.write_fmu(*arguments, place.platform)
    elif place.to == "onnx":
        from pycosim.exporters import onnx

        error = onnx.write(*arguments)
    elif place.to == "c":
        error = c.write(*arguments, place.single)
    else:
        error = modelica.write(*arguments)
    _check_error(error, "torch", place.single)
    if ride_error and ride_error > ssp_ride.RIDE_LIMIT:
        raise SimulationError(
            f"An RMS value in OMSimulator departs from pycosim ride by {ride_error:.1%}, and the limit is "
            f"{ssp_ride.RIDE_LIMIT:.0%}, so the system was not kept. A ride on which the wheel keeps leaving the road "
            "is that sensitive. Choose a gentler --road, or a shorter --duration."
        )
    inputs, outputs = ({port.name: port.unit for port in ports} for ports in (law.inputs, law.outputs))
    return Export(place.target, inputs, outputs, law.period, law.unmeasured, error, ride_error)

"""Car, controller and road as one SSP, which OMSimulator runs."""

import math
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from pycosim.compiler import with_platform
from pycosim.compiler.toolchain import environment, find_program
from pycosim.errors import InputError, SimulationError, check_range
from pycosim.exporters import modelica
from pycosim.exporters.check_ride import CheckRide
from pycosim.exporters.law import Law
from pycosim.exporters.reference import Trajectory
from pycosim.exporters.rendering import render
from pycosim.tables.writer import grid, write_csv
from pycosim.vehicles.ports import REQUIRED_OUTPUTS, look_ahead
from pycosim.vehicles.vehicle import Vehicle

#: How far an RMS value in OMSimulator may be from that of our own ride.
RIDE_LIMIT = 0.02
# The master hands each signal on one step late, so its step must be far shorter than the wheel's motion.
_LONGEST_STEP, _FEWEST_STEPS = 1e-4, 10
_ROAD_INTERVAL = _RESULT_INTERVAL = 5e-4
_LONGEST = 600


@dataclass(frozen=True)
class _Part:
    name: str
    file: str
    inputs: Sequence[str]
    outputs: Sequence[str]
    parameters: Sequence[str] = ()
    settings: Mapping[str, str] = field(default_factory=dict)
    kinds: Mapping[str, str] = field(default_factory=dict)  # Real, unless it says otherwise.

    @property
    def media(self) -> str:
        return "text/csv" if self.file.endswith(".csv") else "application/x-fmu-sharedlibrary"


def check(vehicle: Vehicle, duration: float, delay: float) -> None:
    check_range("An SSP's duration", duration, 0, _LONGEST, "s")
    if delay:
        raise InputError("An SSP passes the readings on with no delay. Leave --delay out, or export to fmu.")
    if vehicle.parts:
        raise InputError(
            "An SSP holds the car as one FMU, and this car has a spring or a damper from outside. Build a car "
            "that has it, and give that FMU with --vehicle. A fit exports with --to modelica, and a table of curves "
            "goes into a Suspension.Components.TableDamper."
        )
    description = vehicle.fmu.description
    if description.fmiVersion != "2.0" or description.coSimulation is None:
        raise InputError(f"An SSP needs {vehicle.name} as an FMI 2.0 Co-Simulation FMU. Export it as one.")


def write(
    law: Law, trajectory: Trajectory, name: str, file: Path, ride: CheckRide, platform: str | None = None
) -> tuple[float, float]:
    """Write the system. Give the error of its controller, and the largest error of an RMS value in OMSimulator."""
    with tempfile.TemporaryDirectory(prefix="pycosim-", ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch, "system")
        resources = folder / "resources"
        error = modelica.write_fmu(law, trajectory, name, resources / "controller.fmu", platform)
        Path(scratch, "car.fmu").write_bytes(ride.vehicle.fmu.content)
        shutil.copyfile(with_platform(Path(scratch, "car.fmu"), platform), resources / "car.fmu")
        road = _road(law, ride)
        write_csv(resources / "road.csv", road)
        _describe(law, ride, name, list(road)[1:], folder)
        shutil.copyfile(shutil.make_archive(str(folder), "zip", folder), file)
        return error, _ride_error(file, ride, Path(scratch))


def _road(law: Law, ride: CheckRide) -> dict[str, np.ndarray]:
    time = grid(math.ceil(ride.trace.duration / _ROAD_INTERVAL) + 2, _ROAD_INTERVAL)
    columns, heights = {"time": time}, ride.heights(time)
    for road, velocity in ride.vehicle.ports.driven.items():
        columns |= {road: heights} | ({velocity: np.gradient(heights, _ROAD_INTERVAL)} if velocity else {})
    for port in law.inputs:
        if ahead := look_ahead(port.signal):
            columns[port.signal] = ride.heights(time + ahead) - heights
    return columns


def _describe(law: Law, ride: CheckRide, name: str, road: Sequence[str], folder: Path) -> None:
    fmu, commands = ride.vehicle.fmu, [port.signal for port in law.outputs]
    connections = [("road", key, "car", key) for key in road if key in fmu.names("input")]
    connections += [("controller", port.name, "car", port.signal) for port in law.outputs]
    held = {}
    for port in law.inputs:
        if port.signal in ride.vehicle.commands:
            held[port.name] = repr(port.rest)
        else:
            connections.append(("road" if port.signal in road else "car", port.signal, "controller", port.name))

    kinds = {key: variable.kind.replace("Enumeration", "Integer") for key, variable in fmu.variables.items()}
    spelling = {
        "Real": repr,
        "Integer": lambda value: str(int(value)),
        "Boolean": lambda value: str(bool(value)).lower(),
    }
    settings = {key: spelling[kinds[key]](value) for key, value in ride.vehicle.values.items() if key not in commands}
    inputs, outputs = ([port.name for port in ports] for ports in (law.inputs, law.outputs))
    switches = dict.fromkeys(("enable", "reset", "fault"), "Boolean")
    parts = [
        _Part("road", "road.csv", (), road),
        _Part("car", "car.fmu", fmu.names("input"), fmu.names("output"), fmu.names("parameter"), settings, kinds),
        _Part("controller", "controller.fmu", [*inputs, "enable", "reset"], [*outputs, "fault"], (), held, switches),
    ]
    step = ride.trace.period / max(_FEWEST_STEPS, math.ceil(ride.trace.period / _LONGEST_STEP - 1e-9))
    timing = {"step": step, "stop": ride.trace.duration, "logging": _RESULT_INTERVAL - step / 2}
    description = render(
        "system.ssd", name, description=law.description, parts=parts, connections=connections, **timing
    )
    (folder / "SystemStructure.ssd").write_text(description, "utf-8")
    (folder / "resources" / "signals.xml").write_text(render("signals.xml", name, car=parts[1]), "utf-8")


def _ride_error(file: Path, ride: CheckRide, scratch: Path) -> float:
    # OMSimulator takes its arguments apart at some characters, so it is given a plain name.
    shutil.copyfile(file, scratch / "check.ssp")
    command = [find_program("OMSimulator"), "--resultFile=result.csv", "--stripRoot=true", "check.ssp"]
    done = subprocess.run(command, cwd=scratch, env=environment(), capture_output=True, text=True, errors="replace")
    if done.returncode or not (scratch / "result.csv").is_file():
        raise SimulationError(f"OMSimulator could not run the system:\n{(done.stdout + done.stderr).strip()[-2000:]}")
    result = pd.read_csv(scratch / "result.csv", skipinitialspace=True)
    time, expected = result["time"].to_numpy(), ride.trace.rms(ride.vehicle.ports.of(*REQUIRED_OUTPUTS, "force"))
    errors = [
        abs(math.sqrt(np.trapezoid(result[f"car.{key}"] ** 2, time) / ride.trace.duration) - rms) / max(rms, 1e-9)
        for key, rms in expected.items()
    ]
    return float(np.nan_to_num(errors, nan=math.inf).max())

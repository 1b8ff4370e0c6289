"""Car, controller and road as one SSP, which OMSimulator runs."""

import math
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from pycosim.compiler.toolchain import environment, find_program
from pycosim.errors import InputError, SimulationError, check_range
from pycosim.exporters import modelica, ssp
from pycosim.exporters.check_ride import CheckRide
from pycosim.exporters.law import Law
from pycosim.exporters.reference import Trajectory
from pycosim.exporters.ssp_parts import SspLayout
from pycosim.fmi.archive import Fmu
from pycosim.systems.description import Component, Connection, System
from pycosim.tables.writer import grid
from pycosim.vehicles.ports import REQUIRED_OUTPUTS, at_corner, describe, look_ahead
from pycosim.vehicles.source import open_fmu
from pycosim.vehicles.vehicle import Vehicle

#: How far an RMS value in OMSimulator may be from that of our own ride.
RIDE_LIMIT = 0.02
# The master hands each signal on one step late, so its step must be far shorter than the wheel's motion.
_LONGEST_STEP, _FEWEST_STEPS = 1e-4, 10
_ROAD_INTERVAL = _RESULT_INTERVAL = 5e-4
_LONGEST = 600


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
    for fmu in vehicle.fmu.leaves:
        if fmu.version != 2 or fmu.description.coSimulation is None:
            raise InputError(f"An SSP needs {fmu.name} as an FMI 2.0 Co-Simulation FMU. Export it as one.")


def write(
    law: Law, trajectory: Trajectory, name: str, file: Path, ride: CheckRide, platform: str | None = None
) -> tuple[float, float]:
    """Write the system. Give the error of its controller, and the largest error of an RMS value in OMSimulator."""
    with tempfile.TemporaryDirectory(prefix="pycosim-", ignore_cleanup_errors=True) as scratch:
        error = modelica.write_fmu(law, trajectory, name, Path(scratch, "controller.fmu"), platform)
        step = ride.trace.period / max(_FEWEST_STEPS, math.ceil(ride.trace.period / _LONGEST_STEP - 1e-9))
        system = open_fmu(_system(law, ride, Fmu.open(Path(scratch, "controller.fmu"))))
        layout = ssp.write(*system, name, file, platform, description=law.description, master_step=step, logged="car")
        return error, _ride_error(file, layout, ride, Path(scratch))


def _system(law: Law, ride: CheckRide, controller: Fmu) -> System:
    car, road = ride.vehicle, _road(law, ride)
    connections = {f"car.{port.signal}": f"controller.{port.name}" for port in law.outputs}
    signals = {f"road.{key}": f"car.{key}" for key in road if key in car.fmu.names("input")}
    held = {}
    for port in law.inputs:
        if port.signal in car.commands:
            held[port.name] = port.rest
        elif look_ahead(port.signal):
            signals[f"road.{port.signal}"] = f"controller.{port.name}"
        else:
            connections[f"controller.{port.name}"] = f"car.{port.signal}"
    values = {key: value for key, value in car.values.items() if f"car.{key}" not in (*connections, *signals.values())}
    return System(
        {"car": Component(car.fmu, values), "controller": Component(controller, held)},
        {target: Connection(source, convert_units=False) for target, source in connections.items()},
        signals,
        experiment={"stop": ride.trace.duration, "step": _RESULT_INTERVAL},
        tables={target: road[signal.removeprefix("road.")] for signal, target in signals.items()},
    )


def _road(law: Law, ride: CheckRide) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    time, ports = grid(math.ceil(ride.trace.duration / _ROAD_INTERVAL) + 2, _ROAD_INTERVAL), ride.vehicle.ports

    def heights(ahead: float) -> dict[str, np.ndarray]:
        return dict(zip(ports.roads, ride.heights(time + ahead).reshape(len(time), -1).T, strict=True))

    columns = heights(0)
    columns |= {slope: np.gradient(columns[road], _ROAD_INTERVAL) for road, slope in ports.driven.items() if slope}
    for port in law.inputs:
        if ahead := look_ahead(port.signal):
            road = at_corner("road", describe(port.signal).corner)
            columns[port.signal] = heights(ahead)[road] - columns[road]
    return {key: (time, values) for key, values in columns.items()}


def _ride_error(file: Path, layout: SspLayout, ride: CheckRide, scratch: Path) -> float:
    # OMSimulator takes its arguments apart at some characters, so it is given a plain name.
    shutil.copyfile(file, scratch / "check.ssp")
    command = [find_program("OMSimulator"), "--resultFile=result.csv", "--stripRoot=true", "check.ssp"]
    done = subprocess.run(command, cwd=scratch, env=environment(), capture_output=True, text=True, errors="replace")
    if done.returncode or not (scratch / "result.csv").is_file():
        raise SimulationError(f"OMSimulator could not run the system:\n{(done.stdout + done.stderr).strip()[-2000:]}")
    result = pd.read_csv(scratch / "result.csv", skipinitialspace=True)
    time, expected = result["time"].to_numpy(), ride.trace.rms(ride.vehicle.ports.of(*REQUIRED_OUTPUTS, "force"))
    errors = []
    for key, rms in expected.items():
        end = layout.end_of(f"car.{key}")
        signal = end.scale * result[f"{end.part.name}.{end.socket.name}"] + end.offset
        errors.append(abs(math.sqrt(np.trapezoid(signal**2, time) / ride.trace.duration) - rms) / max(rms, 1e-9))
    return float(np.nan_to_num(errors, nan=math.inf).max())

"""What can take the place of a vehicle's spring, and how it is kept."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pycosim.errors import InputError
from pycosim.fmi.archive import Fmu
from pycosim.vehicles.mapping import in_si
from pycosim.vehicles.parts.fitted import FittedSpring, is_fitted, load_spring
from pycosim.vehicles.source import open_fmu

PORTS = ("compression", "compressionVelocity")


def open_spring(spring: Any) -> Any:
    """What a name or a path stands for. Anything else is a spring already."""
    if not isinstance(spring, str | os.PathLike):
        return spring
    if Path(spring).is_dir():
        return load_spring(spring)
    fmu, values = open_fmu(spring)
    if values:
        raise InputError(f"'{spring}' sets parameters, which a spring cannot take. Give an FMU that has them built in.")
    return in_si(fmu)


def keep_spring(spring: Any, folder: Path) -> bool:
    """Save a spring beside its vehicle, and say whether it is of a kind that can be."""
    if isinstance(spring, Fmu):
        (folder / "spring.fmu").write_bytes(spring.content)
    elif isinstance(spring, FittedSpring):
        spring.save(folder)
    return isinstance(spring, Fmu | FittedSpring)


def kept_spring(folder: Path) -> Any:
    return load_spring(folder) if is_fitted(folder) else Fmu.open(folder / "spring.fmu")


def check_spring(fmu: Fmu) -> None:
    if missing := fmu.lacks(PORTS, ["force"]):
        raise InputError(f"{fmu.name} is not a spring: it lacks {', '.join(missing)}. See Suspension.FMUs.AirSpring.")


def range_warning(vehicle: Any, rides: Sequence[Mapping[str, np.ndarray]]) -> str:
    """How often a vehicle's fitted spring was beyond its logs, over these rides' signals, if ever."""
    if not isinstance(vehicle.spring, FittedSpring):
        return ""
    car = {name: variable.start for name, variable in vehicle.fmu.variables.items()} | dict(vehicle.values)
    signals = {name: np.concatenate([ride[name].ravel() for ride in rides]) for name in rides[0]}
    ratio = car.get("motionRatio") or 1.0
    inputs = {
        "compression": -ratio * signals["travel"],
        "velocity": ratio * (signals["wheelVelocity"] - signals["bodyVelocity"]),
        "height": ratio * (car.get("rideHeight") or 0.0),
    }
    if "valve" in signals:
        inputs["valve"] = signals["valve"]
    if vehicle.spring.is_inflatable and "tireLoad" in signals and car.get("wheelMass"):
        inputs["load"] = (signals["tireLoad"][0] - 9.80665 * car["wheelMass"]) / ratio
    beyond = vehicle.spring.beyond(inputs)
    return FittedSpring.describe(beyond) if beyond else ""

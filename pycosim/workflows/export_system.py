"""pycosim export, for a system"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pycosim.errors import InputError
from pycosim.exporters import ssp
from pycosim.systems.description import Component, System
from pycosim.systems.ssp import is_ssp
from pycosim.vehicles.ports import by_variable
from pycosim.vehicles.source import open_fmu


def is_system(source: object) -> bool:
    is_toml = isinstance(source, str | Path) and str(source).lower().endswith(".toml")
    return is_toml or is_ssp(source) or isinstance(source, System)


def export_system(
    source: Any, parameters: Mapping[str, Any], to: str, name: str, file: Path, platform: str | None
) -> tuple[dict[str, str], dict[str, str]]:
    """Write an SSP. Gives the inputs and the outputs, with their units, as they read back from it."""
    if to != "ssp":
        raise InputError(f"A system exports to ssp, and not to {to}. Give --out a name that ends in .ssp.")
    system, preset = open_fmu(source)
    system, given = system.with_values(by_variable(system, parameters))
    values = preset | given
    if not system.composition:
        ports = {port: f"model.{port}" for port in (*system.names("input"), *system.names("output"))}
        stated = {key: value for key, value in vars(system.experiment).items() if value is not None}
        system, values = open_fmu(System({"model": Component(system, values)}, signals=ports, experiment=stated))
    ssp.write(system, values, name, file, platform)
    written = open_fmu(file)[0]
    inputs, outputs = ({n: written.variables[n].unit for n in written.names(side)} for side in ("input", "output"))
    return inputs, outputs

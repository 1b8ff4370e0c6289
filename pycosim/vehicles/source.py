"""The FMU that a name or a path stands for."""

import functools
import os
from collections.abc import Collection
from pathlib import Path

from pycosim import compiler
from pycosim.errors import InputError, check_known
from pycosim.fmi.archive import Fmu
from pycosim.fmi.variables import Alias, declared_conversion
from pycosim.storage.formats import PathLike
from pycosim.systems.assembly import assembled
from pycosim.systems.description import System
from pycosim.systems.files import open_toml
from pycosim.systems.settings import Conventions, Opened, mapped
from pycosim.systems.ssp import is_ssp, open_ssp
from pycosim.vehicles.ports import Ports, by_variable, derivative_of, describe
from pycosim.vehicles.presets import PRESETS


def open_fmu(source: PathLike, within: tuple[Path, ...] = ()) -> Opened:
    """Open a preset, a class of our library, an FMU or its settings file, a system or an SSP, with the values they set.

    `within` has the files that are being opened, and name this one.
    """
    if isinstance(source, System) or is_ssp(source):
        system = source if isinstance(source, System) else open_ssp(source)
        return assembled(system, _conventions(within))
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"{source!r} is neither the name of a preset nor the path of an FMU.")
    if (path := Path(source)).suffix.lower() != ".toml":
        return _open_model(source)
    if path.resolve() in within:
        raise InputError(f"'{path}' contains itself. Name another file there.")
    return open_toml(path, _conventions((*within, path.resolve())))


def open_vehicle(source: PathLike) -> Opened:
    fmu, values = with_car_names(*open_fmu(source))
    return in_si(fmu), values


def with_car_names(fmu: Fmu, values: dict[str, float]) -> Opened:
    """In a system with one car, that car's ports and parameters go by their own names too."""
    components = fmu.composition.components if fmu.composition else ()
    if len(cars := [c for c in components if c.name and not Ports(c.fmu).missing]) == 1:
        car, kinds = cars[0], ("input", "output", "parameter", "calculatedParameter")
        whole = {own: car.qualified(own) for kind in kinds for own in car.fmu.names(kind) if own not in fmu.variables}
        aliases = {own: v for own, name in whole.items() if (v := fmu.variables[name]).causality in kinds}
        fmu = fmu.adapted({own: Alias(variable.name, variable.unit) for own, variable in aliases.items()})
        renamed = {variable.name: own for own, variable in aliases.items()}
        values = {renamed.get(name, name): value for name, value in values.items()}
    return fmu, values


def in_si(fmu: Fmu, inputs: Collection[str] | None = None) -> Fmu:
    """Convert the outputs, and those of these inputs, that have our names but are declared in other units.

    By default the inputs are those that we feed. A value that a user sets on any other is in the FMU's own unit.
    """
    fed = (name for name in fmu.names("input") if (describe(name).is_fed if inputs is None else name in inputs))
    ports = (*fmu.names("output"), *fed)
    odd = [name for name in ports if declared_conversion(fmu.variables[name].unit, _si_unit(name)) != (1, 0)]
    return mapped(fmu, {name: name for name in odd}, _si_unit)


def _conventions(within: tuple[Path, ...]) -> Conventions:
    return Conventions(functools.partial(open_fmu, within=within), _si_unit, by_variable, derivative_of)


def _si_unit(name: str) -> str:
    return describe(name).unit.removeprefix("1")


def _open_model(source: PathLike) -> Opened:
    name, path = os.fspath(source), Path(source)
    if name.lower() in PRESETS and not path.is_file():
        name, values = PRESETS[name.lower()]
        return Fmu.open(compiler.cached_fmu(compiler.Model.of(name))), dict(values)
    if path.suffix == ".mo":
        raise InputError(
            f"'{name}' is Modelica text. Run `pycosim build {path.stem} --source {name}`, and give that FMU."
        )
    if not path.exists() and path.suffix != ".fmu":
        if name.startswith(f"{compiler.LIBRARY.name}."):
            return Fmu.open(compiler.cached_fmu(compiler.Model.of(name))), {}
        if len(path.parts) == 1:
            check_known("preset or file", name, PRESETS)
    return Fmu.open(compiler.current(path)), {}

"""The FMU that a name or a path stands for."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pycosim import compiler
from pycosim.errors import InputError, check_known
from pycosim.files import PathLike
from pycosim.fmi.archive import Fmu
from pycosim.vehicles.mapping import mapped, read_settings
from pycosim.vehicles.presets import PRESETS


def open_fmu(source: PathLike) -> tuple[Fmu, dict[str, float]]:
    """Open a preset, a class of our library, or an FMU or its settings file. Also give the values that these set."""
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"{source!r} is neither the name of a preset nor the path of an FMU.")
    if Path(source).suffix.lower() != ".toml":
        return _open_model(source)
    settings = read_settings(Path(source))
    named = settings["fmu"].replace("\\", "/")
    fmu, preset = _open_model(Path(source).parent / named if named.lower().endswith(".fmu") else named)
    fmu = mapped(fmu, settings.get("signals", {}), settings.get("communication_step"))
    return fmu, preset | fmu.checked(_flattened(settings.get("parameters", {})))


def _flattened(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """TOML reads `body.mass = 300` as a table in a table."""
    flat = {}
    for key, value in table.items():
        flat |= _flattened(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {prefix + key: value}
    return flat


def _open_model(source: PathLike) -> tuple[Fmu, dict[str, float]]:
    name, path = os.fspath(source), Path(source)
    if name.lower() in PRESETS and not path.is_file():
        name, values = PRESETS[name.lower()]
        return Fmu.open(compiler.cached_fmu(compiler.Model.of(name))), dict(values)
    if not path.exists() and path.suffix != ".fmu":
        if name.startswith(f"{compiler.LIBRARY.name}."):
            return Fmu.open(compiler.cached_fmu(compiler.Model.of(name))), {}
        if len(path.parts) == 1:
            check_known("preset or file", name, PRESETS)
    return Fmu.open(compiler.current(path)), {}

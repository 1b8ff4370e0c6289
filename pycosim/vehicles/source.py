"""The FMU that a name or a path stands for."""

import os
from pathlib import Path

from pycosim import compiler
from pycosim.errors import InputError, check_known
from pycosim.files import PathLike
from pycosim.fmi.archive import Fmu
from pycosim.vehicles.presets import PRESETS


def open_fmu(source: PathLike) -> tuple[Fmu, dict[str, float]]:
    """Open a preset, a class of our library or an FMU file, built afresh if need be. Also give a preset's values."""
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"{source!r} is neither the name of a preset nor the path of an FMU.")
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

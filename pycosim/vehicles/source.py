"""The FMU that a name or a path stands for."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pycosim import compiler
from pycosim.errors import InputError, check_known
from pycosim.fmi.archive import Attachment, Fmu
from pycosim.storage.formats import PathLike
from pycosim.vehicles.mapping import mapped, read_settings
from pycosim.vehicles.presets import PRESETS


def open_fmu(source: PathLike) -> tuple[Fmu, dict[str, float]]:
    """Open a preset, a class of our library, or an FMU or its settings file. Also give the values that these set."""
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"{source!r} is neither the name of a preset nor the path of an FMU.")
    if Path(source).suffix.lower() != ".toml":
        return _open_model(source)
    settings = read_settings(Path(source))
    fmu, values = _open_entry(settings, Path(source).parent)
    attachments = []
    for entry in settings["blocks"]:
        block, parameters = _open_entry(entry, Path(source).parent)
        attachments.append(Attachment(block, entry.get("inputs", {}), entry.get("outputs", {}), parameters))
    return fmu.adapted(attachments=attachments), values


def _open_entry(entry: Mapping[str, Any], folder: Path) -> tuple[Fmu, dict[str, float]]:
    named = entry["fmu"].replace("\\", "/")
    fmu, preset = _open_model(folder / named if named.lower().endswith(".fmu") else named)
    fmu = mapped(fmu, entry.get("signals", {})).adapted(step=entry.get("communication_step"))
    return fmu, preset | fmu.checked(entry.get("parameters", {}))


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

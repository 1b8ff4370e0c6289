"""Opening a part by its name or path, and keeping it in a folder."""

import os
from pathlib import Path
from typing import Any

from pycosim.errors import InputError
from pycosim.fmi.archive import Fmu
from pycosim.vehicles.parts.fitted import FMU_FILE, FittedSpring, is_fitted, load_spring
from pycosim.vehicles.parts.slots import PORTS
from pycosim.vehicles.source import in_si, open_fmu


def open_part(part: Any) -> Any:
    """What a name or a path stands for. Anything else is a part already."""
    if not isinstance(part, str | os.PathLike):
        return part
    if Path(part).is_dir():
        return load_spring(part)
    fmu, values = open_fmu(part)
    if values:
        raise InputError(f"'{part}' sets parameters, which a part cannot take. Give an FMU that has them built in.")
    return in_si(fmu)


def check_part(fmu: Fmu, kind: str = "spring") -> None:
    if missing := fmu.lacks(PORTS, ["force"]):
        raise InputError(f"{fmu.name} is not a {kind}: it lacks {', '.join(missing)}. See Suspension.FMUs.AirSpring.")


def is_code(part: Any) -> bool:
    """Such a part is never kept, because loading it would run code."""
    return not isinstance(part, Fmu | FittedSpring)


def keep_part(part: Fmu | FittedSpring, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    if isinstance(part, Fmu):
        (folder / FMU_FILE).write_bytes(part.content)
    else:
        part.save(folder)


def kept_part(folder: Path) -> Fmu | FittedSpring:
    return load_spring(folder) if is_fitted(folder) else Fmu.open(folder / FMU_FILE)

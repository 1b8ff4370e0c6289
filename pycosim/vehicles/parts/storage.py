"""Opening a part by its name or path, and keeping it in a folder."""

import os
import re
from pathlib import Path
from typing import Any

from pycosim.errors import InputError, check_known
from pycosim.fmi.archive import Fmu
from pycosim.tables.choices import Choice
from pycosim.vehicles.parts.curves import CURVES_FILE, DamperCurves
from pycosim.vehicles.parts.fitted import FMU_FILE, FittedSpring, is_fitted, load_spring
from pycosim.vehicles.parts.slots import SPRING, PartKind
from pycosim.vehicles.source import in_si, open_fmu

_TABLES = (".csv", ".tsv", ".txt", ".dat", ".xlsx", ".xlsm", ".xls", ".ods", ".mat")
_CORNERS = "front|rear|left|right|[1-9][0-9]?"
Storable = Fmu | FittedSpring | DamperCurves


def by_corners(kind: str, given: Any) -> dict[str, Any]:
    """Parts by key, from one for all corners, or from `{"rear": part, 1: part}` or the text `rear=FILE,1=FILE`."""
    if isinstance(given, str) and re.match(f"({_CORNERS})=", given) and not Path(given).exists():
        given = dict(item.split("=", 1) for item in re.split(f",(?=(?:{_CORNERS})=)", given))
    if isinstance(given, dict) and given and all(re.fullmatch(_CORNERS, str(word)) for word in given):
        return {f"{kind}[{word}]": part for word, part in given.items()}
    return {kind: given}


def open_part(part: Any) -> Any:
    """What a name, a path or a table stands for. Anything else is a part already."""
    if not isinstance(part, str | os.PathLike):
        if callable(part) or isinstance(part, Storable):
            return part
        if not hasattr(part, "items"):
            raise InputError(
                "A spring or a damper must be a function, the path of an FMU or a fit, or a damper's table with "
                f"headings, and this is of type {type(part).__name__}. A plain rate is a parameter, such as damping."
            )
        return DamperCurves.read(part)
    if Path(part).is_dir():
        return load_spring(part)
    if (choice := Choice.parse(os.fspath(part), _TABLES)).file:
        for option in (*choice.values, *choice.options):
            check_known("option of a damper's table", option, ("lag", "setting"))
        return DamperCurves.read(choice.file, **dict.fromkeys(choice.values, "") | choice.options)
    fmu, values = open_fmu(part)
    if values:
        raise InputError(f"'{part}' sets parameters, which a part cannot take. Give an FMU that has them built in.")
    return in_si(fmu)


def check_part(fmu: Fmu, kind: PartKind = SPRING) -> None:
    if missing := fmu.lacks(kind.needs, ["force"]):
        raise InputError(
            f"{fmu.name} is not a {kind.name}: it lacks {', '.join(missing)}. For these ports, see "
            "Suspension.FMUs.AirSpring."
        )


def is_code(part: Any) -> bool:
    """Such a part is never kept, because loading it would run code."""
    return not isinstance(part, Storable)


def keep_part(part: Storable, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    if isinstance(part, Fmu):
        (folder / FMU_FILE).write_bytes(part.content)
    else:
        part.save(folder)


def kept_part(folder: Path) -> Storable:
    if (folder / CURVES_FILE).is_file():
        return DamperCurves.load(folder)
    return load_spring(folder) if is_fitted(folder) else Fmu.open(folder / FMU_FILE)

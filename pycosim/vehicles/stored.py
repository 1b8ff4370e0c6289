"""A vehicle's files in a folder, such as that of a training run."""

import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from pycosim.errors import InputError
from pycosim.fmi.archive import Fmu
from pycosim.storage.formats import read_versioned
from pycosim.vehicles.checksums import check_files, checksums
from pycosim.vehicles.parts.storage import is_code, keep_part, kept_part

SETTINGS_FILE, _FMU_FILE = "vehicle.json", "vehicle.fmu"
_FORMAT = 2
_ENTRIES = {
    "name": str,
    "values": dict[str, float],
    "parts": list[str],  # Each has a subfolder of its name.
    "code": dict[str, str],  # The parts that were Python objects, and what those were called.
    "absent": list[str],
    "checksums": dict[str, str],
}


def write_vehicle(
    folder: Path, name: str, fmu: Fmu, values: Mapping[str, float], parts: Mapping[str, Any], absent: Collection[str]
) -> None:
    (folder / _FMU_FILE).write_bytes(fmu.content)
    code = {key: getattr(part, "__name__", type(part).__name__) for key, part in parts.items() if is_code(part)}
    kept = [key for key in parts if key not in code]
    for key in kept:
        keep_part(parts[key], folder / key)
    files = [_FMU_FILE, *(f"{key}/{file.name}" for key in kept for file in sorted((folder / key).iterdir()))]
    entries = {"name": name, "values": dict(values), "parts": kept, "code": code, "absent": list(absent)}
    stored = {"format": _FORMAT, **entries, "checksums": checksums(folder, files)}
    (folder / SETTINGS_FILE).write_text(json.dumps(stored, indent=2))


def read_vehicle(folder: Path, given: Mapping[str, Any]) -> dict[str, Any]:
    """What `write_vehicle` was given. A part that was code is lost, so it must be `given` again."""
    path = folder / SETTINGS_FILE
    is_first = read_versioned(path, _FORMAT, {"format": int})["format"] == 1
    stored = _read_first_format(path) if is_first else read_versioned(path, _FORMAT, _ENTRIES)
    for key, called in stored.pop("code").items():
        kind, _, corners = key.removesuffix("]").partition("[")
        if key not in given and kind not in given:
            argument = f"{kind}={{'{corners}': ...}}" if corners else f"{kind}="
            raise InputError(
                f"The vehicle in '{folder}' had the Python object {called} as its {key}, and a folder keeps no code. "
                f"Pass it again as {argument} in Python, or choose another vehicle."
            )
    check_files(folder, stored.pop("checksums"))
    parts = {key: kept_part(folder if is_first else folder / key) for key in stored["parts"]}
    return stored | {"fmu": Fmu.open(folder / _FMU_FILE), "parts": parts | dict(given)}


def _read_first_format(path: Path) -> dict[str, Any]:
    """It kept a spring beside the FMU. Only the run's own files tell of one that was code, and of what was observed."""
    stored = read_versioned(path, 1, {"name": str, "values": dict[str, float], "spring": bool})
    is_kept, run, policy = stored.pop("spring"), path.with_name("run.json"), path.with_name("policy.json")
    recipe = read_versioned(run, 2, {"recipe": dict[str, dict]})["recipe"] if run.is_file() else {}
    spring = recipe.get("env", {}).get("spring")
    # A policy that was trained on the frozen pressure of the idle spring goes on reading it.
    observed = policy.read_bytes() if policy.is_file() else b""
    return stored | {
        "parts": ["spring"] if is_kept else [],
        "code": {"spring": " ".join(str(spring).split())[:60]} if spring and not is_kept else {},
        "absent": [n for n in ("pressure", "temperature") if (is_kept or spring) and f'"{n}"'.encode() not in observed],
        "checksums": {},
    }

"""The files that version 0.2.0 wrote into an output folder. It kept no record, so they are told from the contents."""

import json
import re
from pathlib import Path
from typing import Any

_SURROGATE = ("surrogate.json", "surrogate.safetensors", "spring.fmu")
_UNFINISHED_RUN = ("checkpoint.safetensors", "checkpoint.partial", "curve.csv", "events.out.tfevents.curve")
_RUN = ("run.json", "policy.json", "policy.safetensors", "vehicle.json", "vehicle.fmu", "report.html")


def unrecorded_files(folder: Path, command: str) -> set[str]:
    """Those that are still there. There are none if the folder is not this command's."""
    return {name for name in _names(folder, command) if Path(name).name == name and (folder / name).is_file()}


def _names(folder: Path, command: str) -> list[str]:
    if command == "ride":
        rides = _stored(folder / "ride.json")
        labels = ("".join(c if c.isalnum() else "-" for c in Path(name).name)[:40] for name in rides)
        if rides and all(isinstance(ride, dict) and "cost" in ride for ride in rides.values()):
            return ["ride.json", "report.html", *(f"{k}-{label}.csv" for k, label in enumerate(labels, start=1))]
    elif command == "rig" and isinstance(runs := _stored(folder / "rig.json").get("runs"), dict):
        return ["rig.json", "report.html", *runs]
    elif command == "fit" and (model := _stored(folder / "surrogate.json").get("model")):
        if not (folder / "vehicle.json").exists():  # A training run keeps a copy of its surrogate.
            own = ("spring.fmu", "Fitted.mo") if model == "modelica" else ("surrogate.safetensors",)
            return ["surrogate.json", "report.html", *own]
    elif command == "export":
        name = re.sub(r"[^A-Za-z0-9]+", "_", folder.stem).strip("_")[:40]
        name = name if name[:1].isalpha() else f"export_{name}".rstrip("_")
        if (folder / "vectors.csv").is_file() and (folder / f"{name}_test.c").is_file():
            return ["vectors.csv", f"{name}.h", f"{name}.c", f"{name}_test.c"]
    elif command == "train":
        if "recipe" in _stored(folder / "run.json"):
            return [*_RUN, *_UNFINISHED_RUN, *(_SURROGATE if _stored(folder / "vehicle.json").get("spring") else ())]
        if any((folder / name).is_file() for name in _UNFINISHED_RUN[:2]):
            return [*_UNFINISHED_RUN]
    elif command == "sweep" and "trials" in _stored(folder / "sweep.json"):
        return ["sweep.json", "results.csv", "report.html"]
    elif command == "study" and (folder / "study.txt").is_file():
        return ["study.txt", "report.html"]
    return []


def _stored(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}

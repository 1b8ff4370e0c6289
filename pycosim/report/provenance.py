"""What made a result: the code, the command, the files, the model and the conditions."""

import dataclasses
import functools
import hashlib
import importlib.metadata
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pycosim.errors.calls import CALL, UserCall
from pycosim.tables.choices import Choice

if TYPE_CHECKING:  # `road` and `comfort` need no solver.
    from pycosim.fmi.archive import Fmu
    from pycosim.vehicles.on_road import CarOnRoad

_OF_A_FOLDER = (".csv", ".fmu", ".json", ".safetensors")  # What logs, fitted springs and runs consist of.


def provenance(
    fmu: "Fmu | None" = None, values: Mapping[str, Any] = {}, engine: str | None = None, **settings: Any
) -> dict[str, Any]:
    """The record for a report and a JSON result. `values` are those set on the FMU, and `engine` was asked for."""
    call = CALL.get() or UserCall()
    given = ", ".join(f"{name}={_as_typed(value)}" for name, value in call.arguments.items())
    record: dict[str, Any] = {
        "version": code_version(),
        "command": call.line or (f"pycosim.{call.function}({given})" if call.function else None),
    }
    named = _named_files([value for name, value in call.arguments.items() if name not in ("out", "report")])
    record["files"] = {str(file): _sha256(file) for file in named}
    if not fmu:
        return record | _plain(settings)
    record["fmu"] = _identity(fmu)
    if fmu.composition:
        record["components"] = [_identity(leaf) | _engine(leaf, engine) for leaf in fmu.leaves]
    starts = {name: fmu.variables[name].start for name in fmu.names("parameter")}
    return record | _engine(fmu, engine) | _plain(settings | {"parameters": {**starts, **fmu.configuration, **values}})


def call_provenance() -> dict[str, Any]:
    """The record for a command that simulates nothing, from any FMU, road and seed among its arguments."""
    arguments = (CALL.get() or UserCall()).arguments
    settings = {name: arguments[name] for name in ("road", "seed") if name in arguments}
    if "fmu" not in arguments:
        return provenance(**settings)
    from pycosim.vehicles.source import open_fmu

    return provenance(*open_fmu(arguments["fmu"]), **settings)


def ride_provenance(setup: "CarOnRoad", seed: Any = None, **settings: Any) -> dict[str, Any]:
    """The record for anything that puts a car on a road. All values are in SI."""
    car, sensors = setup.vehicle, setup.sensor_settings
    units = {name: car.ports[(*car.ports.of(name), name)[0]].unit for name in sensors.named}
    found = sensors.by_signal(units, setup.period, ())
    tables = {fault: getattr(setup, fault) for fault in ("noise", "bias", "quantisation", "bandwidth")}
    faults = {fault: {name: getattr(found[name], fault) for name in table} for fault, table in tables.items()}
    speeds = [low if low == high else [low, high] for low, high in setup.speeds]
    conditions = {
        "seed": seed,
        "road": setup.roads if len(setup.roads) > 1 else setup.road,
        "speed": speeds if len(speeds) > 1 else speeds[0],
        **{"duration": setup.duration, "period": setup.period, "force_limit": setup.force_limit},
        "delay": {name: found[name].delay for name in setup.delays} or setup.delay,
        **{fault: table for fault, table in faults.items() if table or fault == "noise"},
        **({"parts": {key: _as_typed(part) for key, part in car.parts.items()}} if car.parts else {}),
        **({"contact": setup.cams} if setup.cams else {}),
        **({"seat": setup.seat} if car.ports.corners[1:] else {}),
        **({"drawn": setup.ranges} if setup.ranges else {}),
    }
    return provenance(car.fmu, car.values, car.engine, **conditions | settings)


def of_parts(records: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """The records of a sweep's or a study's trials, by name. Later ones say only how they differ from the first."""
    kept = {
        name: {key: value for key, value in record.items() if key not in ("version", "command", "files")}
        for name, record in records.items()
    }
    first = next(iter(kept.values()), {})
    return {
        name if own is first else f"{name}, where it differs": {
            k: x for k, x in own.items() if own is first or x != first.get(k)
        }
        for name, own in kept.items()
    }


@functools.cache
def code_version() -> str:
    """The release, and a checksum of the sources, which tells two checkouts of one release apart."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return f"{importlib.metadata.version('pycosim')}+{checksum(file.read_bytes() for file in sources)[:8]}"


def checksum(contents: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(content).digest() for content in contents)).hexdigest()[:16]


def named_file(setting: Any) -> tuple[Path, str] | None:
    """The file that a setting names, and any options after it, as in `track.crg:offset=0.7`."""
    text = os.fspath(setting) if isinstance(setting, str | os.PathLike) else ""
    for suffix in reversed(re.findall(r"\.\w+(?=:|$)", text)):
        choice = Choice.parse(text, [suffix])
        if choice.file and os.path.isfile(choice.file):  # noqa: PTH113  Path raises on a long text.
            return choice.file, choice.tail
    return None


def _identity(fmu: "Fmu") -> dict[str, str]:
    return {"name": fmu.name, "sha256": fmu.checksum}


def _engine(fmu: "Fmu", asked: str | None) -> dict[str, str]:
    if asked is None:
        return {}
    from pycosim.solver.engines.choice import runs_equations

    engines = {"equations" if runs_equations(leaf, asked) else "fmu" for leaf in fmu.leaves}
    return {"engine": " and ".join(sorted(engines))}


def _named_files(value: Any) -> Iterator[Path]:
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from () if isinstance(item, float | int) else _named_files(item)
    elif isinstance(value, str | os.PathLike):
        # One text may name several, as in `front=soft.csv,rear=hard.csv`.
        for text in dict.fromkeys([os.fspath(value), *re.findall(r"=([^,]+)", os.fspath(value))]):
            if file := named_file(text):
                yield file[0]
            elif os.path.isdir(text):  # noqa: PTH112  Path raises on a long text.
                yield from (
                    one
                    for one in sorted(Path(text).glob("[!.]*"))
                    if one.suffix.lower() in _OF_A_FOLDER and one.is_file()
                )


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _as_typed(value: Any) -> str:
    """Python for a plain value, and the name of any other."""
    if isinstance(value, np.ndarray | np.generic) and value.size <= 100:
        value = value.tolist()
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_as_typed(key)}: {_as_typed(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple) and len(value) <= 1000:
        return f"[{', '.join(map(_as_typed, value))}]"
    if isinstance(value, str | os.PathLike):
        return repr(str(value))
    if isinstance(value, float | int | None):
        return repr(value)
    return getattr(value, "__name__", f"<{type(value).__name__}>")


def _plain(value: Any) -> Any:
    """As JSON holds it. An object such as a road gives its kind and its fields, and a long array its checksum."""
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {"kind": type(value).__name__} | {
            f.name: _plain(getattr(value, f.name)) for f in dataclasses.fields(value) if f.init
        }
    if isinstance(value, np.ndarray) and value.size > 100:
        return {"size": value.size, "sha256": hashlib.sha256(np.ascontiguousarray(value).data).hexdigest()}
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, float):
        return value if np.isfinite(value) else None
    if isinstance(value, os.PathLike):
        return str(value)
    return value if isinstance(value, str | int | None) else _as_typed(value)

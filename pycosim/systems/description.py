"""A system as its user describes it, in Python or in a TOML file. Nothing here opens an FMU."""

import hashlib
import json
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from pycosim.errors import InputError, check_known, check_range
from pycosim.fmi.archive import Fmu
from pycosim.fmi.variables import signed
from pycosim.storage.cache import cached
from pycosim.storage.formats import PathLike
from pycosim.tables.units import Quantity

FORMAT = 1
MAX_COMPONENTS = 5000
#: The entries of a system's file, and their types.
SECTIONS: dict[str, type] = dict.fromkeys(
    ("components", "connections", "signals", "parameters", "experiment", "tables"), dict
)
SECTIONS["communication_step"] = object

_COMPONENT_ENTRIES = {"fmu": str, "parameters": dict, "communication_step": object}
_CONNECTION_ENTRIES = {"from": str, "factor": object, "offset": object, "convert_units": bool}
_FORMS: dict[type, str] = {
    str: "text in quotes",
    dict: "a table of names and values",
    list: "sections headed [[blocks]]",
    bool: "true or false",
}
_LACKS = {
    "fmu": 'which FMU it is for. Add a line like fmu = "My.fmu"',
    "components": "what its components are. Add a section like [components.car]",
    "from": 'where it comes from. Add from = "component.name"',
}
_BY_VARIABLE = ("parameters", "inputs", "outputs", "tables")
_FILES = (".fmu", ".toml", ".ssp", ".ssd")


@dataclass(frozen=True)
class Component:
    """One FMU in a system, with values for its parameters and for inputs that stay constant.

    `fmu` is a path, a preset or another `System`. `communication_step` states the step of a Co-Simulation FMU.
    """

    fmu: Fmu | PathLike
    parameters: Mapping[str, Any] = field(default_factory=dict)
    communication_step: Quantity | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.fmu, Fmu | str | os.PathLike) or not isinstance(self.parameters, Mapping):
            raise InputError(f"A component is the path of an FMU and a dict of parameters, and {self} is not.")


@dataclass(frozen=True)
class Connection:
    """What feeds an input: `factor * source + offset`, after the source has been converted to the input's unit.

    The source is any variable, as `component.name`. If it is an input, both inputs get the same signal.
    """

    source: str
    factor: float = 1.0
    offset: float = 0.0
    convert_units: bool = True

    def __post_init__(self) -> None:
        for name in ("factor", "offset"):
            check_range(f"The {name} of the connection from {self.source}", getattr(self, name), -math.inf)


@dataclass(frozen=True, init=False)
class System(os.PathLike):
    """FMUs that are wired together. A system stands wherever the path of an FMU does.

    `components` gives each name a path, a preset or a `Component`. `connections` gives each input, as
    `component.name`, the variable that feeds it or a `Connection`. A minus before that variable turns the sign.
    An input that nothing feeds is an input of the system. `signals` gives variables further names, as in a settings
    file, and `parameters` has values for any of them. `experiment` may give a default `start`, `stop`, `step` and
    `tolerance`. `tables` gives inputs a pair of times and values, which they follow unless something else feeds them.
    """

    components: Mapping[str, Component]
    connections: Mapping[str, Connection]
    signals: Mapping[str, Any]
    parameters: Mapping[str, Any]
    experiment: Mapping[str, Quantity]
    tables: Mapping[str, Any]
    communication_step: Quantity | None
    name: str

    def __init__(
        self,
        components: Mapping[str, Component | Fmu | PathLike],
        connections: Mapping[str, Connection | str] = {},
        signals: Mapping[str, Any] = {},
        parameters: Mapping[str, Any] = {},
        experiment: Mapping[str, Quantity] = {},
        tables: Mapping[str, Any] = {},
        communication_step: Quantity | None = None,
        name: str = "system",
    ) -> None:
        for key, table in zip(
            SECTIONS, (components, connections, signals, parameters, experiment, tables), strict=False
        ):
            if not isinstance(table, Mapping) or not all(isinstance(entry, str) and entry for entry in table):
                raise InputError(f"The {key} of {name} must be {_FORMS[dict]}, and no name may be empty.")
        check_range(f"The number of components in {name}", len(components), 1, MAX_COMPONENTS)
        vars(self).update(
            components={key: c if isinstance(c, Component) else Component(c) for key, c in components.items()},
            connections={target.strip(): _connection(target, source) for target, source in connections.items()},
            signals=dict(signals),
            parameters=dict(parameters),
            experiment=dict(experiment),
            tables=dict(tables),
            communication_step=communication_step,
            name=name,
        )

    @staticmethod
    def from_toml(path: Path, content: Mapping[str, Any]) -> "System":
        """From what the file at this path holds. Its FMUs are found from that file's folder."""
        content, components = checked_entries(path, content, SECTIONS, "components"), {}
        for name, entry in content["components"].items():
            entry = {"fmu": entry} if isinstance(entry, str) else entry
            entry = checked_entries(path, entry, _COMPONENT_ENTRIES, "fmu", f"the component {name}")
            components[name] = Component(located(path, entry.pop("fmu")), **entry)
        connections = flattened(content.get("connections", {}), stops_at="from")
        for target, entry in connections.items():
            if isinstance(entry, dict):
                entry = checked_entries(path, entry, _CONNECTION_ENTRIES, "from", f"the connection to {target}")
                sign, source = signed(entry.pop("from"))
                unsigned = Connection(source, **entry)
                connections[target] = replace(unsigned, factor=sign * unsigned.factor)
        others = {key: value for key, value in content.items() if key not in ("components", "connections")}
        return System(components, connections, **others, name=path.stem)

    def to_toml(self) -> str:
        """The text of a system file. It names each FMU by its whole path."""
        lines = [f"format = {FORMAT}"]
        if self.communication_step is not None:
            lines.append(f"communication_step = {_toml(self.communication_step)}")
        components = {name: vars(part) | {"fmu": _whole_path(part.fmu)} for name, part in self.components.items()}
        connections = {
            target: {"from": c.source} | vars(c) | {"source": None} for target, c in self.connections.items()
        }
        tables = components, connections, self.signals, self.parameters, self.experiment, self.tables
        for section, table in zip(SECTIONS, tables, strict=False):
            lines += ["", f"[{section}]", *(f"{_toml(key)} = {_toml(value)}" for key, value in table.items())]
        return "\n".join(lines) + "\n"

    def __fspath__(self) -> str:
        """Its file in the cache, by which it passes wherever only a path can, as to another process."""
        text, name = self.to_toml().encode(), f"{Path(self.name).name}.toml"
        key = hashlib.sha256(name.encode() + text).hexdigest()[:24]
        return str(cached("systems", key, lambda folder: (folder / name).write_bytes(text)) / name)


def checked_entries(
    path: Path, table: Any, entries: Mapping[str, type], needed: str, owner: str = "the file"
) -> dict[str, Any]:
    """A table of a file, if it has only these entries, of these types. Dotted names of variables are made whole."""
    for name, value in table.items() if isinstance(table, dict) else ():
        check_known(f"entry of {owner} in {path.name},", name, entries)
        if not isinstance(value, entries[name]):
            raise InputError(f"In '{path}', {name} of {owner} must be {_FORMS[entries[name]]}.")
    if not isinstance(table, dict) or needed not in table:
        raise InputError(f"In '{path}', {owner} does not say {_LACKS[needed]}.")
    return {name: flattened(v) if name in _BY_VARIABLE else v for name, v in table.items()}


def located(path: Path, named: str) -> PathLike:
    """What the file at a path means by an `fmu` entry: a file beside it, or a preset."""
    named = named.replace("\\", "/")
    return path.parent / named if named.lower().endswith(_FILES) else named


def flattened(table: Mapping[str, Any], prefix: str = "", stops_at: str | None = None) -> dict[str, Any]:
    """TOML reads `body.mass = 300` as a table in a table. One with the key `stops_at` is a value."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        is_nested = isinstance(value, Mapping) and stops_at not in value
        found = flattened(value, f"{prefix}{key}.", stops_at) if is_nested else {prefix + key: value}
        if twice := flat.keys() & found.keys():
            raise InputError(f"{min(twice)} is given twice. Keep one of the two lines.")
        flat |= found
    return flat


def _connection(target: str, source: Any) -> Connection:
    if isinstance(source, Connection):
        return source
    if not isinstance(source, str):
        raise InputError(
            f'The connection to {target} is {source!r}, but must name one variable, as "component.name". '
            "Give a constant among the parameters."
        )
    sign, name = signed(source)
    return Connection(name, sign)


def _whole_path(fmu: Fmu | PathLike) -> str:
    if isinstance(fmu, Fmu):
        raise InputError(f"{fmu.name} is open in memory, so a file cannot name it. Give its path.")
    name = os.fspath(fmu)
    return Path(name).absolute().as_posix() if name.lower().endswith(_FILES) else name


def _toml(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items() if item is not None) + "}"
    return json.dumps(np.asarray(value).tolist(), ensure_ascii=False, default=str)

"""A settings file: an FMU under other names and in other units, with values for it and blocks around it."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pycosim.errors import InputError, check_known, check_range
from pycosim.fmi.archive import Attachment, Fmu
from pycosim.fmi.variables import NUMERIC, Alias, declared_conversion, signed
from pycosim.storage.formats import PathLike, parse_toml
from pycosim.tables.units import quantity

_FORMAT = 1
_ENTRIES = {"fmu": str, "signals": dict, "parameters": dict, "communication_step": object, "blocks": list}
_BLOCK_ENTRIES = {"fmu": str, "inputs": dict, "outputs": dict, "parameters": dict, "communication_step": object}
_FORMS: dict[type, str] = {
    str: "a path in quotes",
    dict: "a table of names and values",
    list: "sections headed [[blocks]]",
}


#: An FMU, and the values to set on it.
Opened = tuple[Fmu, dict[str, float]]


def open_settings(path: Path, open_model: Callable[[PathLike], Opened], unit_of: Callable[[str], str]) -> Opened:
    """`open_model` opens what an `fmu` entry names. `unit_of` gives the unit that a signal's name calls for, if any."""

    def opened(entry: Mapping[str, Any]) -> Opened:
        named = entry["fmu"].replace("\\", "/")
        fmu, preset = open_model(path.parent / named if named.lower().endswith(".fmu") else named)
        fmu = mapped(fmu, entry.get("signals", {}), unit_of).adapted(step=entry.get("communication_step"))
        return fmu, preset | fmu.checked(entry.get("parameters", {}))

    settings = _checked(path, parse_toml(path, _FORMAT, _ENTRIES), _ENTRIES)
    blocks = [_checked(path, block, _BLOCK_ENTRIES) for block in settings.get("blocks", ())]
    host, values = opened(settings)
    attachments = []
    for entry in blocks:
        block, parameters = opened(entry)
        attachments.append(Attachment(block, entry.get("inputs", {}), entry.get("outputs", {}), parameters))
    return host.adapted(attachments=attachments), values


def _checked(path: Path, table: Any, entries: Mapping[str, type]) -> dict[str, Any]:
    if not isinstance(table, dict) or "fmu" not in table:
        raise InputError(
            f"'{path}' or a block in it does not say which FMU it is for. Add a line like fmu = \"My.fmu\""
        )
    for name, value in table.items():
        check_known(f"entry of {path.name},", name, entries)
        if not isinstance(value, entries[name]):
            raise InputError(f"In '{path}', {name} must be {_FORMS[entries[name]]}.")
    return {
        name: _flattened(value) if name in ("parameters", "inputs", "outputs") else value
        for name, value in table.items()
    }


def _flattened(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """TOML reads `body.mass = 300` as a table in a table."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= _flattened(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {prefix + key: value}
    return flat


def mapped(fmu: Fmu, signals: Mapping[str, Any], unit_of: Callable[[str], str]) -> Fmu:
    """`signals` gives each new name a variable, with a minus before it if it points the other way.

    A table in its place may add the variable's `unit`, and the value that is to count as `zero`.
    """
    aliases = {name: _alias(fmu, name, entry, unit_of(name)) for name, entry in signals.items()}
    sources = [alias.variable for alias in aliases.values()]
    for name, alias in aliases.items():
        if fmu.variables[alias.variable].causality == "input" and sources.count(alias.variable) > 1:
            raise InputError(f"The input {alias.variable} is mapped twice. Give it one name.")
        if name in fmu.names("input") and name not in sources:
            raise InputError(f"{fmu.name} already has an input {name}. Map that one to another name too.")
    return fmu.adapted(aliases)


def _alias(fmu: Fmu, name: str, entry: Any, wanted: str) -> Alias:
    entry = entry if isinstance(entry, Mapping) else {"variable": entry}
    for key in entry:
        check_known(f"entry for {name},", key, ("variable", "unit", "zero"))
    sign, source = signed(entry.get("variable", name))
    check_known(f"variable of {fmu.name},", source, [v.name for v in fmu.variables.values() if v.kind in NUMERIC])
    unit = str(entry.get("unit", fmu.variables[source].unit)).strip()
    si = wanted or unit
    found = declared_conversion(unit, si)
    if found is None:
        raise InputError(
            f"{source} of {fmu.name} is in '{unit}', but {name} needs a unit like {si}. Map another variable to "
            f'{name}, or state the right unit: {name} = {{ variable = "{source}", unit = "{si}" }}'
        )
    scale, offset = found
    if "zero" in entry:
        offset = -scale * quantity(f"The zero of {name}", entry["zero"], unit or si)
        check_range(f"The zero of {name}", abs(offset), 0)
    return Alias(source, si, sign * scale, sign * offset)

"""Another tool's FMU under our signal names and in SI, from a settings file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pycosim.errors import InputError, check_known, check_range
from pycosim.files import parse_toml
from pycosim.fmi.archive import Fmu
from pycosim.fmi.variables import NUMERIC, Alias
from pycosim.tables.units import Quantity, conversion, quantity
from pycosim.vehicles.signals import look_ahead

_FORMAT = 1
_ENTRIES = {"fmu": str, "signals": dict, "parameters": dict, "communication_step": object}
_UNITS = {
    **dict.fromkeys(("road", "bodyPosition", "wheelPosition", "travel", "tireDeflection", "compression"), "m"),
    **dict.fromkeys(("roadVelocity", "bodyVelocity", "wheelVelocity", "compressionVelocity"), "m/s"),
    **dict.fromkeys(("bodyAcceleration", "wheelAcceleration"), "m/s2"),
    **dict.fromkeys(("force", "springForce", "tireLoad", "actuatorForce", "stopForce"), "N"),
    **dict.fromkeys(("pressure", "initialPressure"), "Pa"),
    "temperature": "K",
}
_NO_UNIT = ("", "1", "-")


def read_settings(path: Path) -> dict[str, Any]:
    settings = parse_toml(path, _FORMAT, _ENTRIES)
    for name, value in settings.items():
        if not isinstance(value, _ENTRIES[name]):
            form = f"a section [{name}]" if _ENTRIES[name] is dict else "a path in quotes"
            raise InputError(f"In '{path}', {name} must be {form}.")
    if "fmu" not in settings:
        raise InputError(f"'{path}' does not say which FMU it is for. Begin it with a line like: fmu = \"Car.fmu\"")
    return settings


def mapped(fmu: Fmu, signals: Mapping[str, Any], communication_step: Quantity | None = None) -> Fmu:
    """`signals` gives each new name a variable, with a minus before it if it points the other way.

    A table in its place may add the variable's `unit`, and the value that is to count as `zero`.
    """
    aliases = {name: _alias(fmu, name, entry) for name, entry in signals.items()}
    sources = [alias.variable for alias in aliases.values()]
    for name, alias in aliases.items():
        if fmu.variables[alias.variable].causality == "input" and sources.count(alias.variable) > 1:
            raise InputError(f"The input {alias.variable} is mapped twice. Give it one name.")
        if name in fmu.names("input") and name not in sources:
            raise InputError(f"{fmu.name} already has an input {name}. Map that one to another name too.")
    step = None if communication_step is None else quantity("communication_step", communication_step, "s")
    check_range("communication_step", 1 if step is None else step, 1e-9, unit="s")
    return in_si(fmu.adapted(aliases, step))


def in_si(fmu: Fmu) -> Fmu:
    """Convert the signals that have our names, but are declared in other units."""
    ports = (name for causality in ("input", "output", "parameter") for name in fmu.names(causality))
    odd = [name for name in ports if _si(name) and fmu.variables[name].unit not in (_si(name), *_NO_UNIT)]
    return fmu.adapted({name: _alias(fmu, name, name) for name in odd})


def _si(name: str) -> str | None:
    return "m" if look_ahead(name) else _UNITS.get(name)


def _alias(fmu: Fmu, name: str, entry: Any) -> Alias:
    entry = entry if isinstance(entry, Mapping) else {"variable": entry}
    for key in entry:
        check_known(f"entry for {name},", key, ("variable", "unit", "zero"))
    text = str(entry.get("variable", name)).strip()
    sign, source = (-1, text[1:].strip()) if text.startswith("-") else (1, text)
    check_known(f"variable of {fmu.name},", source, [v.name for v in fmu.variables.values() if v.kind in NUMERIC])
    unit = str(entry.get("unit", fmu.variables[source].unit)).strip()
    si = _si(name) or unit
    found = (1.0, 0.0) if unit in _NO_UNIT else conversion(unit, si)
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

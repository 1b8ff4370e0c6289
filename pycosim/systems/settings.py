"""An FMU's variables under other names and in other units."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from pycosim.errors import InputError, check_known, check_range
from pycosim.fmi.archive import Fmu
from pycosim.fmi.variables import NUMERIC, Alias, declared_conversion, signed
from pycosim.storage.formats import PathLike
from pycosim.tables.units import quantity

#: An FMU, and the values to set on it.
Opened = tuple[Fmu, dict[str, float]]


class Conventions(NamedTuple):
    """What the layers above know of names."""

    open_model: Callable[[PathLike], Opened]  # Opens what an `fmu` entry names.
    unit_of: Callable[[str], str]  # The unit that a signal's name calls for, if any.
    by_variable: Callable[[Fmu, Mapping[str, Any]], Mapping[str, Any]]  # Spreads a value over the corners it names.
    derivative_of: Callable[[str], str | None]  # The name of the input that takes an input's derivative.

    def applied(self, fmu: Fmu, signals: Mapping[str, Any], parameters: Mapping[str, Any]) -> Opened:
        fmu = mapped(fmu, signals, self.unit_of)
        return fmu.with_values(self.by_variable(fmu, parameters))


def mapped(fmu: Fmu, signals: Mapping[str, Any], unit_of: Callable[[str], str]) -> Fmu:
    """`signals` gives each new name a variable, with a minus before it if it points the other way.

    A table in its place may add the variable's `unit`, the value that is to count as `zero`, and a `factor` and an
    `offset` that apply after those. A number is a constant. A list, or an array variable, gives an array's elements.
    """
    signals = {name: entry for pair in signals.items() for name, entry in _elements(fmu, *pair).items()}
    aliases = {name: _alias(fmu, name, entry, unit_of(name)) for name, entry in signals.items()}
    sources = [alias.variable for alias in aliases.values()]
    for name, alias in aliases.items():
        if fmu.variables[alias.variable].causality == "input" and sources.count(alias.variable) > 1:
            raise InputError(f"The input {alias.variable} is mapped twice. Give it one name.")
        if name in fmu.names("input") and name not in sources:
            raise InputError(f"{fmu.name} already has an input {name}. Map that one to another name too.")
    return fmu.adapted(aliases)


def _elements(fmu: Fmu, name: str, entry: Any) -> dict[str, Any]:
    if isinstance(entry, str | Mapping):
        table = entry if isinstance(entry, Mapping) else {"variable": entry}
        sign, source = signed(table.get("variable", name))
        if (elements := fmu.elements([source])) != [source]:
            entry = [{**table, "variable": "-" * (sign < 0) + element} for element in elements]
    return {f"{name}[{k}]": one for k, one in enumerate(entry, 1)} if isinstance(entry, list) else {name: entry}


def _alias(fmu: Fmu, name: str, entry: Any, wanted: str) -> Alias:
    if isinstance(entry, int | float) and fmu.names("output"):
        check_range(name, entry, -math.inf)
        return Alias(fmu.names("output")[0], wanted, 0.0, entry)
    entry = entry if isinstance(entry, Mapping) else {"variable": entry}
    for key in entry:
        check_known(f"entry for {name},", key, ("variable", "unit", "zero", "factor", "offset"))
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
    factor = sign * quantity(f"The factor of {name}", entry.get("factor", 1), "")
    added = quantity(f"The offset of {name}", entry.get("offset", 0), si, is_difference=True)
    check_range(f"The size of the factor of {name}", abs(factor), 1e-300)
    check_range(f"The offset of {name}", added, -math.inf)
    return Alias(source, si, factor * scale, factor * offset + added)

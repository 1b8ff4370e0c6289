"""An FMU's variables as single numbers, whatever their type, shape and unit in the FMU."""

import math
from dataclasses import dataclass, replace
from typing import Any
from xml.etree import ElementTree

import numpy as np

from pycosim.tables.units import conversion

MAX_VARIABLES = 2_000_000
LARGEST_WHOLE = 2**53 - 1  # Values come and go as doubles, in which larger ones stand for several.
NUMERIC = ("Real", "Integer", "Enumeration", "Boolean")
STRUCTURAL = "structuralParameter"


@dataclass(frozen=True)
class Variable:
    name: str
    reference: int
    kind: str
    causality: str
    start: float | None
    unit: str
    description: str
    low: float
    high: float
    nominal: float
    is_continuous: bool
    variability: str = ""
    initial: str = ""  # With "exact", its start value is the one that it has after initialisation.


@dataclass(frozen=True)
class Storage:
    """How the FMU keeps a variable, which is its own value times `scale` plus `offset`."""

    type: str  # As in the names of the functions that get and set it.
    index: int = 0
    starts: tuple[float, ...] = (0.0,)  # Of the whole array, which is only read or written at once. NaN if lost.
    scale: float = 1.0
    offset: float = 0.0

    @property
    def is_plain(self) -> bool:
        return self.type in ("Real", "Float64") and (len(self.starts), self.scale, self.offset) == (1, 1, 0)


@dataclass(frozen=True)
class Alias:
    """Another name for a variable, in another unit: its value times `scale` plus `offset`."""

    variable: str
    unit: str
    scale: float = 1.0
    offset: float = 0.0

    def of(self, name: str, variable: Variable, storage: Storage) -> tuple[Variable, Storage]:
        start = None if variable.start is None else self._convert(variable.start)
        low, high = sorted(map(self._convert, (variable.low, variable.high)))
        nominal = variable.nominal * abs(self.scale)
        return (
            replace(variable, name=name, unit=self.unit, start=start, low=low, high=high, nominal=nominal),
            replace(storage, scale=storage.scale * self.scale, offset=self._convert(storage.offset)),
        )

    def _convert(self, value: float) -> float:
        return value * self.scale + self.offset


def signed(text: str) -> tuple[int, str]:
    """The sign and the name in `-name` or `name`."""
    text = str(text).strip()
    return (-1, text[1:].strip()) if text.startswith("-") else (1, text)


def declared_conversion(unit: str, wanted: str) -> tuple[float, float] | None:
    """A scale and an offset, or None between different kinds. Where a unit is not declared, it is taken to fit."""
    return (1.0, 0.0) if {unit, wanted} & {"", "1", "-"} else conversion(unit, wanted)


def number_type(storage_type: str, version: int) -> np.dtype:
    """How a version of the standard passes a number of this type."""
    boolean = "uint8" if version == 3 else "int32"
    return np.dtype({"Real": "float64", "Integer": "int32", "Boolean": boolean}.get(storage_type, storage_type.lower()))


def element_names(declared: Any) -> list[str]:
    """An array's elements count from one, as in Modelica."""
    if not declared.shape:
        return [declared.name]
    return [f"{declared.name}[{','.join(str(k + 1) for k in index)}]" for index in np.ndindex(declared.shape)]


def add_unsigned_limits(description: Any, xml: bytes) -> None:
    """FMPy leaves out the limits of unsigned variables, and a size beyond its limit may crash an FMU."""
    if unsigned := {v.name: v for v in description.modelVariables if v.type.startswith("UInt")}:
        for element in ElementTree.fromstring(xml).iterfind("ModelVariables/*"):
            if declared := unsigned.get(element.get("name")):
                declared.min, declared.max = element.get("min"), element.get("max")


def read_variables(description: Any) -> tuple[dict[str, Variable], dict[str, Storage]]:
    if sum(math.prod(declared.shape or ()) for declared in description.modelVariables) > MAX_VARIABLES:
        raise ValueError(f"it has more than {MAX_VARIABLES:,} variables and array elements")
    variables, storages = {}, {}
    enumeration = "Int64" if description.fmiVersion.startswith("3") else "Integer"
    for declared in description.modelVariables:
        names, common = element_names(declared), _common_fields(declared)
        given = [parse_number(text) for text in (declared.start or "").split()] if common["kind"] in NUMERIC else []
        # One start value may stand for a whole array.
        starts = tuple((given or [0.0]) * len(names) if len(given) <= 1 else given)
        for index, (name, start) in enumerate(zip(names, starts, strict=True)):
            variables[name] = Variable(name, start=start if given and not math.isnan(start) else None, **common)
            storages[name] = Storage(enumeration if declared.type == "Enumeration" else declared.type, index, starts)
    return variables, storages


def _common_fields(declared: Any) -> dict[str, Any]:
    def attribute(name: str) -> Any:
        return getattr(declared, name, None) or getattr(declared.declaredType, name, None)

    kind, low, high = declared.type, -math.inf, math.inf
    if kind.startswith("Float"):
        kind = "Real"
    elif kind == "Boolean":
        low, high = 0, 1
    elif kind != "Integer" and "Int" in kind:
        kind, low, high = "Integer", np.iinfo(kind.lower()).min, np.iinfo(kind.lower()).max
    return {
        "reference": declared.valueReference,
        "kind": kind,
        # An alias is the same port again.
        "causality": "local" if declared.alias else declared.causality,
        "unit": attribute("unit") or "",
        "description": declared.description or "",
        "low": float(attribute("min") or low),
        "high": float(attribute("max") or high),
        "nominal": abs(float(attribute("nominal") or 1)) or 1.0,
        "is_continuous": kind == "Real" and declared.variability == "continuous",
        "variability": declared.variability or "",
        "initial": declared.initial or "",
    }


def parse_number(text: str) -> float:
    return float({"true": 1, "false": 0}.get(text.lower(), text))

"""Units as SSP and FMI define them, and what a connection or a mapping does to a value on its way."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from xml.etree.ElementTree import Element

from pycosim.errors import InputError
from pycosim.fmi.archive import Fmu
from pycosim.fmi.variables import declared_conversion
from pycosim.systems.ssp.files import attribute_number, required

BASES = ("kg", "m", "s", "A", "K", "mol", "cd", "rad")


@dataclass(frozen=True)
class SspUnit:
    """A value in SI is `factor` times one in this unit, plus `offset`."""

    name: str
    exponents: tuple[float, ...] | None = None  # Of `BASES`, if it is defined.
    factor: float = 1.0
    offset: float = 0.0

    @property
    def is_blank(self) -> bool:
        """Tools write an empty definition for a unit that they do not know, and for one that is 1."""
        return not (any(self.exponents or ()) or self.factor != 1 or self.offset)

    def to(self, other: "SspUnit") -> tuple[float, float] | None:
        """By their definitions where those say enough, and otherwise by their names."""
        by_name = None
        if self.exponents and other.exponents and self.exponents[:-1] == other.exponents[:-1]:
            # Whether a turn counts as 1 or as 2 pi shows only in the names.
            if self.exponents != other.exponents or (self.is_blank and other.is_blank):
                by_name = declared_conversion(self.name, other.name)
            return by_name or (self.factor / other.factor, (self.offset - other.offset) / other.factor)
        return declared_conversion(self.name, other.name)


@dataclass(frozen=True)
class Transformation:
    """Units are converted first, unless that is suppressed."""

    factor: float = 1.0
    offset: float = 0.0
    converts: bool = True

    @staticmethod
    def of(element: Element) -> "Transformation":
        converts = not attribute_number(element, "suppressUnitConversion", 0)
        if (linear := element.find("{*}LinearTransformation")) is None:
            return Transformation(converts=converts)
        return Transformation(attribute_number(linear, "factor", 1), attribute_number(linear, "offset", 0), converts)


@dataclass(frozen=True)
class ScaledValue:
    """A value somewhere along its way: `scale` times its origin plus `offset`, in a unit."""

    unit: SspUnit | None
    scale: float = 1.0
    offset: float = 0.0

    def passed(self, way: Transformation, unit: SspUnit | None, name: str) -> "ScaledValue":
        """On arrival at `name`. If that states no unit, the value keeps its own."""
        scale, offset = 1.0, 0.0
        if way.converts and self.unit and unit:
            if not (found := self.unit.to(unit)):
                raise InputError(
                    f"{name} is in {unit.name}, but is given a value in {self.unit.name}. Check the connection and the "
                    'units, or add suppressUnitConversion="true"'
                )
            scale, offset = found
        return ScaledValue(
            unit or (self.unit if way.converts else None),
            way.factor * scale * self.scale,
            way.factor * (scale * self.offset + offset) + way.offset,
        )


def defined_units(root: Element) -> dict[str, SspUnit]:
    units = {}
    for unit in root.iterfind("{*}Units/{*}Unit"):
        if (base := unit.find("{*}BaseUnit")) is not None:
            exponents, name = tuple(attribute_number(base, name, 0) for name in BASES), required(unit, "name")
            if not (factor := attribute_number(base, "factor", 1)):
                raise InputError(f"the unit {name} has a factor of zero. Give its size in SI")
            units[name] = SspUnit(name, exponents, factor, attribute_number(base, "offset", 0))
    return units


def units_of(fmu: Fmu) -> dict[str, SspUnit]:
    bases = {unit.name: unit.baseUnit for unit in fmu.description.unitDefinitions if unit.baseUnit}
    return {
        name: SspUnit(name, tuple(getattr(base, key) for key in BASES), base.factor or 1, base.offset)
        for name, base in bases.items()
    }


def named(name: str | None, units: Mapping[str, SspUnit]) -> SspUnit | None:
    """Some tools put brackets round the name."""
    return replace(units.get(name, SspUnit("")), name=name.strip("[] ")) if name else None

"""The values that a system's or a component's parameter bindings give, after prefixes and mappings."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any
from xml.etree.ElementTree import Element

from pycosim.errors import InputError
from pycosim.systems.ssp.files import SspFile, SspFiles, number, required, tag_of, versioned
from pycosim.systems.ssp.units import SspUnit, Transformation, defined_units, named

_MEDIA = {"ParameterSet": "application/x-ssp-parameter-set", "ParameterMapping": "application/x-ssp-parameter-mapping"}
_NOT_TYPES = ("Annotations", "Dimension")


@dataclass(frozen=True)
class BoundValue:
    """It stays text until it is used, since a set may hold values for other systems too."""

    name: str
    type: str
    texts: tuple[str, ...]  # One for each element.
    unit: SspUnit | None
    way: Transformation = Transformation()  # noqa: RUF009  It is frozen.
    replacements: tuple[tuple[str, str], ...] = ()  # From a mapping of Booleans, whole numbers or items.

    def elements(self, items: Mapping[str, str]) -> list[Any]:
        """`items` numbers the items of the variable's enumeration."""
        if self.type == "Binary":
            raise InputError(f"the parameter {self.name} is Binary, which is not supported. Leave it out")
        if self.type == "String":
            return list(self.texts)

        def value(text: str) -> float:
            if self.type == "Enumeration" and text not in items and not text.isdigit():
                raise InputError(f"the parameter {self.name} is '{text}', but must be one of: {', '.join(items)}")
            return number(items.get(text, text), f"the parameter {self.name}")

        key: Any = str if self.type == "Enumeration" else value
        replaced = {key(source): target for source, target in self.replacements}
        return [value(replaced.get(key(text), text)) for text in self.texts]


def bound_values(
    owner: Element, file: SspFile, source: SspFile | None, units: Mapping[str, SspUnit], files: SspFiles
) -> Iterator[BoundValue]:
    """In rising priority. `file` holds the owner and defines `units`, and `source` is the owner's own file, if any."""

    def content(holder: Element, inline: str, tag: str) -> Element:
        if (media := holder.get("type", _MEDIA[tag])) != _MEDIA[tag]:
            raise InputError(f"parameters of type '{media}' are not supported. Give them as {_MEDIA[tag]}")
        if not (reference := holder.get("source")):
            return versioned(holder.find(inline), tag, f"a parameter binding of {owner.get('name')}")
        base = file
        if holder.get("sourceBase") == "component" and source:
            is_archive = source.path.suffix.lower() in (".fmu", ".ssp") and not reference.startswith("#")
            base = files.inside(source) if is_archive else source
        return files.root(base.follow(reference), tag)

    for binding in owner.iterfind("{*}ParameterBindings/{*}ParameterBinding"):
        found = content(binding, "{*}ParameterValues/*", "ParameterSet")
        known, prefix = {**units, **defined_units(found)}, binding.get("prefix", "")
        values = [_value(parameter, prefix, known) for parameter in found.iterfind("{*}Parameters/{*}Parameter")]
        if (mapping := binding.find("{*}ParameterMapping")) is None:
            yield from values
            continue
        by_name = {value.name: value for value in values}
        for entry in content(mapping, "{*}ParameterMapping", "ParameterMapping").iterfind("{*}MappingEntry"):
            if value := by_name.get(required(entry, "source")):
                pairs = tuple((required(e, "source"), required(e, "target")) for e in entry.iterfind("*/{*}MapEntry"))
                yield replace(value, name=required(entry, "target"), way=Transformation.of(entry), replacements=pairs)


def _value(parameter: Element, prefix: str, units: Mapping[str, SspUnit]) -> BoundValue:
    name = prefix + required(parameter, "name")
    if (typed := next((child for child in parameter if tag_of(child) not in _NOT_TYPES), None)) is None:
        raise InputError(f"the parameter {name} has no value. Give it one, or leave it out")
    kind, texts = tag_of(typed), [required(item, "value") for item in typed.iterfind("{*}Value")]
    if not texts:
        text = required(typed, "value")
        texts = [text] if kind in ("String", "Enumeration") else text.split() or [text]
    return BoundValue(name, kind, tuple(texts), named(typed.get("unit"), units))

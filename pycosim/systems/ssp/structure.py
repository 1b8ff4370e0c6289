"""The hierarchy of a description: its components, and what is connected or bound to each connector."""

import io
import re
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote
from xml.etree.ElementTree import Element

from pycosim.errors import InputError, check_known
from pycosim.fmi import openmodelica
from pycosim.fmi.archive import Fmu
from pycosim.systems.description import MAX_COMPONENTS
from pycosim.systems.ssp.bindings import BoundValue, bound_values
from pycosim.systems.ssp.files import MAIN, SspFile, SspFiles, required, tag_of
from pycosim.systems.ssp.units import SspUnit, Transformation, defined_units, named, units_of

FMU, TABLE = "application/x-fmu-sharedlibrary", "text/csv"
#: What is fed from outside its owner.
TAKING = ("input", "parameter", "structuralParameter")
MAX_DEPTH = 50

_PACKAGE, _DESCRIPTION = "application/x-ssp-package", "application/x-ssp-definition"
_BY_SUFFIX = {".ssp": _PACKAGE, ".ssd": _DESCRIPTION, ".csv": TABLE, ".mat": TABLE}
_DIRECTIONLESS = ("inout", "unspecified")


@dataclass(eq=False)
class SspElement:
    """A system, an FMU or a table. Its name is the whole path to it, which is empty for the root."""

    name: str
    fmu: Fmu | None = None
    table: SspFile | None = None
    xml: Element | None = None
    children: dict[str, "SspElement"] = field(default_factory=dict)
    connectors: dict[str, "SspConnector"] = field(default_factory=dict)
    units: Mapping[str, SspUnit] = field(default_factory=dict)  # Those that its FMU defines.
    declared: Mapping[str, object] = field(default_factory=dict)  # Its FMU's variables, with an array as one.

    def path_to(self, name: str) -> str:
        return f"{self.name}.{name}" if self.name else name

    def connector(self, name: str) -> "SspConnector | None":
        """An FMU has one for each variable, whether the description lists it or not."""
        if self.fmu and name not in self.connectors and (name in self.declared or name in self.fmu.variables):
            variable = self.fmu.variables.get(self.fmu.elements([name])[0])
            kind, unit = (variable.causality, variable.unit) if variable else ("local", "")
            self.connectors[name] = SspConnector(self, name, kind, named(unit, self.units))
        return self.connectors.get(name)

    def reached(self, name: str) -> Iterator["SspConnector"]:
        """Names of elements may have dots, so one name may reach several."""
        if own := self.connector(name):
            yield own
        for dot in re.finditer(r"\.", name):
            if child := self.children.get(name[: dot.start()]):
                yield from child.reached(name[dot.end() :])

    def walk(self) -> Iterator["SspElement"]:
        yield self
        for child in self.children.values():
            yield from child.walk()


@dataclass(eq=False)
class SspConnector:
    owner: SspElement
    name: str
    kind: str
    unit: SspUnit | None
    feed: tuple["SspConnector", Transformation] | None = None
    value: BoundValue | None = None
    original: str | None = None  # Its name before we exported it.

    def __str__(self) -> str:
        return self.owner.path_to(self.original or self.name)


class Structure:
    """`document` is the root of the first description, and `unmatched` names the values that reached nothing."""

    def __init__(self, source: str, files: SspFiles) -> None:
        self._files, self._count = files, 0
        self.unmatched: list[str] = []
        file, fragment = files.first(source)
        file, self.document, system = self._referenced(file, fragment, _BY_SUFFIX[file.path.suffix.lower()])
        self.root = self._system(system, "", file, self.document, ())

    def _referenced(self, file: SspFile, fragment: str, media: str) -> tuple[SspFile, Element, Element]:
        """A description's file, its root and the system that is meant."""
        if media == _PACKAGE:
            top = self._files.inside(file)
            variants = [path.name for path in sorted(top.path.parent.glob("*.ssd"))]
            if not fragment and MAIN not in variants:
                raise InputError(f"{file} has no {MAIN} at its top. Pack the files themselves, and not their folder")
            check_known("variant", fragment or MAIN, variants)
            file, fragment = SspFile(top.path.with_name(fragment or MAIN), top.package, top.package_name), ""
        document = self._files.root(file, "SystemStructureDescription")
        by_id = self._files.read(file, lambda _: {s.get("id"): s for s in document.iterfind(".//{*}System")}, "ids")
        if (system := by_id.get(fragment) if fragment else document.find("{*}System")) is None:
            raise InputError(f"{file} holds no System{f' with the id {fragment}' * bool(fragment)}. Export it again")
        return file, document, system

    def _system(
        self, xml: Element, name: str, file: SspFile, document: Element, above: tuple[Element, ...]
    ) -> SspElement:
        if xml in above or len(above) > MAX_DEPTH:
            raise InputError(f"the system {name} contains itself, or lies over {MAX_DEPTH} deep. Check its source")
        system = SspElement(name)
        self._add_connectors(system, xml, file, document)
        for child in xml.iterfind("{*}Elements/*"):
            own, self._count = required(child, "name"), self._count + 1
            if self._count > MAX_COMPONENTS:
                raise InputError(f"it has more than {MAX_COMPONENTS:,} components and systems. Split it")
            if not own or own in system.children:
                raise InputError(f"'{system.path_to(own)}' names two elements, or is empty. Give each its own name")
            if tag_of(child) not in ("System", "Component"):
                raise InputError(
                    f"{system.path_to(own)} is a {tag_of(child)}, which is not supported. Connect its signals directly"
                )
            make = self._system if tag_of(child) == "System" else self._component
            system.children[own] = make(
                child, system.path_to(child.get("pycosim.original", own)), file, document, (*above, xml)
            )
        for connection in xml.iterfind("{*}Connections/{*}Connection"):
            _connect(system, connection)
        # A higher level comes later, and so wins.
        self._bind(system, xml, file, document, None)
        return system

    def _component(
        self, xml: Element, name: str, file: SspFile, document: Element, above: tuple[Element, ...]
    ) -> SspElement:
        media = xml.get("type", "").partition(";")[0].strip().lower()
        # OMSimulator has a type of its own for tables.
        if media not in ("", FMU, TABLE, _PACKAGE, _DESCRIPTION, "application/table"):
            raise InputError(f"the component {name} is of type '{media}', which is not supported. Give it as an FMU")
        if not (reference := xml.get("source")):
            raise InputError(f"the component {name} has no source, so there is nothing to run. Give it an FMU")
        source, fragment = file.follow(reference), unquote(reference.partition("#")[2])
        media = _BY_SUFFIX.get(source.path.suffix.lower(), media or FMU)
        if conversions := xml.findall("Conversion"):
            # We added this FMU for tools that cannot scale a connection, and can do without it.
            self._add_connectors(component := SspElement(name), xml, file, document)
            for connection in conversions:
                _connect(component, connection)
        elif media in (_PACKAGE, _DESCRIPTION):
            inner, its_document, system = self._referenced(source, fragment, media)
            component = self._system(system, name, inner, its_document, above)
        elif media == FMU:
            fmu = self._implementation(source, xml.get("implementation", "any"), name)
            declared = self._files.read(source, lambda _: {v.name: v for v in fmu.description.modelVariables}, "names")
            component = SspElement(name, fmu, xml=xml, units=units_of(fmu), declared=declared)
        else:
            component = SspElement(name, table=source)
        self._add_connectors(component, xml, file, document)
        self._bind(component, xml, file, document, source)
        return component

    def _implementation(self, source: SspFile, wanted: str, name: str) -> Fmu:
        fmu = self._files.read(source, Fmu.open)
        has = {
            "any": True,
            "ModelExchange": fmu.description.modelExchange,
            "CoSimulation": fmu.description.coSimulation,
        }
        if not has.get(wanted):
            lack = f"{source} lacks" if wanted in has else "is not supported"
            raise InputError(f"the component {name} is to run as {wanted}, which {lack}. Change its implementation")
        if wanted == "CoSimulation" and not fmu.is_cosimulated and not openmodelica.is_maker(fmu.description):
            return self._files.read(source, _cosimulation_only)
        return fmu

    def _units(self, file: SspFile, document: Element) -> Mapping[str, SspUnit]:
        return self._files.read(file, lambda _: defined_units(document), "units")

    def _add_connectors(self, owner: SspElement, xml: Element, file: SspFile, document: Element) -> None:
        for declared in xml.iterfind("{*}Connectors/{*}Connector"):
            name, kind = required(declared, "name"), declared.get("kind", "unspecified")
            if not owner.fmu:
                kind, original = "output" if owner.table else kind, declared.get("pycosim.original")
                owner.connectors.setdefault(name, SspConnector(owner, name, kind, None, original=original))
            # A stale connector does no harm until something is connected to it.
            if (connector := owner.connector(name)) and (typed := declared.find("*[@unit]")) is not None:
                connector.unit = named(typed.get("unit"), self._units(file, document)) or connector.unit

    def _bind(self, owner: SspElement, xml: Element, file: SspFile, document: Element, source: SspFile | None) -> None:
        for value in bound_values(xml, file, source, self._units(file, document), self._files):
            connectors = list(owner.reached(value.name))
            self.unmatched += [owner.path_to(value.name)] * (not connectors)
            for connector in connectors:
                connector.value = value


def _connect(system: SspElement, xml: Element) -> None:
    """Start and end say nothing about the direction. The kinds of the connectors do."""
    ends, gives = [], []
    for side in ("start", "end"):
        owner, name = system, required(xml, f"{side}Connector")
        if element := xml.get(f"{side}Element"):
            check_known(f"element of {system.name or 'the system'},", element, system.children)
            owner = system.children[element]
        if not (connector := owner.connector(name)):
            check_known(f"connector of {owner.name or 'the system'},", name, {**owner.connectors, **owner.declared})
        assert connector
        ends.append(connector)
        gives.append(None if connector.kind in _DIRECTIONLESS else (connector.kind in TAKING) == (owner is system))
    title = f"the connection between {ends[0]} and {ends[1]}"
    odd = [tag_of(child) for child in xml if tag_of(child).endswith("MappingTransformation")]
    if odd := odd + [name for name in ("startIndices", "endIndices") if xml.get(name)]:
        raise InputError(f"{title} has {odd[0]}, which is not supported. Do that in an FMU, or leave it out")
    if gives[0] == gives[1]:
        raise InputError(f"{title} joins the kinds {ends[0].kind} and {ends[1].kind}. Let one end feed the other")
    source, target = ends if gives[0] or gives[1] is False else ends[::-1]
    if target.feed:
        raise InputError(f"{target} is fed by both {target.feed[0]} and {source}. Keep one of the connections")
    target.feed = source, Transformation.of(xml)


def _cosimulation_only(path: Path) -> Fmu:
    """The FMU without its Model Exchange, which would otherwise be used."""
    content = io.BytesIO()
    with zipfile.ZipFile(path) as original, zipfile.ZipFile(content, "w") as copy:
        for entry in original.infolist():
            data = original.read(entry)
            if entry.filename.endswith("modelDescription.xml"):
                data = re.sub(rb"<ModelExchange\b[^>]*/>|<ModelExchange\b.*?</ModelExchange>", b"", data, flags=re.S)
            copy.writestr(entry, data, zipfile.ZIP_STORED)
    return Fmu.of(content.getvalue(), path)

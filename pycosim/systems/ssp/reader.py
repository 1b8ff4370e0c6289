"""An SSP as one flat system. Each input and parameter is followed back, through any systems, to where it comes from."""

import functools
import logging
import os
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from pycosim.errors import InputError
from pycosim.fmi.archive import Fmu
from pycosim.fmi.configuration import is_configured
from pycosim.storage.formats import PathLike
from pycosim.systems.description import Component, Connection, System
from pycosim.systems.ssp.files import SspFile, SspFiles, attribute_number
from pycosim.systems.ssp.structure import TAKING, SspConnector, SspElement, Structure
from pycosim.systems.ssp.units import ScaledValue

_MOST_ROWS = 1_000_000  # Another tool's step is taken for the rows only if it gives no more.

log = logging.getLogger(__name__)


def open_ssp(path: PathLike) -> System:
    """Read an .ssp or an .ssd. After a `#` may follow a package's variant, or the id of a system in a description."""
    with tempfile.TemporaryDirectory(prefix="pycosim-", ignore_cleanup_errors=True) as scratch:
        files = SspFiles(Path(scratch))
        try:
            structure = Structure(os.fspath(path), files)
            flattening = _Flattening(structure.root, files)
            system = flattening.system(structure.document, Path(path).stem)
        except InputError as error:
            raise InputError(f"Cannot read '{path}': {str(error).rstrip('.')}.") from error
    if unused := [*dict.fromkeys(structure.unmatched + flattening.unsettable)]:
        more = f" and {len(unused) - 5} more" * (len(unused) > 5)
        log.warning("%s has values that nothing takes, so they are left out: %s.", path, ", ".join(unused[:5]) + more)
    return system


@dataclass(frozen=True)
class _Route:
    """The connectors that a value passes, from its origin on."""

    stops: tuple[SspConnector, ...]

    @staticmethod
    def to(end: SspConnector) -> "_Route":
        stops = {end: None}
        while end.feed:
            if (end := end.feed[0]) in stops:
                raise InputError(f"{end} is fed only by itself, through the connectors of systems. Feed it an output")
            stops[end] = None
        return _Route(tuple(reversed(stops)))

    def carried(self, value: ScaledValue, first: int = 0) -> ScaledValue:
        for stop in self.stops[first + 1 :]:
            assert stop.feed
            value = value.passed(stop.feed[1], stop.unit, str(stop))
        return value

    def bound(self) -> list[Any] | None:
        """The value that is bound nearest to the origin, as it arrives. A connection overrides any further on."""
        for number, stop in enumerate(self.stops):
            if value := stop.value:
                way = self.carried(ScaledValue(value.unit).passed(value.way, stop.unit, str(stop)), number)
                elements = value.elements(_items(self.stops[-1]))
                return elements if value.type == "String" else [way.scale * x + way.offset for x in elements]
        return None


class _Flattening:
    def __init__(self, root: SspElement, files: SspFiles) -> None:
        self._root, self._files = root, files
        self._components: dict[str, Component] = {}
        self._connections: dict[str, Connection] = {}
        self._signals: dict[str, Any] = {}
        self._tables: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        self._fmus: dict[SspElement, Fmu] = {}  # With their arrays at their sizes.
        self._outside: dict[
            SspConnector, list[_Route]
        ] = {}  # By the root's inputs and parameters, and tables' columns.
        self._inside: list[_Route] = []
        self.unsettable: list[str] = []

    def system(self, document: Element, name: str) -> System:
        for element in self._root.walk():
            if element.fmu:
                self._add(element, element.fmu)
        if not self._components:
            raise InputError("it holds no FMU, so there is nothing to run. Add one")
        for route in self._inside:
            origin, end = route.stops[0], route.stops[-1]
            way = route.carried(ScaledValue(origin.unit))
            self._connections[str(end)] = Connection(str(origin), way.scale, way.offset, convert_units=False)
        columns = self._columns()
        for origin, routes in self._outside.items():
            if origin.owner.table or origin.kind == "input" or self._can_tie(origin, routes):
                self._add_inlet(origin, routes, columns.get(origin))
        for connector in self._root.connectors.values():
            if connector.feed and (route := _Route.to(connector)).stops[0].owner.fmu:
                self._name(connector, route.stops[0], route.carried(ScaledValue(route.stops[0].unit)))
        step = _stated(document.find("{*}System"), "communicationStep")
        wiring = self._components, self._connections, self._signals
        return System(
            *wiring, experiment=_experiment(document), tables=self._tables, communication_step=step, name=name
        )

    def _add(self, element: SspElement, fmu: Fmu) -> None:
        if element.name in self._components:
            raise InputError(f"two components have the whole name {element.name}. Rename one")
        values: dict[str, Any] = {}
        for connector in element.connectors.values():
            route = _Route.to(connector)
            origin = route.stops[0]
            is_live = origin.owner.fmu or origin.owner.table or (origin.owner is self._root and origin.kind == "input")
            if connector.feed and is_live and connector.kind != "input":
                raise InputError(
                    f"the parameter {connector} is fed by {origin}, which is not supported. Bind a value to it, or "
                    "feed it from a parameter of a system"
                )
            if connector.feed and origin.owner.fmu:
                self._inside.append(route)
                continue
            if connector.feed and (is_live or origin.owner is self._root):
                self._outside.setdefault(origin, []).append(route)
            if not origin.owner.table and (bound := route.bound()) is not None:
                if _takes_value(fmu, element.declared.get(connector.name), connector.name):
                    if connector.name in fmu.variables and len(bound) > 1:
                        raise InputError(f"{connector} has {len(bound)} values, but is no array. Give it one")
                    values[connector.name] = bound[0] if connector.name in fmu.variables else bound
                else:
                    self.unsettable.append(str(connector))
        try:
            self._fmus[element], numbers = fmu.with_values(values)
        except InputError as error:
            raise InputError(f"in {element.name}, {error}") from error
        self._components[element.name] = Component(
            self._fmus[element], numbers, _stated(element.xml, "communicationStep")
        )

    def _can_tie(self, origin: SspConnector, routes: list[_Route]) -> bool:
        """Whether users can set a parameter of the root. With no value, it leaves each FMU its own."""
        ends = [route.stops[-1] for route in routes]
        are_numbers = all(
            self._fmus[e.owner].elements([e.name])[0] in self._fmus[e.owner].names("parameter") for e in ends
        )
        return are_numbers and (origin.value is not None or len(ends) == 1)

    def _add_inlet(
        self, origin: SspConnector, routes: list[_Route], table: tuple[np.ndarray, np.ndarray] | None
    ) -> None:
        """One of the variables that it feeds takes its name, and feeds the others."""
        # With no unit of its own, it has that of the first connector that states one.
        unit = origin.unit or next((stop.unit for stop in routes[0].stops if stop.unit), None)
        ways = {route.stops[-1]: route.carried(ScaledValue(unit)) for route in routes}
        first = max(ways, key=lambda end: (ways[end].scale != 0, self._is_real(end)))
        if not (lead := ways.pop(first)).scale:
            raise InputError(f"{origin} is multiplied by zero on its way to {first}. Bind a value to that instead")
        self._name(origin, first, ScaledValue(unit, 1 / lead.scale, -lead.offset / lead.scale))
        if table:
            self._tables[str(first)] = table[0], lead.scale * table[1] + lead.offset
        for end, way in ways.items():
            factor = way.scale / lead.scale
            self._connections[str(end)] = Connection(str(first), factor, way.offset - factor * lead.offset, False)
            numbers: Any = self._components[end.owner.name].parameters
            for name in self._fmus[end.owner].elements([end.name]):
                numbers.pop(name, None)

    def _name(self, connector: SspConnector, variable: SspConnector, way: ScaledValue) -> None:
        """Make a connector of the root, or a table's column, another name for a variable."""
        fmu = self._fmus[variable.owner]
        if (str(connector), way.scale, way.offset) == (str(variable), 1, 0):
            return
        # A signal with one of our names is then converted to SI, and its offset with it.
        unit = way.unit.name if way.unit else ""
        offset = f"{way.offset} {unit}" if way.offset and unit[:1].isalpha() else way.offset
        for element in fmu.elements([variable.name]):
            entry = {"variable": variable.owner.path_to(element), "factor": way.scale, "offset": offset, "unit": unit}
            self._signals[str(connector) + element.removeprefix(variable.name)] = entry

    def _is_real(self, connector: SspConnector) -> bool:
        fmu = self._fmus[connector.owner]
        return all(fmu.variables[name].is_continuous for name in fmu.elements([connector.name]))

    def _columns(self) -> dict[SspConnector, tuple[np.ndarray, np.ndarray]]:
        """The times and the values of each column of a table that feeds anything."""
        wanted: dict[SspFile, list[SspConnector]] = {}
        for origin in self._outside:
            if origin.owner.table:
                wanted.setdefault(origin.owner.table, []).append(origin)
        tables = {file: self._files.read(file, functools.partial(_table, own)) for file, own in wanted.items()}
        return {c: (tables[file]["time"], tables[file][c.name]) for file, own in wanted.items() for c in own}


def _table(columns: list[SspConnector], path: Path) -> Mapping[str, np.ndarray]:
    from pycosim.tables.reader import TIME, Role, read

    names = {column.name: column.name for column in columns}
    table = read(path, [TIME, *(Role(name, None) for name in names)], names)
    table.check_rising("time", strictly=False)
    return table.values


def _takes_value(fmu: Fmu, declared: Any, name: str) -> bool:
    """Tools also store values of what is calculated, or only guessed."""
    if declared and (is_configured(declared) or declared.causality in TAKING):
        return True
    try:
        return bool(fmu.settable(fmu.elements([name])[0]))
    except InputError:
        return False


def _items(connector: SspConnector) -> dict[str, str]:
    declared: Any = connector.owner.declared.get(connector.name)
    return {item.name: str(item.value) for item in getattr(getattr(declared, "declaredType", None), "items", ())}


def _stated(owner: Element | None, name: str) -> float | None:
    """What one of our own exports has noted."""
    return None if owner is None else attribute_number(owner, f"pycosim.{name}", 0) or None


def _experiment(document: Element) -> dict[str, float]:
    default = document.find("{*}DefaultExperiment")
    found: dict[str, Any] = {name: _stated(document.find("{*}System"), name) for name in ("step", "tolerance")}
    for name in ("start", "stop"):
        if default is not None and f"{name}Time" in default.attrib:
            found[name] = attribute_number(default, f"{name}Time", 0)
    # SSP itself has no step. OMSimulator writes a row at this interval, or else at each step of its master.
    for path, name in (
        ("DefaultExperiment//{*}SimulationInformation", "loggingInterval"),
        ("System/{*}Annotations//{*}FixedStepMaster", "stepSize"),
    ):
        step = attribute_number(stating, name, 0) if (stating := document.find(f"{{*}}{path}")) is not None else 0
        if not found["step"] and 0 < found.get("stop", 1) - found.get("start", 0) <= _MOST_ROWS * step:
            found["step"] = step
    return {name: value for name, value in found.items() if value is not None}

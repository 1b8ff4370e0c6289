"""A system in the terms of SSP: plain FMUs under plain names, and connections between their own variables."""

import functools
import io
import re
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pycosim.errors import InputError
from pycosim.fmi.archive import Fmu
from pycosim.fmi.composition import Member, Port
from pycosim.fmi.files import SETTINGS
from pycosim.numerics.curves import Polyline

_TYPES = {"Float64": "Real", "Int32": "Integer", "Enumeration": "Integer"}
_ADDED = re.compile(rf"{SETTINGS}\d+[.-].*")


@dataclass(frozen=True)
class Socket:
    """A connector. `original` is the name that we know it by, if other tools would not take that."""

    name: str
    kind: str
    type: str = "Real"
    unit: str = ""
    shape: tuple[int, ...] = ()
    original: str = ""


@dataclass(eq=False)
class SspPart:
    """An FMU, a table, or the system itself."""

    name: str
    original: str = ""
    fmu: Fmu | None = None
    source: str = ""
    sockets: dict[str, Socket] = field(default_factory=dict)
    values: dict[str, tuple[Socket, list[Any]]] = field(default_factory=dict)
    columns: dict[str, Polyline] = field(default_factory=dict)
    conversions: list[tuple[str, str, float, float]] = field(default_factory=list)  # Input, output, factor, offset.


class End(NamedTuple):
    """One number of a connector. What we call it by is that number times `scale` plus `offset`."""

    part: SspPart
    socket: Socket
    element: int = 0
    scale: float = 1.0
    offset: float = 0.0

    def __str__(self) -> str:
        return f"{self.part.original or self.part.name}.{self.socket.name}".lstrip(".")


class SspLayout:
    """`joins` has the connections, each as a source, a target, and the factor and offset between them."""

    def __init__(self, system: Fmu, values: Mapping[str, float]) -> None:
        assert system.composition
        self._system, self._composition = system, system.composition
        self._taken = {"time"}
        self.root = SspPart("")
        members = self._composition.members
        self.parts = [SspPart(self.free_name(m.name or m.fmu.name), m.name, m.fmu) for m in members]
        self.joins: list[tuple[End, End, float, float]] = []

        given = [dict(member.values) for member in members]
        outside = self._add_inputs(values)
        for name, value in values.items():
            (k, own), storage = self._inlet(name), system.storages[name]
            given[k][own] = (value - storage.offset) / storage.scale
        for wire in self._composition.wires + self._composition.ties:
            (k, name), variable = wire.source, self._composition.variable(wire.source)
            if wire.source in outside:
                source = outside[wire.source]
            elif variable.causality in ("input", "parameter"):
                constant = given[k].get(name, variable.start or 0.0)
                given[wire.target[0]][wire.target[1]] = wire.scale * constant + wire.offset
                continue
            else:
                source = self._end(wire.source)
            self._join(source, self._end(wire.target), wire.scale, wire.offset)
        self._add_outputs()
        for k, member in enumerate(members):
            self._bind(k, member, given[k])

    def free_name(self, wanted: str) -> str:
        """OMSimulator takes only identifiers, and each once."""
        stem = re.sub(r"\W+", "_", wanted, flags=re.ASCII).strip("_")
        name = stem = stem if stem[:1].isalpha() else f"x_{stem}"
        while name.lower() in self._taken:
            name = f"{stem}_{len(self._taken)}" if name == stem else f"{name}_"
        self._taken.add(name.lower())
        return name

    def end_of(self, name: str) -> End:
        """The connector that has a variable of the system."""
        end = self._end(self._composition.ports[self._system.variables[name].reference])
        storage = self._system.storages[name]
        return end._replace(scale=storage.scale * end.scale, offset=storage.scale * end.offset + storage.offset)

    def _inlet(self, name: str) -> Port:
        port = self._composition.ports[self._system.variables[name].reference]
        return self._composition.inlets.get(port, port)

    def _add_inputs(self, values: Mapping[str, float]) -> dict[Port, End]:
        """Each input of the system gets a connector, or a table's column. Gives them by the inputs that they feed."""
        system, outside, tables = self._system, {}, dict[tuple[str, bytes], SspPart]()
        fanning = {wire.source for wire in self._composition.wires}
        for name in system.names("input"):
            port, variable, storage = self._inlet(name), system.variables[name], system.storages[name]
            is_own = port[1] in self._composition.members[port[0]].fmu.variables
            is_idle = name not in system.tables and port not in fanning and name == self._composition.name(port)
            if is_idle and is_own and ((own := self._end(port).socket).kind != "input" or own.shape):
                continue  # No connector could feed it, so it is left to its FMU.
            kind = self.end_of(name).socket.type if variable.kind != "Real" else "Real"
            if (curve := system.tables.get(name)) and name not in values:
                owner, _, column = name.rpartition(".")
                if (key := (owner, curve.knots.tobytes())) not in tables:
                    tables[key] = SspPart(self.free_name(owner or "table"), owner)
                part, socket = (
                    tables[key],
                    Socket(re.sub(r"\W+", "_", column).strip("_"), "output", kind, original=column),
                )
                part.columns[socket.name] = curve
            else:
                part, socket = self.root, Socket(self.free_name(name), "input", kind, variable.unit, original=name)
                if value := values.get(name, variable.start):
                    part.values[socket.name] = socket, [value]
            outside[port] = End(part, socket, 0, 1 / storage.scale, -storage.offset / storage.scale)
            if is_own:
                self._join(outside[port], self._end(port))
        self.parts += tables.values()
        return outside

    def _add_outputs(self) -> None:
        """Every output of an FMU is a connector. Those under other names are also the system's."""
        system = self._system
        for name in system.names("output"):
            variable, source = system.variables[name], self.end_of(name)
            source.part.sockets[source.socket.name] = source.socket
            is_plain, own = (source.scale, source.offset) == (1, 0), f"{source.part.original}.{source.socket.name}"
            if not (is_plain and own in (name, name.rpartition("[")[0] if source.socket.shape else None)):
                kind = source.socket.type if is_plain else "Real"
                self._join(
                    source, End(self.root, Socket(self.free_name(name), "output", kind, variable.unit, (), name))
                )

    def _join(self, source: End, target: End, scale: float = 1.0, offset: float = 0.0) -> None:
        if target.socket.kind == "parameter":
            raise InputError(f"The parameter {target} changes during the run, which SSP cannot say. Make it an input.")
        for end in (source, target):
            end.part.sockets[end.socket.name] = end.socket
        factor, shift = scale * source.scale, scale * source.offset + offset - target.offset
        self.joins.append((source, target, factor / target.scale, shift / target.scale))

    def _end(self, port: Port) -> End:
        part, fmu = self.parts[port[0]], self._composition.members[port[0]].fmu
        variable, storage = fmu.variables[port[1]], fmu.storages[port[1]]
        same = _declared_at(fmu)[variable.kind, variable.reference]
        # Of the names that the FMU itself has for that number, the one that was meant.
        declared = max(same, key=lambda v: (v.name == port[1], v.causality in ("input", "output"), not v.alias))
        return End(part, _socket(declared), storage.index, storage.scale, storage.offset)

    def _bind(self, k: int, member: Member, given: Mapping[str, float]) -> None:
        fmu, part = member.fmu, self.parts[k]
        for declared in fmu.description.modelVariables if fmu.configuration else ():
            if declared.name in fmu.configuration:
                part.values[declared.name] = _socket(declared), list(fmu.configuration[declared.name])
        for name, value in given.items():
            if name not in fmu.variables:
                continue
            if not (
                holder := fmu.variables[name] if fmu.variables[name].causality == "input" else fmu.start_holder(name)
            ):
                raise InputError(
                    f"{member} works out the start of {name} itself, so other tools would ignore that value. Set the "
                    "parameters that it comes from."
                )
            end, storage = self._end((k, holder.name)), fmu.storages[name]
            _, numbers = part.values.setdefault(end.socket.name, (end.socket, list(storage.starts)))
            numbers[storage.index] = (value - storage.offset) / storage.scale


def plain_content(fmu: Fmu) -> bytes:
    """The FMU without the settings that we have added to it."""
    if not any(map(_ADDED.fullmatch, fmu.files)):
        return fmu.content
    content = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(fmu.content)) as original, zipfile.ZipFile(content, "w") as copy:
        for entry in original.infolist():
            if not _ADDED.fullmatch(entry.filename):
                copy.writestr(entry, original.read(entry))
    return content.getvalue()


@functools.lru_cache(maxsize=16)
def _declared_at(fmu: Fmu) -> dict[tuple[str, int], list[Any]]:
    places: dict[tuple[str, int], list[Any]] = {}
    for declared in fmu.description.modelVariables:
        kind = "Real" if declared.type.startswith("Float") else "Integer" if "Int" in declared.type else declared.type
        places.setdefault((kind, declared.valueReference), []).append(declared)
    return places


def _socket(declared: Any) -> Socket:
    unit = declared.unit or getattr(declared.declaredType, "unit", None) or ""
    return Socket(
        declared.name, declared.causality, _TYPES.get(declared.type, declared.type), unit, declared.shape or ()
    )

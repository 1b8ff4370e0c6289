"""FMUs that are wired together, seen as one: its variables, its checks, and the archive that holds it.

The FMUs here are `archive.Fmu`, which in turn may be such a system. Nested systems are flattened.
"""

import io
import json
import zipfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple
from xml.sax.saxutils import quoteattr

import numpy as np

from pycosim.errors import InputError, check_known
from pycosim.fmi.files import SETTINGS
from pycosim.fmi.variables import NUMERIC, Storage, Variable, declared_conversion, signed

SYSTEM_FILE = f"{SETTINGS}system.json"
_FORMAT = 1
_PLAIN = Storage("Real")
# Before an input's name, it stands for what is given to that input, where a block sits in front of it.
_GIVEN = "<"

#: The number of a member, and one of its variables.
Port = tuple[int, str]


class Member(NamedTuple):
    """The variables of one with no name keep theirs. One that is hidden gives the system no inputs or outputs."""

    name: str
    fmu: Any
    values: Mapping[str, float]
    is_hidden: bool = False
    tables: Mapping[str, Any] = {}  # The times and the values that inputs follow unless something else feeds them.
    slopes: Mapping[str, str] = {}  # For an input, the one that takes its derivative.

    def __str__(self) -> str:
        return f"{self.name} ({self.fmu.name})" if self.name else self.fmu.name

    def qualified(self, variable: str) -> str:
        return f"{self.name}.{variable}" if self.name else variable


class Link(NamedTuple):
    """A connection by the names of its ends. One that intercepts takes what is given to an input, not what it gets."""

    source: str
    target: str
    factor: float = 1.0
    offset: float = 0.0
    convert_units: bool = True
    intercepts: bool = False


class Wire(NamedTuple):
    """The target is the source times `scale` plus `offset`, each in its member's own unit."""

    source: Port
    target: Port
    scale: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True, eq=False)
class Composition:
    members: tuple[Member, ...]  # None of them is a system.
    wires: tuple[Wire, ...]  # Each starts at a variable that its member works out, or at an inlet of the system.
    ties: tuple[Wire, ...]  # From a parameter to another.
    ports: tuple[Port, ...]  # By the reference of a variable of the system.
    inlets: Mapping[Port, Port]  # Where a value for an input goes, if that is not the input itself.
    components: tuple[Member, ...]  # As they were given.

    def is_wired(self, variable: Variable) -> bool:
        """Whether a variable of the system is an input that a connection feeds."""
        port = self.ports[variable.reference]
        return variable.causality == "local" and any(wire.target == port for wire in self.wires + self.ties)

    def is_variable(self, port: Port) -> bool:
        return not port[1].startswith(_GIVEN)

    def variable(self, port: Port) -> Variable:
        return self.members[port[0]].fmu.variables[port[1].lstrip(_GIVEN)]

    def name(self, port: Port) -> str:
        return self.members[port[0]].qualified(port[1].lstrip(_GIVEN))


def archived(
    name: str, components: Sequence[Member], links: Sequence[Link], experiment: Mapping[str, float | None]
) -> bytes:
    """An archive that opens as this system. An FMU that occurs many times is in it once."""
    fmus = dict.fromkeys(component.fmu for component in components)
    files = {fmu: f"{SETTINGS}components/{k}.fmu" for k, fmu in enumerate(fmus)}
    flags = ("needsExecutionTool", "canBeInstantiatedOnlyOncePerProcess")
    stated = " ".join(f'{flag}="true"' for flag in flags if any(getattr(fmu.interface, flag, False) for fmu in fmus))
    attributes = {"start": "startTime", "stop": "stopTime", "step": "stepSize", "tolerance": "tolerance"}
    defaults = " ".join(f'{attributes[key]}="{value}"' for key, value in experiment.items() if value is not None)
    description = (
        f'<fmiModelDescription fmiVersion="2.0" modelName={quoteattr(name)} guid="system" generationTool="pycosim">'
        f'<ModelExchange modelIdentifier="system" {stated}/><DefaultExperiment {defaults}/>'
        "<ModelVariables/><ModelStructure/></fmiModelDescription>"
    )
    listed = [component._asdict() | {"fmu": files[component.fmu]} for component in components]
    stored = {"format": _FORMAT, "components": listed, "links": [link._asdict() for link in links]}
    entries = {"modelDescription.xml": description, SYSTEM_FILE: json.dumps(stored, default=float)}
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for file, data in (entries | {file: fmu.content for fmu, file in files.items()}).items():
            archive.writestr(zipfile.ZipInfo(file), data)
    return content.getvalue()


def unarchived(text: bytes, open_file: Callable[[str], Any]) -> tuple[list[Member], list[Link]]:
    stored = json.loads(text)
    if stored["format"] != _FORMAT:
        raise ValueError("a newer pycosim has made this system")
    fmus = {file: open_file(file) for file in {entry["fmu"] for entry in stored["components"]}}
    components = [Member(**entry | {"fmu": fmus[entry["fmu"]]}) for entry in stored["components"]]
    return components, [Link(**entry) for entry in stored["links"]]


def around(
    host: Any, blocks: Iterable[tuple[Any, Mapping[str, str], Mapping[str, str], Mapping[str, float]]]
) -> tuple[list[Member], list[Link]]:
    """A host with blocks, as a system. Each is an FMU, its inputs and its outputs by the host's names, and values."""
    components, links = [Member("", host, {})], []
    for fmu, inputs, outputs, values in blocks:
        block = Member(
            f"block{len(host.composition.members if host.composition else [host]) + len(components) - 1}",
            fmu,
            values,
            is_hidden=True,
        )
        components.append(block)
        written = {signed(wire)[1] for wire in outputs.values()}
        for port, (sign, name) in zip(inputs, map(signed, inputs.values()), strict=True):
            links.append(Link(name, block.qualified(port), sign, intercepts=name in written))
        for port, (sign, name) in zip(outputs, map(signed, outputs.values()), strict=True):
            links.append(Link(block.qualified(port), name, sign))
    return components, links


def composed(components: Sequence[Member], links: Sequence[Link]) -> dict[str, Any]:
    """The fields of the `Fmu` that these are together. A mistake in the wiring is an `InputError`."""
    system = _Composer()
    for component in components:
        system.add(component)
    system.connect(links)
    for component in (component for component in components if component.is_hidden):
        system.retire(map(component.qualified, component.fmu.names("input") + component.fmu.names("output")))
    members, wires, ties = tuple(system.members), list[Wire](), list[Wire]()
    for wire in system.direct_wires():
        is_tie = members[wire.target[0]].fmu.variables[wire.target[1]].causality == "parameter"
        (ties if is_tie else wires).append(wire)
    composition = Composition(members, (*wires,), (*ties,), (*system.ports,), system.inlets, (*components,))
    stepped = [member for member in members if not member.fmu.is_cosimulated]
    return {
        "variables": system.variables,
        "storages": system.storages,
        "states": tuple(member.qualified(state) for member in stepped for state in member.fmu.states),
        "nominals": tuple(nominal for member in stepped for nominal in member.fmu.nominals),
        "dependencies": _dependencies(composition, system.variables),
        "composition": composition,
    }


def direct_inputs(fmu: Any, name: str) -> list[str] | None:
    """The inputs that a variable depends on at once, or None if its FMU does not say."""
    if name in fmu.states or fmu.variables[name].causality in ("parameter", "calculatedParameter"):
        return []
    declared = fmu.dependencies.get(name, fmu.dependencies.get(name.rpartition("[")[0]))
    return None if declared is None else [n for n in fmu.elements(declared) if fmu.variables[n].causality == "input"]


class _Composer:
    def __init__(self) -> None:
        self.members: list[Member] = []
        self.ports: list[Port] = []
        self.inlets: dict[Port, Port] = {}
        self.variables: dict[str, Variable] = {}
        self.storages: dict[str, Storage] = {}
        self._wires: dict[Port, Wire] = {}  # By their targets.

    def add(self, component: Member) -> None:
        fmu, first, inner = component.fmu, len(self.members), component.fmu.composition

        def moved(port: Port) -> Port:
            return first + port[0], port[1]

        for member in inner.members if inner else [Member("", fmu, {})]:
            name = component.qualified(member.name) if member.name else component.name
            self.members.append(
                Member(
                    name,
                    member.fmu,
                    dict(member.values),
                    False,
                    dict(member.tables),
                    member.slopes if inner else component.slopes,
                )
            )
        if inner:
            for wire in inner.wires + inner.ties:
                self._wires[moved(wire.target)] = Wire(moved(wire.source), moved(wire.target), *wire[2:])
            self.inlets |= {moved(port): moved(inlet) for port, inlet in inner.inlets.items()}
        for own, variable in fmu.variables.items():
            if (name := component.qualified(own)) in self.variables:
                raise InputError(f"Two components have a variable {name}. Rename the component {component.name}.")
            changes = {"name": name, "reference": len(self.ports), "start": component.values.get(own, variable.start)}
            self.variables[name] = Variable(**vars(variable) | changes)
            self.storages[name] = fmu.storages[own] if inner else _PLAIN
            self.ports.append(moved(inner.ports[variable.reference]) if inner else (first, own))
        for own, value in component.values.items():
            (k, name), storage = self._inlet(component.qualified(own)), self.storages[component.qualified(own)]
            self.members[k].values.pop(name, None)  # type: ignore[attr-defined]  # The last of a variable's names wins.
            self.members[k].values[name] = (value - storage.offset) / storage.scale  # type: ignore[index]
        for own, (times, values) in component.tables.items():
            (k, name), storage = self._port(component.qualified(own)), self.storages[component.qualified(own)]
            self.members[k].tables[name] = times, (np.array(values) - storage.offset) / storage.scale  # type: ignore[index]

    def connect(self, links: Sequence[Link]) -> None:
        given: dict[Port, Port] = {}
        targets = []
        for link in (element for whole in links for element in self._elements(whole)):
            scale, offset = self._conversion(link)
            source, target = self._port(link.source), self._inlet(link.target)
            if target in self._wires:
                raise InputError(f"The input {link.target} has two sources. Leave it to one.")
            if link.intercepts:
                given[source] = source = source[0], _GIVEN + self._inlet(link.source)[1]
            before, after = self.storages[link.source], self.storages[link.target]
            scale, offset = scale * before.scale, scale * before.offset + offset - after.offset
            self._wires[target] = Wire(source, target, scale / after.scale, offset / after.scale)
            targets.append(link.target)
        self.inlets |= given
        self.retire(name for name in targets if self._port(name) not in given)

    def retire(self, names: Iterable[str]) -> None:
        """These can still be read, but are no ports of the system."""
        for name in names:
            self.variables[name] = replace(self.variables[name], causality="local")

    def direct_wires(self) -> tuple[Wire, ...]:
        """Where an input feeds another, both are wired to the first one's source."""
        wires = self._wires
        for target, wire in wires.items():
            seen = {target}
            while before := wires.get(wire.source):
                if before.target in seen:
                    name = self.members[target[0]].qualified(target[1])
                    raise InputError(f"{name} is fed only by what it feeds itself. Connect it to an output.")
                seen.add(before.target)
                wire = Wire(before.source, target, wire.scale * before.scale, wire.scale * before.offset + wire.offset)
            wires[target] = wire
        return tuple(wire for wire in wires.values() if not wire.target[1].startswith(_GIVEN))

    def _port(self, name: str) -> Port:
        return self.ports[self.variables[name].reference]

    def _inlet(self, name: str) -> Port:
        return self.inlets.get(self._port(name), self._port(name))

    def _elements(self, link: Link) -> list[Link]:
        """An array feeds another of its size."""
        sources, targets = self._named(link.source, "variable"), self._named(link.target, "input")
        if len(sources) != len(targets):
            raise InputError(
                f"{link.target} takes {len(targets)} values, but {link.source} has {len(sources)}. Connect them one "
                f"by one, as in {targets[0]} from {sources[0]}."
            )
        return [link._replace(source=source, target=target) for source, target in zip(sources, targets, strict=True)]

    def _named(self, name: str, kind: str) -> list[str]:
        if name in self.variables:
            return [name]
        if elements := [other for other in self.variables if other.rpartition("[")[0] == name and other[-1] == "]"]:
            return elements
        wanted = ("input",) if kind == "input" else ("output", "input")
        check_known(
            f"{kind} in a connection,", name, [v.name for v in self.variables.values() if v.causality in wanted]
        )
        return []

    def _conversion(self, link: Link) -> tuple[float, float]:
        source, target = self.variables[link.source], self.variables[link.target]
        if target.causality != "input" and not source.causality == target.causality == "parameter":
            turned = f'Each connection is input = output, so write "{source.name}" = "{target.name}"'
            remedy = "Give it a value among the parameters" if target.causality == "parameter" else "Feed an input"
            remedy = turned if (source.causality, target.causality) == ("input", "output") else remedy
            raise InputError(f"{target.name} is not a free input, so {source.name} cannot feed it. {remedy}.")
        if {source.kind, target.kind} - {*NUMERIC}:
            raise InputError(f"{source.name} cannot feed {target.name}: only numbers and Booleans can be connected.")
        is_changed = (link.factor, link.offset) != (1, 0)
        is_whole = source.kind != "Real" and link.factor % 1 == link.offset % 1 == 0
        if target.kind != "Real" and not is_whole:
            cause = "its factor or offset makes fractions" if is_changed else f"{source.name} is Real"
            raise InputError(f"{target.name} is of type {target.kind}, but {cause}. Feed it a whole number.")
        ends = (self.members[self._port(name)[0]].fmu for name in (link.source, link.target))
        if source.is_continuous and not target.is_continuous and not any(fmu.is_cosimulated for fmu in ends):
            raise InputError(
                f"{target.name} may change only at events, but {source.name} changes all the time. Put a sampler "
                "between them."
            )
        if not (found := declared_conversion(source.unit, target.unit) if link.convert_units else (1.0, 0.0)):
            raise InputError(
                f"{source.name} is in {source.unit}, but {target.name} is in {target.unit}. Check the wiring, or "
                "give the connection a factor and convert_units = false."
            )
        return link.factor * found[0], link.factor * found[1] + link.offset


def _dependencies(composition: Composition, variables: Mapping[str, Variable]) -> dict[str, tuple[str, ...]]:
    """Each variable's own states, and the system's inputs that reach it at once, as far as the FMUs declare that."""
    needs: dict[Port, list[str]] = {}
    followers: dict[Port, list[Port]] = {}
    for wire in composition.wires:
        followers.setdefault(wire.source, []).append(wire.target)
    for k, member in enumerate(composition.members):
        for output, declared in member.fmu.dependencies.items():
            for element in member.fmu.elements([output]):
                inputs = direct_inputs(member.fmu, element) or ()
                needs[k, element] = [member.qualified(name) for name in declared if name not in inputs]
                for name in inputs:
                    followers.setdefault((k, name), []).append((k, element))
    for variable in (variable for variable in variables.values() if variable.causality == "input"):
        port = composition.ports[variable.reference]
        pending, reached = [composition.inlets.get(port, port)], set[Port]()
        while pending:
            for follower in set(followers.get(pending.pop(), ())) - reached:
                reached.add(follower)
                pending.append(follower)
                needs.setdefault(follower, []).append(variable.name)
    ports = ((name, composition.ports[variable.reference]) for name, variable in variables.items())
    return {name: tuple(needs[port]) for name, port in ports if port in needs}

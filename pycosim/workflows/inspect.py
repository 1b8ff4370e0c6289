"""pycosim inspect"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from pycosim.equations import translate
from pycosim.equations.syntax import Untranslatable
from pycosim.errors.arguments import checked
from pycosim.fmi.archive import Fmu
from pycosim.fmi.composition import Composition, Member
from pycosim.fmi.variables import Variable
from pycosim.solver.schedule import Schedule
from pycosim.storage.formats import PathLike
from pycosim.tables.results import Result
from pycosim.vehicles.ports import COMMANDS, REQUIRED_INPUTS, REQUIRED_OUTPUTS, Ports
from pycosim.vehicles.source import open_fmu, with_car_names

_LISTED = 20
_SYSTEMS = {"linux": "Linux", "win": "Windows", "darwin": "macOS"}


@dataclass(frozen=True)
class Inspection(Result):
    """What an FMU declares. Its table has a row for each input, output and parameter."""

    name: str
    description: str
    tool: str
    fmi_version: str
    interfaces: tuple[str, ...]
    platforms: tuple[str, ...]  # Those that it has binaries for, and `c-code` if it has sources.
    obstacle: str | None  # What stops it from running here.
    is_vehicle: bool
    summary: tuple[str, ...]  # In sentences: what it holds, how it would run here, and what it can serve as.
    components: Mapping[str, str]  # A system's, with the name of each one's model.
    states: tuple[str, ...]
    event_indicators: int
    inputs: tuple[Variable, ...]
    outputs: tuple[Variable, ...]
    parameters: tuple[Variable, ...]

    def _data(self) -> dict[str, list[object]]:
        variables = (*self.inputs, *self.outputs, *self.parameters)
        fields = ("name", "causality", "kind", "start", "unit", "description")
        return {field: [getattr(variable, field) for variable in variables] for field in fields}

    def _headline(self) -> str:
        counts = (f"{kind}={len(getattr(self, kind))}" for kind in ("inputs", "outputs", "parameters", "states"))
        return f"{self.name}, FMI {self.fmi_version}, {', '.join(counts)}"


@checked
def inspect(fmu: PathLike) -> Inspection:
    """Describe an FMU or a system, without running any of its code."""
    opened, preset = open_fmu(fmu)
    declared, vehicle = opened.description, with_car_names(opened, {})[0]
    offered = {
        "Model Exchange": declared.modelExchange,
        "Co-Simulation": declared.coSimulation,
        "Scheduled Execution": declared.scheduledExecution,
    }
    interfaces = tuple(name for name, present in offered.items() if present)
    tool, obstacle = declared.generationTool or "an unnamed tool", opened.obstacle()
    members = opened.composition.members if opened.composition else ()
    if opened.composition:
        facts = _system(opened.composition)
    else:
        facts = [f"FMI {declared.fmiVersion} for {' and '.join(interfaces) or 'no interface'}, made by {tool}."]
        facts += [_contents(opened), *(() if obstacle else _running(opened))]

    def listed(causality: str) -> tuple[Variable, ...]:
        variables = (opened.variables[name] for name in opened.names(causality))
        return tuple(replace(variable, start=preset.get(variable.name, variable.start)) for variable in variables)

    return Inspection(
        name=opened.name,
        description=declared.description or "",
        tool=tool,
        fmi_version=declared.fmiVersion,
        interfaces=interfaces,
        platforms=("c-code",) * opened.has_sources + opened.platforms,
        obstacle=obstacle,
        is_vehicle=not Ports(vehicle).missing,
        summary=(*facts, *[f"It cannot run here: {obstacle}."] * bool(obstacle), _role(vehicle)),
        components={member.name: member.fmu.name for member in members},
        states=opened.states,
        event_indicators=sum(
            own.description.numberOfEventIndicators or 0 for own in [member.fmu for member in members] or [opened]
        ),
        inputs=listed("input"),
        outputs=listed("output"),
        parameters=listed("parameter"),
    )


def _system(system: Composition) -> list[str]:
    def counted(count: int, noun: str) -> str:
        return f"{count} {noun}{'s' * (count != 1)}"

    def listed(texts: list[str]) -> list[str]:
        return texts if len(texts) <= _LISTED else [*texts[:_LISTED], f"and {len(texts) - _LISTED} more"]

    alike: dict[Fmu, list[Member]] = {}
    for member in system.members:
        alike.setdefault(member.fmu, []).append(member)
    wires = [
        f"{system.name(wire.target)} = {f'{wire.scale:g} * ' * (wire.scale != 1)}{system.name(wire.source)}"
        + f" {'-' if wire.offset < 0 else '+'} {abs(wire.offset):g}" * bool(wire.offset)
        for wire in system.wires + system.ties
    ]
    facts = [
        f"It is a system of {counted(len(system.members), 'component')}, with {counted(len(wires), 'connection')}."
    ]
    for fmu, members in alike.items():
        names = ", ".join(listed([member.name or "The host" for member in members]))
        facts.append(f"{names} ({fmu.name}): FMI {fmu.version}. {' '.join(() if fmu.obstacle() else _running(fmu))}")
    facts += [f"In the components' own units, {'; '.join(listed(wires))}."] * bool(wires)
    loops = Schedule(system, system.wires).loops()
    return facts + [
        f"The solver solves an algebraic loop through {', '.join(map(system.name, loop))}." for loop in loops
    ]


def _contents(fmu: Fmu) -> str:
    def named(platform: str) -> str:
        # darwin has win in it.
        systems = [system for word, system in _SYSTEMS.items() if word in platform]
        return f"{systems[-1]} ({platform})" if systems else platform

    held = [f"a binary for {' and '.join(map(named, fmu.platforms))}" if fmu.platforms else "no binary"]
    held += ["its sources"] * fmu.has_sources
    counts = {"state": len(fmu.states), "event indicator": fmu.description.numberOfEventIndicators or 0}
    declared = " and ".join(f"{count} {noun}{'s' * (count != 1)}" for noun, count in counts.items())
    return f"It holds {', and '.join(held)}. It declares {declared}."


def _running(fmu: Fmu) -> list[str]:
    if not fmu.is_cosimulated:
        way = "with pycosim's solver"
    elif fmu.fixed_step:
        way = f"with its own solver, in steps of {fmu.fixed_step:g} s"
    else:
        way = "with its own solver, at a communication step that is halved until the results converge"
    notes = {
        "It is compiled on first use, which needs a C compiler.": fmu.binary not in fmu.files,
        "It needs the tool that made it, or its runtime, to be installed.": fmu.interface.needsExecutionTool,
        "It allows one instance a process, so a vector env starts a worker process for each.": (
            fmu.interface.canBeInstantiatedOnlyOncePerProcess
        ),
        "Its text and binary variables keep their start values, and are not listed.": any(
            variable.kind in ("String", "Binary") for variable in fmu.variables.values()
        ),
    }
    return [f"It runs here, {way}.", *_engine(fmu), *(note for note, applies in notes.items() if applies)]


def _engine(fmu: Fmu) -> list[str]:
    if fmu.is_cosimulated:
        return []
    try:
        translate(fmu)
    except Untranslatable as error:
        # OpenModelica makes up a name for the condition of a when.
        reason = re.sub(r"`\$whenCondition\d+ = ", "`when ", str(error))
        return [f"The solver calls its binary, which is the slower way, because {reason}."]
    return ["The solver compiles its equations, which is the faster way, if at first use they agree with its binary."]


def _role(fmu: Fmu) -> str:
    if not (missing := Ports(fmu).missing):
        return "It is a vehicle."
    if not fmu.lacks(("compression", "compressionVelocity"), ["force"]):
        return "It is a spring, for --spring."
    if set(COMMANDS) & set(fmu.names("output")) and set(REQUIRED_OUTPUTS) & set(fmu.names("input")):
        return "It is a controller, for --controller."
    if fmu.composition:
        return (
            f"To be a vehicle it lacks {', '.join(missing)}. An input that is connected does not count. Under "
            "[signals], give these names to its outputs and free inputs."
        )
    if len(missing) == len(REQUIRED_INPUTS + REQUIRED_OUTPUTS):
        return "It has none of a vehicle's signal names. A settings file can map its own to them."
    return f"To be a vehicle it lacks {', '.join(missing)}. A settings file can map its own names to these."

"""pycosim inspect"""

from dataclasses import dataclass, replace

from pycosim.files import PathLike
from pycosim.fmi.archive import Variable
from pycosim.vehicles.signals import missing_signals
from pycosim.vehicles.source import open_fmu


@dataclass(frozen=True)
class Inspection:
    name: str
    description: str
    tool: str
    fmi_version: str
    interfaces: tuple[str, ...]
    platforms: tuple[str, ...]
    obstacle: str | None  # What stops it from running here.
    is_vehicle: bool
    states: tuple[str, ...]
    event_indicators: int
    inputs: tuple[Variable, ...]
    outputs: tuple[Variable, ...]
    parameters: tuple[Variable, ...]


def inspect(fmu: PathLike) -> Inspection:
    """Describe an FMU, without running any of its code."""
    opened, preset = open_fmu(fmu)
    declared = opened.description
    interfaces = {"Model Exchange": declared.modelExchange, "Co-Simulation": declared.coSimulation}

    def listed(causality: str) -> tuple[Variable, ...]:
        variables = (opened.variables[name] for name in opened.names(causality))
        return tuple(replace(variable, start=preset.get(variable.name, variable.start)) for variable in variables)

    return Inspection(
        name=opened.name,
        description=declared.description or "",
        tool=declared.generationTool or "an unnamed tool",
        fmi_version=declared.fmiVersion,
        interfaces=tuple(name for name, present in interfaces.items() if present),
        platforms=opened.platforms,
        obstacle=opened.obstacle(),
        is_vehicle=not missing_signals(opened),
        states=opened.states,
        event_indicators=declared.numberOfEventIndicators or 0,
        inputs=listed("input"),
        outputs=listed("output"),
        parameters=listed("parameter"),
    )

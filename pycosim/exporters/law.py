"""What every export is written from: one graph, with named inputs, named outputs and a state."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pycosim.compiler.syntax import is_identifier
from pycosim.errors import InputError
from pycosim.networks.graph import Graph

# The Modelica classes declare these beside the ports.
_TAKEN = ("enable", "reset", "fault", "period", "useSwitches", "switches", "results", "elapsed", "evaluate", "time")


@dataclass(frozen=True)
class Port:
    signal: str
    unit: str
    description: str
    rest: float = 0.0  # An input's default, or what an output falls back to.
    is_measured: bool = True
    is_parameter: bool = False  # An input that stays as it is throughout a run.

    @property
    def name(self) -> str:
        """The signal's name, changed as little as C and Modelica demand."""
        name = re.sub(r"\W+", "_", self.signal, flags=re.ASCII).strip("_")
        return name if is_identifier(name) and name not in _TAKEN else f"signal_{name}"


@dataclass(frozen=True)
class Law:
    """With a period, [outputs, next state] = graph([inputs, state]), and the state starts at zero.

    With none, [outputs, derivative of the state, first state] = graph([inputs, state]), where the first state depends
    on the inputs alone.
    """

    description: str
    graph: Graph
    inputs: Sequence[Port]
    outputs: Sequence[Port]
    nominals: Sequence[float]  # The size of each state.
    period: float | None = None

    def __post_init__(self) -> None:
        named: dict[str, str] = {}
        for port in (*self.inputs, *self.outputs):
            if (other := named.setdefault(port.name, port.signal)) != port.signal:
                raise InputError(f"{other} and {port.signal} would both be exported as {port.name}. Rename one.")

    @property
    def states(self) -> int:
        return len(self.nominals)

    @property
    def rests(self) -> str:
        return ", ".join(f"{port.name} = {port.rest:g}" for port in self.outputs)

    @property
    def unmeasured(self) -> list[str]:
        """The inputs for which a production car has no sensor."""
        return [port.name for port in self.inputs if not port.is_measured]

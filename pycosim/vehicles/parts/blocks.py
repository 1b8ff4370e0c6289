"""A part in a car, as a block: its motion through the motion ratio, and its force beyond the static load."""

import contextlib
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from pycosim.equations.graph import Node, maximum, minimum
from pycosim.equations.networks import network_outputs
from pycosim.errors import InputError, SimulationError
from pycosim.fmi.archive import Fmu
from pycosim.solver.blocks import Block
from pycosim.systems.function_block import FunctionBlock
from pycosim.systems.nested_fmu import NestedFmu
from pycosim.vehicles.parts.curves import DamperCurves
from pycosim.vehicles.parts.fitted import INPUTS, OUTPUTS, Calibrated, FittedSpring, Surrogate
from pycosim.vehicles.parts.slots import COMMAND_NAMES, DAMPER, PORTS, Linkage, Slot
from pycosim.vehicles.parts.storage import check_part

_MIDDLE = 0.5  # The setting of a damper that nothing has commanded.


def mount(part: Any, slot: Slot) -> "MountedPart":
    """A callable gives the force beyond the static load. The rest give the total, and are inflated to carry the car."""
    is_damper = isinstance(part, DamperCurves) or (isinstance(part, FittedSpring) and part.command == DAMPER.command)
    if (is_damper and slot.kind != DAMPER) or (isinstance(part, Calibrated) and slot.kind == DAMPER):
        other = "damper" if is_damper else "spring"
        raise InputError(f"The {slot.name} that is given describes a {other}. Give it as the {other}.")
    if isinstance(part, DamperCurves):
        return _CurvesPart(part, slot)
    if isinstance(part, Surrogate):
        return _NetworkPart(part, slot)
    if isinstance(part, Calibrated):
        return _FmuPart(part.fmu, slot, part.details)
    return _FmuPart(part, slot) if isinstance(part, Fmu) else _FunctionPart(part, slot)


class MountedPart(Block):
    def __init__(self, slot: Slot, commands: Iterable[str], parameters: Iterable[str]) -> None:
        self._linkage = Linkage(slot, commands, parameters)
        self.reads, self.writes = self._linkage.reads, (slot.force,)

    def first_force(self, velocity: float) -> float:
        """What it adds to the static load at the start, if it is then being compressed at this velocity."""
        return 0.0

    def open(self, lanes: int) -> None:
        self._static = np.zeros(lanes)

    def _inflate(self, lanes: np.ndarray, signals: np.ndarray, start: float | None, force_at: Callable) -> None:
        """Find the pressure that carries the car by the secant method, if there is one to start from."""
        height = self._linkage.setup(signals)
        load = height.pop("load", None)
        if start is None:
            self._static[lanes] = force_at(height)
            return
        if load is None:
            raise InputError("the vehicle needs a parameter sprungWeight, the load that its spring must carry.")
        pressure = np.full(len(lanes), start)
        force, change = force_at(height | {"initialPressure": pressure}), 0.1 * pressure
        for _ in range(30):
            pressure, before = pressure + change, force
            self._static[lanes] = force = force_at(height | {"initialPressure": pressure})
            unsettled = np.abs(force - load) > 1e-9 * load
            if not unsettled.any():
                return
            if (force == before)[unsettled].any():
                break
            change = np.divide(change * (load - force), force - before, out=np.zeros(len(lanes)), where=unsettled)
        raise SimulationError(
            f"no initialPressure makes it carry {load[0]:.0f} N. Its force must rise with that pressure."
        )


class _FunctionPart(MountedPart):
    def __init__(self, function: Any, slot: Slot) -> None:
        commands = _commands_taken(function, slot)
        super().__init__(slot, commands, ())
        self._inner = FunctionBlock(function, [*PORTS, *commands], ["force"])
        self.name, self.nominals = self._inner.name, self._inner.nominals

    def first_force(self, velocity: float) -> float:
        lanes, ports, results = np.zeros(1, int), np.zeros((len(self._inner.reads), 1)), np.zeros((1 + self.size, 1))
        states = np.zeros((self.size, 1))
        # The solver reports a function that fails, by its name.
        with contextlib.suppress(Exception):
            self._inner.reset(lanes, ports, states)
            ports[PORTS.index("compressionVelocity")] = velocity
            self._inner.evaluate(lanes, np.zeros(1), ports, states, results)
        return float(results[0, 0])

    def reset(self, lanes: np.ndarray, signals: np.ndarray, states: np.ndarray) -> None:
        self._inner.reset(lanes, self._linkage.at_part(signals), states)

    def evaluate(
        self, lanes: np.ndarray, time: np.ndarray, signals: np.ndarray, states: np.ndarray, results: np.ndarray
    ) -> None:
        self._inner.evaluate(lanes, time, self._linkage.at_part(signals), states, results)
        results[0] *= self._linkage.ratio(signals)


def _commands_taken(function: Any, slot: Slot) -> list[str]:
    """By the names of its parameters after the motion. One that it needs under another name is the part's own."""
    try:
        parameters = inspect.signature(getattr(function, "forward", function)).parameters.values()
    except (TypeError, ValueError):
        return []
    positional = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    commands = []
    for parameter in positional[len(PORTS) + bool(np.size(getattr(function, "initial_state", ()))) :]:
        is_needed = parameter.default is parameter.empty
        command = COMMAND_NAMES.get(parameter.name) or (slot.kind.command if is_needed else "")
        if is_needed and (command in commands or not slot.has_command(command)):
            offered = [name for name in dict.fromkeys(COMMAND_NAMES.values()) if slot.has_command(name)]
            raise InputError(
                f"The {slot.name} takes '{parameter.name}', but after the compression and its velocity "
                f"{slot.vehicle.name} can give only: {', '.join(offered) or 'nothing'}. Give that argument a default."
            )
        if not slot.has_command(command):
            break
        commands.append(command)
    return commands


class _FmuPart(MountedPart):
    def __init__(self, fmu: Fmu, slot: Slot, values: Mapping[str, float] = {}) -> None:
        check_part(fmu, slot.kind)
        inputs, adjustable = fmu.names("input"), INPUTS[3:] if slot.kind.setup else ()
        commands = {name: kind for name, kind in COMMAND_NAMES.items() if name in inputs and slot.has_command(kind)}
        super().__init__(slot, commands.values(), slot.kind.setup)
        self._starts = {name: fmu.variables[name].start or 0.0 for name in adjustable if name in fmu.names("parameter")}
        self._fed = slice(0 if PORTS[0] in inputs else 1, None)
        self._inner = NestedFmu(fmu, (*PORTS, *commands)[self._fed], "force", {**values, **self._starts})
        self.name, self.nominals, self.cosimulated = self._inner.name, self._inner.nominals, self._inner.cosimulated

    def open(self, lanes: int) -> None:
        super().open(lanes)
        self._inner.engine = self.engine
        self._inner.open(lanes)
        self.listens, self.has_delay = self._inner.listens, self._inner.has_delay

    def close(self) -> None:
        self._inner.close()

    def reset(self, lanes: np.ndarray, signals: np.ndarray, states: np.ndarray) -> None:
        def force_at(parameters: Mapping[str, np.ndarray]) -> np.ndarray:
            for name in parameters.keys() & self._starts.keys():
                self._inner.batch.set(name, parameters[name], lanes)
            self._inner.reset(lanes, self._linkage.at_part(signals)[self._fed], states)
            return self._inner.batch.outputs[lanes, 0]

        self._inner.glances = self.glances
        start = self._starts["initialPressure"] or 1e5 if "initialPressure" in self._starts else None
        self._inflate(lanes, signals, start, force_at)

    def evaluate(
        self, lanes: np.ndarray, time: np.ndarray, signals: np.ndarray, states: np.ndarray, results: np.ndarray
    ) -> None:
        self._inner.evaluate(lanes, time, self._linkage.at_part(signals)[self._fed], states, results)
        results[0] -= self._static[lanes]
        results[0] *= self._linkage.ratio(signals)

    def has_event(self, lanes: np.ndarray) -> np.ndarray | bool:
        return self._inner.has_event(lanes)

    def handle_event(self, lanes: np.ndarray, states: np.ndarray) -> None:
        self._inner.handle_event(lanes, states)

    def accept(self, lanes: np.ndarray) -> tuple[np.ndarray | bool, np.ndarray | float]:
        return self._inner.accept(lanes)

    def complaint(self, lane: int) -> str:
        return self._inner.complaint(lane)


class _NetworkPart(MountedPart):
    """Its settings are the network's inputs after the motion, and then the force at rest."""

    has_equations, setting_count = True, len(INPUTS[2:]) + 1

    def __init__(self, surrogate: Surrogate, slot: Slot) -> None:
        super().__init__(slot, [surrogate.command] * ("valve" in surrogate.used), slot.kind.setup)
        self._is_inflated = surrogate.is_inflatable and bool(slot.kind.setup)
        self._surrogate, self.name, self.nominals = surrogate, surrogate.model, surrogate.nominals

    def equations(self, signals: Sequence[Node], states: Sequence[Node], settings: Sequence[Node]) -> list[Node]:
        linkage, (valve, *setup, static) = self._linkage, settings
        motion = [linkage.compression(signals, order) for order in range(2)]
        command = signals[linkage.row_of[linkage.commands[0]]] if linkage.commands else valve
        outputs = network_outputs(self._surrogate.graph, [*motion, command, *setup, *states])
        return [(outputs[0] - static) * linkage.ratio(signals), *outputs[len(OUTPUTS) :]]

    def reset(self, lanes: np.ndarray, signals: np.ndarray, states: np.ndarray) -> None:
        surrogate, ports = self._surrogate, self._linkage.at_part(signals)
        inputs = np.tile([surrogate.defaults.get(name, 0.0) for name in INPUTS], (len(lanes), 1))
        if surrogate.command == DAMPER.command:
            inputs[:, INPUTS.index("valve")] = _MIDDLE
        inputs[:, : len(ports)] = ports.T
        states[:] = surrogate.initial_states(inputs[:, INPUTS.index("valve")]).T

        def force_at(parameters: Mapping[str, np.ndarray]) -> np.ndarray:
            for name, value in parameters.items():
                inputs[:, INPUTS.index(name)] = value
            return surrogate.graph(np.hstack([inputs, states.T]))[:, 0]

        start = surrogate.defaults["initialPressure"] if self._is_inflated else None
        self._inflate(lanes, signals, start, force_at)
        self.settings[:, lanes] = *inputs.T[2:], self._static[lanes]


class _CurvesPart(MountedPart):
    """If it has a command and a lag, its state is the setting that acts."""

    has_equations = True

    def __init__(self, curves: DamperCurves, slot: Slot) -> None:
        if curves.setting is not None and slot.has_command(DAMPER.command):
            raise InputError(f"{slot.vehicle.name} commands its damper. Set damperCommand in place of the setting.")
        super().__init__(slot, [DAMPER.command] * (len(curves.forces) > 1), ["damperLag"] * (curves.lag is None))
        self._curves, self.name = curves, curves.name
        self.nominals = [1.0] * bool(self._linkage.commands and (curves.lag or "damperLag" in self._linkage.row_of))

    def equations(self, signals: Sequence[Node], states: Sequence[Node], settings: Sequence[Node]) -> list[Node]:
        curves, linkage = self._curves, self._linkage
        setting: Any = _MIDDLE if curves.setting is None else curves.setting
        if linkage.commands:
            setting = minimum(maximum(signals[linkage.row_of[DAMPER.command]], 0), 1)
        rates = [(setting - state) / (curves.lag or signals[linkage.row_of["damperLag"]]) for state in states]
        tension = curves.tension(-linkage.compression(signals, 1), states[0] if states else setting)
        return [-tension * linkage.ratio(signals), *rates]

    def reset(self, lanes: np.ndarray, signals: np.ndarray, states: np.ndarray) -> None:
        states[:] = _MIDDLE

"""A part in a car, as a block: its motion through the motion ratio, and its force beyond the static load."""

import contextlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from pycosim.errors import InputError, SimulationError
from pycosim.fmi.archive import Fmu
from pycosim.solver.blocks import Block
from pycosim.systems.fmu_block import FmuBlock
from pycosim.systems.function_block import FunctionBlock
from pycosim.vehicles.parts.fitted import INPUTS, OUTPUTS, Calibrated, Surrogate
from pycosim.vehicles.parts.kernel import LinkedNetwork, evaluate_network
from pycosim.vehicles.parts.slots import PORTS, Linkage, Slot
from pycosim.vehicles.parts.storage import check_part


def mount(part: Any, slot: Slot) -> "MountedPart":
    """A callable gives the force beyond the static load. The rest give the total, and are inflated to carry the car."""
    if isinstance(part, Surrogate):
        return _NetworkPart(part, slot)
    if isinstance(part, Calibrated):
        return _FmuPart(part.fmu, slot, part.details)
    return _FmuPart(part, slot) if isinstance(part, Fmu) else _FunctionPart(part, slot)


class MountedPart(Block):
    def __init__(self, slot: Slot, takes_command: bool, takes_setup: bool) -> None:
        self._linkage = Linkage(slot, takes_command, takes_setup)
        self.reads, self.writes = self._linkage.reads, (slot.force,)

    def force_at_rest(self) -> float:
        """What it adds to the static load before anything moves."""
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
        super().__init__(slot, takes_command=False, takes_setup=False)
        self._inner = FunctionBlock(function, PORTS, ["force"])
        self.name, self.nominals = self._inner.name, self._inner.nominals

    def force_at_rest(self) -> float:
        lanes, still, results = np.zeros(1, int), np.zeros((len(PORTS), 1)), np.zeros((1 + self.size, 1))
        states = np.zeros((self.size, 1))
        # The solver reports a function that fails, by its name.
        with contextlib.suppress(Exception):
            self._inner.reset(lanes, still, states)
            self._inner.evaluate(lanes, np.zeros(1), still, states, results)
        return float(results[0, 0])

    def reset(self, lanes: np.ndarray, signals: np.ndarray, states: np.ndarray) -> None:
        self._inner.reset(lanes, self._linkage.at_part(signals), states)

    def evaluate(
        self, lanes: np.ndarray, time: np.ndarray, signals: np.ndarray, states: np.ndarray, results: np.ndarray
    ) -> None:
        self._inner.evaluate(lanes, time, self._linkage.at_part(signals), states, results)
        results[0] *= self._linkage.ratio(signals)


class _FmuPart(MountedPart):
    engine = "auto"

    def __init__(self, fmu: Fmu, slot: Slot, values: Mapping[str, float] = {}) -> None:
        check_part(fmu, slot.kind.name)
        super().__init__(slot, takes_command=slot.kind.command in fmu.names("input"), takes_setup=True)
        self._starts = {name: fmu.variables[name].start or 0.0 for name in INPUTS[3:] if name in fmu.names("parameter")}
        wires = {name: name for name in self._linkage.ports}
        self._inner = FmuBlock(fmu, wires, {"force": "force"}, {**values, **self._starts})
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
            self._inner.reset(lanes, self._linkage.at_part(signals), states)
            return self._inner.batch.outputs[lanes, 0]

        self._inner.glances = self.glances
        start = self._starts["initialPressure"] or 1e5 if "initialPressure" in self._starts else None
        self._inflate(lanes, signals, start, force_at)

    def evaluate(
        self, lanes: np.ndarray, time: np.ndarray, signals: np.ndarray, states: np.ndarray, results: np.ndarray
    ) -> None:
        self._inner.evaluate(lanes, time, self._linkage.at_part(signals), states, results)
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
    is_compiled = True

    def __init__(self, surrogate: Surrogate, slot: Slot) -> None:
        super().__init__(slot, takes_command="valve" in surrogate.used, takes_setup=True)
        self._surrogate, self.name, self.nominals = surrogate, surrogate.model, surrogate.nominals

    def compile(
        self, lanes: np.ndarray, signals: np.ndarray, states: np.ndarray, results: np.ndarray
    ) -> tuple[int, int]:
        from pycosim.networks.program import evaluator

        self._settings = np.tile([self._surrogate.defaults[name] for name in INPUTS[2:]], (len(lanes), 1))
        program = self._surrogate.graph.program(len(INPUTS) + self.size)
        self._linked = LinkedNetwork(
            lanes,
            signals,
            states,
            results,
            rows=self._linkage.rows,
            settings=self._settings,
            static=self._static,
            evaluator=evaluator(),
            program=program.address,
            outputs=len(OUTPUTS) + self.size,
            room=program.size,
            scratch=np.zeros(program.size * len(lanes)),
        )
        return evaluate_network(), self._linked.address

    def reset(self, lanes: np.ndarray, signals: np.ndarray, states: np.ndarray) -> None:
        surrogate, ports = self._surrogate, self._linkage.at_part(signals)
        inputs = np.hstack([ports[:2].T, self._settings[lanes]])
        inputs[:, : len(ports)] = ports.T
        states[:] = surrogate.initial_states(inputs[:, INPUTS.index("valve")]).T

        def force_at(parameters: Mapping[str, np.ndarray]) -> np.ndarray:
            for name, value in parameters.items():
                inputs[:, INPUTS.index(name)] = value
            return surrogate.graph(np.hstack([inputs, states.T]))[:, 0]

        start = surrogate.defaults["initialPressure"] if surrogate.is_inflatable else None
        self._inflate(lanes, signals, start, force_at)
        self._settings[lanes] = inputs[:, 2:]

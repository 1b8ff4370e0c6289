"""A spring in a car: its motion through the motion ratio, and its force beyond the static load."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from pycosim.errors import InputError, SimulationError
from pycosim.fmi.archive import Fmu
from pycosim.solver.blocks import Block
from pycosim.systems.fmu_block import FmuBlock
from pycosim.systems.function_block import FunctionBlock
from pycosim.vehicles.parts.fitted import INPUTS, OUTPUTS, Calibrated, Surrogate
from pycosim.vehicles.parts.kernel import MOTION, LinkedNetwork, evaluate_network, to_spring
from pycosim.vehicles.parts.storage import PORTS, check_spring

_STEADY = ("motionRatio", "sprungWeight", "rideHeight")


def mount(spring: Any, vehicle: Fmu) -> Block:
    """A callable gives the force beyond the static load. The rest give the total, and are inflated to carry the car."""
    if missing := [name for name in ("springForce", "externalSpring") if name not in vehicle.variables]:
        raise InputError(f"{vehicle.name} cannot take another spring: it lacks {' and '.join(missing)}.")
    if isinstance(spring, Surrogate):
        return _NetworkSpring(spring, vehicle)
    if isinstance(spring, Calibrated):
        return _FmuSpring(spring.fmu, vehicle, spring.details)
    return _FmuSpring(spring, vehicle) if isinstance(spring, Fmu) else _FunctionSpring(spring, vehicle)


def _motion(vehicle: Fmu) -> Iterable[str]:
    """The states if the outputs are just these, since reading an output costs an evaluation of the model."""
    is_plain = all(vehicle.dependencies.get(name) == (state,) for name, state in MOTION.items())
    return MOTION.values() if is_plain else MOTION


class _Spring(Block):
    writes = ("springForce",)

    def __init__(self, vehicle: Fmu, takes_valve: bool, steady: Iterable[str]) -> None:
        self.ports = (*PORTS, "valve") if takes_valve and "valve" in vehicle.names("input") else PORTS
        self.reads = (*_motion(vehicle), *self.ports[2:], *(name for name in steady if name in vehicle.variables))
        self._ratio_row = self.reads.index("motionRatio") if "motionRatio" in self.reads else 0

    def open(self, lanes: int) -> None:
        self._static = np.zeros(lanes)

    def _at_spring(self, signals: np.ndarray) -> np.ndarray:
        ports = np.empty((len(self.ports), signals.shape[1]))
        to_spring(signals, self._ratio_row, ports)
        return ports

    def _at_wheel(self, force: np.ndarray, signals: np.ndarray) -> None:
        if self._ratio_row:
            force *= signals[self._ratio_row]

    def _inflate(self, lanes: np.ndarray, signals: np.ndarray, start: float | None, force_at: Callable) -> None:
        """Find the pressure that carries the car by the secant method, if there is one to start from."""
        car = dict(zip(self.reads, signals, strict=True))
        ratio = car.get("motionRatio", 1.0)
        height = {"height": ratio * car["rideHeight"]} if "rideHeight" in car else {}
        if start is None:
            self._static[lanes] = force_at(height)
            return
        if "sprungWeight" not in car:
            raise InputError("the vehicle needs a parameter sprungWeight, the load that its spring must carry.")
        load, pressure = car["sprungWeight"] / ratio, np.full(len(lanes), start)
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


class _FunctionSpring(_Spring):
    def __init__(self, function: Any, vehicle: Fmu) -> None:
        super().__init__(vehicle, False, ["motionRatio"])
        self._inner = FunctionBlock(function, PORTS, ["force"])
        self.name, self.nominals = self._inner.name, self._inner.nominals

    def reset(self, lanes: np.ndarray, signals: np.ndarray, states: np.ndarray) -> None:
        self._inner.reset(lanes, self._at_spring(signals), states)

    def evaluate(
        self, lanes: np.ndarray, time: np.ndarray, signals: np.ndarray, states: np.ndarray, results: np.ndarray
    ) -> None:
        self._inner.evaluate(lanes, time, self._at_spring(signals), states, results)
        self._at_wheel(results[0], signals)


class _FmuSpring(_Spring):
    def __init__(self, fmu: Fmu, vehicle: Fmu, values: Mapping[str, float] = {}) -> None:
        check_spring(fmu)
        super().__init__(vehicle, "valve" in fmu.names("input"), _STEADY)
        self._starts = {name: fmu.variables[name].start or 0.0 for name in INPUTS[3:] if name in fmu.names("parameter")}
        self._inner = FmuBlock(fmu, {name: name for name in self.ports}, {"force": "force"}, {**values, **self._starts})
        self.name, self.nominals, self.cosimulated = self._inner.name, self._inner.nominals, self._inner.cosimulated

    def open(self, lanes: int) -> None:
        super().open(lanes)
        self._inner.open(lanes)

    def close(self) -> None:
        self._inner.close()

    def reset(self, lanes: np.ndarray, signals: np.ndarray, states: np.ndarray) -> None:
        def force_at(parameters: Mapping[str, np.ndarray]) -> np.ndarray:
            for name in parameters.keys() & self._starts.keys():
                self._inner.batch.set(name, parameters[name], lanes)
            self._inner.reset(lanes, self._at_spring(signals), states)
            return self._inner.batch.outputs[lanes, 0]

        start = self._starts["initialPressure"] or 1e5 if "initialPressure" in self._starts else None
        self._inflate(lanes, signals, start, force_at)

    def evaluate(
        self, lanes: np.ndarray, time: np.ndarray, signals: np.ndarray, states: np.ndarray, results: np.ndarray
    ) -> None:
        self._inner.evaluate(lanes, time, self._at_spring(signals), states, results)
        results[0] -= self._static[lanes]
        self._at_wheel(results[0], signals)

    def has_event(self, lanes: np.ndarray) -> np.ndarray | bool:
        return self._inner.has_event(lanes)

    def handle_event(self, lanes: np.ndarray, states: np.ndarray) -> None:
        self._inner.handle_event(lanes, states)

    def complaint(self, lane: int) -> str:
        return self._inner.complaint(lane)


class _NetworkSpring(_Spring):
    """It is always a vehicle's only block, and so needs no `evaluate`."""

    is_compiled = True

    def __init__(self, surrogate: Surrogate, vehicle: Fmu) -> None:
        super().__init__(vehicle, "valve" in surrogate.used, _STEADY)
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
            ratio_row=self._ratio_row,
            has_valve=len(self.ports) > 2,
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
        surrogate, ports = self._surrogate, self._at_spring(signals)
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

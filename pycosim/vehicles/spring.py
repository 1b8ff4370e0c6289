"""A block in place of a vehicle's spring."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from pycosim.blocks.fmu import FmuBlock
from pycosim.blocks.function import FunctionBlock
from pycosim.errors import InputError, SimulationError
from pycosim.fmi.archive import Fmu
from pycosim.fmi.coupling import Block
from pycosim.vehicles.source import open_fmu

# Each output that gives the spring's motion, and the state that it equals in the library's cars.
_MOTION = {"bodyPosition": "body.s", "wheelPosition": "wheel.s", "bodyVelocity": "body.v", "wheelVelocity": "wheel.v"}
_PORTS = ("compression", "compressionVelocity")


def open_spring(spring: Any) -> Any:
    """What a name or a path stands for. Anything else is a spring already."""
    return open_fmu(spring)[0] if isinstance(spring, str | os.PathLike) else spring


def keep_spring(spring: Any, folder: Path) -> bool:
    """Save a spring beside its vehicle, and say whether it is of a kind that can be."""
    if isinstance(spring, Fmu):
        (folder / "spring.fmu").write_bytes(spring.content)
    return isinstance(spring, Fmu)


def kept_spring(folder: Path) -> Any:
    return Fmu.open(folder / "spring.fmu")


def check_spring(fmu: Fmu) -> None:
    if missing := fmu.lacks(_PORTS, ["force"]):
        raise InputError(f"{fmu.name} is not a spring: it lacks {', '.join(missing)}. See Suspension.FMUs.AirSpring.")


def _motion(vehicle: Fmu) -> Iterable[str]:
    """The states if the outputs are just these, since reading an output costs an evaluation of the model."""
    sources = {
        output.variable.name: [v.name for v in output.dependencies or ()] for output in vehicle.description.outputs
    }
    return _MOTION.values() if all(sources[name] == [state] for name, state in _MOTION.items()) else _MOTION


class SpringBlock(Block):
    """Gives a spring its compression through the motion ratio, and gives the vehicle its force beyond the static load.

    A callable returns that force. An FMU returns the total, and gets the initial pressure at which it carries the load.
    """

    writes = ("springForce",)

    def __init__(self, spring: Any, vehicle: Fmu) -> None:
        if missing := [name for name in ("springForce", "externalSpring") if name not in vehicle.variables]:
            raise InputError(f"{vehicle.name} cannot take another spring: it lacks {' and '.join(missing)}.")
        self._inner: Block
        self._ports: tuple[str, ...] = _PORTS
        steady = [name for name in ("motionRatio", "sprungWeight", "rideHeight") if name in vehicle.variables]
        if isinstance(spring, Fmu):
            check_spring(spring)
            if "valve" in spring.names("input") and "valve" in vehicle.names("input"):
                self._ports += ("valve",)
            tuned = [name for name in ("initialPressure", "height") if name in spring.names("parameter")]
            if "initialPressure" in tuned and "sprungWeight" not in steady:
                raise InputError(f"{vehicle.name} needs a parameter sprungWeight, the load that its spring must carry.")
            starts: dict[str, float] = {name: spring.variables[name].start or 0.0 for name in tuned}
            self._inner = FmuBlock(spring, {name: name for name in self._ports}, {"force": "force"}, starts)
        else:
            self._inner = FunctionBlock(spring, _PORTS, ["force"])
            steady = [name for name in steady if name == "motionRatio"]
        self.name, self.nominals = self._inner.name, self._inner.nominals
        self.reads = (*_motion(vehicle), *self._ports[2:], *steady)
        self._ratio_row = self.reads.index("motionRatio") if "motionRatio" in steady else None

    def open(self, lanes: int) -> None:
        self._inner.open(lanes)
        self._static = np.zeros(lanes)
        self._signals = np.zeros((len(self._ports), lanes))

    def close(self) -> None:
        self._inner.close()

    def reset(self, lanes: np.ndarray, signals: np.ndarray, states: np.ndarray) -> None:
        if isinstance(self._inner, FmuBlock):
            self._static[lanes] = self._inflate(self._inner, lanes, signals, states)
        else:
            self._inner.reset(lanes, self._at_spring(signals), states)

    def evaluate(
        self, lanes: np.ndarray, time: np.ndarray, signals: np.ndarray, states: np.ndarray, results: np.ndarray
    ) -> None:
        self._inner.evaluate(lanes, time, self._at_spring(signals), states, results)
        if isinstance(self._inner, FmuBlock):
            results[0] -= self._static[lanes]
        if self._ratio_row is not None:
            results[0] *= signals[self._ratio_row]

    def has_event(self, lanes: np.ndarray) -> np.ndarray | bool:
        return self._inner.has_event(lanes)

    def handle_event(self, lanes: np.ndarray, states: np.ndarray) -> None:
        self._inner.handle_event(lanes, states)

    def complaint(self, lane: int) -> str:
        return self._inner.complaint(lane)

    def _at_spring(self, signals: np.ndarray) -> np.ndarray:
        ports = self._signals[:, : signals.shape[1]]
        np.subtract(signals[1], signals[0], ports[0])
        np.subtract(signals[3], signals[2], ports[1])
        if self._ratio_row is not None:
            ports[:2] *= signals[self._ratio_row]
        if len(ports) > 2:
            ports[2] = signals[4]
        return ports

    def _inflate(self, spring: FmuBlock, lanes: np.ndarray, signals: np.ndarray, states: np.ndarray) -> np.ndarray:
        """Reset a spring FMU at the pressure that carries the car, found by the secant method. Give its force."""
        batch, car = spring.batch, dict(zip(self.reads, signals, strict=True))
        ratio = car.get("motionRatio", 1.0)

        def force_at(**parameters: np.ndarray) -> np.ndarray:
            for name, value in parameters.items():
                batch.set(name, value, lanes)
            spring.reset(lanes, self._at_spring(signals), states)
            return batch.outputs[lanes, 0]

        if "height" in batch.parameter_column and "rideHeight" in car:
            batch.set("height", ratio * car["rideHeight"], lanes)
        if "initialPressure" not in batch.parameter_column:
            return force_at()
        load = car["sprungWeight"] / ratio
        pressure = np.full(len(lanes), spring.fmu.variables["initialPressure"].start or 1e5)
        force, change = force_at(initialPressure=pressure), 0.1 * pressure
        for _ in range(20):
            pressure, before = pressure + change, force
            force = force_at(initialPressure=pressure)
            unsettled = np.abs(force - load) > 1e-9 * load
            if not unsettled.any():
                return force
            if (force == before)[unsettled].any():
                break
            change = np.divide(change * (load - force), force - before, out=np.zeros(len(lanes)), where=unsettled)
        raise SimulationError(
            f"no initialPressure makes it carry {load[0]:.0f} N. Its force must rise with that pressure."
        )

"""The ride on which a controller is checked. Its readings are the test vectors, and an SSP must repeat its figures."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from pycosim.control.controller import Controller
from pycosim.control.loop import close_loop
from pycosim.errors import SimulationError
from pycosim.exporters.law import Law
from pycosim.exporters.reference import LIMIT, Trajectory
from pycosim.metrics.trace import Trace
from pycosim.vehicles.on_road import RIDE, CarOnRoad
from pycosim.vehicles.vehicle import Vehicle

#: The periods that the test vectors cover.
ROWS = 300


class _Recorder:
    """Stands in for a controller, and notes what it reads."""

    def __init__(self, controller: Controller) -> None:
        self.period, self.signals, self.commands = controller.period, controller.signals, controller.commands
        self.memory_size, self._act = controller.memory_size, copy.copy(controller).act
        self.readings: list[np.ndarray] = []

    def act(self, readings: np.ndarray, memory: np.ndarray) -> np.ndarray:
        self.readings.append(readings[0].copy())
        return self._act(readings, memory)


@dataclass(frozen=True)
class CheckRide:
    vehicle: Vehicle
    heights: Callable[[np.ndarray], np.ndarray]  # Of the road, against time.
    trace: Trace
    readings: dict[str, np.ndarray]

    @classmethod
    def of(cls, setup: CarOnRoad, controller: Controller, seed: int) -> "CheckRide":
        """The noise of `setup` is for the design alone."""
        recorder = _Recorder(controller)
        (result,) = close_loop(replace(setup, noise={}), [recorder], [(seed, RIDE)], record=True)
        result.raise_failure()
        readings = dict(zip(controller.signals, np.array(recorder.readings).T, strict=True))
        return cls(setup.vehicle, setup.heights((seed, RIDE)), result.traces[0], readings)

    def trajectory(self, law: Law) -> Trajectory:
        """The first readings, replayed through torch. That must give the commands that the car really had."""
        inputs = np.column_stack([self.readings[port.signal][:ROWS] for port in law.inputs])
        trajectory = Trajectory.through_torch(law, self.trace.period, inputs)
        commands = np.column_stack([self.trace.signals[port.signal][:ROWS, -1] for port in law.outputs])
        if (error := trajectory.error(commands)) > LIMIT:
            raise SimulationError(
                f"Given the readings of a ride, torch departs from that ride's commands by {error:.1e}. The controller "
                "is too sensitive to rounding to be exported. Design or train it again."
            )
        return trajectory

"""A controller's ride in closed loop. Its readings are the test vectors, and an SSP must repeat its figures."""

from dataclasses import dataclass

import numpy as np

from pycosim.control.controller import Controller
from pycosim.curves import Curve
from pycosim.envs.rollout import RIDE, rollout
from pycosim.errors import SimulationError
from pycosim.exporters.law import Law
from pycosim.exporters.reference import LIMIT, Trajectory
from pycosim.fmi.batch import Batch
from pycosim.metrics.trace import Trace
from pycosim.roads import Road
from pycosim.tables.units import Quantity
from pycosim.vehicles.vehicle import Vehicle

#: The periods that the test vectors cover.
ROWS = 300


class _Recorder:
    """Stands in for a controller, and notes what it reads."""

    def __init__(self, controller: Controller) -> None:
        self.period, self.signals, self.commands = controller.period, controller.signals, controller.commands
        self.memory_size, self._act = controller.memory_size, controller.act
        self.readings: list[np.ndarray] = []

    def act(self, readings: np.ndarray, memory: np.ndarray) -> np.ndarray:
        self.readings.append(readings[0].copy())
        return self._act(readings, memory)


@dataclass(frozen=True)
class Loop:
    vehicle: Vehicle
    profile: Curve
    speed: float
    trace: Trace
    readings: dict[str, np.ndarray]

    @classmethod
    def ride(
        cls,
        vehicle: Vehicle,
        controller: Controller,
        road: Road,
        speed: float,
        steps: int,
        *,
        seed: int,
        force_limit: float,
        delay: Quantity,
    ) -> "Loop":
        """The ride that `pycosim ride` gives for the same seed."""
        recorder, profiles = _Recorder(controller), []

        def prepare(batch: Batch, lane: int, random: np.random.Generator) -> None:
            profiles.append(road.profile(random, speed, steps * controller.period))
            batch.drive(lane, "road", profiles[0], speed)

        (trace,) = rollout(vehicle, recorder, steps, prepare, [(seed, RIDE)], force_limit=force_limit, delay=delay)
        readings = dict(zip(controller.signals, np.array(recorder.readings).T, strict=True))
        return cls(vehicle, profiles[0], speed, trace, readings)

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

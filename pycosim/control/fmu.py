"""A controller that is an FMU, whose ports carry the vehicle's signal names."""

from pathlib import Path
from typing import Any

import numpy as np

from pycosim.errors import InputError, check_known, check_range
from pycosim.solver.batch import Batch
from pycosim.storage.formats import PathLike
from pycosim.systems.fmu_block import attached_blocks
from pycosim.vehicles.mapping import in_si
from pycosim.vehicles.ports import COMMANDS, look_ahead
from pycosim.vehicles.source import open_fmu
from pycosim.vehicles.vehicle import Vehicle

# An FMU's own clock gathers rounding errors. Running ours a hair ahead keeps each of its ticks in the right period.
_LEAD = 1 + 3e-11


def is_fmu(spec: PathLike) -> bool:
    return Path(spec).suffix.lower() in (".fmu", ".toml")


class FmuController:
    """Each period it gets the readings, runs for that period with them held, and then gives the commands."""

    memory_size = 1  # Whether the instance has been started.

    def __init__(self, source: PathLike, vehicle: Vehicle, period: float) -> None:
        opened, self._values = open_fmu(source)
        unfed = [name for name in opened.names("input") if name not in self._values]
        self.fmu = fmu = in_si(opened, unfed)
        self.commands = tuple(name for name in COMMANDS if name in fmu.names("output"))
        if not self.commands:
            raise InputError(
                f"{fmu.name} is not a controller: it has no output {' or '.join(COMMANDS)}. If it has another name "
                "for one, map it in a settings file."
            )
        # Switches such as enable keep their start values. A real input that stayed at its own would go unnoticed.
        self.signals = tuple(name for name in unfed if name in vehicle.signals or fmu.variables[name].kind == "Real")
        for name in self.signals:
            if not look_ahead(name):
                check_known(f"vehicle signal for an input of {fmu.name},", name, vehicle.signals)
        self.period = self._own_period() or period
        check_range(f"The period of {fmu.name}", self.period, 1e-6, 10, "s")
        self._batch: Batch | None = None

    def act(self, readings: np.ndarray, memory: np.ndarray) -> np.ndarray:
        if self._batch is None or self._batch.size != len(readings):
            self._batch = self._open(len(readings))
        batch = self._batch
        batch.inputs[:, self._read] = readings
        if not memory.all():
            batch.reset(memory[:, 0] == 0)
            memory[:] = 1
        if batch.advance():
            batch.raise_failure()
        return batch.outputs.take(self._written, axis=1)

    def _own_period(self) -> float | None:
        """Most tools write a default step into every FMU, so that alone does not make a period."""
        fmu = self.fmu
        if "period" in fmu.variables:
            return self._values.get("period") or fmu.variables["period"].start or fmu.suggested_step
        if not fmu.is_cosimulated:
            return None
        return fmu.fixed_step or (None if fmu.interface.canHandleVariableCommunicationStepSize else fmu.suggested_step)

    def _open(self, size: int) -> Batch:
        interval = self.period * (1 if self.fmu.is_cosimulated else _LEAD)
        ports: dict[str, Any] = {"inputs": self.signals, "outputs": self.commands, "values": self._values}
        batch = Batch(self.fmu, size, interval=interval, blocks=attached_blocks(self.fmu), **ports)
        self._read = np.array([batch.input_column[name] for name in self.signals], int)
        self._written = np.array([batch.column[name] for name in self.commands], int)
        return batch

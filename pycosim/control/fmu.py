"""A controller that is an FMU, whose ports carry the vehicle's signal names."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pycosim.errors import InputError, check_known, check_range
from pycosim.fmi.archive import Fmu
from pycosim.solver.batch import Batch
from pycosim.storage.formats import PathLike
from pycosim.tables.choices import Choice
from pycosim.vehicles.ports import COMMANDS, Ports, describe
from pycosim.vehicles.source import in_si, open_fmu

FMU_SUFFIXES = (".fmu", ".toml", ".ssp", ".ssd")
_KEPT_FILE = "prior.fmu"
# An FMU's own clock gathers rounding errors. Running ours a hair ahead keeps each of its ticks in the right period.
_LEAD = 1 + 3e-11

log = logging.getLogger(__name__)


def is_fmu(spec: PathLike) -> bool:
    return Path(spec).suffix.lower() in FMU_SUFFIXES


class FmuController:
    """Each period it gets the readings, runs for that period with them held, and then gives the commands."""

    memory_size = 1  # Whether the instance has been started.

    def __init__(self, fmu: Fmu, values: Mapping[str, float], signals: Sequence[str], period: float) -> None:
        self.fmu, self._values, self.signals = fmu, dict(values), tuple(signals)
        self.commands = tuple(name for name in fmu.names("output") if describe(name).role == "command")
        if not self.commands:
            raise InputError(
                f"{fmu.name} is not a controller: it has no output {' or '.join(COMMANDS)}. If it has another name "
                "for one, map it in a settings file."
            )
        self.period = self._own_period() or period
        check_range(f"The period of {fmu.name}", self.period, 1e-6, 10, "s")
        self._batch: Batch | None = None

    @classmethod
    def open(cls, choice: Choice, ports: Ports, period: float) -> "FmuController":
        """An FMU or its settings file. Options, as in `Law.fmu:k=30`, set its parameters and constant inputs."""
        if choice.values:
            raise InputError(f"Write each option of {choice.file} as NAME=VALUE, and '{choice.values[0]}' is not.")
        fmu, values = open_fmu(choice.file or "")
        values |= fmu.checked(choice.options)
        unfed = [name for name in fmu.names("input") if name not in values]
        # Switches such as enable keep their start values. A real input that stayed at its own would be a mistake.
        known = [*ports.signals, *(describe(name).kind for name in ports.signals)]
        switches = [name for name in unfed if name not in known and fmu.variables[name].kind != "Real"]
        controller = cls(in_si(fmu, unfed), values, [name for name in unfed if name not in switches], period)
        for name in controller.signals:
            if not describe(name).ahead:
                check_known(f"vehicle signal for an input of {fmu.name},", name, known)
        for name in switches:
            start = f"{name}={fmu.variables[name].start or 0:g}"
            log.warning("Nothing drives an input of %s, which stays at %s. Set it as an option.", fmu.name, start)
        return controller

    def save(self, folder: Path) -> dict[str, Any]:
        """Keep the FMU in a run's folder, and give what else `load` needs."""
        (folder / _KEPT_FILE).write_bytes(self.fmu.content)
        return {"values": self._values, "signals": self.signals, "period": self.period}

    @classmethod
    def load(cls, folder: Path, stored: Mapping[str, Any]) -> "FmuController":
        return cls(Fmu.open(folder / _KEPT_FILE), stored["values"], stored["signals"], stored["period"])

    def __copy__(self) -> "FmuController":
        return FmuController(self.fmu, self._values, self.signals, self.period)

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
        batch = Batch(self.fmu, size, interval=interval, **ports)
        self._read = np.array([batch.input_column[name] for name in self.signals], int)
        self._written = np.array([batch.column[name] for name in self.commands], int)
        return batch

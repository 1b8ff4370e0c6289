"""A block that is another FMU."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from pycosim.errors import InputError, check_known
from pycosim.errors.arguments import checked
from pycosim.fmi.archive import Fmu
from pycosim.fmi.variables import Alias, declared_conversion, signed
from pycosim.solver.batch import Batch
from pycosim.solver.blocks import Block
from pycosim.storage.formats import PathLike
from pycosim.tables.units import Quantity


@checked
class FmuBlock(Block):
    """With Model Exchange, its states and events join the host's. With only Co-Simulation, it steps beside the host.

    `inputs` maps each of its inputs to the host variable that feeds it. `outputs` maps each of its outputs to the host
    input that it feeds. A minus before the host's name turns the sign, and declared units are converted.
    """

    batch: Batch

    def __init__(
        self,
        fmu: Fmu | PathLike,
        inputs: Mapping[str, str],
        outputs: Mapping[str, str],
        parameters: Mapping[str, Any] = {},
        communication_step: Quantity | None = None,
    ) -> None:
        opened, self._parameters = (fmu if isinstance(fmu, Fmu) else Fmu.open(fmu)).with_values(parameters)
        self.fmu = self._given = opened.adapted(step=communication_step)
        if self.fmu.attachments:
            raise InputError(f"{self.fmu.name} is a block, so it can have none of its own. Give them to the host.")
        for name in inputs:
            check_known(f"input of {self.fmu.name},", name, self.fmu.names("input"))
        for name in outputs:
            check_known(f"variable of {self.fmu.name},", name, self.fmu.variables)
        self.name = self.fmu.name
        self.nominals, self.cosimulated = ((), [self.fmu]) if self.fmu.is_cosimulated else (self.fmu.nominals, [])
        self.reads, self.writes = (tuple(signed(name)[1] for name in wires.values()) for wires in (inputs, outputs))
        self._inputs, self._outputs = dict(inputs), dict(outputs)

    def attach(self, host: Fmu) -> None:
        aliases = {}
        for port, wire in (self._inputs | self._outputs).items():
            sign, name = signed(wire)
            own, wanted = self._given.variables[port].unit, host.variables[name].unit
            if not (found := declared_conversion(own, wanted)):
                raise InputError(f"{port} of {self.name} is in {own}, but {name} is in {wanted}. Check the wiring.")
            if (sign, *found) != (1, 1, 0):
                aliases[port] = Alias(port, wanted, sign * found[0], sign * found[1])
        self.fmu = self._given.adapted(aliases)

    def open(self, lanes: int) -> None:
        self.batch = batch = Batch(
            self.fmu,
            lanes,
            start=self.start,
            interval=1.0,
            inputs=self._inputs,
            outputs=self._outputs,
            values=self._parameters,
            threads=1,
            engine=self.engine,
        )
        batch.communication_step = self.fmu.fixed_step or math.inf
        self.listens, self.has_delay = batch.listens, batch.has_delay
        self._fed = [batch.input_column[name] for name in self._inputs]
        self._taken = [batch.column[name] for name in self._outputs]

    def close(self) -> None:
        self.batch.close()

    def reset(self, lanes: np.ndarray, signals: np.ndarray, states: np.ndarray) -> None:
        self.batch.inputs[lanes[:, None], self._fed] = signals.T
        self.batch.glances = self.glances
        self.batch.reset(lanes)
        self.batch.raise_failure(lanes)
        states[:] = self.batch.states[lanes].T

    def evaluate(
        self, lanes: np.ndarray, time: np.ndarray, signals: np.ndarray, states: np.ndarray, results: np.ndarray
    ) -> None:
        self.batch.inputs[lanes[:, None], self._fed] = signals.T
        derivatives, outputs = self.batch.probe(lanes, time, states.T)
        results[: len(self._taken)] = outputs[:, self._taken].T
        results[len(self._taken) :] = derivatives.T

    def has_event(self, lanes: np.ndarray) -> np.ndarray | bool:
        return not self.cosimulated and self.batch.has_event(lanes)

    def handle_event(self, lanes: np.ndarray, states: np.ndarray) -> None:
        if not self.cosimulated:
            states[:] = self.batch.handle_event(lanes).T

    def accept(self, lanes: np.ndarray) -> tuple[np.ndarray | bool, np.ndarray | float]:
        return self.batch.accept(lanes) if self.listens else super().accept(lanes)

    def complaint(self, lane: int) -> str:
        return self.batch.last_error(lane)


def attached_blocks(fmu: Fmu) -> list[Block]:
    """Those that its settings file has given it."""
    return [FmuBlock(**vars(attachment)) for attachment in fmu.attachments]

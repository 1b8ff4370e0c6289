"""An FMU inside a block, whose Python code stands between it and the host."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from pycosim.errors import InputError
from pycosim.fmi.archive import Fmu
from pycosim.solver.batch import Batch
from pycosim.solver.blocks import Block


class NestedFmu(Block):
    """With Model Exchange, its states and events join the host's. With only Co-Simulation, it steps beside the host.

    It reads its own `inputs`, and writes its own `output`. Unlike a member of a system, it can be started again and
    again within one reset, as the search for a spring's pressure needs.
    """

    batch: Batch

    def __init__(self, fmu: Fmu, inputs: Sequence[str], output: str, values: Mapping[str, float]) -> None:
        if fmu.composition and any(leaf.is_cosimulated for leaf in fmu.leaves):
            raise InputError(
                f"{fmu.name} is a system with Co-Simulation in it, so it cannot be a part of a car. Make the car a "
                "component of that system, or export its FMUs with Model Exchange."
            )
        self._fmu, self._values = fmu, fmu.checked(values)
        self.name, self.reads, self.writes = fmu.name, tuple(inputs), (output,)
        self.nominals, self.cosimulated = ((), [fmu]) if fmu.is_cosimulated else (fmu.nominals, [])

    def open(self, lanes: int) -> None:
        self.batch = batch = Batch(
            self._fmu,
            lanes,
            start=self.start,
            interval=1.0,
            inputs=self.reads,
            outputs=self.writes,
            values=self._values,
            threads=1,
            engine=self.engine,
        )
        batch.communication_step = self._fmu.fixed_step or math.inf
        self.listens, self.has_delay = batch.listens, batch.has_delay
        self._fed = [batch.input_column[name] for name in self.reads]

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
        results[:1], results[1:] = outputs.T, derivatives.T

    def has_event(self, lanes: np.ndarray) -> np.ndarray | bool:
        return not self.cosimulated and self.batch.has_event(lanes)

    def handle_event(self, lanes: np.ndarray, states: np.ndarray) -> None:
        if not self.cosimulated:
            states[:] = self.batch.handle_event(lanes).T

    def accept(self, lanes: np.ndarray) -> tuple[np.ndarray | bool, np.ndarray | float]:
        return self.batch.accept(lanes) if self.listens else super().accept(lanes)

    def complaint(self, lane: int) -> str:
        return self.batch.last_error(lane)

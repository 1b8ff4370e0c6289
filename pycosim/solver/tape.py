"""Gradients of a batch's advances, along the steps that the solver accepted."""

from dataclasses import dataclass

import numpy as np

from pycosim.equations.native import NativeFunction
from pycosim.errors import InputError, SimulationError
from pycosim.numerics.jit.lanes import WIDTH
from pycosim.solver.adjoint import step_adjoint
from pycosim.solver.batch import Batch
from pycosim.solver.engines.choice import disagreement
from pycosim.solver.engines.equations import EquationEngine
from pycosim.solver.kernels.tape import STATES, TapeMemory, go_back, serve_tape
from pycosim.solver.workspace import LAST

MAX_STEPS = 2000  # Of a tile, in one advance. Memory that is never reached costs nothing.


@dataclass(frozen=True)
class Recording:
    """One advance. It holds all that its gradients need, so the batch may move on."""

    function: NativeFunction
    entries: np.ndarray
    ends: np.ndarray  # Where each tile's entries start, and where the last tile's end.
    constants: np.ndarray
    inputs: int

    def backward(self, by_state: np.ndarray, by_sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From a gradient in the final states and in the samples, that in the first states and in the held inputs.

        All have a row for each lane. The samples are followed by the tapped outputs.
        """
        lanes, size = by_state.shape
        adjoints = np.zeros((lanes, size + self.inputs))
        adjoints[:, :size] = by_state
        scratch = np.zeros((2 * adjoints.shape[1] + by_sample.shape[2], WIDTH))
        by_sample = np.ascontiguousarray(by_sample, float)
        go_back(self.function.address, self.entries, self.ends, self.constants, by_sample, adjoints, scratch)
        return adjoints[:, :size], adjoints[:, size:]


class Tape:
    """Makes a batch record its steps, which are then all explicit."""

    def __init__(self, batch: Batch) -> None:
        self.batch, engine = batch, batch.engine
        if not isinstance(engine, EquationEngine):
            reason = "it is a system of several FMUs" if batch.fmu.composition else disagreement(batch.fmu)
            reason = reason or "it was told to run on its binary, or in other processes"
            raise InputError(
                f"{batch.fmu.name} has no gradients, because {reason}. They need an FMU that pycosim has built from "
                "Modelica, and that runs on its equations."
            )
        w, e = engine.workspace, engine.expressions
        if len(e.states) != len(w.states) or e.written:
            raise InputError(
                f"{batch.fmu.name} has no gradients, because a Python function or an FMU is wired to it. Write "
                "that part in Modelica, or fit a surrogate of it."
            )
        driven = w.drive_columns[w.drive_columns >= 0]
        self._function, self._constants = step_adjoint(e, tuple(driven.tolist())), engine.constants
        tiles, fields = (
            len(w.time) // WIDTH,
            STATES + len(w.states) + 2 * w.switches + len(w.inputs) + LAST * len(driven),
        )
        self._entries = np.zeros((tiles, MAX_STEPS, fields, WIDTH))
        self._memory = TapeMemory(
            self._entries.reshape(-1, fields, WIDTH), MAX_STEPS, np.zeros(tiles, np.int64), driven
        )
        batch.record_steps(serve_tape(), self._memory)

    def recording(self) -> Recording:
        """Of the last advance."""
        counts = self._memory.counts
        if (most := counts.max()) > MAX_STEPS:
            raise SimulationError(
                f"{self.batch.fmu.name} took {most:,} steps in one period, and gradients allow {MAX_STEPS:,}. Shorten "
                "the period, or soften its stiffest part."
            )
        entries = self._entries[:, :most][np.arange(most) < counts[:, None]]
        constants = self._constants.reshape(len(self._constants), len(counts), WIDTH).swapaxes(0, 1).copy()
        ends = np.zeros(len(counts) + 1, np.int64)
        counts.cumsum(out=ends[1:])
        return Recording(self._function, entries, ends, constants, self.batch.inputs.shape[1])

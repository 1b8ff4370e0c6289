"""The compiled ends of an env step: actions to commands before the solver, and observations after it."""

from typing import Annotated

import numpy as np

from pycosim.control.actions import to_command
from pycosim.control.scored_batch import Flags
from pycosim.numerics.jit import Indices, Matrix, Struct, Vector, inlined, kernel


class AgentPorts(Struct):
    running: Flags
    actions: Matrix
    centres: Matrix  # By env and action, with the prior's command included.
    spans: Vector
    lows: Vector
    highs: Vector
    action_columns: Indices
    inputs: Matrix

    readings: Matrix
    observed_columns: Indices
    scales: Vector
    observations: Annotated[np.ndarray, np.float32, 2]


_ports, _to_command = AgentPorts.at, inlined(to_command)


@kernel
def command(address: int) -> bool:
    """Turn the running envs' actions into inputs, unless one is not finite."""
    s = _ports(address)
    for i in range(len(s.actions)):
        for j in range(len(s.spans) if s.running[i] else 0):
            if not np.isfinite(s.actions[i, j]):
                return False
            value = _to_command(s.actions[i, j], s.centres[i, j], s.spans[j], s.lows[j], s.highs[j])
            s.inputs[i, s.action_columns[j]] = value
    return True


@kernel
def observe(address: int) -> None:
    s = _ports(address)
    for i in range(len(s.observations)):
        for j in range(len(s.scales)):
            s.observations[i, j] = s.readings[i, s.observed_columns[j]] / s.scales[j]

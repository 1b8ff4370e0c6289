"""The compiled ends of an env step: actions to commands before the solver, and observations after it."""

from typing import Annotated, Any

import numpy as np

from pycosim.control.actions import to_command
from pycosim.control.scored_batch import Flags
from pycosim.numerics.jit import Indices, Matrix, Struct, Vector, c_function, call, inlined, kernel


class AgentPorts(Struct):
    running: Flags
    actions: Matrix
    centres: Matrix  # By env and action, with the prior's command included.
    spans: Vector
    lows: Vector
    highs: Vector
    action_columns: Indices
    inputs: Matrix
    direct_call: Indices

    readings: Matrix
    observed_columns: Indices
    inverse_scales: Vector
    observations: Annotated[np.ndarray, np.float32, 2]


_ports, _to_command = AgentPorts.at, inlined(to_command)


@kernel
def command(address: int, advances: bool) -> int:
    """Turn the running envs' actions into inputs, and perhaps advance the batch. Give -1 if an action is not finite."""
    s = _ports(address)
    for j in range(len(s.spans)):
        column, span, low, high = s.action_columns[j], s.spans[j], s.lows[j], s.highs[j]
        for i in range(len(s.actions)):
            if s.running[i]:
                if not np.isfinite(s.actions[i, j]):
                    return -1
                s.inputs[i, column] = _to_command(s.actions[i, j], s.centres[i, j], span, low, high)
    direct = s.direct_call
    return call(direct[0], (direct[1], direct[2], direct[3], direct[4], direct[5])) if advances else 0


@kernel
def step_alone(address: int, action: np.ndarray) -> int:
    """`command` for a single env that may advance directly. NumPy would take longer to copy the action."""
    for j in range(len(action)):
        _ports(address).actions[0, j] = action[j]
    return command(address, True)


@inlined
def _scale(s: Any, first: int, last: int) -> None:
    for j in range(len(s.inverse_scales)):
        column, factor = s.observed_columns[j], s.inverse_scales[j]
        for i in range(first, last):
            s.observations[np.uint64(i), j] = s.readings[np.uint64(i), column] * factor


@c_function
def observe(address: int, first: int, last: int) -> int:
    _scale(_ports(address), first, last)
    return 0


@kernel
def observe_starts(address: int, lanes: Indices) -> None:
    for i in lanes:
        _scale(_ports(address), i, i + 1)

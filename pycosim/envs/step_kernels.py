"""The compiled halves of an env step: actions to commands before the solver, and results after it."""

from typing import Annotated

import numpy as np

from pycosim.numerics.jit import Indices, Matrix, Stack, Struct, Vector, kernel

Flags = Annotated[np.ndarray, np.bool_, 1]


class Scoreboard(Struct):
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

    samples: Stack
    quadrature: Vector
    cost_columns: Indices
    cost_weights: Vector
    rewards: Vector

    steps: Indices
    step_limit: int
    truncated: Flags
    worst: Vector  # The lowest reward of each episode so far.


_scoreboard = Scoreboard.at


@kernel
def command(address: int) -> bool:
    """Turn the actions into inputs, unless one is not finite."""
    s = _scoreboard(address)
    for i in range(len(s.actions)):
        for j in range(len(s.spans)):
            if not np.isfinite(s.actions[i, j]):
                return False
            value = s.centres[i, j] + s.spans[j] * min(1.0, max(-1.0, s.actions[i, j]))
            s.inputs[i, s.action_columns[j]] = min(s.highs[j], max(s.lows[j], value))
    return True


@kernel
def score(address: int, stepped: bool) -> bool:
    """Write the observations. After a step, add the quadratic reward, and say whether any episode is out of time."""
    s, any_truncated = _scoreboard(address), False
    for i in range(len(s.rewards)):
        for j in range(len(s.scales)):
            s.observations[i, j] = s.readings[i, s.observed_columns[j]] / s.scales[j]
        if stepped:
            if len(s.cost_weights):
                cost = 0.0
                for k in range(len(s.quadrature)):
                    for j in range(len(s.cost_weights)):
                        cost += s.quadrature[k] * s.cost_weights[j] * s.samples[i, k, s.cost_columns[j]] ** 2
                s.rewards[i] = -cost
            s.worst[i] = min(s.worst[i], s.rewards[i])
            s.steps[i] += 1
            s.truncated[i] = s.steps[i] >= s.step_limit
            any_truncated |= s.truncated[i]
    return any_truncated

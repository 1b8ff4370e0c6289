"""Follow a network's states along given inputs.

Each state obeys de/dt = drive - rate e, and the network's last outputs are the derivatives and then the rates. A step
solves that exactly, with both taken at its middle. That is of second order, and stable at any step.
"""

import numpy as np

from pycosim.networks.graph import Graph
from pycosim.networks.program import Program, lanes_for, prepare, run
from pycosim.numerics.jit import Indices, Matrix, Vector, inlined, kernel
from pycosim.numerics.jit.lanes import WIDTH

_program = Program.at


def follow(network: Graph, middles: Matrix, steps: Vector, lengths: Indices, initial: Matrix) -> Matrix:
    """The states after each step. Runs of these lengths lie end to end, and `middles` has each step's inputs."""
    program = network.program(middles.shape[1] + initial.shape[1])
    order = np.argsort(-lengths)
    states, scratch = np.empty((len(steps), initial.shape[1])), program.scratch()
    for group in np.split(order, range(WIDTH, len(order), WIDTH)):
        starts, now = (np.cumsum(lengths) - lengths)[group], initial[group]
        _follow(program.address, middles, steps, starts, lengths[group], now, 0 * now, 0 * now, scratch, states)
    return states


@kernel
def _follow(
    address: int,
    middles: Matrix,
    steps: Vector,
    starts: Indices,
    lengths: Indices,
    now: Matrix,
    drives: Matrix,
    rates: Matrix,
    memory: Vector,
    states: Matrix,
) -> None:
    """The runs come longest first, and go through the network side by side."""
    program, given, size, count = _program(address), middles.shape[1], now.shape[1], len(lengths)
    scratch = memory[prepare(program, memory) :]
    for n in range(lengths[0]):
        while lengths[count - 1] <= n:
            count -= 1
        lanes = lanes_for(count)
        guesses, answers = scratch[given * lanes :], scratch[(program.size - 2 * size) * lanes :]
        for k in range(count):
            row = starts[k] + n
            for j in range(given):
                scratch[j * lanes + k] = middles[row, j]
            for j in range(size):
                half = steps[row] / 2
                guesses[j * lanes + k] = (now[k, j] + half * drives[k, j]) / (1 + half * rates[k, j])
        run(program, scratch, lanes)
        for k in range(count):
            row = starts[k] + n
            for j in range(size):
                rate = rates[k, j] = answers[(size + j) * lanes + k]
                drive = drives[k, j] = answers[j * lanes + k] + rate * guesses[j * lanes + k]
                now[k, j] += steps[row] * _share(rate * steps[row]) * (drive - rate * now[k, j])
                states[row, j] = now[k, j]


@inlined
def _share(z: float) -> float:
    """(1 - exp(-z)) / z, with a series for exp(z) that keeps both limits."""
    series = 1 + z * (1 / 2 + z * (1 / 6 + z * (1 / 24 + z * (1 / 120 + z / 720))))
    return series / (1 + z * series)

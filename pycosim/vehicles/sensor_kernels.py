"""The sensors' work in each period. A channel is one signal that is read."""

import math
from typing import Annotated, Any

import numpy as np

from pycosim.numerics.jit import Indices, Matrix, Stack, Struct, Vector, c_function, inlined, kernel

#: The periods of the road ahead that a lane prepares at once.
CHUNK = 128
#: Where a channel's value comes from: the period's end, the solver's tap, or a weighted sum of the samples.
AT_END, AT_TAP, FROM_SAMPLES = range(3)


class SensorState(Struct):
    outputs: Matrix
    tapped: Matrix
    samples: Stack
    steps: Indices
    readings: Matrix  # The batch's signals come first, and then the leads.

    # By channel, for the batch's signals.
    columns: Indices
    sources: Indices
    waits: Indices
    weights: Stack  # For the value that is read and for the filter's next state: on the samples, and then on its state.
    filtered: Matrix  # By channel and lane.
    queue: Stack  # By channel, slot and lane. The number of slots is a power of two.

    # By lead.
    roads: Indices
    places: Annotated[np.ndarray, np.int64, 3]  # In `heights`, by period: of the road under the wheel, and ahead.
    heights: Stack  # By lane and road, at the times that the next periods need.

    noisy: Indices  # In the order of their draws.
    levels: Vector
    streams: Annotated[np.ndarray, np.uint64, 1]
    biased: Indices
    biases: Matrix  # By entry of `biased`, and lane.
    rounded: Indices
    quanta: Vector


_state = SensorState.at


@kernel
def start(address: int, lanes: Indices) -> None:
    """Fill the sensors as if their signals had always had the values that they have now."""
    s = _state(address)
    for i in lanes:
        for j in range(len(s.columns)):
            s.readings[i, j] = s.filtered[j, i] = value = s.outputs[i, s.columns[j]]
            for slot in range(s.queue.shape[1]):
                s.queue[j, slot, i] = value
        _complete(s, i, i + 1)


@c_function
def update(address: int, first: int, last: int) -> int:
    s = _state(address)
    last_slot, count = s.queue.shape[1] - 1, s.samples.shape[1]
    for i in range(first, last):
        s.steps[i] += 1
    for j in range(len(s.columns)):
        column, wait, source = s.columns[j], s.waits[j], s.sources[j]
        for i in range(first, last):
            if source == FROM_SAMPLES:
                value, state = s.weights[j, 0, count] * s.filtered[j, i], s.weights[j, 1, count] * s.filtered[j, i]
                for k in range(count):
                    value += s.weights[j, 0, k] * s.samples[i, k, column]
                    state += s.weights[j, 1, k] * s.samples[i, k, column]
                s.filtered[j, i] = state
            else:
                value = s.tapped[i, column] if source == AT_TAP else s.outputs[i, column]
            s.queue[j, s.steps[i] & last_slot, i] = value
            s.readings[i, j] = s.queue[j, (s.steps[i] - wait) & last_slot, i]
    _complete(s, first, last)
    return 0


@inlined
def _complete(s: Any, first: int, last: int) -> None:
    """Add the road ahead, the biases and the noise, and round."""
    for j in range(len(s.roads)):
        for i in range(first, last):
            places, heights = s.places[j, s.steps[i] % CHUNK], s.heights[i, s.roads[j]]
            s.readings[i, len(s.columns) + j] = heights[places[1]] - heights[places[0]]
    for j in range(len(s.biased)):
        for i in range(first, last):
            s.readings[i, s.biased[j]] += s.biases[j, i]
    for j in range(0, len(s.noisy), 2):
        for i in range(first, last):
            one, other = _normal_pair(s, i)
            s.readings[i, s.noisy[j]] += s.levels[j] * one
            if j + 1 < len(s.noisy):
                s.readings[i, s.noisy[j + 1]] += s.levels[j + 1] * other
    for j in range(len(s.rounded)):
        for i in range(first, last):
            s.readings[i, s.rounded[j]] = s.quanta[j] * np.rint(s.readings[i, s.rounded[j]] / s.quanta[j])


@inlined
def _random_word(s: Any, i: int) -> np.uint64:
    """SplitMix64. A lane's stream depends on its seed alone."""
    s.streams[i] += np.uint64(0x9E3779B97F4A7C15)
    z = s.streams[i]
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@inlined
def _normal_pair(s: Any, i: int) -> tuple[float, float]:
    """By the polar method."""
    while True:
        word = _random_word(s, i)
        x = (np.int64(word >> np.uint64(32)) + 0.5) / 2**31 - 1
        y = (np.int64(word & np.uint64(0xFFFFFFFF)) + 0.5) / 2**31 - 1
        square = x * x + y * y
        if square < 1:
            factor = math.sqrt(-2 * math.log(square) / square)
            return x * factor, y * factor

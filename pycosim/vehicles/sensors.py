"""What a controller is told: the outputs of a batch and the road ahead, late and with noise."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Annotated, Any

import numpy as np

from pycosim.errors import check_known, check_range
from pycosim.numerics.jit import Indices, Matrix, Stack, Struct, Vector, inlined, kernel
from pycosim.solver.batch import Batch
from pycosim.tables.units import Quantity, quantity
from pycosim.vehicles.ports import at_corner, describe

_CHUNK = 128  # Periods of the road ahead that a lane prepares at once.


def checked_delay(delay: Quantity, period: float) -> float:
    seconds = quantity("delay", delay, "s")
    check_range("delay", seconds, 0, 1000 * period, "s")
    return seconds


def noise_levels(noise: Mapping[str, Quantity], kind: str, units: Mapping[str, str]) -> dict[str, float]:
    """Standard deviations in SI. `units` names all that can be noisy."""
    levels = {}
    for name, level in noise.items():
        check_known(kind, name, units)
        levels[name] = quantity(f"The noise on {name}", level, units[name], is_difference=True)
        check_range(f"The noise on {name}", levels[name], 0)
    return levels


def split_delay(delay: float, period: float) -> tuple[int, float | None]:
    """The whole periods that readings wait, and the time into a period at which they are taken, unless at its end."""
    whole = math.floor(delay / period + 1e-9)
    rest = delay - whole * period
    return whole, period - rest if rest > 1e-9 * period else None


class SensorState(Struct):
    outputs: Matrix
    taken: Matrix  # The outputs at the moment of the period at which readings are taken.
    queue: Stack  # By lane, slot and column.
    sent: Indices  # The columns of the commands.
    heights: Stack  # By lane and road, at the times that the next periods need.
    roads: Indices  # Of each lead.
    places: Annotated[np.ndarray, np.int64, 2]  # In `heights`, by period: under the wheel, and then at each lead.
    noisy: Indices
    levels: Vector
    streams: Annotated[np.ndarray, np.uint64, 1]
    steps: Indices
    readings: Matrix


_state = SensorState.at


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


@inlined
def _read(s: Any, i: int) -> None:
    """Write a lane's readings: the oldest in its queue, its commands, the road ahead, and the noise on them."""
    width, oldest = s.outputs.shape[1], (s.steps[i] + 1) % s.queue.shape[1]
    for j in range(width):
        s.readings[i, j] = s.queue[i, oldest, j]
    for j in s.sent:
        s.readings[i, j] = s.outputs[i, j]
    for j in range(1, s.places.shape[1]):
        places, heights = s.places[s.steps[i] % _CHUNK], s.heights[i, s.roads[j - 1]]
        s.readings[i, width + j - 1] = heights[places[j]] - heights[places[0]]
    for j in range(0, len(s.noisy), 2):
        first, second = _normal_pair(s, i)
        s.readings[i, s.noisy[j]] += s.levels[j] * first
        if j + 1 < len(s.noisy):
            s.readings[i, s.noisy[j + 1]] += s.levels[j + 1] * second


@kernel
def _start(address: int, lanes: Indices) -> None:
    s = _state(address)
    for i in lanes:
        for slot in range(s.queue.shape[1]):
            for j in range(s.outputs.shape[1]):
                s.queue[i, slot, j] = s.outputs[i, j]
        _read(s, i)


@kernel
def _update(address: int) -> None:
    s = _state(address)
    for i in range(len(s.steps)):
        s.steps[i] += 1
        newest = s.steps[i] % s.queue.shape[1]
        for j in range(s.outputs.shape[1]):
            s.queue[i, newest, j] = s.taken[i, j]
        _read(s, i)


class Sensors:
    """`column` places each signal in `readings`: the batch's outputs, then any `roadAhead50ms` among `signals`.

    `noise` maps signals to standard deviations. `commands` are never late, since a controller knows what it has sent.
    The batch must have the `tap` that `split_delay` gives.
    """

    def __init__(
        self,
        batch: Batch,
        period: float,
        noise: Mapping[str, Quantity] = {},
        delay: Quantity = 0.0,
        signals: Collection[str] = (),
        commands: Collection[str] = (),
    ) -> None:
        delay = checked_delay(delay, period)
        leads = {
            signal.name: (road, signal.ahead)
            for signal in map(describe, dict.fromkeys([*noise, *signals]))
            if signal.ahead and signal.name not in batch.column
            if (road := at_corner("road", signal.corner)) in batch.input_column
        }
        self._batch, self.period, self.commands = batch, period, commands
        self.column = batch.column | {name: len(batch.column) + k for k, name in enumerate(leads)}
        for name in signals:
            check_known("signal", name, self.column)
        units = {name: batch.fmu.variables[name].unit for name in batch.column} | dict.fromkeys(leads, "m")
        levels = noise_levels(noise, "signal", units)
        self.ideal = not delay and not levels and not leads
        self.readings = batch.outputs if self.ideal else np.zeros((batch.size, len(self.column)))
        whole, tap = split_delay(delay, period)
        # Most points ahead are seen again in later periods, and each is looked up once.
        aheads = [0, *(ahead for _, ahead in leads.values())]
        times = np.add.outer(np.arange(_CHUNK) * period - delay, aheads).round(9)
        self._times, places = np.unique(times, return_inverse=True)
        self._roads = list(dict.fromkeys(road for road, _ in leads.values()))
        self._state = SensorState(
            outputs=batch.outputs,
            taken=batch.outputs if tap is None else batch.tapped,
            queue=np.zeros((batch.size, whole + 1, len(batch.column))),
            sent=np.array([batch.column[name] for name in commands], np.int64),
            heights=np.zeros((batch.size, len(self._roads), len(self._times))),
            roads=np.array([self._roads.index(road) for road, _ in leads.values()], np.int64),
            places=places.astype(np.int64).reshape(times.shape),
            noisy=np.array([self.column[name] for name in levels], np.int64),
            levels=np.array(list(levels.values()), float),
            streams=np.zeros(batch.size, np.uint64),
            steps=np.zeros(batch.size, np.int64),
            readings=self.readings,
        )

    def reset(self, lanes: np.ndarray, randoms: Sequence[np.random.Generator]) -> None:
        if self.ideal:
            return
        state = self._state
        state.steps[lanes] = 0
        if len(state.noisy):
            # Noise has a stream of its own, so that it does not change the roads of later episodes.
            sequences: list[Any] = [random.bit_generator.seed_seq for random in randoms]
            state.streams[lanes] = [sequence.spawn(1)[0].generate_state(1, np.uint64)[0] for sequence in sequences]
        if self._roads:
            self._look_ahead(lanes, 0)
        _start(state.address, lanes.astype(np.int64))

    def update(self) -> None:
        """Take the readings at the end of the period just advanced."""
        state = self._state
        if self._roads:
            self._look_ahead(np.flatnonzero(state.steps % _CHUNK == _CHUNK - 1), 1)
        _update(state.address)

    def _look_ahead(self, lanes: np.ndarray, steps_on: int) -> None:
        for lane in lanes.tolist():
            times = np.maximum((self._state.steps[lane] + steps_on) * self.period + self._times, 0)
            self._state.heights[lane] = [self._batch.driven_values(lane, road, times) for road in self._roads]

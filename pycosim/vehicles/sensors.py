"""What a controller is told: the outputs of a batch and the road ahead, as real sensors give them."""

import math
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from pycosim.errors import check_known
from pycosim.solver.batch import Batch
from pycosim.vehicles import sensor_kernels
from pycosim.vehicles.ports import at_corner, describe
from pycosim.vehicles.sensor_kernels import AT_END, AT_TAP, CHUNK, FROM_SAMPLES, SensorState
from pycosim.vehicles.sensor_settings import Sensor, SensorSettings, split_delay

_PERFECT = Sensor()


class Sensors:
    """`column` places each of `signals` in `readings`, which every advance of the batch renews.

    The batch must have the samples and the tap that `settings.sampling` gives.
    """

    def __init__(
        self, batch: Batch, period: float, settings: SensorSettings, signals: Collection[str], commands: Collection[str]
    ) -> None:
        self._batch, self.period, self.commands = batch, period, commands
        leads = {
            signal.name: (road, signal.ahead)
            for signal in map(describe, [*signals, *settings.named])
            if signal.ahead and signal.name not in batch.column
            if (road := at_corner("road", signal.corner)) in batch.input_column
        }
        units = {name: batch.fmu.variables[name].unit for name in batch.column} | dict.fromkeys(leads, "m")
        for name in signals:
            check_known("signal", name, units)
        #: What is done to each signal that can be read.
        self.by_signal = sensors = settings.by_signal(units, period, commands)
        self.ideal = not leads and all(sensors[name] == _PERFECT for name in signals)
        self._roads = list(dict.fromkeys(road for road, _ in leads.values()))
        #: Whether `look_ahead` must be called before each advance.
        self.previews = bool(leads)
        if self.ideal:
            self.column, self.readings = batch.column, batch.outputs
            return

        # Whatever is noisy is drawn, read or not, so that a seed gives every controller the same noise.
        noisy = sorted(name for name, sensor in sensors.items() if sensor.noise)
        biased = sorted(name for name, sensor in sensors.items() if any(sensor.bias))
        channels = [name for name in dict.fromkeys([*signals, *noisy, *biased]) if name not in leads]
        self.column = {name: k for k, name in enumerate([*channels, *leads])}
        self.readings = np.zeros((len(self.column), batch.size)).T
        rounded = [name for name in self.column if sensors[name].quantisation]
        self._bias_ranges = np.array([sensors[name].bias for name in biased]).reshape(-1, 2).T

        tap, count = settings.sampling(period)[1], batch.samples.shape[1]
        timing = [(*split_delay(sensors[name].delay, period), sensors[name].bandwidth) for name in channels]
        sources = [
            FROM_SAMPLES if bandwidth < math.inf else {period: AT_END, tap: AT_TAP}.get(moment, FROM_SAMPLES)
            for _, moment, bandwidth in timing
        ]
        weights, waits = np.zeros((len(channels), 2, count + 1)), [wait for wait, *_ in timing]
        for j, (_, moment, bandwidth) in enumerate(timing):
            if sources[j] == FROM_SAMPLES:
                weights[j] = [_filter_weights(count, period, time, bandwidth) for time in (moment, period)]

        # Most points ahead are seen again in later periods, and each is looked up once.
        offsets = np.array([np.array([0, ahead]) - sensors[name].delay for name, (_, ahead) in leads.items()])
        times = (offsets.reshape(-1, 1, 2) + period * np.arange(CHUNK)[:, None]).round(9)
        self._times, places = np.unique(times, return_inverse=True)
        self._state = SensorState(
            outputs=batch.outputs,
            tapped=batch.tapped,
            samples=batch.samples,
            steps=np.zeros(batch.size, np.int64),
            readings=self.readings,
            columns=np.array([batch.column[name] for name in channels], np.int64),
            sources=np.array(sources, np.int64),
            waits=np.array(waits, np.int64),
            weights=weights,
            filtered=np.zeros((len(channels), batch.size)),
            queue=np.zeros((len(channels), 1 << max(waits, default=0).bit_length(), batch.size)),
            roads=np.array([self._roads.index(road) for road, _ in leads.values()], np.int64),
            places=places.astype(np.int64).reshape(times.shape),
            heights=np.zeros((batch.size, len(self._roads), len(self._times))),
            noisy=self.columns(noisy),
            levels=np.array([sensors[name].noise for name in noisy], float),
            streams=np.zeros(batch.size, np.uint64),
            biased=self.columns(biased),
            biases=np.zeros((len(biased), batch.size)),
            rounded=self.columns(rounded),
            quanta=np.array([sensors[name].quantisation for name in rounded], float),
        )
        batch.observe(sensor_kernels.update(), self._state)

    @property
    def memory(self) -> list[np.ndarray]:
        """All that changes during an episode, by lane."""
        if self.ideal:
            return []
        s = self._state
        return [s.steps, s.readings, s.filtered.T, s.queue.T, s.heights, s.streams]

    def columns(self, names: Collection[str]) -> np.ndarray:
        return np.array([self.column[name] for name in names], np.int64)

    def reset(self, lanes: np.ndarray, randoms: Sequence[np.random.Generator]) -> None:
        if self.ideal:
            return
        state, (lows, highs) = self._state, self._bias_ranges
        state.steps[lanes] = 0
        if len(state.noisy) or len(lows):
            # Sensors have a stream of their own, so that they do not change the roads of later episodes.
            sequences: list[Any] = [random.bit_generator.seed_seq for random in randoms]
            words = [sequence.spawn(1)[0].generate_state(1 + len(lows), np.uint64) for sequence in sequences]
            streams, *draws = np.array(words, np.uint64).reshape(-1, 1 + len(lows)).T
            state.streams[lanes] = streams
            for biases, low, high, draw in zip(state.biases, lows, highs, draws, strict=True):
                biases[lanes] = low + (high - low) * (draw / 2.0**64)
        self._look_up(lanes if self.previews else lanes[:0], 0)
        sensor_kernels.start(state.address, lanes.astype(np.int64))

    def look_ahead(self) -> None:
        self._look_up(np.flatnonzero(self._state.steps % CHUNK == CHUNK - 1), 1)

    def _look_up(self, lanes: np.ndarray, steps_on: int) -> None:
        for lane in lanes.tolist():
            times = np.maximum((self._state.steps[lane] + steps_on) * self.period + self._times, 0)
            self._state.heights[lane] = [self._batch.driven_values(lane, road, times) for road in self._roads]


def _filter_weights(count: int, period: float, time: float, bandwidth: float) -> np.ndarray:
    """A first-order lag at this time of a period: its weights on the samples, and then on its state at the start."""
    from scipy.interpolate import CubicSpline

    signal, rate = CubicSpline(np.linspace(0, period, count), np.eye(count)), 2 * math.pi * bandwidth
    # The lag is the mean of the signal over its own decay, so moments are taken evenly in that.
    forgotten = -math.expm1(-rate * time)
    moments = time + np.log1p(-forgotten * (np.arange(4000) + 0.5) / 4000) / rate
    return np.r_[forgotten * signal(moments).mean(axis=0), 1 - forgotten]

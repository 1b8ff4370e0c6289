"""What a controller is told: the outputs of a batch and the road ahead, late and with noise."""

import math
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from pycosim.errors import check_known, check_range
from pycosim.solver.batch import Batch
from pycosim.tables.units import Quantity, quantity
from pycosim.vehicles.ports import COMMANDS, look_ahead

_CHUNK = 128  # Periods of noise, and of the road ahead, that a lane prepares at once.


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


class Sensors:
    """`column` places each signal in `readings`: the batch's outputs, then any `roadAhead50ms` among `signals`.

    `noise` maps signals to standard deviations. Commands are never late, since a controller knows what it has sent.
    """

    def __init__(
        self,
        batch: Batch,
        period: float,
        noise: Mapping[str, Quantity] = {},
        delay: Quantity = 0.0,
        signals: Collection[str] = (),
    ) -> None:
        delay = checked_delay(delay, period)
        wanted = dict.fromkeys([*noise, *signals] if "road" in batch.input_column else ())
        leads = {name: lead for name in wanted if name not in batch.column and (lead := look_ahead(name))}
        self._batch, self._width = batch, len(batch.column)
        self.column = batch.column | {name: self._width + k for k, name in enumerate(leads)}
        for name in signals:
            check_known("signal", name, self.column)
        units = {name: batch.fmu.variables[name].unit for name in batch.column} | dict.fromkeys(leads, "m")
        levels = noise_levels(noise, "signal", units)
        self.ideal = not delay and not levels and not leads
        self.readings = batch.outputs if self.ideal else np.zeros((batch.size, len(self.column)))
        self._sent = [batch.column[name] for name in COMMANDS if name in batch.column and name in batch.input_column]
        self._noisy, self._levels = [self.column[name] for name in levels], np.array(list(levels.values()))
        self._draws = np.zeros((batch.size, _CHUNK, len(levels)))
        self._steps = np.zeros(batch.size, int)
        self._randoms: dict[int, np.random.Generator] = {}
        # Whole periods pass in a queue. The rest of the delay is a point between the samples of one period.
        whole, intervals = math.floor(delay / period + 1e-9), batch.samples.shape[1] - 1
        self._point = min(intervals, intervals * (1 + whole - delay / period))
        self._queue, self._head = np.zeros((whole + 1, *batch.outputs.shape)), 0
        # Most points ahead are seen again in later periods, and each is looked up once.
        times = np.add.outer(np.arange(_CHUNK) * period - delay, [0, *leads.values()]).round(9)
        self._period, (self._times, self._places) = period, np.unique(times, return_inverse=True)
        self._heights = np.zeros((batch.size, len(self._times))) if leads else None

    def reset(self, lanes: np.ndarray, randoms: Sequence[np.random.Generator]) -> None:
        if self.ideal:
            return
        self._randoms.update(zip(lanes.tolist(), randoms, strict=True))
        self._queue[:, lanes] = self.readings[lanes, : self._width] = self._batch.outputs[lanes]
        self._steps[lanes] = 0
        self._complete(lanes)

    def update(self) -> None:
        """Take the readings at the end of the period just advanced."""
        if self.ideal:
            return
        after = math.ceil(self._point)
        share, samples = after - self._point, self._batch.samples
        self._queue[self._head] = share * samples[:, after - 1] + (1 - share) * samples[:, after]
        self._head = (self._head + 1) % len(self._queue)
        self.readings[:, : self._width] = self._queue[self._head]
        for column in self._sent:
            self.readings[:, column] = samples[:, -1, column]
        self._complete(np.arange(len(self.readings)))

    def _complete(self, lanes: np.ndarray) -> None:
        """Add the road ahead, and the noise."""
        used = self._steps[lanes] % _CHUNK
        for lane in lanes[used == 0].tolist():
            self._randoms[lane].standard_normal(out=self._draws[lane])
            if self._heights is not None:
                times = np.maximum(self._steps[lane] * self._period + self._times, 0)
                self._heights[lane] = self._batch.driven_values(lane, "road", times)
        if self._heights is not None:
            heights = self._heights[lanes[:, None], self._places[used]]
            self.readings[lanes, self._width :] = heights[:, 1:] - heights[:, :1]
        if self._noisy:
            self.readings[lanes[:, None], self._noisy] += self._levels * self._draws[lanes, used]
        self._steps[lanes] += 1

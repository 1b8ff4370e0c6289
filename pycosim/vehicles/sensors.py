"""What a controller is told: the outputs of a batch, late and with noise."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from pycosim.errors import check_known, check_range
from pycosim.fmi.batch import Batch
from pycosim.tables.units import Quantity, quantity

_DRAWS = 128  # Periods of noise that a lane draws at once.


def noise_levels(noise: Mapping[str, Quantity], kind: str, units: Mapping[str, str]) -> dict[str, float]:
    """Standard deviations in SI. `units` names all that can be noisy."""
    levels = {}
    for name, level in noise.items():
        check_known(kind, name, units)
        levels[name] = quantity(f"The noise on {name}", level, units[name], is_difference=True)
        check_range(f"The noise on {name}", levels[name], 0)
    return levels


class Sensors:
    """`readings` has the columns of the batch's outputs. `noise` maps signals to standard deviations."""

    def __init__(self, batch: Batch, period: float, noise: Mapping[str, Quantity] = {}, delay: Quantity = 0.0) -> None:
        delay = quantity("delay", delay, "s")
        check_range("delay", delay, 0, 1000 * period, "s")
        levels = noise_levels(noise, "signal", {name: batch.fmu.variables[name].unit for name in batch.column})
        self._batch = batch
        self.ideal = not delay and not levels
        self.readings = batch.outputs if self.ideal else batch.outputs.copy()
        self._noisy, self._levels = [batch.column[name] for name in levels], np.array(list(levels.values()))
        self._draws = np.zeros((batch.size, _DRAWS, len(levels)))
        self._used = np.zeros(batch.size, int)
        self._randoms: dict[int, np.random.Generator] = {}
        # Whole periods pass in a queue. The rest of the delay is a point between the samples of one period.
        whole, intervals = math.floor(delay / period + 1e-9), batch.samples.shape[1] - 1
        self._point = min(intervals, intervals * (1 + whole - delay / period))
        self._queue, self._head = np.zeros((whole + 1, *batch.outputs.shape)), 0

    def reset(self, lanes: np.ndarray, randoms: Sequence[np.random.Generator]) -> None:
        if self.ideal:
            return
        self._randoms.update(zip(lanes.tolist(), randoms, strict=True))
        self._queue[:, lanes] = self.readings[lanes] = self._batch.outputs[lanes]
        self._used[lanes] = 0
        self._add_noise(lanes)

    def update(self) -> None:
        """Take the readings at the end of the period just advanced."""
        if self.ideal:
            return
        after = math.ceil(self._point)
        share, samples = after - self._point, self._batch.samples
        self._queue[self._head] = share * samples[:, after - 1] + (1 - share) * samples[:, after]
        self._head = (self._head + 1) % len(self._queue)
        self.readings[:] = self._queue[self._head]
        self._add_noise(np.arange(len(self.readings)))

    def _add_noise(self, lanes: np.ndarray) -> None:
        if not self._noisy:
            return
        used = self._used[lanes]
        for lane in lanes[used == 0]:
            self._randoms[lane].standard_normal(out=self._draws[lane])
        self.readings[lanes[:, None], self._noisy] += self._levels * self._draws[lanes, used]
        self._used[lanes] = (used + 1) % _DRAWS

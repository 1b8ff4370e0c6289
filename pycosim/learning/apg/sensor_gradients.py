"""The way back through the sensors' delays and filters. Noise, bias and rounding pass a gradient on unchanged."""

from collections.abc import Sequence

import numpy as np

from pycosim.solver.batch import Batch
from pycosim.vehicles.sensor_kernels import AT_END, AT_TAP
from pycosim.vehicles.sensors import Sensors


class SensorGradients:
    """Of the readings of `names`, but for the road ahead, which no action moves. Steps are given the last first."""

    def __init__(self, sensors: Sensors, batch: Batch, names: Sequence[str]) -> None:
        self.names = [name for name in dict.fromkeys(names) if name in batch.column]
        self._columns = np.array([batch.column[name] for name in self.names], int)
        self._lanes, samples, count = batch.size, batch.samples.shape[1], len(self.names)
        self._waits, self._each = np.zeros(count, int), np.arange(count)
        # For the value and for the filter's next state: on the samples, the tap and that state.
        self._weights = np.zeros((2, samples + 2, count))
        for j, channel in enumerate(sensors.columns(self.names)):
            source = AT_END if sensors.ideal else sensors._state.sources[channel]
            self._waits[j] = 0 if sensors.ideal else sensors._state.waits[channel]
            if source in (AT_END, AT_TAP):
                self._weights[0, samples - (source == AT_END), j] = 1
            else:
                self._weights[:, :, j] = np.insert(sensors._state.weights[channel], samples, 0, axis=1)
        self._early = 1 + self._waits.max(initial=0)

    def picking(self, names: Sequence[str]) -> np.ndarray:
        """The matrix that gathers a gradient in these readings."""
        return np.array([[name == own for own in self.names] for name in names], float).reshape(len(names), -1)

    def begin(self, steps: int) -> None:
        # A reading was taken in an earlier step, which may lie before the first.
        self._by_value = np.zeros((self._early + steps, self._lanes, len(self.names)))
        self._by_filter = np.zeros(self._by_value.shape[1:])

    def cut(self, step: int, lanes: np.ndarray) -> None:
        """What these envs read after this step belongs to another episode."""
        self._by_value[step : self._early + step + 1, lanes] = self._by_filter[lanes] = 0

    def add_to(self, by_sample: np.ndarray, step: int) -> None:
        """Add what the later readings owe to this step's samples and tap."""
        found = (
            self._by_value[self._early + step, :, None] * self._weights[0] + self._by_filter[:, None] * self._weights[1]
        )
        by_sample[:, :, self._columns] += found[:, :-1]
        self._by_filter = found[:, -1]

    def read(self, by_reading: np.ndarray, step: int) -> None:
        """Take the gradient in the readings with which this step began."""
        self._by_value[self._early + step - 1 - self._waits, :, self._each] = by_reading.T

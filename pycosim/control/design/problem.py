"""What a controller is designed for."""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from pycosim.control.design.linear_ride import Heights, LinearRide
from pycosim.control.design.plant import SampledPlant
from pycosim.roads import Road
from pycosim.solver.linearize import LinearModel
from pycosim.tables.units import Quantity
from pycosim.vehicles.vehicle import Vehicle

# No ride or episode has this seed, so a design never sees the random road that it is judged on.
_SEED = (0, 0, 0, 1)
_LONGEST = 100.0
_STRIDE = 0.05  # In seconds. Roughness over this time is what shakes a car.


@dataclass(frozen=True)
class Brief:
    vehicle: Vehicle
    period: float
    road: Road
    speed: float
    delay: float = 0.0

    def changed(self, values: Mapping[str, Quantity]) -> "Brief":
        """With these parameters and held inputs set on the vehicle."""
        return replace(self, vehicle=Vehicle.load(self.vehicle, values)) if values else self

    @functools.cached_property
    def plant(self) -> SampledPlant:
        return self.sampled(self.vehicle.linear_model)

    def sampled(self, model: LinearModel) -> SampledPlant:
        return SampledPlant(model, self.period, self._road_pole, self.delay)

    @functools.cached_property
    def ride(self) -> LinearRide:
        """The linearised vehicle on a sample of the road."""
        return LinearRide(self.plant, self._heights, self._duration)

    @functools.cached_property
    def intensity(self) -> float:
        """That of the white noise which would make a road as rough as this one is where it is not level, in m2/s."""
        heights = self._heights(np.arange(0, self._duration, _STRIDE))
        decay = math.exp(-self._road_pole * _STRIDE)
        surprises = (heights[1:] - decay * heights[:-1])[np.abs(np.diff(heights)) > 1e-9]
        variance = float(surprises @ surprises) / max(1, len(surprises))
        return max(1e-8, variance * 2 * self._road_pole / (1 - decay**2))

    @property
    def _road_pole(self) -> float:
        return 2 * math.pi * self.road.corner * self.speed

    @property
    def _duration(self) -> float:
        return min(_LONGEST, (self.road.extent or math.inf) / self.speed)

    @functools.cached_property
    def _heights(self) -> Heights:
        profile = self.road.profile(np.random.default_rng(_SEED), self.speed, self._duration)
        return lambda times: profile(self.speed * times)

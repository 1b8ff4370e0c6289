"""One car's way over one road, from the settings that `ride` and `export` share."""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pycosim.control.controller import Controller
from pycosim.envs.rollout import RIDE, rollout
from pycosim.envs.spec import timing
from pycosim.errors import check_count, check_range
from pycosim.metrics.trace import Trace
from pycosim.numerics.curves import Curve
from pycosim.roads import Road
from pycosim.roads.base import check_speed
from pycosim.solver.batch import Batch
from pycosim.tables.units import Quantity, quantity
from pycosim.vehicles.vehicle import Vehicle

_DURATION = 10.0


@dataclass(frozen=True)
class Trip:
    road: Road
    speed: float
    duration: float
    force_limit: float = math.inf
    period: float = 0.01  # Of a controller that brings none.
    seed: int = 0

    @classmethod
    def checked(
        cls,
        road: Road,
        speed: Quantity,
        duration: Quantity | None,
        force_limit: Quantity | None,
        period: Quantity,
        seed: int,
    ) -> "Trip":
        """The default duration is that of a measured road, or else 10 s."""
        check_count("seed", seed, 0)
        speed, period = quantity("speed", speed, "m/s"), quantity("period", period, "s")
        check_speed(speed)
        check_range("period", period, 1e-4, 10, "s")
        whole = max(road.extent / speed if road.extent else _DURATION, period)
        limit = math.inf if force_limit is None else quantity("force_limit", force_limit, "N")
        check_range("force_limit", min(limit, 1), 0, unit="N")
        return cls(road, speed, whole if duration is None else quantity("duration", duration, "s"), limit, period, seed)

    def prepare(self, batch: Batch, lane: int, random: np.random.Generator) -> None:
        batch.drive(lane, "road", self.road.profile(random, self.speed, self.duration), self.speed)

    def ride(
        self, vehicle: Vehicle, controller: Controller, noise: Mapping[str, Quantity] = {}, delay: Quantity = 0.0
    ) -> Trace:
        steps, seeds = timing(controller.period, self.duration)[1], [(self.seed, RIDE)]
        (trace,) = rollout(
            vehicle, controller, steps, self.prepare, seeds, force_limit=self.force_limit, noise=noise, delay=delay
        )
        return trace

    def heights(self, times: np.ndarray) -> np.ndarray:
        """Of the road that `ride` takes, beyond its duration too."""
        return self._profile(self.speed * times)

    @functools.cached_property
    def _profile(self) -> Curve:
        return self.road.profile(np.random.default_rng((self.seed, RIDE)), self.speed, self.duration)

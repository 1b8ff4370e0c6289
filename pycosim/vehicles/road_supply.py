"""The roads that episodes and rides draw from, as a car's tires feel them."""

import collections
from collections.abc import Sequence

import numpy as np

from pycosim.roads.base import Road, Tracks
from pycosim.roads.cams import Cams
from pycosim.roads.random import RandomRoad
from pycosim.vehicles.stretches import Stretches, Use


class RoadSupply:
    """`speeds` holds the range on each road. A measured road's tracks are taken once, `width` metres apart."""

    def __init__(
        self,
        roads: Sequence[Road],
        speeds: Sequence[tuple[float, float]],
        duration: float,
        width: float,
        cams: Cams | None,
        episodic: bool,
    ) -> None:
        self._roads, self._speeds, self._duration, self._cams, self._episodic = roads, speeds, duration, cams, episodic
        self._measured: dict[int, Tracks] = {}
        self._stretches: dict[int, Stretches] = {}
        for k, (road, (_, high)) in enumerate(zip(roads, speeds, strict=True)):
            if road.extent:
                self._measured[k] = self.tracks(k, np.random.default_rng(0), high, duration, width)
                if episodic:
                    self._stretches[k] = Stretches(self._measured[k], road.extent, high * duration)

    @property
    def holds_out(self) -> bool:
        return all(
            self._stretches[k].holds_out if k in self._stretches else _is_random(road, self._speeds[k][1])
            for k, road in enumerate(self._roads)
        )

    def tracks(self, chosen: int, random: np.random.Generator, speed: float, duration: float, width: float) -> Tracks:
        """Those of one of the roads, from its beginning."""
        return self._measured.get(chosen) or self._felt(self._roads[chosen].tracks(random, speed, duration, width))

    def draw(
        self, randoms: Sequence[np.random.Generator], uses: Sequence[Use], widths: Sequence[float]
    ) -> list[tuple[Tracks, float]]:
        """A road's tracks and a speed for each generator."""
        speeds, takers = [], collections.defaultdict(list)
        for k, random in enumerate(randoms):
            chosen = int(random.integers(len(self._roads))) if len(self._roads) > 1 else 0
            low, high = self._speeds[chosen]
            speeds.append(low + (high - low) * random.random() if self._episodic or low < high else low)
            takers[chosen].append(k)
        tracks: dict[int, Tracks] = {}
        for chosen, own in takers.items():
            if isinstance(road := self._roads[chosen], RandomRoad):
                own_speeds, own_widths = [speeds[k] for k in own], [widths[k] for k in own]
                made = road.many_tracks([randoms[k] for k in own], own_speeds, self._duration, own_widths)
                tracks.update(zip(own, map(self._felt, made), strict=True))
            elif chosen in self._stretches:
                tracks |= {k: self._stretches[chosen].draw(randoms[k], uses[k]) for k in own}
            else:
                tracks |= {k: self.tracks(chosen, randoms[k], speeds[k], self._duration, widths[k]) for k in own}
        return [(tracks[k], speed) for k, speed in enumerate(speeds)]

    def _felt(self, tracks: Tracks) -> Tracks:
        return tuple(map(self._cams.effective, tracks)) if self._cams else tracks


def _is_random(road: Road, speed: float) -> bool:
    places = np.linspace(0, speed, 64)
    first, second = (road.profile(np.random.default_rng(seed), speed, 1.0)(places) for seed in (0, 1))
    return not np.array_equal(first, second)

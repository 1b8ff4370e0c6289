"""How the roads under a car's wheels hang together: the tracks are partly alike, and each axle follows the last."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

_MOST_ORDER = 32  # Of a delay. Each adds a state for each track.
_LONGEST = 2.5  # In seconds. A longer delay of that order would be wrong at the body's own mode, and mislead.
# No two tracks are taken for quite the same, so that a filter still believes a blow to one side.
_MOST_COHERENCE = (0.999, 0.95)  # Of long waves, and of short ones.
_WAVES = np.geomspace(0.02, 2, 40)  # In cycles/m, where the coherence is fitted.


@dataclass(frozen=True)
class RoadModel:
    """Each wheel's white noise w from as many independent ones, n: ds/dt = a s + b n, and w = c s + d n."""

    a: np.ndarray
    b: np.ndarray
    c: np.ndarray
    d: np.ndarray
    is_first: np.ndarray  # Whether a wheel meets road of which no other has told.

    @classmethod
    def independent(cls, wheels: int) -> "RoadModel":
        nothing = np.zeros((0, wheels))
        return cls(np.zeros((0, 0)), nothing, nothing.T, np.eye(wheels), np.ones(wheels, bool))


def road_model(
    behind: Sequence[float],
    is_right: Sequence[bool],
    speed: float,
    coherence: Callable[[np.ndarray], np.ndarray],
    bandwidth: float,
) -> RoadModel:
    """For wheels that are so many metres `behind` the first, and tracks with this coherence against cycles/m.

    Up to `bandwidth`, in rad/s, a wheel meets just what the wheel ahead of it has met. Above, its road is new.
    """
    tracks = [[k for k in np.argsort(behind, kind="stable").tolist() if is_right[k] == side] for side in (False, True)]
    gaps = {k: (j, (behind[k] - behind[j]) / speed) for track in tracks for j, k in itertools.pairwise(track)}
    orders = {k: min(_MOST_ORDER, math.ceil(bandwidth * time / 2)) * (time < _LONGEST) for k, (_, time) in gaps.items()}
    pairs = list(zip(*tracks, strict=False))
    size = 2 * len(pairs) + sum(orders.values())
    # Each row is a signal, as factors of [s, n].
    unit, flow, places = np.eye(size + len(behind)), np.zeros((size, size + len(behind))), iter(range(size))
    shaking = unit[size:].copy()
    for pair in pairs:
        pole, long, short = _fitted(coherence)
        parts = []
        for sign, noise, k in zip((1, -1), shaking[[*pair]], places, strict=False):
            # The tracks' mean and half their difference are uncorrelated, with the spectra (1 + g) / 2 and (1 - g) / 2.
            low, high = (math.sqrt((1 + sign * g) / 2) for g in (long, short))
            flow[k] = math.sqrt(pole * speed) * noise - pole * speed * unit[k]
            parts.append(high * noise + (low - high) * math.sqrt(pole * speed) * unit[k])
        shaking[[*pair]] = parts[0] + parts[1], parts[0] - parts[1]
    for k, (ahead, time) in gaps.items():
        if own := list(itertools.islice(places, orders[k])):
            a, entry, leaving = _delay(len(own), time)
            flow[own] = a @ unit[own] + np.outer(entry, shaking[ahead]) - np.outer(leaving, shaking[k])
            shaking[k] += leaving @ unit[own]
    is_first = np.array([not orders.get(k) for k in range(len(behind))])
    return RoadModel(flow[:, :size], flow[:, size:], shaking[:, :size], shaking[:, size:], is_first)


def _fitted(coherence: Callable[[np.ndarray], np.ndarray]) -> tuple[float, float, float]:
    """The p, long and short of g = short + (long - short) / (1 + (k / p)^2), for k in rad/m."""
    wanted, poles = coherence(_WAVES), np.geomspace(0.1, 30, 60)
    shares = 1 / (1 + (math.tau * _WAVES / poles[:, None]) ** 2)
    basis = np.stack([shares, 1 - shares], axis=-1)
    ends = (np.linalg.pinv(basis) @ wanted).clip(0, _MOST_COHERENCE)
    best = np.square(np.einsum("pke,pe->pk", basis, ends) - wanted).sum(axis=1).argmin()
    return poles[best], *ends[best]


def _delay(order: int, time: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pade's approximation, with the Legendre coefficients of the road between two wheels as its states.

    It loses nothing: a second noise that enters against the `leaving` vector fills up just what it does not pass.
    """
    k = np.arange(order)
    leaving, apart = np.sqrt((2 * k + 1) / time), k[:, None] - k
    return np.outer(leaving, leaving) * np.where((apart > 0) & (apart % 2 == 1), 1, -1), leaving * (-1) ** k, leaving

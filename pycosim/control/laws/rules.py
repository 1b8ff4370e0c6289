"""The classical rules for an adjustable damper and for a valve. Each is written once, on a graph's values.

With v the body's velocity, a its acceleration and w the wheel's velocity, the damper extends at r = v - w. On a car
with several corners, v and a are those above the wheel, with their parts from pitch and roll each under a gain.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pycosim.control.design.damper_probe import DamperProbe
from pycosim.control.search import Knob
from pycosim.vehicles.ports import STATES

Motion = Mapping[str, Any]  # Of one corner, by kind, and its damper's `extension`, r.
Gains = Mapping[str, Any]  # Numbers, or a graph's values while they are being tuned.
#: The ranges of a rule's own gains, and values from which to search them. The first are the defaults.
Ranges = tuple[dict[str, Knob], list[dict[str, float]]]

_VELOCITIES = ("bodyVelocity", "wheelVelocity")
_FEEDBACK = ("K1", "K2", "K3", "K4")
#: What the valve's rule reads.
VALVE_READS = ("travel", "bodyVelocity")
VALVE_DEFAULTS = {"threshold": 0.0, "xx": 0.0, "xv": 1.0, "vv": 0.0}
# The body's mode is near 10 rad/s, so the three terms can be equally large.
VALVE_RANGES: Ranges = (
    {"threshold": Knob(1e-5, 0.1, logarithmic=True), "xx": Knob(-10, 10), "xv": Knob(-1, 1), "vv": Knob(-0.1, 0.1)},
    [
        {"threshold": threshold, "xx": xx, "xv": xv, "vv": vv}
        for threshold in (0.1, 5e-3, 1.5e-3, 4e-4)
        for xx, xv, vv in ((0, -1, 0.1), (0, -1, 0), (0, 1, 0.1), (5, -1, 0.05))
    ],
)


def _no_ranges(*_: Any) -> Ranges:
    return {}, [{}]


@dataclass(frozen=True)
class DamperRule:
    reads: tuple[str, ...]
    wanted: Callable[[Motion, Gains], Any]  # The damper's force. Of an on-off rule, only its sign counts.
    gains: tuple[str, ...] = ()  # Beside `soft` and `hard`.
    ranges: Callable[[DamperProbe, Mapping[str, float]], Ranges] = _no_ranges
    is_clipped: bool = False

    def commands(self, motions: Mapping[str, Motion], gains: Gains, probe: DamperProbe) -> dict[str, Any]:
        """By damper. With the gain `sharing`, each makes up that share of what the others cannot give the body."""
        wanted, ends = {name: self.wanted(one, gains) for name, one in motions.items()}, (gains["soft"], gains["hard"])
        speeds = {name: one["extension"] for name, one in motions.items()}
        if not self.is_clipped:
            return {name: np.where(wanted[name] * speeds[name] > 0, ends[1], ends[0]) for name in motions}

        def nearest(name: str, force: Any) -> Any:
            return probe.dampers[name].nearest_setting(speeds[name], force).clip(np.minimum(*ends), np.maximum(*ends))

        settings = {name: nearest(name, force) for name, force in wanted.items()}
        if "sharing" not in gains:
            return settings
        misses = {name: wanted[name] - probe.dampers[name].force(speeds[name], settings[name]) for name in motions}

        def owed(name: str) -> Any:
            return sum(probe.substitutes[name, other] * miss for other, miss in misses.items() if other != name)

        return {name: nearest(name, force + gains["sharing"] * owed(name)) for name, force in wanted.items()}


def valve_is_open(motion: Motion, gains: Gains) -> Any:
    """A shut valve stiffens the spring. By default it is shut while the spring's force opposes the body's velocity."""
    x, v = motion["travel"], motion["bodyVelocity"]
    return gains["xx"] * x * x + gains["xv"] * x * v + gains["vv"] * v * v <= gains["threshold"]


def _sh_add(motion: Motion, gains: Gains) -> Any:
    v, a = motion["bodyVelocity"], motion["bodyAcceleration"]
    return np.where(np.abs(a) <= np.abs(gains["alpha"] * v), v, a)


def _feedback(motion: Motion, gains: Gains) -> Any:
    return sum(gains[name] * motion[kind] for name, kind in zip(_FEEDBACK, STATES, strict=True))


def _crossover_range(*_: Any) -> Ranges:
    return {"alpha": Knob(1, 1000, logarithmic=True)}, [{"alpha": 4 * math.pi}, {"alpha": 40}]


def _skyhook_range(probe: DamperProbe, _: Mapping[str, float]) -> Ranges:
    firmest = max(float(damper.rates[-1]) for damper in probe.dampers.values())
    return {"c": Knob(firmest / 10, 30 * firmest, logarithmic=True)}, [{"c": firmest}, {"c": 3 * firmest}]


def _feedback_ranges(probe: DamperProbe, weights: Mapping[str, float]) -> Ranges:
    """No LQR knows that its force will be clipped, so the search starts from several and may leave them all."""
    tire = weights.get("tireDeflection", 0.0)
    gains = np.array(
        [
            probe.regulator({**weights, "tireDeflection": grip * tire}, effort)
            for grip in (1, 0.3, 3, 10)
            for effort in (0.3, 0.05, 2)
        ]
    )
    room = 0.5 * np.abs(gains).max(axis=0) + 1e-6
    knobs = map(Knob, (gains.min(axis=0) - room).tolist(), (gains.max(axis=0) + room).tolist())
    return dict(zip(_FEEDBACK, knobs, strict=True)), [dict(zip(_FEEDBACK, row, strict=True)) for row in gains.tolist()]


DAMPER_RULES = {
    "skyhook-onoff": DamperRule(_VELOCITIES, lambda m, _: m["bodyVelocity"]),
    "skyhook-clipped": DamperRule(_VELOCITIES, lambda m, k: k["c"] * m["bodyVelocity"], ("c",), _skyhook_range, True),
    "groundhook": DamperRule(_VELOCITIES, lambda m, _: -m["wheelVelocity"]),
    "add": DamperRule((*_VELOCITIES, "bodyAcceleration"), lambda m, _: m["bodyAcceleration"]),
    "sh-add": DamperRule((*_VELOCITIES, "bodyAcceleration"), _sh_add, ("alpha",), _crossover_range),
    "clipped-lqr": DamperRule(STATES, _feedback, _FEEDBACK, _feedback_ranges, True),
}

"""The table of a vehicle's signals. Units are SI, up is positive, and zero is static equilibrium.

A signal's kind is its name without the corner: `travel[2]` is of the kind `travel`. A quarter car numbers no corner.
"""

import functools
import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from pycosim.errors import check_known
from pycosim.fmi.archive import Fmu

# These are kinds. `Ports.of` turns them into the names that a vehicle has.
#: The inputs that a controller may command.
COMMANDS = ("force", "valve", "damperCommand")
#: Where the masses are and how they move.
MASSES = ("bodyPosition", "bodyVelocity", "pitch", "pitchRate", "roll", "rollRate", "wheelPosition", "wheelVelocity")
#: The position, velocity and acceleration of each way in which a body can move.
MOTIONS = {
    "heave": ("bodyPosition", "bodyVelocity", "bodyAcceleration"),
    "pitch": ("pitch", "pitchRate", "pitchAcceleration"),
    "roll": ("roll", "rollRate", "rollAcceleration"),
}
MOTION = ("bodyPosition", "bodyVelocity", "wheelPosition", "wheelVelocity", "travel", "tireDeflection")
REQUIRED_INPUTS = ("force", "road")
REQUIRED_OUTPUTS = (*MOTION, "bodyAcceleration")
#: What `gain:` feeds back.
STATES = ("travel", "bodyVelocity", "tireDeflection", "wheelVelocity")
#: What a series car can measure, and what `lqg` reads by default.
REAL_SENSORS = ("bodyAcceleration", "wheelAcceleration", "travel")
#: What a comparison of rides shows.
REPORTED = (
    *("road", "bodyAcceleration", "pitchAcceleration", "rollAcceleration"),
    *("bodyVelocity", "bodyPosition", "travel", "tireDeflection", "force"),
)
#: Inputs whose derivative is a further input, because an FMU cannot differentiate its own.
DERIVATIVES = {"road": "roadVelocity", "compression": "compressionVelocity"}
# Optional inputs, for which zero is driving straight at a steady speed.
_MANOEUVRE = ("longitudinalAcceleration", "lateralAcceleration")


Role = Literal["command", "road", "part", "input", "output"]


@dataclass(frozen=True)
class Signal:
    name: str
    kind: str
    unit: str = ""
    scale: float = 1.0  # Its usual size. An observation is a signal over this, so a policy needs no running statistics.
    role: Role = "output"  # A "part" input comes from a spring or the like that is outside the FMU.
    corner: int | None = None
    rest: float | None = 0.0  # None where it depends on the load, or is not known. `Vehicle.rest` has them all.
    low: float = -math.inf
    high: float = math.inf
    shown_unit: str = ""
    shown_factor: float = 1.0  # The value in `shown_unit` of one `unit`.
    ahead: float | None = None  # For the road ahead, the seconds until the wheel is there.
    description: str = ""

    @property
    def is_known(self) -> bool:
        """Whether its name has a meaning to us."""
        return self.kind in _KINDS

    @property
    def is_fed(self) -> bool:
        """Whether, as an input, it comes from a controller, a road, a rig or a part, and so cannot be set."""
        return self.role in ("road", "part") or self.kind in ("force", "compression", "compressionVelocity")

    @property
    def is_measured(self) -> bool:
        """Whether production cars have a sensor for it, or their electronics set it."""
        endings = ("travel", "acceleration", "pressure", "temperature", "actuatorforce", "valve", "command")
        return self.kind in ("force", "pitchRate", "rollRate") or self.kind.lower().endswith(endings)

    @property
    def label(self) -> str:
        """As a heading: `Tire deflection 2`."""
        if not self.is_known or self.ahead:
            return self.name
        return re.sub("(?=[A-Z])", " ", self.kind).capitalize() + (f" {self.corner}" if self.corner else "")


_SHOWN = {
    "m": ("mm", 1e3),
    "m/s": ("mm/s", 1e3),
    "rad": ("°", math.degrees(1)),
    "rad/s": ("°/s", math.degrees(1)),
    "1": ("", 1.0),
}


def _rows(unit: str, scales: Mapping[str, float], role: Role = "output", **facts: Any) -> dict[str, Signal]:
    shown, factor = _SHOWN.get(unit, (unit.replace("s2", "s²"), 1.0))
    common = Signal("", "", unit, role=role, shown_unit=shown, shown_factor=factor)
    return {kind: replace(common, name=kind, kind=kind, scale=scale, **facts) for kind, scale in scales.items()}


_OF_THE_BODY = {
    **_rows("m", {"bodyPosition": 0.02}),
    **_rows("m/s", {"bodyVelocity": 0.1}),
    **_rows("m/s2", {"bodyAcceleration": 1.0}),
    **_rows("rad", {"pitch": 0.01, "roll": 0.02}),
    **_rows("rad/s", {"pitchRate": 0.05, "rollRate": 0.1}),
    **_rows("rad/s2", {"pitchAcceleration": 1.0, "rollAcceleration": 1.0}),
    **_rows("m/s2", dict.fromkeys(_MANOEUVRE, 1.0), "input"),
}
_OF_A_CORNER = {
    **_rows("N", {"force": 1000.0}, "command"),
    **_rows("1", {"valve": 1.0, "damperCommand": 1.0}, "command", low=0.0, high=1.0),
    **_rows("m", {"road": 0.02}, "road"),
    **_rows("m/s", {"roadVelocity": 1.0}, "road"),
    **_rows("N", {"springForce": 1000.0}, "part"),
    **_rows("m", {"compression": 0.02}, "input"),
    **_rows("m/s", {"compressionVelocity": 1.0}, "input"),
    **_rows("m", {"wheelPosition": 0.02, "travel": 0.02, "tireDeflection": 0.005, "roadAhead": 0.02}),
    **_rows("m", {"cornerX": 1.0, "cornerY": 1.0}, rest=None),
    **_rows("m/s", {"wheelVelocity": 0.4}),
    **_rows("m/s2", {"wheelAcceleration": 40.0}),
    **_rows("N", {"actuatorForce": 1000.0, "stopForce": 1000.0}),
    **_rows("N", {"tireLoad": 4000.0}, rest=None),
    **_rows("Pa", {"pressure": 3e5}, rest=None),
    **_rows("K", {"temperature": 300.0}, rest=None),
}
_KINDS = _OF_THE_BODY | _OF_A_CORNER
_NAME = re.compile(r"(?:roadAhead([1-9][0-9]{0,7})(ms|us)|(?!roadAhead)(\w+))(?:\[([1-9][0-9]{0,2})\])?")


@functools.lru_cache(maxsize=4096)
def describe(name: str) -> Signal:
    """What a name alone tells of a signal. One that we do not know is a kind of its own."""
    if match := _NAME.fullmatch(str(name)):
        count, unit, kind, corner = match.groups()
        ahead = int(count) * (1e-3 if unit == "ms" else 1e-6) if count else None
        if row := (_OF_A_CORNER if corner else _KINDS).get(kind or "roadAhead"):
            return replace(row, name=name, corner=int(corner) if corner else None, ahead=ahead)
    return Signal(name, name, rest=None)


def at_corner(kind: str, corner: int | str | None) -> str:
    """The name of a corner's signal. All corners share the body's."""
    return kind if corner is None or kind in _OF_THE_BODY else f"{kind}[{corner}]"


def corner_groups(corners: Sequence[int | None]) -> dict[str, Sequence[int | None]]:
    """The words that name some of these corners, where no word is all of them. The rear is all but the front axle."""
    if len(corners) < 2:
        return {"": corners}
    front = 1 if len(corners) < 4 or len(corners) % 2 else 2
    sides = {"left": corners[::2], "right": corners[1::2]} if front == 2 else {}
    return {"": corners, "front": corners[:front], "rear": corners[front:], **sides, **{str(k): [k] for k in corners}}


def covered(fmu: Fmu, name: str) -> list[str]:
    """The variables that a setting stands for: `damping` for all corners, `damping[rear]` for the rear ones."""
    if name in fmu.variables:
        return [name]
    (kind, _, word), corners = name.removesuffix("]").partition("["), Ports(fmu).corners
    is_by_corner = all(f"{kind}[{k}]" in fmu.variables for k in corners)
    if not is_by_corner or f"{kind}[{len(corners) + 1}]" in fmu.variables:
        return [name]
    return [f"{kind}[{k}]" for k in corner_groups(corners).get(word, ())] or [name]


def by_variable(fmu: Fmu, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Each setting on all that it covers, the wider first. Several values for a whole array stay as given."""
    found: dict[str, Any] = {}
    for name, value in widest_first(fmu, settings):
        is_whole = fmu.elements([name]) != [name] and (np.size(value) > 1 or "," in str(value))
        found |= dict.fromkeys([name] if is_whole else covered(fmu, name), value)
    return found


def widest_first(fmu: Fmu, settings: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """In this order, a setting for fewer corners or elements wins."""
    return sorted(settings.items(), key=lambda item: -len(fmu.elements(covered(fmu, item[0]))))


def look_ahead(name: str) -> float | None:
    """0.05 s for `roadAhead50ms`, the road that far ahead less the road under the wheel. None for other signals."""
    return describe(name).ahead


def road_ahead(seconds: float, corner: int | None = None) -> str:
    micro = round(seconds * 1e6)
    return at_corner(f"roadAhead{micro}us" if micro % 1000 else f"roadAhead{micro // 1000}ms", corner)


def derivative_of(name: str) -> str | None:
    """The input that takes this input's derivative: `roadVelocity[2]` for `road[2]`."""
    signal = describe(name)
    return at_corner(DERIVATIVES[signal.kind], signal.corner) if signal.kind in DERIVATIVES else None


def scale_of(name: str) -> float:
    return describe(name).scale


class Ports:
    """An FMU's inputs and outputs by name, with these values set on it and without the `absent` outputs.

    Looking a name up also finds the road ahead, and refuses any other that the FMU lacks.
    """

    def __init__(self, fmu: Fmu, values: Mapping[str, float] = {}, absent: Collection[str] = ()) -> None:
        self.inputs = fmu.names("input")
        self.outputs = tuple(name for name in fmu.names("output") if name not in absent)
        self._rows = {name: _declared(fmu, name, values) for name in (*self.inputs, *self.outputs)}
        numbers = {row.corner for row in self._rows.values() if row.corner and row.kind in REQUIRED_INPUTS}
        #: (None,) for a quarter car.
        self.corners: tuple[int | None, ...] = tuple(sorted(numbers)) or (None,)
        self.commands = self._inputs_of(*COMMANDS)
        self.forces, self.roads = self._inputs_of("force"), self._inputs_of("road")
        #: Each road, with the input that takes its derivative if there is one.
        self.driven = {road: slope if (slope := derivative_of(road)) in self.inputs else None for road in self.roads}
        #: All that can be observed or rewarded.
        self.signals = (*self.outputs, *self.commands, *self.roads)
        #: The outputs that depend on where the masses are and how they move, but not on the forces.
        self.motion = self.of(*MASSES, "travel", "tireDeflection")
        #: What an env observes by default.
        self.states = self.of(*STATES, "pitchRate", "rollRate")
        given = {*values, *fmu.tables, *_MANOEUVRE}
        #: Inputs that stay at their start values: we do not drive them, no block does, and no value is set on them.
        self.undriven = tuple(name for name in self.inputs if self[name].role == "input" and name not in given)
        #: What the FMU lacks to be a vehicle.
        self.missing = fmu.lacks(self._everywhere(REQUIRED_INPUTS), self._everywhere(REQUIRED_OUTPUTS))

    def of(self, *kinds: str) -> tuple[str, ...]:
        """The names that it has of these kinds, in their order and then by corner. A full name stands for itself."""
        names = (name for kind in kinds for name in (kind, *(at_corner(kind, corner) for corner in self.corners)))
        return tuple(dict.fromkeys(name for name in names if name in self._rows or self._is_ahead(name)))

    def __getitem__(self, name: str) -> Signal:
        if name not in self._rows and self._is_ahead(name):
            row = describe(name)
            return replace(row, description=f"Road height {row.ahead:g} s ahead, less that under the wheel")
        check_known("signal", name, self._rows)
        return self._rows[name]

    def __contains__(self, name: object) -> bool:
        return name in self._rows

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def _is_ahead(self, name: str) -> bool:
        return bool((row := describe(name)).ahead) and at_corner("road", row.corner) in self.inputs

    def _inputs_of(self, *kinds: str) -> tuple[str, ...]:
        return tuple(name for name in self.of(*kinds) if name in self.inputs)

    def _everywhere(self, kinds: Collection[str]) -> list[str]:
        return list(dict.fromkeys(at_corner(kind, corner) for kind in kinds for corner in self.corners))


def _declared(fmu: Fmu, name: str, values: Mapping[str, float]) -> Signal:
    variable, row = fmu.variables[name], describe(name)
    row = replace(row, description=variable.description or name)
    if not row.is_known:
        row = replace(row, unit=variable.unit, shown_unit=variable.unit)
    if variable.causality == "output":
        return replace(row, role="output")
    rest = 0.0 if row.is_fed else values.get(name, variable.start or 0.0)
    low, high = max(row.low, variable.low), min(row.high, variable.high)
    return replace(row, role="input" if row.role == "output" else row.role, rest=rest, low=low, high=high)

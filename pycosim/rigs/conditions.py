"""What the rig does to a spring in each run."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pycosim.errors import InputError, check_known, check_range
from pycosim.numerics.curves import Polyline, Spline
from pycosim.roads import parse_road
from pycosim.storage.formats import PathLike, existing_file, parse_toml
from pycosim.tables.units import quantity

_FORMAT = 1
_SPEED = 20.0  # At which a road becomes a motion in time.
_UNITS = {"pressure": "Pa", "temperature": "K", "height": "m", "peak": "m", "duration": "s", "keep": "s"}

# Table 1 of the air-spring paper: each motion, with the initial temperatures in degC and gauge pressures in MPa.
_PAPER = {
    "sine:amplitude=0.02,frequency=0.4": [
        (22.412, 0.205),
        (22.748, 0.288),
        (22.644, 0.387),
        (23.059, 0.481),
        (22.720, 0.582),
    ],
    "sine:amplitude=0.02,frequency=1": [
        (22.379, 0.205),
        (22.766, 0.289),
        (22.678, 0.386),
        (23.059, 0.483),
        (22.720, 0.580),
    ],
    "sine:amplitude=0.02,frequency=2": [
        (22.562, 0.205),
        (22.675, 0.290),
        (22.818, 0.385),
        (22.855, 0.485),
        (22.971, 0.579),
    ],
    "iso:A,high=2.83": [(22.171, 0.196), (22.400, 0.293), (22.504, 0.390), (22.669, 0.490), (22.739, 0.585)],
}


@dataclass(frozen=True)
class Run:
    """One run, ready for the rig. Both curves are of time."""

    name: str
    compression: Spline
    valve: Polyline
    parameters: Mapping[str, float]
    duration: float
    keep: float


@dataclass(frozen=True)
class Condition:
    """A `[[run]]` of a conditions file. None leaves the spring's own value."""

    name: str
    motion: str  # Any smooth road. Its height is the compression.
    valve: str = "open"
    pressure: float | None = None
    temperature: float | None = None
    height: float | None = None
    peak: float | None = None  # Scale the motion to this largest compression or extension.
    duration: float = 60.0
    keep: float = 40.0  # How much of the end is written.

    @classmethod
    def parse(cls, given: Mapping[str, Any], number: int) -> "Condition":
        for key in given:
            check_known("run setting", key, [field.name for field in dataclasses.fields(cls)])
        if "motion" not in given:
            raise InputError(f"Run {number} has no motion. Give one, such as 'sine:amplitude=20mm,frequency=1'.")
        values: dict[str, Any] = {"name": f"run-{number:02}"}
        for key, value in given.items():
            values[key] = quantity(f"The {key} of run {number}", value, _UNITS[key]) if key in _UNITS else str(value)
        values.setdefault("keep", values.get("duration", cls.duration) * cls.keep / cls.duration)
        return cls(**values)

    def __post_init__(self) -> None:
        if not re.fullmatch(r'\w[^\x00-\x1f<>:"/\\|?*]{0,80}', self.name):
            raise InputError(f"The run name '{self.name}' cannot name a file. Start with a letter, and use no / or :.")
        check_known("valve setting", self.valve, ("open", "shut", "switch"))
        check_range(f"The duration of {self.name}", self.duration, 0.01, 36_000, "s")
        check_range(f"The kept time of {self.name}", self.keep, 0.001, self.duration, "s")
        if self.pressure is not None and 0 < self.pressure < 1000:
            raise InputError(f"The pressure of {self.name} is {self.pressure:g} Pa. Give its unit, as in '0.3MPa'.")

    def run(self, random: np.random.Generator) -> Run:
        curve = parse_road(self.motion).profile(random, _SPEED, self.duration)
        if not isinstance(curve, Spline):
            raise InputError(f"The motion of {self.name} jumps, which no shaker can do. Use a bump or a sine.")
        reach = np.abs(curve.coefficients[: int(_SPEED * self.duration / curve.spacing) + 3]).max()
        scale = self.peak / reach if self.peak and reach else 1.0
        compression = Spline(curve.coefficients * np.float32(scale), curve.spacing / _SPEED, curve.periodic)
        if self.valve == "switch":
            switches = np.r_[0, np.cumsum(random.uniform(0.3, 2.0, int(self.duration / 0.3) + 1))]
            valve = Polyline(switches, 1.0 - np.arange(len(switches)) % 2).held()
        else:
            valve = Polyline.constant(self.valve == "open")
        given = {"initialPressure": self.pressure, "ambientTemperature": self.temperature, "height": self.height}
        parameters = {name: value for name, value in given.items() if value is not None}
        return Run(self.name, compression, valve, parameters, self.duration, self.keep)


def standard_conditions() -> list[Condition]:
    """The paper's 20 conditions with the valve open and shut, then valve switching, then a car's full stroke."""
    tests = [(motion, *start) for motion, starts in _PAPER.items() for start in starts]
    conditions = [
        Condition(f"test-{number:02}-{valve}", motion, valve, round(pressure * 1e6), celsius + 273.15)
        for number, (motion, celsius, pressure) in enumerate(tests, start=1)
        for valve in ("open", "shut")
    ]
    sine, rough = "sine:amplitude=0.02,frequency=1", "iso:A,low=0.03,high=1"
    for kilopascal in (220, 288, 400):
        conditions += [
            Condition(f"switch-sine-{kilopascal}kPa", sine, "switch", 1e3 * kilopascal),
            Condition(f"switch-random-{kilopascal}kPa", rough, "switch", 1e3 * kilopascal, peak=0.04),
            *(
                Condition(f"stroke-{kilopascal}kPa-{v}", rough, v, 1e3 * kilopascal, peak=0.1, keep=60)
                for v in ("open", "shut")
            ),
        ]
    return conditions


def parse_conditions(source: PathLike | Sequence[Mapping[str, Any]]) -> list[Condition]:
    """From a TOML file of `[[run]]` tables, or from such tables themselves."""
    runs: Any = source
    if not isinstance(source, list | tuple):
        runs = parse_toml(existing_file(source), _FORMAT, ["run"]).get("run")  # type: ignore[arg-type]
    if not runs or not isinstance(runs, list | tuple) or not all(isinstance(run, Mapping) for run in runs):
        raise InputError("The conditions hold no run. Start each with [[run]], and give it a motion.")
    return [Condition.parse(run, number) for number, run in enumerate(runs, start=1)]

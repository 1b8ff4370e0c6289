"""The signal names that make an FMU a vehicle. Units are SI, up is positive, and zero is static equilibrium."""

import re

from pycosim.fmi.archive import Fmu

REQUIRED_INPUTS = ("force", "road")
#: The inputs that a controller may command.
COMMANDS = ("force", "valve", "damperCommand")
#: The outputs that depend on where the masses are and how they move, but not on the force.
MOTION = ("bodyPosition", "bodyVelocity", "wheelPosition", "wheelVelocity", "travel", "tireDeflection")
REQUIRED_OUTPUTS = (*MOTION, "bodyAcceleration")
#: What `gain:` feeds back, and what an env observes by default.
STATES = ("travel", "bodyVelocity", "tireDeflection", "wheelVelocity")
#: What a series car can measure, and what `lqg` reads by default.
REAL_SENSORS = ("bodyAcceleration", "wheelAcceleration", "travel")

#: Inputs whose derivative is a further input, because an FMU cannot differentiate its own.
DERIVATIVES = {"road": "roadVelocity", "compression": "compressionVelocity"}

#: An observation is a signal over its scale. They are fixed, so a policy needs no running statistics.
SCALES = {
    "bodyPosition": 0.02,
    "bodyVelocity": 0.1,
    "bodyAcceleration": 1.0,
    "wheelPosition": 0.02,
    "wheelVelocity": 0.4,
    "wheelAcceleration": 40.0,
    "travel": 0.02,
    "tireDeflection": 0.005,
    "tireLoad": 4000.0,
    "force": 1000.0,
    "actuatorForce": 1000.0,
    "stopForce": 1000.0,
    "road": 0.02,
    "pressure": 3e5,
    "temperature": 300.0,
}

_AHEAD = re.compile(r"roadAhead([1-9][0-9]{0,7})(ms|us)")


def look_ahead(name: str) -> float | None:
    """0.05 s for `roadAhead50ms`, the road that far ahead less the road under the wheel. None for other signals."""
    match = _AHEAD.fullmatch(str(name))
    return int(match[1]) * (1e-3 if match[2] == "ms" else 1e-6) if match else None


def road_ahead(seconds: float) -> str:
    micro = round(seconds * 1e6)
    return f"roadAhead{micro}us" if micro % 1000 else f"roadAhead{micro // 1000}ms"


def scale_of(name: str) -> float:
    return SCALES["road"] if look_ahead(name) else SCALES.get(name, 1.0)


def missing_signals(fmu: Fmu) -> list[str]:
    """What an FMU lacks to be a vehicle."""
    return fmu.lacks(REQUIRED_INPUTS, REQUIRED_OUTPUTS)

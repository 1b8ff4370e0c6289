"""How closely a ride must be sampled, so that nothing on its road or in its car falls between the samples."""

import contextlib
import math

import numpy as np

from pycosim.equations import watched
from pycosim.equations.graph import substitute, symbols
from pycosim.equations.native import compile_function
from pycosim.errors import InputError, SimulationError
from pycosim.fmi.composition import Member
from pycosim.numerics.curves import Curve, Polyline
from pycosim.solver.engines.expressions import as_rows
from pycosim.vehicles.vehicle import Vehicle

# Three intervals of a 10 ms period integrate the wheel's motion to a few parts in a thousand.
_LONGEST, _SHORTEST = 0.01 / 3, 2e-5
_OVER_A_JUMP = 2e-4
_WHEEL_LAG = 0.01  # The tire takes up what the road does in less time than this.
_RADIANS = 0.5  # That the road's quick part may turn through in an interval.
_MANY = 30  # Over this many like periods, the errors of the single ones cancel.
_OVER_A_PULSE = 100  # Intervals. Each edge is placed only to within one.
_LOOKS = 100_001  # At the car's schedule, over a ride.


def mode_interval(vehicle: Vehicle) -> float:
    """The interval that follows the car's fastest oscillation. Finding a Co-Simulation FMU's would take too long."""
    fastest = 0.0
    # A car that cannot start says so when it is ridden.
    with contextlib.suppress(InputError, SimulationError):
        poles = np.zeros(0) if vehicle.is_cosimulated else np.linalg.eigvals(vehicle.linear_model.a)
        fastest = np.abs(poles[np.abs(poles.imag) > 0.1 * np.abs(poles)]).max(initial=0)
    return max(_OVER_A_JUMP, _RADIANS / fastest) if fastest else math.inf


def pulse_interval(vehicle: Vehicle, duration: float) -> float:
    """The interval that resolves what the car's own equations switch on and off by the clock, such as a blow."""
    members = vehicle.fmu.composition.members if vehicle.fmu.composition else [Member("", vehicle.fmu, {})]
    return min(_pulse_interval(vehicle, member, duration) for member in members)


def _pulse_interval(vehicle: Vehicle, member: Member, duration: float) -> float:
    found, fmu = watched(member.fmu), member.fmu
    fixed = {name: node for name, node in found.variables.items() if not fmu.variables[name].is_continuous}
    timed = [node for node in found.indicators if {found.time, *fixed.values()}.issuperset(symbols([node]))]
    if not timed:
        return math.inf
    (rows, meanings), times = as_rows(fmu, fixed), np.linspace(0, duration, _LOOKS)
    points = np.array(np.broadcast_arrays(times, *vehicle.read_at_rest(list(map(member.qualified, fixed))).values()))
    (values,) = compile_function([[found.time, *rows]], [substitute(timed, meanings)])(points)
    relation, k = np.nonzero(np.diff(values > 0))
    before, after = values[relation, k], values[relation, k + 1]
    gaps = np.diff(np.sort(times[k] + times[1] * before / (before - after)))
    return max(_SHORTEST, float(gaps[gaps > 1e-9].min(initial=math.inf)) / _OVER_A_PULSE)


def longest_interval(profile: Curve, speed: float, period: float) -> float:
    """The interval at which Simpson's rule gives the cost of a ride on this road to 1%."""
    if isinstance(profile, Polyline):
        # Each period has its own samples at both ends, so a corner there does no harm.
        periods = profile.knots / speed / period
        gaps = np.diff(profile.knots) / speed
        on_the_grid = np.abs(periods - periods.round()).max() < 1e-6
        return float(np.clip(math.inf if on_the_grid else gaps.min(initial=math.inf) / 2, _OVER_A_JUMP, _LONGEST / 2))
    step = profile.spacing / speed
    lag = max(1, round(_WHEEL_LAG / step))
    heights = np.pad(profile.coefficients.astype(float), (0, lag), "wrap" if profile.periodic else "edge")
    if not profile.periodic:
        heights = np.pad(heights, (lag, 0), "edge")
    rates, changes = np.diff(heights) / step, heights[lag:] - heights[:-lag]
    shares = np.add.reduceat(rates**2, np.arange(0, len(rates), lag))
    if not changes.any() or shares.sum() ** 2 > _MANY * (shares @ shares):
        return _LONGEST
    interval = _RADIANS * math.sqrt((changes @ changes) / (rates @ rates))
    # On the sharpest features the wheel stands still, and the whole cost is the tire's.
    return float(np.clip(interval * (0.75 if interval < _LONGEST / 2 else 1), _SHORTEST, _LONGEST))

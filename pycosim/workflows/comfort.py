"""pycosim comfort"""

import functools
from collections.abc import Mapping, Sequence

from pycosim.errors import InputError
from pycosim.errors.arguments import checked
from pycosim.metrics.comfort import Comfort, Exposure, assess, axes_of
from pycosim.metrics.seat import Seat
from pycosim.storage.formats import TableLike
from pycosim.tables.headings import Heading
from pycosim.tables.reader import TIME, Role, read
from pycosim.tables.sampling import evenly
from pycosim.tables.units import Quantity

_WORDS = ("acceleration", "accel", "acc", "az", "a", "z", "vertical")
_ANGLES = [Role(f"{angle}Acceleration", "rad/s2", (angle, *_WORDS[:3]), required=False) for angle in ("roll", "pitch")]
_ON_REQUEST = [
    *(Role(f"{angle}Rate", "rad/s", required=False) for angle in ("roll", "pitch")),
    *(Role(f"{axis}Acceleration", "m/s2", required=False) for axis in ("longitudinal", "lateral")),
]
_VERTICAL = Role("acceleration", "m/s2", _WORDS)
_ROLES = (TIME, *_ON_REQUEST, *_ANGLES, _VERTICAL)
_RATES = (10, 1e6)
_HIGHEST = 98_066.5  # In m/s2. More is a logger's code for "no reading".


@checked
def comfort(
    file: TableLike,
    hours: float = Exposure.hours,
    days: float = Exposure.days,
    age: float = Exposure.age,
    years: int = Exposure.years,
    sex: str = Exposure.sex,
    *,
    seat: str | Sequence[Quantity] = (),
    columns: Mapping[str, str | int] = {},
    units: Mapping[str, str] = {},
) -> Comfort:
    """Rate a log of vertical acceleration, for a person who rides so for these hours a day and days a year.

    The total value also counts the log's `rollAcceleration` and `pitchAcceleration`. `columns` may name a gyro's
    `rollRate` and `pitchRate` in their place, and a `longitudinalAcceleration` and a `lateralAcceleration`. `seat` is
    forward, left and up from the sensor.
    """
    exposure, place = Exposure(hours, days, age, years, sex), Seat.parse(seat)
    table = read(file, _ROLES, columns, units, narrow=functools.partial(_roles, columns))
    for name in (name for name in table.values if name != "time"):
        if (spikes := table.lines[abs(table[name]) > _HIGHEST]).size:
            size = "over 10,000 g" if name == "acceleration" else "impossibly large"
            raise InputError(f"{table.path}, line {spikes[0]}: the {name} is {size}. Mend or delete that row.")
    values, step = evenly(table)
    if not _RATES[0] <= round(1 / step, 3) <= _RATES[1]:
        raise InputError(
            f"{table.path} has {1 / step:.3g} samples a second, and comfort needs from 10 to a million. "
            "If its time is not in seconds, add --unit time=ms, or the right unit."
        )
    if "acceleration" in table.unitless and abs(abs(values["acceleration"].mean()) - 1) < 0.1:
        raise InputError(
            f"{table.path} states no unit, and a mean of 1 looks like g. Add --unit acceleration=g, or =m/s2."
        )
    table.announce_units(_ROLES)
    body = axes_of(values, 1 / step)
    if place != Seat() and not body.keys() & {"roll", "pitch"}:
        raise InputError(f"{table.path} has no roll or pitch, so it cannot tell of another seat. Leave out the seat.")
    felt = place.accelerations({"vertical": values["acceleration"], **body})
    return assess(felt.pop("vertical"), 1 / step, exposure, felt)


def _roles(columns: Mapping[str, str | int], headings: Sequence[Heading]) -> list[Role]:
    """A column that is only called `pitch` holds an angle, and one called `ax` mostly the car's braking."""
    words = {word for heading in headings if {*heading.words} & {*_WORDS[:3]} for word in heading.words}
    named = [role for role in _ANGLES if role.words[0] in words and f"{role.words[0]}Rate" not in columns]
    return [role for role in _ROLES if role.required or role.name in columns or role in named]

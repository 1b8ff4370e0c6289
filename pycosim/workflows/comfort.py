"""pycosim comfort"""

from collections.abc import Mapping

from pycosim.errors import InputError
from pycosim.errors.arguments import checked
from pycosim.metrics.comfort import Comfort, Exposure, assess
from pycosim.storage.formats import TableLike
from pycosim.tables.reader import TIME, Role, read
from pycosim.tables.sampling import evenly

_WORDS = ("acceleration", "accel", "acc", "az", "a", "z", "vertical")
_ROLES = (TIME, Role("acceleration", "m/s2", _WORDS))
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
    columns: Mapping[str, str | int] = {},
    units: Mapping[str, str] = {},
) -> Comfort:
    """Rate a log of vertical acceleration, for a person who rides so for these hours a day and days a year."""
    exposure = Exposure(hours, days, age, years, sex)
    table = read(file, _ROLES, columns, units)
    if (spikes := table.lines[abs(table["acceleration"]) > _HIGHEST]).size:
        raise InputError(f"{table.path}, line {spikes[0]}: the acceleration is over 10,000 g. Mend or delete that row.")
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
    return assess(values["acceleration"], 1 / step, exposure)

"""Put a log on an even time grid."""

import numpy as np

from pycosim.errors import InputError
from pycosim.tables.reader import Table

_LONGEST_GAP = 20  # In steps.


def evenly(table: Table) -> tuple[dict[str, np.ndarray], float]:
    """The columns at a constant step, and that step."""
    time = table["time"]
    if len(time) < 8 or time[-1] <= time[0]:
        table.check_rising("time")
        raise InputError(f"{table.path} has {len(time)} rows, and a log needs at least 8.")
    table.check_rising("time", strictly=False)
    even, step = np.linspace(time[0], time[-1], len(time), retstep=True)
    gaps = np.diff(time)
    # Stamps that were only rounded are a multiple of some tick, and stay within one tick of the even grid.
    tick = gaps[gaps > 0].min() if (gaps == 0).any() else min(np.ptp(gaps), 0.9 * step)
    ticks = (time - time[0]) / tick if tick > 1e-3 * step else np.zeros(1)
    is_rounded = np.abs(ticks - ticks.round()).max() < 1e-3 and np.ptp(gaps) <= 1.001 * max(tick, 1e-3 * step)
    if is_rounded and np.abs(time - even).max() <= max(tick, 0.01 * step):
        return dict(table.values), float(step)

    from scipy.interpolate import Akima1DInterpolator

    table.check_rising("time")
    step = float(np.median(gaps))
    if gaps.max() > _LONGEST_GAP * step:
        line = table.lines[np.argmax(gaps) + 1]
        raise InputError(f"{table.path}, line {line}: {gaps.max():.3g} s of the log are missing. Split the file there.")
    even = np.linspace(time[0], time[-1], round((time[-1] - time[0]) / step) + 1)
    columns = {name: Akima1DInterpolator(time, values)(even) for name, values in table.values.items()}
    return columns, float(even[1] - even[0])

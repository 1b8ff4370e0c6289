"""The tables and plots of a fitted spring."""

from collections.abc import Mapping, Sequence

import numpy as np

from pycosim.numerics.fourier import fast_size
from pycosim.report.page import COLOURS, Section
from pycosim.report.panels import Panel, Series, draw_panels

MAX_RUNS = 60
_SECONDS, _POINTS, _BANDS = 5.0, 500, 24
_GREY, _ORANGE = COLOURS[0], COLOURS[2]

#: Time, compression, velocity, force and any pressure.
Columns = Mapping[str, np.ndarray]


def run_section(runs: Mapping[str, tuple[Columns, Columns]]) -> Section:
    """A row for each run, from its log and the model's response."""
    rows = {name: _panels(*pair) for name, pair in list(runs.items())[:MAX_RUNS]}
    note = f"The log is grey, and the model orange. Loops and pressures show the last {_SECONDS:g} s."
    more = f" Only the first {MAX_RUNS} runs are drawn." if len(runs) > MAX_RUNS else ""
    return Section("Each run", note + more, image=draw_panels(rows))


def _panels(log: Columns, response: Columns) -> list[Panel]:
    time, x = log["time"], log["compression"]
    recent = np.searchsorted(time, time[-1] - _SECONDS)
    last = slice(recent, None, (len(time) - recent) // _POINTS + 1)
    loops, curves, spectra, pressures = [], [], [], []
    for source, colour, line, marks in ((log, _GREY, "line", "dots"), (response, _ORANGE, "dashed", "specks")):
        loops.append(Series(1e3 * x[last], source["force"][last], colour, line))
        curves.append(Series(log["velocity"][last], source["force"][last], colour, line))
        frequency, stiffness = _stiffness(time, x, source["force"])
        spectra.append(Series(frequency, stiffness / 1e3, colour, marks))
        if "pressure" in source:
            pressures.append(Series(time[last], source["pressure"][last] / 1e3, colour, line))
    buckets = np.unique(np.linspace(0, len(time) - 1, _POINTS // 3, dtype=int))
    low, high = (extreme.reduceat(response["force"] - log["force"], buckets) for extreme in (np.minimum, np.maximum))
    errors = Series(np.r_[time[buckets], time[buckets][::-1]], np.r_[low, high[::-1]], _ORANGE, "band")
    return [
        Panel("Force [N] by compression [mm]", loops),
        Panel("Error [N] by time [s]", [errors]),
        Panel("Stiffness [N/mm] by frequency [Hz]", spectra, is_spectrum=True),
        Panel("Pressure [kPa] by time [s]", pressures)
        if len(pressures) == 2
        else Panel("Force [N] by velocity [m/s]", curves),
    ]


def _stiffness(time: np.ndarray, compression: np.ndarray, force: np.ndarray) -> Sequence[np.ndarray]:
    """The size of the dynamic stiffness, in each band of frequency that the motion excites."""
    size = fast_size(len(time))
    x, f = (np.fft.rfft((signal - signal.mean()) * np.hanning(len(time)), size)[1:] for signal in (compression, force))
    edges = np.unique(np.geomspace(1, len(x), _BANDS + 1).astype(int))[:-1] - 1
    frequencies = np.arange(1, len(x) + 1) / (size * (time[1] - time[0]))
    power, cross, centre = (np.add.reduceat(y, edges) for y in (abs(x) ** 2, f * x.conj(), frequencies * abs(x) ** 2))
    excited = power > 1e-3 * power.max()
    return centre[excited] / power[excited], abs(cross[excited]) / power[excited]

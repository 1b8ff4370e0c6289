"""The tables and plots of a fitted spring."""

from collections.abc import Mapping, Sequence

import numpy as np

from pycosim.numerics.fourier import fast_size
from pycosim.report.charts import Chart, Panel, Series, extremes
from pycosim.report.page import Section

MAX_RUNS = 60
_SECONDS, _POINTS, _BANDS = 5.0, 500, 24
_GREY, _ORANGE = 0, 2

#: Time, compression, velocity, force and any pressure.
Columns = Mapping[str, np.ndarray]


def run_section(runs: Mapping[str, tuple[Columns, Columns]]) -> Section:
    """A row of plots for each run, from its log and the model's response."""
    note = f"The log is grey, and the model orange. Loops and pressures show at most the last {_SECONDS:g} s."
    more = f" Only the first {MAX_RUNS} runs are drawn." if len(runs) > MAX_RUNS else ""
    rows = {name: _panels(*pair) for name, pair in list(runs.items())[:MAX_RUNS]}
    return Section("Each run", note + more, charts=[Chart([*rows.values()], 130, row_titles=[*rows])])


def _panels(log: Columns, response: Columns) -> list[Panel | None]:
    time, x = log["time"], log["compression"]
    recent = np.searchsorted(time, time[-1] - _SECONDS)
    last = recent + extremes(log["force"][recent:], _POINTS)
    loops, curves, spectra, pressures = [], [], [], []
    for label, source, colour, line in (("log", log, _GREY, "line"), ("model", response, _ORANGE, "dashed")):
        loops.append(Series(label, 1e3 * x[last], source["force"][last], colour, line))
        curves.append(Series(label, log["velocity"][last], source["force"][last], colour, line))
        frequency, stiffness = _stiffness(time, x, source["force"])
        spectra.append(Series(label, frequency, stiffness / 1e3, colour, "dots"))
        if "pressure" in source:
            pressures.append(Series(label, time[last], source["pressure"][last] / 1e3, colour, line))
    error = response["force"] - log["force"]
    kept = extremes(error, _POINTS)
    excited, highest = np.asarray(spectra[0].x), max(np.max(one.y, initial=0) for one in spectra)
    return [
        Panel("Force [N]", loops, "Compression [mm]"),
        Panel("Error [N]", [Series("model", time[kept], error[kept], _ORANGE)], "Time [s]"),
        Panel(
            "Stiffness [N/mm]", spectra, "Frequency [Hz]", "x", (excited[0] / 3, 3 * excited[-1]), (0, 1.25 * highest)
        )
        if highest > 0
        else None,
        Panel("Pressure [kPa]", pressures, "Time [s]")
        if len(pressures) == 2
        else Panel("Force [N]", curves, "Velocity [m/s]"),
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

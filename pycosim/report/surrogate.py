"""The tables and plots of a fitted spring."""

from collections.abc import Mapping, Sequence

import numpy as np

from pycosim.report.page import Section, canvas, embed, logarithmic

MAX_RUNS = 60
_SECONDS, _POINTS, _BANDS = 5.0, 500, 24

#: Time, compression, force and any pressure.
Columns = Mapping[str, np.ndarray]


def run_section(runs: Mapping[str, tuple[Columns, Columns]]) -> Section:
    """A row for each run, from its log and the model's response."""
    shown = list(runs.items())[:MAX_RUNS]
    columns = 3 + any("pressure" in log and "pressure" in response for _, (log, response) in shown)
    height = 0.9 + 1.75 * len(shown)
    with canvas(height, len(shown), columns) as (figure, axes):
        # Fitting the layout of so many axes would take longer than drawing them.
        figure.set_layout_engine(None)
        figure.subplots_adjust(0.06, 0.5 / height, 0.99, 1 - 0.65 / height, wspace=0.3, hspace=0.55)
        for row, (name, (log, response)) in zip(axes.reshape(-1, columns), shown, strict=True):
            time, x = log["time"], log["compression"]
            recent = np.searchsorted(time, time[-1] - _SECONDS)
            last = slice(recent, None, (len(time) - recent) // _POINTS + 1)
            for source, colour, style in ((log, "C0", "-"), (response, "C2", "--")):
                row[0].plot(1e3 * x[last], source["force"][last], style, color=colour, linewidth=0.7)
                frequency, stiffness = _stiffness(time, x, source["force"])
                row[2].plot(frequency, stiffness / 1e3, "o" if source is log else "x", color=colour, markersize=4)
                if columns > 3 and "pressure" in source:
                    row[3].plot(time[last], source["pressure"][last] / 1e3, style, color=colour, linewidth=0.7)
            buckets = np.unique(np.linspace(0, len(time) - 1, _POINTS // 3, dtype=int))
            error = response["force"] - log["force"]
            band = (extreme.reduceat(error, buckets) for extreme in (np.minimum, np.maximum))
            row[1].fill_between(time[buckets], *band, color="C2", linewidth=0.4)
            row[2].set(xlim=(frequency.min() / 3, frequency.max() * 3), ylim=(0, 1.3 * row[2].dataLim.ymax))
            logarithmic(row[2], "x")
            row[2].minorticks_off()
            labels = ("Force [N] by compression [mm]", "Error [N] by time [s]", "Stiffness [N/mm] by frequency [Hz]")
            for ax, label in zip(row, (*labels, "Pressure [kPa] by time [s]"), strict=False):
                ax.set_xlabel(label, fontsize=7, labelpad=1)
                ax.tick_params(labelsize=7)
                ax.locator_params("y", nbins=3)
            row[0].set_title(name, fontsize=9, loc="left", y=1)
        note = f"The log is grey, and the model orange. Loops and pressures show the last {_SECONDS:g} s."
        more = f" Only the first {MAX_RUNS} runs are drawn." if len(runs) > MAX_RUNS else ""
        return Section("Each run", note + more, image=embed(figure))


def _stiffness(time: np.ndarray, compression: np.ndarray, force: np.ndarray) -> Sequence[np.ndarray]:
    """The size of the dynamic stiffness, in each band of frequency that the motion excites."""
    x, f = (np.fft.rfft((signal - signal.mean()) * np.hanning(len(time)))[1:] for signal in (compression, force))
    edges = np.unique(np.geomspace(1, len(x), _BANDS + 1).astype(int))[:-1] - 1
    frequencies = np.arange(1, len(x) + 1) / np.ptp(time)
    power, cross, centre = (np.add.reduceat(y, edges) for y in (abs(x) ** 2, f * x.conj(), frequencies * abs(x) ** 2))
    excited = power > 1e-3 * power.max()
    return centre[excited] / power[excited], abs(cross[excited]) / power[excited]

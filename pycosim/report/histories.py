"""Charts of rides against time and against frequency."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from pycosim.metrics.trace import Trace
from pycosim.numerics.fourier import fast_size
from pycosim.report.charts import BLACK, Chart, Panel, Series, extremes, grid
from pycosim.report.corners import by_kind, corner_label, corner_names, with_unit
from pycosim.report.figures import NOTHING, baseline_of
from pycosim.vehicles.ports import COMMANDS, describe

Traces = Mapping[str, Trace]
#: From and until, in s.
Window = tuple[float, float]

_ACCELERATIONS = ("bodyAcceleration", "pitchAcceleration", "rollAcceleration")
_POSITIONS = ("bodyPosition", "pitch", "roll")
_POINTS = 400_000  # In all of a chart, where each takes 11 bytes.
_BANDS = np.geomspace(0.25, 50, 62)  # An eighth of an octave each.


def colours_of(names: Collection[str]) -> dict[str, int]:
    """The baseline is grey."""
    baseline = baseline_of(names)
    return {name: k for k, name in enumerate(sorted(names, key=lambda name: name != baseline))}


def is_moved(traces: Sequence[Trace], name: str) -> bool:
    """Whether a signal ever differs, within a ride or between the rides."""
    ends = np.concatenate([trace.signals[name][:, -1] for trace in traces])
    return bool(np.ptp(ends) > NOTHING * describe(name).scale)


def usual_rows(traces: Traces) -> list[list[str]]:
    """The signals to plot: the body's motions side by side, and then a row for each kind with its corners."""
    signals = next(iter(traces.values())).signals
    tire = "tireLoad" if by_kind(signals, ["tireLoad"]) else "tireDeflection"
    rows = [[name for name in names if name in signals] for names in (_ACCELERATIONS, _POSITIONS)]
    rows += by_kind(signals, ("travel", tire, *COMMANDS, "road")).values()
    moved = [[name for name in row if is_moved([*traces.values()], name)] for row in rows]
    # A corner that stands still keeps its place, so that the others stay above one another.
    return [row if describe(row[0]).corner else some for row, some in zip(rows, moved, strict=True) if some]


def history_chart(
    traces: Traces, rows: Sequence[Sequence[str]], window: Window | None = None, hidden: Collection[str] = ()
) -> Chart:
    """The whole of each ride, thinned. It opens on the window, which keeps more of its detail."""
    colours, corners = colours_of(traces), corner_names(next(iter(traces.values())).signals)
    most = int(np.clip(_POINTS / (len(traces) * sum(map(len, rows))), 100, 12_000))

    def panel(name: str) -> Panel:
        signal, having = describe(name), [label for label in colours if name in traces[label].signals]
        series = [
            Series(label, *_thinned(traces[label], name, most, window), colours[label], hidden=label in hidden)
            for label in having[: 1 if signal.kind == "road" else None]
        ]
        if signal.kind == "road":  # All rides have the same.
            series = [Series("", series[0].x, series[0].y, BLACK)]
        title = with_unit(corner_label(name, corners), signal.shown_unit)
        return Panel(title, series, "Time [s]", x_range=window, y_group=signal.kind)

    return Chart([[panel(name) for name in row] for row in rows], 120, share_x=True)


def strip_chart(traces: Traces, name: str, window: Window | None) -> Chart:
    """A panel for each controller, all to one scale, so that no ride hides another."""
    colours = colours_of(traces)
    panels = [
        Panel(
            label,
            [Series("", *_thinned(trace, name, 2000, window), colours[label])],
            "Time [s]",
            x_range=window,
            y_group=name,
        )
        for label, trace in traces.items()
    ]
    return Chart(grid(panels, 1 if len(panels) < 4 else 2), 80, share_x=True)


def spectrum_chart(traces: Traces) -> Chart:
    """A kind of signal has the mean of its corners' spectra."""
    colours, panels = colours_of(traces), []
    kinds = by_kind(next(iter(traces.values())).signals, (*_ACCELERATIONS, "travel", "tireDeflection"))
    for kind, names in kinds.items():
        if any(is_moved([*traces.values()], name) for name in names):
            signal, series = describe(kind), []
            for label, colour in colours.items():
                frequencies, density = np.mean([spectrum(traces[label], name) for name in names], axis=0)
                series.append(Series(label, frequencies, signal.shown_factor**2 * density, colour))
            unit = f"({signal.shown_unit})" if "/" in signal.shown_unit else signal.shown_unit
            panels.append(Panel(f"{signal.label} [{unit}²/Hz]", series, "Frequency [Hz]", "xy"))
    return Chart(grid(panels, 2 if len(panels) == 4 else 3), 240)


def spectrum(trace: Trace, name: str) -> np.ndarray:
    """Frequencies, and Welch's one-sided power spectral density averaged over a band about each.

    Hann windows that overlap by three quarters weigh all times alike, which half an overlap does not. So a frequency
    that the road has for only a while makes no false peak. A long ride has windows enough with less.
    """
    series = trace.signals[name][:, :-1].astype(np.float32).ravel()
    size = min(len(series), fast_size(round(trace.rate * np.clip(trace.duration / 3, 2, 8))))
    pieces = np.lib.stride_tricks.sliding_window_view(series, size)[:: np.clip(len(series) // 400, size // 4, size)]
    window, frequencies = np.hanning(size).astype(np.float32), np.fft.rfftfreq(size, 1 / trace.rate)
    edges = np.unique(np.searchsorted(frequencies, _BANDS).clip(1))
    lines = np.fft.rfft((pieces - pieces.mean(axis=1, keepdims=True)) * window)[:, : edges[-1]]
    density = 2 * np.mean(np.abs(lines) ** 2, axis=0) / (trace.rate * window @ window)
    return np.add.reduceat([frequencies[: edges[-1]], density], edges[:-1], axis=1) / np.diff(edges)


def _thinned(trace: Trace, name: str, most: int, window: Window | None) -> tuple[np.ndarray, np.ndarray]:
    """Times and values as they are shown. A signal has both its values at a jump."""
    values, width = trace.signals[name].ravel(), trace.signals[name].shape[1]
    kept = extremes(values, most // 2 if window else most)
    if window:
        first, last = (round(end / trace.period) * width for end in window)
        kept = np.union1d(kept, first + extremes(values[first:last], most // 2))
    return kept // width * trace.period + kept % width / trace.rate, describe(name).shown_factor * values[kept]

"""The plots that compare controllers on one road."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import mlab

from pycosim.control.cost import rms_of_kind
from pycosim.errors import check_known
from pycosim.metrics.trace import Summary, Trace
from pycosim.report.figures import Optima, reported
from pycosim.report.page import Section, add_legend, canvas, embed, logarithmic
from pycosim.vehicles.ports import describe

_BUCKETS = 1500
_OVER_TIME = ("bodyAcceleration", "bodyPosition", "travel", "tireDeflection", "force", "damperCommand", "valve", "road")


def ride_sections(
    traces: Mapping[str, Trace],
    summaries: Mapping[str, Summary],
    optima: Optima,
    tuned: Mapping[str, Mapping[str, float]],
) -> list[Section]:
    chosen = [
        [name, ", ".join(f"{key} = {x:.4g}" for key, x in found.items())] for name, found in tuned.items() if found
    ]
    note = "Lower left is better. A controller can buy comfort with a more uneven tire load, or with more travel."
    if optima:
        note += (
            " A line joins the optimal controllers of the car's linear model, ridden on this road with this period and "
            "delay, with exact readings and any force."
        )
    return [
        *([Section("What the designs chose", table=[["", "Gains or weights"], *chosen])] if chosen else []),
        Section("Comfort against road holding", note, image=_trade_off(summaries, optima)),
        Section("Over time", image=_histories(traces)),
        Section(
            "Spectra",
            "One-sided power spectral densities. The first peak is the body's mode, and the second the wheel's.",
            image=_spectra(traces),
        ),
    ]


def _trade_off(summaries: Mapping[str, Summary], optima: Optima) -> str:
    with canvas(4.2, columns=2, sharey=True) as (figure, axes):
        for ax, name in zip(axes, ("tireDeflection", "travel"), strict=True):
            label, unit, scale = _shown(name)
            points = np.array(
                [(scale * rms_of_kind(s.rms, name), s.rms["bodyAcceleration"]) for s in summaries.values()]
            )
            for k, point in enumerate(points):
                ax.plot(*point, "osD^vP"[k % 6], markersize=9, alpha=0.85, zorder=3)
            for curves, style in zip(optima.values(), ("k-", "k--"), strict=False):
                ax.plot(*(_undominated(curves[name]) * (scale, 1)).T, style)
            # The curves' ends lie far from any controller that one would use.
            widest, highest = np.maximum(points.max(axis=0), 1e-9)
            ax.set(xlabel=f"{label}, RMS [{unit}]", xlim=(0, 2.5 * widest), ylim=(0, 1.6 * highest))
        axes[0].set(ylabel="Body acceleration, RMS [m/s²]")
        return embed(figure, [*summaries, *optima])


def _undominated(points: np.ndarray) -> np.ndarray:
    """On a road that is far from random, some optimal designs are worse than another in both figures."""
    rising = points[np.argsort(points[:, 0])]
    return rising[rising[:, 1] <= np.fmin.accumulate(rising[:, 1])]


def history_figure(traces: Mapping[str, Trace], signals: Sequence[str]) -> Any:
    """A figure of pyplot's, which a script can show and a notebook displays."""
    from matplotlib import pyplot

    known = next(iter(traces.values())).signals
    for name in (names := signals or _over_time(traces)):
        check_known("signal", name, known)
    figure = pyplot.figure(figsize=(9, 1 + 1.5 * len(names)), layout="constrained")
    _draw_histories(figure.subplots(len(names), sharex=True, squeeze=False).ravel(), names, traces)
    add_legend(figure, list(traces))
    return figure


def _over_time(traces: Mapping[str, Trace]) -> list[str]:
    """A command is shown if any controller moves it."""
    return [
        name
        for name in reported(next(iter(traces.values())).signals, _OVER_TIME)
        if describe(name).role != "command" or any(np.ptp(trace.signals[name][:, -1]) for trace in traces.values())
    ]


def _histories(traces: Mapping[str, Trace]) -> str:
    names = _over_time(traces)
    with canvas(1.75 * len(names), rows=len(names), sharex=True) as (figure, axes):
        _draw_histories(axes, names, traces)
        return embed(figure, list(traces))


def _draw_histories(axes: Any, names: Sequence[str], traces: Mapping[str, Trace]) -> None:
    for ax, name in zip(axes, names, strict=True):
        (label, unit, scale), is_shared = _shown(name), describe(name).kind == "road" and ax is not axes[0]
        for trace in list(traces.values())[: 1 if is_shared else None]:
            series = trace.series(name)
            kept = _extremes(series)
            ax.plot(kept / trace.rate, scale * series[kept], linewidth=0.7, color="k" if is_shared else None)
        ax.set(ylabel=f"{label}\n[{unit}]" if unit else label)
        ax.margins(x=0)
    axes[-1].set(xlabel="Time [s]")
    axes[0].figure.align_ylabels()


def _shown(name: str) -> tuple[str, str, float]:
    signal = describe(name)
    return signal.label, signal.shown_unit, signal.shown_factor


def _extremes(series: np.ndarray) -> np.ndarray:
    """The indices of few enough points to draw, with every peak among them."""
    width = -(-len(series) // _BUCKETS)
    buckets = np.pad(series, (0, -len(series) % width), "edge").reshape(-1, width)
    return np.unique(np.arange(len(buckets)) * width + [buckets.argmin(axis=1), buckets.argmax(axis=1)])


def _spectra(traces: Mapping[str, Trace]) -> str:
    names = reported(next(iter(traces.values())).signals, ("bodyAcceleration", "travel", "tireDeflection"))
    with canvas(3.8, columns=len(names)) as (figure, axes):
        for ax, name in zip(axes, names, strict=True):
            label, unit, scale = _shown(name)
            for trace in traces.values():
                series = scale * trace.series(name)
                segment = min(len(series), round(trace.rate * np.clip(trace.duration / 4, 2, 8)))
                spectrum = mlab.psd(series, segment, trace.rate, "mean", noverlap=segment // 2)
                density, frequency = np.array(spectrum)
                band = (frequency > 0.2) & (frequency <= max(50, frequency[1]))
                ax.plot(frequency[band], np.maximum(density[band], 1e-12))
            logarithmic(ax, "xy")
            ax.set(xlabel="Frequency [Hz]", ylabel=f"{label} [({unit})²/Hz]")
        return embed(figure, list(traces))

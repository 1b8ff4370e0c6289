"""The plots that compare controllers on one road."""

from collections.abc import Mapping

import numpy as np
from matplotlib import mlab

from pycosim.metrics.trace import Summary, Trace
from pycosim.report.figures import SHOWN, Optima
from pycosim.report.page import Section, canvas, embed, logarithmic

_BUCKETS = 1500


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
            " A line joins the optimal controllers of the linearised car, ridden on this road with this period and "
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
            label, unit, scale = SHOWN[name]
            points = np.array([(scale * s.rms[name], s.rms["bodyAcceleration"]) for s in summaries.values()])
            for k, point in enumerate(points):
                ax.plot(*point, "osD^vP"[k % 6], markersize=9, alpha=0.85, zorder=3)
            for curves, style in zip(optima.values(), ("k-", "k--"), strict=False):
                ax.plot(*(curves[name] * (scale, 1)).T, style)
            # The curves' ends lie far from any controller that one would use.
            widest, highest = np.maximum(points.max(axis=0), 1e-9)
            ax.set(xlabel=f"{label}, RMS [{unit}]", xlim=(0, 2.5 * widest), ylim=(0, 1.6 * highest))
        axes[0].set(ylabel="Body acceleration, RMS [m/s²]")
        return embed(figure, [*summaries, *optima])


def _histories(traces: Mapping[str, Trace]) -> str:
    names = ("bodyAcceleration", "bodyPosition", "travel", "tireDeflection", "force", "road")
    with canvas(10.5, rows=len(names), sharex=True) as (figure, axes):
        for ax, name in zip(axes, names, strict=True):
            label, unit, scale = SHOWN[name]
            for trace in list(traces.values())[: 1 if name == "road" else None]:
                series = trace.series(name)
                kept = _extremes(series)
                ax.plot(kept / trace.rate, scale * series[kept], linewidth=0.7, color="k" if name == "road" else None)
            ax.set(ylabel=f"{label}\n[{unit}]")
            ax.margins(x=0)
        axes[-1].set(xlabel="Time [s]")
        figure.align_ylabels()
        return embed(figure, list(traces))


def _extremes(series: np.ndarray) -> np.ndarray:
    """The indices of few enough points to draw, with every peak among them."""
    width = -(-len(series) // _BUCKETS)
    buckets = np.pad(series, (0, -len(series) % width), "edge").reshape(-1, width)
    return np.unique(np.arange(len(buckets)) * width + [buckets.argmin(axis=1), buckets.argmax(axis=1)])


def _spectra(traces: Mapping[str, Trace]) -> str:
    names = ("bodyAcceleration", "travel", "tireDeflection")
    with canvas(3.8, columns=len(names)) as (figure, axes):
        for ax, name in zip(axes, names, strict=True):
            label, unit, scale = SHOWN[name]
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

"""The plots that compare controllers on one road."""

from collections.abc import Mapping

import numpy as np
from matplotlib import mlab

from pycosim.metrics.trace import Summary, Trace
from pycosim.report.figures import SHOWN
from pycosim.report.page import Section, canvas, embed, logarithmic

_BUCKETS = 1500


def ride_sections(traces: Mapping[str, Trace], summaries: Mapping[str, Summary]) -> list[Section]:
    return [
        Section(
            "Comfort against road holding",
            "Lower left is better. A controller can buy comfort with a more uneven tire load.",
            image=_trade_off(summaries),
        ),
        Section("Over time", image=_histories(traces)),
        Section(
            "Spectra",
            "One-sided power spectral densities. The first peak is the body's mode, and the second the wheel's.",
            image=_spectra(traces),
        ),
    ]


def _trade_off(summaries: Mapping[str, Summary]) -> str:
    with canvas(3.8, columns=2, sharey=True) as (figure, axes):
        for ax, name in zip(axes, ("tireDeflection", "travel"), strict=True):
            label, unit, scale = SHOWN[name]
            for k, summary in enumerate(summaries.values()):
                ax.plot(scale * summary.rms[name], summary.comfort.aw, "osD^vP"[k % 6], markersize=9, alpha=0.85)
            ax.set(xlabel=f"{label}, RMS [{unit}]")
            ax.margins(0.3)
        axes[0].set(ylabel="Weighted acceleration [m/s²]")
        return embed(figure, list(summaries))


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

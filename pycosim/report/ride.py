"""The report that compares controllers on one road."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pycosim.report.charts import BLACK, Chart, Panel, Series, around
from pycosim.report.columns import full_names
from pycosim.report.corners import by_kind, corner_key, corner_names, with_unit
from pycosim.report.figures import STATISTICS, Optima, baseline_of, number, pooled, reported
from pycosim.report.histories import (
    Window,
    colours_of,
    history_chart,
    is_moved,
    spectrum_chart,
    strip_chart,
    usual_rows,
)
from pycosim.report.page import Card, Section, write_page
from pycosim.report.ride_result import Ride
from pycosim.roads.shapes import SineSweep
from pycosim.vehicles.ports import COMMANDS, describe

_WINDOW, _NARROW_WINDOW = 3.0, 2.0  # The seconds on which the plots open. Many corners make narrow panels.
_MOST_AT_FIRST = 3


def write_ride_report(path: Path, ride: Ride, optima: Optima) -> None:
    write_page(
        path,
        "Ride",
        "\n".join([f"{ride.description}.", *ride.notes]),
        [*_sections(ride, optima)],
        ride.warnings,
        ride.provenance,
    )


def _sections(ride: Ride, optima: Optima) -> Iterator[Section]:
    changes = f"Changes are from {baseline_of(ride)}." if len(ride) > 1 else ""
    # The comfort total value counts pitch and roll, but the body's peak acceleration is only that of its heave.
    turning = ("peak.pitchAcceleration", "peak.rollAcceleration") if ride.statistic == "peak" else ()
    ranking = ride.ranking((*turning, f"{ride.statistic}.force", "band")) if len(ride) > 1 else []
    yield Section("Result", changes and f"{changes} Lower is better.", ranking, cards=_cards(ride))
    if len(ride) > 1 or optima:
        yield _trade_off(ride, optima)
    yield from _over_time(ride)
    if ride.is_sustained:
        note = "One-sided power spectral densities" + (", averaged over the corners." if ride.corner_table() else ".")
        yield Section("Spectra", note, charts=[spectrum_chart(ride.traces)])
    if corners := ride.corner_table():
        yield Section("At each corner", table=corners)
    pooling = " An RMS value is over all corners, and a peak is the largest at any." if corners else ""
    yield Section("All figures", changes + pooling, ride.table(short=True))
    names = full_names(ride)
    if chosen := [
        [names[name], ", ".join(f"{k} = {x:.4g}" for k, x in found.items())]
        for name, found in ride.tuned.items()
        if found
    ]:
        yield Section(
            "What the designs chose", table=[["Controller", "Gains or weights"], *chosen], text_columns=(0, 1)
        )


def _cards(ride: Ride) -> list[Card]:
    """The controller with the lowest cost, and what it gains or pays."""
    best, baseline = min(ride, key=ride.costs.__getitem__), baseline_of(ride)
    cards = [Card("Lowest cost", best, f"of {len(ride)}, with these figures")] if len(ride) > 1 else []
    for figure in ride.deciding():
        value, base = figure.values[best], figure.values[baseline]
        note = f"{figure.change(best)}, from {number(base)}" if figure.change(best) else ""
        cards.append(Card(figure.label, f"{number(value)} {figure.unit}".strip(), note))
    return cards


def _trade_off(ride: Ride, optima: Optima) -> Section:
    colours, summaries = colours_of(ride), ride.summaries.values()

    def axis(kind: str) -> tuple[str, np.ndarray]:
        signal, names = describe(kind), reported(ride[baseline_of(ride)].summary.rms, [kind])
        values = [signal.shown_factor * pooled(summary, ride.statistic, names) for summary in summaries]
        return with_unit(f"{signal.label}, {STATISTICS[ride.statistic]}", signal.shown_unit), np.array(values)

    (title, ys), panels = axis("bodyAcceleration"), []
    heights = list(ys)
    for kind in ("tireDeflection", "travel"):
        label, xs = axis(kind)
        series = [Series(name, [x], [y], colours[name], "symbols") for name, x, y in zip(ride, xs, ys, strict=True)]
        for (name, curves), style in zip(optima.items(), ("line", "dashed"), strict=False):
            x, y = (_undominated(curves[kind]) * (describe(kind).shown_factor, 1)).T
            series.append(Series(f"active {name}", x, y, BLACK, style))
            # A line that passed below the axes would seem to be missing.
            heights.append(min(ys.min(), np.interp(xs.min(), x, y)))
        # The axes fit the controllers, since an optimum's ends lie far from any that one would use.
        panels.append(Panel(title, series, label, x_range=around(xs), y_group=title))
    panels = [dataclasses.replace(panel, y_range=around(heights)) for panel in panels]
    note = "Lower left is better."
    if optima:
        note += (
            " A line joins the optimal controllers of the car's linear model, ridden on this road with this period and "
            "delay, with exact readings and any force. It is a yardstick only for controllers that command a force."
        )
    return Section("Comfort against road holding", note, charts=[Chart([panels], 290)])


def _undominated(points: np.ndarray) -> np.ndarray:
    """On a road that is far from random, some optimal designs are worse than another in both figures."""
    rising = points[np.argsort(points[:, 0])]
    return rising[rising[:, 1] <= np.fmin.accumulate(rising[:, 1])]


def _over_time(ride: Ride) -> Iterator[Section]:
    traces, window = ride.traces, _hardest_stretch(ride)
    if not (rows := usual_rows(traces)):
        return
    if len(ride) > 1 and is_moved([*traces.values()], "bodyAcceleration"):
        note = "The body's acceleration in m/s², all to one scale."
        yield Section(
            "Each controller",
            note,
            charts=[strip_chart(traces, "bodyAcceleration", window if ride.statistic == "peak" else None)],
        )
    hidden = set(ride) - _shown_at_first(ride)
    notes = [
        "The plots open on the baseline's hardest moment. Double-click for the whole ride." if window else "",
        "Click on a pale name to add that controller." if hidden else "",
        "Long lines are thinned without losing a peak, and the CSV files have every sample.",
    ]
    note = " ".join(filter(None, notes)) + corner_key(corner_names(ride[baseline_of(ride)].summary.rms))
    yield Section("Over time", note, charts=[history_chart(traces, rows, window, hidden)])


def _hardest_stretch(ride: Ride) -> Window | None:
    trace = ride[baseline_of(ride)].trace
    seconds = _NARROW_WINDOW if len(corner_names(trace.signals)) > 2 else _WINDOW
    if isinstance(ride.road, SineSweep) or trace.duration <= 1.5 * seconds:
        return None
    moment = trace.period * np.abs(trace.signals["bodyAcceleration"]).max(axis=1).argmax()
    start = float(np.clip(moment - seconds / 4, 0, trace.duration - seconds))
    return start, start + seconds


def _shown_at_first(ride: Ride) -> set[str]:
    """More lines would hide one another: the baseline, the best of the others, and the best that moves each command."""
    if len(ride) <= _MOST_AT_FIRST:
        return set(ride)
    baseline = baseline_of(ride)
    others = sorted(set(ride) - {baseline}, key=lambda name: (ride[name].cost, name))
    shown = {baseline, others[0]}
    for names in by_kind(ride[baseline].trace.signals, COMMANDS).values():
        movers = [other for other in others if any(is_moved([ride[other].trace], name) for name in names)]
        shown.update(() if shown & {*movers} else movers[:1])
    return shown

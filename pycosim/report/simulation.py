"""The report of a simulation of any FMU or system."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pycosim.fmi.variables import Variable
from pycosim.report.charts import Chart, Panel, Series, extremes, grid
from pycosim.report.corners import with_unit
from pycosim.report.page import Section, write_page

_MOST_ALONE = 24  # With more signals than this, those of a kind share a panel.
_MOST_IN_A_PANEL, _MOST_PANELS, _MOST_LISTED = 10, 60, 2000
_POINTS = 300_000  # In all the charts.

Variables = Mapping[str, Variable]


def write_simulation_report(
    path: Path,
    name: str,
    result: Mapping[str, np.ndarray],
    variables: Variables,
    provenance: Mapping[str, Any],
    warnings: Sequence[str] = (),
) -> None:
    """Plot each column of `result` that changes against its `time`, and list the range of all."""
    time = result["time"]
    signals = {key: np.asarray(column, float) for key, column in result.items() if key != "time"}
    moving = [key for key, values in signals.items() if (values != values[0]).any() and np.isfinite(values).any()]
    sections = [_plots(time, {key: signals[key] for key in moving}, variables)] if moving else []
    notes = [
        "Signals that never change are not plotted." if len(moving) < len(signals) else "",
        f"These are the first {_MOST_LISTED:,}." if len(signals) > _MOST_LISTED else "",
    ]
    table = _table(dict(list(signals.items())[:_MOST_LISTED]), variables)
    sections.append(Section("Signals", " ".join(notes).strip(), table, text_columns=(0, 1, 6)))
    summary = (
        f"{name}, simulated from {time[0]:.10g} to {time[-1]:.10g} s. Rows: {len(time):,}. Signals: {len(signals):,}."
    )
    write_page(path, "Simulation", summary, sections, warnings, provenance)


def _plots(time: np.ndarray, signals: Mapping[str, np.ndarray], variables: Variables) -> Section:
    groups = _groups(list(signals), variables) if len(signals) > _MOST_ALONE else []
    drawn = sum(len(names) for _, names in groups[:_MOST_PANELS]) or len(signals)
    most = min(10_000, _POINTS // drawn)

    def series(name: str, colour: int) -> Series:
        kept, variable = extremes(signals[name], most), variables.get(name)
        style = "line" if variable is None or variable.is_continuous else "steps"
        return Series(name, time[kept], signals[name][kept], colour, style)

    if groups:
        charts = [
            Chart([[Panel(title, [series(name, k) for k, name in enumerate(names, start=1)], "Time [s]")]], 170)
            for title, names in groups[:_MOST_PANELS]
        ]
    else:
        panels = [Panel(with_unit(name, _unit(name, variables)), [series(name, 1)], "Time [s]") for name in signals]
        charts = [Chart(grid(panels, 1 if len(panels) < 5 else 2), 220 if len(panels) < 3 else 130, True, legend=False)]
    notes = [
        "Lines are thinned without losing a peak." if len(time) > most else "",
        f"The plots show {drawn:,} of the {len(signals):,} signals that change. Choose others with --output."
        if drawn < len(signals)
        else "",
    ]
    return Section("Over time", " ".join(notes).strip(), charts=charts)


def _groups(names: Sequence[str], variables: Variables) -> list[tuple[str, list[str]]]:
    """Titles, each with signals of one unit: those that differ only in their numbers, or else all the rest."""
    families, groups = defaultdict(list), defaultdict(list)
    for name in names:
        families[re.sub(r"\d+", "*", name), _unit(name, variables)].append(name)
    for (pattern, unit), members in families.items():
        title = with_unit(pattern, unit) if members[1:] else f"Signals in {unit}" if unit else "Signals with no unit"
        groups[title] += members
    size = _MOST_IN_A_PANEL
    parts = [(k, title, own[k : k + size]) for title, own in groups.items() for k in range(0, len(own), size)]
    # If there are too many to draw, each title still gets its first panel.
    ordered = sorted(parts, key=lambda part: part[0]) if len(parts) > _MOST_PANELS else parts
    return [(title, own) for _, title, own in ordered]


def _table(signals: Mapping[str, np.ndarray], variables: Variables) -> list[list[str]]:
    rows = [["Signal", "Unit", "First", "Last", "Least", "Greatest", "Description"]]
    for name, values in signals.items():
        variable = variables.get(name)
        form = ".0f" if variable and variable.kind != "Real" else ".5g"
        figures = (values[0], values[-1], np.fmin.reduce(values), np.fmax.reduce(values))
        description = variable.description if variable else ""
        rows.append([name, _unit(name, variables), *(format(x + 0.0, form) for x in figures), description])
    return rows if any(row[-1] for row in rows[1:]) else [row[:-1] for row in rows]


def _unit(name: str, variables: Variables) -> str:
    return variables[name].unit if name in variables else ""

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
    alone, groups = _arranged(list(signals), variables)
    drawn = len(alone) + sum(len(names) for _, names in groups)
    most = min(10_000, _POINTS // drawn)

    def series(name: str, colour: int) -> Series:
        kept, variable = extremes(signals[name], most), variables.get(name)
        style = "line" if variable is None or variable.is_continuous else "steps"
        return Series(name, time[kept], signals[name][kept], colour, style)

    panels = [Panel(with_unit(name, _unit(name, variables)), [series(name, 1)], "Time [s]") for name in alone]
    height, columns = (130, 2) if len(panels) > 4 else (170, 1)
    charts = [Chart(grid(panels, columns), height, share_x=True, legend=False)] if panels else []
    for title, names in groups:
        panel = Panel(title, [series(name, k) for k, name in enumerate(names, start=1)], "Time [s]")
        charts.append(Chart([[panel]], 150, share_x=True))
    notes = [
        "Lines are thinned without losing a peak." if len(time) > most else "",
        f"The plots show {drawn:,} of the {len(signals):,} signals that change. Choose others with --output."
        if drawn < len(signals)
        else "",
    ]
    return Section("Over time", " ".join(notes).strip(), charts=charts)


def _arranged(names: Sequence[str], variables: Variables) -> tuple[Sequence[str], list[tuple[str, list[str]]]]:
    """The signals that get a panel each, and titles with those that share one. A panel has only one unit.

    Where there are many, those whose names differ only in their numbers go together, and then those of one unit.
    """
    families = defaultdict(list)
    for name in names if len(names) > _MOST_ALONE else ():
        families[with_unit(re.sub(r"\d+", "*", name), _unit(name, variables))].append(name)
    groups = {title: members for title, members in families.items() if members[1:]}
    alone = [members[0] for members in families.values() if not members[1:]] if families else names
    if len(alone) > _MOST_ALONE:
        for name in alone:
            groups.setdefault(with_unit("Signals", _unit(name, variables)), []).append(name)
        alone = []
    size = _MOST_IN_A_PANEL
    parts = [(k, title, own[k : k + size]) for title, own in groups.items() for k in range(0, len(own), size)]
    # If there are too many to draw, each title still gets its first panel.
    ordered = sorted(parts, key=lambda part: part[0]) if len(parts) > _MOST_PANELS else parts
    return alone, [(title, own) for _, title, own in ordered[:_MOST_PANELS]]


def _table(signals: Mapping[str, np.ndarray], variables: Variables) -> list[list[str]]:
    rows = [["Signal", "Unit", "First", "Last", "Least", "Greatest", "Description"]]
    for name, values in signals.items():
        variable = variables.get(name)
        form = ".0f" if variable and variable.kind != "Real" else ".6g"
        figures = (values[0], values[-1], np.fmin.reduce(values), np.fmax.reduce(values))
        description = variable.description if variable else ""
        rows.append([name, _unit(name, variables), *(format(x + 0.0, form) for x in figures), description])
    return rows


def _unit(name: str, variables: Variables) -> str:
    return variables[name].unit if name in variables else ""

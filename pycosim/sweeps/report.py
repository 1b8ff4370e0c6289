"""The report of a sweep."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pycosim.errors import InputError
from pycosim.report.charts import COLOURS, Chart, Panel, Series, grid
from pycosim.report.corners import with_unit
from pycosim.report.page import Card, Section, write_page
from pycosim.sweeps.plan import SweepPlan, shown
from pycosim.tables.units import number_and_unit

Rows = Sequence[Mapping[str, Any]]

_MOST_ROWS = 200
_MOST_CARDS = 4


def write_report(
    path: Path,
    plan: SweepPlan,
    rows: Rows,
    ranking: Sequence[Sequence[str]],
    warnings: Sequence[str],
    provenance: Mapping[str, Any],
) -> None:
    note = f"The lowest {plan.rank_by} comes first. Figures are in SI"
    note += ", and each is the mean ± standard deviation over the seeds." if plan.seeds[1:] else "."
    if len(ranking) > _MOST_ROWS + 1:
        note += f" These are the first {_MOST_ROWS}; results.csv has every trial."
    sections = [Section("Ranking", note, ranking[: _MOST_ROWS + 1], text_columns=range(len(plan.varied)))]
    done = [row for row in rows if row[plan.rank_by] is not None and math.isfinite(row[plan.rank_by])]
    if done and plan.varied:
        best = dict(zip(*ranking[:2], strict=True))
        cards = [Card(key, best[key]) for key in plan.varied[:_MOST_CARDS]]
        cards.append(Card(plan.rank_by, best[plan.rank_by], f"the first of {len(ranking) - 1:,} points"))
        sections = [Section("The best point", cards=cards), _effects(plan, done), *sections]
    errors = Counter(row["error"] for row in rows if row["error"])
    if errors:
        table = [["Cause", "Trials"], *([error, str(count)] for error, count in errors.most_common(_MOST_ROWS))]
        sections.append(Section("Failures", "results.csv names the trials. A rerun tries only these.", table))
    kind = "rides" if plan.recipe is None else f"trainings of {plan.recipe}"
    fixed = {**plan.settings, **{f"ride.{key}": value for key, value in (plan.ride or {}).items()}}
    listed = ", ".join(f"{key} = {shown(value)}" for key, value in fixed.items() if key not in plan.varied)
    summary = f"{len(rows)} simulated {kind}" + (f", with {listed}." if listed else ".")
    failed = [f"{errors.total()} of {len(rows)} trials failed."] if errors else []
    write_page(path, f"Sweep: {plan.path.stem}", summary, sections, [*failed, *warnings], provenance)


def _effects(plan: SweepPlan, rows: Rows) -> Section:
    """The figure against each setting that varied. One that has a few values and is no number gives the colours."""
    levels = {key: list(dict.fromkeys(shown(row[key]) for row in rows)) for key in plan.varied}
    varied = [key for key in plan.varied if levels[key][1:]] or plan.varied[:1]
    numbers = {key: found for key in varied if (found := _numbers(key, [row[key] for row in rows]))}
    few = [key for key in varied if varied[1:] and len(levels[key]) < min(len(COLOURS), len(plan.points))]
    hue = min(few, key=lambda key: (key in numbers, len(levels[key])), default=None)
    costs = np.array([row[plan.rank_by] for row in rows])
    groups = np.array([f"{hue} = {shown(row[hue])}" if hue else "" for row in rows])
    notes = np.array([", ".join(f"{key} = {shown(row[key])}" for key in (*varied, "seed")) for row in rows])
    keys = [key for key in varied if key != hue or key in numbers]

    def panel(key: str) -> Panel:
        indices = {level: k for k, level in enumerate(levels[key])}
        places, unit = numbers.get(key) or (np.array([indices[shown(row[key])] for row in rows]), "")
        series = []
        for colour, name in enumerate(dict.fromkeys(groups.tolist()), start=1):
            own = groups == name
            series.append(Series(name, places[own], costs[own], colour, "dots", notes=notes[own].tolist()))
            if key in numbers and key != hue and (len(levels[key]) < len(plan.points) or len(varied) == 1):
                series.append(Series(name, *_means(places[own], costs[own]), colour))
        is_wide = key in numbers and 0 < (10 if key in plan.logarithmic else 30) * places.min() <= places.max()
        scales = "x" * bool(is_wide) + "y" * bool(0 < 30 * costs.min() < costs.max())
        return Panel(
            plan.rank_by,
            series,
            with_unit(key, unit),
            scales,
            y_group=plan.rank_by,
            x_names=() if key in numbers else levels[key],
        )

    panels = list(map(panel, keys))
    has_lines = any(series.style == "line" for one in panels for series in one.series)
    note = "A dot is a trial, and a line joins the means." if has_lines else "A dot is a trial."
    return Section("Effect of each setting", note, charts=[Chart(grid(panels, 3), 320)])


def _numbers(key: str, values: Sequence[Any]) -> tuple[np.ndarray, str] | None:
    """The values and their unit, if all are numbers in one unit."""
    try:
        numbers, units = zip(*(number_and_unit(key, value) for value in values), strict=True)
    except InputError:
        return None
    return (np.array(numbers), units[0]) if len(set(units)) == 1 else None


def _means(places: np.ndarray, costs: np.ndarray) -> tuple[list[float], list[float]]:
    shared = defaultdict(list)
    for place, cost in sorted(zip(places.tolist(), costs.tolist(), strict=True)):
        shared[place].append(cost)
    return list(shared), [float(np.mean(own)) for own in shared.values()]

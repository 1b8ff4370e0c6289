"""The report of a sweep."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pycosim.errors import InputError
from pycosim.report.page import Section, canvas, embed, logarithmic, write_page
from pycosim.sweeps.plan import SweepPlan, shown
from pycosim.tables.units import number_and_unit

Rows = Sequence[Mapping[str, Any]]

_MOST_ROWS = 200
_MOST_COLOURS = 8


def write_report(
    path: Path, plan: SweepPlan, rows: Rows, ranking: Sequence[Sequence[str]], warnings: Sequence[str]
) -> None:
    note = f"The lowest {plan.rank_by} comes first. Each figure is the mean ± standard deviation over the seeds, in SI."
    if len(ranking) > _MOST_ROWS + 1:
        note += f" These are the first {_MOST_ROWS}; results.csv has every trial."
    sections = [Section("Ranking", note, ranking[: _MOST_ROWS + 1])]
    done = [row for row in rows if row[plan.rank_by] is not None and math.isfinite(row[plan.rank_by])]
    if done and plan.varied:
        sections.insert(0, _effects(plan, done))
    errors = Counter(row["error"] for row in rows if row["error"])
    if errors:
        table = [["Cause", "Trials"], *([error, str(count)] for error, count in errors.most_common(_MOST_ROWS))]
        sections.append(Section("Failures", "results.csv names the trials. A rerun tries only these.", table))
    kind = "rides" if plan.recipe is None else f"trainings of {plan.recipe}"
    fixed = {**plan.settings, **{f"ride.{key}": value for key, value in (plan.ride or {}).items()}}
    listed = ", ".join(f"{key} = {shown(value)}" for key, value in fixed.items() if key not in plan.varied)
    summary = f"{len(rows)} simulated {kind}" + (f", with {listed}." if listed else ".")
    failed = [f"{errors.total()} of {len(rows)} trials failed."] if errors else []
    write_page(path, f"Sweep: {plan.path.stem}", summary, sections, [*failed, *warnings])


def _effects(plan: SweepPlan, rows: Rows) -> Section:
    """The figure against each setting, coloured by the first setting that has only a few values."""
    levels = {key: list(dict.fromkeys(shown(row[key]) for row in rows)) for key in plan.varied}
    hue = next((key for key in plan.varied if len(levels) > 1 and 1 < len(levels[key]) <= _MOST_COLOURS), None)
    keys = [key for key in plan.varied if key != hue]
    columns = min(len(keys), 3)
    lines = math.ceil(len(keys) / columns)
    costs = np.array([row[plan.rank_by] for row in rows])
    groups = np.array([levels[hue].index(shown(row[hue])) if hue else 0 for row in rows])
    with canvas(3.6 * lines, lines, columns, sharey=True) as (figure, axes):
        for ax, key in zip(axes, keys, strict=False):
            places = _places(ax, key, [row[key] for row in rows], levels[key], key in plan.logarithmic)
            for group in range(groups.max() + 1):
                ax.plot(places[groups == group], costs[groups == group], "o", color=f"C{group + 1}", alpha=0.6)
            for group in range(groups.max() + 1) if len(levels[key]) < len(plan.points) or len(keys) == 1 else ():
                shared = defaultdict(list)
                for place, cost in sorted(zip(places[groups == group], costs[groups == group], strict=True)):
                    shared[place].append(cost)
                ax.plot(list(shared), [np.mean(costs) for costs in shared.values()], color=f"C{group + 1}")
        for ax in axes[::columns]:
            ax.set_ylabel(plan.rank_by)
        for ax in axes[len(keys) :]:
            ax.set_visible(False)
        if costs.min() > 0 and costs.max() > 30 * costs.min():
            logarithmic(axes[0], "y")
        if hue:
            dots = axes[0].lines[: len(levels[hue])]
            figure.legend(dots, levels[hue], title=hue, loc="outside upper center", ncols=4)
        image = embed(figure)
    return Section("Effect of each setting", "A dot is a trial, and a line joins the means.", image=image)


def _places(ax: Any, key: str, values: Sequence[Any], levels: list[str], is_logarithmic: bool) -> np.ndarray:
    """Label an axis, and place the values on it: by size if they are numbers in one unit, and else in turn."""
    try:
        numbers, units = zip(*(number_and_unit(key, value) for value in values), strict=True)
    except InputError:
        numbers = units = ()
    if len(set(units)) == 1:
        ax.set_xlabel(f"{key} [{units[0]}]" if units[0] else key)
        if min(numbers) > 0 and max(numbers) >= (10 if is_logarithmic else 30) * min(numbers):
            logarithmic(ax, "x")
        return np.array(numbers)
    ax.set_xlabel(key)
    ax.set_xticks(range(len(levels)), [level[-24:] for level in levels], rotation=20 * (len(levels) > 3))
    ax.margins(x=0.15)
    return np.array([levels.index(shown(value)) for value in values])

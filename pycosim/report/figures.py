"""A comparison of controllers as rows of text, for the terminal and for the report."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from pycosim.control.design.margins import Margins
from pycosim.metrics.trace import Summary
from pycosim.vehicles.ports import REPORTED, describe

#: By label, and then by signal: rows of its RMS and the least RMS body acceleration that goes with it.
Optima = Mapping[str, Mapping[str, np.ndarray]]


def reported(signals: Iterable[str], kinds: Sequence[str] = REPORTED[1:]) -> list[str]:
    """Those of these kinds, in their order. The default is all that a table shows."""
    rows = [describe(name) for name in signals]
    return [row.name for kind in kinds for row in rows if row.kind == kind]


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}" if value else "0"


def comparison(summaries: Mapping[str, Summary], costs: Mapping[str, float]) -> list[list[str]]:
    """A column for each controller, with its change from the first."""

    def row(label: str, figure: Callable[[str, Summary], float]) -> list[str]:
        first, *others = (figure(name, summary) for name, summary in summaries.items())
        return [label, number(first), *(number(x) + (f" ({x / first - 1:+.0%})" if first else "") for x in others)]

    def signal(statistic: str, name: str) -> list[str]:
        shown = describe(name)
        heading = f"{shown.label}, {'RMS' if statistic == 'rms' else statistic} [{shown.shown_unit}]"
        return row(heading, lambda _, summary: shown.shown_factor * getattr(summary, statistic)[name])

    def contact(label: str, figure: str, form: str) -> list[list[str]]:
        values = [getattr(summary.contact, figure) for summary in summaries.values()]
        return [[label, *(format(value, form) for value in values)]] if any(values) else []

    names = next(iter(summaries.values())).rms
    return [
        ["", *summaries],
        row("Cost", lambda name, _: costs[name]),
        row("Weighted acceleration [m/s²]", lambda _, summary: summary.comfort.aw),
        row("Vibration dose [m/s^1.75]", lambda _, summary: summary.comfort.vdv),
        row("Shock dose [m/s²]", lambda _, summary: summary.comfort.shock_dose),
        *(signal("rms", name) for name in reported(names)),
        *(signal("peak", name) for name in reported(names, ("bodyAcceleration", "travel", "tireDeflection", "force"))),
        row("Actuator power, mean [W]", lambda _, summary: summary.energy.mean_power),
        *contact("Bump-stop hits", "bump_stop_hits", ",d"),
        *contact("Time off the ground [s]", "time_off_ground", ".3g"),
        ["Comfort", *(summary.comfort.band for summary in summaries.values())],
        ["Health zone, 8 hours", *(summary.comfort.health_zone for summary in summaries.values())],
    ]


def margin_rows(columns: Sequence[Margins | None]) -> list[list[str]]:
    """More rows for the comparison, if any controller has margins."""

    def cells(found: Margins | None) -> list[str]:
        if found is None or not found.stable:
            return ["unstable" if found else ""] * 4
        gains = f"{found.gain_down or 0:.2g} to {number(found.gain_up) if found.gain_up else 'any'}"
        others = found.phase, found.delay and 1e3 * found.delay, found.sensitivity
        return [gains, *("any" if value is None else number(value) for value in others)]

    labels = ("Gain margin, as a factor", "Phase margin [deg]", "Delay margin [ms]", "Peak sensitivity")
    return [list(row) for row in zip(labels, *map(cells, columns), strict=True)] if any(columns) else []

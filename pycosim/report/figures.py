"""A comparison of controllers as rows of text, for the terminal and for the report."""

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from pycosim.control.design.margins import Margins
from pycosim.metrics.trace import Summary
from pycosim.vehicles.ports import REPORTED, Signal, describe

#: By label, and then by signal: rows of its RMS and the least RMS body acceleration that goes with it.
Optima = Mapping[str, Mapping[str, np.ndarray]]

_PEAKS = ("bodyAcceleration", "travel", "tireDeflection", "force")


def reported(signals: Iterable[str], kinds: Sequence[str] = REPORTED[1:]) -> list[str]:
    """Those of these kinds, in their order. The default is all that a table shows."""
    rows = [describe(name) for name in signals]
    return [row.name for kind in kinds for row in rows if row.kind == kind]


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}" if value else "0"


def baseline_of(names: Iterable[str]) -> str:
    """The best fixed setting if it is among these controllers, and else the first."""
    return min(names, key=lambda name: not name.lower().startswith("best-passive"))


def comparison(
    summaries: Mapping[str, Summary], costs: Mapping[str, float], own: Sequence[Signal] = ()
) -> list[list[str]]:
    """A column for each controller, with its change from the baseline. `own` are further outputs of the car."""
    baseline = baseline_of(summaries)

    def row(label: str, figure: Callable[[str, Summary], float]) -> list[str]:
        values = {name: figure(name, summary) for name, summary in summaries.items()}
        base = values[baseline]
        changes = {
            name: f" ({round(x / base - 1, 2) + 0.0:+.0%})" for name, x in values.items() if base and name != baseline
        }
        return [label, *(number(x) + changes.get(name, "") for name, x in values.items())]

    def signal(statistic: str, shown: Signal) -> list[str]:
        unit = f" [{shown.shown_unit}]" if shown.shown_unit else ""
        heading = f"{shown.label}, {'RMS' if statistic == 'rms' else statistic}{unit}"
        return row(heading, lambda _, summary: shown.shown_factor * getattr(summary, statistic)[shown.name])

    def tire(label: str, figure: str) -> list[list[str]]:
        read = operator.attrgetter(f"contact.{figure}")
        return [row(label, lambda _, summary: read(summary))] if read(summaries[baseline]) is not None else []

    def if_any(label: str, figure: str, form: str) -> list[list[str]]:
        values = list(map(operator.attrgetter(figure), summaries.values()))
        return [[label, *(format(value, form) for value in values)]] if any(values) else []

    names = list(next(iter(summaries.values())).rms)
    forces = reported(names, ["force"])
    is_forced = any(summary.peak[name] for summary in summaries.values() for name in forces)
    names = names if is_forced else [name for name in names if name not in forces]
    return [
        ["", *summaries],
        row("Cost", lambda name, _: costs[name]),
        row("Weighted acceleration [m/s²]", lambda _, summary: summary.comfort.aw),
        row("Vibration dose [m/s^1.75]", lambda _, summary: summary.comfort.vdv),
        row("Shock dose [m/s²]", lambda _, summary: summary.comfort.shock_dose),
        *(signal("rms", describe(name)) for name in reported(names)),
        *(signal("peak", describe(name)) for name in reported(names, _PEAKS)),
        *(signal(statistic, output) for output in own for statistic in ("rms", "peak")),
        *tire("Dynamic tire load, RMS [N]", "dynamic_tire_load"),
        *tire("Dynamic over static tire load", "dynamic_load_ratio"),
        *([row("Actuator power, mean [W]", lambda _, summary: summary.energy.mean_power)] if is_forced else []),
        *if_any("Bump-stop hits", "contact.bump_stop_hits", ",d"),
        *if_any("Rebound-stop hits", "contact.rebound_stop_hits", ",d"),
        *if_any("Time off the ground [s]", "contact.time_off_ground", ".3g"),
        *if_any("Valve switches", "valve_switches", ",d"),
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

"""A comparison of controllers as rows of text, for the terminal and for the report."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pycosim.control.design.margins import Margins
from pycosim.metrics.trace import Summary
from pycosim.report.corners import by_kind, with_unit
from pycosim.vehicles.ports import REPORTED, Signal, describe

#: By label, and then by signal: rows of its RMS and the least RMS body acceleration that goes with it.
Optima = Mapping[str, Mapping[str, np.ndarray]]

#: The share of a signal's usual size that only rounding makes, such as the roll on a symmetric road.
NOTHING = 1e-7
STATISTICS = {"rms": "RMS", "peak": "peak"}
_RMS = (*REPORTED[1:], "pitch", "roll")
_PEAKS = ("bodyAcceleration", "pitchAcceleration", "rollAcceleration", "travel", "tireDeflection", "force")


@dataclass(frozen=True)
class Figure:
    """One figure of every controller."""

    label: str
    unit: str
    values: Mapping[str, Any]
    form: str = ""  # With one, such as ",d", it is shown without its change from the baseline.

    @property
    def heading(self) -> str:
        return with_unit(self.label, self.unit)

    def cell(self, name: str) -> str:
        if self.form:
            return format(self.values[name], self.form)
        return number(self.values[name]) + (f" ({change})" if (change := self.change(name)) else "")

    def change(self, name: str) -> str:
        """From the baseline, unless that has next to nothing of this figure."""
        baseline = baseline_of(self.values)
        value, base = self.values[name], self.values[baseline]
        return f"{round(value / base - 1, 2) + 0.0:+.0%}" if name != baseline and value < 100 * base else ""


def reported(signals: Iterable[str], kinds: Sequence[str] = REPORTED[1:]) -> list[str]:
    """Those of these kinds, in their order. The default is all that a table shows."""
    return [name for names in by_kind(signals, kinds).values() for name in names]


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}" if value else "0"


def pooled(summary: Summary, statistic: str, names: Sequence[str]) -> float:
    """The RMS over these signals, or their largest peak."""
    values = [getattr(summary, statistic)[name] for name in names]
    return max(values) if statistic == "peak" else math.hypot(*values) / math.sqrt(len(values))


def baseline_of(names: Iterable[str]) -> str:
    """The best fixed setting if it is among these controllers, and else the first."""
    return min(names, key=lambda name: not name.lower().startswith("best-passive"))


def comparison(
    summaries: Mapping[str, Summary], costs: Mapping[str, float], own: Sequence[Signal] = (), is_sustained: bool = True
) -> dict[str, Figure]:
    """The figures that mean something, under keys such as `rms.travel`. `own` are further outputs of the car.

    A kind of signal has one RMS over all its corners, and their largest peak.
    """
    figures, signals = {"cost": Figure("Cost", "", costs)}, next(iter(summaries.values())).rms

    def add(key: str, label: str, unit: str, read: Callable[[Summary], Any], form: str = "") -> None:
        values = {name: read(summary) for name, summary in summaries.items()}
        if any(values.values()) and None not in values.values():
            figures[key] = Figure(label, unit, values, form)

    def add_signal(statistic: str, shown: Signal, names: Sequence[str]) -> None:
        def read(summary: Summary) -> float:
            value = pooled(summary, statistic, names)
            return 0 if shown.is_known and value < NOTHING * shown.scale else shown.shown_factor * value

        add(f"{statistic}.{shown.name}", f"{shown.label}, {STATISTICS[statistic]}", shown.shown_unit, read)

    add(
        "aw",
        "Comfort total value" if "pitch" in signals else "Weighted acceleration",
        "m/s²",
        lambda summary: summary.comfort.aw,
    )
    add("vdv", "Vibration dose", "m/s^1.75", lambda summary: summary.comfort.vdv)
    add("shock", "Shock dose", "m/s²", lambda summary: summary.comfort.shock_dose)
    for statistic, kinds in (("rms", _RMS), ("peak", _PEAKS)):
        for kind, names in by_kind(signals, kinds).items():
            add_signal(statistic, describe(kind), names)
    for output in own:
        for statistic in ("rms", "peak"):
            add_signal(statistic, output, [output.name])
    add("tire load", "Dynamic tire load, RMS", "N", lambda summary: summary.contact.dynamic_tire_load)
    add("load ratio", "Dynamic over static tire load", "", lambda summary: summary.contact.dynamic_load_ratio)
    add("power", "Actuator power, mean", "W", lambda summary: summary.energy.mean_power)
    add("bumps", "Bump-stop hits", "", lambda summary: summary.contact.bump_stop_hits, ",d")
    add("rebounds", "Rebound-stop hits", "", lambda summary: summary.contact.rebound_stop_hits, ",d")
    add("off the ground", "Time off the ground", "s", lambda summary: summary.contact.time_off_ground, ".3g")
    add("switches", "Valve switches", "", lambda summary: summary.valve_switches, ",d")
    if is_sustained:
        add("band", "Comfort", "", lambda summary: summary.comfort.band, "s")
        add("zone", "Health zone, 8 hours", "", lambda summary: summary.comfort.health_zone, "s")
    return figures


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

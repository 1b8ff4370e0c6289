"""What `tune` returns."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pycosim.control.cost import rms_of_kind
from pycosim.control.search import Knob
from pycosim.report.figures import number
from pycosim.tables.results import Result
from pycosim.vehicles.ports import describe


@dataclass(frozen=True)
class Setting:
    """Values, and how they ride on the test roads. The cost is infinite if any ride failed."""

    values: Mapping[str, float]
    cost: float
    rms: Mapping[str, float]

    def row(self) -> dict[str, float]:
        return {**self.values, "cost": self.cost, **{f"rms.{name}": value for name, value in self.rms.items()}}


@dataclass(frozen=True)
class Tuning(Result):
    """The result of `tune`: the `best` values and their `cost`, beside the `baselines` and any `front`.

    Its frame has a row for each baseline, for the tuned setting, and for each point of the front.
    """

    description: str
    tuned: Setting
    controller: str  # With its tuned options, as `ride` takes it.
    knobs: Mapping[str, Knob]
    units: Mapping[str, str]  # Of the car's parameters among them.
    limits: Mapping[str, float]
    baselines: Mapping[str, Setting]
    front: Sequence[Setting]  # From the best road holding to the best comfort.
    warnings: Sequence[str]
    conditions: Mapping[str, Any]
    notes: Sequence[str]
    provenance: Mapping[str, Any]

    @property
    def best(self) -> Mapping[str, float]:
        """The value that was found for each name that varied."""
        return self.tuned.values

    @property
    def cost(self) -> float:
        """The mean cost of those values on the test roads."""
        return self.tuned.cost

    @property
    def kept(self) -> dict[str, bool]:
        """Whether each limit holds on the test roads."""
        return {name: self.tuned.rms[name] <= limit for name, limit in self.limits.items()}

    def value_table(self) -> list[list[str]]:
        rows = [
            [self._label(name), f"{self.best[name]:.10g}", f"{k.low:g} to {k.high:g}"] for name, k in self.knobs.items()
        ]
        return [["", "Best", "Range"], *rows]

    def score_table(self) -> list[list[str]]:
        """A column for each baseline and for the tuned setting, with its change from the first."""
        settings = {**self.baselines, "tuned": self.tuned}

        def cells(values: Sequence[float]) -> list[str]:
            shown = [number(value) if math.isfinite(value) else "fails" for value in values]
            for k, value in enumerate(values):
                shown[k] += (
                    f" ({value / values[0] - 1:+.1%})" if k and values[0] and math.isfinite(value + values[0]) else ""
                )
            return shown

        rows = [["", *settings, "Limit"], ["Cost", *cells([one.cost for one in settings.values()]), ""]]
        for name in self._pooled():
            factor, limit = describe(name).shown_factor, self.limits.get(name)
            verdict = "" if limit is None else f"{number(factor * limit)}, {'kept' if self.kept[name] else 'BROKEN'}"
            if any(values := [factor * _rms(one, name) for one in settings.values()]) or verdict:
                rows.append([rms_label(name), *cells(values), verdict])
        return rows if self.limits else [row[:-1] for row in rows]

    def front_table(self) -> list[list[str]]:
        signals = ("bodyAcceleration", "travel", "tireDeflection")
        rows = [
            [*(f"{x:.10g}" for x in one.values.values()), number(one.cost)]
            + [number(describe(name).shown_factor * _rms(one, name)) for name in signals]
            for one in self.front
        ]
        return [[*map(self._label, self.knobs), "Cost", *map(rms_label, signals)], *rows]

    def to_json(self) -> dict[str, Any]:
        return {
            "best": self.best,
            "cost": self.cost,
            "rms": self.tuned.rms,
            "limits": {
                f"rms.{name}": {"limit": limit, "value": self.tuned.rms[name], "kept": self.kept[name]}
                for name, limit in self.limits.items()
            },
            "controller": self.controller,
            "baselines": {name: {"cost": one.cost, "rms": one.rms} for name, one in self.baselines.items()},
            "front": [vars(one) for one in self.front],
            "conditions": self.conditions,
            "provenance": self.provenance,
        }

    def _pooled(self) -> list[str]:
        """Each kind of signal once, but for one that has a limit, which holds at each corner."""
        limited = {describe(name).kind for name in self.limits}
        return [*dict.fromkeys(row.name if row.kind in limited else row.kind for row in map(describe, self.tuned.rms))]

    def _label(self, name: str) -> str:
        return f"{name} [{unit}]" if (unit := self.units.get(name, "")) not in ("", "1") else name

    def _data(self) -> Sequence[Mapping[str, Any]]:
        named = [*self.baselines.items(), ("tuned", self.tuned), *(("front", one) for one in self.front)]
        return [{"setting": name, **dict.fromkeys(self.knobs, math.nan), **one.row()} for name, one in named]

    def _headline(self) -> str:
        broken = "".join(f"; rms.{name} is beyond its limit" for name, kept in self.kept.items() if not kept)
        return ", ".join(f"{name}={value:g}" for name, value in self.best.items()) + f"; cost {self.cost:.4g}{broken}"


def _rms(setting: Setting, name: str) -> float:
    return setting.rms[name] if name in setting.rms else rms_of_kind(setting.rms, name)


def rms_label(name: str) -> str:
    signal = describe(name)
    unit = f" [{signal.shown_unit}]" if signal.shown_unit else ""
    return f"{signal.label}, RMS{' about its rest' if signal.rest is None else ''}{unit}"

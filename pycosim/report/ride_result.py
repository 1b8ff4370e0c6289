"""What `ride` returns."""

import dataclasses
import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pycosim.control.design.margins import Margins
from pycosim.errors import InputError, check_known
from pycosim.metrics.trace import Summary, Trace
from pycosim.report.charts import plotly_figure
from pycosim.report.columns import full_names, short_names
from pycosim.report.corners import by_kind, corner_names, with_unit
from pycosim.report.figures import STATISTICS, Figure, baseline_of, comparison, margin_rows, number, reported
from pycosim.report.histories import history_chart, usual_rows
from pycosim.roads import Road
from pycosim.roads.random import RandomRoad
from pycosim.roads.shapes import Sine, SineSweep
from pycosim.tables.results import Result
from pycosim.vehicles.ports import Signal, describe

_SUSTAINED = 5.0  # The least seconds that stand for a longer drive.
_WORST_TENTH = 0.9  # With more of its roughness than this in a tenth of its length, a road is a few obstacles.


class _UnknownControllerError(InputError, KeyError):
    __str__ = InputError.__str__


@dataclass(frozen=True)
class ControllerRide(Result):
    """One controller's ride. Its frame has every signal against time."""

    name: str
    cost: float
    summary: Summary
    trace: Trace
    margins: Margins | None  # Of a linear controller that reads anything.
    tuned: Mapping[str, float]  # What a design chose for itself.

    def plot(self, *signals: str) -> Any:
        """A Plotly figure of these signals against time, by default those of the report."""
        return _plot({self.name: self.trace}, signals)

    def _data(self) -> Mapping[str, Any]:
        return self.trace.columns()

    def _headline(self) -> str:
        return f"{self.name!r}, cost={self.cost:.4g}, aw={self.summary.comfort.aw:.3g}, {self.trace.duration:.4g} s"


@dataclass(frozen=True)
class Ride(Result, Mapping[str, ControllerRide]):
    """Each controller's ride, under the name that it was given. Its frame has a row of figures for each."""

    description: str
    rides: Mapping[str, ControllerRide]
    warnings: Sequence[str]
    conditions: Mapping[str, Any]  # The parameters, the delay and the noise that applied, in SI.
    notes: Sequence[str]  # The same in words, with where they came from.
    road: Road
    provenance: Mapping[str, Any]  # What made it.
    own_outputs: Sequence[Signal] = ()  # The car's outputs whose names have no meaning to us.

    def __getitem__(self, name: str) -> ControllerRide:
        try:
            check_known("controller", name, self.rides)
        except InputError as error:
            raise _UnknownControllerError(error) from None
        return self.rides[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.rides)

    def __len__(self) -> int:
        return len(self.rides)

    @property
    def costs(self) -> dict[str, float]:
        return {name: ride.cost for name, ride in self.items()}

    @property
    def summaries(self) -> dict[str, Summary]:
        return {name: ride.summary for name, ride in self.items()}

    @property
    def traces(self) -> dict[str, Trace]:
        return {name: ride.trace for name, ride in self.items()}

    @property
    def margins(self) -> dict[str, Margins]:
        return {name: ride.margins for name, ride in self.items() if ride.margins}

    @property
    def tuned(self) -> dict[str, Mapping[str, float]]:
        return {name: ride.tuned for name, ride in self.items()}

    @functools.cached_property
    def is_sustained(self) -> bool:
        """Whether the road is long and evenly rough enough for spectra, a comfort band and a day's exposure."""
        trace = next(iter(self.traces.values()))
        if trace.duration < _SUSTAINED or isinstance(self.road, RandomRoad) or not self.road.extent:
            return trace.duration >= _SUSTAINED and isinstance(self.road, RandomRoad)
        heights = np.array([trace.signals[name][:, 0] for name in reported(trace.signals, ["road"])])
        roughness = np.sort(np.square(np.diff(heights)).sum(axis=0))
        return bool(roughness[-len(roughness) // 10 :].sum() < _WORST_TENTH * roughness.sum())

    @property
    def statistic(self) -> str:
        """What it is judged by: `rms` on a rough road, and `peak` on obstacles, whose RMS depends on the duration."""
        return "rms" if self.is_sustained or isinstance(self.road, RandomRoad | Sine | SineSweep) else "peak"

    @property
    def is_active(self) -> bool:
        """Whether any controller commands a force."""
        return "rms.force" in self._compared

    def deciding(self) -> list[Figure]:
        """The cost, and a figure each for comfort, road holding and travel."""
        tire = "tire load" if "tire load" in self._compared else "rms.tireDeflection"
        keys = ("aw", tire) if self.statistic == "rms" else ("peak.bodyAcceleration", "peak.tireDeflection")
        return [self._compared[key] for key in ("cost", *keys, f"{self.statistic}.travel") if key in self._compared]

    def ranking(self, further: Sequence[str] = ()) -> list[list[str]]:
        """A row for each controller, the lowest cost first, with the figures that decide."""
        figures, names = [*self.deciding(), *filter(None, map(self._compared.get, further))], full_names(self)
        rows = (
            [names[name], *(one.cell(name) for one in figures)] for name in sorted(self, key=self.costs.__getitem__)
        )
        return [["Controller", *(one.heading for one in figures)], *rows]

    def table(self, short: bool = False) -> list[list[str]]:
        """A row for each figure, and a column for each controller. `short` numbers long names as `ranking` does."""
        rows = [[one.heading, *map(one.cell, self)] for one in self._compared.values()]
        header = short_names(self).values() if short else self
        return [["", *header], *rows, *margin_rows([ride.margins for ride in self.values()])]

    def corner_table(self) -> list[list[str]]:
        """A column for each corner, if the car has several, and a row for each kind of signal and controller."""
        signals, names = self[baseline_of(self)].summary.rms, short_names(self)
        places, rows = corner_names(signals), []
        for kind, own in by_kind(signals, ("travel", "tireDeflection", *["force"] * self.is_active)).items():
            signal = describe(kind)
            for name, summary in self.summaries.items():
                values = [signal.shown_factor * getattr(summary, self.statistic)[one] for one in own]
                label = with_unit(f"{signal.label}, {STATISTICS[self.statistic]}", signal.shown_unit)
                rows += [[f"{label}: {names[name]}", *map(number, values)]] if any(values) else []
        return [["Corner", *places.values()], *rows] if places else []

    @functools.cached_property
    def _compared(self) -> dict[str, Figure]:
        return comparison(self.summaries, self.costs, self.own_outputs, self.is_sustained)

    def to_json(self) -> dict[str, Any]:
        return {
            name: dataclasses.asdict(ride.summary)
            | {"cost": ride.cost, "margins": ride.margins and dataclasses.asdict(ride.margins)}
            | {"tuned": ride.tuned, "conditions": self.conditions, "provenance": self.provenance}
            for name, ride in self.items()
        }

    def plot(self, *signals: str) -> Any:
        """A Plotly figure of these signals against time, by default those of the report."""
        return _plot(self.traces, signals)

    def _data(self) -> Sequence[Mapping[str, Any]]:
        return [
            {"controller": name, "cost": self[name].cost, "aw": summary.comfort.aw, "vdv": summary.comfort.vdv}
            | {
                f"{k}.{signal}": getattr(summary, k)[signal]
                for k in ("rms", "peak")
                for signal in (*reported(summary.rms), *(output.name for output in self.own_outputs))
            }
            for name, summary in self.summaries.items()
        ]

    def _headline(self) -> str:
        return f"{self.description}; cost of " + ", ".join(f"{name} {cost:.3g}" for name, cost in self.costs.items())


def _plot(traces: Mapping[str, Trace], signals: Sequence[str]) -> Any:
    from plotly import graph_objects

    known = next(iter(traces.values())).signals
    kinds = by_kind(known, signals)
    for name in signals:
        check_known("signal", name, [*known, *kinds])
    rows = [kinds.get(name, [name]) for name in signals] or usual_rows(traces) or [["bodyAcceleration"]]
    return graph_objects.Figure(plotly_figure(history_chart(traces, rows)))

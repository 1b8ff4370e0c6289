"""What `ride` returns."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pycosim.control.design.margins import Margins
from pycosim.errors import InputError, check_known
from pycosim.metrics.trace import Summary, Trace
from pycosim.report.figures import comparison, margin_rows, reported
from pycosim.tables.results import Result
from pycosim.vehicles.ports import Signal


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
        """A Matplotlib figure of these signals against time, by default those of the report."""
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

    def table(self) -> list[list[str]]:
        figures = comparison(self.summaries, self.costs, self.own_outputs)
        return [*figures, *margin_rows([ride.margins for ride in self.values()])]

    def to_json(self) -> dict[str, Any]:
        return {
            name: dataclasses.asdict(ride.summary)
            | {"cost": ride.cost, "margins": ride.margins and dataclasses.asdict(ride.margins)}
            | {"tuned": ride.tuned, "conditions": self.conditions}
            for name, ride in self.items()
        }

    def plot(self, *signals: str) -> Any:
        """A Matplotlib figure of these signals against time, by default those of the report."""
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
    from pycosim.report.ride import history_figure

    return history_figure(traces, signals)

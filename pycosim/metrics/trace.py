"""The record of a ride, and the figures that come from it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from pycosim.metrics.comfort import Comfort, assess


def quadrature(intervals: int) -> np.ndarray:
    """Weights that average a smooth signal over evenly spaced samples, both ends included, by Simpson's rules."""
    if intervals == 1:
        return np.array([0.5, 0.5])
    weights = np.zeros(intervals + 1)
    paired = intervals - 3 * (intervals % 2)
    for start in range(0, paired, 2):
        weights[start : start + 3] += np.array([1, 4, 1]) / 3
    if intervals % 2:
        weights[paired:] += np.array([1, 3, 3, 1]) * 3 / 8
    return weights / intervals


@dataclass(frozen=True)
class Energy:
    """The actuator's mechanical work."""

    supplied: float  # J put into the suspension.
    absorbed: float  # J taken out of it.
    mean_power: float  # W, if nothing absorbed is recovered.
    peak_power: float


@dataclass(frozen=True)
class Contact:
    """None if the vehicle lacks the output that tells: `stopForce`, or `tireLoad`."""

    bump_stop_hits: int | None
    time_off_ground: float | None  # In s. For a linear tire, the time for which it pulls on the road.


@dataclass(frozen=True)
class Summary:
    rms: dict[str, float]
    peak: dict[str, float]
    comfort: Comfort
    energy: Energy
    contact: Contact


@dataclass(frozen=True)
class Trace:
    """Signals with a row for each control period. A row has both its ends, because signals jump between rows."""

    period: float
    signals: Mapping[str, np.ndarray]

    @property
    def rate(self) -> float:
        return (self.signals["force"].shape[1] - 1) / self.period

    @property
    def duration(self) -> float:
        return len(self.signals["force"]) * self.period

    def series(self, name: str) -> np.ndarray:
        """A signal at `rate` from time zero. At a jump it takes the middle, which keeps integrals right."""
        rows = self.signals[name]
        series = rows[:, :-1].copy()
        series[1:, 0] = (rows[1:, 0] + rows[:-1, -1]) / 2
        return series.ravel()

    def columns(self) -> dict[str, np.ndarray]:
        """Every signal against time, with the value after each jump."""
        columns = {name: rows[:, :-1].ravel() for name, rows in self.signals.items()}
        return {"time": np.arange(len(columns["force"])) / self.rate, **columns}

    def mean(self, rows: np.ndarray) -> float:
        return float(rows.mean(axis=0) @ quadrature(rows.shape[1] - 1))

    def rms(self, names: Iterable[str]) -> dict[str, float]:
        return {name: self.mean(self.signals[name] ** 2) ** 0.5 for name in names}

    def contact(self) -> Contact:
        hits = airborne = None
        if "stopForce" in self.signals:
            hits = int(np.count_nonzero(np.diff(np.r_[0, self.series("stopForce") > 0]) > 0))
        if "tireLoad" in self.signals:
            airborne = self.mean(self.signals["tireLoad"] < 1e-6) * self.duration
        return Contact(hits, airborne)

    def summary(self) -> Summary:
        signals = self.signals
        power = signals.get("actuatorForce", signals["force"]) * (signals["bodyVelocity"] - signals["wheelVelocity"])
        supplied, absorbed = self.mean(np.maximum(power, 0)), self.mean(np.maximum(-power, 0))
        return Summary(
            rms=self.rms(signals),
            peak={name: float(np.abs(rows).max()) for name, rows in signals.items()},
            comfort=assess(self.series("bodyAcceleration"), self.rate),
            energy=Energy(supplied * self.duration, absorbed * self.duration, supplied, float(np.abs(power).max())),
            contact=self.contact(),
        )

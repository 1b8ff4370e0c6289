"""The record of a ride, and the figures that come from it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from pycosim.metrics.comfort import Comfort, assess, axes_of
from pycosim.metrics.seat import Seat
from pycosim.tables.results import Result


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
    rebound_stop_hits: int | None
    time_off_ground: float | None  # In s. For a linear tire, the time for which it pulls on the road.
    dynamic_tire_load: float | None  # In N, the RMS departure from the load at the start.
    dynamic_load_ratio: float | None  # That over the load at the start.


@dataclass(frozen=True)
class Summary:
    rms: dict[str, float]
    peak: dict[str, float]
    comfort: Comfort
    energy: Energy
    contact: Contact
    valve_switches: int | None  # How often a command passed half open. None if the vehicle has no valve.


def peak(rows: np.ndarray) -> float:
    """The largest magnitude, between the samples too where a parabola through the nearest three can tell."""
    sizes = np.abs(rows)
    row, column = np.unravel_index(sizes.argmax(), sizes.shape)
    largest, first = float(sizes[row, column]), max(0, min(int(column) - 1, sizes.shape[1] - 3))
    if sizes.shape[1] < 3:
        return largest
    before, middle, after = rows[row, first : first + 3] * np.sign(rows[row, column])
    slope, bend = (after - before) / 2, 2 * middle - before - after
    # Equal samples lie on a limit or a plateau, and a sharp bend is a jump.
    is_flat = np.count_nonzero(sizes[max(0, row - 1) : row + 2] > 0.999 * largest) > 3
    is_smooth = not is_flat and before != middle != after and abs(slope) < bend < largest / 4
    return float(middle + slope**2 / bend / 2) if is_smooth else largest


@dataclass(frozen=True)
class Trace(Result):
    """Signals with a row for each control period. A row has both its ends, because signals jump between rows."""

    period: float
    signals: Mapping[str, np.ndarray]

    @property
    def rate(self) -> float:
        return (self._shape[1] - 1) / self.period

    @property
    def duration(self) -> float:
        return self._shape[0] * self.period

    def series(self, name: str) -> np.ndarray:
        """A signal at `rate` from time zero. At a jump it takes the middle, which keeps integrals right."""
        rows = self.signals[name]
        series = rows[:, :-1].copy()
        series[1:, 0] = (rows[1:, 0] + rows[:-1, -1]) / 2
        return series.ravel()

    def columns(self) -> dict[str, np.ndarray]:
        """Every signal against time, with the value after each jump."""
        columns = {name: rows[:, :-1].ravel() for name, rows in self.signals.items()}
        return {"time": np.arange(self._shape[0] * (self._shape[1] - 1)) / self.rate, **columns}

    def mean(self, rows: np.ndarray) -> float:
        return float(rows.mean(axis=0) @ quadrature(rows.shape[1] - 1))

    def rms(self, names: Iterable[str]) -> dict[str, float]:
        return {name: self.mean(self.signals[name] ** 2) ** 0.5 for name in names}

    def contact(self) -> Contact:
        """Counts and times are summed over the corners, and the dynamic loads are the RMS over them."""
        stops, loads = ([kind + corner for corner in self._corners(kind)] for kind in ("stopForce", "tireLoad"))
        bumps, rebounds = (
            sum(int(np.count_nonzero(np.diff(np.r_[0, side * self.series(name) > 0]) > 0)) for name in stops)
            if stops
            else None
            for side in (1, -1)
        )
        if not loads:
            return Contact(bumps, rebounds, None, None, None)
        airborne = sum(self.mean(self.signals[name] < 1e-6) for name in loads) * self.duration
        statics = np.array([self.signals[name][0, 0] for name in loads])
        squares = [self.mean((self.signals[name] - static) ** 2) for name, static in zip(loads, statics, strict=True)]
        ratio = float(np.mean(squares / statics**2) ** 0.5) if (statics > 0).all() else None
        return Contact(bumps, rebounds, airborne, float(np.mean(squares) ** 0.5), ratio)

    def valve_switches(self) -> int | None:
        valves = [self.signals[f"valve{corner}"][:, -1] > 0.5 for corner in self._corners("valve")]
        return int(np.count_nonzero(np.diff(valves))) if valves else None

    def comfort(self, seat: Seat | None = None) -> Comfort:
        """At this seat, or at the centre of mass. Roll and pitch count wherever the car has them."""
        angles = {name: self.series(name) for name in self.signals if name.startswith(("roll", "pitch"))}
        body = {"vertical": self.series("bodyAcceleration"), **axes_of(angles, self.rate)}
        felt = (seat or Seat()).accelerations(body)
        return assess(felt.pop("vertical"), self.rate, others=felt)

    def summary(self, seat: Seat | None = None) -> Summary:
        """The ride's figures, with comfort at this seat or at the centre of mass."""
        powers = np.array([self._power(corner) for corner in self._corners("force")])
        supplied, absorbed = (self.mean(np.maximum(side * powers, 0).sum(axis=0)) for side in (1, -1))
        return Summary(
            rms=self.rms(self.signals),
            peak={name: peak(rows) for name, rows in self.signals.items()},
            comfort=self.comfort(seat),
            energy=Energy(supplied * self.duration, absorbed * self.duration, supplied, peak(powers.sum(axis=0))),
            contact=self.contact(),
            valve_switches=self.valve_switches(),
        )

    @property
    def _shape(self) -> tuple[int, ...]:
        return next(iter(self.signals.values())).shape

    def _corners(self, kind: str) -> list[str]:
        """The endings, such as `[2]`, of the signals of this kind. A quarter car's is empty."""
        return [name.removeprefix(kind) for name in self.signals if name.partition("[")[0] == kind]

    def _power(self, corner: str) -> np.ndarray:
        signals = self.signals
        force = signals.get(f"actuatorForce{corner}", signals[f"force{corner}"])
        if not corner:
            return force * (signals["bodyVelocity"] - signals["wheelVelocity"])
        # Above a corner the body also pitches and rolls, which only the travel shows.
        return force * np.gradient(signals[f"travel{corner}"], 1 / self.rate, axis=1, edge_order=2)

    def _data(self) -> Mapping[str, np.ndarray]:
        columns = self.columns()
        return {name: columns[name] for name in ("time", "bodyAcceleration") if name in columns} | columns

    def _headline(self) -> str:
        return f"{self.duration:.4g} s at {self.rate:.4g} Hz of {', '.join(self.signals)}"

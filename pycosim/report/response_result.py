"""What `response` returns."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pycosim.control.design.modes import Mode
from pycosim.errors import check_known
from pycosim.report.corners import corner_label, corner_names
from pycosim.report.figures import number, reported
from pycosim.tables.results import Result
from pycosim.vehicles.ports import MOTIONS, describe

_LISTED = 8  # With more frequencies than this, a table gives only the peaks.

#: By controller and signal: its fundamental over the road's.
Ratios = Mapping[str, Mapping[str, np.ndarray]]


@dataclass(frozen=True)
class FrequencyResponse(Result):
    """The result of `response`: the passive car's `modes`, and a `gain` and a `phase` at each of the `frequencies`.

    Its frame has a row for each motion of the posts, controller and frequency, with `gain.SIGNAL` and `phase.SIGNAL`.
    """

    description: str
    modes: Sequence[Mode]
    frequencies: np.ndarray  # In Hz.
    amplitude: float  # In m.
    motions: Mapping[str, Ratios]  # By the posts' motion: heave, pitch, roll or warp.
    units: Mapping[str, str]  # Of each signal.
    warnings: Sequence[str]
    conditions: Mapping[str, Any]
    notes: Sequence[str]
    provenance: Mapping[str, Any]

    def gain(self, signal: str, controller: str | None = None, motion: str | None = None) -> np.ndarray:
        """In the signal's SI unit per metre of road. The default controller and motion are the first."""
        return np.abs(self._ratio(signal, controller, motion))

    def phase(self, signal: str, controller: str | None = None, motion: str | None = None) -> np.ndarray:
        """In degrees, from -180 to 180, and negative where the signal lags the road."""
        return np.angle(self._ratio(signal, controller, motion), deg=True)

    @property
    def ratios(self) -> Ratios:
        """Those of the first motion."""
        return next(iter(self.motions.values()))

    @property
    def shown(self) -> list[str]:
        """The signals of the first motion's tables and plots."""
        return self.shown_in(next(iter(self.motions)))

    def shown_in(self, motion: str) -> list[str]:
        """The body's signals in this motion of the posts, and those of the first and the last corner."""
        # A body cannot twist, so warp makes it roll by what the axles' stiffnesses differ.
        position, _, acceleration = MOTIONS.get(motion, MOTIONS["roll"])
        by_kind = [reported(self.units, [kind]) for kind in ("travel", "tireDeflection")]
        ends = dict.fromkeys(name for names in by_kind for name in (names[0], names[-1]))
        return [*reported(self.units, [position, acceleration]), *ends]

    def gain_label(self, signal: str) -> str:
        unit = describe(signal).shown_unit if self.units[signal].endswith("/s2") else self.units[signal]
        return f"{corner_label(signal, corner_names(self.units))} [{f'({unit})' if '/' in unit else unit or 1}/m]"

    def mode_table(self) -> list[list[str]]:
        rows = [[mode.name, number(mode.frequency), f"{mode.damping:.3f}"] for mode in self.modes]
        return [["Mode", "Frequency [Hz]", "Damping ratio"], *rows]

    def gain_table(self) -> list[list[str]]:
        """A column for each controller, with the gain at each of a few frequencies, or else the largest."""

        def peak(gains: np.ndarray) -> str:
            return f"{number(gains.max())} at {self.frequencies[gains.argmax()]:g} Hz"

        def at(k: int, *key: str) -> str:
            return f"{number(self.gain(*key)[k])}, {self.phase(*key)[k]:4.0f}°"

        labels = {
            (s, motion): (f"{motion.capitalize()}: " if len(self.motions) > 1 else "") + self.gain_label(s)
            for motion in self.motions
            for s in self.shown_in(motion)
        }
        if len(self.frequencies) > _LISTED:
            rows = [[label, *(peak(self.gain(s, name, m)) for name in self.ratios)] for (s, m), label in labels.items()]
            return [["Largest gain", *self.ratios], *rows]
        rows = [
            [f"{label} at {frequency:g} Hz", *(at(k, signal, name, motion) for name in self.ratios)]
            for (signal, motion), label in labels.items()
            for k, frequency in enumerate(self.frequencies)
        ]
        return [["Gain and phase", *self.ratios], *rows]

    def rows(self) -> list[dict[str, Any]]:
        return [
            ({"motion": motion} if self._has_corners else {})
            | {"controller": name, "frequency": frequency}
            | {f"{kind}.{signal}": values[k] for signal, both in signals.items() for kind, values in both.items()}
            for motion in self.motions
            for name, signals in self._by_controller(motion).items()
            for k, frequency in enumerate(self.frequencies.tolist())
        ]

    def to_json(self) -> dict[str, Any]:
        return {
            "modes": [dataclasses.asdict(mode) for mode in self.modes],
            "frequencies": self.frequencies.tolist(),
            "controllers": self._by_controller(None),
            **({"motions": {name: self._by_controller(name) for name in self.motions}} if self._has_corners else {}),
            "provenance": self.provenance,
        }

    @property
    def _has_corners(self) -> bool:
        return "road" not in self.units

    def _by_controller(self, motion: str | None) -> dict[str, dict[str, dict[str, list[float]]]]:
        figures = {"gain": self.gain, "phase": self.phase}
        return {
            name: {s: {kind: figure(s, name, motion).tolist() for kind, figure in figures.items()} for s in self.units}
            for name in self.ratios
        }

    def _ratio(self, signal: str, controller: str | None, motion: str | None) -> np.ndarray:
        name, motion = controller or next(iter(self.ratios)), motion or next(iter(self.motions))
        check_known("motion", motion, self.motions)
        check_known("controller", name, self.ratios)
        check_known("signal", signal, self.units)
        # Adding zero turns -0 into 0, so that a signal that stands still has no phase.
        return self.motions[motion][name][signal] + 0j

    def _data(self) -> Sequence[Mapping[str, Any]]:
        return self.rows()

    def _headline(self) -> str:
        modes = "".join(f"; {mode.name} at {mode.frequency:.3g} Hz" for mode in self.modes)
        return f"{', '.join(self.ratios)} at {len(self.frequencies)} frequencies, {1e3 * self.amplitude:g} mm{modes}"

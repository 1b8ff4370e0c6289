"""What `response` returns."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pycosim.control.design.modes import Mode
from pycosim.errors import check_known
from pycosim.report.figures import number, reported
from pycosim.tables.results import Result
from pycosim.vehicles.ports import describe

_SHOWN = ("bodyPosition", "bodyAcceleration", "pitchAcceleration", "rollAcceleration", "travel", "tireDeflection")
_LISTED = 8  # With more frequencies than this, a table gives only the peaks.


@dataclass(frozen=True)
class FrequencyResponse(Result):
    """Its frame has a row for each controller and frequency, with `gain.SIGNAL` and `phase.SIGNAL`."""

    description: str
    modes: Sequence[Mode]
    frequencies: np.ndarray  # In Hz.
    amplitude: float  # In m.
    ratios: Mapping[str, Mapping[str, np.ndarray]]  # By controller and signal: its fundamental over the road's.
    units: Mapping[str, str]  # Of each signal.
    warnings: Sequence[str]
    conditions: Mapping[str, Any]
    notes: Sequence[str]
    provenance: Mapping[str, Any]

    def gain(self, signal: str, controller: str | None = None) -> np.ndarray:
        """In the signal's SI unit per metre of road. The default controller is the first."""
        return np.abs(self._ratio(signal, controller))

    def phase(self, signal: str, controller: str | None = None) -> np.ndarray:
        """In degrees, from -180 to 180, and negative where the signal lags the road."""
        return np.angle(self._ratio(signal, controller), deg=True)

    @property
    def shown(self) -> list[str]:
        """The signals of the tables and the plots."""
        return reported(self.units, _SHOWN)

    def gain_label(self, signal: str) -> str:
        unit = describe(signal).shown_unit if self.units[signal] == "m/s2" else self.units[signal]
        return f"{describe(signal).label} [{f'({unit})' if '/' in unit else unit or 1}/m]"

    def mode_table(self) -> list[list[str]]:
        rows = [[mode.name, number(mode.frequency), f"{mode.damping:.3f}"] for mode in self.modes]
        return [["Mode", "Frequency [Hz]", "Damping ratio"], *rows]

    def gain_table(self) -> list[list[str]]:
        """A column for each controller, with the gain at each of a few frequencies, or else the largest."""

        def peak(gains: np.ndarray) -> str:
            return f"{number(gains.max())} at {self.frequencies[gains.argmax()]:g} Hz"

        def at(k: int, signal: str, name: str) -> str:
            return f"{number(self.gain(signal, name)[k])}, {self.phase(signal, name)[k]:4.0f}°"

        if len(self.frequencies) > _LISTED:
            rows = [[self.gain_label(s), *(peak(self.gain(s, name)) for name in self.ratios)] for s in self.shown]
            return [["Largest gain", *self.ratios], *rows]
        rows = [
            [f"{self.gain_label(signal)} at {frequency:g} Hz", *(at(k, signal, name) for name in self.ratios)]
            for signal in self.shown
            for k, frequency in enumerate(self.frequencies)
        ]
        return [["Gain and phase", *self.ratios], *rows]

    def rows(self) -> list[dict[str, Any]]:
        return [
            {"controller": name, "frequency": frequency}
            | {f"{kind}.{signal}": values[k] for signal, both in signals.items() for kind, values in both.items()}
            for name, signals in self._by_controller().items()
            for k, frequency in enumerate(self.frequencies.tolist())
        ]

    def to_json(self) -> dict[str, Any]:
        return {
            "modes": [dataclasses.asdict(mode) for mode in self.modes],
            "frequencies": self.frequencies.tolist(),
            "controllers": self._by_controller(),
            "provenance": self.provenance,
        }

    def _by_controller(self) -> dict[str, dict[str, dict[str, list[float]]]]:
        return {
            name: {s: {"gain": self.gain(s, name).tolist(), "phase": self.phase(s, name).tolist()} for s in self.units}
            for name in self.ratios
        }

    def _ratio(self, signal: str, controller: str | None) -> np.ndarray:
        name = next(iter(self.ratios)) if controller is None else controller
        check_known("controller", name, self.ratios)
        check_known("signal", signal, self.units)
        # Adding zero turns -0 into 0, so that a signal that stands still has no phase.
        return self.ratios[name][signal] + 0j

    def _data(self) -> Sequence[Mapping[str, Any]]:
        return self.rows()

    def _headline(self) -> str:
        modes = "".join(f"; {mode.name} at {mode.frequency:.3g} Hz" for mode in self.modes)
        return f"{', '.join(self.ratios)} at {len(self.frequencies)} frequencies, {1e3 * self.amplitude:g} mm{modes}"

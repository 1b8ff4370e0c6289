"""A spring that was fitted to rig logs, and its folder."""

import functools
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from pycosim.errors import InputError
from pycosim.fmi.archive import Fmu
from pycosim.networks.graph import Graph
from pycosim.storage.formats import PathLike, read_versioned
from pycosim.vehicles.checksums import check_files, checksums

SETTINGS_FILE, WEIGHTS_FILE = "surrogate.json", "surrogate.safetensors"
FMU_FILE, RECORD_FILE = "spring.fmu", "Fitted.mo"
_FORMAT = 2
_ENTRIES = {
    "model": str,
    "ranges": dict[str, tuple[float, float]],
    "used": list[str],
    "loads": tuple[float, float],
    "has_pressure": bool,
    "details": dict[str, float],
    "conventions": dict,
    "nominals": list[float],
    "uncertainties": dict[str, float],
}
_DETERMINED = 0.03  # An error of 5% is then over three standard deviations.

#: A network takes these and then its states. It gives `OUTPUTS`, each state's derivative, and each state's decay rate.
UNITS = {"compression": "m", "velocity": "m/s", "valve": "1", "initialPressure": "Pa", "height": "m"}
INPUTS = tuple(UNITS)
OUTPUTS = ("force", "pressure", "outside")


@dataclass(frozen=True, kw_only=True)
class FittedSpring:
    model: str
    ranges: Mapping[str, Sequence[float]]  # The least and greatest of each input in the logs.
    used: Sequence[str]  # The inputs that the force depends on.
    loads: Sequence[float]  # The least and greatest static load in the logs.
    has_pressure: bool = False
    details: Mapping[str, float] = field(default_factory=dict)  # Coefficients worth reading, in SI.
    conventions: Mapping[str, Any] = field(default_factory=dict)  # How the logs were read.

    _BULK: ClassVar[str]  # The field that is kept in a file of its own.
    _BULK_FILE: ClassVar[str]

    @property
    def defaults(self) -> dict[str, float]:
        pressure, height = self.ranges["initialPressure"], self.ranges["height"]
        return {
            "valve": self.ranges["valve"][1],
            "initialPressure": sum(pressure) / 2,
            "height": min(max(0.0, height[0]), height[1]),
        }

    @property
    def command(self) -> str:
        """The vehicle's command that the input `valve` stands for."""
        return "damperCommand" if "command" in self.conventions else "valve"

    @property
    def is_inflatable(self) -> bool:
        """Whether the force follows the initial pressure."""
        return self.ranges["initialPressure"][0] > 0

    def beyond(self, inputs: Mapping[str, Any]) -> dict[str, float]:
        """For each input that lies clearly beyond the logs, the share of its values that do."""
        shares = {}
        for name, values in inputs.items():
            low, high = self.loads if name == "load" else self.ranges[name]
            margin = 0.02 * max(-low, high) + 1e-3 * (name in ("valve", "height"))
            shares[name] = float(np.mean((values < low - margin) | (values > high + margin)))
        return {self.command if name == "valve" else name: share for name, share in shares.items() if share}

    @staticmethod
    def describe(beyond: Mapping[str, float], part: str = "spring") -> str:
        listed = ", ".join(f"{name} for {share:.1%} of the time" for name, share in beyond.items())
        return f"The {part} was beyond the range of its logs: {listed}. Fit it to logs that cover this."

    def save(self, folder: Path) -> None:
        settings = {entry.name: getattr(self, entry.name) for entry in fields(self)}
        settings[self._BULK] = self._save_bulk(folder)
        settings["checksums"] = checksums(folder, [self._BULK_FILE])
        (folder / SETTINGS_FILE).write_text(json.dumps({"format": _FORMAT, **settings}, indent=1))

    def _save_bulk(self, folder: Path) -> Any:
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class Surrogate(FittedSpring):
    network: Graph
    nominals: Sequence[float] = ()  # The usual size of each state.

    _BULK, _BULK_FILE = "network", WEIGHTS_FILE

    @functools.cached_property
    def graph(self) -> Graph:
        """The network without the decay rates, which only `networks.states` needs."""
        columns = np.arange(len(OUTPUTS) + len(self.nominals))
        nodes = [*self.network.nodes, ["outputs", "take", self.network.nodes[-1][0], "columns"]]
        return Graph(nodes, {**self.network.weights, "columns": columns})

    def initial_states(self, valve: Any) -> np.ndarray:
        """At rest, with a row for each valve command. The first state is how far the valve is shut."""
        states = np.zeros((*np.shape(valve), len(self.nominals)))
        low, high = self.ranges["valve"]
        states[..., :1] = 1 - np.clip(valve, low, high)[..., None]
        return states

    def _save_bulk(self, folder: Path) -> Any:
        from safetensors.numpy import save

        (folder / WEIGHTS_FILE).write_bytes(save(dict(self.network.weights)))
        return self.network.nodes


@dataclass(frozen=True, kw_only=True)
class Calibrated(FittedSpring):
    """The library's own spring, whose parameters are the `details`."""

    fmu: Fmu
    uncertainties: Mapping[str, float]  # Two standard deviations, relative to each value.

    _BULK, _BULK_FILE = "fmu", FMU_FILE

    @property
    def undetermined(self) -> list[str]:
        return [name for name, spread in self.uncertainties.items() if not spread <= _DETERMINED]

    def _save_bulk(self, folder: Path) -> Any:
        (folder / FMU_FILE).write_bytes(self.fmu.content)
        return FMU_FILE


def is_fitted(folder: PathLike) -> bool:
    return (Path(folder) / SETTINGS_FILE).is_file()


def load_spring(folder: PathLike) -> Surrogate | Calibrated:
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    if not is_fitted(folder):
        raise InputError(f"'{folder}' holds no {SETTINGS_FILE}. Give the --out folder of pycosim fit.")
    path = Path(folder) / SETTINGS_FILE
    kind = Calibrated if read_versioned(path, _FORMAT, {"model": str})["model"] == "modelica" else Surrogate
    types = {entry.name: _ENTRIES.get(entry.name, Any) for entry in fields(kind)}
    stored = read_versioned(path, _FORMAT, types | {"checksums": dict[str, str]}, {"checksums": {}})
    check_files(path.parent, stored.pop("checksums"))
    try:
        stored["ranges"] = {name: stored["ranges"][name] for name in INPUTS}
        if kind is Calibrated:
            stored["fmu"] = Fmu.open(path.with_name(FMU_FILE))
            return Calibrated(**stored)
        network = stored["network"] = Graph(stored["network"], load_file(path.with_name(WEIGHTS_FILE)))
        states = len(stored["nominals"])
        if network.widths(len(INPUTS) + states)[network.nodes[-1][0]] != len(OUTPUTS) + 2 * states:
            raise ValueError("its network does not match its states")
        return Surrogate(**stored)
    except (SafetensorError, OSError, ValueError, TypeError, LookupError) as error:
        raise InputError(f"The surrogate in '{folder}' is damaged: {error}. Restore it, or fit it again.") from error

"""A vehicle: an FMU, the values set on it, and any block in place of its spring."""

import functools
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pycosim.errors import InputError
from pycosim.files import PathLike, read_versioned
from pycosim.fmi.archive import Fmu
from pycosim.fmi.batch import Batch
from pycosim.fmi.linearize import LinearModel, linearize
from pycosim.tables.units import Quantity
from pycosim.vehicles.signals import COMMANDS, REQUIRED_INPUTS, missing_signals
from pycosim.vehicles.source import open_fmu
from pycosim.vehicles.spring import SpringBlock, keep_spring, kept_spring, open_spring

#: Keeps the relative RMS error of a ride under 1e-3, with a tire 100 times stiffer too.
TOLERANCE = 5e-5
_FORMAT = 1


@dataclass(frozen=True)
class Vehicle:
    name: str
    fmu: Fmu
    values: Mapping[str, float] = field(default_factory=dict)  # Parameters, and inputs that nothing commands.
    spring: Any = None

    @staticmethod
    def load(source: "Vehicle | PathLike", values: Mapping[str, Quantity] = {}, spring: Any = None) -> "Vehicle":
        """From a preset, an FMU file, or the folder of a training run."""
        if isinstance(source, Vehicle):
            base = source
        elif isinstance(source, str | os.PathLike) and (Path(source) / "vehicle.json").is_file():
            stored = read_versioned(Path(source) / "vehicle.json", _FORMAT, ("name", "values", "spring"))
            kept = kept_spring(Path(source)) if stored["spring"] else None
            base = Vehicle(stored["name"], Fmu.open(Path(source) / "vehicle.fmu"), stored["values"], kept)
        else:
            fmu, preset = open_fmu(source)
            base = Vehicle(Path(source).name, fmu, preset)
        values = base.fmu.checked({**base.values, **values})
        return replace(base, values=values, spring=base.spring if spring is None else open_spring(spring))

    def __post_init__(self) -> None:
        if missing := missing_signals(self.fmu):
            raise InputError(
                f"{self.fmu.name} is not a vehicle: it lacks {', '.join(missing)}. Give it these ports, for instance "
                "by extending Suspension.FMUs.QuarterCar."
            )
        if driven := {"force", "road", "roadVelocity", "springForce"}.intersection(self.values):
            raise InputError(f"{min(driven)} cannot be set. It comes from the controller, the road or the spring.")
        if self.values.get("externalSpring") and self.spring is None:
            raise InputError("externalSpring would leave the car with no spring. Give a spring instead, which sets it.")

    def save(self, folder: Path) -> None:
        """Keep the vehicle as it is now, whatever happens to its Modelica later."""
        (folder / "vehicle.fmu").write_bytes(self.fmu.content)
        stored = {
            "format": _FORMAT,
            "name": self.name,
            "values": dict(self.values),
            "spring": keep_spring(self.spring, folder),
        }
        (folder / "vehicle.json").write_text(json.dumps(stored, indent=2))

    @property
    def commands(self) -> tuple[str, ...]:
        return tuple(name for name in COMMANDS if name in self.fmu.names("input"))

    @property
    def signals(self) -> tuple[str, ...]:
        """All that can be observed or rewarded."""
        return (*self.fmu.names("output"), *self.commands, "road")

    def batch(self, size: int, interval: float, samples: int, threads: int | None = None) -> Batch:
        """Instances that take commands as held inputs and the road as a curve."""
        slope = "roadVelocity" if "roadVelocity" in self.fmu.names("input") else None
        return self._batch(size, interval, self.commands, samples=samples, driven={"road": slope}, threads=threads)

    @functools.cached_property
    def linear_model(self) -> LinearModel:
        """The vehicle about its equilibrium, from the force and the road to every signal."""
        inputs = [name for name in (*REQUIRED_INPUTS, "roadVelocity") if name in self.fmu.names("input")]
        with self._batch(1, 1.0, inputs) as batch:
            batch.reset()
            batch.raise_failure()
            return linearize(batch, inputs, self.signals)

    def _batch(self, size: int, interval: float, inputs: Sequence[str], **options: Any) -> Batch:
        blocks = [] if self.spring is None else [SpringBlock(self.spring, self.fmu)]
        values = {**self.values, **({"externalSpring": 1.0} if blocks else {})}
        return Batch(
            self.fmu,
            size,
            interval=interval,
            inputs=inputs,
            outputs=self.signals,
            values=values,
            blocks=blocks,
            tolerance=TOLERANCE,
            **options,
        )

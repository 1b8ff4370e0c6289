"""A vehicle: an FMU, the values set on it, and any block in place of its spring."""

import functools
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from pycosim.errors import InputError
from pycosim.fmi.archive import Fmu
from pycosim.roads import parse_road
from pycosim.roads.base import SPEED
from pycosim.solver.batch import REHEARSAL, Batch
from pycosim.solver.linearize import LinearModel, identify, linearize
from pycosim.storage.formats import PathLike, read_versioned
from pycosim.systems.fmu_block import attached_blocks
from pycosim.tables.units import Quantity
from pycosim.vehicles.mapping import in_si
from pycosim.vehicles.parts.blocks import mount
from pycosim.vehicles.parts.storage import keep_spring, kept_spring, open_spring
from pycosim.vehicles.ports import MASSES, Ports, Signal
from pycosim.vehicles.source import open_fmu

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
        """From a preset, an FMU or its settings file, or the folder of a training run."""
        if isinstance(source, Vehicle):
            base = source
        elif isinstance(source, str | os.PathLike) and (Path(source) / "vehicle.json").is_file():
            stored = read_versioned(Path(source) / "vehicle.json", _FORMAT, ("name", "values", "spring"))
            kept = kept_spring(Path(source)) if stored["spring"] else None
            base = Vehicle(stored["name"], Fmu.open(Path(source) / "vehicle.fmu"), stored["values"], kept)
        else:
            fmu, preset = open_fmu(source)
            base = Vehicle(Path(source).name, in_si(fmu), preset)
        values = base.fmu.checked({**base.values, **values})
        return replace(base, values=values, spring=base.spring if spring is None else open_spring(spring))

    def __post_init__(self) -> None:
        if missing := self.ports.missing:
            raise InputError(
                f"{self.fmu.name} is not a vehicle: it lacks {', '.join(missing)}. Map its own names to these in a "
                "settings file, or give it these ports, for instance by extending Suspension.FMUs.QuarterCar."
            )
        if driven := set(self.ports.of("force", "road", "roadVelocity", "springForce")).intersection(self.values):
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

    @functools.cached_property
    def ports(self) -> Ports:
        return Ports(self.fmu, self.values)

    @functools.cached_property
    def rest(self) -> dict[str, float]:
        """The value of each signal before anything moves, such as the static load on a tire. This runs the FMU."""
        with self._batch(1, 1.0, (*self.commands, *self.ports.roads)) as batch:
            batch.reset()
            batch.raise_failure()
            return {name: float(batch.outputs[0, batch.column[name]]) for name in self.signals}

    @property
    def commands(self) -> tuple[str, ...]:
        return self.ports.commands

    @property
    def signals(self) -> tuple[str, ...]:
        """All that can be observed or rewarded."""
        return self.ports.signals

    def batch(
        self, size: int, interval: float, samples: int, threads: int | None = None, isolated: bool = False
    ) -> Batch:
        """Instances that take commands as held inputs and each road as a curve."""
        options = {"samples": samples, "driven": self.ports.driven, "threads": threads, "isolated": isolated}
        batch = self._batch(size, interval, self.commands, **options)
        if batch.chooses_step:
            road, random = parse_road("iso:B"), np.random.default_rng(0)
            for name in self.ports.roads:
                batch.drive(0, name, road.profile(random, SPEED, REHEARSAL * samples * interval), SPEED)
            batch.rehearse({name: _stirring(self.ports[name]) for name in self.commands})
        return batch

    @functools.cached_property
    def linear_model(self) -> LinearModel:
        """The vehicle about its equilibrium, from the forces and the roads to every signal."""
        inputs = [name for name in self.ports.of("force", "road", "roadVelocity") if name in self.ports.inputs]
        with self._batch(1, 1.0, inputs) as batch:
            if not batch.cosimulated:
                batch.reset()
                batch.raise_failure()
                return linearize(batch, inputs, self.signals)
            interval = max([1e-3, *(fmu.fixed_step or min(fmu.suggested_step or 0, 5e-3) for fmu in batch.cosimulated)])
        with self._batch(1, interval, (), samples=100, driven=dict.fromkeys(inputs)) as batch:
            nudges = {name: self.ports[name].scale / 100 for name in inputs}
            return identify(batch, nudges, self.ports.of(*MASSES), self.signals)

    def _batch(self, size: int, interval: float, inputs: Sequence[str], **options: Any) -> Batch:
        springs = [] if self.spring is None else [mount(self.spring, self.fmu)]
        values = {**self.values, **({"externalSpring": 1.0} if springs else {})}
        return Batch(
            self.fmu,
            size,
            interval=interval,
            inputs=inputs,
            outputs=self.signals,
            values=values,
            blocks=[*springs, *attached_blocks(self.fmu)],
            tolerance=TOLERANCE,
            **options,
        )


def _stirring(command: Signal) -> tuple[float, float]:
    """A range that stirs the car about as much as a good road does."""
    return (-0.3 * command.scale, 0.3 * command.scale) if command.kind == "force" else (command.low, command.high)

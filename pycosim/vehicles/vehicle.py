"""A vehicle: an FMU, the values set on it, and any parts from outside that take the place of its own."""

import functools
import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from pycosim.errors import InputError, check_known
from pycosim.errors.arguments import checked
from pycosim.fmi.archive import Fmu
from pycosim.roads import parse_road
from pycosim.roads.base import SPEED
from pycosim.solver.batch import REHEARSAL, Batch
from pycosim.solver.blocks import Block
from pycosim.solver.engines.choice import ENGINES
from pycosim.solver.linearize import LinearModel, identify, linearize
from pycosim.storage.formats import PathLike
from pycosim.systems.parallel import summed
from pycosim.vehicles.layout import WheelLayout
from pycosim.vehicles.parts.blocks import mount
from pycosim.vehicles.parts.fitted import FittedSpring
from pycosim.vehicles.parts.ranges import range_warning
from pycosim.vehicles.parts.slots import DAMPER, KINDS, Slot, dead_outputs, placed, slots_of
from pycosim.vehicles.parts.storage import by_corners, open_part
from pycosim.vehicles.ports import MASSES, Ports, Signal, at_corner, by_variable, covered
from pycosim.vehicles.source import open_vehicle
from pycosim.vehicles.stored import SETTINGS_FILE, read_vehicle, write_vehicle

#: Keeps the relative RMS error of a ride under 1e-3, with a tire 100 times stiffer too.
TOLERANCE = 5e-5
_PRELOAD = 0.01  # The share of the static load that a function may give at rest, as a fitted network does.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Vehicle:
    name: str
    fmu: Fmu
    values: Mapping[str, float] = field(default_factory=dict)  # Parameters, and inputs that nothing commands.
    parts: Mapping[str, Any] = field(default_factory=dict)  # As `damper` for every corner, or `damper[2]` for one.
    absent: Sequence[str] = ()  # Outputs of the FMU that come from a part which is out of action.
    engine: str = "auto"  # `fmu` runs the FMU's binary even where its equations could be. It is not saved.
    _logged: set[str] = field(default_factory=set, repr=False, compare=False)  # Shared with its changed copies.

    @staticmethod
    @checked
    def load(
        source: "Vehicle | PathLike",
        values: Mapping[str, Any] = {},
        spring: Any = None,
        parts: Mapping[str, Any] = {},
        engine: str | None = None,
        damper: Any = None,
    ) -> "Vehicle":
        """From a preset, an FMU or its settings file, or the folder of a training run. A vehicle keeps its engine.

        A value for `damping` covers all corners, and one for `damping[rear]` or `damping[2]` only those. A spring or a
        damper goes to all corners too, unless it is given as `{"rear": part}` or `{2: part}`.
        """
        named = {**by_corners("spring", spring), **by_corners("damper", damper), **parts}
        given = {key: open_part(part) for key, part in named.items() if part is not None}
        if isinstance(source, Vehicle):
            base = source
        elif isinstance(source, str | os.PathLike) and (Path(source) / SETTINGS_FILE).is_file():
            base = Vehicle(**read_vehicle(Path(source), given))
        else:
            fmu, preset = open_vehicle(source)
            base = Vehicle(Path(source).name, fmu, preset)
        if engine is not None:
            base = replace(base, engine=engine)
        fmu, changes = base.fmu.with_values(by_variable(base.fmu, values))
        checked_values = fmu.checked(base.values) | changes
        base = base if fmu is base.fmu else replace(base, fmu=fmu, values={})
        vehicle = base._with_parts(given, checked_values) if given else replace(base, values=checked_values)
        for kind in KINDS:
            idle = {at_corner(name, slot.corner) for slot in vehicle._slots if slot.kind == kind for name in kind.own}
            for name in values:
                if idle >= {*covered(base.fmu, name)} or (
                    kind.name in vehicle.parts and f".{kind.name}." in f".{name}"
                ):
                    vehicle._warn(
                        f"{name} has no effect: it belongs to the car's own {kind.name}, which yours replaces."
                    )
        return vehicle

    def __post_init__(self) -> None:
        check_known("engine", self.engine, ENGINES)
        if missing := self.ports.missing:
            raise InputError(
                f"{self.fmu.name} is not a vehicle: it lacks {', '.join(missing)}. Map its own names to these in a "
                "settings file, or give it these ports, for instance by extending Suspension.FMUs.QuarterCar."
            )
        if fed := [name for name in self.values if name in self.ports and self.ports[name].is_fed]:
            raise InputError(f"{fed[0]} cannot be set. It comes from the controller, the road or a part.")
        switches = {slot.switch for slot in self._slots}
        for kind in KINDS:
            for name, value in self.values.items():
                if value and name.partition("[")[0] == kind.switch and name not in switches:
                    raise InputError(
                        f"{name} would leave the car with no {kind.name}. Give a {kind.name}, which sets it."
                    )

    def save(self, folder: Path) -> None:
        """Keep the vehicle as it is now, whatever happens to its Modelica later."""
        write_vehicle(folder, self.name, self.fmu, self.values, self.parts, self.absent)

    @functools.cached_property
    def ports(self) -> Ports:
        return Ports(self.fmu, self.values, self.absent)

    @functools.cached_property
    def layout(self) -> WheelLayout:
        return WheelLayout.read(self.fmu, self.ports, self.read_at_rest)

    @functools.cached_property
    def rest(self) -> dict[str, float]:
        """The value of each signal before anything moves, such as the static load on a tire. This runs the FMU."""
        return self.read_at_rest(self.signals)

    @property
    def undriven_warning(self) -> str:
        """Names the inputs that nothing drives, if there are any. It is logged when the vehicle first runs."""
        held = ", ".join(f"{name} stays at {self.ports[name].rest:g}" for name in self.ports.undriven)
        remedy = "Set a value as for a parameter, or wire it in a settings file."
        return held and f"Nothing drives some inputs of {self.fmu.name}: {held}. {remedy}"

    def range_warning(self, rides: Sequence[Mapping[str, np.ndarray]]) -> str:
        """How often a fitted part was beyond its logs, if ever. Each ride gives its signals over time, from rest."""
        fitted = {slot: part for slot, part in self._slots.items() if isinstance(part, FittedSpring) and rides}
        warnings = (range_warning(part, slot, rides, self.read_at_rest) for slot, part in fitted.items())
        return " ".join(filter(None, warnings))

    @property
    def is_cosimulated(self) -> bool:
        """Whether it, or anything wired to it, steps itself."""
        return any(fmu.is_cosimulated for fmu in self.fmu.leaves) or any(block.cosimulated for block in self._blocks())

    @property
    def commands(self) -> tuple[str, ...]:
        return self.ports.commands

    @property
    def signals(self) -> tuple[str, ...]:
        """All that can be observed or rewarded."""
        return self.ports.signals

    def batch(
        self, size: int, interval: float, samples: int, threads: int | None = None, isolated: bool = False, **more: Any
    ) -> Batch:
        """Instances that take commands as held inputs and each road as a curve. `more` are options of `Batch`."""
        self._warn(self.undriven_warning)
        options = {"samples": samples, "driven": self.ports.driven, "threads": threads, "isolated": isolated}
        batch = self.open_batch(size, interval, self.commands, **options, **more)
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
        with self.open_batch(1, 1.0, inputs) as batch:
            if not batch.cosimulated:
                batch.reset()
                batch.raise_failure()
                return linearize(batch, inputs, self.signals)
            interval = max([1e-3, *(fmu.fixed_step or min(fmu.suggested_step or 0, 5e-3) for fmu in batch.cosimulated)])
        with self.open_batch(1, interval, (), samples=100, driven=dict.fromkeys(inputs)) as batch:
            nudges = {name: self.ports[name].scale / 100 for name in inputs}
            return identify(batch, nudges, self.ports.of(*MASSES), self.signals)

    def open_batch(self, size: int, interval: float, inputs: Sequence[str], **options: Any) -> Batch:
        """Instances that hold these inputs. The options are those of `Batch`."""
        blocks = self._blocks()
        values = {**self.values, **{slot.switch: 1.0 for slot in self._slots}}
        options = {"outputs": self.signals, "tolerance": TOLERANCE, "engine": self.engine, **options}
        return Batch(self.fmu, size, interval=interval, inputs=inputs, values=values, blocks=blocks, **options)

    def _blocks(self) -> list[Block]:
        return summed(mount(part, slot) for slot, part in self._slots.items())

    @functools.cached_property
    def _slots(self) -> dict[Slot, Any]:
        return {slot: self.parts[key] for slot, key in placed(self.fmu, self.parts).items()}

    def read_at_rest(self, names: Sequence[str]) -> dict[str, float]:
        with self.open_batch(1, 1.0, (*self.commands, *self.ports.roads), outputs=names) as batch:
            batch.reset()
            batch.raise_failure()
            return {name: float(batch.outputs[0, batch.column[name]]) for name in names}

    def _warn(self, warning: str) -> None:
        if warning and warning not in self._logged:
            self._logged.add(warning)
            log.warning("%s", warning)

    def _with_parts(self, given: Mapping[str, Any], values: Mapping[str, float]) -> "Vehicle":
        taken = {slot for key in given for slot in slots_of(self.fmu, key)}
        kept = {key: part for key, part in self.parts.items() if not taken >= {*slots_of(self.fmu, key)}}
        vehicle = replace(self, values=values, parts=kept | dict(given))
        for slot, part in vehicle._slots.items():
            block, weight = mount(part, slot), slot.variable("sprungWeight")
            force = block.first_force(0)
            if force and abs(force) > (_PRELOAD * vehicle.read_at_rest([weight])[weight] if weight else 1.0):
                raise InputError(
                    f"The {slot.name} '{block.name}' gives {force:,.0f} N at rest, but must give 0: the force beyond "
                    "the static load. Subtract its value at rest."
                )
            if slot.kind == DAMPER and block.first_force(0.1) < force < block.first_force(-0.1):
                raise InputError(
                    f"The {slot.name} '{block.name}' pushes along with the motion, which no damper does. Turn its "
                    "sign: it gets the velocity of compression, and a positive force pushes its ends apart."
                )
        return replace(vehicle, absent=dead_outputs(vehicle._slots))


def _stirring(command: Signal) -> tuple[float, float]:
    """A range that stirs the car about as much as a good road does."""
    return (-0.3 * command.scale, 0.3 * command.scale) if command.kind == "force" else (command.low, command.high)

"""Where in a vehicle a part from outside can go, and which of the vehicle's variables it is wired to there."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pycosim.equations.graph import Node
from pycosim.errors import InputError, check_known
from pycosim.fmi.archive import Fmu
from pycosim.vehicles.parts.kernel import PITCH, RATIO, ROLL, compression, to_part
from pycosim.vehicles.ports import Ports, at_corner, corner_groups

#: What every part is told of its motion.
PORTS = ("compression", "compressionVelocity")
# These outputs equal these states in the library's quarter cars.
_MOTION = {"bodyPosition": "body.s", "wheelPosition": "wheel.s", "bodyVelocity": "body.v", "wheelVelocity": "wheel.v"}
_TILTS = {PITCH: ("pitch", "pitchRate", "cornerX"), ROLL: ("roll", "rollRate", "cornerY")}


@dataclass(frozen=True)
class PartKind:
    """The names that a vehicle has for a kind of part. With several corners, each may be an array."""

    name: str
    switch: str  # The parameter that takes the vehicle's own part out of action.
    command: str  # The vehicle's command that is meant for the part.
    ratio: str  # The parameter for the part's compression per travel of the wheel.
    outputs: tuple[str, ...]  # Those that come from inside the vehicle's own part.
    own: tuple[str, ...]  # The vehicle's parameters that act on its own part alone.
    needs: tuple[str, ...]  # The inputs that an FMU must have to be such a part.
    setup: tuple[str, ...]  # The parameters that say how it is inflated, if it carries the body.


SPRING = PartKind(
    "spring",
    "externalSpring",
    "valve",
    "motionRatio",
    ("pressure", "temperature"),
    ("stiffness",),
    PORTS,
    ("sprungWeight", "rideHeight"),
)
DAMPER = PartKind(
    "damper",
    "externalDamper",
    "damperCommand",
    "damperRatio",
    (),
    ("damping", "bumpDamping", "reboundDamping"),
    PORTS[1:],
    (),
)
KINDS = (SPRING, DAMPER)
#: The vehicle's command that a part gets under each name.
COMMAND_NAMES = {"valve": "valve", "damperCommand": "damperCommand", "command": "damperCommand"}


@dataclass(frozen=True)
class Slot:
    """One part at one corner of a vehicle."""

    vehicle: Fmu
    kind: PartKind
    corner: int | None

    @property
    def name(self) -> str:
        return at_corner(self.kind.name, self.corner)

    @property
    def force(self) -> str:
        """The input for the force at the wheel, beyond the static load. The parts of a corner add up in it."""
        return at_corner("springForce", self.corner)

    @property
    def switch(self) -> str:
        return self.variable(self.kind.switch) or self.kind.switch

    def has_command(self, kind: str) -> bool:
        """Whether the car takes it, from us or from another component of its system."""
        if not (name := self.variable(kind)):
            return False
        owner, own = self.vehicle.origin(name)
        return own in owner.names("input")

    def variable(self, kind: str) -> str | None:
        """The corner's own variable of this kind, or else one that all corners share."""
        names = map(self._in_the_car, (at_corner(kind, self.corner), kind))
        return next((name for name in names if name in self.vehicle.variables), None)

    def _in_the_car(self, name: str) -> str:
        """A system may give the plain name to an actuator or a sensor, but a part sits in the car itself."""
        system, variables = self.vehicle.composition, self.vehicle.variables
        if not (system and self.force in variables):
            return name
        own = system.members[system.ports[variables[self.force].reference][0]].qualified(name)
        is_same = own not in variables or (name in variables and variables[name].reference == variables[own].reference)
        return name if is_same else own


def slots_of(vehicle: Fmu, key: str) -> list[Slot]:
    """Those that a part fills under a key such as `spring`, `spring[rear]` or `spring[2]`."""
    groups = corner_groups(Ports(vehicle).corners).items()
    known = {at_corner(kind.name, word or None): (kind, corners) for kind in KINDS for word, corners in groups}
    check_known("part", key, known)
    kind, corners = known[key]
    return [Slot(vehicle, kind, corner) for corner in corners]


def placed(vehicle: Fmu, parts: Collection[str]) -> dict[Slot, str]:
    """Each slot that these parts fill, with the key of its part. A key for fewer corners wins."""
    slots = [slot for kind in KINDS if parts for slot in slots_of(vehicle, kind.name)]
    wanted = sorted(((key, slots_of(vehicle, key)) for key in parts), key=lambda pair: (-len(pair[1]), pair[0]))
    filled = {slot: key for slot in slots for key, own in wanted if slot in own}
    for slot in filled:
        if missing := [name for name in (slot.force, slot.switch) if name not in vehicle.variables]:
            raise InputError(
                f"{vehicle.name} cannot take another {slot.name}: it lacks {' and '.join(missing)}. Build it again "
                "from a class that extends one in Suspension.FMUs."
            )
        if empty := [other.name for other in slots if other.switch == slot.switch and other not in filled]:
            raise InputError(f"{slot.switch} of {vehicle.name} acts on all corners. Give a part for {empty[0]} too.")
    return filled


def dead_outputs(slots: Collection[Slot]) -> tuple[str, ...]:
    """Those that mean nothing once these slots hold parts from outside."""
    return tuple(name for slot in slots for kind in slot.kind.outputs if (name := slot.variable(kind)))


class Linkage:
    """What to read from a vehicle to know a part's motion, and those of these commands and parameters that it has.

    With `prefers_states`, it reads states in place of outputs where it can. That saves an evaluation of the model.
    """

    def __init__(
        self, slot: Slot, commands: Iterable[str] = (), parameters: Iterable[str] = (), prefers_states: bool = True
    ) -> None:
        fmu, kind = slot.vehicle, slot.kind
        reads = [slot.variable(name) or name for name in _MOTION]
        if prefers_states and [fmu.dependencies.get(name) for name in reads] == [(s,) for s in _MOTION.values()]:
            reads = list(_MOTION.values())
        self.rows = np.zeros(3, np.int64)
        for index, names in _TILTS.items() if slot.corner else ():
            if names[0] in fmu.names("output"):
                tilt = [slot.variable(name) or at_corner(name, slot.corner) for name in names]
                if missing := [name for name in tilt if name not in fmu.variables]:
                    raise InputError(f"{fmu.name} needs {missing[0]}, to tell how far its {slot.name} is compressed.")
                self.rows[index] = len(reads)
                reads += tilt
        self.commands = tuple(filter(slot.has_command, commands))
        self.row_of: dict[str, int] = {}
        for wanted in (*self.commands, kind.ratio, *parameters):
            if name := slot.variable(wanted):
                self.row_of[wanted] = len(reads)
                reads.append(name)
        self.rows[RATIO] = self.row_of.get(kind.ratio, 0)
        self.reads = tuple(reads)

    def at_part(self, signals: np.ndarray) -> np.ndarray:
        """A row for each of `PORTS` and then of `commands`, from a row for each of `reads`."""
        ports = np.empty((len(PORTS) + len(self.commands), signals.shape[1]))
        to_part(signals, self.rows, ports)
        for k, name in enumerate(self.commands, len(PORTS)):
            ports[k] = signals[self.row_of[name]]
        return ports

    def compression(self, signals: Sequence[Node], order: int) -> Node:
        """Or its velocity, for an order of 1."""
        return compression.py_func(signals, self.rows, order)  # type: ignore[attr-defined]

    def ratio(self, signals: Any) -> Any:
        return signals[row] if (row := self.rows[RATIO]) else 1.0

    def setup(self, signals: np.ndarray) -> dict[str, np.ndarray]:
        """The part's `height` and static `load`, as far as the vehicle tells them."""
        ratio, rows = self.ratio(signals), self.row_of
        height = {"height": signals[rows["rideHeight"]] * ratio} if "rideHeight" in rows else {}
        return height | ({"load": signals[rows["sprungWeight"]] / ratio} if "sprungWeight" in rows else {})

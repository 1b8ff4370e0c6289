"""Where in a vehicle a part from outside can go, and which of the vehicle's variables it is wired to there."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from pycosim.errors import InputError, check_known
from pycosim.fmi.archive import Fmu
from pycosim.vehicles.parts.kernel import COMMAND, PITCH, RATIO, ROLL, to_part
from pycosim.vehicles.ports import Ports, at_corner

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
    force: str  # The input for the force at the wheel, beyond the static load.
    command: str  # The vehicle's command that the part may read.
    ratio: str  # The parameter for the part's compression per travel of the wheel.
    outputs: tuple[str, ...]  # Those that come from inside the vehicle's own part.


KINDS = (PartKind("spring", "externalSpring", "springForce", "valve", "motionRatio", ("pressure", "temperature")),)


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
        return at_corner(self.kind.force, self.corner)

    @property
    def switch(self) -> str:
        return self.variable(self.kind.switch) or self.kind.switch

    def variable(self, kind: str) -> str | None:
        """The corner's own variable of this kind, or else one that all corners share."""
        return next((name for name in (at_corner(kind, self.corner), kind) if name in self.vehicle.variables), None)


def placed(vehicle: Fmu, parts: Mapping[str, object]) -> dict[Slot, str]:
    """Each slot that these parts fill, with the key of its part. `spring` is for all corners but any `spring[2]`."""
    corners = Ports(vehicle).corners if parts else ()
    slots = [Slot(vehicle, kind, corner) for kind in KINDS for corner in corners]
    for key in parts:
        check_known("part", key, dict.fromkeys(name for slot in slots for name in (slot.kind.name, slot.name)))
    filled = {slot: key for slot in slots for key in (slot.kind.name, slot.name) if key in parts}
    for slot in filled:
        if missing := [name for name in (slot.force, slot.switch) if name not in vehicle.variables]:
            raise InputError(f"{vehicle.name} cannot take another {slot.name}: it lacks {' and '.join(missing)}.")
        if empty := [other.name for other in slots if other.switch == slot.switch and other not in filled]:
            raise InputError(f"{slot.switch} of {vehicle.name} acts on all corners. Give a part for {empty[0]} too.")
    return filled


def dead_outputs(slots: Collection[Slot]) -> tuple[str, ...]:
    """Those that mean nothing once these slots hold parts from outside."""
    return tuple(name for slot in slots for kind in slot.kind.outputs if (name := slot.variable(kind)))


class Linkage:
    """What to read from a vehicle to know a part's motion, and if asked, its command and its `setup`.

    With `prefers_states`, it reads states in place of outputs where it can. That saves an evaluation of the model.
    """

    def __init__(self, slot: Slot, takes_command: bool, takes_setup: bool, prefers_states: bool = True) -> None:
        fmu, kind = slot.vehicle, slot.kind
        reads = [at_corner(name, slot.corner) for name in _MOTION]
        if prefers_states and [fmu.dependencies.get(name) for name in reads] == [(s,) for s in _MOTION.values()]:
            reads = list(_MOTION.values())
        self.rows = np.zeros(4, np.int64)
        for index, names in _TILTS.items() if slot.corner else ():
            if names[0] in fmu.names("output"):
                tilt = [at_corner(name, slot.corner) for name in names]
                if missing := [name for name in tilt if name not in fmu.variables]:
                    raise InputError(f"{fmu.name} needs {missing[0]}, to tell how far its {slot.name} is compressed.")
                self.rows[index] = len(reads)
                reads += tilt
        self._row_of = {}
        takes_command = takes_command and slot.variable(kind.command) in fmu.names("input")
        for setting in (*[kind.command] * takes_command, kind.ratio, *("sprungWeight", "rideHeight") * takes_setup):
            if name := slot.variable(setting):
                self._row_of[setting] = len(reads)
                reads.append(name)
        self.rows[[COMMAND, RATIO]] = self._row_of.get(kind.command, 0), self._row_of.get(kind.ratio, 0)
        self.reads = tuple(reads)
        self.ports = (*PORTS, kind.command) if takes_command else PORTS

    def at_part(self, signals: np.ndarray) -> np.ndarray:
        """A row for each of `ports`, from a row for each of `reads`."""
        ports = np.empty((len(self.ports), signals.shape[1]))
        to_part(signals, self.rows, ports)
        return ports

    def ratio(self, signals: np.ndarray) -> np.ndarray | float:
        return signals[row] if (row := self.rows[RATIO]) else 1.0

    def setup(self, signals: np.ndarray) -> dict[str, np.ndarray]:
        """The part's `height` and static `load`, as far as the vehicle tells them."""
        ratio, rows = self.ratio(signals), self._row_of
        height = {"height": signals[rows["rideHeight"]] * ratio} if "rideHeight" in rows else {}
        return height | ({"load": signals[rows["sprungWeight"]] / ratio} if "sprungWeight" in rows else {})

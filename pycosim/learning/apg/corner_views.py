"""A car as each of its corners has it, mirrored so that one network can serve them all."""

from dataclasses import dataclass

import numpy as np

from pycosim.envs.spec import EnvTask
from pycosim.errors import InputError
from pycosim.vehicles.ports import MOTIONS, Ports, at_corner, describe


@dataclass(frozen=True)
class CornerView:
    """To itself, every corner is the front left one."""

    observations: list[int]  # The observation that stands in the place of each.
    signs: list[float]  # Mirroring turns roll or pitch round.
    corners: list[int]  # Itself, the one beside it, and then the other axles, nearest first.
    actions: list[int]  # Its own.
    place: float  # From 1 on the front axle to -1 on the last, since a car is not the same at both ends.


def corner_views(task: EnvTask, ports: Ports) -> list[CornerView]:
    """In the order of the corners."""
    corners, observed = ports.corners, list(task.observations)
    axles = np.arange(len(corners)).reshape(-1, 2 if "roll" in ports and len(corners) % 2 == 0 else 1)

    def moved(name: str, corner: int | None, names: list[str]) -> int:
        if (other := at_corner(name.partition("[")[0], corner)) not in names:
            raise InputError(
                f"With shared = true every corner must have the same observations and actions, and {name} has no "
                f"{other} beside it. Add that, or set shared to false."
            )
        return names.index(other)

    views = []
    for axle, side in np.ndindex(axles.shape):
        nearest = np.argsort(np.abs(np.arange(len(axles)) - axle), kind="stable")
        order = np.roll(axles[nearest], side, axis=1).ravel().tolist()
        stand_ins = {corner: corners[k] for corner, k in zip(corners, order, strict=True)}
        place = float(np.linspace(1, -1, len(axles))[axle])
        turned = MOTIONS["pitch"] * (place < 0) + MOTIONS["roll"] * side
        columns = [
            moved(name, stand_ins[corner], observed) if (corner := describe(name).corner) else k
            for k, name in enumerate(observed)
        ]
        own = dict.fromkeys(moved(name, corners[order[0]], list(task.actions)) for name in task.actions)
        views.append(CornerView(columns, [-1.0 if name in turned else 1.0 for name in observed], order, [*own], place))
    return views

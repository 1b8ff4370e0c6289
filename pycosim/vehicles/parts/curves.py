"""A damper given by a curve of force against velocity for each of its settings."""

import itertools
import json
import math
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pycosim.equations.graph import ZERO, Node, maximum, minimum
from pycosim.errors import InputError, check_range
from pycosim.errors.arguments import checked
from pycosim.storage.formats import TableLike, read_versioned
from pycosim.tables.units import Quantity, quantity

CURVES_FILE = "curves.json"
_FORMAT = 1
_ENTRIES = {
    "name": str,
    "velocities": list[float],
    "forces": list[list[float]],
    "lag": float | None,
    "setting": float | None,
}
_MOST_POINTS = 2000  # Each adds a term to the car's equations.


@dataclass(frozen=True, repr=False)
class DamperCurves:
    """The same law as `Suspension.Components.TableDamper`. Velocities and forces are positive in rebound."""

    name: str
    velocities: Sequence[float]
    forces: Sequence[Sequence[float]]  # A curve for each setting, softest first.
    lag: float | None = None  # By default the car's `damperLag`, if it has one.
    setting: float | None = None  # From 0 to 1, in a car that has no `damperCommand`. By default 0.5.

    def __post_init__(self) -> None:
        count = len(self.velocities)
        if count < 2 or not (np.diff(self.velocities) > 0).all() or {*map(len, self.forces)} != {count}:
            raise InputError(f"{self.name} needs rising velocities, and a force for each of them at every setting.")
        if count * len(self.forces) > _MOST_POINTS:
            raise InputError(f"{self.name} has more than {_MOST_POINTS:,} forces. Thin it, or fit it if it is a log.")
        check_range("The damper's lag", self.lag or 0, 0, 10, "s")
        check_range("The damper's setting", self.setting or 0, 0, 1)

    def __repr__(self) -> str:
        return f"DamperCurves({self.name}, {len(self.forces)} settings at {len(self.velocities)} velocities)"

    @staticmethod
    @checked
    def read(table: TableLike, lag: Quantity | None = None, setting: Quantity | None = None) -> "DamperCurves":
        """From a file, a DataFrame or a dict of arrays, with a column of velocity and one of force for each setting."""
        from pycosim.vehicles.parts.curve_table import read_curves

        name = Path(table).name if isinstance(table, str | os.PathLike) else "the damper's table"
        velocities, forces = read_curves(table, name)
        seconds = None if lag is None else quantity("The damper's lag", lag, "s")
        share = None if setting is None else quantity("The damper's setting", setting, "")
        return DamperCurves(name, velocities.tolist(), forces.tolist(), seconds, share)

    @staticmethod
    def load(folder: Path) -> "DamperCurves":
        return DamperCurves(**read_versioned(folder / CURVES_FILE, _FORMAT, _ENTRIES))

    def save(self, folder: Path) -> None:
        (folder / CURVES_FILE).write_text(json.dumps({"format": _FORMAT, **asdict(self)}))

    def tension(self, velocity: Node, setting: Any) -> Node:
        """Beyond any force at rest. The first and the last segment have no outer end."""
        rates = (np.diff(self.forces) / np.diff(self.velocities)).tolist()
        knots = [-math.inf, *self.velocities[1:-1], math.inf]
        covered = [_clip(velocity, low, high) - min(max(0, low), high) for low, high in itertools.pairwise(knots)]
        curves = [sum((part * rate for part, rate in zip(covered, row, strict=True)), ZERO) for row in rates]
        place = setting * (len(curves) - 1)
        steps = ((firm - soft) * _clip(place - k, 0, 1) for k, (soft, firm) in enumerate(itertools.pairwise(curves)))
        return sum(steps, curves[0])


def _clip(x: Any, low: float, high: float) -> Node:
    x = maximum(x, low) if low > -math.inf else x
    return minimum(x, high) if high < math.inf else x

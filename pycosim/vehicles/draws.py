"""Settings that are one value, or a range from which each episode draws one."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pycosim.errors import InputError
from pycosim.fmi.archive import Fmu
from pycosim.solver.batch import Batch
from pycosim.tables.units import Quantity, quantity

#: A value, or a range (low, high).
Drawn = Quantity | Sequence[Quantity]
Ranges = Mapping[str, tuple[float, float]]


def as_list(items: Any) -> list[Any]:
    return list(items) if isinstance(items, list | tuple) else [items]


def bounds(name: str, drawn: Drawn, unit: str, is_difference: bool = False) -> tuple[float, float]:
    if np.ndim(drawn) == 0:
        return (quantity(name, drawn, unit, is_difference=is_difference),) * 2
    ends = [quantity(name, end, unit, is_difference=is_difference) for end in drawn]  # type: ignore[union-attr]
    if len(ends) != 2 or not ends[0] <= ends[1]:
        raise InputError(f"{name} is {drawn!r}, but a range must be (low, high).")
    return ends[0], ends[1]


def split_draws(fmu: Fmu, parameters: Mapping[str, Drawn]) -> tuple[dict[str, float], Ranges]:
    """The middle of each parameter, and the ranges of those that are drawn."""
    middles, ranges = {}, {}
    for name, drawn in parameters.items():
        low, high = bounds(name, drawn, fmu.settable(name).unit)
        fmu.checked({name: low})
        fmu.checked({name: high})
        middles[name] = (low + high) / 2 if fmu.variables[name].kind == "Real" else low
        if low < high:
            ranges[name] = (low, high)
    return middles, ranges


def draw_parameters(ranges: Ranges, batch: Batch, lanes: np.ndarray, randoms: Sequence[np.random.Generator]) -> None:
    for name, (low, high) in ranges.items():
        if batch.fmu.variables[name].kind == "Real":
            batch.set(name, [random.uniform(low, high) for random in randoms], lanes)
        else:
            batch.set(name, [random.integers(int(low), int(high) + 1) for random in randoms], lanes)

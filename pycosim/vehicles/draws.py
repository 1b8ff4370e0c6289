"""Settings that are one value, or a range from which each episode draws one."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pycosim.errors import InputError
from pycosim.fmi.archive import Fmu
from pycosim.fmi.variables import Variable
from pycosim.solver.batch import Batch
from pycosim.tables.units import Quantity, quantity
from pycosim.vehicles.ports import covered, widest_first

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


def variable_of(fmu: Fmu, name: str) -> Variable:
    """The first of those that a setting covers, which has the unit and the kind of all."""
    return fmu.settable(covered(fmu, name)[0])


def split_draws(fmu: Fmu, parameters: Mapping[str, Drawn]) -> tuple[dict[str, float], Ranges]:
    """The middle of each parameter, and the ranges of those that are drawn.

    A name that covers several corners is one draw for all. A narrower one comes after it, even if fixed, and so wins.
    """
    middles, ranges, taken = dict[str, float](), dict[str, tuple[float, float]](), set[str]()
    ordered: list[tuple[str, Drawn]] = []
    for name, each in widest_first(fmu, parameters):
        # Two values are always a range. More are one for each corner.
        names = covered(fmu, name)
        ordered += zip(names, as_list(each), strict=True) if len(as_list(each)) == len(names) > 2 else [(name, each)]
    for name, drawn in ordered:
        names, variable = covered(fmu, name), variable_of(fmu, name)
        low, high = bounds(name, drawn, variable.unit)
        fmu.checked(dict.fromkeys(names, low))
        fmu.checked(dict.fromkeys(names, high))
        for one in names:
            middles.pop(one, None)
            ranges.pop(one, None)
        middles[name] = (low + high) / 2 if variable.kind == "Real" else low
        if low < high or taken.intersection(names):
            ranges[name] = (low, high)
            taken.update(names)
    return middles, ranges


def set_covered(batch: Batch, name: str, values: Any, lanes: Any = slice(None)) -> None:
    for one in covered(batch.fmu, name):
        batch.set(one, values, lanes)


def draw_values(fmu: Fmu, ranges: Ranges, randoms: Sequence[np.random.Generator]) -> dict[str, list[Any]]:
    """A value of each parameter for each generator."""
    return {
        name: [random.uniform(low, high) for random in randoms]
        if variable_of(fmu, name).kind == "Real"
        else [random.integers(int(low), int(high) + 1) for random in randoms]
        for name, (low, high) in ranges.items()
    }


def draw_parameters(ranges: Ranges, batch: Batch, lanes: np.ndarray, randoms: Sequence[np.random.Generator]) -> None:
    for name, values in draw_values(batch.fmu, ranges, randoms).items():
        set_covered(batch, name, values, lanes)

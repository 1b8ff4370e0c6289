"""A car as one of its corners sees it: the body's motion above the wheel, and a quarter car's controller there."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pycosim.control.controller import Controller
from pycosim.control.graphs import GraphController, as_graph
from pycosim.networks.builder import GraphBuilder
from pycosim.vehicles.layout import WheelLayout
from pycosim.vehicles.ports import MOTIONS, at_corner, describe
from pycosim.vehicles.vehicle import Vehicle


def corner_terms(car: Vehicle, kind: str, corner: int | None, gains: Mapping[str, Any] = {}) -> dict[str, Any]:
    """The signals that add up to this kind at a corner, with their factors. The body's is that just above the wheel.

    `pitchGain` and `rollGain` among `gains` multiply the parts that those motions have in it.
    """
    if kind not in MOTIONS["heave"]:
        signal = describe(kind)
        return {at_corner(kind, corner) if signal.is_known and not signal.corner else kind: 1.0}
    levers = zip(car.layout.motions, car.layout.lever[car.ports.corners.index(corner)].tolist(), strict=True)
    order = MOTIONS["heave"].index(kind)
    return {
        name: lever * gains.get(f"{motion}Gain", 1.0)
        for motion, lever in levers
        if (name := MOTIONS[motion][order]) in car.ports
    }


def at_the_corner(
    car: Vehicle, signals: Mapping[str, Any], kind: str, corner: int | None, gains: Mapping[str, Any] = {}
) -> Any:
    """From arrays, or from a graph's values."""
    (own, _), *others = corner_terms(car, kind, corner, gains).items()
    return sum((signals[name] * factor for name, factor in others), signals[own])


def corner_matrix(
    car: Vehicle, kinds: tuple[str, ...], gains: Mapping[str, float] = {}
) -> tuple[tuple[str, ...], np.ndarray]:
    """Signals, and their factors in each of these kinds, by corner, kind and signal."""
    terms = [[corner_terms(car, kind, corner, gains) for kind in kinds] for corner in car.ports.corners]
    signals = tuple(dict.fromkeys(name for by_corner in zip(*terms, strict=True) for one in by_corner for name in one))
    factors = [[[one.get(name, 0.0) for name in signals] for one in row] for row in terms]
    return signals, np.reshape(factors, (len(terms), len(kinds), len(signals)))


def tilt_gains(car: Vehicle) -> tuple[str, ...]:
    """The names of the gains for the motions that it has beside heave."""
    return tuple(f"{motion}Gain" for motion in car.layout.motions[1:])


def axles(layout: WheelLayout) -> list[list[int]]:
    """The places among the corners of each axle's wheels: a left one with the right one after it, or one alone."""
    found: list[list[int]] = []
    for k, side in enumerate(layout.sides):
        found += [[*found.pop(), k]] if k and (layout.sides[k - 1], side) == (1, -1) else [[k]]
    return found


def for_the_car(law: Controller, car: Vehicle) -> Controller:
    """A controller whose commands name no corner gets a copy at each, if the car has several."""
    if car.ports.corners == (None,) or not law.commands or any(describe(name).corner for name in law.commands):
        return law
    signals, mixing = corner_matrix(car, law.signals)
    commands = tuple(at_corner(kind, corner) for corner in car.ports.corners for kind in law.commands)
    return AtEachCorner(law, tuple(car.ports[name].name for name in signals), commands, mixing)


@dataclass(frozen=True)
class AtEachCorner:
    """A quarter car's controller at each corner, with a memory of its own."""

    law: Controller
    signals: tuple[str, ...]
    commands: tuple[str, ...]
    mixing: np.ndarray  # By corner, reading of the law, and signal.

    @property
    def period(self) -> float:
        return self.law.period

    @property
    def memory_size(self) -> int:
        return len(self.mixing) * self.law.memory_size

    def __copy__(self) -> "AtEachCorner":
        return replace(self, law=copy.copy(self.law))

    def act(self, readings: np.ndarray, memory: np.ndarray) -> np.ndarray:
        count = len(readings) * len(self.mixing)
        seen = np.einsum("crs,ls->lcr", self.mixing, readings).reshape(count, len(self.law.signals))
        own = memory.reshape(count, self.law.memory_size)
        commands = self.law.act(seen, own)
        memory[:] = own.reshape(memory.shape)
        return commands.reshape(len(readings), -1)

    def as_graph(self) -> GraphController:
        builder, law, count = GraphBuilder(), as_graph(self.law), len(self.signals)
        results, width = [], count + len(self.mixing) * law.memory_size
        for k, rows in enumerate(self.mixing):
            rows = rows[[self.law.signals.index(name) for name in law.signals]]
            own = np.eye(law.memory_size, width, count + k * law.memory_size)
            seen = builder.apply("linear", builder.input, np.vstack([np.pad(rows, ((0, 0), (0, width - count))), own]))
            results.append(law.wire(seen, range(len(rows)), range(len(rows), len(rows) + len(own))))
        graph = builder.graph(*(value for part in zip(*results, strict=True) for value in part))
        return GraphController(self.period, self.signals, self.commands, graph, width - count)

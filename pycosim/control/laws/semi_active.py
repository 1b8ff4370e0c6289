"""The semi-active laws and `best-passive`: a rule at each corner, on readings or estimates, with its gains."""

import functools
import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pycosim.control.controller import LinearController
from pycosim.control.corners import at_the_corner, axles, corner_matrix, tilt_gains
from pycosim.control.cost import by_signal, weights_by_kind
from pycosim.control.design.damper_probe import DamperProbe
from pycosim.control.design.estimator import MotionEstimator
from pycosim.control.design.problem import DesignProblem
from pycosim.control.design.proof import NoBenefitError
from pycosim.control.design.self_tuning import MakeLaws, SelfTuning, Values
from pycosim.control.graphs import GraphController
from pycosim.control.laws.dwell import DWELL, dwell_periods, switched
from pycosim.control.laws.rules import DAMPER_RULES, VALVE_DEFAULTS, VALVE_RANGES, VALVE_READS, Ranges, valve_is_open
from pycosim.control.search import Candidate, Candidates, Knob, each_of
from pycosim.errors import InputError
from pycosim.networks.builder import GraphBuilder
from pycosim.vehicles.ports import COMMANDS, describe

VALVE_LAW = "valve-switch"
_TILT_GAIN, _SHARING = Knob(0.1, 10, logarithmic=True), 0.75


@dataclass(frozen=True)
class SemiActiveLaw(GraphController):
    tuned: Values = field(default_factory=dict)  # As options, they give the same law.
    held: Values = field(default_factory=dict)

    def holding(self, settings: Values) -> "SemiActiveLaw":
        """The same law, which also holds these commands at constant values."""
        if not settings:
            return self
        builder, count = GraphBuilder(), len(self.commands)
        results = builder.embed(self.graph, builder.input)
        kept = [results.take(range(count, count + self.memory_size))] if self.memory_size else []
        graph = builder.graph(results.take(range(count)), *settings.values(), *kept)
        return replace(self, commands=(*self.commands, *settings), graph=graph, held={**self.held, **settings})


def best_passive(problem: DesignProblem, free: Sequence[str], tuning: SelfTuning) -> LinearController:
    """The fixed values of the `free` commands that cost least. An axle shares each, and a valve is open or shut."""
    if not free:
        return problem.passive
    best, car = _best_setting(problem, free, tuning), problem.setup.vehicle
    if len(car.ports.corners) > 1:
        best = replace(best, values={name: best.values[describe(name).kind] for name in free})
        for axle in axles(car.layout):
            if own := [name for name in free if car.ports.corners.index(describe(name).corner) in axle]:
                best = tuning.best_of(functools.partial(_fixed, problem, free), _near(problem, best.values, own, 7))
    values = tuning.checked(best)
    return replace(_fixed(problem, free, {name: np.array([x]) for name, x in values.items()})[0], tuned=values)


def _fixed(problem: DesignProblem, free: Sequence[str], candidates: Candidates, _: int = 0) -> list[LinearController]:
    law, ports = LinearController.feedback(problem.setup.period, (), (), ()), problem.setup.vehicle.ports
    return [law.holding({name: by_signal(ports, one)[name] for name in free}) for one in each_of(candidates)]


def _near(problem: DesignProblem, values: Values, keys: Sequence[str], count: int) -> list[Values]:
    """With the dampers among `keys` moved a little together, and with those valves the other way."""
    ends = {key: problem.setup.limits[problem.setup.vehicle.ports.of(key)[0]] for key in keys}
    dampers = {key: pair for key, pair in ends.items() if describe(key).kind == "damperCommand"}
    moves = [
        {key: round(min(high, max(low, values[key] + (high - low) * step)), 4) for key, (low, high) in dampers.items()}
        for step in np.linspace(-0.12, 0.12, count).tolist()
    ]
    moves.append({key: sum(pair) - values[key] for key, pair in ends.items() if key not in dampers})
    return [{**values, **move} for move in moves]


def _best_setting(problem: DesignProblem, free: Sequence[str], tuning: SelfTuning) -> Candidate:
    """By kind, for all corners alike."""
    ends = {describe(name).kind: problem.setup.limits[name] for name in free}
    axes = [np.linspace(*pair, 2 if kind == "valve" else 8).round(2).tolist() for kind, pair in ends.items()]
    grid = [dict(zip(ends, point, strict=True)) for point in itertools.product(*axes)]
    make = functools.partial(_fixed, problem, free)
    key = "best-passive", *free, *tuning.weights.items(), *tuning.limits.items(), tuning.effort
    return problem.once(
        key, lambda: tuning.best_of(make, _near(problem, tuning.best_of(make, grid).values, [*ends], 13))
    )


class LawDesign:
    """One of `DAMPER_RULES`, or `VALVE_LAW`, for these `free` commands. With `sensors` it reads no other signal.

    A gain `threshold` makes it switch the valve, and a gain `ahead` makes it run on estimates.
    """

    def __init__(
        self, kind: str, problem: DesignProblem, free: Sequence[str], sensors: Sequence[str], dwell: float = DWELL
    ) -> None:
        self._problem, self._rule, self._free = problem, DAMPER_RULES.get(kind), free
        self._car, self._dwell = problem.setup.vehicle, dwell_periods(dwell, problem.setup.period)
        self._dampers, self._valves = ([n for n in free if describe(n).kind == k] for k in ("damperCommand", "valve"))
        ports, needed = self._car.ports, "damperCommand" if self._rule else "valve"
        if not ports.of(needed):
            raise InputError(
                f"'{kind}' commands {needed}, and {self._car.name} has no such input. Choose a car that has, such as "
                "air-sedan or suv."
            )
        if not (self._dampers if self._rule else self._valves):
            raise InputError(f"'{kind}' commands {needed}, so do not hold that, and in an env list it in the actions.")
        self._sensors = [name for key in sensors for name in ports.of(key) or [key] if name not in ports.commands]
        self._is_restricted = bool(sensors)
        if self._rule and not self._probe.is_adjustable:
            raise NoBenefitError(
                f"'{kind}' cannot help {self._car.name}, because damperCommand does not change its damper's force. "
                "Give a damper with two or more settings, or ride it as passive."
            )

    def given(self, gains: Values, weights: Values) -> SemiActiveLaw:
        """Gains that are left out take their defaults."""
        if gains.get("c", 0) < 0:
            raise InputError(f"A skyhook's gain c is {gains['c']:g}, which would shake the body. Give one above zero.")
        switches = bool(gains.keys() & VALVE_DEFAULTS.keys()) or not self._rule
        if switches and not self._valves:
            raise InputError("These gains switch the valve, and there is no valve to command. Leave them out.")
        return self._law({**self._ranges(weights)[1][0], **(VALVE_DEFAULTS if switches else {}), **gains})

    def tuned(self, tuning: SelfTuning) -> SemiActiveLaw:
        """First the damper's rule beside a fixed valve, and then the valve's rule, which is kept if it helps.

        The first search includes the best fixed setting, so on the design roads no law is worse than that.
        """
        best = _best_setting(self._problem, self._free, tuning)
        knobs, starts = self._ranges(tuning.weights)
        ends = Knob(*self._problem.setup.limits[self._dampers[0]]) if self._dampers else None
        reads = [*knobs, *(VALVE_DEFAULTS if self._valves else ())]
        ahead = {"ahead": Knob(0, 1.5 * self._estimator(reads).reach)} if self._estimates(reads) else {}
        if self._rule and ends:
            knobs |= {"soft": ends, "hard": ends} | ({"valve": Knob(0, 1, whole=True)} if self._valves else {})
            still = {**starts[0], **best.values, **dict.fromkeys(("soft", "hard"), best.values["damperCommand"])}
            best = self._searched(tuning, {}, knobs | ahead, [still, *({**best.values, **one} for one in starts)])
        every = knobs | ahead
        if self._valves:
            knobs, starts = VALVE_RANGES
            knobs = knobs | ({"hard" if self._rule else "damperCommand": ends} if ends else {})
            fixed = {name: value for name, value in best.values.items() if name != "valve"}
            switching = self._searched(
                tuning, fixed, knobs | ({} if self._rule else ahead), [fixed | s for s in starts]
            )
            best = min(best, switching, key=lambda one: one.rank) if self._rule else switching
            every |= knobs
        if self._rule and len(self._dampers) > 1 and not tuning.limits:
            every = {name: knob for name, knob in every.items() if name in best.values and not knob.whole}
            polished = tuning.polished(self._maker(best.values, every), every, best.values)
            best = replace(polished, values={**best.values, **polished.values})
        gains = tuning.checked(best)
        held = {name: gains[kind] for name in self._free if (kind := describe(name).kind) in gains}
        law = self._law({name: value for name, value in gains.items() if name not in COMMANDS})
        return replace(law, tuned=gains).holding(held)

    def _searched(self, tuning: SelfTuning, fixed: Values, knobs: dict[str, Knob], starts: list[Any]) -> Candidate:
        found = tuning.searched(self._maker(fixed, knobs), knobs, starts)
        return replace(found, values={**fixed, **found.values})

    def _maker(self, fixed: Values, knobs: Collection[str]) -> MakeLaws:
        law = self._graph({name: value for name, value in fixed.items() if name not in knobs} | dict.fromkeys(knobs))

        def make(candidates: Candidates, lanes: int) -> list[_Population]:
            return [_Population(law, np.repeat(np.column_stack([candidates[name] for name in knobs]), lanes, axis=0))]

        return make

    @property
    def _probe(self) -> DamperProbe:
        return self._problem.once("probe", lambda: DamperProbe(self._problem.setup))

    def _ranges(self, weights: Values) -> Ranges:
        if not self._rule:
            return {}, [{}]
        knobs, starts = self._rule.ranges(self._probe, weights_by_kind(weights))
        soft, *_, hard = self._probe.dampers[self._dampers[0]].settings.tolist()
        knobs |= dict.fromkeys(tilt_gains(self._car), _TILT_GAIN)
        plain = {"soft": soft, "hard": hard, **dict.fromkeys(tilt_gains(self._car), 1.0)}
        if self._rule.is_clipped and len(self._dampers) > 1:
            knobs["sharing"], plain["sharing"] = Knob(0, 1.5), _SHARING
        return knobs, [plain | start for start in starts]

    def _kinds(self, gains: Collection[str]) -> list[str]:
        own = self._rule.reads if self._rule else ()
        return list(dict.fromkeys([*own, *(VALVE_READS if "threshold" in gains else ())]))

    def _needed(self, gains: Collection[str]) -> list[str]:
        return list(corner_matrix(self._car, tuple(self._kinds(gains)))[0])

    def _estimates(self, gains: Collection[str]) -> bool:
        return "ahead" in gains or (self._is_restricted and not {*self._needed(gains)} <= {*self._sensors})

    def _estimator(self, gains: Collection[str]) -> MotionEstimator:
        sensors = self._sensors if self._is_restricted else self._needed(gains)
        if not sensors:
            raise InputError("A law cannot work from the commands alone. Observe a sensor too, such as travel.")
        make = functools.partial(MotionEstimator, self._problem.setup, sensors, self._probe)
        return self._problem.once(("estimator", *sensors), make)

    def _law(self, gains: Values) -> SemiActiveLaw:
        law = self._graph(gains)
        return SemiActiveLaw(law.period, law.signals, law.commands, law.graph, law.memory_size)

    def _graph(self, given: Mapping[str, float | None]) -> GraphController:
        """Gains that are None become further inputs, after the memory."""
        builder, car, estimator = GraphBuilder(), self._car, self._estimator(given) if self._estimates(given) else None
        signals = estimator.signals if estimator else tuple(self._needed(given))
        valves, estimated = self._valves if "threshold" in given else [], estimator.memory_size if estimator else 0
        columns = itertools.count()
        readings = {name: builder.input.take([next(columns)]) for name in signals}
        memory = builder.input.take([next(columns) for _ in range(estimated)])
        timers = [builder.input.take([next(columns)]) for _ in valves]
        gains: Any = {k: builder.input.take([next(columns)]) if x is None else x for k, x in given.items()}

        known, kept = estimator.wire(readings, memory, gains.get("ahead", 0.0)) if estimator else (readings, [])

        def motion(command: str) -> dict[str, Any]:
            corner = describe(command).corner
            seen = {kind: at_the_corner(car, known, kind, corner, gains) for kind in self._kinds(given)}
            if self._rule:
                seen["extension"] = at_the_corner(car, known, "bodyVelocity", corner) - seen["wheelVelocity"]
            return seen

        commands = {name: gains[kind] for name in self._free if (kind := describe(name).kind) in gains}
        if self._rule:
            commands |= self._rule.commands({name: motion(name) for name in self._dampers}, gains, self._probe)
        for name, timer in zip(valves, timers, strict=True):
            commands[name], held_for = switched(valve_is_open(motion(name), gains), timer, self._dwell)
            kept.append(held_for)
        graph = builder.graph(*commands.values(), *kept)
        return GraphController(self._problem.setup.period, signals, tuple(commands), graph, estimated + len(valves))


class _Population:
    """One law with other gains in each lane."""

    def __init__(self, law: GraphController, gains: np.ndarray) -> None:
        self.period, self.signals, self.commands = law.period, law.signals, law.commands
        self.memory_size, self._graph, self._gains = law.memory_size, law.graph, gains

    def act(self, readings: np.ndarray, memory: np.ndarray) -> np.ndarray:
        results = self._graph(np.concatenate([readings, memory, self._gains], axis=1))
        memory[:] = results[:, len(self.commands) :]
        return results[:, : len(self.commands)]

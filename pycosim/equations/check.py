"""Compare the translated equations with the FMU's binary, before anything relies on them."""

import contextlib
import functools
import hashlib
import operator
from collections.abc import Sequence
from pathlib import Path

import llvmlite
import numpy as np

from pycosim.equations.graph import ONE, Node, hoist, substitute
from pycosim.equations.interpreter import OUTSIDE_ARRAY
from pycosim.equations.listing import slot_of
from pycosim.equations.native import compile_function
from pycosim.equations.points import covering
from pycosim.equations.syntax import Untranslatable
from pycosim.equations.translation import Equations, names_by_slot, translate
from pycosim.equations.trial_instance import Refused, SlotList, TrialInstance, trial_instance
from pycosim.fmi.archive import Fmu
from pycosim.storage.cache import cached

TOLERANCE = 1e-9
MIN_POINTS = 20
_SETTINGS = 16  # Of the parameters.
_LINES = 48  # For each setting.
_RANDOM_POINTS = 8  # For each setting, beside those that the branches need.
_TIE = 1e-8  # Nearer to a relation's edge than this, the binary's answer depends on its past.


@functools.lru_cache(maxsize=32)
def disagreement(fmu: Fmu) -> str | None:
    """Why the FMU must run on its binary, as a text that can follow 'because'. None if its equations can serve."""
    try:
        equations = translate(fmu)
    except Untranslatable as error:
        return str(error)
    key = hashlib.sha256(fmu.content + llvmlite.__version__.encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        key.update(source.read_bytes())

    def judge(folder: Path) -> None:
        try:
            verdict = _Comparison(fmu, equations).verdict()
        except Untranslatable as error:
            verdict = str(error)
        (folder / "verdict").write_bytes(verdict.encode())

    return (cached("agreements", key.hexdigest()[:24], judge) / "verdict").read_bytes().decode() or None


class _Comparison:
    """A point is a column: the number of its setting, the time, the states, the inputs and all fixed values."""

    def __init__(self, fmu: Fmu, equations: Equations) -> None:
        self._fmu, self._equations, self._random = fmu, equations, np.random.default_rng(0)
        self._names = list(names_by_slot(fmu).values())[::-1]
        self._settable_names = [*fmu.names("parameter"), *equations.inputs]
        groups = (self._names, self._settable_names, equations.inputs, equations.parameters)
        self._all, self._settable, self._inputs, self._fixed = (
            SlotList([slot_of(fmu.variables[name]) for name in names]) for names in groups
        )
        self._states = SlotList([("Real", u.variable.derivative.valueReference) for u in fmu.description.derivatives])
        self._slopes = SlotList([("Real", u.variable.valueReference) for u in fmu.description.derivatives])
        self._symbols = [None, equations.time, *equations.states]
        self._symbols += [*equations.inputs.values(), *equations.parameters.values()]
        self._settings: list[np.ndarray] = []

    def verdict(self) -> str:
        """Empty if the two agree."""
        equations, fmu = self._equations, self._fmu
        stops = [assertion.violated for assertion in equations.asserts]
        # The binary may crash on an index out of range.
        outside = [assertion.violated for assertion in equations.asserts if assertion.text == OUTSIDE_ARRAY]
        indicators = [relation.indicator for relation in equations.relations]
        nodes = [*equations.derivatives, *map(equations.value, self._names), _any(stops)]
        nodes, outside, indicators = map(self._as_generated, (nodes, outside, indicators))
        ours = compile_function([self._symbols], [nodes, outside, indicators])
        with trial_instance(fmu) as instance:
            ends = self._lines(instance)
            usable = ~nodes[-1] & (sum((0 * node for node in nodes[: len(fmu.states)]), ONE) > 0)
            points = np.hstack([ends[0][:, :: _LINES // _RANDOM_POINTS], covering(nodes, usable, self._symbols, ends)])
            _, is_outside, margins = ours(points)
            points = points[:, ~is_outside.any(axis=0) & ~(abs(margins) < _TIE).any(axis=0)]
            theirs = np.array([self._evaluate(instance, point) for point in points.T]).reshape(-1, len(nodes)).T
        kept = np.isfinite(theirs).all(axis=0)
        if kept.sum() < MIN_POINTS:
            return f"its binary took only {kept.sum()} of the points at which its equations were to be checked"
        points, theirs = points[:, kept], theirs[:, kept]
        found = ours(points)[0]
        is_real = np.concatenate([np.ones(2 + len(fmu.states)), self._inputs.is_real, self._fixed.is_real])
        # Rounding counts for more where terms cancel, and a nudge shows how much.
        nudges = 1 + 1e-11 * is_real[:, None] * self._random.normal(size=(4, *points.shape))
        with np.errstate(all="ignore"):
            slack = np.fmax.reduce([abs(ours(points * nudge)[0] - found) for nudge in nudges], initial=0)
            floor = 1e-3 * np.median(abs(theirs), axis=1, keepdims=True) + 1e-200
            wrong = ~(abs(found - theirs) <= TOLERANCE * (abs(theirs) + floor) + slack)
        if not wrong.any():
            return ""
        row, column = np.argwhere(wrong)[0]
        name = [*(f"der({state})" for state in fmu.states), *self._names, "whether an assert fails"][row]
        return (
            f"its listed equations disagree with its binary: at one point they give {found[row, column]:.12g} for "
            f"{name}, and the binary gives {theirs[row, column]:.12g}"
        )

    def _as_generated(self, nodes: list[Node]) -> list[Node]:
        """With each relation as it is just after an event, and the rounding that hoisting brings."""
        signs: dict[Node, Node] = {}
        for relation in self._equations.relations:
            (signs[relation.held],) = substitute([relation.indicator], signs)
        return substitute(*hoist(substitute(nodes, signs), set(self._equations.parameters.values()).__contains__))

    def _lines(self, instance: TrialInstance) -> tuple[np.ndarray, np.ndarray]:
        """The ends of lines along which only the time, the states and the real inputs change."""
        fmu, inputs, lines = self._fmu, list(self._equations.inputs), [np.empty((2, len(self._symbols), 0))]
        nominals = np.array([*fmu.nominals, *(fmu.variables[name].nominal for name in inputs)])
        for number in range(_SETTINGS):
            setting = self._setting(number)
            with contextlib.suppress(Refused):
                instance.start(self._settable, setting)
                states, fixed = instance.exchange("Get", self._states), instance.exchange("Get", self._fixed)
                centre = np.concatenate([states, setting[len(setting) - len(inputs) :]])
                line = np.empty((2, len(self._symbols), _LINES))
                line[:, 0], line[:, 1] = len(self._settings), 10 ** self._random.uniform(-3, 3, (2, _LINES))
                line[:, 2 : 2 + len(centre)] = centre[:, None] + self._steps(np.maximum(abs(centre), nominals))
                line[:, 2 + len(centre) :] = fixed[:, None]
                for row, name in enumerate(inputs, 2 + len(states)):
                    if fmu.variables[name].kind != "Real":
                        line[:, row] = self._whole_numbers(name, _LINES)
                lines.append(line)
                self._settings.append(setting)
        first, second = np.concatenate(lines, axis=2)
        return first, second

    def _steps(self, scales: np.ndarray) -> np.ndarray:
        """Of all sizes up to the scales, and now and then one far beyond, as a force needs to reach its limit."""
        shape = (2, len(scales), _LINES)
        digits = self._random.uniform(-3, 0.7, (2, 1, _LINES)) + self._random.uniform(-0.5, 0, shape)
        digits = np.where(
            self._random.random(shape) * (len(scales) + 2) < 1, self._random.uniform(-2, 6, shape), digits
        )
        return scales[:, None] * 10**digits * self._random.normal(size=shape)

    def _setting(self, number: int) -> np.ndarray:
        """The first has the FMU's own values, and the second each Boolean reversed. Later ones change less and less."""
        values = []
        for name in self._settable_names:
            variable, storage = self._fmu.variables[name], self._fmu.storages[name]
            value = variable.start or 0.0
            if number == 1 and variable.kind == "Boolean":
                value = 1 - value
            elif number > 1 and self._random.random() < (1 if number % 2 else 4 / number):
                if variable.kind == "Real":
                    change = (value or variable.nominal) * self._random.normal(0, 0.5 / number)
                    value = np.clip(value + change, variable.low, variable.high)
                else:
                    value = self._whole_numbers(name, 1)[0]
            values.append((value - storage.offset) / storage.scale)
        return np.array(values)

    def _whole_numbers(self, name: str, count: int) -> np.ndarray:
        variable = self._fmu.variables[name]
        low, high = max(variable.low, (variable.start or 0) - 3), min(variable.high, (variable.start or 0) + 3)
        return self._random.integers(int(low), int(max(low, high)) + 1, count)

    def _evaluate(self, instance: TrialInstance, point: np.ndarray) -> np.ndarray:
        """The binary's derivatives and variables, and a zero for its asserts. NaN if it refuses."""
        states, inputs = np.split(point[2 : 2 + self._states.count + self._inputs.count], [self._states.count])
        storages = [self._fmu.storages[name] for name in self._names]
        try:
            instance.start(self._settable, self._settings[round(point[0])])
            instance.move(float(point[1]), states, self._inputs, inputs)
            values = instance.exchange("Get", self._all) * [s.scale for s in storages] + [s.offset for s in storages]
            return np.concatenate([instance.exchange("Get", self._slopes), values, [0]])
        except Refused:
            return np.full(self._slopes.count + self._all.count + 1, np.nan)


def _any(conditions: Sequence[Node]) -> Node:
    return functools.reduce(operator.or_, conditions, ~ONE)

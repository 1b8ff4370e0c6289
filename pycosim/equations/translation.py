"""Translate the equations that an FMU from OpenModelica lists, in their solving order, into a graph."""

import functools
import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pycosim.equations import linear
from pycosim.equations.graph import ZERO, FiniteName, Node, exact, ordered, symbols, unique_symbol
from pycosim.equations.interpreter import Assertion, Interpreter
from pycosim.equations.listing import Equation, Listing, Slot, declared_name, slot_of
from pycosim.equations.model_scope import ModelScope
from pycosim.equations.syntax import Tree, Untranslatable, parse_expression, parse_statements
from pycosim.fmi.archive import Fmu
from pycosim.fmi.variables import NUMERIC

# The binary initialises itself, and its checks of min and max only warn.
_OTHER_SECTIONS = (None, "parameter", "start", "nominal", "min", "max", "assertions", "jacobian", "removed-initial")
# An algorithm starts by giving each of its results the value that it had before.
_EARLIER_VALUE = re.compile(r"(.+) := (?:\$START\.\1|\$PRE\.\1|pre\(\1\));")
# What Python raises on a listing that is damaged, or on values of a kind that an operation does not take.
MISREADINGS = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


@dataclass(frozen=True, eq=False)
class Relation:
    """A comparison that makes events. The equations read it as `held > 0`, so that it changes only at an event."""

    held: Node
    indicator: Node  # Smooth, and positive exactly where the comparison is true. It may use earlier relations.


@dataclass(frozen=True, eq=False)
class Equations:
    """Every symbol stands for a value as the FMU keeps it, before any scale or offset of ours."""

    time: Node
    states: tuple[Node, ...]
    derivatives: tuple[Node, ...]
    inputs: Mapping[str, Node]
    parameters: Mapping[str, Node]  # All that stays as it is after initialisation.
    relations: tuple[Relation, ...]
    asserts: tuple[Assertion, ...]
    _values: Mapping[str, Node]

    def value(self, name: str) -> Node:
        """Of any numeric variable, as the user reads it: with our scale and offset."""
        return self._values[name]


def translate(fmu: Fmu) -> Equations:
    """Raises `Untranslatable`, with a text that can follow 'because'."""
    result = _translated(fmu)
    if isinstance(result, str):
        raise Untranslatable(result)
    return result


@functools.lru_cache(maxsize=32)
def _translated(fmu: Fmu) -> Equations | str:
    try:
        return _Translator(fmu).equations()
    except Untranslatable as error:
        return str(error)
    except MISREADINGS:
        return "its list of equations is not in a known form"


def indicator(operator: str, left: Node, right: Node) -> Node:
    difference = left - right if operator.startswith(">") else right - left
    return exact(difference + 1e-300 if operator.endswith("=") else difference)


def names_by_slot(fmu: Fmu) -> dict[Slot, str]:
    """The first name of each number in the FMU."""
    return {slot_of(v): name for name, v in reversed(list(fmu.variables.items())) if v.kind in NUMERIC}


def statements_of(equation: Equation) -> Tree:
    """An assignment or an algorithm, as a block."""
    texts = equation["equation"]
    if equation.get("defines") and ":=" not in texts[0]:
        (target,), (text,) = equation["defines"], texts
        return parse_statements(f"{target} := {text};")
    return parse_statements("\n".join(text for text in texts if not _EARLIER_VALUE.fullmatch(text)))


class _Translator:
    def __init__(self, fmu: Fmu) -> None:
        self._fmu, self._listing, self._names = fmu, Listing(fmu), names_by_slot(fmu)
        self._time = unique_symbol("time")
        self._states = {self._listing.slots[name]: unique_symbol(name) for name in fmu.states}
        self._inputs = {name: unique_symbol(name) for name in fmu.names("input")}
        self._parameters: dict[Slot, Node] = {}
        self._relations: dict[Node, Relation] = {}
        self._unsolved: set[Node] = set()
        reals = (node for name, node in self._inputs.items() if fmu.variables[name].kind == "Real")
        self._is_continuous = dict.fromkeys([self._time, *self._states.values(), *reals], True)
        self._interpreter = Interpreter(self._listing.function, self._listing.literals, self._event)
        self._scope = ModelScope(self._listing, self._time, self._parameter)
        self._given = self._states | {slot_of(fmu.variables[name]): node for name, node in self._inputs.items()}
        self._scope.values.update(self._given)
        self._members: dict[int, list[Equation]] = {}

    def equations(self) -> Equations:
        fmu, listed = self._fmu, self._listing.equations
        if not listed or fmu.is_cosimulated:
            raise Untranslatable("it was exported without its equations. Build it with pycosim build")
        if any("STATESET" in name for name in self._listing.slots):
            raise Untranslatable("it chooses its states as it runs")
        for equation in listed:
            self._members.setdefault(equation.get("parent", 0), []).append(equation)
        for equation in self._members[0]:
            section = equation.get("section")
            if section not in _OTHER_SECTIONS and not section.startswith("initial"):
                self._add(listed[equation["equation"][0]] if equation["tag"] == "alias" else equation, section)
        values = {
            name: self._scope.value_in(slot_of(variable)) * fmu.storages[name].scale + fmu.storages[name].offset
            for name, variable in fmu.variables.items()
            if variable.kind in NUMERIC
        }
        derivatives = [self._listing.slots[unknown.variable.name] for unknown in fmu.description.derivatives]
        return Equations(
            self._time,
            tuple(self._states.values()),
            tuple(map(self._scope.value_in, derivatives)),
            self._inputs,
            {self._names[slot]: node for slot, node in self._parameters.items()},
            tuple(self._relations.values()),
            tuple(self._interpreter.assertions),
            values,
        )

    def _parameter(self, slot: Slot) -> Node:
        if slot not in self._parameters:
            self._parameters[slot] = unique_symbol(FiniteName(self._names[slot]))
        return self._parameters[slot]

    def _add(self, equation: Equation, section: str) -> None:
        try:
            if section != "regular":
                raise Untranslatable(f"it is in the section '{section}'")
            if equation["tag"] in ("system", "tornsystem"):
                self._solve(equation)
            else:
                self._run(equation)
            if early := self._parameters.keys() & self._scope.values.keys():
                raise Untranslatable(f"it keeps an earlier value of {self._names[min(early)]}")
        except (Untranslatable, *MISREADINGS) as error:
            cause = error if isinstance(error, Untranslatable) else "it is not understood"
            raise Untranslatable(f"of the equation `{self._quoted(equation)}`: {cause}") from error

    def _quoted(self, equation: Equation) -> str:
        members = self._members.get(equation["eqIndex"], [])
        texts = [f"0 = {member['equation'][0]}" for member in members if member["tag"] == "residual"]
        own = " ".join(text for text in equation.get("equation") or () if isinstance(text, str))
        targets = ", ".join(equation.get("defines", ()))
        text = "; ".join(texts) or " = ".join(filter(None, (targets, own)))
        return textwrap.shorten(f"when ... then {text}" if equation["tag"] == "when" else text, 240)

    def _run(self, equation: Equation) -> None:
        if equation["tag"] not in ("assign", "torn", "algorithm"):
            raise Untranslatable(f"it is a {equation['tag']} equation")
        if self._is_fixed_output(equation):
            return
        block = statements_of(equation)
        asserts = [tree for tree in block.walk() if (tree.kind, tree.text) == ("call", "assert")]
        warns = self._listing.only_warns(equation) if asserts else []
        if len(warns) != len(asserts):
            raise Untranslatable("the FMU's sources do not tell whether its assert only warns")
        self._interpreter.warnings.update(call for call, is_warning in zip(asserts, warns, strict=True) if is_warning)
        self._interpreter.run(block, self._scope)

    def _is_fixed_output(self, equation: Equation) -> bool:
        """An output that depends on parameters alone is copied from a hidden one, so it can stand for that."""
        (name, *_), (text, *_) = equation.get("defines") or [""], equation["equation"]
        return text == f"$outputAlias_{name}" and declared_name(text) not in self._listing.slots

    def _solve(self, system: Equation) -> None:
        if system["display"] != "linear":
            raise Untranslatable("it is a nonlinear system")
        targets = list(map(parse_expression, system["defines"]))
        unknowns = [unique_symbol(name) for name in system["defines"]]
        before, assertions = dict(self._scope.values), dict(self._interpreter.assertions)
        self._unsolved = set(unknowns)
        solution = linear.solve(self._residuals(system, targets, unknowns), unknowns)
        self._unsolved, self._scope.values, self._interpreter.assertions = set(), before, assertions
        self._residuals(system, targets, solution)

    def _residuals(self, system: Equation, targets: Sequence[Tree], values: Sequence[Node]) -> list[Node]:
        """Also defines the variables that tearing took out of the system."""
        for target, value in zip(targets, values, strict=True):
            self._interpreter.assign(target, value, self._scope)
        residuals = []
        for member in self._members.get(system["eqIndex"], []):
            if member["tag"] == "residual":
                residuals.append(self._evaluate(*member["equation"]))
            elif member["tag"] != "jacobian":
                self._run(member)
        if residuals:
            return residuals
        (matrix,) = system["equation"]
        residuals = [ZERO - self._evaluate(text) for text in matrix["b"]]
        for entry in matrix["A"]:
            residuals[entry["row"]] += self._evaluate(entry["exp"]) * values[entry["column"]]
        return residuals

    def _evaluate(self, text: str) -> Node:
        return self._interpreter.evaluate(parse_expression(text), self._scope)

    def _event(self, operator: str, args: Sequence[Node]) -> Node | None:
        if self._unsolved and not self._unsolved.isdisjoint(symbols(args)):
            raise Untranslatable("it is a system whose branches depend on its own solution")
        for node in ordered(args, known=self._is_continuous):
            self._is_continuous[node] = any(self._is_continuous[arg] for arg in node.args)
        if operator in ("==", "<>") or not any(self._is_continuous[arg] for arg in args):
            return None
        if operator not in ("<", "<=", ">", ">="):
            raise Untranslatable(f"its {operator}() makes events")
        node = indicator(operator, *args)
        if node not in self._relations:
            self._relations[node] = Relation(unique_symbol(f"held {len(self._relations)}"), node)
        return self._relations[node].held > 0

"""Run Modelica's expressions, statements and functions on symbols, which leaves their graph."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pycosim.equations import values
from pycosim.equations.graph import NAN, ONE, ZERO, Node, constant
from pycosim.equations.scopes import Parts, Scope, conjunction, merged
from pycosim.equations.syntax import Declaration, Function, Tree, Untranslatable
from pycosim.equations.values import Text, Value

MAX_WORK = 500_000  # Values computed for one model.
MAX_PASSES = 1_000  # Of one while loop.
MAX_CALL_DEPTH = 12
OUTSIDE_ARRAY = Text(("An index lies outside its array",))


@dataclass(frozen=True)
class Assertion:
    """An assert that stops a run where `violated` is not zero."""

    violated: Node
    text: Text

    @property
    def values(self) -> list[Node]:
        """The numbers that its message shows."""
        return [part[0] for part in self.text.parts if not isinstance(part, str)]

    def message(self, numbers: Sequence[float]) -> str:
        left = iter(numbers)
        return "".join(part if isinstance(part, str) else f"{next(left):.{part[1]}g}" for part in self.text.parts)


class Interpreter:
    """`on_event` is given an operator and its arguments wherever they could make events. It may return their value."""

    def __init__(
        self,
        find_function: Callable[[str], Function],
        literals: Mapping[str, Node],
        on_event: Callable[[str, Sequence[Node]], Node | None],
    ) -> None:
        self.assertions: dict[Assertion, None] = {}
        self.warnings: set[Tree] = set()  # Asserts that only warn, although their text does not say so.
        self._find_function, self._literals, self._on_event = find_function, literals, on_event
        self._makes_events = True
        self._reached: tuple[Node, ...] = ()  # The conditions on which the present expression is evaluated at all.
        self._counters: tuple[str, ...] = ()  # What the conditions of the while loops around depend on.
        self._depth = self._work = 0

    @contextlib.contextmanager
    def _within(self, **settings: Any) -> Iterator[None]:
        before = {name: getattr(self, name) for name in settings}
        vars(self).update(settings)
        try:
            yield
        finally:
            vars(self).update(before)

    def _spend(self, work: int) -> None:
        self._work += work
        if self._work > MAX_WORK:
            raise Untranslatable("the model is too large")

    def evaluate(self, tree: Tree, scope: Scope) -> Value:
        value = self._evaluate(tree, scope)
        value = value[0] if isinstance(value, tuple) else value
        self._spend(value.size if isinstance(value, np.ndarray) else 1)
        return value

    def _evaluate(self, tree: Tree, scope: Scope) -> Value:
        match tree.kind:
            case "number":
                return constant(float(tree.text))
            case "string":
                return Text((tree.text,))
            case "all":
                return None
            case "name":
                return self._read(tree, scope)
            case "chain":
                return self._chain(tree, scope)
            case "if":
                return self._conditional(tree, scope)
            case "call":
                return self._call(tree, scope)
            case "each":
                return self._each(tree, scope)
            case "index" if tree.children[0].kind == "array" and len(tree.children) == 2:
                # OpenModelica writes f(xs) as f({all of xs}[i]) for each i.
                items, index = tree.children[0].children, self.evaluate(tree.children[1], scope)
                if values.is_within(index, len(items)) and items[0].kind != "each":
                    return self.evaluate(items[values.whole(index) - 1], scope)
        args = [self.evaluate(child, scope) for child in tree.children]
        match tree.kind:
            case "unary":
                return values.PREFIX_OPERATORS[tree.text](*args)
            case "relation":
                held = self._on_event(tree.text, args) if self._makes_events else None
                return values.OPERATORS[tree.text](*args) if held is None else held
            case "array":
                return args[0] if args and tree.children[0].kind == "each" else values.array(args)
            case "range":
                return values.span(*args)
            case "index":
                return self._indexed(args[0], args[1:])
        raise Untranslatable(f"its {tree.kind} is not understood")

    def _indexed(self, value: Value, subscripts: Sequence[Value]) -> Value:
        for size, subscript in zip(np.shape(value), subscripts, strict=False):
            for index in () if subscript is None else np.ravel(subscript):
                if not values.is_within(index, size):
                    self._spend(value.size)
                    self._fail_where([values.is_outside(index, size)], OUTSIDE_ARRAY)
        return values.indexed(value, subscripts)

    def _fail_where(self, conditions: Sequence[Node], text: Text) -> None:
        if ZERO not in conditions:
            self._spend(len(self._reached))
            self.assertions[Assertion(conjunction((*self._reached, *conditions)), text)] = None

    def _parts(self, name: Tree, scope: Scope) -> Parts:
        return [(part.text, [self.evaluate(child, scope) for child in part.children]) for part in name.children]

    def _read(self, name: Tree, scope: Scope) -> Value:
        if name.path in scope.indices:
            return scope.indices[name.path]
        if scope.knows(parts := self._parts(name, scope)):
            return scope.read(parts, self._indexed)
        if name.path not in self._literals:
            raise Untranslatable(f"the FMU does not show {name.path}")
        return self._literals[name.path]

    def _chain(self, tree: Tree, scope: Scope) -> Value:
        value = self.evaluate(tree.children[0], scope)
        for link in tree.children[1:]:
            if link.text in ("and", "or") and isinstance(value, Node):
                needed = value if link.text == "and" else ~value
                other = ZERO if needed is ZERO else self._evaluate_where([needed], link.children[0], scope)
            else:
                other = self.evaluate(link.children[0], scope)
            value = values.OPERATORS[link.text](value, other)
        return value

    def _evaluate_where(self, conditions: Sequence[Node], tree: Tree, scope: Scope) -> Value:
        with self._within(_reached=(*self._reached, *conditions)):
            return self.evaluate(tree, scope)

    def _conditional(self, tree: Tree, scope: Scope) -> Value:
        cases, failed, last = [], list[Node](), tree.children[-1]
        for test, branch in zip(tree.children[::2], tree.children[1::2], strict=False):
            condition = self._evaluate_where(failed, test, scope)
            if condition is ONE:
                last = branch
                break
            if condition is not ZERO:
                cases.append((condition, self._evaluate_where([*failed, condition], branch, scope)))
                failed.append(~condition)
        value = self._evaluate_where(failed, last, scope)
        for condition, case in reversed(cases):
            value = values.chosen(condition, case, value)
        return value

    def _each(self, tree: Tree, scope: Scope) -> Value:
        inner, items = scope.where(ONE), []
        for index in self.evaluate(tree.children[0], scope):
            inner.indices = scope.indices | {tree.text: index}
            items.append(self.evaluate(tree.children[1], inner))
        return values.array(items)

    def _call(self, tree: Tree, scope: Scope) -> Value:
        name = tree.text
        if name in ("noEvent", "smooth"):
            with self._within(_makes_events=False):
                return self.evaluate(tree.children[-1], scope)
        if name == "der":
            return self._read(_as_name(tree), scope)
        function = None if name in values.FUNCTIONS else self._find_function(name)
        args = [self.evaluate(child, scope) for child in tree.children if child.kind != "named"]
        named = {
            child.text: self.evaluate(child.children[0], scope) for child in tree.children if child.kind == "named"
        }
        if function:
            return self._run_function(function, dict(zip(function.names("input"), args, strict=False)) | named)
        if len(args) > values.STEP_FUNCTIONS.get(name, len(args)):
            args.pop()
            self._on_event(name, args)
        return values.FUNCTIONS[name](*args, **named)

    def _run_function(self, function: Function, arguments: Mapping[str, Value]) -> Value:
        if self._depth >= MAX_CALL_DEPTH:
            raise Untranslatable(f"its functions call one another more than {MAX_CALL_DEPTH} deep")
        scope = Scope()
        scope.values.update(arguments)
        with self._within(_makes_events=False, _counters=(), _depth=self._depth + 1):
            self._declare(function, scope)
            if function.is_record:
                return {name: scope.values[name] for name in scope.values if name not in function.names("output")}
            scope = merged(self._run(function.body, scope))
        return tuple(scope.values[name] for name in function.names("output"))

    def _declare(self, function: Function, scope: Scope) -> None:
        """A variable's size or first value may depend on one that is declared after it."""
        waiting = {d.name: d for d in function.declarations if d.name not in scope.values}
        while waiting:
            ready = next((d for d in waiting.values() if waiting.keys().isdisjoint(d.uses)), None)
            if ready is None:
                raise Untranslatable("the variables of its function depend on one another")
            is_placeholder = function.is_record and ready.role == "output"
            scope.values[ready.name] = NAN if is_placeholder else self._first_value(ready, scope)
            del waiting[ready.name]

    def _first_value(self, declaration: Declaration, scope: Scope) -> Value:
        if declaration.default:
            return self.evaluate(declaration.default, scope)
        if declaration.type in ("Real", "Integer", "Boolean", "enumeration"):
            element: Value = NAN
        else:
            element = Text() if declaration.type == "String" else self._evaluate(Tree("call", declaration.type), scope)
        sizes = [ZERO if size.kind == "all" else self.evaluate(size, scope) for size in declaration.shape]
        return values.filled(element, *sizes)

    def run(self, block: Tree, scope: Scope) -> None:
        scope.values = merged(self._run(block, scope)).values

    def _run(self, block: Tree, scope: Scope) -> list[Scope]:
        """The paths that leave a block. Those that break or return come first."""
        stopped, running = [], [scope]
        for statement in block.children:
            paths = [after for path in running for after in self._execute(statement, path)]
            stopped += [path for path in paths if path.stopped]
            running = self._joined([path for path in paths if not path.stopped])
        return stopped + running

    def _joined(self, paths: list[Scope]) -> list[Scope]:
        """Paths whose counters differ stay apart, so that the loop can tell when each has ended."""
        groups: dict[tuple, list[Scope]] = {}
        for path in paths:
            groups.setdefault(tuple(_if_known(path.values.get(name)) for name in self._counters), []).append(path)
        return list(map(merged, groups.values()))

    def _execute(self, statement: Tree, scope: Scope) -> list[Scope]:
        self._spend(1 + len(scope.conditions) // 8)
        match statement.kind:
            case "branches":
                return self._branches(statement, scope)
            case "for":
                return self._for(statement, scope)
            case "while":
                return self._while(statement, scope)
            case "break" | "return":
                scope.stopped = statement.kind
            case "assign":
                with self._within(_reached=self._reached + scope.conditions):
                    self.assign(statement.children[0], self._evaluate(statement.children[1], scope), scope)
            case "call" if statement.text == "assert":
                self._assert(statement, scope)
            case "call":
                with self._within(_reached=self._reached + scope.conditions):
                    self._call(statement, scope)
            case _:
                raise Untranslatable(f"it has a {statement.kind} statement")
        return [scope]

    def assign(self, target: Tree, value: Value, scope: Scope) -> None:
        results = value if isinstance(value, tuple) else (value,)
        for name, result in zip(target.children if target.kind == "tuple" else [target], results, strict=False):
            if name.path != "_":
                scope.write(self._parts(_as_name(name), scope), result)

    def _assert(self, call: Tree, scope: Scope) -> None:
        test, message, *level = call.children
        if call in self.warnings or (level and level[0].path == "AssertionLevel.warning"):
            return
        if level and level[0].path != "AssertionLevel.error":
            raise Untranslatable("the level of its assert is unclear")
        with self._within(_makes_events=False):
            conditions = (*scope.conditions, ~self._evaluate_where(scope.conditions, test, scope))
            text = self._evaluate_where(conditions, message, scope)
        self._fail_where(conditions, text)

    def _branches(self, statement: Tree, scope: Scope) -> list[Scope]:
        paths: list[Scope] = []
        for test, block in zip(statement.children[::2], statement.children[1::2], strict=False):
            condition = self._evaluate_where(scope.conditions, test, scope)
            if condition is not ZERO:
                paths += self._run(block, scope.where(condition))
            if condition is ONE:
                return paths
            scope = scope.where(~condition)
        return paths + self._run(statement.children[-1], scope)

    def _for(self, statement: Tree, scope: Scope) -> list[Scope]:
        items, block = statement.children
        outer, stopped, running = scope.indices, [], [scope]
        for index in self._evaluate_where(scope.conditions, items, scope):
            for path in running:
                path.indices = outer | {statement.text: index}
            paths = [after for path in running for after in self._run(block, path)]
            stopped += [path for path in paths if path.stopped]
            running = self._joined([path for path in paths if not path.stopped])
        return _after_loop(stopped + running, outer)

    def _while(self, statement: Tree, scope: Scope) -> list[Scope]:
        test, block = statement.children
        counters = tuple(tree.children[0].text for tree in test.walk() if tree.kind == "name")
        ended, running = [], [(scope, list[Node | None]())]
        with self._within(_makes_events=False, _counters=self._counters + counters):
            for _ in range(MAX_PASSES):
                path, known_before = running.pop()
                condition = ZERO if path.stopped else self._evaluate_where(path.conditions, test, path)
                if condition is not ONE:
                    ended.append(path.where(~condition))
                if condition is not ZERO:
                    # A pass that changes no known number, as in Newton's method, brings the end no nearer.
                    if (known := list(map(_if_known, path.values.values()))) == known_before:
                        break
                    running += [(after, known) for after in reversed(self._run(block, path.where(condition)))]
                if not running:
                    return _after_loop(ended, scope.indices)
        raise Untranslatable(f"its while loop has no counter that ends it within {MAX_PASSES:,} passes")


def _if_known(value: Value) -> Node | None:
    return value if isinstance(value, Node) and value.is_constant else None


def _after_loop(paths: list[Scope], indices: dict[str, Value]) -> list[Scope]:
    for path in paths:
        path.indices, path.stopped = indices, "" if path.stopped == "break" else path.stopped
    return paths


def _as_name(tree: Tree) -> Tree:
    """OpenModelica writes der(x) also as $DER.x."""
    if tree.kind == "call" and tree.text == "der":
        return Tree("name", "", (Tree("part", "$DER"), *_as_name(tree.children[0]).children))
    if tree.kind != "name":
        raise Untranslatable("it has an expression where a variable belongs")
    return tree

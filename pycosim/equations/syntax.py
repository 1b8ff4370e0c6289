"""Parse the flat Modelica that OpenModelica prints: expressions, statements and functions.

Every command pays for this, and importing a parser generator takes longer than translating a car does.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

MAX_DEPTH = 80
MAX_CHARACTERS = 1_000_000

_NAME = r"[A-Za-z_$][\w$]*|'(?:[^'\\]|\\.)*'"
_TOKEN = re.compile(
    rf'\s+|/\*.*?(?:\*/|$)|(\d+\.?\d*(?:[eE][-+]?\d+)?|{_NAME}|"(?:[^"\\]|\\.)*"|:=|[<>=]=|<>|\.[-+*/^]|.)',
    re.DOTALL | re.ASCII,
)
RELATIONS = ("<", "<=", ">", ">=", "==", "<>")
_LEVELS = (("or",), ("and",), ("not",), RELATIONS, ("+", "-", ".+", ".-"), ("*", "/", ".*", "./"), ("^", ".^"))
_LEVEL = {operator: level for level, operators in enumerate(_LEVELS) for operator in operators}
_PREFIXES = ("input", "output", "protected", "constant", "parameter", "final", "discrete")

Item = TypeVar("Item")


class Untranslatable(Exception):
    """An FMU's equations hold something that only its binary can run. The text says what."""


@dataclass(frozen=True, eq=False, slots=True)
class Tree:
    """A piece of Modelica. A name's children are its parts, and a part's children are its subscripts."""

    kind: str
    text: str = ""
    children: tuple["Tree", ...] = ()

    @property
    def path(self) -> str:
        """Of a name, without its subscripts."""
        return ".".join(part.text for part in self.children)

    def walk(self, enters: Callable[["Tree"], bool] = lambda tree: True) -> Iterator["Tree"]:
        yield self
        if enters(self):
            for child in self.children:
                yield from child.walk(enters)


@dataclass(frozen=True)
class Declaration:
    name: str
    role: str  # input, output or protected
    type: str
    shape: tuple[Tree, ...]
    default: Tree | None

    @property
    def uses(self) -> set[str]:
        trees = (self.default,) if self.default else self.shape
        return {part.children[0].text for tree in trees for part in tree.walk() if part.kind == "name"}


@dataclass(frozen=True)
class Function:
    declarations: tuple[Declaration, ...]
    body: Tree
    is_record: bool  # It is a record's constructor.

    def names(self, role: str) -> list[str]:
        return [declaration.name for declaration in self.declarations if declaration.role == role]


def parse_expression(text: str) -> Tree:
    return _whole(text, _Parser.expression)


def parse_statements(text: str) -> Tree:
    return _whole(text, _Parser.block)


def parse_function(text: str) -> Function:
    """From the text between `function NAME` and `end NAME`."""
    return _whole(text, _Parser.function)


def _whole(text: str, rule: Callable[["_Parser"], Item]) -> Item:
    if len(text) > MAX_CHARACTERS:
        raise Untranslatable(f"it is over {MAX_CHARACTERS:,} characters long")
    parser = _Parser(text)
    result = rule(parser)
    parser.expect("")
    return result


class _Parser:
    def __init__(self, text: str) -> None:
        self._tokens = ["", *filter(None, reversed(_TOKEN.findall(text)))]
        self._depth = 0

    @property
    def next(self) -> str:
        return self._tokens[-1]

    def accept(self, *options: str) -> str:
        return self._tokens.pop() if self.next and self.next in options else ""

    def expect(self, *tokens: str) -> None:
        for token in tokens:
            if self.next != token:
                raise self._unexpected()
            self.accept(token)

    def _unexpected(self) -> Untranslatable:
        return Untranslatable(f"'{self.next[:40]}' is not understood" if self.next else "it ends too early")

    def _nested(self, rule: Callable[[], Item]) -> Item:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise Untranslatable(f"it nests more than {MAX_DEPTH} deep")
        result = rule()
        self._depth -= 1
        return result

    def _identifier(self) -> str:
        if not re.fullmatch(_NAME, self.next):
            raise self._unexpected()
        return self._tokens.pop()

    def _listed(self, closing: str) -> tuple[Tree, ...]:
        items: list[Tree] = []
        while not self.accept(closing):
            if items:
                self.expect(",")
            items.append(Tree("all") if self.accept(":") else self.expression())
            if self.accept("="):
                items[-1] = Tree("named", items[-1].path, (self.expression(),))
            elif self.accept("for"):
                index = self._identifier()
                self.expect("in")
                items[-1] = Tree("each", index, (self.expression(), items[-1]))
        return tuple(items)

    def _subscripts(self) -> tuple[Tree, ...]:
        return self._listed("]") if self.accept("[") else ()

    def _name(self) -> Tree:
        parts: list[Tree] = []
        while not parts or self.accept("."):
            parts.append(Tree("part", self._identifier(), self._subscripts()))
        return Tree("name", "", tuple(parts))

    def expression(self) -> Tree:
        return self._nested(self._conditional if self.next == "if" else self._range)

    def _conditional(self) -> Tree:
        children = []
        while self.accept("if", "elseif"):
            children.append(self.expression())
            self.expect("then")
            children.append(self.expression())
            if self.next != "elseif":
                self.expect("else")
        return Tree("if", "", (*children, self.expression()))

    def _range(self) -> Tree:
        bounds = [self._operations(0)]
        while self.accept(":"):
            bounds.append(self._operations(0))
        return Tree("range", "", tuple(bounds)) if len(bounds) > 1 else bounds[0]

    def _operations(self, lowest: int) -> Tree:
        """Operators of one level make one flat chain, so a long sum is not deep."""
        if prefix := self.accept("not", "-", "+"):
            tree = Tree("unary", prefix, (self._nested(lambda: self._operations(max(_LEVEL[prefix] + 1, lowest))),))
        else:
            tree = self._primary()
        while (level := _LEVEL.get(self.next, -1)) >= lowest and self.next != "not":
            links = []
            while operator := self.accept(*_LEVELS[level]):
                links.append(Tree("link", operator, (self._operations(level + 1),)))
            if len(links) > 1 and level in (_LEVEL["<"], _LEVEL["^"]):
                raise Untranslatable(f"the order of its '{links[0].text}' operators is unclear")
            if links[0].text in RELATIONS:
                tree = Tree("relation", links[0].text, (tree, *links[0].children))
            else:
                tree = Tree("chain", "", (tree, *links))
        return tree

    def _primary(self) -> Tree:
        if self.next[:1].isdigit():
            return Tree("number", self._tokens.pop())
        if truth := self.accept("true", "false"):
            return Tree("number", "1" if truth == "true" else "0")
        if self.next.startswith('"'):
            return Tree("string", re.sub(r"\\([\"'\\])", r"\1", self._tokens.pop()[1:-1]))
        if self.accept("{"):
            tree = Tree("array", "", self._listed("}"))
        elif self.accept("("):
            items = self._listed(")")
            tree = items[0] if len(items) == 1 else Tree("tuple", "", items)
        else:
            tree = self._name()
            tree = Tree("call", tree.path, self._listed(")")) if self.accept("(") else tree
        return Tree("index", "", (tree, *self._subscripts())) if self.next == "[" else tree

    def block(self) -> Tree:
        statements = []
        while self.next not in ("", "end", "else", "elseif"):
            statements.append(self._nested(self._statement))
            self.expect(";")
        return Tree("block", "", tuple(statements))

    def _statement(self) -> Tree:
        keyword = self.accept("if", "when", "for", "while", "break", "return")
        if not keyword:
            left = self.expression()
            return Tree("assign", "", (left, self.expression())) if self.accept(":=") else left
        if keyword in ("break", "return"):
            return Tree(keyword)
        index = ""
        if keyword == "for":
            index = self._identifier()
            self.expect("in")
        children: list[Tree] = []
        while not children or self.accept("elseif"):
            children.append(self.expression())
            self.expect("then" if keyword in ("if", "when") else "loop")
            children.append(self.block())
        if keyword == "if":
            children.append(self.block() if self.accept("else") else Tree("block"))
        self.expect("end", keyword)
        return Tree("branches" if keyword == "if" else keyword, index, tuple(children))

    def function(self) -> Function:
        is_record = self.next.startswith('"Automatically generated record constructor')
        self._description()
        declarations = []
        while self.next and not self.accept("algorithm"):
            if self.next == "external":
                raise Untranslatable("it calls an external function")
            declarations.append(self._declaration())
        return Function(tuple(declarations), self.block(), is_record)

    def _declaration(self) -> Declaration:
        prefixes = list(iter(lambda: self.accept(*_PREFIXES), ""))
        kind = self._name()
        shape = kind.children[-1].children
        if self.accept("("):
            self._listed(")")
            shape = self._subscripts()
        name = self._identifier()
        shape = (*self._subscripts(), *shape)
        if self.accept("("):
            self._listed(")")
        default = self.expression() if self.accept("=", ":=") else None
        self._description()
        self.expect(";")
        role = next((prefix for prefix in prefixes if prefix in ("input", "output")), "protected")
        return Declaration(name, role, kind.path, shape, default)

    def _description(self) -> None:
        if self.next.startswith('"'):
            self._tokens.pop()

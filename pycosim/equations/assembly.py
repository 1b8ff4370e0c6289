"""Write a graph as LLVM's assembly language, over vectors of eight lanes."""

import struct
from collections.abc import Sequence

from pycosim.equations.graph import Node, ordered
from pycosim.equations.lowering import lowered

LANES = 8
Rows = Sequence[Node | None]

_REAL, _BITS, _MASK = (f"<{LANES} x {element}>" for element in ("double", "i64", "i1"))
_INSTRUCTIONS = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv", "negative": "fneg"}
_INTRINSICS = {
    "absolute": ("fabs", 1),
    "sqrt": ("sqrt", 1),
    "floor": ("floor", 1),
    "round": ("rint", 1),
    "sin": ("sin", 1),
    "cos": ("cos", 1),
    "copysign": ("copysign", 2),
    "fused": ("fma", 3),
    "multiply_add": ("fmuladd", 3),
}
_DECLARATIONS = [
    f"declare {_REAL} @llvm.{name}.v{LANES}f64({', '.join([_REAL] * count)})" for name, count in _INTRINSICS.values()
]
_FAR_ANGLE = 1e9


def module(arguments: Sequence[Rows], results: Sequence[Rows]) -> str:
    """The text of a module whose function `f` takes a stride, then a pointer for each group."""
    groups = [*arguments, *results]
    places = {node: (g, k) for g, rows in enumerate(arguments) for k, node in enumerate(rows) if node is not None}
    stores = [
        (g, k, node)
        for g, rows in enumerate(results, len(arguments))
        for k, node in enumerate(rows)
        if node is not None
    ]
    body = _Body()
    for (group, row, _), result in zip(stores, lowered([node for *_, node in stores]), strict=True):
        for node in ordered([result], known=body.values):
            if node.op == "symbol" and node not in places:
                raise ValueError(f"The results depend on {node}, which is not among the arguments.")
            body.values[node] = body.load(body.row(*places[node])) if node.op == "symbol" else body.operation(node)
        body.store(body.number(result), body.row(group, row))
    pointers = "".join(f", ptr noalias %group{g}" for g in range(len(groups)))
    header = f'define i32 @f(i64 %stride{pointers}) nounwind "min-legal-vector-width"="512" {{'
    return "\n".join([*_DECLARATIONS, header, "start:", *body.lines, "ret i32 0", "}"])


def _real(value: float) -> str:
    return _filled(f"double 0x{struct.pack('>d', value).hex()}")


def _filled(element: str) -> str:
    return f"<{', '.join([element] * LANES)}>"


class _Body:
    """The instructions of a function. A Boolean node's value is a mask, and any other's is a vector of doubles."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.values: dict[Node, str] = {}
        self._block = "start"

    def emit(self, instruction: str) -> str:
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {instruction}")
        return name

    def row(self, group: int, row: int) -> str:
        return self.emit(f"getelementptr i8, ptr %group{group}, i64 {self.emit(f'mul i64 %stride, {row}')}")

    def load(self, pointer: str) -> str:
        return self.emit(f"load {_REAL}, ptr {pointer}, align 8")

    def store(self, value: str, pointer: str) -> None:
        self.lines.append(f"store {_REAL} {value}, ptr {pointer}, align 8")

    def number(self, node: Node) -> str:
        if node.is_constant:
            return _real(node.value)
        return self._choose(self.values[node], _real(1), _real(0)) if node.is_boolean else self.values[node]

    def operation(self, node: Node) -> str:
        if node.is_constant:
            return _filled(f"i1 {int(node.value)}") if node.is_boolean else ""
        if node.op == "blend":
            mask, yes, no = node.args
            if node.is_boolean:
                return self._choose(self.values[mask], self.values[yes], self.values[no], _MASK)
            return self._choose(self.values[mask], self.number(yes), self.number(no))
        args = [self.number(arg) for arg in node.args]
        if node.op == "test":
            return self.emit(f"fcmp {node.value} {_REAL} {', '.join(args)}")
        if node.op in _INSTRUCTIONS:
            return self.emit(f"{_INSTRUCTIONS[node.op]} {_REAL} {', '.join(args)}")
        if node.op in _INTRINSICS:
            return self._call(node.op, *args)
        return self._far(node.value, *args) if node.op == "far" else self._on_bits(node.op, *args)

    def _call(self, op: str, *args: str) -> str:
        return self.emit(
            f"call {_REAL} @llvm.{_INTRINSICS[op][0]}.v{LANES}f64({', '.join(f'{_REAL} {a}' for a in args)})"
        )

    def _choose(self, mask: str, yes: str, no: str, kind: str = _REAL) -> str:
        return self.emit(f"select {_MASK} {mask}, {kind} {yes}, {kind} {no}")

    def _on_bits(self, op: str, x: str) -> str:
        """Adding 2**52 to a small whole number puts it in the lowest bits of the double."""
        shifted = _real(2.0**52 + 1023)
        steps = {
            "two_to": [("shl", 52)],
            "exponent": [("lshr", 52), ("and", 0x7FF), ("or", 0x433 << 52)],
            "mantissa": [("and", (1 << 52) - 1), ("or", 0x3FF << 52)],
        }
        x = self.emit(f"fadd {_REAL} {x}, {shifted}") if op == "two_to" else x
        x = self.emit(f"bitcast {_REAL} {x} to {_BITS}")
        for instruction, operand in steps[op]:
            x = self.emit(f"{instruction} {_BITS} {x}, {_filled(f'i64 {operand}')}")
        x = self.emit(f"bitcast {_BITS} {x} to {_REAL}")
        return self.emit(f"fsub {_REAL} {x}, {shifted}") if op == "exponent" else x

    def _far(self, function: str, angle: str, near: str) -> str:
        """Only the C library holds enough digits of pi for a huge angle. It is called only when a lane has one."""
        is_far = self.emit(f"fcmp ogt {_REAL} {self._call('absolute', angle)}, {_real(_FAR_ANGLE)}")
        is_any = self.emit(f"icmp ne i{LANES} {self.emit(f'bitcast {_MASK} {is_far} to i{LANES}')}, 0")
        before, slow, self._block = self._block, f"far{len(self.lines)}", f"after{len(self.lines)}"
        rarely = '!prof !{!"branch_weights", i32 1, i32 100000}'
        self.lines += [f"br i1 {is_any}, label %{slow}, label %{self._block}, {rarely}", f"{slow}:"]
        mixed = self._choose(is_far, self._call(function, angle), near)
        self.lines += [f"br label %{self._block}", f"{self._block}:"]
        return self.emit(f"phi {_REAL} [{near}, %{before}], [{mixed}, %{slow}]")

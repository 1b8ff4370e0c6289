"""LLVM's instructions for the operations of a lowered graph, on vectors of eight lanes."""

import struct
from collections.abc import Callable, Sequence

from pycosim.equations.graph import Node

LANES = 8
REAL, BITS, MASK = (f"<{LANES} x {element}>" for element in ("double", "i64", "i1"))

_INSTRUCTIONS = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv", "negative": "fneg"}
_INTRINSICS = {"absolute": "fabs", "round": "rint", "fused": "fma", "multiply_add": "fmuladd"}
_INTRINSICS |= {name: name for name in ("sqrt", "floor", "copysign", "sin", "cos")}
_FAR_ANGLE = 1e9


def real(value: float) -> str:
    return _filled(f"double 0x{struct.pack('>d', value).hex()}")


def _filled(element: str) -> str:
    return f"<{', '.join([element] * LANES)}>"


class FunctionBody:
    """A Boolean node's value is a mask, and any other's is a vector of doubles."""

    def __init__(self, definitions: dict[str, None]) -> None:
        self.definitions = definitions  # What else the module holds.
        self.values: dict[Node, str] = {}
        self._lines: list[str] = []
        self._memory: list[str] = []
        self._block = "start"

    def define(self, signature: str, result: str) -> None:
        header = f'define {signature} nounwind noinline "min-legal-vector-width"="512" {{'
        self.definitions["\n".join([header, "start:", *self._memory, *self._lines, f"ret {result}", "}"])] = None

    def emit(self, instruction: str) -> str:
        name = f"%v{len(self._lines)}"
        self._lines.append(f"{name} = {instruction}")
        return name

    def do(self, instruction: str) -> None:
        self._lines.append(instruction)

    def allocate(self, vectors: int) -> str:
        self._memory.append(f"%m{len(self._memory)} = alloca {REAL}, i64 {vectors}, align 64")
        return f"%m{len(self._memory) - 1}"

    def item(self, pointer: str, index: int | str, kind: str = REAL) -> str:
        return self.emit(f"getelementptr {kind}, ptr {pointer}, i64 {index}")

    def load(self, pointer: str, kind: str = REAL) -> str:
        return self.emit(f"load {kind}, ptr {pointer}, align 8")

    def store(self, value: str, pointer: str, kind: str = REAL) -> None:
        self.do(f"store {kind} {value}, ptr {pointer}, align 8")

    def bits(self, mask: str) -> str:
        return self.emit(f"zext i{LANES} {self.emit(f'bitcast {MASK} {mask} to i{LANES}')} to i64")

    def mask(self, bits: str) -> str:
        return self.emit(f"bitcast i{LANES} {self.emit(f'trunc i64 {bits} to i{LANES}')} to {MASK}")

    def call(self, op: str, *args: str) -> str:
        name = f"@llvm.{_INTRINSICS[op]}.v{LANES}f64"
        self.definitions[f"declare {REAL} {name}({', '.join([REAL] * len(args))})"] = None
        return self.emit(f"call {REAL} {name}({', '.join(f'{REAL} {arg}' for arg in args)})")

    def _enter(self, block: str) -> None:
        self._lines += [f"br label %{block}", f"{block}:"]
        self._block = block

    def when(
        self, condition: str, then: Callable[[], Sequence[str] | None], otherwise: Sequence[str] = (), odds: float = 1
    ) -> list[str]:
        """Gives the values of `then` if it ran, and the others if it did not."""
        before, self._block, after = self._block, f"then{len(self._lines)}", f"after{len(self._lines)}"
        weights = f'!prof !{{!"branch_weights", i32 {round(1e5 * odds)}, i32 100000}}'
        self._lines += [f"br i1 {condition}, label %{self._block}, label %{after}, {weights}", f"{self._block}:"]
        pairs, last = zip(otherwise, then() or (), strict=True), self._block
        self._enter(after)
        return [self.emit(f"phi {REAL} [{old}, %{before}], [{new}, %{last}]") for old, new in pairs]

    def loop(
        self, count: int | str, step: Callable[..., Sequence[str] | None], first: Sequence[str] = (), kind: str = REAL
    ) -> Sequence[str]:
        """`step` takes the index and the values so far, and gives the next values. It runs at least once."""
        before, head = self._block, f"loop{len(self._lines)}"
        self._enter(head)
        place = len(self._lines)
        index, *values = (self.emit("") for _ in range(1 + len(first)))
        last = step(index, *values) or ()
        following = self.emit(f"add i64 {index}, 1")
        for k, (type_, old, new) in enumerate(
            zip(["i64"] + [kind] * len(first), ["0", *first], [following, *last], strict=True)
        ):
            self._lines[place + k] += f"phi {type_} [{old}, %{before}], [{new}, %{self._block}]"
        self._block = f"end{head}"
        goes_on = self.emit(f"icmp ult i64 {following}, {count}")
        self._lines += [f"br i1 {goes_on}, label %{head}, label %{self._block}", f"{self._block}:"]
        return last

    def number(self, node: Node) -> str:
        if node.is_constant:
            return real(node.value)
        return self.choose(self.values[node], real(1), real(0)) if node.is_boolean else self.values[node]

    def operation(self, node: Node) -> str:
        if node.is_constant:
            return _filled(f"i1 {int(node.value)}") if node.is_boolean else ""
        if node.op == "blend":
            mask, yes, no = node.args
            if node.is_boolean:
                return self.choose(self.values[mask], self.values[yes], self.values[no], MASK)
            return self.choose(self.values[mask], self.number(yes), self.number(no))
        args = [self.number(arg) for arg in node.args]
        if node.op == "test":
            return self.emit(f"fcmp {node.value} {REAL} {', '.join(args)}")
        if node.op in _INSTRUCTIONS:
            return self.emit(f"{_INSTRUCTIONS[node.op]} {REAL} {', '.join(args)}")
        if node.op in _INTRINSICS:
            return self.call(node.op, *args)
        return self._far(node.value, *args) if node.op == "far" else self._on_bits(node.op, *args)

    def choose(self, mask: str, yes: str, no: str, kind: str = REAL) -> str:
        return self.emit(f"select {MASK} {mask}, {kind} {yes}, {kind} {no}")

    def _on_bits(self, op: str, x: str) -> str:
        """Adding 2**52 to a small whole number puts it in the lowest bits of the double."""
        shifted = real(2.0**52 + 1023)
        steps = {
            "two_to": [("shl", 52)],
            "exponent": [("lshr", 52), ("and", 0x7FF), ("or", 0x433 << 52)],
            "mantissa": [("and", (1 << 52) - 1), ("or", 0x3FF << 52)],
        }
        x = self.emit(f"fadd {REAL} {x}, {shifted}") if op == "two_to" else x
        x = self.emit(f"bitcast {REAL} {x} to {BITS}")
        for instruction, operand in steps[op]:
            x = self.emit(f"{instruction} {BITS} {x}, {_filled(f'i64 {operand}')}")
        x = self.emit(f"bitcast {BITS} {x} to {REAL}")
        return self.emit(f"fsub {REAL} {x}, {shifted}") if op == "exponent" else x

    def _far(self, function: str, angle: str, near: str) -> str:
        """Only the C library holds enough digits of pi for a huge angle. It is called only when a lane has one."""
        is_far = self.emit(f"fcmp ogt {REAL} {self.call('absolute', angle)}, {real(_FAR_ANGLE)}")
        is_any = self.emit(f"icmp ne i64 {self.bits(is_far)}, 0")
        return self.when(is_any, lambda: [self.choose(is_far, self.call(function, angle), near)], [near], 1e-5)[0]

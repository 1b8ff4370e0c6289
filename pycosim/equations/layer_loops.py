"""The loops of a dense layer, in LLVM's assembly language.

A full tile goes through it side by side. A lane with a NaN among its inputs has only NaN to give, and idle lanes are
such. If few others are left, each goes through alone, with the vector along the outputs. Both ways add the same terms
in the same order, so a lane's result does not depend on which is taken.
"""

import math

import numpy as np

from pycosim.equations.graph import ordered, symbol
from pycosim.equations.instructions import LANES, REAL, FunctionBody, real
from pycosim.equations.layers import ACTIVATIONS, DenseLayer
from pycosim.equations.lowering import lowered

_MOST_ALONE = 3
_INPUTS_SEARCHED = 6


def define_layer(layer: DenseLayer, definitions: dict[str, None]) -> None:
    """`void layer.NAME(inputs, outputs)`. It writes whole blocks of eight outputs."""
    _LayerLoops(layer, definitions).define()


class _LayerLoops:
    def __init__(self, layer: DenseLayer, definitions: dict[str, None]) -> None:
        self._layer, self._body = layer, FunctionBody(definitions)
        outputs, self._inputs = layer.weights.shape
        self._blocks = -(-outputs // LANES)
        # A row for each input, and a last for the bias.
        self._rows = np.pad(np.vstack([layer.weights.T, layer.bias]), ((0, 0), (0, -outputs % LANES)))

    def define(self) -> None:
        b = self._body
        b.definitions["declare i64 @llvm.ctpop.i64(i64)"] = None

        def find_live(i: str, live: str) -> list[str]:
            x = b.load(b.item("%inputs", i))
            return [b.emit(f"and i64 {live}, {b.bits(b.emit(f'fcmp ord {REAL} {x}, {x}'))}")]

        # A lane that is wrongly taken for live only wastes time.
        (live,) = b.loop(min(self._inputs, _INPUTS_SEARCHED), find_live, ["-1"], "i64")
        count = b.emit(f"call i64 @llvm.ctpop.i64(i64 {live})")
        is_few = b.emit(f"icmp ult i64 {b.emit(f'sub i64 {count}, 1')}, {_MOST_ALONE}")
        b.when(is_few, lambda: self._one_by_one(live))
        b.when(b.emit(f"xor i1 {is_few}, true"), self._side_by_side)
        b.define(f"internal void @layer.{self._layer}(ptr noalias %inputs, ptr noalias %outputs)", "void")

    def _table(self, name: str, numbers: np.ndarray) -> str:
        name, text = f"@{name}.{self._layer}", numbers.tobytes().hex("\\")
        self._body.definitions[f'{name} = private constant [{numbers.nbytes} x i8] c"\\{text}", align 64'] = None
        return name

    def _repeated(self, pointer: str) -> str:
        b = self._body
        first = b.emit(f"insertelement {REAL} poison, double {b.load(pointer, 'double')}, i64 0")
        return b.emit(f"shufflevector {REAL} {first}, {REAL} poison, <{LANES} x i32> zeroinitializer")

    def _activated(self, value: str) -> str:
        b, x = self._body, symbol("x")
        b.values = {x: value}
        (result,) = lowered([ACTIVATIONS[self._layer.activation](x)])
        for node in ordered([result], known={x}):
            b.values[node] = b.operation(node)
        return b.number(result)

    def _needed_inputs(self) -> tuple[str, str]:
        """A list of the inputs that are not zero in every lane, and its length. An empty one still holds an index."""
        b = self._body
        listed = b.allocate(self._inputs // LANES + 1)

        def note(i: str, count: str) -> list[str]:
            b.store(i, b.item(listed, count, "i64"), "i64")
            lanes = b.bits(b.emit(f"fcmp une {REAL} {b.load(b.item('%inputs', i))}, {real(0)}"))
            is_needed = b.emit(f"icmp ne i64 {lanes}, 0")
            return [b.emit(f"add i64 {count}, {b.emit(f'zext i1 {is_needed} to i64')}")]

        return listed, b.loop(self._inputs, note, ["0"], "i64")[0]

    def _side_by_side(self) -> None:
        b = self._body
        table = self._table("blocks", self._rows.reshape(-1, self._blocks, LANES).swapaxes(0, 1))

        listed, count = self._needed_inputs()

        def block(number: str) -> None:
            rows = b.item(table, number, f"[{len(self._rows)} x {REAL}]")

            def weights(i: int | str) -> list[str]:
                row = b.item(rows, i)
                return [self._repeated(b.item(row, k, "double")) for k in range(LANES)]

            def add(place: str, *sums: str) -> list[str]:
                i = b.load(b.item(listed, place, "i64"), "i64")
                x = b.load(b.item("%inputs", i))
                return [b.call("multiply_add", x, w, total) for w, total in zip(weights(i), sums, strict=True)]

            outputs = b.item("%outputs", number, f"[{LANES} x {REAL}]")
            for k, total in enumerate(b.loop(count, add, weights(self._inputs))):
                b.store(total, b.item(outputs, k))

        def activate(k: str) -> None:
            output = b.item("%outputs", k)
            b.store(self._activated(b.load(output)), output)

        b.loop(self._blocks, block)
        if self._layer.activation:
            b.loop(len(self._layer.bias), activate)

    def _one_by_one(self, live: str) -> None:
        b = self._body
        table, sums = self._table("rows", self._rows), b.allocate(self._blocks)

        def weights(i: int | str) -> list[str]:
            row = b.item(table, i, f"[{self._blocks} x {REAL}]")
            return [b.load(b.item(row, k)) for k in range(self._blocks)]

        def alone(lane: str, bit: str) -> None:
            def add(i: str, *totals: str) -> list[str]:
                place = b.item(b.item("%inputs", i), lane, "double")

                def with_input() -> list[str]:
                    x = self._repeated(place)
                    return [b.call("multiply_add", x, w, total) for w, total in zip(weights(i), totals, strict=True)]

                # After a ReLU, about half are zero.
                return b.when(b.emit(f"fcmp une double {b.load(place, 'double')}, 0.0"), with_input, totals)

            def activate(number: str) -> None:
                block = b.item(sums, number)
                b.store(self._activated(b.load(block)), block)

            def spread(number: str) -> None:
                block, outputs = b.item(sums, number), b.item("%outputs", number, f"[{LANES} x {REAL}]")
                for k in range(LANES):
                    output, value = b.item(outputs, k), self._repeated(b.item(block, k, "double"))
                    # A narrow store would stall the wide load that follows.
                    b.store(b.choose(own, value, b.choose(done, b.load(output), real(math.nan))), output)

            earlier = b.emit(f"and i64 {live}, {b.emit(f'sub i64 {bit}, 1')}")
            own, done = b.mask(bit), b.mask(earlier)
            for k, total in enumerate(b.loop(self._inputs, add, weights(self._inputs))):
                b.store(total, b.item(sums, k))
            b.loop(self._blocks, activate)
            b.loop(self._blocks, spread)

        def visit(lane: str) -> None:
            bit = b.emit(f"and i64 {live}, {b.emit(f'shl i64 1, {lane}')}")
            b.when(b.emit(f"icmp ne i64 {bit}, 0"), lambda: alone(lane, bit))

        b.loop(LANES, visit)

"""The compiled evaluator of a graph. A row's result does not depend on the rows beside it."""

from collections.abc import Mapping, Sequence
from typing import Annotated

import numpy as np

from pycosim.networks.operations import OPERATIONS, UNARY
from pycosim.numerics.jit import Matrix, Struct, Vector, inlined, kernel, routine
from pycosim.numerics.jit.lanes import WIDTH, Lanes
from pycosim.numerics.jit.tiles import row_at, tile_of

_TANH, _SIGMOID, _RELU, _EXP, _LOG, _ABS, _SQRT, _SIGN = range(len(UNARY))
_ADD, _SUB, _MUL, _DIV, _MIN, _MAX, _LINEAR, _TAKE, _JOIN, _CONSTANT = range(len(UNARY), len(OPERATIONS) + 1)
# A tile of samples goes through the network together. Values lie one after another in the scratch memory, where each
# of their columns is a row with a lane for every sample. `a` and `b` are the arguments' first rows, or places in
# `numbers`.
_INSTRUCTION = np.dtype([(name, np.int64) for name in ("operation", "result", "width", "a", "a_width", "b")])


class Program(Struct):
    code: Annotated[np.ndarray, _INSTRUCTION, 1]
    numbers: Vector
    inputs: int  # They come first in the scratch memory, and the outputs last.
    outputs: int
    size: int  # Rows of scratch memory.

    @staticmethod
    def of(nodes: Sequence[Sequence[str]], weights: Mapping[str, np.ndarray], widths: Mapping[str, int]) -> "Program":
        builder = _Builder(weights, widths)
        for node in nodes:
            builder.add(*node)
        code, numbers = np.array(builder.code, _INSTRUCTION), np.concatenate([np.zeros(0), *builder.numbers])
        program = Program(code, numbers, widths["input"], widths[nodes[-1][0]], builder.size)
        vars(program)["_layers"] = builder.layers
        return program

    def reload_layers(self, weights: Mapping[str, np.ndarray]) -> None:
        for names, start in vars(self)["_layers"].items():
            table = _in_blocks(*(weights[name] for name in names))
            self.numbers[start : start + len(table)] = table

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        outputs = np.empty((len(inputs), self.outputs))
        _apply(self.address, np.array(inputs, float, order="C"), outputs, self.scratch())
        return outputs

    def scratch(self) -> Vector:
        """With room to align it, and for the padding of a last linear layer."""
        return np.empty((self.size + WIDTH + 1) * WIDTH)


class _Builder:
    def __init__(self, weights: Mapping[str, np.ndarray], widths: Mapping[str, int]) -> None:
        self.widths, self._weights, inputs = widths, weights, widths["input"]
        self.code: list[tuple[int, ...]] = []
        self.numbers: list[np.ndarray] = []
        self.layers: dict[tuple[str, ...], int] = {}  # Where each matrix lies with its bias, however often it is used.
        self.size, self._stored, self._places = inputs, 0, {("input", inputs): 0}

    def add(self, result: str, operation: str, *arguments: str) -> None:
        width, code = self.widths[result], OPERATIONS.index(operation)
        if code == _JOIN:
            sizes = [self.widths[name] for name in arguments]
            parts = list(zip(map(self._place, arguments, sizes), sizes, np.cumsum([0, *sizes]), strict=False))
        elif code in (_LINEAR, _TAKE):
            given, names = self.widths[arguments[0]], arguments[1:]
            if code == _LINEAR and names not in self.layers:
                self.layers[names] = self._store(_in_blocks(*(self._weights[name] for name in names)))
            table = self.layers[names] if code == _LINEAR else self._store(self._weights[names[0]])
            parts = [(self._place(arguments[0], given), given, table)]
        else:
            parts = [(self._place(arguments[0], width), width, self._place(arguments[-1], width))]
        self._emit(result, width, code, parts)

    def _place(self, name: str, width: int) -> int:
        """Where a value lies at this width. Weights and repeated values are written out, so that loops stay flat."""
        if (name, width) not in self._places:
            if name in self._weights:
                self._emit(name, width, _CONSTANT, [(0, 0, self._store(np.resize(self._weights[name], width)))])
            else:
                self._emit(name, width, _TAKE, [(self._places[name, 1], 1, self._store(np.zeros(width)))])
        return self._places[name, width]

    def _emit(self, name: str, width: int, code: int, parts: list) -> None:
        self.code += [(code, self.size, width, *part) for part in parts]
        self._places[name, width] = self.size
        self.size += width

    def _store(self, array: np.ndarray) -> int:
        self.numbers.append(array)
        self._stored += len(array)
        return self._stored - len(array)


def _in_blocks(matrix: np.ndarray, bias: np.ndarray | float = 0.0) -> np.ndarray:
    """In the order in which `_linear` reads them, padded with zeros to whole blocks."""
    outputs, inputs = matrix.shape
    table = np.zeros((-(-outputs // WIDTH) * WIDTH, 1 + inputs))
    table[:outputs, 0], table[:outputs, 1:] = bias, matrix
    return table.reshape(-1, WIDTH, 1 + inputs).swapaxes(1, 2).ravel()


_program = Program.at


@kernel
def _apply(address: int, inputs: Matrix, outputs: Matrix, memory: Vector) -> None:
    program, lanes = _program(address), lanes_for(len(inputs))
    scratch = memory[prepare(program, memory) :]
    results = scratch[(program.size - program.outputs) * lanes :]
    for first in range(0, len(inputs), lanes):
        count = min(lanes, len(inputs) - first)
        for k in range(count):
            for j in range(program.inputs):
                scratch[np.uint64(j * lanes + k)] = inputs[first + k, j]
        run(program, scratch, lanes)
        for k in range(count):
            for j in range(program.outputs):
                outputs[first + k, j] = results[np.uint64(j * lanes + k)]


@inlined
def lanes_for(samples: int) -> int:
    """A lone sample goes faster with no empty lanes beside it."""
    return WIDTH if samples > 1 else 1


@inlined
def prepare(program: Program, memory: Vector) -> int:
    """Where the scratch memory starts, so that its rows lie on cache lines. Unused lanes get zeros as inputs."""
    start = int(-np.int64(memory.ctypes.data) // 8 % WIDTH)
    for k in range(program.inputs * WIDTH):
        memory[np.uint64(start + k)] = 0
    return start


@routine
def run(program: Program, scratch: Vector, lanes: int) -> None:
    """Turn the inputs in the first rows of the scratch memory into outputs in its last."""
    for step in program.code:
        operation, width, given, numbers = step.operation, step.width, step.a_width, program.numbers[step.b :]
        out, a = scratch[step.result * lanes : (step.result + width) * lanes], scratch[step.a * lanes :]
        if operation < _ADD:
            _unary(operation, a, out)
        elif operation < _LINEAR:
            _binary(operation, a, scratch[step.b * lanes :], out)
        elif operation == _LINEAR:
            # The padding of the last block lands on values that are yet to be computed.
            for j in range(0, width, WIDTH):
                if lanes == 1:
                    _linear_alone(numbers[j * (1 + given) :], a, given, out[j:])
                else:
                    _linear(numbers[j * (1 + given) :], a, given, out[j * WIDTH :])
        elif operation == _JOIN:
            for j in range(given):
                _copy(a, j, out, step.b + j, lanes)
        elif operation == _TAKE:
            for j in range(width):
                _copy(a, int(numbers[j]), out, j, lanes)
        elif lanes == 1:
            for j in range(width):
                out[j] = numbers[j]
        else:
            for j in range(width):
                _put(out, j, numbers[j])


@inlined
def _row(rows: Vector, j: int) -> Lanes:
    return row_at(np.int64(rows.ctypes.data) + 8 * WIDTH * j)[tile_of(0)]


@inlined
def _put(rows: Vector, j: int, value: Lanes) -> None:
    row_at(np.int64(rows.ctypes.data) + 8 * WIDTH * j)[tile_of(0)] = value


@inlined
def _copy(source: Vector, row: int, target: Vector, to: int, lanes: int) -> None:
    if lanes == 1:
        target[to] = source[row]
    else:
        _put(target, to, _row(source, row))


@inlined
def _linear_alone(w: Vector, x: Vector, inputs: int, out: Vector) -> None:
    """The lanes hold a block of outputs. Each sum is formed as in `_linear`, so it is the same to the last bit."""
    total = _row(w, 0)
    for i in range(inputs):
        total += x[i] * _row(w, 1 + i)
    _put(out, 0, total)


@inlined
def _linear(w: Vector, x: Vector, inputs: int, out: Vector) -> None:
    """A block of outputs, whose sums stay in registers."""
    for j in range(WIDTH):
        _put(out, j, w[j])
    a, b, c, d = _row(out, 0), _row(out, 1), _row(out, 2), _row(out, 3)
    e, f, g, h = _row(out, 4), _row(out, 5), _row(out, 6), _row(out, 7)
    for i in range(inputs):
        v, w = _row(x, i), w[WIDTH:]
        a, b, c, d = a + v * w[0], b + v * w[1], c + v * w[2], d + v * w[3]
        e, f, g, h = e + v * w[4], f + v * w[5], g + v * w[6], h + v * w[7]
    for j, total in enumerate((a, b, c, d, e, f, g, h)):
        _put(out, j, total)


@inlined
def _tanh(x: float) -> float:
    """From a series for exp(x / 128) - 1, squared up. Unlike the C library's, it runs on several values at once."""
    r = (-20.0 if x < -20 else 20.0 if x > 20 else x) / 128
    e = 1 / 720 + r * (1 / 5040 + r * (1 / 40320))
    e = r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * e)))))
    for _ in range(8):
        e *= e + 2
    return e / (e + 2)


@inlined
def _unary(operation: int, a: Vector, out: Vector) -> None:
    if operation == _TANH:
        for k in range(len(out)):
            out[k] = _tanh(a[k])
    elif operation == _SIGMOID:
        for k in range(len(out)):
            out[k] = 0.5 + 0.5 * _tanh(0.5 * a[k])
    elif operation == _RELU:
        for k in range(len(out)):
            out[k] = 0.0 if a[k] < 0 else a[k]
    elif operation == _EXP:
        for k in range(len(out)):
            out[k] = np.exp(a[k])
    elif operation == _LOG:
        for k in range(len(out)):
            out[k] = np.log(a[k])
    elif operation == _ABS:
        for k in range(len(out)):
            out[k] = abs(a[k])
    elif operation == _SQRT:
        for k in range(len(out)):
            out[k] = np.sqrt(a[k])
    else:
        for k in range(len(out)):
            out[k] = np.sign(a[k])


@inlined
def _binary(operation: int, a: Vector, b: Vector, out: Vector) -> None:
    if operation == _ADD:
        for k in range(len(out)):
            out[k] = a[k] + b[k]
    elif operation == _SUB:
        for k in range(len(out)):
            out[k] = a[k] - b[k]
    elif operation == _MUL:
        for k in range(len(out)):
            out[k] = a[k] * b[k]
    elif operation == _DIV:
        for k in range(len(out)):
            out[k] = a[k] / b[k]
    elif operation == _MIN:
        for k in range(len(out)):
            out[k] = b[k] if (b[k] < a[k]) | (b[k] != b[k]) else a[k]
    else:
        for k in range(len(out)):
            out[k] = b[k] if (b[k] > a[k]) | (b[k] != b[k]) else a[k]

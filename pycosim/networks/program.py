"""The compiled evaluator of a graph. A row's result does not depend on the rows beside it."""

from collections.abc import Mapping, Sequence
from typing import Annotated

import numpy as np

from pycosim.networks.operations import OPERATIONS, UNARY
from pycosim.numerics.jit import Matrix, Struct, Vector, dot, inlined, kernel, routine

#: Rows that go through the network together.
CHUNK = 16

_TANH, _SIGMOID, _RELU, _EXP, _LOG, _ABS, _SQRT, _SIGN = range(len(UNARY))
_ADD, _SUB, _MUL, _DIV, _MIN, _MAX, _LINEAR, _TAKE, _JOIN, _CONSTANT = range(len(UNARY), len(OPERATIONS) + 1)
# Values lie one after another in the scratch memory, each with a row for every sample. `a` and `b` are where the
# arguments start, in a sample's share of that memory, or else in `numbers`.
_INSTRUCTION = np.dtype([(name, np.int64) for name in ("operation", "result", "width", "a", "a_width", "b")])


class Program(Struct):
    code: Annotated[np.ndarray, _INSTRUCTION, 1]
    numbers: Vector
    inputs: int  # They come first in the scratch memory, and the outputs last.
    outputs: int
    size: int  # Scratch memory for one sample.

    @staticmethod
    def of(nodes: Sequence[Sequence[str]], weights: Mapping[str, np.ndarray], widths: Mapping[str, int]) -> "Program":
        builder = _Builder(weights, widths)
        for node in nodes:
            builder.add(*node)
        code, numbers = np.array(builder.code, _INSTRUCTION), np.concatenate([np.zeros(0), *builder.numbers])
        return Program(code, numbers, widths["input"], widths[nodes[-1][0]], builder.size)

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        outputs = np.empty((len(inputs), self.outputs))
        scratch = np.empty(self.size * min(CHUNK, len(inputs)))
        _apply(self.address, np.array(inputs, float, order="C"), outputs, scratch)
        return outputs


class _Builder:
    def __init__(self, weights: Mapping[str, np.ndarray], widths: Mapping[str, int]) -> None:
        self.widths, self._weights, inputs = widths, weights, widths["input"]
        self.code: list[tuple[int, ...]] = []
        self.numbers: list[np.ndarray] = []
        self.size, self._stored, self._places = inputs, 0, {("input", inputs): 0}

    def add(self, result: str, operation: str, *arguments: str) -> None:
        width, code = self.widths[result], OPERATIONS.index(operation)
        if code == _JOIN:
            sizes = [self.widths[name] for name in arguments]
            parts = list(zip(map(self._place, arguments, sizes), sizes, np.cumsum([0, *sizes]), strict=False))
        elif code in (_LINEAR, _TAKE):
            given, table = self.widths[arguments[0]], self._weights[arguments[1]]
            if code == _LINEAR:
                bias = self._weights[arguments[2]] if arguments[2:] else np.zeros(width)
                table = np.concatenate([bias, np.ravel(table.T if width >= given else table)])
            parts = [(self._place(arguments[0], given), given, self._store(table))]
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


_program = Program.at


@kernel
def _apply(address: int, inputs: Matrix, outputs: Matrix, scratch: Vector) -> None:
    program = _program(address)
    for first in range(0, len(inputs), CHUNK):
        count = min(CHUNK, len(inputs) - first)
        for k in range(count):
            for j in range(program.inputs):
                scratch[k * program.inputs + j] = inputs[first + k, j]
        run(program, scratch, count)
        results = scratch[(program.size - program.outputs) * count :]
        for k in range(count):
            for j in range(program.outputs):
                outputs[first + k, j] = results[k * program.outputs + j]


@routine
def run(program: Program, scratch: Vector, count: int) -> None:
    """Turn the rows of inputs at the start of the scratch memory into rows of outputs at its end."""
    for step in program.code:
        operation, width, given = step.operation, step.width, step.a_width
        out, a = scratch[step.result * count : (step.result + width) * count], scratch[step.a * count :]
        if operation < _ADD:
            _unary(operation, a, out)
        elif operation < _LINEAR:
            _binary(operation, a, scratch[step.b * count :], out)
        elif operation == _LINEAR:
            for k in range(count):
                _linear(program.numbers[step.b :], a[k * given : (k + 1) * given], out[k * width : (k + 1) * width])
        elif operation == _JOIN:
            for j in range(given):
                _copy_column(a[j:], given, out[step.b + j :], width, count)
        elif operation == _TAKE:
            for j in range(width):
                _copy_column(a[int(program.numbers[step.b + j]) :], given, out[j:], width, count)
        else:
            for j in range(width):
                _copy_column(program.numbers[step.b + j :], 0, out[j:], width, count)


@inlined
def _copy_column(source: Vector, source_width: int, target: Vector, target_width: int, count: int) -> None:
    for k in range(count):
        target[np.uint64(k * target_width)] = source[np.uint64(k * source_width)]


@inlined
def _linear(numbers: Vector, x: Vector, out: Vector) -> None:
    """The inner loop runs along the longer side. The weights are stored to suit."""
    inputs, outputs = len(x), len(out)
    if outputs >= inputs:
        for j in range(outputs):
            out[j] = numbers[j]
        for i in range(inputs):
            # After a ReLU, about half are zero.
            if x[i] != 0:
                value, row = x[i], numbers[(i + 1) * outputs :]
                for j in range(outputs):
                    out[j] += value * row[j]
    else:
        for j in range(outputs):
            out[j] = numbers[j] + dot(x, numbers[outputs + j * inputs :])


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

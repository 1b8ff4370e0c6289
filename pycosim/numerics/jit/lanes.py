"""Numbers that hold a value for each lane of a tile, so that one vector instruction serves them all.

Kernels use `Lanes` as they would a float. A comparison gives a `Mask`, which is true if it holds in any lane, and
`where` chooses lane by lane. No lane's result depends on another's.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, lower_cast, models, register_model

from pycosim.numerics.jit.native import WORD

WIDTH = 8
Lanes: TypeAlias = Any
Mask: TypeAlias = Any

DOUBLES, _WORDS, _FLAGS = (ir.VectorType(kind, WIDTH) for kind in (ir.DoubleType(), WORD, ir.IntType(1)))
_INDEX, _ONE = ir.IntType(32), 0x3FF0000000000000


class _VectorType(types.Type):
    def __init__(self, name: str, scalar: type) -> None:
        self.scalar = scalar
        super().__init__(name)

    def unify(self, _: Any, other: Any) -> Any:
        return self if isinstance(other, self.scalar) else None


LANES, MASK = _VectorType("Lanes", types.Number), _VectorType("Mask", types.Boolean)


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        super().__init__(manager, kind, DOUBLES if kind == LANES else _FLAGS)


def _indices(*values: int) -> Any:
    return ir.Constant(ir.VectorType(_INDEX, len(values)), list(values))


def _filled(kind: Any, value: float) -> Any:
    return ir.Constant(kind, [value] * WIDTH)


@lower_cast(types.Number, _VectorType)
@lower_cast(types.Boolean, _VectorType)
def _broadcast(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    value = context.cast(builder, value, source, types.float64 if target == LANES else types.boolean)
    first = builder.insert_element(context.get_value_type(target)(None), value, _INDEX(0))
    return builder.shuffle_vector(first, first, _indices(*[0] * WIDTH))


@lower_cast(_VectorType, _VectorType)
def _as_numbers(context: Any, builder: Any, source: Any, target: Any, mask: Any) -> Any:
    return builder.select(mask, _filled(DOUBLES, 1), _filled(DOUBLES, 0))


def overload_as(functions: tuple[Any, ...], sign: Callable[..., Any]) -> None:
    """Give functions the signature that `sign` finds for the types of their arguments, if it finds one."""
    for function in functions:
        fields = {"key": function, "generic": lambda _, arguments, keywords: sign(*arguments)}
        infer_global(function)(type("Template", (AbstractTemplate,), fields))


def _define(functions: tuple[Any, ...], result: Any, operand: Any, emit: Callable[..., Any]) -> None:
    count = emit.__code__.co_argcount - 1

    def sign(*arguments: Any) -> Any:
        fits = all(isinstance(kind, _VectorType | operand.scalar) for kind in arguments)
        return result(*[operand] * count) if fits and operand in arguments and len(arguments) == count else None

    overload_as(functions, sign)
    for function in functions:
        lower_builtin(function, *[operand] * count)(lambda _, builder, __, values: emit(builder, *values))


def _llvm(builder: Any, name: str, value: Any) -> Any:
    prototype = ir.FunctionType(DOUBLES, [DOUBLES])
    return builder.call(cgutils.get_or_insert_function(builder.module, prototype, f"llvm.{name}.v{WIDTH}f64"), [value])


def _bits(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(WIDTH)), WORD)


_FUSED = ("contract",)
_define((operator.add, operator.iadd), LANES, LANES, lambda b, x, y: b.fadd(x, y, flags=_FUSED))
_define((operator.sub, operator.isub), LANES, LANES, lambda b, x, y: b.fsub(x, y, flags=_FUSED))
_define((operator.mul, operator.imul), LANES, LANES, lambda b, x, y: b.fmul(x, y, flags=_FUSED))
_define((operator.truediv,), LANES, LANES, lambda b, x, y: b.fdiv(x, y))
_define((operator.neg,), LANES, LANES, lambda b, x: b.fneg(x))
_define((abs,), LANES, LANES, lambda b, x: _llvm(b, "fabs", x))
# As in Python, the first argument is kept unless the second compares as better.
_define((min,), LANES, LANES, lambda b, x, y: b.select(b.fcmp_ordered("<", y, x), y, x))
_define((max,), LANES, LANES, lambda b, x, y: b.select(b.fcmp_ordered(">", y, x), y, x))
_define((operator.lt,), MASK, LANES, lambda b, x, y: b.fcmp_ordered("<", x, y))
_define((operator.le,), MASK, LANES, lambda b, x, y: b.fcmp_ordered("<=", x, y))
_define((operator.gt,), MASK, LANES, lambda b, x, y: b.fcmp_ordered(">", x, y))
_define((operator.ge,), MASK, LANES, lambda b, x, y: b.fcmp_ordered(">=", x, y))
_define((operator.eq,), MASK, LANES, lambda b, x, y: b.fcmp_ordered("==", x, y))
_define((operator.ne,), MASK, LANES, lambda b, x, y: b.fcmp_unordered("!=", x, y))
_define((operator.and_, operator.iand), MASK, MASK, lambda b, x, y: b.and_(x, y))
_define((operator.or_, operator.ior), MASK, MASK, lambda b, x, y: b.or_(x, y))
_define((operator.xor,), MASK, MASK, lambda b, x, y: b.xor(x, y))
_define((operator.invert,), MASK, MASK, lambda b, x: b.xor(x, _filled(_FLAGS, 1)))
_define((bool,), types.boolean, MASK, lambda b, x: b.icmp_unsigned("!=", _bits(b, x), WORD(0)))
_define((operator.not_,), types.boolean, MASK, lambda b, x: b.icmp_unsigned("==", _bits(b, x), WORD(0)))


def _unary(name: str) -> Any:
    def function(_: Any, value: Any) -> Any:
        return LANES(LANES), lambda _, builder, __, values: _llvm(builder, name, values[0])

    return intrinsic(function)


floor, ceil, sqrt = map(_unary, ("floor", "ceil", "sqrt"))


@intrinsic
def where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    return LANES(MASK, LANES, LANES), lambda _, builder, __, values: builder.select(*values)


@intrinsic
def rough_power(_: Any, base: Any, exponent: Any) -> Any:
    """To within 10%, for exponents between -0.5 and 0.5: the bits of a double are nearly its logarithm."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        one = _filled(_WORDS, _ONE)
        logarithm = builder.sitofp(builder.sub(builder.bitcast(values[0], _WORDS), one), DOUBLES)
        return builder.bitcast(builder.add(builder.fptosi(builder.fmul(logarithm, values[1]), _WORDS), one), DOUBLES)

    return LANES(LANES, LANES), generate


@intrinsic
def gather_four(_: Any, addresses: Any) -> Any:
    """The four single-precision numbers that start at each lane's own address."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        places, four = builder.fptosi(values[0], _WORDS), ir.VectorType(ir.FloatType(), 4)
        parts = [builder.inttoptr(builder.extract_element(places, _INDEX(k)), four.as_pointer()) for k in range(WIDTH)]
        parts = [builder.load(part, align=4) for part in parts]
        while len(parts) > 1:
            joined = _indices(*range(2 * parts[0].type.count))
            parts = [builder.shuffle_vector(a, b, joined) for a, b in zip(parts[::2], parts[1::2], strict=True)]
        rows = [builder.shuffle_vector(parts[0], parts[0], _indices(*range(k, 4 * WIDTH, 4))) for k in range(4)]
        return context.make_tuple(builder, signature.return_type, [builder.fpext(row, DOUBLES) for row in rows])

    return types.UniTuple(LANES, 4)(LANES), generate


@intrinsic
def first_true(_: Any, mask: Any) -> Any:
    """The place in its tile of the first lane of a mask."""
    return types.int64(MASK), lambda _, builder, __, values: builder.cttz(_bits(builder, values[0]), ir.IntType(1)(0))

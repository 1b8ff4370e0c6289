"""C functions, raw memory and atomic operations, for kernels."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

WORD = ir.IntType(64)
#: The whole seconds of the wall clock, given a zero.
seconds = types.ExternalFunction("time", types.int64(types.int64))


@intrinsic
def call(_: Any, address: Any, arguments: Any) -> Any:
    """Call the C function at an address, which returns an int. Arrays go as pointers to their data."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        passed = []
        for index, kind in enumerate(arguments):
            value = builder.extract_value(values[1], index)
            is_array = isinstance(kind, types.Array)
            passed.append(context.make_array(kind)(context, builder, value).data if is_array else value)
        prototype = ir.FunctionType(ir.IntType(32), [value.type for value in passed])
        return builder.call(builder.inttoptr(values[0], prototype.as_pointer()), passed)

    return types.int32(types.int64, arguments), generate


@intrinsic
def pointer(_: Any, address: Any, element: Any) -> Any:
    """View an address as a C array of a NumPy scalar type."""
    kind = types.CPointer(element.instance_type)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(kind))

    return kind(types.int64, element), generate


@intrinsic
def load_atomic(_: Any, array: Any, index: Any) -> Any:
    """Read an int64 element, and with it all that its writer wrote before."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        return builder.load_atomic(builder.gep(data, [values[1]]), "acquire", 8)

    return types.int64(array, types.int64), generate


@intrinsic
def swap_atomic(_: Any, array: Any, index: Any, expected: Any, new: Any) -> Any:
    """Replace an int64 element if it has the expected value, and say whether it had."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        return builder.extract_value(builder.cmpxchg(builder.gep(data, [values[1]]), *values[2:], "seq_cst"), 1)

    return types.boolean(array, types.int64, types.int64, types.int64), generate

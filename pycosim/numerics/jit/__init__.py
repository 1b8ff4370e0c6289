"""How kernels are compiled, and how they reach their data and C functions.

A kernel takes the address of a `Struct` instead of its arrays, because Numba spends longer unpacking thirty arrays
than a solver spends on a step.
"""

import contextlib
import dataclasses
import functools
import hashlib
import inspect
import logging
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar, dataclass_transform, get_args

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model

from pycosim.storage.cache import cache_folder

F = TypeVar("F", bound=Callable[..., Any])

Vector = Annotated[np.ndarray, np.float64, 1]
Matrix = Annotated[np.ndarray, np.float64, 2]
Stack = Annotated[np.ndarray, np.float64, 3]
Indices = Annotated[np.ndarray, np.int64, 1]

# Kernels allocate nothing, so they do without reference counts, which are atomic and would dominate.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_WORD = ir.IntType(64)


def routine(function: F) -> F:
    """Compile a function that only kernels call."""
    return _once(numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inlined(function: F) -> F:
    """Compile a small routine into each of its callers."""
    return _once(numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))


def _once(dispatcher: Any) -> Any:
    """Numba would compile a routine again for each constant that it is called with."""
    resolve = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, keywords: resolve(tuple(map(types.unliteral, args)), keywords)
    return dispatcher


def kernel(function: F) -> F:
    """Compile a function that Python calls, and keep the machine code in the user's cache."""
    with _cache_of(function):
        return numba.njit(cache=True, **_OPTIONS)(function)


def c_function(function: Callable[..., int]) -> Callable[[], int]:
    """Compile a function of integers that kernels reach through `call`. The result gives its address."""

    @functools.cache
    def compiled() -> Any:
        signature = types.int32(*[types.int64] * len(inspect.signature(function).parameters))
        with _cache_of(function):
            return numba.cfunc(signature, cache=True, error_model="numpy", _nrt=False)(function)

    return lambda: compiled().address


@contextlib.contextmanager
def _cache_of(function: Callable[..., Any]) -> Iterator[None]:
    previous = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = _cache_for(function.__module__)
    try:
        yield
    finally:
        numba.config.CACHE_DIR = previous


@functools.cache
def _cache_for(module: str) -> str:
    """Numba would miss an edit to a callee or a constant in another file, so the key covers all that are imported."""
    sources: dict[str, bytes] = {}
    waiting = [module, __name__]
    while waiting:
        if (name := waiting.pop()) not in sources and name in sys.modules:
            sources[name] = Path(inspect.getfile(sys.modules[name])).read_bytes()
            for package, names in re.findall(r"(?m)^from (pycosim[\w.]*) import ([\w, ]*)", sources[name].decode()):
                waiting += [package, *(f"{package}.{member}" for member in names.split(", "))]
    digest = hashlib.sha256(b"".join(sources[name] for name in sorted(sources)))
    folder = cache_folder("kernels") / digest.hexdigest()[:16]
    if not folder.exists():
        logging.getLogger(__name__).info("Compiling %s. This happens once.", module)
    return str(folder)


@numba.njit(fastmath={"reassoc", "contract"}, no_cpython_wrapper=True, **_OPTIONS)
def dot(a: np.ndarray, b: np.ndarray) -> float:
    """Over the length of `a`, summed in whatever order is fastest."""
    total = 0.0
    for k in range(len(a)):
        total += a[k] * b[k]
    return total


@dataclass_transform(frozen_default=True)
class Struct:
    """A frozen dataclass of arrays and numbers, laid out in memory so that kernels can read it by attribute.

    Annotate an array as `Annotated[np.ndarray, dtype, dimensions]`. Its elements may change; nothing else may.
    """

    address: ClassVar[int]
    at: ClassVar[Callable[[int], Any]]

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(frozen=True, eq=False)(cls)
        layout, offset = {}, 0
        for name, annotation in cls.__annotations__.items():
            kind = _numba_type(annotation)
            layout[name] = (offset, kind)
            offset += 5 + 2 * kind.ndim if isinstance(kind, types.Array) else 1
        cls.at = _opener(_StructType(cls.__name__, layout))

    def __post_init__(self) -> None:
        words: list[int] = []
        for name, annotation in type(self).__annotations__.items():
            value = getattr(self, name)
            if annotation in (int, float):
                words.append(np.array(value, np.int64 if annotation is int else np.float64).view(np.int64).item())
            else:
                assert (value.dtype, value.ndim) == get_args(annotation)[1:] and value.flags.c_contiguous, name
                words += [0, 0, value.size, value.itemsize, value.ctypes.data, *value.shape, *value.strides]
        memory = np.array(words, np.int64)
        vars(self).update(_memory=memory, address=memory.ctypes.data)

    def __reduce__(self) -> Any:
        raise TypeError("A running simulation cannot be copied or pickled. Make another from the same settings.")


def _numba_type(annotation: Any) -> Any:
    if annotation in (int, float):
        return types.int64 if annotation is int else types.float64
    _, dtype, dimensions = get_args(annotation)
    return types.Array(numba.from_dtype(np.dtype(dtype)), dimensions, "C")


class _StructType(types.Type):
    def __init__(self, name: str, layout: dict[str, tuple[int, Any]]) -> None:
        self.layout = layout
        super().__init__(name=name)


@register_model(_StructType)
class _StructModel(models.PrimitiveModel):
    def __init__(self, manager: Any, struct: _StructType) -> None:
        super().__init__(manager, struct, _WORD.as_pointer())


@infer_getattr
class _StructAttribute(AttributeTemplate):
    key = _StructType

    def generic_resolve(self, struct: _StructType, name: str) -> Any:
        return struct.layout[name][1]


@lower_getattr_generic(_StructType)
def _load_field(context: Any, builder: Any, struct: _StructType, pointer: Any, name: str) -> Any:
    offset, kind = struct.layout[name]
    field = builder.bitcast(builder.gep(pointer, [_WORD(offset)]), context.get_value_type(kind).as_pointer())
    value = builder.load(field)
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def _opener(struct: _StructType) -> Any:
    def at(_: Any, address: Any) -> Any:
        return struct(types.int64), lambda _, builder, __, args: builder.inttoptr(args[0], _WORD.as_pointer())

    return intrinsic(at)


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
def vector(_: Any, address: Any, length: Any) -> Any:
    """View an address as a `Vector`."""
    kind = types.float64[::1]

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        array = context.make_array(kind)(context, builder)
        data = builder.inttoptr(values[0], array.data.type)
        context.populate_array(array, data=data, shape=[values[1]], strides=[_WORD(8)], itemsize=8, meminfo=None)
        return array._getvalue()

    return kind(types.int64, types.int64), generate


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

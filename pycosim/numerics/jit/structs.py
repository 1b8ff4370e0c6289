"""How kernels reach their data.

A kernel takes the address of a `Struct` instead of its arrays, because Numba spends longer unpacking thirty arrays
than a solver spends on a step.
"""

import dataclasses
import functools
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, dataclass_transform, get_args

import numba
import numpy as np
from numba import types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model

from pycosim.numerics.jit.native import WORD
from pycosim.numerics.jit.tiles import RowsType

Vector = Annotated[np.ndarray, np.float64, 1]
Indices = Annotated[np.ndarray, np.int64, 1]
Matrix = Annotated[np.ndarray, np.float64, 2, "strided"]
Stack = Annotated[np.ndarray, np.float64, 3, "strided"]
# The last axis of these runs over the lanes. Kernels index it with a lane for one number, or with a `Tile` for all its.
Row = Annotated[np.ndarray, np.float64, 1, "lanes"]
Rows = Annotated[np.ndarray, np.float64, 2, "lanes"]
Pages = Annotated[np.ndarray, np.float64, 3, "lanes"]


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
            offset += 1 if annotation in (int, float) else len(_words(np.zeros((0,) * kind.ndim), kind))
        cls.at = _opener(_StructType(cls.__name__, layout))

    def __post_init__(self) -> None:
        words: list[int] = []
        for name, annotation in type(self).__annotations__.items():
            value = getattr(self, name)
            if annotation in (int, float):
                words.append(np.array(value, np.int64 if annotation is int else np.float64).view(np.int64).item())
            else:
                assert (value.dtype, value.ndim) == get_args(annotation)[1:3], name
                words += _words(value, _numba_type(annotation))
        memory = np.array(words, np.int64)
        vars(self).update(_memory=memory, address=memory.ctypes.data)

    def __reduce__(self) -> Any:
        raise TypeError("A running simulation cannot be copied or pickled. Make another from the same settings.")


@functools.cache
def _numba_type(annotation: Any) -> Any:
    if annotation in (int, float):
        return types.int64 if annotation is int else types.float64
    _, dtype, dimensions, *form = get_args(annotation)
    if form == ["lanes"]:
        return RowsType(dimensions)
    return types.Array(numba.from_dtype(np.dtype(dtype)), dimensions, "A" if form else "C")


def _words(array: np.ndarray, kind: Any) -> list[int]:
    """An array as compiled code has it."""
    if isinstance(kind, RowsType):
        assert not array.size or array.strides[-1] == 8
        return [array.ctypes.data, len(array), *array.strides[:-1]]
    assert kind.layout == "A" or array.flags.c_contiguous
    return [0, 0, array.size, array.itemsize, array.ctypes.data, *array.shape, *array.strides]


class _StructType(types.Type):
    def __init__(self, name: str, layout: dict[str, tuple[int, Any]]) -> None:
        self.layout = layout
        super().__init__(name=name)


@register_model(_StructType)
class _StructModel(models.PrimitiveModel):
    def __init__(self, manager: Any, struct: _StructType) -> None:
        super().__init__(manager, struct, WORD.as_pointer())


@infer_getattr
class _StructAttribute(AttributeTemplate):
    key = _StructType

    def generic_resolve(self, struct: _StructType, name: str) -> Any:
        return struct.layout[name][1]


@lower_getattr_generic(_StructType)
def _load_field(context: Any, builder: Any, struct: _StructType, pointer: Any, name: str) -> Any:
    offset, kind = struct.layout[name]
    field = builder.bitcast(builder.gep(pointer, [WORD(offset)]), context.get_value_type(kind).as_pointer())
    value = builder.load(field)
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def _opener(struct: _StructType) -> Any:
    def at(_: Any, address: Any) -> Any:
        return struct(types.int64), lambda _, builder, __, args: builder.inttoptr(args[0], WORD.as_pointer())

    return intrinsic(at)

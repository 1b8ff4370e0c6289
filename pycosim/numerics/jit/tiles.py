"""Arrays whose last axis runs over lanes, and the tiles in which kernels go through them.

`for t in group(first, last)` gives each `Tile` between two lanes, and `rows[j, t]` its `Lanes`. `rows[j, i]` is the
number of lane i alone. Storing a `Mask` stores ones and zeros.
"""

import operator
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_builtin, lower_getattr_generic, models, register_model

from pycosim.numerics.jit.lanes import DOUBLES, LANES, WIDTH, overload_as
from pycosim.numerics.jit.native import WORD

#: A tile has the attributes `first` and `last`, as a group of tiles has. `last` is the lane after its own.
Tile: TypeAlias = Any
Group: TypeAlias = Any


def padded(lanes: Any) -> Any:
    """The lanes of the tiles that hold this many."""
    return -(-lanes // WIDTH) * WIDTH


def allocate_rows(shapes: dict[str, tuple[int, ...]], lanes: int) -> dict[str, np.ndarray]:
    """Zeroed arrays of these shapes, each with a further axis for the padded lanes. All have the same row stride."""
    # Rows an odd number of cache lines apart do not evict one another.
    stride, counts = (padded(lanes) // WIDTH | 1) * WIDTH, [int(np.prod(shape)) for shape in shapes.values()]
    memory = np.zeros((sum(counts) + 1) * stride)
    rows = memory[-memory.ctypes.data % 64 // 8 :][: sum(counts) * stride].reshape(-1, stride)
    parts = np.split(rows, np.cumsum(counts)[:-1])
    return {
        name: part.reshape(*shapes[name], stride)[..., : padded(lanes)]
        for name, part in zip(shapes, parts, strict=True)
    }


class RowsType(types.Type):
    """In memory: the address, the length of the first axis, and the stride of each axis but the last."""

    def __init__(self, ndim: int) -> None:
        self.ndim, self.words = ndim, ndim + 1
        super().__init__(f"Rows{ndim}")


class _RangeType(types.SimpleIterableType):
    words = 2


class _CursorType(types.SimpleIteratorType):
    pass


_TILE = _RangeType("Tile", types.SimpleIteratorType("TileLanes", types.int64))
_CURSOR = _CursorType("TileCursor", _TILE)
_GROUP = _RangeType("Group", _CURSOR)


@register_model(RowsType)
@register_model(_RangeType)
class _WordsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, ir.ArrayType(WORD, kind.words))


@register_model(_CursorType)
class _CursorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, ir.ArrayType(WORD, 2).as_pointer())


@intrinsic
def group(_: Any, first: Any, last: Any) -> Any:
    return _GROUP(types.int64, types.int64), lambda _, builder, __, values: cgutils.pack_array(builder, values)


@intrinsic
def tile_of(_: Any, lane: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _tile_from(builder, builder.and_(values[0], WORD(-WIDTH)))

    return _TILE(types.int64), generate


def _tile_from(builder: Any, first: Any) -> Any:
    return cgutils.pack_array(builder, [first, builder.add(first, WORD(WIDTH))])


@infer_getattr
class _RangeAttribute(AttributeTemplate):
    key = _RangeType

    def generic_resolve(self, kind: Any, name: str) -> Any:
        return types.int64 if name in ("first", "last") else None


@lower_getattr_generic(_RangeType)
def _bound(context: Any, builder: Any, kind: Any, value: Any, name: str) -> Any:
    return builder.extract_value(value, int(name == "last"))


@lower_builtin("getiter", _GROUP)
def _start(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return cgutils.alloca_once_value(builder, values[0])


@lower_builtin("iternext", _CURSOR)
@iternext_impl(RefType.UNTRACKED)
def _next(context: Any, builder: Any, signature: Any, values: Any, result: Any) -> None:
    first, last = cgutils.unpack_tuple(builder, builder.load(values[0]))
    result.set_valid(builder.icmp_signed("<", first, last))
    result.yield_(_tile_from(builder, first))
    builder.store(cgutils.pack_array(builder, [builder.add(first, WORD(WIDTH)), last]), values[0])


def _item(rows: Any, index: Any) -> Any:
    """The type at an index. One that leaves out the lanes gives an array of fewer axes."""
    parts = tuple(index) if isinstance(index, types.BaseTuple) else (index,)
    if len(parts) < rows.ndim:
        return RowsType(rows.ndim - len(parts))
    return LANES if parts[-1] == _TILE else types.float64


def _locate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """A pointer to the item, or else the smaller array."""
    (rows, index), item = signature.args[:2], _item(*signature.args[:2])
    address, _, *strides = cgutils.unpack_tuple(builder, values[0])
    is_tuple = isinstance(index, types.BaseTuple)
    parts = zip(index, cgutils.unpack_tuple(builder, values[1]), strict=True) if is_tuple else [(index, values[1])]
    for (kind, value), stride in zip(parts, [*strides, WORD(8)], strict=False):
        place = builder.extract_value(value, 0) if kind == _TILE else context.cast(builder, value, kind, types.int64)
        address = builder.add(address, builder.mul(place, stride))
    if isinstance(item, RowsType):
        return cgutils.pack_array(builder, [address, WORD(0), *strides[rows.ndim - item.ndim :]])
    return builder.inttoptr(address, (DOUBLES if item == LANES else ir.DoubleType()).as_pointer())


def _sign_get(rows: Any, index: Any) -> Any:
    return _item(rows, index)(rows, index) if isinstance(rows, RowsType) else None


def _sign_set(rows: Any, index: Any, value: Any) -> Any:
    return types.none(rows, index, _item(rows, index)) if isinstance(rows, RowsType) else None


overload_as((operator.getitem,), _sign_get)
overload_as((operator.setitem,), _sign_set)
overload_as((len,), lambda rows: types.int64(rows) if isinstance(rows, RowsType) else None)


@lower_builtin(operator.getitem, RowsType, types.Any)
def _get(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    place = _locate(context, builder, signature, values)
    return place if isinstance(signature.return_type, RowsType) else builder.load(place, align=8)


@lower_builtin(operator.setitem, RowsType, types.Any, types.Any)
def _set(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    builder.store(values[2], _locate(context, builder, signature, values), align=8)
    return context.get_dummy_value()


@lower_builtin(len, RowsType)
def _length(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.extract_value(values[0], 1)


@intrinsic
def address(_: Any, rows: Any, lane: Any) -> Any:
    """Where a lane's number lies in the first row."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.add(builder.extract_value(values[0], 0), builder.mul(values[1], WORD(8)))

    return types.int64(rows, types.int64), generate


@intrinsic
def row_at(_: Any, address: Any) -> Any:
    """View an address as a `Row`."""
    return RowsType(1)(types.int64), lambda _, builder, __, values: cgutils.pack_array(builder, [values[0], WORD(0)])

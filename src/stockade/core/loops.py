"""Small tools that keep compiled loops fast."""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from stockade.core.compile import rule

_CACHE_LINE = 64


@rule
def span(start: Any, stop: Any) -> range:
    """An unsigned range. Numba wraps a signed index around, and that test stops a loop from being vectorised."""
    return range(np.uint64(start), np.uint64(stop))


@rule
def positions(tables: Any, start: int) -> range:
    """Where in `tables.lists` the items of the list at `start` lie. `records.Lists` lays them out."""
    return span(start + 1, start + 1 + tables.lists[start])


@rule
def signed(index: Any) -> Any:
    """Numba makes a float of arithmetic that mixes signed and unsigned 64-bit numbers."""
    return np.int64(index)


@rule
def fill(array: Any, value: Any) -> None:
    """`array[:] = value` for one axis, which is slow to compile and may allocate."""
    for index in span(0, len(array)):
        array[index] = value


@rule
def copy(source: Any, target: Any) -> None:
    """Copy all of `source` to the start of `target`."""
    for index in span(0, len(source)):
        target[index] = source[index]


@rule
def prefetch(array: Any, start: int, count: int) -> None:
    """Start loading `count` items of a contiguous array into the cache. It never faults."""
    first = np.int64(array.ctypes.data) + start * array.itemsize
    for address in range(first & -_CACHE_LINE, first + count * array.itemsize, _CACHE_LINE):
        _prefetch_line(address)


@intrinsic  # type: ignore[untyped-decorator]
def select(typing_context: Any, arrays: Any, index: Any) -> Any:
    """A named tuple of arrays with `[index]` applied to each, for example one environment's part of the state.

    A rule cannot do this: Numba cannot return a record inside a tuple, and its `inline="always"` drops stores
    through such views as dead code.
    """
    getitem = typing_context.resolve_value_type(operator.getitem)
    lookups = [typing_context.resolve_function_type(getitem, (array, index), {}) for array in arrays]
    selected = types.BaseTuple.from_types([lookup.return_type for lookup in lookups], arrays.instance_class)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        parts = []
        for position, lookup in enumerate(lookups):
            at = context.cast(builder, arguments[1], index, lookup.args[1])
            parts.append(
                context.get_function(getitem, lookup)(builder, (builder.extract_value(arguments[0], position), at))
            )
        return context.make_tuple(builder, selected, parts)

    return selected(arrays, index), emit


@intrinsic  # type: ignore[untyped-decorator]
def opaque(typing_context: Any, index: Any) -> Any:
    """The same number, hidden from the optimiser.

    Given a loop counter, LLVM would keep a running pointer into each of some forty arrays, all on the stack.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = arguments[0].type
        return builder.asm(ir.FunctionType(word, [word]), "", "=r,0", arguments, side_effect=True)

    return index(index), emit


@intrinsic  # type: ignore[untyped-decorator]
def decay(typing_context: Any, array: Any, factors: Any, least: Any) -> Any:
    """Multiply the first float32s of a contiguous array by a tuple of factors, and zero what falls to `least`.

    It is one vector operation, which Numba does not make of so short a loop.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = ir.VectorType(ir.FloatType(), len(factors))
        scale, floor = ir.Constant(lanes, None), ir.Constant(lanes, None)
        for lane in range(len(factors)):
            scale = builder.insert_element(scale, builder.extract_value(arguments[1], lane), ir.IntType(32)(lane))
            floor = builder.insert_element(floor, arguments[2], ir.IntType(32)(lane))
        start = builder.bitcast(context.make_array(array)(context, builder, arguments[0]).data, lanes.as_pointer())
        product = builder.fmul(builder.load(start, align=4, typ=lanes), scale)
        kept = builder.select(builder.fcmp_ordered(">", product, floor), product, ir.Constant(lanes, None))
        builder.store(kept, start, align=4)
        return context.get_dummy_value()

    return types.none(array, types.UniTuple(types.float32, len(factors)), types.float32), emit


@intrinsic  # type: ignore[untyped-decorator]
def copy_bytes(typing_context: Any, source: Any, target: Any, count: Any) -> Any:
    """Between two addresses, for arrays whose types a rule need not know."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start, end = (builder.inttoptr(each, cgutils.voidptr_t) for each in arguments[:2])
        cgutils.raw_memcpy(builder, end, start, arguments[2], 1)
        return context.get_dummy_value()

    return types.none(types.int64, types.int64, types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch_line(typing_context: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(function, [builder.inttoptr(arguments[0], pointer), flag(0), flag(3), flag(1)])  # read, keep, data
        return context.get_dummy_value()

    return types.none(types.int64), emit

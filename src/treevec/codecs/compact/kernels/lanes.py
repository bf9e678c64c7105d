"""Eight floats as one value, so that kernels say what is vectorised.

Rows here are 8 or 16 long, too short for the compiler's own vectoriser to take on. `load` and
`store` move eight neighbours of a contiguous row; `+`, `-` and `*` work between lanes, or with a
number on the right. They never fuse or reorder, so they give the same bits on every processor.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
WIDE = 16
"""The encoder has so little to do with each row that it takes two sets of lanes at once."""


def padded(length: int, multiple: int = LANES) -> int:
    """The next multiple."""
    return -(-length // multiple) * multiple


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, count: int = LANES) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


register_model(Lanes)(_Model)
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), len(order))(order))


def _as_lanes(context: Any, builder: Any, value: Any, given: Any, wanted: Lanes) -> Any:
    """Lanes of another precision, or a number in every lane."""
    vector = context.get_value_type(wanted)
    if given == wanted:
        return value
    if isinstance(given, Lanes):
        wider = wanted.dtype.bitwidth > given.dtype.bitwidth
        return (builder.fpext if wider else builder.fptrunc)(value, vector)
    number = context.cast(builder, value, given, wanted.dtype)
    first = builder.insert_element(vector(ir.Undefined), number, ir.IntType(32)(0))
    return _shuffle(builder, first, [0] * wanted.count)


def _address(context: Any, builder: Any, signature: Any, values: Any, lanes: Lanes) -> Any:
    row, start = signature.args[:2]
    data = context.make_array(row)(context, builder, values[0]).data
    first = builder.gep(data, [context.cast(builder, values[1], start, types.intp)])
    return builder.bitcast(first, context.get_value_type(lanes).as_pointer())


def _loader(count: int) -> Callable[..., Any]:
    def read(typing: Any, row: Any, start: Any) -> Any:
        lanes = Lanes(row.dtype, count)

        def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.load(_address(context, builder, signature, values, lanes), align=4)

        return (lanes(row, start), build) if row.layout == "C" else None

    return _intrinsic(read)


load = _loader(LANES)
load_wide = _loader(WIDE)


@_intrinsic
def store(typing: Any, row: Any, start: Any, value: Any) -> Any:
    """row[start : start + 8] = value, or as many as it has lanes."""
    lanes = Lanes(row.dtype, value.count if isinstance(value, Lanes) else LANES)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = _as_lanes(context, builder, values[2], value, lanes)
        builder.store(vector, _address(context, builder, signature, values, lanes), align=4)

    return (types.void(row, start, value), build) if row.layout == "C" else None


@_intrinsic
def spread(typing: Any, number: Any) -> Any:
    """A number in every float32 lane."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _as_lanes(context, builder, values[0], number, signature.return_type)

    return Lanes(types.float32)(number), build


@_intrinsic
def fused(typing: Any, lanes: Any, factor: Any, addend: Any) -> Any:
    """lanes * factor + addend, in one step where the processor can."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = zip(values, signature.args, strict=True)
        operands = [_as_lanes(context, builder, *operand, addend) for operand in given]
        vector = operands[0].type
        name = f"llvm.fmuladd.v{LANES}f{addend.dtype.bitwidth}"
        shape = ir.FunctionType(vector, [vector] * 3)
        return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), operands)

    return addend(lanes, factor, addend), build


def _larger(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


def _reduction(combine: Callable[..., Any]) -> Callable[..., Any]:
    def reduce(typing: Any, lanes: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            vector = values[0]
            for distance in (4, 2, 1):
                swapped = _shuffle(builder, vector, [lane ^ distance for lane in range(LANES)])
                vector = combine(builder, vector, swapped)
            return builder.extract_element(vector, ir.IntType(32)(0))

        return lanes.dtype(lanes), build

    return _intrinsic(reduce)


total = _reduction(ir.IRBuilder.fadd)
largest = _reduction(_larger)


def _define(operation: Any, combine: Callable[..., Any]) -> None:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        second = _as_lanes(context, builder, values[1], signature.args[1], signature.args[0])
        return combine(builder, values[0], second)

    def result_type(first: Any, second: Any) -> Any:
        return first if isinstance(first, Lanes) else None

    type_callable(operation)(lambda context: result_type)
    lower_builtin(operation, Lanes, types.Any)(build)


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)

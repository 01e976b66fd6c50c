"""Explicit SIMD for compiled loops, which LLVM maps to whatever the processor has.

Every operation has a fixed order, so results are the same on all processors. Offsets count
elements from the start of a contiguous array, and are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic as _intrinsic
from numba.extending import lower_builtin, models, register_model, type_callable

intrinsic: Callable[[Any], Callable[..., Any]] = _intrinsic(prefer_literal=True)
_I32 = ir.IntType(32)


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Vector({dtype}, {width})")


class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.width))


register_model(Vector)(_VectorModel)


def _shuffled(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_I32, len(order))(order))


def _spread(context: Any, builder: Any, value: Any, given: Any, wanted: Vector) -> Any:
    """A vector as it is, or a scalar in every lane."""
    if isinstance(given, Vector):
        return value
    scalar = context.cast(builder, value, given, wanted.dtype)
    first = builder.insert_element(context.get_value_type(wanted)(None), scalar, _I32(0))
    return _shuffled(builder, first, [0] * wanted.width)


def _address(context: Any, builder: Any, array_type: Any, args: Any, vector: Vector) -> Any:
    data = context.make_array(array_type)(context, builder, args[0]).data
    pointer = context.get_value_type(vector).as_pointer()
    return builder.bitcast(builder.gep(data, [args[1]]), pointer)


def _define(function: Any, for_integers: str, for_floats: str = "") -> None:
    def typer(context: Any) -> Any:
        return lambda left, right: left if isinstance(left, Vector) else None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = signature.return_type
        right = _spread(context, builder, args[1], signature.args[1], vector)
        name = for_floats if isinstance(vector.dtype, types.Float) else for_integers
        return getattr(builder, name)(args[0], right)

    type_callable(function)(typer)
    lower_builtin(function, Vector, types.Any)(emit)


_define(operator.add, "add", "fadd")
_define(operator.sub, "sub", "fsub")
_define(operator.mul, "mul", "fmul")
_define(operator.truediv, "", "fdiv")
_define(operator.and_, "and_")
_define(operator.xor, "xor")
_define(operator.lshift, "shl")
_define(operator.rshift, "lshr")


@intrinsic
def load(typing_context: Any, array: Any, offset: Any, width: Any) -> Any:
    """`width` consecutive elements; the width is a constant."""
    vector = Vector(array.dtype, width.literal_value)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, args, vector), align=1)

    return vector(array, types.intp, width), emit


@intrinsic
def store(typing_context: Any, array: Any, offset: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, array, args, vector), align=1)

    return types.void(array, types.intp, vector), emit


@intrinsic
def filled(typing_context: Any, scalar: Any, width: Any) -> Any:
    """A vector of 32-bit floats, all equal."""
    vector = Vector(types.float32, width.literal_value)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _spread(context, builder, args[0], scalar, vector)

    return vector(scalar, width), emit


@intrinsic
def where_equal(typing_context: Any, left: Any, right: Any, values: Any) -> Any:
    """`values` in the lanes where `left` equals `right`, and zero in the others."""
    vector = Vector(types.float32, left.width)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        equal = builder.icmp_unsigned(
            "==", args[0], _spread(context, builder, args[1], right, left)
        )
        chosen = _spread(context, builder, args[2], values, vector)
        return builder.select(equal, chosen, chosen.type(None))

    return vector(left, right, values), emit


@intrinsic
def add_times_bit(typing_context: Any, sums: Any, values: Any, bits: Any) -> Any:
    """`sums` plus `values` times `bits`, which have at most one bit set and count as signed.

    It is quicker than a mask. The product is exact, so a processor may fuse it with the sum or not.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind, name = args[0].type, f"llvm.fmuladd.v{sums.width}f32"
        fused = get_or_insert_function(builder.module, ir.FunctionType(kind, [kind] * 3), name)
        factors = _spread(context, builder, args[1], values, sums)
        return builder.call(fused, [factors, builder.sitofp(args[2], kind), args[0]])

    return sums(sums, values, bits), emit


@intrinsic
def positive(typing_context: Any, tested: Any, values: Any) -> Any:
    """`values` in the lanes where the floats `tested` are above zero, and zero in the others."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        zeros, chosen = args[0].type(None), _spread(context, builder, args[1], values, tested)
        return builder.select(builder.fcmp_ordered(">", args[0], zeros), chosen, zeros)

    return tested(tested, values), emit


@intrinsic
def differing(typing_context: Any, left: Any, right: Any) -> Any:
    """An integer with a bit set for each lane where `left` is not `right`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        floats = isinstance(left.dtype, types.Float)
        compare = builder.fcmp_unordered if floats else builder.icmp_unsigned
        flags = compare("!=", args[0], _spread(context, builder, args[1], right, left))
        return builder.zext(builder.bitcast(flags, ir.IntType(left.width)), ir.IntType(64))

    return types.int64(left, right), emit


@intrinsic
def total(typing_context: Any, vector: Any) -> Any:
    """The sum of a vector of floats."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums = args[0]
        while (half := sums.type.count // 2) > 0:
            low, high = list(range(half)), list(range(half, 2 * half))
            sums = builder.fadd(_shuffled(builder, sums, low), _shuffled(builder, sums, high))
        return builder.extract_element(sums, _I32(0))

    return vector.dtype(vector), emit


def _extreme(order: str) -> Callable[..., Any]:
    """The lane of `left` that is not `order` the lane of `right`, else that; NaN stays NaN."""

    def typed(typing_context: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            other = _spread(context, builder, args[1], right, left)
            beaten = builder.fcmp_ordered(order, args[0], other)
            lost = builder.or_(beaten, builder.fcmp_unordered("uno", other, other))
            return builder.select(lost, other, args[0])

        return left(left, right), emit

    return intrinsic(typed)


def _reading_as(dtype: Any) -> Callable[..., Any]:
    def typed(typing_context: Any, vector: Any) -> Any:
        read = Vector(dtype, vector.width)

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.bitcast(args[0], context.get_value_type(read))

        return read(vector), emit

    return intrinsic(typed)


lesser_of, greater_of = _extreme(">"), _extreme("<")
as_floats, as_words = _reading_as(types.float32), _reading_as(types.uint32)  # the same bits

"""Bit tricks for compiled problem code. All take and return 64-bit signed integers."""

from collections.abc import Callable
from typing import Any, cast

from numba import njit, types
from numba.extending import intrinsic

from gpfeatures.compiling import Array, Function


def _callable_anywhere(function: Function) -> Function:
    """`njit`, with types that users' checkers can follow."""
    compiled: Function = njit(function)
    return compiled


def _compiled(emit: Callable[[Any, Any], Any]) -> Callable[[Any], int]:
    def typed(typing_context: Any, word: Any) -> Any:
        return types.int64(types.int64), lambda _, builder, __, args: emit(builder, args[0])

    instruction = intrinsic(typed)
    return cast(Callable[[Any], int], njit(lambda word: instruction(word)))


def _defined_at_zero(word: Any) -> Any:
    return word.type.__class__(1)(0)


count_bits = _compiled(lambda llvm, word: llvm.ctpop(word))
lowest_bit = _compiled(lambda llvm, word: llvm.cttz(word, _defined_at_zero(word)))  # 64 for 0
bit_length = _compiled(
    lambda llvm, word: llvm.sub(word.type(64), llvm.ctlz(word, _defined_at_zero(word)))
)
_reversed = _compiled(lambda llvm, word: llvm.bitreverse(word))


@_callable_anywhere
def reverse_bits(word: int, width: int) -> int:
    """The lowest `width` bits, back to front. The width is under 64."""
    return _reversed(word) >> (64 - width) & (1 << width) - 1


@_callable_anywhere
def mark(bits: Array, index: int) -> None:
    """Say that observable number `index` holds."""
    bits[index >> 6] |= 1 << (index & 63)

"""Cubeless backgammon on four machine words.

The words are the binary digits of every checker count. In each, bit p is the mover's point p
(0 is off, 25 the bar) and bit 32 + p is the other side's point p, in its own numbering. So one
operation asks a question of all points, and swapping halves passes the turn.
"""

import numpy as np
from numba import njit

from gpfeatures.compiling import Array
from gpfeatures.problem.bits import bit_length, count_bits, lowest_bit, reverse_bits
from gpfeatures.problem.contract import PLAYING, Position

Board = tuple[int, int, int, int]
Points = int  # a set of one side's points, as bits

OFF, BAR, OTHER, CHECKERS = 0, 25, 32, 15
SIDE = (1 << OTHER) - 1
POINTS = (1 << BAR) - 2  # 1 to 24
IN_PLAY = POINTS | 1 << BAR
OUTSIDE_HOME = IN_PLAY & ~0b1111111
FAR_HOME_OR_BAR = IN_PLAY >> 19 << 19

_DIGITS = np.array([1, 2, 4, 8], np.uint8)
DICE = np.array([(high, low) for high in range(1, 7) for low in range(1, high + 1)])


def from_counts(own: list[int], other: list[int]) -> Position:
    """A position from each side's checkers on its points 1 to 24 and its bar."""
    counts = np.zeros(2 * OTHER, np.uint8)
    counts[: BAR + 1] = CHECKERS - sum(own), *own
    counts[OTHER : OTHER + BAR + 1] = CHECKERS - sum(other), *other
    return np.packbits(counts & _DIGITS[:, None], bitorder="little").view(np.int64)


def to_counts(position: Position) -> tuple[list[int], list[int]]:
    bits = np.unpackbits(np.ascontiguousarray(position).view(np.uint8), bitorder="little")
    counts = (_DIGITS @ bits.reshape(len(_DIGITS), -1)).tolist()
    return counts[1 : BAR + 1], counts[OTHER + 1 : OTHER + BAR + 1]


@njit
def occupied(board: Board | Position) -> int:
    return board[0] | board[1] | board[2] | board[3]


@njit
def count_on(board: Position, bit: int) -> int:
    low: int = (board[0] >> bit & 1) | (board[1] >> bit & 1) << 1
    high: int = (board[2] >> bit & 1) | (board[3] >> bit & 1) << 1
    return low | high << 2


@njit
def facing(both_sides: int) -> Points:
    """The other side's points, in the mover's numbering."""
    return reverse_bits(both_sides >> OTHER & POINTS, BAR + 1)


@njit
def open_points(board: Board) -> Points:
    return POINTS & ~facing(board[1] | board[2] | board[3])


@njit
def sources(board: Board, landings: Points, die: int) -> Points:
    """The points from which a checker may play this die."""
    own = occupied(board) & IN_PLAY
    movable = own & (landings << die)
    if own >> BAR:
        return movable & 1 << BAR
    if own and not own & OUTSIDE_HOME:
        movable |= own & 1 << min(die, bit_length(own) - 1)
    return movable


@njit
def _with_one_more(board: Board, bits: int) -> Board:
    ones, twos, fours, eights = board
    carry = bits & ones
    return ones ^ bits, twos ^ carry, fours ^ (carry & twos), eights ^ (carry & twos & fours)


@njit
def _with_one_less(board: Board, bits: int) -> Board:
    ones, twos, fours, eights = board
    borrow = bits & ~ones
    return ones ^ bits, twos ^ borrow, fours ^ (borrow & ~twos), eights ^ (borrow & ~twos & ~fours)


@njit
def step(board: Board, source: int, die: int) -> Board:
    """Play one die legally, hitting a blot if one is there."""
    target = max(source - die, OFF)
    hit = board[0] >> (OTHER + BAR - target) & (target != OFF)
    board = _with_one_less(board, 1 << source | hit << (OTHER + BAR - target))
    return _with_one_more(board, 1 << target | hit << (OTHER + BAR))


@njit
def _put(out: Array, row: int, board: Board) -> None:
    """Store a board with the turn passed."""
    for digit in range(4):
        out[np.uint64(row), digit] = board[digit] << OTHER | board[digit] >> OTHER


@njit
def _put_if_new(out: Array, count: int, board: Board) -> int:
    _put(out, count, board)
    for row in range(count):
        low = (out[row, 0] ^ out[count, 0]) | (out[row, 1] ^ out[count, 1])
        if not low | (out[row, 2] ^ out[count, 2]) | (out[row, 3] ^ out[count, 3]):
            return count
    return count + 1


@njit
def _free_moves(board: Board, landings: Points, high: int, low: int, out: Array) -> int:
    """Both dice, when neither the bar nor bearing off comes into it: no search for repeats."""
    own, blots = occupied(board) & POINTS, facing(board[0]) & landings
    by_high, by_low = own & (landings << high), own & (landings << low)
    # A checker that plays both dice ends alike in either order, unless it hits on the way.
    either_order = by_high & ~(blots << high) & ~(blots << low)
    count = 0
    while by_high:
        first = lowest_bit(by_high)
        by_high &= by_high - 1
        half = step(board, first, high)
        seconds = occupied(half) & POINTS & (landings << low)
        seconds &= ~(either_order & 1 << (first + low))
        while seconds:
            _put(out, count, step(half, lowest_bit(seconds), low))
            seconds &= seconds - 1
            count += 1
    only_low_first = by_low & ~either_order & ~(own << low) & (landings << (high + low))
    while only_low_first:
        first = lowest_bit(only_low_first)
        only_low_first &= only_low_first - 1
        _put(out, count, step(step(board, first, low), first - low, high))
        count += 1
    return count


@njit
def _restricted_moves(board: Board, landings: Points, high: int, low: int, out: Array) -> int:
    """Both dice if possible, in either order; otherwise the higher; otherwise the lower."""
    count = 0
    for attempt in range(4):
        die, both = low if attempt & 1 else high, attempt < 2
        if count and not both:
            break
        firsts = sources(board, landings, die)
        while firsts:
            half = step(board, lowest_bit(firsts), die)
            firsts &= firsts - 1
            seconds = sources(half, landings, high + low - die)
            if not both:
                count = _put_if_new(out, count, half)
            while seconds:
                whole = step(half, lowest_bit(seconds), high + low - die)
                seconds &= seconds - 1
                count = _put_if_new(out, count, whole)
    return count


@njit
def _keep_longest(
    out: Array, count: int, longest: int, board: Board, played: int
) -> tuple[int, int]:
    if played < longest:
        return count, longest
    count = count if played == longest else 0
    _put(out, count, board)
    return count + 1, played


@njit
def _double_moves(board: Board, landings: Points, die: int, out: Array) -> int:
    """As many of the four steps as possible. Rearmost checker first, so none repeats."""
    count = longest = 0
    firsts = sources(board, landings, die)
    while firsts:
        first = lowest_bit(firsts)
        firsts &= firsts - 1
        one = step(board, first, die)
        count, longest = _keep_longest(out, count, longest, one, 1)
        seconds = sources(one, landings, die) & (2 << first) - 1
        while seconds:
            second = lowest_bit(seconds)
            seconds &= seconds - 1
            two = step(one, second, die)
            count, longest = _keep_longest(out, count, longest, two, 2)
            thirds = sources(two, landings, die) & (2 << second) - 1
            while thirds:
                third = lowest_bit(thirds)
                thirds &= thirds - 1
                three = step(two, third, die)
                count, longest = _keep_longest(out, count, longest, three, 3)
                fourths = sources(three, landings, die) & (2 << third) - 1
                while fourths:
                    four = step(three, lowest_bit(fourths), die)
                    fourths &= fourths - 1
                    count, longest = _keep_longest(out, count, longest, four, 4)
    return count


@njit
def moves(position: Position, roll: int, out: Array) -> int:
    board = (position[0], position[1], position[2], position[3])
    high, low, landings = DICE[roll, 0], DICE[roll, 1], open_points(board)
    stacked_outside = (board[1] | board[2] | board[3]) & OUTSIDE_HOME
    two_outside = stacked_outside or count_bits(board[0] & OUTSIDE_HOME) > 1
    count = 0
    if high == low:
        count = _double_moves(board, landings, high, out)
    else:
        if two_outside and not occupied(board) >> BAR & 1:
            count = _free_moves(board, landings, high, low, out)
        if not count:
            count = _restricted_moves(board, landings, high, low, out)
    if not count:
        _put(out, 0, board)
    return max(count, 1)


@njit
def _stake(losers_points: Points) -> float:
    if losers_points & 1 << OFF:
        return 1.0
    return 3.0 if losers_points & FAR_HOME_OR_BAR else 2.0


@njit
def result(position: Position) -> float:
    held = occupied(position)
    if not held >> OTHER & IN_PLAY:
        return -_stake(held & SIDE)
    return PLAYING if held & IN_PLAY else _stake(held >> OTHER)


@njit
def is_race(position: Position) -> int:
    """Whether the two sides' rearmost checkers have passed each other."""
    held = occupied(position)
    return int(bit_length(held & SIDE) + bit_length(held >> OTHER) - 2 < BAR)

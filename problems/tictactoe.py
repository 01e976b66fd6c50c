"""Tic-tac-toe. A position is the mover's squares and the other side's, nine bits each."""

import re
from functools import cache

import numpy as np
from numba import njit

from gpfeatures.compiling import Array
from gpfeatures.problem.contract import PLAYING, Baseline, Cell, Position, Problem

FULL = 0b111_111_111
SQUARES = [column + row for row in "321" for column in "ABC"]  # by rows, from the top left
_LINES = (0o007, 0o070, 0o700, 0o111, 0o222, 0o444, 0o421, 0o124)
_HAS_LINE = np.array([any(marks & line == line for line in _LINES) for marks in range(FULL + 1)])
_TERNARY = np.array([int(f"{marks:b}", 3) for marks in range(FULL + 1)])
_STATES = ("own", "opp", "empty")


@njit
def moves(position: Position, roll: int, out: Array) -> int:
    own, other = position[0], position[1]
    empty, count = FULL & ~(own | other), 0
    while empty:
        out[count, 0], out[count, 1] = other, own | empty & -empty
        empty &= empty - 1
        count += 1
    return count


@njit
def result(position: Position) -> float:
    if _HAS_LINE[position[1]]:
        return -1.0
    return 0.0 if position[0] | position[1] == FULL else PLAYING


@njit
def observe(position: Position, bits: Array) -> None:
    bits[0] = position[0] | position[1] << 9 | (FULL ^ position[0] ^ position[1]) << 18


def _solution() -> Array:
    values = np.zeros(3**9, np.int8)

    @cache
    def solve(own: int, other: int) -> int:
        value = -1
        if not _HAS_LINE[other]:
            empty = [1 << i for i in range(9) if not (own | other) >> i & 1]
            value = max((-solve(other, own | square) for square in empty), default=0)
        values[_TERNARY[own] + 2 * _TERNARY[other]] = value
        return value

    solve(0, 0)
    return values


_VALUES = _solution()


@njit
def perfect(before: Position, after: Position) -> float:
    return float(_VALUES[_TERNARY[after[0]] + 2 * _TERNARY[after[1]]])


def write(position: Position) -> str:
    own, other = position.tolist()
    x, o = (own, other) if own.bit_count() == other.bit_count() else (other, own)
    return "".join("X" if x >> i & 1 else "O" if o >> i & 1 else "." for i in range(9))


def parse(text: str) -> Position:
    if not re.fullmatch(r"[XO.]{9}", text := text.upper()):
        raise ValueError("give nine of X, O and . by rows, as in X...O....")
    x, o = (sum(1 << i for i in range(9) if text[i] == mark) for mark in "XO")
    if (lead := x.bit_count() - o.bit_count()) not in (0, 1):
        raise ValueError("X moves first, so it has as many marks as O, or one more")
    own, other = (o, x) if lead else (x, o)
    if _HAS_LINE[own]:
        raise ValueError("a move was made after the game was won")
    return np.array([own, other])


def draw(position: Position) -> str:
    marks = write(position)
    rows = [f"{3 - row}  " + " ".join(marks[3 * row : 3 * row + 3]) for row in range(3)]
    return "\n".join([*rows, "   a b c", f"{'X' if marks.count('.') % 2 else 'O'} to move"])


def name_move(before: Position, roll: int, after: Position) -> str:
    return SQUARES[int(after[1] ^ before[0]).bit_length() - 1].lower()


def _renaming(order: str) -> dict[str, str]:
    pairs = [(SQUARES[i], SQUARES[int(image)]) for i, image in enumerate(order)]
    return {state + square: state + image for state in _STATES for square, image in pairs}


problem = Problem(
    name="tictactoe",
    start=np.zeros(2, np.int64),
    moves=moves,
    result=result,
    observe=observe,
    observables=[state + square for state in _STATES for square in SQUARES],
    max_moves=9,
    max_plies=9,
    opening=1,  # a second random ply may already lose the game
    symmetries=[_renaming("210543876"), _renaming("036147258")],
    baselines={"perfect": Baseline(perfect)},
    yardstick=("perfect", 1),
    cells={
        s + name: Cell(i % 3, 2 - i // 3, name, s)
        for s in _STATES
        for i, name in enumerate(SQUARES)
    },
    parse=parse,
    write=write,
    draw=draw,
    name_move=name_move,
)

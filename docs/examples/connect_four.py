"""Connect Four for gpfeatures: `gpfeatures evolve connect_four.py`."""

import numpy as np
from numba import njit

from gpfeatures import PLAYING, Problem

# A position is two bitboards: the mover's discs, then the other side's. Each column takes seven
# bits, from the bottom up. The seventh stays empty, so that no line wraps round an edge.
COLUMNS, ROWS, STRIDE = "ABCDEFG", 6, 7
BOTTOM = sum(1 << STRIDE * column for column in range(len(COLUMNS)))
BOARD = BOTTOM * ((1 << ROWS) - 1)
CELLS = [
    f"{column}{row + 1}" if row < ROWS else None for column in COLUMNS for row in range(STRIDE)
]
STATES = ("own", "opp", "empty")


@njit
def moves(position, roll, out):
    own, other = position[0], position[1]
    free = ((own | other) + BOTTOM) & BOARD  # the carry stops at each column's lowest free cell
    count = 0
    while free:
        out[count, 0] = other  # the sides swap: a position is seen from the side to move
        out[count, 1] = own | (free & -free)
        free &= free - 1
        count += 1
    return count


@njit
def result(position):
    discs = position[1]  # only the side that has just moved can have won
    for direction in (1, STRIDE - 1, STRIDE, STRIDE + 1):
        pairs = discs & (discs >> direction)
        if pairs & (pairs >> 2 * direction):
            return -1.0
    return 0.0 if position[0] | position[1] == BOARD else PLAYING


@njit
def observe(position, bits):
    bits[0], bits[1] = position[0], position[1]
    bits[2] = BOARD & ~(position[0] | position[1])


def draw(position):
    own, other = position.tolist()
    marks = ["X" if own >> bit & 1 else "O" if other >> bit & 1 else "." for bit in range(49)]
    rows = [" ".join(marks[row::STRIDE]) for row in reversed(range(ROWS))]
    return "\n".join([*rows, " ".join(COLUMNS), "X to move"])


def name_move(before, roll, after):
    return CELLS[int(after[1] ^ before[0]).bit_length() - 1][0]


WORD = CELLS + [None] * (64 - len(CELLS))  # each bitboard fills one word; None skips a bit
MIRROR = dict(zip(COLUMNS, reversed(COLUMNS), strict=True))

problem = Problem(
    name="connect-four",
    start=np.zeros(2, np.int64),
    moves=moves,
    result=result,
    observe=observe,
    observables=[cell and state + cell for state in STATES for cell in WORD],
    max_moves=len(COLUMNS),
    max_plies=len(COLUMNS) * ROWS,
    symmetries=[{s + c: s + MIRROR[c[0]] + c[1] for s in STATES for c in CELLS if c}],
    draw=draw,
    name_move=name_move,
)

"""Kalah with six pits and four seeds: a plug-in that `commands` times and nothing was tuned on."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from gpfeatures import PLAYING, Problem, mark

# A position is the mover's six pits and store, the other side's, and whether the mover must pass.
Ints = NDArray[np.int64]
STORE, SIDE, HOLES, PASS, LEVELS = 6, 7, 14, 14, 25
NAMES = [side + hole for side in ("own", "opp") for hole in [*"123456", "Store"]]


@njit
def sow(board: Ints, pit: int) -> bool:
    """Play a pit in place, and say whether that earns another turn."""
    seeds, board[pit] = board[pit], 0
    for _ in range(seeds):
        pit = (pit + 1) % (HOLES - 1)
        board[pit] += 1
    facing = 2 * STORE - pit
    if pit < STORE and board[pit] == 1 and board[facing]:
        board[STORE] += 1 + board[facing]
        board[pit] = board[facing] = 0
    return pit == STORE


@njit
def moves(position: Ints, roll: int, out: Ints) -> int:
    count = 0
    for pit in range(1 if position[PASS] else STORE):
        if position[PASS] or position[pit]:
            board = position.copy()
            out[count, PASS] = not position[PASS] and sow(board, pit)
            out[count, :SIDE], out[count, SIDE:HOLES] = board[SIDE:HOLES], board[:SIDE]
            count += 1
    return count


@njit
def result(position: Ints) -> float:
    if position[:STORE].any() and position[SIDE : SIDE + STORE].any():
        return PLAYING
    return float(np.sign(position[:SIDE].sum() - position[SIDE:HOLES].sum()))


@njit
def observe(position: Ints, bits: Ints) -> None:
    for hole in range(HOLES):
        for level in range(min(position[hole], LEVELS)):
            mark(bits, hole * LEVELS + level)
    if position[PASS]:
        mark(bits, HOLES * LEVELS)


def draw(position: Ints) -> str:
    own, other = position[:SIDE].tolist(), position[SIDE:HOLES].tolist()
    return f"{other[STORE]:2} {other[STORE - 1 :: -1]}\n   {own[:STORE]} {own[STORE]}"


def name_move(before: Ints, roll: int, after: Ints) -> str:
    if before[PASS]:
        return "pass"
    out = np.zeros((STORE, len(before)), np.int64)
    played = out[: moves(before, roll, out)].tolist().index(after.tolist())
    return str(np.flatnonzero(before[:STORE])[played] + 1)


problem = Problem(
    name="kalah",
    start=np.array(([4] * STORE + [0]) * 2 + [0]),
    moves=moves,
    result=result,
    observe=observe,
    observables=[f"{name}>={n + 1}" for name in NAMES for n in range(LEVELS)] + ["mustPass"],
    max_moves=STORE,
    max_plies=400,
    draw=draw,
    name_move=name_move,
)

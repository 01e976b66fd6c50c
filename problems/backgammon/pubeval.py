"""Gerald Tesauro's pubeval, a public-domain linear player. The 244 weights are his."""

import json
from pathlib import Path

import numpy as np
from numba import njit

from gpfeatures.problem.bits import lowest_bit
from gpfeatures.problem.contract import Position

from .board import BAR, CHECKERS, IN_PLAY, OFF, OTHER, POINTS, count_on, is_race, occupied

_WEIGHTS = json.loads(Path(__file__).with_suffix(".json").read_text(encoding="utf-8"))


def _table(weights: list[float]) -> list[list[float]]:
    """What each count on each bit adds to the score of the side that has just moved."""
    table = [[0.0] * (CHECKERS + 1) for _ in range(2 * OTHER)]
    for point in range(1, BAR):
        blot, one, two_or_more, three, spare = weights[5 * (24 - point) :][:5]
        table[BAR - point][1] = blot
        table[OTHER + point][1:4] = one, two_or_more, two_or_more + three
        table[OTHER + point][4:] = [two_or_more + spare * (n - 3) / 2 for n in range(4, 16)]
    table[BAR] = [weights[120] * n / 2 for n in range(CHECKERS + 1)]
    table[OTHER + OFF] = [weights[121] * n / CHECKERS for n in range(CHECKERS + 1)]
    return table


_TABLES = np.array([_table(_WEIGHTS["contact"]), _table(_WEIGHTS["race"])])


@njit
def value(before: Position, after: Position) -> float:
    """Minus pubeval's score. The position before the move picks the weights."""
    race = np.uint64(is_race(before))
    stacked = after[1] | after[2] | after[3]
    scored = occupied(after) & ((IN_PLAY | 1) << OTHER | 1 << BAR) | after[0] & ~stacked & POINTS
    score = 0.0
    while scored:
        bit = lowest_bit(scored)
        scored &= scored - 1
        score += _TABLES[race, np.uint64(bit), np.uint64(count_on(after, bit))]
    return -score

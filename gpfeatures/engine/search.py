"""Choosing a move: alpha-beta, and expectation over chance. Compiled once for each problem."""

import math
from typing import Any

from gpfeatures.compiling import Array, Floats, inlined, kernel
from gpfeatures.engine.buffers import Player, Work
from gpfeatures.engine.chance import CHOICES, below
from gpfeatures.errors import ProblemError
from gpfeatures.problem.contract import Position

from ..problem import rules
from .scoring import score_moves, worth

_HASTE = 1e-5  # a win is worth this much more for each ply that it comes sooner
_TIE = 1e-6  # the root's window stays this much open, so that equal moves get exact values


@kernel
def legal_moves(work: Work, level: int, position: Position, roll: int) -> int:
    count = rules.moves(position, roll, work.moves[level, : rules.MAX_MOVES])
    if not 0 < count <= rules.MAX_MOVES:
        raise ProblemError(
            "moves() gave no move in an unfinished game, or more than max_moves. "
            "Run `gpfeatures check` with more --games to see the position."
        )
    return count


@inlined
def _enter(frame: Any, position: Position, depth: int, alpha: float, beta: float) -> float:
    """Set up the search of a position. Returns its value if the game is over, or else NaN."""
    frame.roll, frame.tried, frame.count, frame.expected = -1, 0, 0, 0.0
    # A bound on the mean over rolls says little about one of them.
    frame.alpha, frame.beta = (alpha, beta) if rules.ROLLS == 1 else (-math.inf, math.inf)
    return rules.result(position) * (1 + _HASTE * depth)


@kernel
def negamax(player: Player, work: Work, position: Position, beta: float) -> float:
    """The value of a position for its side to move, before any roll, at one less than full depth.

    It keeps its own stack, a frame for each depth, as numba cannot cache a recursive function.
    """
    depth = top = player.depth - 1
    value = _enter(work.frames[depth], position, depth, -math.inf, beta)
    while math.isnan(value) or depth < top:
        if not math.isnan(value):  # hand a finished position's value to its parent
            depth += 1
            work.frames[depth].best, value = max(work.frames[depth].best, -value), math.nan
        frame = work.frames[depth]
        if frame.tried < frame.count and frame.best < frame.beta:  # try the next move
            after, alpha = work.moves[depth, frame.tried], max(frame.alpha, frame.best)
            frame.tried += 1
            depth -= 1
            value = _enter(work.frames[depth], after, depth, -frame.beta, -alpha)
            continue
        if frame.roll >= 0:
            frame.expected += rules.ODDS[frame.roll] * frame.best
        frame.roll += 1
        if frame.roll == rules.ROLLS:
            value = frame.expected
            continue
        here = position if depth == top else work.moves[depth + 1, work.frames[depth + 1].tried - 1]
        frame.count = legal_moves(work, depth, here, frame.roll)
        frame.tried, frame.best = 0, -math.inf
        if depth == 1:  # the leaves are scored together
            least = score_moves(player, work, here, work.moves[depth, : frame.count])
            frame.tried, frame.best = frame.count, -worth(player, least)
    return value


@inlined
def search_moves(player: Player, work: Work, options: Array, costs: Floats, margin: float) -> float:
    """Write what each move leaves the other side, and return the least.

    A move that is worse than the best by more than `margin` gets only a bound.
    """
    least = math.inf
    for i in range(len(options)):
        costs[i] = negamax(player, work, options[i], least + margin)
        least = min(least, costs[i])
    return least


@kernel
def best_move(player: Player, work: Work, position: Position, options: Array) -> tuple[int, float]:
    """The best move, with ties broken at random, and the score that it leaves the other side."""
    costs = work.scores[0 if player.depth == 1 else 1]
    if player.depth == 1:
        least = score_moves(player, work, position, options)
    else:
        least = search_moves(player, work, options, costs, _TIE)
    best = ties = 0
    for i in range(len(options)):
        best = i if costs[i] == least else best
        ties += costs[i] == least
    if ties > 1:
        for _ in range(below(work.seeds, CHOICES, ties)):
            best -= 1
            while costs[best] != least:
                best -= 1
    return best, least

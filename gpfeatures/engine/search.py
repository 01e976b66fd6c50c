"""Choosing a move: alpha-beta, and expectation over chance. Compiled once for each problem."""

import math
from typing import Any

import numpy as np

from gpfeatures.compiling import Array, Floats, Ints, inlined, kernel
from gpfeatures.engine.buffers import Player, Work
from gpfeatures.engine.chance import CHOICES, below
from gpfeatures.errors import ProblemError
from gpfeatures.problem.contract import Position
from gpfeatures.problem.game import SPARE_MOVES

from ..problem import rules
from .scoring import score_moves, worth

_HASTE = 1e-5  # a win is worth this much more for each ply that it comes sooner


@kernel
def legal_moves(position: Position, roll: int, out: Array) -> int:
    count = rules.moves(position, roll, out[: rules.MAX_MOVES])
    if not 0 < count <= rules.MAX_MOVES:
        raise ProblemError(
            "moves() gave no move in an unfinished game, or more than max_moves. "
            "Run `gpfeatures check` with more --games to see the position."
        )
    return count


@inlined
def has_room(out: Array, filled: int) -> bool:
    """Whether the moves of one more turn are sure to fit."""
    return filled + rules.MAX_MOVES + SPARE_MOVES <= len(out)


@inlined
def lowest(costs: Floats) -> float:
    least = np.float32(np.inf)
    for i in range(len(costs)):
        least = costs[i] if costs[i] < least else least
    return float(least)


@inlined
def _last_ply(player: Player, work: Work, position: Position) -> float:
    """The mean over rolls of the best move's worth. Many rolls' moves are scored together."""
    out, ends, expected, first = work.moves[1], work.ends, 0.0, 0
    for roll in range(rules.ROLLS):
        start = ends[roll - first]
        filled = ends[roll - first + 1] = start + legal_moves(position, roll, out[start:])
        if roll == rules.ROLLS - 1 or not has_room(out, filled):
            score_moves(player, work, position, out[:filled])
            for i in range(roll - first + 1):
                least = lowest(work.scores[0, ends[i] : ends[i + 1]])
                expected -= rules.ODDS[first + i] * worth(player, least)
            first = roll + 1
    return expected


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
        here = position if depth == top else work.moves[depth + 1, work.frames[depth + 1].tried - 1]
        if depth == 1:
            value = _last_ply(player, work, here)
            continue
        if frame.roll >= 0:
            frame.expected += rules.ODDS[frame.roll] * frame.best
        frame.roll += 1
        if frame.roll == rules.ROLLS:
            value = frame.expected
            continue
        frame.count = legal_moves(here, frame.roll, work.moves[depth])
        frame.tried, frame.best = 0, -math.inf
    return value


@inlined
def search_moves(player: Player, work: Work, options: Array, costs: Floats, margin: float) -> None:
    """Write what each move leaves the other side.

    A move that is worse than the best by more than `margin` gets only a bound.
    """
    least = math.inf
    for i in range(len(options)):
        costs[i] = negamax(player, work, options[i], least + margin)
        least = min(least, costs[i])


@inlined
def cheapest(costs: Floats, seeds: Ints) -> int:
    """The move that leaves the other side least, with ties broken at random."""
    least, best, ties = np.float32(lowest(costs)), 0, 0
    for i in range(len(costs)):
        best = i if costs[i] == least else best
        ties += costs[i] == least
    if ties > 1:
        for _ in range(below(seeds, CHOICES, ties)):
            best -= 1
            while costs[best] != least:
                best -= 1
    return best

"""Whole games and matches. Compiled once for each problem."""

import math

import numpy as np

from gpfeatures.compiling import Array, Floats, Ints, entry, inlined, kernel
from gpfeatures.engine.buffers import RANDOM, Player, Work
from gpfeatures.engine.chance import CHOICES, DICE, below, reseed
from gpfeatures.problem.contract import Position

from ..problem import rules
from .scoring import score_moves, worth
from .search import best_move, legal_moves, search_moves

_PARTS = 1 << 20


@inlined
def copy_position(source: Position, target: Position) -> None:
    for i in range(rules.SIZE):
        target[i] = source[i]


@inlined
def new_game(work: Work, seed: int, dice: int, choices: int) -> None:
    """The experiment generator: the starting position, and the luck of this game."""
    reseed(work.seeds, DICE, seed, dice)
    reseed(work.seeds, CHOICES, seed, choices)
    for i in range(rules.SIZE):
        work.trace[0, i] = rules.START[i]


@inlined
def throw(work: Work, ply: int) -> int:
    if rules.ROLLS == 1:
        return 0
    table = rules.ROLL_TABLE if ply else rules.FIRST_ROLL_TABLE
    return int(table[below(work.seeds, DICE, len(table))])


@kernel
def play_game(
    first: Player, second: Player, work: Work, opening: int, explore: float
) -> tuple[int, float, int]:
    """The performance system: play out `work.trace`.

    Returns the number of plies, the first player's points, and a hash of the game.
    """
    identity = 0
    for ply in range(rules.MAX_PLIES + 1):
        position = work.trace[ply]
        result = rules.result(position)
        if not math.isnan(result):
            return ply, -result if ply & 1 else result, identity
        if ply == rules.MAX_PLIES:
            break
        roll = throw(work, ply)
        count = legal_moves(work, 0, position, roll)
        choice, work.bypassed[ply] = 0, math.nan
        if ply < opening:
            choice = below(work.seeds, DICE, count)
        elif (second.kind if ply & 1 else first.kind) == RANDOM:
            choice = below(work.seeds, CHOICES, count)
        elif count > 1:
            player = second if ply & 1 else first
            choice, cost = best_move(player, work, position, work.moves[0, :count])
            if explore and below(work.seeds, CHOICES, _PARTS) < explore * _PARTS:
                choice = below(work.seeds, CHOICES, count)
                work.bypassed[ply] = -(worth(player, cost) if player.depth == 1 else cost)
        copy_position(work.moves[0, choice], work.trace[ply + 1])
        identity = identity * 0x2545F4914F6CDD1D + choice * rules.ROLLS + roll + 1
    return rules.MAX_PLIES, 0.0, identity  # untrained players can keep some games going for ever


@entry
def play_games(
    a: Player,
    b: Player,
    work: Work,
    seed: int,
    first_game: int,
    opening: int,
    explore: float,
    points: Floats,
    identities: Ints,
    kept: Array,
) -> int:
    """Play games in pairs that share dice and opening, `a` first and then `b`.

    Writes the points of `a`, and as many positions as fit in `kept`, whose number it returns.
    """
    count = 0
    for i in range(len(points)):
        game = first_game + i
        new_game(work, seed, game >> 1, game)
        first, second = (b, a) if game & 1 else (a, b)
        plies, won, identities[i] = play_game(first, second, work, opening, explore)
        points[i] = -won if game & 1 else won
        for ply in range(min(plies, len(kept) - count)):
            copy_position(work.trace[ply], kept[count])
            count += 1
    return count


@entry
def value_moves(
    player: Player, work: Work, position: Position, options: Array, values: Floats
) -> None:
    """Each move's value for the mover, in points."""
    if player.depth == 1:
        score_moves(player, work, position, options)
        for i in range(len(options)):
            values[i] = -worth(player, np.float64(work.scores[0, i]))
    else:
        search_moves(player, work, options, values, math.inf)
        for i in range(len(options)):
            values[i] = -values[i]

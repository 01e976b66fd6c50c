"""Whole games and matches. Compiled once for each problem."""

import math

import numpy as np

from gpfeatures.compiling import Array, Floats, Ints, entry, kernel
from gpfeatures.engine.buffers import MODEL, Arena, Player, Work
from gpfeatures.problem.contract import Position

from .arena import choose, copy_trace, free_oldest, gather_moves, new_games, oldest_is_over
from .scoring import score_moves, worth
from .search import search_moves

_TIE = 1e-6  # the root's window stays this much open, so that equal moves get exact values


@kernel
def play_round(a: Player, b: Player, work: Work, arena: Arena) -> bool:
    """The performance system: move every game on. Returns False once all have been played."""
    running = new_games(arena)
    for side in range(arena.deal[0].sides):
        player = b if side else a
        moves = work.moves[0, : gather_moves(arena, side, work.moves[0])]
        together = player.kind == MODEL and player.depth == 1
        if together and len(moves):
            score_moves(player, work, moves[0], moves)
        for seat in range(len(arena.games) if len(moves) else 0):
            game = arena.games[seat]
            if not game.count:
                continue
            options = moves[game.first : game.first + game.count]
            if together:
                costs = work.scores[0, game.first : game.first + game.count]
            elif player.depth == 1:
                score_moves(player, work, arena.traces[game.ply, seat], options)
                costs = work.scores[0, : game.count]
            else:
                costs = work.scores[1, : game.count]
                search_moves(player, work, options, costs, _TIE)
            choose(player, arena, seat, options, costs)
    return running


@entry
def play_games(
    a: Player, b: Player, work: Work, arena: Arena, points: Floats, identities: Ints, kept: Array
) -> int:
    """Write the points of `a`, and as many positions as fit in `kept`, whose number it returns."""
    count, first = 0, arena.deal[0].next
    while play_round(a, b, work, arena):
        while oldest_is_over(arena):
            seat = free_oldest(arena)
            game = arena.games[seat]
            points[game.number - first] = -game.points if game.number & 1 else game.points
            identities[game.number - first] = game.identity
            count += copy_trace(arena, seat, kept[count:])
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

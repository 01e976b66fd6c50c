"""Whole games and matches. Compiled once for each problem."""

import math

import numpy as np

from gpfeatures.compiling import Array, Floats, Ints, entry, kernel
from gpfeatures.engine.buffers import MODEL, OVER, Player, Table, Work
from gpfeatures.problem.contract import Position

from .scoring import score_moves, worth
from .search import search_moves
from .table import choose, copy_position, gather_moves, new_games

_TIE = 1e-6  # the root's window stays this much open, so that equal moves get exact values


@kernel
def play_round(a: Player, b: Player, work: Work, table: Table) -> bool:
    """The performance system: move every game on. Returns False once all have been played.

    A game that ends keeps its seat until the next round, for the caller to read.
    """
    running = new_games(table)
    for side in range(table.deal[0].sides):
        player = b if side else a
        moves = work.moves[0, : gather_moves(table, side, work.moves[0])]
        together = player.kind == MODEL and player.depth == 1
        if together and len(moves):
            score_moves(player, work, moves[0], moves)
        for seat in range(len(table.games) if len(moves) else 0):
            game = table.games[seat]
            if not game.count:
                continue
            options, first = moves[game.first : game.first + game.count], game.first * together
            costs = work.scores[int(player.depth > 1), first : first + game.count]
            if player.depth > 1:
                search_moves(player, work, options, costs, _TIE)
            elif not together:
                score_moves(player, work, table.traces[seat, game.ply], options)
            choose(player, table, seat, options, costs)
    return running


@entry
def play_games(
    a: Player, b: Player, work: Work, table: Table, points: Floats, identities: Ints, kept: Array
) -> int:
    """Write the points of `a`, and as many positions as fit in `kept`, whose number it returns."""
    count, first = 0, table.deal[0].next
    while play_round(a, b, work, table):
        for seat in range(len(table.games)):
            game = table.games[seat]
            if game.state == OVER:
                points[game.number - first] = -game.points if game.number & 1 else game.points
                identities[game.number - first] = game.identity
                for ply in range(min(game.ply, len(kept) - count)):
                    copy_position(table.traces[seat, ply], kept[count])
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

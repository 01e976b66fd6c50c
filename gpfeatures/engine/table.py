"""Dealing games to the seats of a table, and moving them on. Compiled once for each problem.

A round gathers the moves of every game that waits for a choice, scores them, and makes each choice.
"""

import math

import numpy as np

from gpfeatures.compiling import Array, Floats, Ints, inlined, kernel
from gpfeatures.engine.buffers import Player, Table
from gpfeatures.engine.chance import CHOICES, DICE, below, reseed
from gpfeatures.problem.contract import Position

from ..problem import rules
from .scoring import worth
from .search import cheapest, has_room, legal_moves

_PARTS = 1 << 20


@inlined
def copy_position(source: Position, target: Position) -> None:
    for i in range(rules.SIZE):
        target[i] = source[i]


@inlined
def throw(seeds: Ints, ply: int) -> int:
    if rules.ROLLS == 1:
        return 0
    rolls = rules.ROLL_TABLE if ply else rules.FIRST_ROLL_TABLE
    return int(rolls[below(seeds, DICE, len(rolls))])


@inlined
def new_games(table: Table) -> bool:
    """The experiment generator: deal a game to each empty seat. Returns whether any is seated."""
    deal = table.deal[0]
    while deal.next < min(deal.end, deal.oldest + len(table.games)):
        if deal.next >= deal.first_alone and deal.oldest < deal.next:
            break
        seat = deal.next % len(table.games)
        game = table.games[seat]
        game.running, game.number, game.ply, game.identity = True, deal.next, 0, 0
        reseed(table.seeds[seat], DICE, deal.seed, game.number // deal.alike)
        reseed(table.seeds[seat], CHOICES, deal.seed, game.number)
        for i in range(rules.SIZE):
            table.traces[0, seat, i] = rules.START[i]
        deal.next += 1
    return bool(deal.oldest < deal.end)


@inlined
def oldest_is_over(table: Table) -> bool:
    """Games leave in the order that they came, or the longest would come last and weigh most."""
    deal = table.deal[0]
    return deal.oldest < deal.next and not table.games[deal.oldest % len(table.games)].running


@inlined
def free_oldest(table: Table) -> int:
    """Returns its seat, which holds the game until the next round."""
    table.deal[0].oldest += 1
    seat: int = (table.deal[0].oldest - 1) % len(table.games)
    return seat


@inlined
def copy_trace(table: Table, seat: int, out: Array) -> int:
    """Copy as many as fit of the positions in which a move was made, and return how many."""
    count: int = min(table.games[seat].ply, len(out))
    for ply in range(count):
        copy_position(table.traces[ply, seat], out[ply])
    return count


@inlined
def _move(table: Table, seat: int, options: Array, choice: int, bypassed: float) -> None:
    game = table.games[seat]
    ply = np.uint64(game.ply)
    table.bypassed[ply, seat] = bypassed
    copy_position(options[np.uint64(choice)], table.traces[ply + np.uint64(1), seat])
    game.identity = game.identity * 0x2545F4914F6CDD1D + choice * rules.ROLLS + game.roll + 1
    game.ply += 1


@inlined
def _play_to_choice(table: Table, seat: int, side: int, out: Array) -> int:
    """Make the forced and the random moves. Returns how many there are to choose from, if any."""
    deal, game, seeds = table.deal[0], table.games[seat], table.seeds[seat]
    while True:
        ply = game.ply
        position = table.traces[np.uint64(ply), seat]
        result = rules.result(position)
        if not math.isnan(result):
            game.running, game.points = False, -result if ply & 1 else result
            return 0
        if ply == rules.MAX_PLIES:  # untrained players can keep some games going for ever
            game.running, game.points = False, 0.0
            return 0
        mover = (ply + game.number) & 1 if deal.sides == 2 else 0
        randomly = ply < deal.opening or deal.random[mover]
        if mover != side and not randomly:
            return 0
        game.roll = throw(seeds, ply)
        count, choice = legal_moves(position, game.roll, out), 0
        if randomly:
            choice = below(seeds, DICE if ply < deal.opening else CHOICES, count)
        elif count > 1:
            return count
        _move(table, seat, out, choice, math.nan)


@kernel
def gather_moves(table: Table, side: int, out: Array) -> int:
    """Write the moves that one side has to choose from, in as many games as fit."""
    filled = 0
    for phase in range(rules.PHASES):  # lanes that keep to one phase run one circuit
        for seat in range(len(table.games)):
            game = table.games[seat]
            if not game.running or game.count or not has_room(out, filled):
                continue
            position = table.traces[np.uint64(game.ply), seat]
            if phase == rules.PHASES - 1 or rules.phase(position) == phase:
                game.first, game.count = filled, _play_to_choice(table, seat, side, out[filled:])
                filled += game.count
    return filled


@inlined
def choose(player: Player, table: Table, seat: int, options: Array, costs: Floats) -> None:
    """Make the best of a game's gathered moves or, to explore, any of them."""
    game, seeds, bypassed = table.games[seat], table.seeds[seat], math.nan
    choice, game.count = cheapest(costs, seeds), 0
    explore = table.explore[game.number % len(table.explore) if len(table.explore) > 1 else 0]
    if explore and below(seeds, CHOICES, _PARTS) < explore * _PARTS:
        cost = float(costs[choice])
        bypassed = -(worth(player, cost) if player.depth == 1 else cost)
        choice = below(seeds, CHOICES, len(costs))
    _move(table, seat, options, choice, bypassed)

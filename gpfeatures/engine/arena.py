"""Dealing games to the seats of an arena, and moving them on. Compiled once for each problem.

A round gathers the moves of every game that waits for a choice, scores them, and makes each choice.
"""

import math

import numpy as np

from gpfeatures.compiling import Array, Floats, Ints, inlined, kernel
from gpfeatures.engine.buffers import Arena, Player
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
def new_games(arena: Arena) -> bool:
    """The experiment generator: deal a game to each empty seat. Returns whether any is seated."""
    deal = arena.deal[0]
    while deal.next < min(deal.end, deal.oldest + len(arena.games)):
        if deal.next >= deal.first_alone and deal.oldest < deal.next:
            break
        seat = deal.next % len(arena.games)
        game = arena.games[seat]
        game.running, game.number, game.ply, game.identity = True, deal.next, 0, 0
        reseed(arena.seeds[seat], DICE, deal.seed, game.number // deal.alike)
        reseed(arena.seeds[seat], CHOICES, deal.seed, game.number)
        for i in range(rules.SIZE):
            arena.traces[0, seat, i] = rules.START[i]
        deal.next += 1
    return bool(deal.oldest < deal.end)


@inlined
def oldest_is_over(arena: Arena) -> bool:
    """Games leave in the order that they came, or the longest would come last and weigh most."""
    deal = arena.deal[0]
    return deal.oldest < deal.next and not arena.games[deal.oldest % len(arena.games)].running


@inlined
def free_oldest(arena: Arena) -> int:
    """Returns its seat, which holds the game until the next round."""
    arena.deal[0].oldest += 1
    seat: int = (arena.deal[0].oldest - 1) % len(arena.games)
    return seat


@inlined
def copy_trace(arena: Arena, seat: int, out: Array) -> int:
    """Copy as many as fit of the positions in which a move was made, and return how many."""
    count: int = min(arena.games[seat].ply, len(out))
    for ply in range(count):
        copy_position(arena.traces[ply, seat], out[ply])
    return count


@inlined
def _move(arena: Arena, seat: int, options: Array, choice: int, bypassed: float) -> None:
    game = arena.games[seat]
    ply = np.uint64(game.ply)
    arena.bypassed[ply, seat] = bypassed
    copy_position(options[np.uint64(choice)], arena.traces[ply + np.uint64(1), seat])
    game.identity = game.identity * 0x2545F4914F6CDD1D + choice * rules.ROLLS + game.roll + 1
    game.ply += 1


@inlined
def _play_to_choice(arena: Arena, seat: int, side: int, out: Array) -> int:
    """Make the forced and the random moves. Returns how many there are to choose from, if any."""
    deal, game, seeds = arena.deal[0], arena.games[seat], arena.seeds[seat]
    while True:
        ply = game.ply
        position = arena.traces[np.uint64(ply), seat]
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
        _move(arena, seat, out, choice, math.nan)


@kernel
def gather_moves(arena: Arena, side: int, out: Array) -> int:
    """Write the moves that one side has to choose from, in as many games as fit."""
    filled = 0
    for phase in range(rules.PHASES):  # lanes that keep to one phase run one circuit
        for seat in range(len(arena.games)):
            game = arena.games[seat]
            if not game.running or game.count or not has_room(out, filled):
                continue
            position = arena.traces[np.uint64(game.ply), seat]
            if phase == rules.PHASES - 1 or rules.phase(position) == phase:
                game.first, game.count = filled, _play_to_choice(arena, seat, side, out[filled:])
                filled += game.count
    return filled


@inlined
def choose(player: Player, arena: Arena, seat: int, options: Array, costs: Floats) -> None:
    """Make the best of a game's gathered moves or, to explore, any of them."""
    game, seeds, bypassed = arena.games[seat], arena.seeds[seat], math.nan
    choice, game.count = cheapest(costs, seeds), 0
    explore = arena.explore[game.number % len(arena.explore) if len(arena.explore) > 1 else 0]
    if explore and below(seeds, CHOICES, _PARTS) < explore * _PARTS:
        cost = float(costs[choice])
        bypassed = -(worth(player, cost) if player.depth == 1 else cost)
        choice = below(seeds, CHOICES, len(costs))
    _move(arena, seat, options, choice, bypassed)

"""Games that yield labelled positions. Compiled once for each problem."""

import math

from gpfeatures.compiling import Array, Floats, Ints, entry, inlined
from gpfeatures.engine.buffers import Arena, Labels, Player, Work
from gpfeatures.engine.chance import CHOICES, below
from gpfeatures.features.lanes import LANES
from gpfeatures.problem.contract import Position

from ..problem import rules
from .arena import copy_position, copy_trace, free_oldest, oldest_is_over, throw
from .learning import training_value
from .playing import play_round
from .scoring import DECIDED, points_expected, score_moves, worth
from .search import cheapest, legal_moves, negamax

_RETURN_LAMBDA = 0.7


@inlined
def _favourites(player: Player, work: Work, seeds: Ints, before: Position, out: Array) -> int:
    """Roll, and copy the best moves that do not end the game. The last is any other move."""
    options = work.moves[0, : legal_moves(before, throw(seeds, 1), work.moves[0])]
    score_moves(player, work, before, options)
    scores = work.scores[0]
    for count in range(len(out)):
        best, start, greedy = -1, below(seeds, CHOICES, len(options)), count < len(out) - 1
        for step in range(len(options)):
            i = (start + step) % len(options)
            eligible = scores[i] < DECIDED and math.isnan(rules.result(options[i]))
            if eligible and (best < 0 or (greedy and scores[i] < scores[best])):
                best = i
        if best < 0:
            return count
        copy_position(options[best], out[count])
        scores[best] = DECIDED
    return len(out)


@inlined
def _answer(player: Player, work: Work, seeds: Ints, siblings: Array) -> int:
    """Turn siblings into cousins by the best reply to each, with one roll for all.

    Returns how many are left, as a reply that ends the game leaves nothing to learn.
    """
    roll, count = throw(seeds, 1), 0
    for sibling in siblings:
        options = work.moves[0, : legal_moves(sibling, roll, work.moves[0])]
        score_moves(player, work, sibling, options)
        copy_position(options[cheapest(work.scores[0, : len(options)], seeds)], siblings[count])
        count += math.isnan(rules.result(siblings[count]))
    return count


@inlined
def _returns(teacher: Player, work: Work, trace: Array, points: float, bypassed: Floats) -> None:
    """Write the λ-return of each position of a game over `bypassed`."""
    value = target = -points if len(trace) & 1 else points
    for end in range(len(trace), 0, -LANES):
        first = max(0, end - LANES)
        score_moves(teacher, work, trace[0], trace[first:end])
        for ply in range(end - 1, first - 1, -1):
            target = bypassed[ply] = training_value(_RETURN_LAMBDA, value, target, bypassed[ply])
            value = points_expected(teacher, work.scores[0, ply - first])


@inlined
def _value(teacher: Player, work: Work, group: Array, values: Floats) -> None:
    if teacher.depth == 1:
        score_moves(teacher, work, group[0], group)
    for i in range(len(group)):
        if teacher.depth == 1:
            values[i] = worth(teacher, work.scores[0, i])
        else:
            values[i] = negamax(teacher, work, group[i], math.inf)


@entry
def label_games(
    player: Player, teacher: Player, work: Work, arena: Arena, cousins: bool, labels: Labels
) -> None:
    """Let the player play, and the teacher value a few positions of each game."""
    first = arena.deal[0].next
    while play_round(player, player, work, arena):
        while oldest_is_over(arena):
            seat = free_oldest(arena)
            game, seeds = arena.games[seat], arena.seeds[seat]
            row, trace = game.number - first, arena.trace[: copy_trace(arena, seat, arena.trace)]
            for turn in range(labels.groups.shape[1]):
                before, group = trace[below(seeds, CHOICES, game.ply)], labels.groups[row, turn]
                count = _favourites(player, work, seeds, before, group)
                if count > 1 and cousins and turn & 1:
                    count = _answer(player, work, seeds, group[:count])
                if count > 1:
                    labels.counts[row, turn] = count
                    _value(teacher, work, group[:count], labels.values[row, turn])
            _returns(teacher, work, trace, game.points, arena.bypassed[:, seat])
            for i in range(labels.visited.shape[1]):
                ply = below(seeds, CHOICES, game.ply)
                copy_position(trace[ply], labels.visited[row, i])
                labels.returns[row, i] = arena.bypassed[ply, seat]


@entry
def link(player: Player, scores: Floats, points: Floats) -> None:
    for i in range(len(scores)):
        points[i] = points_expected(player, scores[i])

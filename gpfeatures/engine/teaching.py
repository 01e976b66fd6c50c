"""Games that yield labelled positions. Compiled once for each problem."""

import math

from gpfeatures.compiling import Array, Floats, entry, inlined
from gpfeatures.engine.buffers import Labels, Player, Work
from gpfeatures.engine.chance import CHOICES, below
from gpfeatures.features.lanes import LANES
from gpfeatures.problem.contract import Position

from ..problem import rules
from .learning import training_value
from .playing import copy_position, new_game, play_game, throw
from .scoring import DECIDED, points_expected, score_moves, worth
from .search import best_move, legal_moves, negamax

_RETURN_LAMBDA = 0.7
_WILDNESS = (0.25, 1.0, 1.0, 4.0)  # times `explore`, so that weak play's positions are met too


@inlined
def _favourites(player: Player, work: Work, before: Position, out: Array) -> int:
    """Roll, and copy the best moves that do not end the game. The last is any other move."""
    options = work.moves[0, : legal_moves(work, 0, before, throw(work, 1))]
    score_moves(player, work, before, options)
    scores = work.scores[0]
    for count in range(len(out)):
        best, start, greedy = -1, below(work.seeds, CHOICES, len(options)), count < len(out) - 1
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
def _answer(player: Player, work: Work, siblings: Array) -> int:
    """Turn siblings into cousins by the best reply to each, with one roll for all.

    Returns how many are left, as a reply that ends the game leaves nothing to learn.
    """
    roll, count = throw(work, 1), 0
    for sibling in siblings:
        options = work.moves[0, : legal_moves(work, 0, sibling, roll)]
        copy_position(options[best_move(player, work, sibling, options)[0]], siblings[count])
        count += math.isnan(rules.result(siblings[count]))
    return count


@inlined
def _returns(teacher: Player, work: Work, plies: int, points: float) -> None:
    """Write the λ-return of each position of the last game over `work.bypassed`."""
    value = target = -points if plies & 1 else points
    for end in range(plies, 0, -LANES):
        first = max(0, end - LANES)
        score_moves(teacher, work, work.trace[0], work.trace[first:end])
        for ply in range(end - 1, first - 1, -1):
            target = training_value(_RETURN_LAMBDA, value, target, work.bypassed[ply])
            work.bypassed[ply] = target
            value = points_expected(teacher, work.scores[0, ply - first])


@entry
def label_games(
    player: Player,
    teacher: Player,
    work: Work,
    seed: int,
    first_game: int,
    explore: float,
    cousins: bool,
    labels: Labels,
) -> None:
    """Let the player play, and the teacher value a few positions of each game."""
    for game in range(len(labels.groups)):
        new_game(work, seed, first_game + game, first_game + game)
        wildness = explore * _WILDNESS[(first_game + game) % len(_WILDNESS)]
        plies, points, _ = play_game(player, player, work, 0, wildness)
        for turn in range(labels.groups.shape[1]):
            before, group = work.trace[below(work.seeds, CHOICES, plies)], labels.groups[game, turn]
            count = _favourites(player, work, before, group)
            if count > 1 and cousins and turn & 1:
                count = _answer(player, work, group[:count])
            if count < 2:
                continue
            labels.counts[game, turn], values = count, labels.values[game, turn]
            if teacher.depth == 1:
                score_moves(teacher, work, before, group[:count])
            for i in range(count):
                if teacher.depth == 1:
                    values[i] = worth(teacher, work.scores[0, i])
                else:
                    values[i] = negamax(teacher, work, group[i], math.inf)
        _returns(teacher, work, plies, points)
        for i in range(labels.visited.shape[1]):
            ply = below(work.seeds, CHOICES, plies)
            copy_position(work.trace[ply], labels.visited[game, i])
            labels.returns[game, i] = work.bypassed[ply]


@entry
def link(player: Player, scores: Floats, points: Floats) -> None:
    for i in range(len(scores)):
        points[i] = points_expected(player, scores[i])

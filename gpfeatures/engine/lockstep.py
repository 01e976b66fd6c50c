"""The parts of a round of training, for Python to call in turn. Compiled once for each problem."""

from gpfeatures.compiling import Array, Floats, entry
from gpfeatures.engine.buffers import Arena, Learner, Player, Work

from ..problem import rules
from .arena import choose, gather_moves, new_games
from .learning import learn_ended
from .scoring import score_moves


@entry
def gather(arena: Arena, out: Array) -> int:
    """Returns the number of moves, or -1 once all games have been played."""
    return gather_moves(arena, 0, out) if new_games(arena) else -1


@entry
def score_all(player: Player, work: Work, positions: Array, scores: Floats) -> None:
    for first in range(0, len(positions), rules.MAX_MOVES):
        part = positions[first : first + rules.MAX_MOVES]
        score_moves(player, work, part[0], part)
        for i in range(len(part)):
            scores[first + i] = work.scores[0, i]


@entry
def move_and_learn(
    player: Player, learner: Learner, work: Work, arena: Arena, scores: Floats
) -> None:
    for seat in range(len(arena.games)):
        first, count = arena.games[seat].first, arena.games[seat].count
        if count:
            choose(player, arena, seat, work.moves[0, first:], scores[first : first + count])
    learn_ended(player, learner, work, arena)

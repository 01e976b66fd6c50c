"""The steps of many games that advance together. Compiled once for each problem."""

from gpfeatures.compiling import Array, Floats, Ints, entry
from gpfeatures.engine.buffers import Learner, Player, Work

from ..problem import rules
from .learning import learn_game
from .playing import copy_position
from .scoring import score_moves, worth
from .search import legal_moves


@entry
def expand(work: Work, positions: Array, rolls: Ints, options: Array, ends: Ints) -> int:
    """Write the moves of each position in turn, while there is room. Returns for how many."""
    filled = 0
    for i in range(len(positions)):
        count = legal_moves(work, 0, positions[i], rolls[i])
        if filled + count > len(options):
            return i
        for move in range(count):
            copy_position(work.moves[0, move], options[filled + move])
        ends[i] = filled = filled + count
    return len(positions)


@entry
def score_all(player: Player, work: Work, positions: Array, scores: Floats) -> None:
    for first in range(0, len(positions), rules.MAX_MOVES):
        part = positions[first : first + rules.MAX_MOVES]
        score_moves(player, work, part[0], part)
        for i in range(len(part)):
            scores[first + i] = work.scores[0, i]


@entry
def learn(
    player: Player, learner: Learner, work: Work, plies: int, points: float, game: int
) -> None:
    """Learn from `work.trace`, where `work.bypassed` holds the other side's scores."""
    for ply in range(plies):
        work.bypassed[ply] = -worth(player, work.bypassed[ply])
    learn_game(player, learner, work, plies, points, game)

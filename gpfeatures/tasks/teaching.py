"""Lessons from games: differences between related positions, and the λ-returns of others.

What picks a move is the difference between siblings, the results of one turn's moves. But those
differ only in the mover's pieces, and lookahead also compares positions after the reply. So a
model that is to look ahead, or to teach itself, learns from such cousins too.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpfeatures.compiling import Array
from gpfeatures.engine.buffers import Labels, model_player, new_arena, workspace
from gpfeatures.engine.contrasts import MEMBERS
from gpfeatures.model.model import Model
from gpfeatures.problem.game import Game
from gpfeatures.tasks.lessons import Lessons

_VISITED = 8  # positions of each game that get a λ-return
_WILDNESS = np.array([0.25, 1, 1, 4])  # times `explore`, so that weak play's positions are met too
_ALIKE = 0.1  # points
_SCORES = np.linspace(-12, 12, 2401)  # where the link is tabulated


@dataclass(frozen=True)
class Teacher:
    model: Model
    depth: int
    turns: int  # labelled in each game
    cousins: bool
    closeness: float  # in points: a move this much better should be preferred e to 1
    anchor: float  # the weight of λ-returns. They keep values true, but blur the choice of move


def teach(
    game: Game, model: Model, teacher: Teacher, explore: float, seed: int, games: range
) -> Lessons:
    player, master = model_player(model), model_player(teacher.model, teacher.depth)
    loops, shape = game.loops("engine.teaching"), (len(games), teacher.turns, MEMBERS)
    labels = Labels(
        groups=game.positions(*shape) + game.problem.start,
        counts=np.zeros(shape[:2], np.int64),
        values=np.zeros(shape),
        visited=game.positions(len(games), _VISITED),
        returns=np.zeros((len(games), _VISITED)),
    )
    arena = new_arena(game, [player], games, seed, list(explore * _WILDNESS))
    loops.label_games(
        player, master, workspace(game, player, master), arena, teacher.cousins, labels
    )

    # Labels are points, and the model is linear in scores: go back through its link.
    scores, points = _SCORES * model.scale, np.empty(len(_SCORES))
    loops.link(player, scores, points)
    bound = 0.99 * game.problem.max_points
    counts = labels.counts.ravel()
    if not (teacher.cousins or game.problem.rolls):
        _keep_telling(labels)
    present = np.arange(MEMBERS) < counts[counts > 0, None]
    taught = np.interp(
        labels.values.reshape(-1, MEMBERS)[counts > 0].clip(-bound, bound), points, scores
    )
    taught = np.where(present, taught, taught[:, :1])
    low, high = (
        extreme(taught, axis=1, keepdims=True) + by * model.scale
        for extreme, by in ((np.min, -0.1), (np.max, 0.1))
    )
    slopes = (np.interp(high, scores, points) - np.interp(low, scores, points)) / (high - low)
    groups = labels.groups.reshape(len(counts), MEMBERS, -1)[counts > 0]
    groups = np.where(present[..., None], groups, groups[:, :1])
    returns = np.interp(labels.returns.reshape(-1, 1), points, scores)
    unit = (1 if model.link == "logistic" else 2) / model.scale

    def lessons(positions: Array, *figures: Any) -> Lessons:
        seen = game.observe(positions.reshape(-1, len(game.problem.start)))
        if not (model.structure.numeric or model.structure.reads_numbers):
            seen = seen._replace(numbers=seen.numbers[:, :0])
        return Lessons.of(seen, len(game.vocabulary.phases), *figures)

    return Lessons.joined(
        [
            lessons(groups, taught, slopes / teacher.closeness, present),
            lessons(labels.visited, returns, unit, teacher.anchor / _VISITED),
        ]
    )


def _keep_telling(labels: Labels) -> None:
    """Without dice, openings recur and many moves are exactly as good. Neither teaches a choice."""
    counts, values = labels.counts.ravel(), labels.values.reshape(-1, MEMBERS)
    present = np.arange(MEMBERS) < counts[:, None]
    counts[(np.abs(values - values[:, :1]) * present).max(axis=1) < _ALIKE] = 0
    groups = labels.groups.reshape(len(counts), MEMBERS, -1)[:, :2].reshape(len(counts), -1)
    used = np.flatnonzero(counts)
    counts[np.delete(used, np.unique(groups[used], axis=0, return_index=True)[1])] = 0

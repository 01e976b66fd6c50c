"""Lessons from games: differences between related positions, and the λ-returns of others.

What picks a move is the difference between siblings, the results of one turn's moves. But those
differ only in the mover's pieces, and lookahead also compares positions after the reply. So a
model that is to look ahead, or to teach itself, learns from such cousins too.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from gpfeatures.engine.buffers import Labels, model_player, workspace
from gpfeatures.model.model import Model
from gpfeatures.problem.game import Game
from gpfeatures.tasks.lessons import Lessons

_GROUP = 4  # positions that are compared with each other
_VISITED = 2  # positions of each game that get a λ-return
_SCORES = np.linspace(-12, 12, 2401)  # where the link is tabulated


@dataclass(frozen=True)
class Teacher:
    model: Model
    depth: int
    turns: int  # labelled in each game
    cousins: bool
    closeness: float  # in points: a move this much better should be preferred e to 1
    anchor: float  # the weight of λ-returns. They keep values true, but blur the choice of move

    @property
    def lessons_per_game(self) -> int:
        """At most."""
        return self.turns * _GROUP * (_GROUP - 1) // 2 + _VISITED


def teach(
    game: Game, model: Model, teacher: Teacher, explore: float, seed: int, games: range
) -> Lessons:
    player, master = model_player(model), model_player(teacher.model, teacher.depth)
    loops, shape = game.loops("engine.teaching"), (len(games), teacher.turns, _GROUP)
    labels = Labels(
        groups=game.positions(*shape) + game.problem.start,
        counts=np.zeros(shape[:2], np.int64),
        values=np.zeros(shape),
        visited=game.positions(len(games), _VISITED),
        returns=np.zeros((len(games), _VISITED)),
    )
    work = workspace(game, player, master)
    loops.label_games(player, master, work, seed, games.start, explore, teacher.cousins, labels)

    # Labels are points, and the model is linear in scores: go back through its link.
    scores, points = _SCORES * model.scale, np.empty(len(_SCORES))
    loops.link(player, scores, points)
    bound = 0.99 * game.problem.max_points
    taught = np.interp(labels.values.ravel().clip(-bound, bound), points, scores)
    a, b = np.triu_indices(_GROUP, 1)
    group, pair = np.nonzero(b < labels.counts.reshape(-1, 1))
    first, second = group * _GROUP + a[pair], group * _GROUP + b[pair]
    slopes = np.interp((taught[first] + taught[second]) / 2, scores, np.gradient(points, scores))
    sharpness = slopes / teacher.closeness

    unit = (1 if model.link == "logistic" else 2) / model.scale
    returns = np.interp(labels.returns.ravel(), points, scores)
    alone, size = np.ones(len(returns)), len(game.problem.start)
    return Lessons.of(
        game.observe(
            np.vstack([labels.groups.reshape(-1, size), labels.visited.reshape(-1, size)])
        ),
        len(game.vocabulary.phases),
        first=np.concatenate([first, len(taught) + np.arange(len(returns))]),
        second=np.concatenate([second, np.full(len(returns), -1)]),
        chances=expit(
            np.concatenate([sharpness * (taught[first] - taught[second]), unit * returns])
        ),
        sharpness=np.concatenate([sharpness, unit * alone]),
        importance=np.concatenate([np.ones(len(first)), teacher.anchor * alone]),
    )

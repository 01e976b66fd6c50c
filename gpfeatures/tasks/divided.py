"""Training with the features divided among workers (Turian 1997, Listing 2-4).

Many games advance together. For each ply, every worker scores all their moves with its share of
the features, and this process adds the partial sums and moves. It then learns from the finished
games itself, as each update needs the one before it.
"""

from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from gpfeatures.compiling import Array, Floats
from gpfeatures.engine.buffers import Learner, Player, model_player, new_arena, workspace
from gpfeatures.features.trees import Feature
from gpfeatures.model.model import Model, Structure
from gpfeatures.parallel import Map
from gpfeatures.problem.game import Game
from gpfeatures.tasks.task import shares

_MOST_SEATS = 1_000


@lru_cache(maxsize=1)
def _structures(structure: Structure, parts: int) -> list[tuple[range, Structure]]:
    def whole(feature: Feature) -> Feature:
        return replace(feature, tree=structure.expanded[feature.name])

    cuts = shares(len(structure.features), parts) or [range(0)]
    return [
        (
            cut,
            Structure(
                structure.vocabulary,
                () if i else structure.inputs,
                tuple(map(whole, structure.features[cut.start : cut.stop])),
            ),
        )
        for i, cut in enumerate(cuts)
    ]


def divide(model: Model, parts: int) -> list[Player]:
    """Players whose scores add up to the model's. The first has the bias and the observables."""
    players, first = [], model.structure.first_feature
    for i, (cut, structure) in enumerate(_structures(model.structure, parts)):
        own = model.weights[:, first + cut.start : first + cut.stop]
        weights = np.hstack([model.weights[:, :first] * (i == 0), own])
        players.append(model_player(replace(model, structure=structure, weights=weights)))
    return players


def summed_scores(game: Game, players: list[Player], positions: Array, map: Map) -> Floats:
    parts = np.array(list(map(partial(_partial_scores, game, positions), players)))
    finished = np.abs(parts[0]) > 1e20  # each share gives the whole score of a finished game
    sums: Floats = np.where(finished, parts[0], parts.sum(axis=0))
    return sums


def _partial_scores(game: Game, positions: Array, player: Player) -> Floats:
    scores = np.empty(len(positions), np.float32)
    game.loops("engine.lockstep").score_all(player, workspace(game, player), positions, scores)
    return scores


def train_divided(
    game: Game,
    players: list[Player],
    whole: Player,
    learner: Learner,
    games: int,
    seed: int,
    explore: float,
    map: Map,
) -> None:
    """Play `games` with the divided `players`, and update the weights of `whole`."""
    loops, seats = game.loops("engine.lockstep"), min(games, _MOST_SEATS)
    work = workspace(game, whole, seats=seats)
    arena = new_arena(game, [whole], range(games), seed, [explore], seats=seats)
    while (count := loops.gather(arena, work.moves[0])) >= 0:
        scores = summed_scores(game, players, work.moves[0, :count], map)
        loops.move_and_learn(whole, learner, work, arena, scores)

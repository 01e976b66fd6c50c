"""Training with the features divided among workers (Turian 1997, Listing 2-4).

Many games advance together. For each ply, every worker scores all their moves with its share of
the features, and this process adds the partial sums and moves. It then learns from the finished
games itself, as each update needs the one before it.
"""

from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from gpfeatures.compiling import Array, Floats, Ints
from gpfeatures.engine.buffers import RANDOM, Learner, Player, fixed_player, model_player, workspace
from gpfeatures.features.trees import Feature
from gpfeatures.model.model import Model, Structure
from gpfeatures.parallel import Map
from gpfeatures.problem.game import Game
from gpfeatures.tasks.task import shares


class _Ply(NamedTuple):
    games: Ints  # those that were still going
    positions: Array
    bypassed: Floats  # the score of the best move, where another was explored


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
    """Play `games` with the divided `players`, then update the weights of `whole`."""
    loops, work, rng = (
        game.loops("engine.lockstep"),
        workspace(game, whole),
        np.random.default_rng(seed),
    )
    going, positions = np.arange(games), game.positions(games) + game.problem.start
    points, history = np.zeros(games), []
    for ply in range(game.problem.max_plies):
        options, ends = _options(game, positions, rng.choice(game.roll_table(ply), len(going)))
        scores = summed_scores(game, players, options, map)
        owner = np.repeat(np.arange(len(going)), np.diff(ends, prepend=0))
        explored = rng.random(len(going)) < explore
        starts = np.concatenate([[0], ends[:-1]])
        best = np.where(explored, np.minimum.reduceat(scores, starts), np.nan)
        history.append(_Ply(going, positions, best))
        order = np.lexsort((rng.random(len(scores)), scores * ~explored[owner], owner))
        positions = options[order[starts]]
        results = np.empty(len(going))
        game.probes.results(positions, results)
        points[going] = np.nan_to_num(results) * (1 if ply % 2 else -1)
        going, positions = going[np.isnan(results)], positions[np.isnan(results)]
        if not len(going):
            break
    numbers, trace, bypassed = (np.concatenate(each) for each in zip(*history, strict=True))
    by_game = np.split(np.argsort(numbers, kind="stable"), np.cumsum(np.bincount(numbers))[:-1])
    for number, rows in enumerate(by_game):
        work.trace[: len(rows)], work.bypassed[: len(rows)] = trace[rows], bypassed[rows]
        loops.learn(whole, learner, work, len(rows), points[number], number)


def _options(game: Game, positions: Array, rolls: Ints) -> tuple[Array, Ints]:
    loops, work = game.loops("engine.lockstep"), workspace(game, fixed_player(RANDOM))
    ends, room = np.zeros(len(positions), np.int64), 32 * len(positions)
    while loops.expand(work, positions, rolls, options := game.positions(room), ends) < len(ends):
        room *= 2
    return options[: ends[-1]], ends

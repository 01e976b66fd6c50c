"""Speed beside the best peers, on one core, in one run: `python -m gpfeatures.runs.peers`.

It needs the `bench` extra. Sides take turns, and each figure is a median of CPU times.
"""

import math
import operator
import random
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from typing import Any

import bgbot_cpp
import numpy as np
import pyspiel
from deap import gp

import gpfeatures
from gpfeatures.experiments.settings import prepare
from gpfeatures.experiments.tables.dataset import load_dataset
from gpfeatures.strategies.novelty import grown
from gpfeatures.strategies.proposers import Context, random_operations
from gpfeatures.strategies.strategy import one_thread, seeded

from .cases import table
from .outside import bgsage_training
from .tables import table_peers

Work = Callable[[], int]  # does some, and says how much
_TURNS = 3


def _rate(work: Work) -> float:
    began = time.process_time()
    return work() / (time.process_time() - began)


def _match(problem: str, player: str, games: int) -> int:
    seed = random.randrange(2**32)
    return gpfeatures.match(problem, player, player, games=games, seed=seed, workers=1).games


def _bgsage_pubeval(games: int = 2_000) -> int:
    bgbot_cpp.play_games_pubeval(games, random.randrange(2**31), n_threads=1)
    return games


def _bgsage_training(games: int = 2_000) -> int:
    with bgsage_training((games, 0.1)):
        return games


def _training(features: int) -> Work:
    """RGO's training once its features are in, in shards of the usual size."""
    setup = prepare({"problem": "backgammon", "features": features})
    task, shard = setup.task, range(setup.settings.shard_games)
    model = task.train(setup.first_model(), range(2_000), 0, 0.0)
    with seeded(0):
        context = Context(model, task.examples(model, 0), setup.settings)
        model = task.train(grown(context, random_operations, features), range(2_000), 1, 0.0)

    def work(shards: int = 30) -> int:
        trained = model
        for _ in range(shards):
            trained = task.train(trained, shard, random.randrange(2**32), 0.0)
        return shards * len(shard)

    return work


def _trees(operators: str) -> tuple[Work, Work]:
    """100 random trees on unpacked rows of observables, through our circuit and `gp.compile`."""
    pset = gpfeatures.primitive_set("backgammon", operators=operators)
    model = prepare({"problem": "backgammon"}).first_model()
    with seeded(0):
        kind = float if operators == "polynomial" else bool
        trees = [gp.PrimitiveTree(gp.genFull(pset, 1, 2, kind)) for _ in range(100)]
    model, rng = model.adding(trees, [0] * 100, [0.5] * 100), np.random.default_rng(0)
    vocabulary = model.structure.vocabulary
    holds = rng.random((200_000, len(vocabulary.booleans))) < 0.2
    numbers = rng.integers(6, size=(len(holds), len(vocabulary.numbers))).astype(np.float32)
    # DEAP at its best: the operators that Python has built in.
    fastest = {"AND": operator.and_, "OR": operator.or_, "XOR": operator.xor, "NOT": operator.not_}
    pset.context.update(fastest, ADD=operator.add, SUB=operator.sub, MUL=operator.mul, EXP=math.exp)
    functions = [gp.compile(tree, pset) for tree in trees]
    rows = [(*a, *b) for a, b in zip(holds[:2_000].tolist(), numbers[:2_000].tolist(), strict=True)]
    return (
        lambda: len(model.feature_values(holds, numbers)),
        lambda: len([[function(*row) for function in functions] for row in rows]),
    )


def _openspiel(name: str, games: int) -> int:
    game, seed = pyspiel.load_game(name), random.randrange(2**31)
    bot = pyspiel.MCTSBot(
        game, pyspiel.RandomRolloutEvaluator(games, seed), 2.0, 2, 1000, False, seed, False
    )
    visits: int = bot.mcts_search(game.new_initial_state()).explore_count
    return games * visits  # each visit plays that many out


def _fits() -> tuple[Work, Work]:
    """A classifier with evolved features, on a generated table of 5,000 rows."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        data = load_dataset(table(5_000), None, "classification")

    def fit(learner: Any) -> int:
        with one_thread():
            learner.fit(data.table, data.targets)
        return len(data.targets)

    return partial(fit, gpfeatures.FeatureClassifier()), partial(fit, table_peers(data)["gplearn"])


def main() -> None:
    contests: dict[str, tuple[Work, Work]] = {
        "pubeval against itself, games | bgsage": (
            partial(_match, "backgammon", "pubeval", 20_000),
            _bgsage_pubeval,
        ),
        **{
            f"training with {features:,} features, games | bgsage, 40 hidden units": (
                _training(features),
                _bgsage_training,
            )
            for features in (100, 1_000, 5_000)
        },
        "100 trees, positions | DEAP's `gp.compile`": _trees("boolean"),
        "100 polynomial trees, positions | DEAP's `gp.compile`": _trees("polynomial"),
        "random checkers, games | OpenSpiel": (
            partial(_match, "checkers", "random", 200_000),
            partial(_openspiel, "checkers", 5_000),
        ),
        "random Go on 7 lines, games | OpenSpiel": (
            partial(_match, "go", "random", 10_000),
            partial(_openspiel, "go(board_size=7)", 5_000),
        ),
        "random tic-tac-toe, games | OpenSpiel": (
            partial(_match, "tictactoe", "random", 3_000_000),
            partial(_openspiel, "tic_tac_toe", 1_000_000),
        ),
        "fitting a table, rows | gplearn": _fits(),
    }
    print("| Work | Peer | Ours a second | Peer a second | Ratio |\n|---|---|--:|--:|--:|")
    for name, sides in contests.items():
        sides[0]()  # compiles
        turns = [[_rate(side) for side in sides] for _ in range(_TURNS)]
        ours, theirs = map(statistics.median, zip(*turns, strict=True))
        print(f"| {name} | {ours:,.0f} | {theirs:,.0f} | {ours / theirs:.1f} |", flush=True)


if __name__ == "__main__":
    main()

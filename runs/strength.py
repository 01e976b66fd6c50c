"""How strong the models get, and how soon: `python -m gpfeatures.runs.strength [PART ...]`.

It needs the `bench` extra. Budgets are CPU seconds, so other work on the machine matters little.
"""

import csv
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import gpfeatures
from gpfeatures.features.trees import leaves
from gpfeatures.problem.game import load_game
from gpfeatures.tasks.matches import Contestant, move_values


@contextmanager
def _compared(problem: str, methods: list[str], **settings: Any) -> Iterator[list[dict[str, Any]]]:
    """Each run's figures, with its model."""
    with tempfile.TemporaryDirectory() as folder:
        quick: dict[str, Any] = {
            "curve_games": 2,
            "cross_games": 2,
            "progress": False,
            "workers": 1,
        }
        gpfeatures.compare(problem, methods=methods, out=folder, **quick, **settings)
        runs: list[dict[str, Any]] = list(
            csv.DictReader(Path(folder, "runs.csv").read_text().splitlines())
        )
        for run in runs:
            (place,) = Path(folder).glob(f"{methods.index(run['method']) + 1}-*/seed-{run['seed']}")
            run["model"] = gpfeatures.load_model(place)
        yield runs


def _backgammon(method: str, seconds: float) -> None:
    with _compared("backgammon", [method], seconds=seconds, seeds=3, test_games=40_000) as runs:
        equities = sorted(float(run["equity"]) for run in runs)
        names = statistics.median(leaves(tree) for run in runs for tree in run["model"].trees)
        print(
            f"{method}: {max(float(run['cpu_seconds']) for run in runs):.0f} CPU s at most; "
            f"{', '.join(f'{each:+.3f}' for each in equities)} against pubeval; "
            f"the median formula names {names:g} observables"
        )


def speed() -> None:
    from .outside import bgsage_training

    began = time.process_time()
    with bgsage_training((150_000, 0.1), (50_000, 0.02)) as against_pubeval:
        seconds = time.process_time() - began
        print(f"bgsage: {seconds:.0f} CPU s; {against_pubeval(20_000):+.3f} against pubeval")
    _backgammon("linearise", 0.47 * seconds)  # a last generation may overrun


def readable() -> None:
    for features in (100, 300):
        _backgammon(f"linearise:features={features}", 35)


def lost_lines(model: gpfeatures.Model) -> int:
    """How many lines of play it can lose, from either seat and however it breaks ties."""
    game = load_game(model.problem)

    @cache
    def lost(position: tuple[int, ...], models_turn: bool) -> int:
        if (result := game.result(np.array(position))) is not None:
            return int(models_turn and result < 0)
        options = game.successors(np.array(position))
        if models_turn:
            values = move_values(game, Contestant("", model), np.array(position), options)
            options = options[values >= values.max() - 1e-6]
        return sum(lost(tuple(after), not models_turn) for after in options)

    return sum(lost(tuple(game.problem.start), first) for first in (True, False))


def tictactoe() -> None:
    for method, seconds in (("guided:features=100", 9), ("none", 2)):
        with _compared("tictactoe", [method], seconds=seconds, seeds=10, test_games=2) as runs:
            longest = max(float(run["cpu_seconds"]) for run in runs)
            print(
                f"{method}: {longest:.1f} CPU s at most; lost lines",
                [lost_lines(r["model"]) for r in runs],
            )


def checkers() -> None:
    from .outside import against_mcts

    methods = ["guided", "none:preset=textbook"]
    with _compared("checkers", methods, seconds=120, seeds=1, test_games=2) as runs:
        ours, textbook = (run["model"] for run in runs)
    for depth in (2, 4):
        match = gpfeatures.match(
            "checkers", ours, textbook, games=2_000, depth=depth, workers=1, progress=False
        )
        low, score, high = ((1 + each) / 2 for each in (match.low, match.equity, match.high))
        print(f"depth {depth}: {score:.1%} [{low:.1%}, {high:.1%}] against textbook")
    print(against_mcts("shipped", depth=6, games=100))


def gnubg() -> None:
    from .outside import against_gnubg

    print(against_gnubg("shipped", games=4_000))


PARTS = {part.__name__: part for part in (speed, readable, tictactoe, checkers, gnubg)}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
        sys.stdout.flush()

"""Do the intervals mean what they say? `python -m gpfeatures.runs.calibration`

Every trial plays real games. It exits 1 if a figure is outside its bounds.
"""

import sys
from collections import deque
from collections.abc import Iterator
from functools import partial

import numpy as np
from rich.progress import track

import gpfeatures
from gpfeatures.experiments.comparison import pair_results
from gpfeatures.experiments.evolution import Evolution, State
from gpfeatures.experiments.settings import Leg, prepare
from gpfeatures.parallel import Map
from gpfeatures.problem.game import load_game
from gpfeatures.tasks.matches import play_match
from gpfeatures.tasks.players import find_player
from gpfeatures.tasks.task import Match, derive_seed

Finding = tuple[str, int, int, range]  # what was counted, the count, the trials, the bounds
SEEDS, TRIALS, MATCH_TRIALS, MATCH_GAMES, LONG_GAMES = 10, 200, 1_000, 200, 500_000
PLAYERS = {"backgammon": ("frozen", "pubeval"), "checkers": ("frozen", "material")}


def _equity(seed: int) -> float:
    """The final equity of one small run of RGO."""
    plan = [Leg(stages=[500, 1_500])]
    small = {"features": 10, "plan": plan, "curve_games": 2, "test_games": 400}
    setup = prepare(
        {"problem": "tictactoe", "method": "rgo", "opponent": "random", "seed": seed, **small}
    )
    state = deque(Evolution(setup, map).run(State(setup.first_model())), maxlen=1)[0]
    return float(state.final["match"]["equity"])


def _comparisons(pool: Map) -> Iterator[Finding]:
    seeds = [derive_seed("calibration", i) for i in range(TRIALS * 2 * SEEDS)]
    equities = np.array(list(track(pool(_equity, seeds), "Runs", len(seeds))))
    planted = 4 * equities.std(ddof=1) * np.sqrt(2 / SEEDS)
    same = found = 0
    for a, b in equities.reshape(TRIALS, 2, SEEDS):
        same += "better" in pair_results({"a": a, "b": b})[0].verdict
        found += pair_results({"a": a + planted, "b": b})[0].verdict == "a is better than b"
    yield "a method is called different from itself", same, TRIALS, range(17)
    yield "a planted difference of four standard errors is found", found, TRIALS, range(180, 201)


def _short_match(problem: str, seed: int) -> Match:
    game = load_game(problem)
    a, b = (find_player(game, name) for name in PLAYERS[problem])
    return play_match(game, a, b, MATCH_GAMES, seed)


def _coverage(pool: Map) -> Iterator[Finding]:
    for problem, players in PLAYERS.items():
        truth = gpfeatures.match(problem, *players, games=LONG_GAMES, seed=0, map=pool).equity
        matches = pool(partial(_short_match, problem), range(1, 1 + MATCH_TRIALS))
        covered = sum(m.low <= truth <= m.high for m in track(matches, problem, MATCH_TRIALS))
        yield f"a {problem} interval covers the long match", covered, MATCH_TRIALS, range(930, 971)


def main() -> None:
    with gpfeatures.worker_map() as pool:
        findings = [*_comparisons(pool), *_coverage(pool)]
    for what, count, trials, bounds in findings:
        print(f"{count} of {trials}: {what} (wanted: {bounds[0]} to {bounds[-1]})")
    sys.exit(any(count not in bounds for _, count, _, bounds in findings))


if __name__ == "__main__":
    main()

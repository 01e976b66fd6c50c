"""`match` and `check`: games that train nothing."""

from collections.abc import Mapping
from typing import Any

from gpfeatures.experiments.evolving import workers_for
from gpfeatures.experiments.progress import reporting
from gpfeatures.options import Games, Options, Pairs, Seed
from gpfeatures.parallel import Map
from gpfeatures.problem.checker import Checked, check_game, compile_faults, quick_check
from gpfeatures.problem.game import ProblemLike, load_game
from gpfeatures.tasks.matches import RANDOM_PLAYER, is_brief, play_match
from gpfeatures.tasks.players import PlayerLike, find_player
from gpfeatures.tasks.task import Match


class _MatchSettings(Options):
    games: Pairs
    seed: Seed


class _CheckSettings(Options):
    games: Games
    seed: Seed


def match(
    problem: ProblemLike,
    a: PlayerLike,
    b: PlayerLike,
    *,
    games: int = 10_000,
    depth: int = 1,
    depth_a: int | None = None,
    depth_b: int | None = None,
    seed: int = 0,
    options: Mapping[str, Any] | None = None,
    workers: int | None = None,
    map: Map | None = None,
    progress: bool = True,
) -> Match:
    """Play `a` against `b`, each sequence of dice or each opening from both seats."""
    asked = _MatchSettings.checked({"games": games, "seed": seed})
    depths = [depth if own is None else own for own in (depth_a, depth_b)]
    if workers is None and map is None and is_brief(asked.games, *depths):
        workers = 1
    with workers_for(workers, None, map) as pool, reporting(progress) as reporter:
        game = load_game(problem, options)
        with compile_faults(game):
            first, second = find_player(game, a, depths[0]), find_player(game, b, depths[1])
            quick_check(game)
            play_match(game, RANDOM_PLAYER, RANDOM_PLAYER, 2, 0)  # so that workers need not compile
        return play_match(game, first, second, asked.games, asked.seed, pool, reporter.reached)


def check(
    problem: ProblemLike,
    *,
    games: int = 200,
    seed: int = 0,
    options: Mapping[str, Any] | None = None,
    progress: bool = True,
) -> Checked:
    """Play a problem at random, and raise ProblemError at the first promise that it breaks."""
    asked = _CheckSettings.checked({"games": games, "seed": seed})
    with reporting(progress) as reporter:
        game = load_game(problem, options)
        checked = check_game(game, asked.games, asked.seed, on_progress=reporter.reached)
        with compile_faults(game):
            for name in ["random", *game.problem.baselines]:
                play_match(game, find_player(game, name), RANDOM_PLAYER, 2, asked.seed)
    return checked

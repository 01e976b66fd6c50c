import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import gpfeatures
from gpfeatures.engine.buffers import new_arena, workspace
from gpfeatures.problem.game import load_game
from gpfeatures.tasks.matches import RANDOM_PLAYER, Contestant, move_values, play_pairs
from gpfeatures.tasks.players import find_player
from gpfeatures.tasks.task import Duel


def test_both_seats_get_the_same_dice():
    match = gpfeatures.match("backgammon", "pubeval", "pubeval", games=400)
    assert (match.equity, match.wins, match.losses) == (0, 200, 200)


def test_the_interval_is_over_pairs():
    game = load_game("backgammon")
    duel = play_pairs(game, RANDOM_PLAYER, RANDOM_PLAYER, range(1_000), 3)[0]
    expected = stats.ttest_1samp(duel.points.reshape(-1, 2).mean(axis=1), 0).confidence_interval()
    match = gpfeatures.match("backgammon", "random", "random", games=2_000, seed=3)
    assert (match.low, match.high) == pytest.approx(expected, abs=1e-4)


def test_a_replayed_game_is_one_sample():
    repeated = Duel(np.tile([1.0, 0.0], 1_000), np.zeros(1_000, int)).summary(1)
    assert (repeated.distinct_pairs, repeated.low, repeated.high) == (1, -1, 1)


def test_distinct_pairs_are_all_that_the_players_can_play():
    game = load_game("tictactoe")
    model = find_player(game, "frozen").brain
    weights = np.arange(model.weights.size, dtype=np.float32) ** 2 % 31  # few ties, and no rounding
    player = Contestant("", replace(model, weights=weights[np.newaxis]))

    def lines(position):
        if game.result(position) is not None:
            return 1
        options = game.successors(position)
        values = move_values(game, player, position, options)
        return sum(map(lines, options[values == values.max()]))

    possible = sum(lines(opened) ** 2 for opened in game.successors(np.array(game.problem.start)))
    match = gpfeatures.match("tictactoe", player.brain, player.brain, games=10_000)
    assert 9 < match.distinct_pairs == possible < 2_500


def test_openings_vary_without_dice():
    assert gpfeatures.match("checkers", "textbook", "textbook", games=400).distinct_pairs > 190


def test_workers_change_nothing(cli):
    outputs = [
        cli(
            "match",
            "checkers",
            "material",
            "random",
            "--depth-a",
            2,
            "--games",
            200,
            "--workers",
            n,
            "--json",
        ).out
        for n in (1, 2)
    ]
    match = json.loads(outputs[0])
    assert outputs[0] == outputs[1]
    assert match["wins"] + match["draws"] + match["losses"] == match["games"] == 200
    assert 0.5 < match["low"] < match["equity"] <= match["high"]


def points_and_games(game, players, seats):
    """An arena with one seat plays its games one after another."""
    ready, games = [each.player() for each in players], range(6, 86)
    arena = new_arena(game, ready, games, 5, [0.1], game.opening, alike=2, alone=3, seats=seats)
    points, identities = np.zeros(len(games), np.float32), np.zeros(len(games), np.int64)
    work = workspace(game, *ready, seats=1)  # so little room that games must wait their turn
    game.loops("engine.playing").play_games(
        *ready, work, arena, points, identities, game.positions(0)
    )
    return points.tolist(), identities.tolist()


@pytest.mark.parametrize(
    ("problem", "rival", "depth"),
    [("backgammon", "pubeval", 1), ("backgammon", "random", 1), ("checkers", "material", 3)],
)
def test_games_go_alike_together_and_alone(problem, rival, depth):
    game = load_game(problem)
    model = find_player(game, "shipped").brain
    exact = replace(model, weights=(model.weights * 1024).round() / 1024)  # sums in any order
    players = Contestant("", exact), find_player(game, rival, depth)
    together = points_and_games(game, players, 32)
    assert together == points_and_games(game, players, 1)
    assert len(set(together[1])) == 80

import json

import numpy as np
import pytest
from scipy import stats

import gpfeatures
from gpfeatures.problem.game import load_game
from gpfeatures.tasks.matches import RANDOM_PLAYER, play_pairs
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
    assert gpfeatures.match("tictactoe", "frozen", "frozen", games=10_000).distinct_pairs < 2_500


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

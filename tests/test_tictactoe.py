from functools import cache

import numpy as np
import pytest

import gpfeatures
from gpfeatures.problem.game import load_game


def test_the_published_numbers_of_positions_and_games():
    game = load_game("tictactoe")

    @cache
    def games(position):
        if game.result(np.array(position)) is not None:
            return 1
        return sum(games(tuple(after)) for after in game.successors(np.array(position)))

    assert games((0, 0)) == 255_168
    assert games.cache_info().currsize == 5_478


def test_perfect_never_loses_and_draws_count_as_draws():
    against_random = gpfeatures.match("tictactoe", "perfect", "random", games=2_000)
    assert against_random.losses == 0
    assert against_random.equity == against_random.wins / 2_000 > 0.8
    assert gpfeatures.match("tictactoe", "perfect", "perfect", games=200).draws == 200


def test_full_lookahead_agrees_with_the_solution():
    values = [
        {
            m.move: round(m.value)
            for m in gpfeatures.moves("tictactoe", "X........", model=p, depth=d).moves
        }
        for p, d in (("perfect", 1), ("frozen", 9))
    ]
    assert values[0] == values[1]
    assert [move for move, value in values[0].items() if value == 0] == ["b2"]


def test_the_board_has_eight_symmetries():
    assert len(load_game("tictactoe").vocabulary.images) + 1 == 8


@pytest.mark.parametrize("text", ["XX.......", "O........", "XXXOOO...", "X"])
def test_impossible_positions_are_refused(text):
    with pytest.raises(gpfeatures.InputError, match="not a tictactoe position"):
        gpfeatures.moves("tictactoe", text)

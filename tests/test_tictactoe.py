from functools import cache

import numpy as np
import pytest

import gpfeatures
from gpfeatures.problem.game import load_game
from gpfeatures.tasks.matches import move_values
from gpfeatures.tasks.players import find_player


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


def test_the_shipped_model_loses_no_line_from_either_seat():
    game = load_game("tictactoe")
    shipped = find_player(game, "shipped")

    @cache
    def can_lose(position, its_turn):
        if (result := game.result(np.array(position))) is not None:
            return its_turn and result < 0
        options = game.successors(np.array(position))
        if its_turn:
            values = move_values(game, shipped, np.array(position), options)
            options = options[values >= values.max() - 1e-6]
        return any(can_lose(tuple(after), not its_turn) for after in options)

    assert not can_lose((0, 0), True)
    assert not can_lose((0, 0), False)

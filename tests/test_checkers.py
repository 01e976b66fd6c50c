import numpy as np
import pytest
from gpfeatures.problems.checkers import board, notation
from numba import njit

import gpfeatures
from gpfeatures.problem.game import load_game


def names(fen):
    return sorted(move.move for move in gpfeatures.moves("checkers", fen).moves)


def test_moves_agree_with_outside_engines(reference):
    for case in reference("checkers/moves.jsonl"):
        found = gpfeatures.moves("checkers", case["fen"])
        assert sorted(move.position for move in found.moves) == case["after"], case
        assert len({move.move for move in found.moves}) == case["n"]
        assert found.result == (None if case["n"] else -1)


@njit
def perft(position, depth, buffers):
    count = board.moves(position, 0, buffers[depth])
    if depth == 1:
        return count
    total = 0
    for i in range(count):
        total += perft(buffers[depth, i], depth - 1, buffers)
    return total


def test_perft_matches_the_published_counts():
    # OEIS A133046, and Aart Bik's table.
    game = load_game("checkers")
    counts = [perft(game.problem.start, depth, game.positions(10, 256)) for depth in range(1, 10)]
    assert counts == [7, 49, 302, 1469, 7361, 36768, 179740, 845931, 3963680]


def test_a_capture_is_forced_and_goes_on():
    assert names("B:W14,23:B1,9") == ["9x18x27"]


def test_crowning_ends_the_move():
    (move,) = gpfeatures.moves("checkers", "B:W26,27:B22").moves
    assert (move.move, move.position) == ("22x31", "W:W27:BK31")


def test_forty_quiet_moves_each_is_a_draw():
    game, position = load_game("checkers"), notation.parse("B:WK32:BK1")
    for _ in range(80):
        assert game.result(position) is None
        position = next(
            p for p in game.successors(position) if set(notation._pieces(p)) <= {1, 5, 28, 32}
        )
    assert game.result(position) == 0


def test_the_textbooks_six_numbers():
    position = notation.parse("B:W14,K19,30:B9,K23,5,1")
    numbers = load_game("checkers").observe(position[np.newaxis]).numbers[0]
    assert numbers.tolist() == [4, 3, 1, 1, 1, 2]


@pytest.mark.parametrize(
    "fen", ['[FEN "B:W21-32:B1-12"]', "b:b1-12:w21-32.", " B : W21-32 : B1-12 "]
)
def test_fen_as_people_write_it(fen):
    assert names(fen) == ["10-14", "10-15", "11-15", "11-16", "12-16", "9-13", "9-14"]


@pytest.mark.parametrize(
    "fen", ["B:W33:B1", "B:W5:B5", "B:W1:B5", "B:W:B1", "B:W5:W9", "B:W5-20:B1", "x"]
)
def test_impossible_positions_are_refused(fen):
    with pytest.raises(gpfeatures.InputError, match="not a checkers position"):
        names(fen)


def test_textbook_beats_random_nine_times_in_ten():
    match = gpfeatures.match("checkers", "textbook", "random", depth=2, games=400, workers=1)
    assert match.wins >= 0.9 * match.games

import numpy as np
import pytest
from gpfeatures.problems.backgammon import board, notation, observables, pubeval

import gpfeatures
from gpfeatures.problem.game import load_game
from gpfeatures.tasks.matches import RANDOM_PLAYER, play_pairs

START = "4HPwATDgc/ABMA"


@pytest.fixture(scope="module")
def game():
    return load_game("backgammon")


def roll_number(game, dice):
    return list(game.problem.rolls).index(f"{max(dice)}{min(dice)}")


def position(own, other):
    return board.from_counts(*([side.get(p, 0) for p in range(1, 26)] for side in (own, other)))


def names(own, other, roll):
    found = gpfeatures.moves("backgammon", notation.write(position(own, other)), roll)
    return sorted(move.move for move in found.moves)


def test_moves_agree_with_outside_engines(game, reference):
    for case in reference("backgammon/moves.jsonl"):
        before = board.from_counts(case["own"], case["opp"])
        found = game.successors(before, roll_number(game, case["dice"]))
        assert len(found) == case["n"], case
        if "after" in case:
            expected = [(after["own"], after["opp"]) for after in case["after"]]
            assert sorted(board.to_counts(after)[::-1] for after in found) == expected


def test_results_agree_with_outside_engines(game, reference):
    for case in reference("backgammon/results.jsonl"):
        assert game.result(board.from_counts(case["own"], case["opp"])) == case["result"]
        assert game.result(board.from_counts(case["opp"], case["own"])) == -case["result"]


def test_pubeval_has_tesauros_weights(reference):
    for phase, weights in reference("pubeval/weights.json").items():
        assert pubeval._WEIGHTS[phase] == pytest.approx(weights, abs=1e-4)


def test_pubeval_chooses_as_the_original_does(reference):
    for case in reference("pubeval/choices.jsonl"):
        before = board.from_counts(case["position"]["own"], case["position"]["opp"])
        roll = "".join(map(str, case["dice"]))
        best = gpfeatures.moves("backgammon", notation.write(before), roll, model="pubeval").moves[
            0
        ]
        assert best.position == notation.write(
            board.from_counts(case["best"]["opp"], case["best"]["own"])
        )
        if case["kind"] != "wins":
            assert best.value == pytest.approx(case["score"], abs=1e-4)


def test_position_ids(game):
    assert notation.write(game.problem.start) == START
    assert notation.write(position({1: 2}, {6: 3})) == "4AAAMAAAAAAAAA"


def test_both_dice_or_else_the_larger():
    assert names({24: 1}, {12: 2}, "65") == ["24/18"]
    assert names({24: 1}, {7: 2, 12: 2}, "65") == ["24/19"]


def test_the_bar_comes_first_and_a_closed_board_is_a_pass():
    assert names({25: 1, 6: 2}, dict.fromkeys(range(1, 7), 2), "31") == ["pass"]
    assert names({25: 2, 6: 2}, {1: 2}, "31") == ["bar/22"]


def test_even_the_last_checker_plays_both_dice_if_it_can():
    assert names({2: 1}, {24: 1}, "21") == ["2/1*/off"]
    assert names({2: 1}, {24: 2}, "21") == ["2/off"]


def test_the_first_roll_is_never_a_double(game):
    _, seen = play_pairs(game, RANDOM_PLAYER, RANDOM_PLAYER, range(150), 0, keep=100_000)
    starts = np.flatnonzero((seen == game.problem.start).all(axis=1))
    allowed = {
        after.tobytes()
        for number, roll in enumerate(game.problem.rolls)
        if roll[0] != roll[1]
        for after in game.successors(game.problem.start, number)
    }
    assert len(starts) == 300
    assert all(after.tobytes() in allowed for after in seen[starts + 1])


def test_observables_say_what_their_names_say(game):
    _, seen = play_pairs(game, RANDOM_PLAYER, RANDOM_PLAYER, range(5), 1, keep=2_000)
    observed = game.observe(seen)
    for each, holds, phase in zip(
        seen, game.vocabulary.unpack(observed.rows), observed.phases, strict=True
    ):
        sides = board.to_counts(each)
        expected = {
            observables.name(side, point, least)
            for side, counts in zip(observables.SIDES, sides, strict=True)
            for point, count in enumerate([15 - sum(counts), *counts])
            for least in range(1, min(count, 6 if point else 14) + 1)
        }
        assert set(np.array(game.vocabulary.booleans)[holds]) == expected
        assert phase == (sum(np.flatnonzero(counts).max() + 1 for counts in sides) < 25)


def test_every_move_reads_back_from_its_name(game):
    rng = np.random.default_rng(0)
    _, seen = play_pairs(game, RANDOM_PLAYER, RANDOM_PLAYER, range(1), 2, keep=2_000)
    for before in seen:
        roll = int(rng.integers(21))
        for after in game.successors(before, roll)[:25]:
            name = notation.name_move(before, roll, after)
            assert (notation.read_move(before, roll, name.replace("pass", "")) == after).all(), name


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("4HPwATDgc/ABM 31", "14 letters"),
        ("////////////// 31", "more than 15"),
        ("AAAAAAAAAAAAAA 31", "both sides have borne off"),
        (f"{notation.write(position({24: 1}, {1: 1}))} 31", "both sides stand"),
        (f"{START} 71", "not a roll"),
        (START, "roll is missing"),
    ],
)
def test_impossible_positions_are_refused(cli, line, cause):
    result = cli("moves", "backgammon", "--json", stdin=line)
    assert (result.status, result.out) == (2, "")
    assert cause in result.err

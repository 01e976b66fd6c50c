import json
import os
import subprocess
from pathlib import Path

import pytest
from helpers import COMMAND, CONNECT_FOUR, QUICK

import gpfeatures
from gpfeatures.problem.game import load_game

NIM = """\
import numpy as np
from numba import njit
from gpfeatures import PLAYING, Problem, mark

MOST = 2

@njit
def moves(position, roll, out):
    count = min(position[0], MOST)
    for i in range(count):
        out[i, 0] = position[0] - i - 1
    return count

@njit
def result(position):
    return PLAYING if position[0] else -1.0

@njit
def observe(position, bits):
    mark(bits, position[0])

def problem(heap=10):
    names = [f"heap={n}" for n in range(heap + 1)]
    start = np.array([heap], np.int8)
    return Problem("nim", start, moves, result, observe, names, max_moves=3, max_plies=heap)
"""


def nim(old="", new=""):
    assert old in NIM
    Path("nim.py").write_text(NIM.replace(old, new, 1))
    return "nim.py"


@pytest.mark.parametrize("problem", ["backgammon", "checkers", "tictactoe", CONNECT_FOUR])
def test_our_problems_keep_their_promises(cli, problem):
    assert json.loads(cli("check", problem, "--games", 10, "--json").out)["positions"] > 50


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("    return count", "    position[0] = 0\n    return count", "changes its input"),
        ("MOST = 2", "MOST = 9", "overflows the move buffer"),
        (
            "position[0] - i - 1",
            "position[0] - 1",
            "same position twice",
        ),
        (
            "out[i, 0] = position[0] - i - 1",
            "out[i, 0] = i + 2",
            "never ends",
        ),
        ("range(heap + 1)", "range(heap)", "wrong number of observables"),
        ("mark(bits, position[0])", "mark(bits, 700)", "wrong number of observables"),
        (
            "min(position[0], MOST)",
            "smallest(position[0], MOST)",
            "nim.py, line 9 does not compile",
        ),
        ("mark(bits, position[0])", "bits[0] = 'a' + 1", "nim.py, line 20 does not compile"),
        ("PLAYING if position[0] else -1.0", "PLAYING", "no move in an unfinished game"),
        ("PLAYING if position[0] else -1.0", "None if position[0] else -1.0", r"result\(\)"),
        ("else -1.0", "else -2.0", "beyond max_points"),
        ("MOST = 2", "MOST = 2 / 0", "nim.py, line 5: ZeroDivisionError"),
        ("def problem", "def game", "defines no problem"),
        ("max_moves=3", "max_moves=0", "max_moves"),
    ],
)
def test_a_faulty_plug_in_is_named_before_any_work(old, new, cause):
    for command in (gpfeatures.check, lambda file: gpfeatures.evolve(file, workers=1)):
        with pytest.raises(gpfeatures.InputError, match=cause):
            command(nim(old, new))
    assert not Path("results").exists()


def test_a_file_runs_on_workers_and_its_model_records_its_options():
    run = gpfeatures.evolve(
        nim(), method="rgo", games=4_000, workers=2, options={"heap": 13}, **QUICK
    )
    assert run.opponent == "frozen at depth 2"
    best = gpfeatures.moves("nim.py", "13", model=run.out, options={"heap": 13}).moves[0]
    assert best.position == "12"  # a multiple of three wins
    with pytest.raises(gpfeatures.InputError, match="'heap': 13"):
        gpfeatures.match("nim.py", run.out, "random")


def count_moves(**environment):
    done = subprocess.run(
        [*COMMAND, "moves", "nim.py", "--json"],
        input="start",
        capture_output=True,
        text=True,
        check=True,
        env=os.environ | {"NUMBA_CACHE_DIR": "cache", "PYTHONDONTWRITEBYTECODE": "1"} | environment,
    )
    return len(json.loads(done.stdout)["moves"]), "Compiling" in done.stderr


def test_compiled_code_is_kept_but_never_stale():
    nim("MOST = 2", "from limits import MOST")
    Path("limits.py").write_text("MOST = 2")
    assert [count_moves(), count_moves()] == [(2, True), (2, False)]
    nim("MOST = 2", "from limits import MOST  # a comment changes nothing")
    assert count_moves() == (2, False)
    Path("limits.py").write_text("MOST = 3")
    assert count_moves() == (3, True)


def test_a_recursive_plug_in_runs_twice():
    recursive = "@njit\ndef most(n):\n    return 0 if n == 0 else 1 + other(n - 1)\n\n"
    recursive += (
        "@njit\ndef other(n):\n    return 0 if n == 0 else 1 + most(n - 1)\n\n@njit\ndef moves"
    )
    Path("nim.py").write_text(
        NIM.replace("@njit\ndef moves", recursive).replace(", MOST)", ", most(3))")
    )
    assert count_moves()[0] == count_moves()[0] == 3


def test_editing_a_file_in_one_process_takes_effect():
    counts = [
        len(load_game(nim("MOST = 2", f"MOST = {n}")).successors(load_game("nim.py").problem.start))
        for n in (2, 3)
    ]
    assert counts == [2, 3]

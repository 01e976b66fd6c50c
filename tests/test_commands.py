import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from helpers import QUICK

import gpfeatures


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("evolve backgamon", "Did you mean 'backgammon'"),
        ("evolv backgammon", "Did you mean 'evolve'"),
        ("evolve backgammon --method rog", "Did you mean 'rgo'"),
        ("evolve backgammon --set chilren=3", "Did you mean 'children'"),
        ("evolve backgammon --set preset=papers", "Did you mean 'paper'"),
        ("evolve backgammon --feature 3", "Did you mean '--features'"),
        ("evolve backgammon --games -5", "games=-5"),
        ("evolve backgammon --games many", "invalid int"),
        ("evolve backgammon --seconds nan", "seconds=nan"),
        ("evolve backgammon --games 5 --seconds 5", "one budget"),
        ("evolve backgammon --features 1000000", "20000"),
        ("evolve backgammon --workers 0", "workers"),
        ("evolve backgammon --set td_lambda=1.5", "td_lambda=1.5"),
        ("evolve backgammon --set step", "KEY=VALUE"),
        ("evolve backgammon --set options.size=3", "no option 'size'"),
        ("evolve backgammon --set experience=teacher", "partner"),
        ("evolve backgammon --start pubeval", "no weights"),
        ("evolve missing.py", "no file"),
        ("match backgammon pubevil random", "Did you mean 'pubeval'"),
        ("match backgammon pubeval random --games 7", "even"),
        ("match backgammon pubeval random --depth 2", "cannot look ahead"),
        ("match tictactoe perfect random --depth 0", "depth=0"),
        ("compare tictactoe --methods rgo,iaa", "Did you mean 'ia'"),
        ("compare tictactoe --seeds 0", "seeds=0"),
        ("run paper-rg", "Did you mean 'paper-rgo'"),
        ("run paper-100x --games 1000", "their own"),
        ("evolve tictactoe --set out=2024", "no setting"),
        ("match tictactoe random random --set options=3", "options.size"),
        ("resume nowhere", "not a run folder"),
        ("show nowhere", "Cannot read"),
    ],
)
def test_bad_input_exits_2_with_a_short_message(cli, words, message):
    result = cli(*words.split())
    assert (result.status, result.out) == (2, "")
    assert message in result.err
    assert len([line for line in result.err.splitlines() if "Compiling" not in line]) <= 2
    assert not list(Path().iterdir())


def test_a_run_folder_is_whole_and_never_overwritten(cli, backgammon_run):
    folder = Path(backgammon_run.out)
    before = {path.name: path.read_bytes() for path in folder.iterdir()}
    assert {
        "settings.toml",
        "log.jsonl",
        "model.json",
        "report.html",
        "curve.png",
        "trees.png",
    } <= set(before)
    assert cli("evolve", "backgammon", "--out", folder).status == 2
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == before
    sources = re.findall(r'(?:src|href)="(.{10})', before["report.html"].decode())
    assert "boards.png" in before
    assert sources == ["data:image"] * 3


def test_settings_toml_repeats_a_run(backgammon_run):
    again = gpfeatures.run(Path(backgammon_run.out, "settings.toml"), workers=1)
    assert (
        Path(again.out, "model.json").read_bytes()
        == Path(backgammon_run.out, "model.json").read_bytes()
    )


@pytest.mark.parametrize("method", ["rgo", "ia", "guided"])
def test_a_timed_run_records_work_that_replays(method):
    timed = gpfeatures.evolve(
        "tictactoe", method=method, features=30, seconds=0.5, workers=1, **QUICK
    )
    written = tomllib.loads(Path(timed.out, "settings.toml").read_text())
    assert "seconds" not in written
    assert written["plan"][0]["stops"][-1] == timed.games > 0
    again = gpfeatures.run(timed.out, workers=1)
    assert Path(again.out, "model.json").read_bytes() == Path(timed.out, "model.json").read_bytes()


def test_moves_answers_each_line(cli):
    lines = "\ufeff4HPwATDgc/ABMA 31\r\n\r\n4HPwATDgc/ABMA  1-3\r\nAAAAwP8fAAAAAA\r\n"
    first, second, over = map(
        json.loads, cli("moves", "backgammon", "--json", stdin=lines).out.splitlines()
    )
    assert first == second
    assert len(first["moves"]) == 16
    assert {"move": "8/5 6/5", "position": "sGfwATDgc/ABMA"} in first["moves"]
    assert over == {"result": -2, "moves": []}


def test_moves_are_ranked_by_a_model(cli, backgammon_run):
    out = cli("moves", "backgammon", "--model", backgammon_run.out, "--json", stdin="start 66").out
    values = [move["value"] for move in json.loads(out)["moves"]]
    assert values == sorted(values, reverse=True)
    assert values[0] > values[-1]


def test_help_imports_nothing_heavy():
    code = "import sys, gpfeatures.cli.main; print({'numpy', 'numba', 'zmq'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("problem", "rival"),
    [("backgammon", "pubeval"), ("checkers", "material"), ("tictactoe", "perfect")],
)
def test_a_person_plays_a_game_with_hints_and_second_tries(problem, rival):
    said = []

    def person():
        while True:
            yield "99/98"
            assert "Type a move" in said[-1]
            count = len(said)
            yield "hint"
            yield said[count].rsplit(maxsplit=1)[0].upper()

    typing = person()
    played = gpfeatures.play(problem, rival, seed=1, ask=lambda _: next(typing), say=said.append)
    assert played.points is not None
    assert re.match("You win|You lose|It is a draw", said[-1])


def test_play_takes_other_spellings_and_ends_with_the_input(cli):
    result = cli("play", "checkers", "material", stdin="11 15\n")
    assert result.status == 0
    assert "You play 11-15" in result.out


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("evolve go --set size=5", "options.size=5"),
        ("match shipped pubeval", "match PROBLEM A B"),
        ("compare tictactoe --methods rgo ia", "commas"),
        ("show shipped", "backgammon, checkers"),
        ("show stopped", "gpfeatures resume stopped"),
        ("show t.csv", "run folder"),
        ("predict t.csv stopped", "model first"),
    ],
)
def test_a_newcomers_slips_get_advice(cli, words, advice):
    Path("stopped").mkdir()
    Path("stopped/checkpoint.npz").touch()
    Path("t.csv").write_text("a,b\n1,2\n")
    result = cli(*words.split())
    assert result.status == 2
    assert advice in result.err


def test_a_shipped_model_is_exported_by_its_problems_name_and_the_files_kind():
    assert gpfeatures.export("tictactoe", out="m.tex").text.startswith("%")


def test_play_on_another_board_needs_no_shipped_model(cli):
    assert "against frozen" in cli("play", "go", "--set", "options.size=5", stdin="quit").out

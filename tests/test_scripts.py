"""gpfeatures inside users' own programs, the manual's examples among them."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import CONNECT_FOUR, EXAMPLES, QUICK, evolved

import gpfeatures
from gpfeatures.model.storage import model_text
from gpfeatures.problem.game import load_game

SETTINGS = {"method": "ia", "games": 3_000, **QUICK}
CALL = f"gpfeatures.evolve('tictactoe', out='run', **{SETTINGS}"
NO_GUARD = f"import gpfeatures\n{CALL}, workers=2)\n"
UNDER_SCOOP = f"import gpfeatures\nif __name__ == '__main__':\n    {CALL})\n"
OWN_MAP = f"""\
import gpfeatures, multiprocessing
from deap import base
if __name__ == '__main__':
    with multiprocessing.get_context('spawn').Pool(2) as pool:
        toolbox = base.Toolbox()
        toolbox.register('map', pool.map)
        {CALL}, map=toolbox.map)
"""
# SCOOP's own launcher listens on every interface, so it gets a network with only loopback.
ISOLATED = [
    "unshare",
    "--map-root-user",
    "--net",
    "sh",
    "-c",
    'ip link set lo up && exec "$@"',
    "-",
]


def assert_same_as_serial(command, script):
    Path("script.py").write_text(script)
    for name in ("problems", "runs"):
        Path(name).mkdir()
        Path(name, "__init__.py").write_text("raise SystemExit('not ours')")
    expected = model_text(evolved("tictactoe", **SETTINGS).model)
    subprocess.run([*command, "script.py"], check=True, timeout=300)
    assert Path("run/model.json").read_text() == expected


@pytest.mark.parametrize("script", [NO_GUARD, OWN_MAP], ids=["no main guard", "own map"])
def test_a_users_script(script):
    assert_same_as_serial([sys.executable], script)


def test_a_users_script_under_scoop():
    if subprocess.run(" ".join(map(repr, [*ISOLATED, "true"])), shell=True, check=False).returncode:
        pytest.skip("cannot make a private network namespace here")
    assert_same_as_serial(
        [*ISOLATED, sys.executable, "-m", "scoop", "--hosts", "127.0.0.1", "-n", "2"], UNDER_SCOOP
    )


def test_nsga2_trades_strength_against_size():
    out = subprocess.check_output([sys.executable, EXAMPLES / "nsga2.py"], text=True)
    front = [
        (int(nodes), float(equity)) for nodes, equity in re.findall(r"(\d+) nodes: (\S+)", out)
    ]
    assert len(front) > 1
    assert front[-1][0] > front[0][0]
    assert front[-1][1] > front[0][1]


def test_the_connect_four_tutorial():
    assert len(Path(CONNECT_FOUR).read_text().splitlines()) < 100
    game = load_game(CONNECT_FOUR)
    positions = [game.problem.start]
    for expected in (7, 49, 238, 1120, 4263):  # OEIS A212693
        positions = list({a.tobytes(): a for p in positions for a in game.successors(p)}.values())
        assert len(positions) == expected
    three_each = f"{0b111},{0b111 << 7}"
    best = gpfeatures.moves(CONNECT_FOUR, three_each, model="frozen").moves[0]
    assert (best.move, gpfeatures.moves(CONNECT_FOUR, best.position).result) == ("A", -1)

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import COMMAND, QUICK, evolved

import gpfeatures
from gpfeatures.experiments import comparing, evolving
from gpfeatures.experiments import folder as folders
from gpfeatures.experiments.settings import prepare
from gpfeatures.model.storage import model_text, shortest
from gpfeatures.problem.game import load_game
from gpfeatures.tasks.divided import divide, summed_scores
from gpfeatures.tasks.matches import RANDOM_PLAYER, play_pairs


def model_bytes(folder):
    return Path(folder, "model.json").read_bytes()


def stopping_after(calls):
    def stopping_map(function, items):
        nonlocal calls
        if (calls := calls - 1) < 0:
            raise KeyboardInterrupt
        return map(function, items)

    return stopping_map


@pytest.mark.parametrize("method", ["rgo", "ia", "guided", "linearise"])
def test_a_stopped_run_resumes_to_the_same_model(method):
    settings = {"method": method, "games": 2_000, "features": 30, **QUICK}
    with pytest.raises(KeyboardInterrupt) as stop:
        gpfeatures.evolve("backgammon", out="run", map=stopping_after(18), **settings)
    assert "gpfeatures resume run" in stop.value.__notes__[0]
    with pytest.raises(KeyboardInterrupt):
        gpfeatures.resume("run", map=stopping_after(12))
    gpfeatures.resume("run", workers=1)
    assert model_bytes("run").decode() == model_text(evolved("backgammon", **settings).model)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_signals_leave_a_run_that_resumes(number):
    words = "evolve tictactoe --method ia --games 400000 --workers 2 --out run --set test_games=2"
    with subprocess.Popen([*COMMAND, *words.split()], stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "generations accepted" in line)
        with pytest.raises(gpfeatures.InputError, match="Another process"):
            gpfeatures.resume("run")
        process.send_signal(number)
        said = process.stderr.read()
    assert process.returncode == (-number if number == signal.SIGKILL else 128 + number)
    assert ("gpfeatures resume run" in said) == (number != signal.SIGKILL)
    assert "Traceback" not in said
    gpfeatures.resume("run", workers=1)
    assert model_bytes("run").decode() == model_text(
        evolved("tictactoe", method="ia", games=400_000).model
    )


@pytest.mark.parametrize("more", [{"games": 1_500}, {"seconds": 0.2}])
def test_a_finished_run_takes_more_budget_and_still_replays(more):
    first = gpfeatures.evolve("tictactoe", method="rgo", games=2_000, out="run", workers=1, **QUICK)
    assert gpfeatures.resume("run", workers=1).games == 2_000
    longer = gpfeatures.resume("run", workers=1, **more)
    assert longer.games >= 2_000 + more.get("games", 1)
    assert Path("run/model-2000.json").read_text() == model_text(first.model)
    assert longer.model.formulas == first.model.formulas
    assert model_bytes(gpfeatures.run("run", workers=1).out) == model_bytes("run")


def test_a_comparison_keeps_its_finished_seeds_and_takes_more_budget():
    settings = {
        "methods": "rgo,none",
        "seeds": 2,
        "games": 500,
        "test_games": 100,
        "cross_games": 2,
    }
    whole = gpfeatures.compare("tictactoe", out="run", workers=1, **settings)
    shutil.rmtree("run/2-none/seed-1")
    kept = Path("run/1-rgo/seed-0/model.json").stat().st_mtime_ns
    assert gpfeatures.resume("run", workers=1) == whole
    assert Path("run/1-rgo/seed-0/model.json").stat().st_mtime_ns == kept
    gpfeatures.resume("run", games=300, workers=1)
    assert gpfeatures.load_model("run/2-none/seed-1").notes["games"] == 800


def test_a_full_disk_leaves_a_folder_that_resumes(cli, monkeypatch):
    real, calls = np.savez, iter(range(10**6))

    def filling(file, **arrays):
        if next(calls) < 5:
            return real(file, **arrays)
        file.write(b"PK half a checkpoint")
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(folders.np, "savez", filling)
        patch.setattr(evolving, "_CHECKPOINT_SECONDS", 0)
        patch.setattr(evolving, "_CHECKPOINT_SHARE", 1e9)
        result = cli(
            "evolve",
            "tictactoe",
            "--method",
            "rgo",
            "--games",
            5000,
            "--workers",
            1,
            "--out",
            "run",
        )
    assert result.status == 1
    assert "No space left" in result.err and "gpfeatures resume run" in result.err
    assert (
        0
        < folders.load_state(
            Path("run"), prepare({"problem": "tictactoe", "method": "rgo", "games": 5_000})
        ).games
        < 5_000
    )
    gpfeatures.resume("run", workers=1)
    assert model_bytes("run").decode() == model_text(
        evolved("tictactoe", method="rgo", games=5_000).model
    )


def test_a_workers_exception_shows_its_traceback(cli):
    Path("broken.py").write_text(
        "from gpfeatures import Strategy\n"
        "def fail(item):\n"
        "    return 1 / item\n"
        "class strategy(Strategy):\n"
        "    def step(self, model, turn):\n"
        "        list(self.toolbox.map(fail, [0]))\n"
    )
    result = cli("evolve", "tictactoe", "--method", "broken.py", "--workers", 2)
    assert result.status == 1
    assert "line 3, in fail" in result.err and "ZeroDivisionError" in result.err


@pytest.mark.parametrize("problem", ["backgammon", "tictactoe"])
def test_divided_features_give_the_serial_sums(problem):
    game, model = load_game(problem), evolved(problem, method="rgo", features=90, games=500).model
    positions = play_pairs(game, RANDOM_PLAYER, RANDOM_PLAYER, range(3), 0, keep=900)[1]
    serial = summed_scores(game, divide(model, 1), positions, map)
    assert serial.std() > 0.01
    np.testing.assert_allclose(
        summed_scores(game, divide(model, 7), positions, map), serial, atol=1e-5
    )


def test_training_with_divided_features_learns_alike_on_any_workers():
    problem = "tictactoe"
    settings = {
        "method": "rgo",
        "divide": "features",
        "games": 1_500,
        "base_games": 1,
        "opponent": "random",
        "test_games": 400,
    }
    state = evolved(problem, **settings)
    assert state.final["match"]["low"] > 0.3
    with gpfeatures.worker_map(2) as pool:
        assert model_text(evolved(problem, pool, **settings).model) == model_text(state.model)


def test_a_comparison_checkpoints_its_unfinished_runs(monkeypatch):
    settings = {"methods": "ia", "seeds": 2, "games": 600, "test_games": 20}
    whole = gpfeatures.compare("tictactoe", workers=1, **settings)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(comparing, "_SLICE_SECONDS", -1)
        gpfeatures.compare("tictactoe", out="run", map=stopping_after(9), **settings)
    assert "generation" in Path("run/1-ia/seed-1/log.jsonl").read_text()
    assert gpfeatures.resume("run", workers=1).methods == whole.methods


@pytest.mark.parametrize(
    ("old", "new"), [("games = 300", "games = 900"), ("step = 0.5", "step = 1")]
)
def test_resume_refuses_settings_that_are_not_the_checkpoints(old, new):
    gpfeatures.evolve("tictactoe", method="none", games=300, out="run", workers=1, **QUICK)
    recipe = Path("run/settings.toml")
    recipe.write_text(recipe.read_text().replace(old, new))
    with pytest.raises(gpfeatures.InputError, match="not what it was"):
        gpfeatures.resume("run", workers=1)
    Path("run/checkpoint.npz").unlink()
    with pytest.raises(gpfeatures.InputError, match="would be lost"):
        gpfeatures.resume("run", workers=1)


def test_a_replay_has_the_same_players_whatever_folders_are_called():
    small = {"method": "none", "games": 300, "workers": 1, "curve_games": 2}
    for name in ("perfect", "earlier"):
        gpfeatures.evolve("tictactoe", out=name, **small)
    first = gpfeatures.evolve("tictactoe", opponent="perfect", start="earlier", out="run", **small)
    again = gpfeatures.run("run", workers=1)
    assert (again.equity, model_bytes(again.out)) == (first.equity, model_bytes("run"))
    gpfeatures.resume("earlier", games=100, workers=1)
    with pytest.raises(gpfeatures.InputError, match="The start of run is not what it was"):
        gpfeatures.resume("run", workers=1)


def test_an_interrupt_while_a_model_is_spelt_out_is_not_lost():
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        for delay in np.linspace(0.01, 0.1, 10):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_VIRTUAL, delay)
                for _ in range(1_000):
                    shortest(np.linspace(0, 1, 5_000))
    finally:
        signal.signal(signal.SIGVTALRM, previous)


def test_an_interrupt_inside_the_compiler_is_not_lost(tmp_path):
    script = """
import os, signal
from numba.core.codegen import CPUCodeLibrary as Library
from gpfeatures.cli.main import main
keep = Library._object_compiled_hook
signals = [signal.SIGTERM]
def interrupted(*arguments):
    while signals:
        os.kill(os.getpid(), signals.pop())
    keep(*arguments)
Library._object_compiled_hook = interrupted
main()
"""
    done = subprocess.run(
        [sys.executable, "-c", script, "check", "tictactoe"],
        env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr.splitlines()[-1]) == (143, "gpfeatures: Stopped.")
    assert "Traceback" not in done.stderr

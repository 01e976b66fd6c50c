import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import evolved

import gpfeatures
from gpfeatures.problem.game import load_game
from gpfeatures.tasks.matches import RANDOM_PLAYER, Contestant, move_values, play_pairs


@pytest.mark.parametrize("problem", ["backgammon", "checkers", "tictactoe"])
def test_the_exported_file_picks_the_models_moves(problem):
    game = load_game(problem)
    model = evolved(problem, method="rgo", inputs="all", features=25, games=1_000).model
    gpfeatures.export(model, out="exported.py")
    score = runpy.run_path("exported.py", run_name="__main__")["score"]
    positions = play_pairs(game, RANDOM_PLAYER, RANDOM_PLAYER, range(20), 0, keep=200)[1]
    for i, position in enumerate(positions):
        options = game.successors(position, i % (len(game.problem.rolls) or 1))
        if all(game.result(after) is None for after in options):
            seen, values = (
                game.observe(options),
                move_values(game, Contestant("", model), position, options),
            )
            chosen = score(game.vocabulary.unpack(seen.rows), seen.phases, seen.numbers).argmin()
            assert values[chosen] == pytest.approx(values.max(), abs=1e-5)


def test_names_stay_text(backgammon_run):
    model = backgammon_run.model
    names = tuple(f'"""\n\\input{{{i}}}$%' for i in range(len(model.structure.vocabulary.booleans)))
    vocabulary = replace(model.structure.vocabulary, booleans=names)
    model = replace(model, structure=replace(model.structure, vocabulary=vocabulary))
    gpfeatures.export(model, out="exported.py")
    assert runpy.run_path("exported.py")["BOOLEANS"] == list(names)
    latex = gpfeatures.export(model, format="latex").text.split("\n", 1)[1]
    assert len(latex.splitlines()) == len(model.features)
    assert "\\input" not in latex and "%" not in latex


def test_sympy_formulas_have_the_features_values(cli, backgammon_run):
    Path("formulas.py").write_text(cli("export", backgammon_run.out, "--format", "sympy").out)
    module, model = runpy.run_path("formulas.py"), backgammon_run.model
    holds = np.random.default_rng(0).random((1, len(module["BOOLEANS"]))) < 0.5
    values = dict(zip(module["x"], holds[0].tolist(), strict=False))
    found = [bool(formula.xreplace(values)) for _, _, formula in module["FEATURES"]]
    assert found == model.feature_values(holds)[0].tolist()
    assert cli("export", backgammon_run.out, "--out", "formulas.py").status == 2

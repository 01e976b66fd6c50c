import json
import runpy
from pathlib import Path

import numpy as np
import plain
import pytest
from deap import gp
from gpfeatures.runs.planted import planted_polynomial
from helpers import QUICK, evolved
from hypothesis import given
from hypothesis import strategies as st

import gpfeatures
from gpfeatures import InputError, combine, constant
from gpfeatures.experiments.settings import prepare
from gpfeatures.features.formulas import formula
from gpfeatures.features.operators import OPERATORS
from gpfeatures.features.trees import leaf, primitive_set
from gpfeatures.model.model import Structure, blank_model
from gpfeatures.problem.vocabulary import Vocabulary
from gpfeatures.strategies.proposers import Context
from gpfeatures.strategies.recursive import nested
from gpfeatures.strategies.strategy import seeded
from gpfeatures.tasks.game_task import GameTask
from gpfeatures.tasks.matches import Contestant, move_values

OWN = """
import numpy as np
from gpfeatures import register_operator
MOST = register_operator("MOST", lambda a, b, c: a & b | c & (a | b), [bool] * 3, bool)
RATIO = register_operator("RATIO", lambda a, b: abs(a) / np.maximum(b, 1), [float] * 2, float)
"""


def number(i):
    return [leaf(f"x{i}", float)]


@given(st.integers(0, 2**32))
def test_the_circuit_equals_gp_compile(seed):
    vocabulary, rng = Vocabulary(("a", "b"), (0, 1), ("x", "y", "z")), np.random.default_rng(seed)
    pset = primitive_set(vocabulary, list(OPERATORS.values()))
    with seeded(seed):
        trees = [gp.genFull(pset, 0, 3, kind) for kind in (bool, float, float) * 5]
    model = blank_model("", {}, Structure(vocabulary, ())).adding(trees, [0] * 15, [1] * 15)
    holds, numbers = rng.random((40, 2)) < 0.5, rng.normal(size=(40, 3)).astype(np.float32)
    with np.errstate(all="ignore"):
        for tree, found in zip(model.trees, model.feature_values(holds, numbers).T, strict=True):
            expected = gp.compile(tree, pset)(*holds.T, *numbers.T.astype(float))
            np.testing.assert_allclose(found, np.broadcast_to(expected, 40), rtol=2e-3, atol=1e-4)


def test_the_papers_example_is_written_saved_and_evaluated():
    vocabulary = Vocabulary((), (), tuple(f"I{i}" for i in range(212)))
    tree = combine("ADD", combine("SQUARE", number(38)), combine("EXP", number(162)))
    model = blank_model("paper", {}, Structure(vocabulary, ())).adding([tree], [0], [1])
    gpfeatures.save_model(model, "model.json")
    loaded, inputs = (
        gpfeatures.load_model("model.json"),
        np.random.default_rng(0).uniform(-9, 15, (50, 212)),
    )
    assert loaded.formulas == ["I38^2 + exp(I162)"]
    found = loaded.feature_values(np.zeros((50, 0), bool), inputs)[:, 0]
    np.testing.assert_allclose(found, inputs[:, 38] ** 2 + np.exp(inputs[:, 162]), rtol=1e-5)


def test_formulas_keep_the_order_of_arithmetic():
    gap = combine("SUB", number(0), combine("SUB", number(1), [constant(0.1)]))
    tree = combine("NOT", combine("GT", combine("MUL", gap, number(0)), combine("SQUARE", gap)))
    assert formula(tree, "ab") == "NOT ((a - (b - 0.1)) * a > (a - (b - 0.1))^2)"


@pytest.mark.parametrize(
    ("problem", "method"),
    [("backgammon", m) for m in ("rgo", "ia", "guided", "linearise", "adaptive", "tune")]
    + [("checkers", "rgo"), ("tictactoe", "rgo")],
)
def test_polynomial_models_score_as_plain_ones_and_export(problem, method):
    settings = {"operators": "polynomial", "features": 20, "children": 4, "tunings": 2}
    settings |= {"accept": "best", "additions": 3}
    model = evolved(problem, method=method, games=600, height=2, **settings).model
    gpfeatures.save_model(model, "model.json")
    gpfeatures.export("model.json", out="exported.py")
    runpy.run_path("exported.py", run_name="__main__")
    exec(gpfeatures.export(model, format="sympy").text, {})
    game = prepare({"problem": problem}).game
    options = game.successors(game.problem.start, 0)
    found = move_values(game, Contestant("", model), game.problem.start, options)
    np.testing.assert_allclose(
        -found, [plain.value(game, model, each) for each in options], atol=1e-3
    )
    assert any(node.ret is float for tree in model.trees for node in tree)
    assert bool(model.influences) == (problem == "checkers")  # whose numbers are hand-made


def test_ones_own_operators_are_evolved_on_workers_saved_and_loaded(cli):
    Path("mine.py").write_text(OWN)
    run = gpfeatures.evolve(
        "backgammon",
        method="ia",
        operators="mine.py",
        additions=9,
        games=600,
        children=2,
        workers=2,
        accept="best",
        **QUICK,
    )
    shown = cli("show", run.out).out
    assert "MOST(" in shown and "RATIO(" in shown
    exec(gpfeatures.export(run.out).text, {"__name__": "__main__"})
    stored = json.loads(Path(run.out, "model.json").read_text())
    stored["operators"] = ["MOST"]
    Path("lacking.json").write_text(json.dumps(stored))
    assert "needs the operator MOST" in cli("show", "lacking.json").err


def test_an_operator_that_cannot_be_compiled_says_why():
    with pytest.raises(InputError, match="uses sin"):
        gpfeatures.register_operator("WAVE", np.sin, [float], float)
    with pytest.raises(InputError, match="uses if"):
        gpfeatures.register_operator("PICK", lambda a, b: a or b, [bool] * 2, bool)


def rarely_infinite(context):
    """One over (checkers on the bar, less three), which the examples are made never to show."""
    bar = context.model.structure.vocabulary.names.index("ownBar")
    yield combine("SQUARE", combine("EXP", combine("MUL", [constant(99)], number(bar))))
    yield from [combine("DIV", [constant(1)], combine("SUB", number(bar), [constant(3)]))] * 9


@pytest.mark.parametrize("method", ["rgo", "ia"])
def test_an_overflow_is_dropped_and_logged(method, monkeypatch):
    examples = GameTask.examples
    monkeypatch.setattr(
        GameTask,
        "examples",
        lambda *given: (seen := examples(*given))._replace(numbers=seen.numbers % 3),
    )
    monkeypatch.setitem(gpfeatures.strategies.methods.PROPOSERS, "random", rarely_infinite)
    state = evolved(
        "backgammon",
        method=method,
        operators="polynomial",
        games=2_000,
        children=2,
        child_games=300,
    )
    reasons = {why for record in state.log for why in record.get("dropped", ())}
    assert "1 / (ownBar - 3) overflowed, or was not a number" in reasons
    assert any(why.startswith("exp(99 * ownBar)^2 overflows") for why in reasons)
    assert not state.model.features and np.isfinite(state.model.weights).all()


def test_a_recursive_feature_repeats_its_shape():
    setup = prepare({"problem": "tictactoe"})
    model = setup.first_model()
    shape = combine("OR", [leaf("x0")], combine("NOT", [leaf("x1")]))
    with seeded(0):
        tree = nested(Context(model, setup.task.examples(model, 0), setup.settings), shape, 2)
    assert [node.name if node.arity else "." for node in tree] == [
        "OR",
        "OR",
        ".",
        "NOT",
        ".",
        "NOT",
        "OR",
        ".",
        "NOT",
        ".",
    ]
    assert tree[1:5] == list(shape)
    model = evolved(
        "tictactoe", method="rgo", proposer="recursive", recursion=3, features=9, games=99
    ).model
    assert len(model.features) == 9 and max(tree.height for tree in model.trees) >= 3


def test_search_recovers_planted_terms_and_their_constant():
    terms, rate = planted_polynomial(seed=0)
    assert terms == {"x0^2", "x1 * x2", "exp(c * x3)"}
    assert rate == pytest.approx(0.7, rel=0.05)


@pytest.mark.parametrize(("method", "figure"), [("tune", "coefficients"), ("adaptive", "proposer")])
def test_reports_plot_the_search(method, figure):
    settings = {"operators": "polynomial", "children": 4, "features": 20, "tunings": 2, **QUICK}
    run = gpfeatures.evolve("backgammon", method=method, games=2_000, workers=1, **settings)
    assert Path(run.out, f"{figure}.png").exists()

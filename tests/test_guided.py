import numpy as np
import plain
import pytest
from helpers import evolved
from scipy.special import expit

from gpfeatures.experiments.settings import prepare
from gpfeatures.features.trees import leaves
from gpfeatures.strategies.proposers import Context, random_operations
from gpfeatures.strategies.regrowth import regrown
from gpfeatures.strategies.strategy import seeded
from gpfeatures.tasks.lessons import Lessons, Regression
from gpfeatures.tasks.matches import Contestant, move_values


def random_lessons(setup, seen, count, score=None):
    rng = np.random.default_rng(0)
    first, second = rng.integers(len(seen.phases), size=(2, count))
    second[::7] = -1
    logits = (
        rng.normal(size=count) if score is None else score[first] - score[second] * (second >= 0)
    )
    phases, ones = len(setup.game.vocabulary.phases), np.ones(count)
    return Lessons.of(seen, phases, first, second, expit(logits), ones, ones), first, second


@pytest.mark.parametrize("problem", ["backgammon", "checkers", "tictactoe"])
def test_the_sparse_regression_equals_a_plain_one(problem):
    settings = {"problem": problem, "inputs": "all"}
    setup, model = (
        prepare(settings),
        evolved(**settings, method="rgo", features=30, games=400).model,
    )
    seen = setup.task.examples(model, 0)
    lessons, first, second = random_lessons(setup, seen, 501)
    score = (plain.columns(model, seen) * model.weights[seen.phases]).sum(axis=1)
    expected = lessons.chances.ravel()[:501] - expit(score[first] - score[second] * (second >= 0))

    regression = Regression(model.structure, lessons)
    weights = regression.weights(model)
    residuals, downhill = regression.evaluate(weights)
    np.testing.assert_allclose(residuals.errors[:501], expected, atol=1e-5)
    nudge = np.random.default_rng(1).normal(0, 1e-3, len(weights))
    rise = (
        regression.evaluate(weights - nudge)[0].loss - regression.evaluate(weights + nudge)[0].loss
    )
    assert rise == pytest.approx(2 * downhill @ nudge, rel=0.02, abs=1e-4)


def test_growth_finds_planted_features_and_keeps_to_the_limit():
    setup = prepare({"problem": "backgammon"})
    model = setup.first_model()
    seen, names = setup.task.examples(model, 0), model.structure.vocabulary.names
    holds = dict(zip(names, model.structure.vocabulary.unpack(seen.rows).T, strict=True))
    planted = [("own6>=2", "opp13>=1"), ("own24>=1", "oppBar>=1")]
    score = sum(2.0 * (holds[a] & holds[b]) for a, b in planted)
    lessons = random_lessons(setup, seen, 30_000, score)[0]
    with seeded(0):
        for _ in range(4):
            model = regrown(Context(model, seen, setup.settings), random_operations, lessons, 10, 2)
    found = [set(formula.replace("NOT ", "").split(" AND ")) for formula in model.formulas]
    assert sorted(map(sorted, found)) == sorted(map(sorted, planted))


def test_a_nets_compiled_scores_equal_plain_ones():
    state = evolved("backgammon", method="linearise", features=10, games=600, units=128)
    net, game = state.memory["teacher"], prepare({"problem": "backgammon"}).game
    assert state.model.hidden is None
    options = game.successors(game.problem.start, 0)
    x = plain.columns(net, game.observe(options))
    slots = net.structure.compiled[1].slot[1 : x.shape[1]]
    units = np.maximum(x[:, 1:] @ net.hidden[0, slots], 0)
    scores = x @ net.weights[0] + units @ np.tile(np.repeat([1, -1], 32), 2)
    found = move_values(game, Contestant("", net), game.problem.start, options)
    np.testing.assert_allclose(-found, [plain.points(net, s, 3) for s in scores], atol=1e-4)


def test_guided_formulas_are_short_distinct_and_within_the_limit():
    model = evolved("backgammon", method="guided", features=60, games=4_000).model
    assert (
        40
        < len({(f.phase, text) for f, text in zip(model.features, model.formulas, strict=True)})
        == len(model.features)
        <= 60
    )
    assert max(map(leaves, model.trees)) <= 5

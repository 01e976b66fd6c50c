import numpy as np
import plain
import pytest
from helpers import evolved

from gpfeatures.experiments.settings import prepare
from gpfeatures.features.trees import leaves
from gpfeatures.strategies.proposers import Context, random_operations
from gpfeatures.strategies.regrowth import regrown
from gpfeatures.strategies.selection import added, pruned
from gpfeatures.strategies.strategy import seeded
from gpfeatures.tasks.lessons import Lessons
from gpfeatures.tasks.matches import Contestant, move_values
from gpfeatures.tasks.regression import Regression


def random_lessons(setup, seen, groups, scores, members=4):
    order = np.random.default_rng(0).integers(len(seen.phases), size=(groups, members))
    phases = len(setup.game.vocabulary.phases)
    return Lessons.of(seen.take(order.ravel()), phases, scores[order], 1.5, 1.0), order


@pytest.mark.parametrize("members", [1, 4])
@pytest.mark.parametrize("problem", ["backgammon", "checkers", "tictactoe"])
def test_the_compiled_slopes_equal_plain_ones(problem, members):
    settings = {"problem": problem, "inputs": "all", "operators": "polynomial"}
    setup = prepare(settings)
    model = evolved(**settings, method="rgo", features=30, games=400).model
    seen = setup.task.examples(model, 0)
    taught = np.random.default_rng(1).normal(size=len(seen.phases))
    lessons, order = random_lessons(setup, seen, 501, taught, members)
    x = plain.columns(model, seen)[:, None] * np.eye(len(model.weights))[seen.phases, :, None]
    x, taught = x.reshape(len(x), -1)[order], taught[order]
    if members > 1:
        a, b = np.triu_indices(members, 1)
        x, taught = x[:, a] - x[:, b], taught[:, a] - taught[:, b]
    logistic = np.vectorize(plain.logistic)
    errors = 1.5 * (logistic(1.5 * taught) - logistic(1.5 * x @ model.weights.ravel()))
    by_column = np.einsum("gp,gpc->c", errors, x).reshape(model.weights.shape)
    families = model.structure.families
    expected = np.array([np.bincount(families, row)[families] for row in by_column])

    regression = Regression(model.structure, lessons)
    slopes = regression.by_column(regression.moments(*regression.residuals(model))[0])
    np.testing.assert_allclose(slopes, expected, rtol=1e-3, atol=0.05)


def test_selection_agrees_with_refitting():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 9)) @ rng.normal(size=(9, 9))
    y = x @ rng.normal(size=(9, 1)) + rng.normal(size=(200, 1))

    def loss(columns):
        return np.linalg.lstsq(x[:, columns], y)[1][0]

    kept, held = [0, 1], np.arange(2)
    for _ in range(4):
        kept.append(min(set(range(9)) - set(kept), key=lambda i: loss([*kept, i])))
    assert list(added(x.T @ x, x.T @ y, held, np.arange(2, 9), np.ones(7), 4, 0)) == kept[2:]
    kept = list(range(9))
    for _ in range(3):
        kept.remove(min(kept, key=lambda i: loss([j for j in kept if j != i])))
    gone, weights = pruned(x.T @ x, x.T @ y, np.zeros((9, 1)), np.ones(9), 3, 0)
    assert set(gone) == set(range(9)) - set(kept)
    np.testing.assert_allclose(weights[kept], np.linalg.lstsq(x[:, kept], y)[0])


def test_growth_finds_planted_features_and_keeps_to_the_limit():
    setup = prepare({"problem": "backgammon"})
    model = setup.first_model()
    seen, names = setup.task.examples(model, 0), model.structure.vocabulary.booleans
    holds = dict(zip(names, model.structure.vocabulary.unpack(seen.rows).T, strict=True))
    planted = [("own6>=2", "opp13>=1"), ("own24>=1", "oppBar>=1")]
    lessons = random_lessons(
        setup, seen, 10_000, sum(2.0 * (holds[a] & holds[b]) for a, b in planted)
    )[0]
    with seeded(0):
        for _ in range(4):
            context = Context(lessons.fitted(model), seen, setup.settings)
            model = regrown(context, random_operations, lessons, 10, 2)
    found = [set(formula.replace("NOT ", "").split(" AND ")) for formula in model.formulas]
    assert sorted(map(sorted, found)) == sorted(map(sorted, planted))


def test_a_nets_compiled_scores_equal_plain_ones():
    state = evolved("backgammon", method="linearise", features=10, games=600, units=128)
    net, game = state.memory["teacher"], prepare({"problem": "backgammon"}).game
    assert state.model.hidden is None
    options = game.successors(game.problem.start, 0)
    x = plain.columns(net, game.observe(options))
    inputs = len(net.structure.inputs)
    slots = net.structure.compiled[1].slot[1 : 1 + inputs]
    units = np.maximum(x[:, 1 : 1 + inputs] @ net.hidden[0, slots], 0)
    scores = x @ net.weights[0] + units @ np.tile(np.repeat([1, -1], 32), 2)
    found = move_values(game, Contestant("", net), game.problem.start, options)
    np.testing.assert_allclose(-found, [plain.points(net, s, 3) for s in scores], atol=1e-4)


def test_guided_formulas_are_short_distinct_and_within_the_limit():
    model = evolved("backgammon", method="guided", features=60, games=2_000).model
    assert (
        40
        < len({(f.phase, text) for f, text in zip(model.features, model.formulas, strict=True)})
        == len(model.features)
        <= 60
    )
    assert max(map(leaves, model.trees)) <= 5

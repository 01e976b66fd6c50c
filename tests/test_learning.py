from dataclasses import replace

import numpy as np
import plain
import pytest
from helpers import evolved
from hypothesis import given, settings
from hypothesis import strategies as st

import gpfeatures
from gpfeatures.engine.buffers import learned, model_player, new_arena, new_learner, workspace
from gpfeatures.problem.game import load_game
from gpfeatures.tasks.matches import RANDOM_PLAYER, Contestant, move_values, play_pairs
from gpfeatures.tasks.players import find_player


@pytest.fixture(scope="module")
def models():
    common = {"method": "rgo", "features": 30, "games": 400}
    return {
        "backgammon": evolved("backgammon", **common).model,
        "checkers": evolved("checkers", inputs="all", **common).model,
        "tictactoe": evolved("tictactoe", **common).model,
    }


def random_positions(game, seed):
    return play_pairs(game, RANDOM_PLAYER, RANDOM_PLAYER, range(1), seed, keep=5_000)[1]


@given(
    problem=st.sampled_from(["backgammon", "checkers"]),
    link=st.sampled_from(["logistic", "linear"]),
    normalised=st.booleans(),
    td_lambda=st.sampled_from([0.0, 1.0]) | st.floats(0, 1),
    seed=st.integers(0, 2**32),
)
def test_the_compiled_td_update_equals_a_plain_one(
    models, problem, link, normalised, td_lambda, seed
):
    game, model = load_game(problem), replace(models[problem], link=link)
    step = 0.3 if normalised else 0.001
    player, learner = model_player(model), new_learner(model, step, td_lambda, normalised)
    work, arena = workspace(game, player), new_arena(game, [player], range(1), seed, [0])
    game.loops("engine.learning").train(player, learner, player, player, work, arena)
    trace = arena.traces[:, 0]
    plies = next(i for i, position in enumerate(trace) if game.result(position) is not None)

    observed = game.observe(trace[:plies])
    weights, activity = model.weights.astype(float), model.activity + 1e-3
    rates = 1 / np.maximum(activity, np.sqrt(activity)) if normalised else np.ones_like(weights)
    if normalised:
        booleans = np.ones(weights.shape[1], bool)
        booleans[1 + len(game.vocabulary.booleans) : model.structure.first_feature] = False
        rates[:, booleans] = activity[:, booleans] ** -0.5
    value = target = game.result(trace[plies])
    for x, phase in zip(plain.columns(model, observed)[::-1], observed.phases[::-1], strict=True):
        target = -((1 - td_lambda) * value + td_lambda * target)
        error = target - plain.points(model, weights[phase] @ x, game.problem.max_points)
        weights[phase] += (
            step * error * rates[phase] * x / (rates[phase] @ x**2 if normalised else 1)
        )
        value = plain.points(model, weights[phase] @ x, game.problem.max_points)
    change = learned(model, player, learner).weights - model.weights
    np.testing.assert_allclose(change, weights - model.weights, atol=2e-6, rtol=1e-3)


@pytest.mark.parametrize("problem", ["backgammon", "checkers", "tictactoe"])
def test_compiled_values_equal_plain_ones(models, problem):
    game, model, rng = load_game(problem), models[problem], np.random.default_rng(0)
    for position in random_positions(game, 1)[::3][:40]:
        options = game.successors(position, rng.integers(len(game.problem.rolls) or 1))[-40:]
        found = move_values(game, Contestant("", model), position, options)
        observed = game.observe(options)
        scores = (plain.columns(model, observed) * model.weights[observed.phases]).sum(axis=1)
        expected = [
            plain.points(model, score, game.problem.max_points) if result is None else result
            for score, result in zip(scores, map(game.result, options), strict=True)
        ]
        np.testing.assert_allclose(-found, expected, atol=1e-4)


@settings(max_examples=12)
@given(st.integers(0, 2**32), st.integers(2, 4))
def test_alpha_beta_picks_moves_of_the_minimax_value(seed, depth):
    game = load_game("checkers")
    material = find_player(game, "material", depth)

    def leaf(position):
        return game.problem.baselines["material"].value(position, position)

    _, trace = play_pairs(game, material, material, range(1), seed, keep=5_000)
    for ply in (game.opening + 2, game.opening + 9):
        position, options = trace[ply], game.successors(trace[ply])
        expected = [-plain.minimax(game, leaf, after, depth - 1) for after in options]
        assert move_values(game, material, position, options) == pytest.approx(expected, abs=1e-4)
        chosen = next(i for i, after in enumerate(options) if (after == trace[ply + 1]).all())
        assert expected[chosen] == pytest.approx(max(expected), abs=1e-4)


def test_lookahead_takes_the_mean_over_rolls():
    game = load_game("backgammon")
    model = evolved("backgammon", method="none", games=200).model
    position = game.problem.parse("4AAAMAAAAAAAAA")
    position = game.successors(position[:] << 32 | position >> 32, 1)[0]
    position = position << 32 | position >> 32
    options = game.successors(position, 1)[:2]
    for depth in (2, 3):
        expected = [
            -plain.minimax(game, lambda p: plain.value(game, model, p), after, depth - 1)
            for after in options
        ]
        found = move_values(game, Contestant("", model, depth), position, options)
        assert found == pytest.approx(expected, abs=1e-3)


def test_one_lms_step_by_hand():
    assert gpfeatures.lms([1, 2], [[3, 1]], [10], step=0.1) == pytest.approx([2.5, 2.5])


def hidden_scorer():
    x = np.random.default_rng(7).integers(0, 13, (20_000, 3))
    return np.column_stack([np.ones(len(x)), x]), 5 + 3 * x[:, 0] - 2 * x[:, 1]


def test_lms_recovers_the_hidden_scorer_and_ignores_an_idle_feature():
    assert gpfeatures.lms([0] * 4, *hidden_scorer(), step=0.005) == pytest.approx(
        [5, 3, -2, 0], abs=0.01
    )


def test_lms_reports_a_step_that_is_too_large():
    features, targets = hidden_scorer()
    with pytest.raises(gpfeatures.DivergenceError, match=r"step size 0\.05"):
        gpfeatures.lms([0] * 3, features[:, :3], targets, step=0.05)


@pytest.mark.parametrize("setting", ["preset=paper", "link=linear", "link=logistic"])
def test_diverging_weights_stop_the_run(cli, tmp_path, setting):
    result = cli(
        "evolve",
        "backgammon",
        "--games",
        2000,
        "--workers",
        1,
        "--out",
        "run",
        "--set",
        setting,
        "step=5000",
    )
    assert result.status == 2
    assert "step size 5000" in result.err
    assert not (tmp_path / "run" / "model.json").exists()


def test_self_play_learns_backgammon(backgammon_run):
    assert backgammon_run.logbook[0]["equity"] < -2
    assert backgammon_run.low > -0.9


@pytest.mark.parametrize("experience", ["opponent", "teacher"])
def test_other_experience_is_used_and_recorded(experience):
    common = {"method": "none", "games": 300}
    alone = evolved("checkers", **common).model
    taught = evolved("checkers", experience=experience, partner="material", **common).model
    assert (alone.influences, taught.influences) == ((), (f"{experience}: material",))
    assert not np.array_equal(alone.weights, taught.weights)


def test_evolution_adds_features_to_the_textbook_player():
    model = evolved("checkers", start="textbook", method="rgo", features=5, games=200).model
    assert (len(model.structure.inputs), len(model.features), model.scale) == (6, 5, 100)
    assert model.influences == ("inputs: textbook", "start: textbook")


def test_mirror_images_have_equal_values(models):
    values = {
        m.move: m.value
        for m in gpfeatures.moves("tictactoe", "start", model=models["tictactoe"]).moves
    }
    assert [values[corner] for corner in ("a3", "c1", "c3")] == pytest.approx(
        [values["a1"]] * 3, abs=1e-5
    )
    assert values["a1"] != pytest.approx(values["b2"], abs=1e-5)

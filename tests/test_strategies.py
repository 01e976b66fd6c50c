import random
import re
from pathlib import Path

import numpy as np
import pytest
from helpers import CONNECT_FOUR, EXAMPLES, QUICK, evolved

import gpfeatures
from gpfeatures.experiments.settings import prepare
from gpfeatures.model.storage import model_text
from gpfeatures.strategies.methods import STRATEGIES
from gpfeatures.strategies.strategy import Turn, seeded
from gpfeatures.tasks.task import Duel, derive_seed

SMALL_IA = {"method": "ia", "children": 4, "child_games": 40, "duel_games": 20, "confirm_games": 20}


@pytest.mark.parametrize("problem", ["backgammon", "checkers", "tictactoe", CONNECT_FOUR])
@pytest.mark.parametrize("method", STRATEGIES)
def test_every_strategy_learns_every_problem(method, problem):
    games = 2_001 if method in ("guided", "linearise") else 8_001
    state = evolved(
        problem,
        method=method,
        features=20,
        games=games,
        base_games=500,
        opponent="random",
        test_games=400,
    )
    assert state.games == games
    assert state.final["match"]["low"] > 0
    assert len(state.model.features) <= 20
    assert bool(state.model.features) == (method != "none")


def test_one_seed_gives_the_same_bytes_on_any_workers():
    methods = [*STRATEGIES, str(EXAMPLES / "my_method.py")]

    def models_on(workers, seed=1):
        with gpfeatures.worker_map(workers) as pool:
            runs = (
                evolved("backgammon", pool, method=m, features=30, games=500, seed=seed)
                for m in methods
            )
            return [model_text(run.model) for run in runs]

    alone = models_on(1)
    assert alone == models_on(3)
    methods = methods[:3]
    assert alone[:3] == models_on(2)
    assert not set(alone) & set(models_on(1, seed=2))


def one_generation(monkeypatch, fresh_equity, **settings):
    setup = prepare({"problem": "backgammon", **SMALL_IA, **settings})
    strategy, parent = setup.method.build(setup.task, setup.settings, map), setup.first_model()
    verdict = Duel(np.full(2, fresh_equity), np.zeros(1, int))
    monkeypatch.setattr(strategy, "fresh_duel", lambda *_: verdict)
    with seeded(0):
        step = strategy.step(parent, Turn(1, 5, 0.5, 10**6, False, {}))
    return step, setup.task.train(parent, range(40), derive_seed(5, 0), 0.5)


def test_a_child_that_is_not_ahead_leaves_the_trained_parent(monkeypatch):
    step, trained_parent = one_generation(monkeypatch, 0.0)
    assert not step.record["accepted"]
    assert np.array_equal(step.model.weights, trained_parent.weights)


def test_a_confirmed_child_replaces_its_parent(monkeypatch):
    step, _ = one_generation(monkeypatch, 0.1)
    assert step.record["best"] == np.argmax(step.record["equities"])
    assert len(step.model.features) == 1
    assert step.games == 4 * (40 + 20) + 40 + 20


def test_under_the_papers_rule_the_best_child_always_wins(monkeypatch):
    step, _ = one_generation(monkeypatch, -1.0, accept="best")
    assert (len(step.model.features), step.games) == (1, 4 * (40 + 20))


@pytest.mark.parametrize("shared", [True, False])
def test_children_share_dice(monkeypatch, shared):
    step, _ = one_generation(monkeypatch, 0.0, features=0, share_dice=shared)
    assert (len(set(step.record["equities"])) == 1) == shared


def test_a_full_parent_swaps_features():
    state = evolved("tictactoe", **SMALL_IA, features=3, generations=12, accept="best")
    assert [record["features"] for record in state.records("generation")] == [1, 2] + [3] * 10
    assert state.model.features[-1].name == "f12"


def test_the_log_reads_like_listing_3_1():
    run = gpfeatures.evolve(
        "tictactoe", **SMALL_IA, **QUICK, generations=3, accept="best", workers=1
    )
    log = Path(run.out, "log.txt").read_text()
    generation = r"(Equity between NEW \d and OLD: -?\d\.\d{6}\n){4}NEW \d becomes OLD\n\n"
    assert re.fullmatch(rf"({generation}){{3}}Acceptance rate: 3 of 3 generations\n", log)


def test_the_callers_random_state_is_left_alone():
    before = random.getstate()
    evolved("tictactoe", **SMALL_IA, generations=2)
    assert random.getstate() == before


def test_a_proposer_runs_by_name(tmp_path):
    source = (EXAMPLES / "my_method.py").read_text()
    (tmp_path / "triples.py").write_text(source[: source.index("class ")])
    for settings in (
        {"method": "triples.py", "accept": "best"},
        {"method": "rgo", "proposer": "triples.py"},
    ):
        formulas = evolved("backgammon", features=5, games=3_000, **settings).model.formulas
        assert formulas
        assert all(" AND " in formula and " OR " not in formula for formula in formulas)

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from gpfeatures.runs.cases import past_limits
from gpfeatures.runs.strength import lost_lines
from helpers import evolved

import gpfeatures
from gpfeatures.features.formulas import formula
from gpfeatures.model.storage import model_text, parse_model
from gpfeatures.problem.game import load_game
from gpfeatures.tasks.players import find_player


@pytest.fixture
def text(backgammon_run):
    return Path(backgammon_run.out, "model.json").read_text()


def test_a_model_reads_back_exactly(backgammon_run, text):
    loaded = gpfeatures.load_model(backgammon_run.out)
    assert np.array_equal(loaded.weights, backgammon_run.model.weights)
    assert loaded.formulas == backgammon_run.model.formulas
    assert model_text(loaded) == text
    assert (
        gpfeatures.match("backgammon", backgammon_run.out, backgammon_run.model, games=50).equity
        == 0
    )


def test_a_model_that_an_editor_saved_again_is_the_same(text, tmp_path):
    again = json.dumps(json.loads(text), indent=4, sort_keys=True).replace("\n", "\r\n")
    (tmp_path / "m.json").write_text(again, encoding="utf-8-sig")
    assert gpfeatures.load_model("m.json").formulas == parse_model(text, "").formulas


def doubling(document):
    for i, feature in enumerate(document["features"][1:], 1):
        feature["tree"] = f"AND f{i} f{i}"


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda d: d["features"][0].update(weights=[9.0]), "edited"),
        (lambda d: d["features"][0].update(weights=[float("nan")]), "features.0.weights"),
        (lambda d: d["features"][0].update(tree="AND f1 x0"), "cycle"),
        (lambda d: d["features"][0].update(tree="AND f2 x0"), "cycle"),
        (lambda d: d["features"][0].update(tree="AND x0"), "wrong operands"),
        (lambda d: d["features"][0].update(tree="x0 x1"), "not one whole tree"),
        (lambda d: d["features"][0].update(tree="NOT x9999"), "x9999"),
        (lambda d: d["features"][0].update(tree="MAJORITY x0 x1 x2"), "MAJORITY"),
        (lambda d: d["features"][0].update(tree="NOT " * 100 + "x0"), "limit"),
        (lambda d: d["features"][0].update(phase=7), "wrong phase"),
        (lambda d: d["phases"][0]["weights"].pop(), "a weight for each"),
        (lambda d: d.update(symmetries=[[0, 0]]), "permutation"),
        (lambda d: d.update(version=2), "Upgrade"),
        (lambda d: d.pop("link"), "link"),
        (lambda d: d.pop("format"), "not a gpfeatures model"),
        (doubling, "limit"),
    ],
)
def test_an_edited_model_is_refused_with_the_cause(cli, text, tmp_path, edit, cause):
    document = json.loads(text)
    edit(document)
    (tmp_path / "m.json").write_text(json.dumps(document))
    result = cli("show", "m.json")
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert cause in result.err


@pytest.mark.parametrize("content", [b"", b'{"format": "gpfeat', b"[" * 100_000, b"\x80\x04K\x01."])
def test_what_is_no_model_is_refused(cli, tmp_path, content):
    (tmp_path / "m.json").write_bytes(content)
    assert cli("match", "backgammon", "m.json", "random").status == 2


def test_another_games_model_is_refused(cli, backgammon_run):
    result = cli("match", "checkers", backgammon_run.out, "random")
    assert result.status == 2
    assert "plays backgammon, not checkers" in result.err


def test_show_lists_every_feature_by_effect(cli, backgammon_run):
    features = json.loads(cli("show", backgammon_run.out, "--json").out)["features"]
    assert sorted(f["formula"] for f in features) == sorted(backgammon_run.model.formulas)
    assert [f["effect"] for f in features] == sorted((f["effect"] for f in features), reverse=True)


@pytest.mark.parametrize(
    ("problem", "rival"),
    [("backgammon", "pubeval"), ("checkers", "frozen"), ("tictactoe", "frozen")],
)
def test_shipped_models_play_well(problem, rival):
    assert gpfeatures.match(problem, "shipped", rival, games=2_000).low > 0.2


def test_a_stored_model_of_format_1_opens_and_never_loses():
    assert (
        lost_lines(gpfeatures.load_model(Path(__file__).with_name("tictactoe-format-1.json"))) == 0
    )
    assert lost_lines(find_player(load_game("tictactoe"), "shipped").brain) == 0


def test_a_model_from_before_its_problem_had_numbers_plays_alike(backgammon_run):
    model = backgammon_run.model
    words, first = model.structure.vocabulary, model.structure.first_feature
    numbers = range(first - len(words.numbers), first)
    older = replace(
        model,
        structure=replace(model.structure, vocabulary=replace(words, numbers=())),
        weights=np.delete(model.weights, numbers, axis=1),
        activity=np.delete(model.activity, numbers, axis=1),
    )
    gpfeatures.save_model(older, "older.json")
    listed = [gpfeatures.moves("backgammon", "start 31", model=m) for m in ("older.json", model)]
    assert listed[0] == listed[1]


def test_files_past_the_limits_are_refused(cli):
    results = {name: cli(call.command, *call.operands) for name, call in past_limits()}
    assert {each.status for each in results.values()} == {2}
    assert "1,000,000 nodes" in results["many-nodes.json"].err
    assert "64 levels" in results["last-too-tall.json"].err


def test_a_model_that_could_not_be_read_back_is_not_written(backgammon_run, monkeypatch):
    monkeypatch.setattr("gpfeatures.model.storage.MAX_STORED_NODES", 50)
    with pytest.raises(gpfeatures.InputError, match="50 nodes"):
        gpfeatures.save_model(backgammon_run.model, "m.json")
    assert not Path("m.json").exists()


def test_formulas_of_shared_features_are_those_of_their_written_out_trees():
    model = evolved("checkers", method="rgo", features=400, games=20, height=2).model
    names = model.structure.vocabulary.names
    assert model.formulas == [formula(tree, names) for tree in model.trees]


def test_a_player_is_read_again_when_its_file_changes(backgammon_run):
    model, listed = backgammon_run.model, []
    for each in (model, replace(model, weights=-model.weights)):
        gpfeatures.save_model(each, "m.json")
        listed.append(gpfeatures.moves("backgammon", "start 31", model="m.json").moves)
    assert listed[0][0].move == listed[1][-1].move

import random

import numpy as np
import pytest
from deap import gp
from helpers import evolved
from hypothesis import given
from hypothesis import strategies as st

import gpfeatures
from gpfeatures.experiments.settings import prepare
from gpfeatures.features.formulas import formula
from gpfeatures.features.trees import combine, leaf, primitive_set
from gpfeatures.model.model import Structure, blank_model
from gpfeatures.problem.vocabulary import Vocabulary
from gpfeatures.strategies.novelty import grown
from gpfeatures.strategies.proposers import Context
from gpfeatures.strategies.strategy import seeded


def blank(observables):
    vocabulary = Vocabulary(tuple(f"I{i}" for i in range(observables)), tuple(range(observables)))
    return blank_model("test", {}, Structure(vocabulary, ()))


def random_model(seed, observables, features):
    model = blank(observables)
    pset = primitive_set(model.structure.vocabulary)
    with seeded(seed):
        for _ in range(features):
            model = model.adding([gp.genFull(pset, 0, 2)], [0], [0.5])
            if len(model.trees[-1]) < 20:
                pset.addTerminal(None, bool, model.features[-1].name)
    return model


def x(number):
    return [leaf(f"x{number}")]


@given(
    st.integers(0, 2**32),
    st.sampled_from([1, 3, 70, 256, 300]),
    st.integers(1, 25),
    st.integers(1, 70),
)
def test_the_circuit_equals_gp_compile(seed, observables, features, rows):
    model = random_model(seed, observables, features)
    holds = np.random.default_rng(seed).random((rows, observables)) < 0.5
    pset = primitive_set(model.structure.vocabulary)
    functions = [gp.compile(tree, pset) for tree in model.trees]
    expected = [[function(*row) for function in functions] for row in holds.tolist()]
    assert model.feature_values(holds).tolist() == expected


@given(st.integers(0, 2**32))
def test_dropping_features_leaves_the_others_as_they_were(seed):
    model, holds = random_model(seed, 4, 12), np.random.default_rng(seed).random((40, 4)) < 0.5
    gone = random.Random(seed).sample(range(12), 4)
    expected = np.delete(model.feature_values(holds), gone, axis=1)
    assert (model.dropping(gone).feature_values(holds) == expected).all()


def test_the_papers_operations_212_to_214():
    trees = [
        combine("OR", x(106), x(94)),
        combine("AND", x(205), [leaf("f1")]),
        combine("OR", [leaf("f2")], x(53)),
    ]
    model = blank(212).adding(trees, [0] * 3, [0.5] * 3)
    assert model.formulas == [
        "I106 OR I94",
        "I205 AND (I106 OR I94)",
        "(I205 AND (I106 OR I94)) OR I53",
    ]
    i = np.random.default_rng(0).random((212, 200)) < 0.5
    expected = [i[106] | i[94], i[205] & (i[106] | i[94]), i[205] & (i[106] | i[94]) | i[53]]
    assert (expected == model.feature_values(i.T).T).all()
    circuit, _ = model.structure.compiled
    assert (circuit.runs[0, :, 2] - circuit.runs[0, :, 1]).sum() == 3 + 1  # shared, and the bias


@pytest.mark.parametrize(
    ("tree", "text"),
    [
        (combine("NAND", x(0), combine("NOT", x(1))), "NOT a OR b"),
        (combine("NOR", combine("OR", x(0), x(1)), x(0)), "NOT a AND NOT b"),
        (combine("XNOR", x(0), combine("AND", x(1), x(2))), "NOT (a XOR (b AND c))"),
        (combine("XOR", combine("XNOR", x(0), x(1)), x(2)), "NOT (a XOR b) XOR c"),
    ],
)
def test_formulas_are_simplified(tree, text):
    assert formula(tree, "abc") == text


def test_constants_and_duplicates_are_not_added():
    setup = prepare({"problem": "backgammon"})
    model = setup.first_model()
    number = model.structure.vocabulary.names.index
    made, held, other = (x(number(name)) for name in ("own6>=2", "own6>=1", "opp6>=3"))
    useful = combine("AND", made, other)
    useless = [
        combine("XOR", made, made),
        combine("AND", made, combine("NOT", held)),
        combine("AND", made, held),
        combine("NOT", other),
        combine("AND", other, made),
        combine("NAND", made, other),
    ]
    examples = setup.task.examples(model, 0)
    context = Context(model, examples._replace(phases=0 * examples.phases), setup.settings)
    assert grown(context, lambda _: [useful, *useless], 10).formulas == ["own6>=2 AND opp6>=3"]


def test_rgo_builds_on_earlier_features_and_compiles_nothing_new(backgammon_run):
    train = prepare({"problem": "backgammon"}).game.loops("engine.learning").train
    model = evolved("backgammon", method="rgo", features=500, games=200).model
    assert len(model.features) == 500
    assert any(node.name.startswith("f") for feature in model.features for node in feature.tree)
    assert all(
        isinstance(tree, gp.PrimitiveTree)
        for tree in gpfeatures.load_model(backgammon_run.out).trees
    )
    assert len(train.signatures) == 1

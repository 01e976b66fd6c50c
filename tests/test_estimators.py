import itertools
import runpy

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import gpfeatures
from gpfeatures import FeatureClassifier, FeatureRegressor, FeatureTransformer, InputError
from gpfeatures.experiments.tables.describing import observed
from gpfeatures.tasks.rows import Rows

MONKS = np.array(list(itertools.product(*(range(1, n + 1) for n in (3, 3, 2, 3, 4, 2)))))
BITS = np.array(list(itertools.product((0, 1), repeat=11)))
NOISE = np.random.default_rng(0).integers(2, size=(2000, 20))
PUZZLES = {
    "multiplexer": (BITS, BITS[np.arange(len(BITS)), 3 + BITS[:, :3] @ [4, 2, 1]]),
    "monk1": (MONKS, (MONKS[:, 0] == MONKS[:, 1]) | (MONKS[:, 4] == 1)),
    "monk2": (MONKS, (MONKS == 1).sum(axis=1) == 2),
    "parity": (NOISE, NOISE[:, [2, 7, 11]].sum(axis=1) % 2),
}


def people(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "id": np.arange(rows),
            "age": rng.integers(18, 70, rows).astype(float),
            "job": rng.choice(["clerk", "cook", "nurse", None], rows),
            "town": pd.Categorical(rng.choice([7, 8, 9], rows)),
            "name": [f"person {i}" for i in range(rows)],
            "same": 1.5,
        }
    )
    table.loc[::17, "age"] = np.nan
    return table, np.where((table.age > 40) & (table.job == "clerk"), "yes", "no")


def validated(table, labels):
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    found = cross_validate(
        FeatureClassifier(random_state=0), table, labels, cv=folds, return_estimator=True
    )
    return found["test_score"].mean(), [len(each.formulas_) for each in found["estimator"]]


@pytest.mark.parametrize("kind", [FeatureClassifier, FeatureRegressor, FeatureTransformer])
def test_scikit_learns_checks_pass(kind):
    results = check_estimator(kind(settings={"steps": 1}), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 35


@pytest.mark.parametrize("name", PUZZLES)
def test_it_solves_what_a_linear_model_cannot(name):
    assert validated(*PUZZLES[name])[0] >= 0.99


def test_shuffled_labels_get_chance_and_next_to_no_features():
    table, labels = PUZZLES["multiplexer"]
    score, sizes = validated(table, np.random.default_rng(0).permutation(labels))
    assert abs(score - 0.5) < 0.04
    assert np.median(sizes) == 0


def test_formulas_use_the_tables_words_and_new_rows_just_work():
    table, labels = people()
    fitted = FeatureClassifier(random_state=0).fit(table, labels)
    assert any("age > 4" in text and "job = clerk" in text for text in fitted.formulas_)
    assert not any("id" in text or "name" in text for text in fitted.formulas_)
    new, truth = people(seed=1)
    assert fitted.score(new, truth) > 0.97
    new["job"], new["town"] = "pilot", 3
    assert set(fitted.predict(new)) <= {"yes", "no"}
    np.testing.assert_allclose(fitted.predict_proba(new).sum(axis=1), 1)


@pytest.mark.parametrize("operators", ["boolean", "polynomial"])
@pytest.mark.parametrize("method", ["none", "rgo", "ia", "linearise", "adaptive", "tune"])
def test_every_method_fits_a_table(method, operators):
    table, labels = people(150)
    labels[:2] = "odd", "one"  # classes of a single row
    settings = {"steps": 2, "children": 4, "tunings": 1}
    fitted = FeatureClassifier(method, operators, 10, 0, settings).fit(table, labels)
    assert fitted.score(table, labels) > 0.85
    assert len(fitted.formulas_) <= 10


def test_they_work_in_pipelines_and_searches():
    table, labels = people()
    pipeline = make_pipeline(
        FeatureTransformer(random_state=0), LogisticRegression(C=100, max_iter=999)
    )
    search = GridSearchCV(pipeline, {"featuretransformer__features": [0, 5]}, cv=2).fit(
        table, labels
    )
    assert search.best_params_ == {"featuretransformer__features": 5}
    transformer = clone(search.best_estimator_[0]).set_output(transform="pandas")
    columns = transformer.fit_transform(table, labels)
    assert (columns["job = cook"] == (table.job == "cook")).all()
    assert list(columns)[-len(transformer.formulas_) :] == transformer.formulas_


@pytest.mark.parametrize("classes", [2, 4])
def test_the_fit_is_the_elastic_nets_optimum(classes):
    rng = np.random.default_rng(0)
    holds = rng.integers(2, size=(500, 8))
    labels = (holds @ rng.normal(size=(8, classes)) + rng.gumbel(size=(500, classes))).argmax(
        axis=1
    )
    model = FeatureClassifier(features=0, random_state=0).fit(holds, labels).model_
    table = pd.DataFrame(holds).add_prefix("x")
    wanted = np.arange(classes == 2, classes)[:, None] == labels
    model = Rows(observed(model, table), wanted.astype(float), 4.0).fitted(model)
    theirs = LogisticRegression(C=0.25, l1_ratio=0.5, solver="saga", tol=1e-7, max_iter=9999)
    ours = gpfeatures.predict(model, table).probabilities
    np.testing.assert_allclose(ours, theirs.fit(holds, labels).predict_proba(holds), atol=0.02)


@pytest.mark.parametrize("kind", [FeatureClassifier, FeatureRegressor])
def test_the_exported_file_predicts_as_the_model_does(kind):
    table, labels = people()
    table = table.rename(columns={"job": "job'\"\n); import os #"})
    target = (
        labels if kind is FeatureClassifier else table.age.fillna(0) ** 2 + 900 * (labels == "yes")
    )
    fitted = kind(operators="polynomial", random_state=0).fit(table, target)
    gpfeatures.export(fitted.model_, out="exported.py")
    said = runpy.run_path("exported.py", run_name="__main__")["predict"](table)
    assert fitted.formulas_
    assert said.tolist() == pytest.approx(fitted.predict(table).tolist(), abs=0.1)


def test_bad_input_names_its_cause():
    table, labels = people(60)
    fitted = FeatureClassifier().fit(table, labels)
    for cause, call in {
        "one class": lambda: FeatureClassifier().fit(table, ["a"] * 60),
        "0 rows": lambda: FeatureClassifier().fit(table[:0], []),
        "missing": lambda: FeatureClassifier().fit(table, [None, *labels[1:]]),
        "'age' has infinity": lambda: FeatureClassifier().fit(table.assign(age=np.inf), labels),
        "'age' held numbers": lambda: fitted.predict(table.assign(age="old")),
        "Unknown method": lambda: FeatureClassifier("best").fit(table, labels),
    }.items():
        with pytest.raises(InputError, match=cause):
            call()
    with pytest.raises(ValueError, match="age"):
        fitted.predict(table.drop(columns="age"))

"""Tables beside gplearn and RuleFit: `python -m gpfeatures.runs.tables FOLDER`.

It needs the `bench` extra. FOLDER holds the files of the recipe `uci`. All learners get the same
five folds, and times are CPU seconds a fit on one thread, with the encoding.
"""

import sys
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from gplearn.genetic import SymbolicTransformer
from imodels import RuleFitClassifier
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from gpfeatures import FeatureClassifier
from gpfeatures.experiments.recipes import find_recipe, read_recipe
from gpfeatures.experiments.tables.dataset import Dataset, load_dataset
from gpfeatures.experiments.tables.describing import describe_columns
from gpfeatures.strategies.strategy import one_thread
from gpfeatures.tasks.encoding import numbers_of

_SMALL = 100  # rows: the scores of smaller tables are mostly noise, and stay out of the mean


def table_peers(data: Dataset) -> dict[str, Any]:
    # The columns that we take for numbers, some of which the reader leaves as text.
    numeric = [column["name"] for column in describe_columns(data.table) if "cuts" in column]
    as_numbers = FunctionTransformer(lambda table: table.apply(numbers_of))
    as_text = FunctionTransformer(lambda table: table.map(str))
    one_hot = OneHotEncoder(drop="if_binary", handle_unknown="ignore", sparse_output=False)
    encoder = make_column_transformer(
        (make_pipeline(as_text, one_hot), [name for name in data.table if name not in numeric]),
        (make_pipeline(as_numbers, SimpleImputer(strategy="median"), StandardScaler()), numeric),
    )
    functions = ("add", "sub", "mul", "min", "max")
    evolved = SymbolicTransformer(
        population_size=500, generations=10, function_set=functions, random_state=0
    )
    beside = make_union(make_pipeline(evolved, StandardScaler()), FunctionTransformer())
    rules = RuleFitClassifier(max_rules=30, cv=False, random_state=0)
    learners = {
        "logistic": [LogisticRegression(max_iter=1000)],
        "forest": [RandomForestClassifier(random_state=0)],
        "gplearn": [beside, LogisticRegression(max_iter=1000)],
        "RuleFit": [OneVsRestClassifier(rules) if len(data.classes or ()) > 2 else rules],
    }
    return {name: make_pipeline(encoder, *steps) for name, steps in learners.items()}


def _measured(data: Dataset, learners: list[Any]) -> tuple[float, float, int]:
    """Mean accuracy and seconds, and the most evolved features."""
    figures = []
    for learner in learners:
        for train, test in data.splits(5, 0):
            began = time.process_time()
            learner.fit(data.table.iloc[train], data.targets[train])
            seconds = time.process_time() - began
            right = learner.predict(data.table.iloc[test]) == data.targets[test]
            figures.append((100 * right.mean(), seconds, len(getattr(learner, "formulas_", ()))))
    accuracy, seconds, _ = np.mean(figures, axis=0)
    return accuracy, seconds, max(size for _, _, size in figures)


def main(folder: Path) -> None:
    FeatureClassifier().fit(np.eye(8), np.arange(8) % 2)  # compiles
    counted = []
    for name in read_recipe(find_recipe("uci"))["tables"]:
        data = load_dataset(next(folder.glob(f"{name}.*")), None, "classification")
        learners = {
            "ours": [FeatureClassifier(random_state=seed) for seed in range(3)],
            "no features": [FeatureClassifier("none", random_state=seed) for seed in range(3)],
        } | {peer: [learner] for peer, learner in table_peers(data).items()}
        with one_thread(), warnings.catch_warnings(action="ignore"):
            row = {each: _measured(data, learner) for each, learner in learners.items()}
        print(name, *(f"| {k} {a:.1f}%, {s:.2f} s" for k, (a, s, _) in row.items()), end=" ")
        print(f"| at most {row['ours'][2]} features", flush=True)
        counted += [list(row.values())] * (len(data.targets) > _SMALL)
    for each, (accuracy, seconds, _) in zip(row, np.mean(counted, axis=0), strict=True):
        print(f"{each}: mean {accuracy:.2f}%, {seconds * len(counted):.1f} s in all")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

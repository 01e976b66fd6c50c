"""Fitting a model to a DataFrame, and asking it about another."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gpfeatures.compiling import Array, Floats
from gpfeatures.errors import InputError
from gpfeatures.experiments.tables.describing import describe_columns, observed, refuse_infinity
from gpfeatures.experiments.tables.growing import Grown, grow
from gpfeatures.experiments.tables.settings import TableSettings
from gpfeatures.features.custom import find_operators
from gpfeatures.model.model import TABLE, Model, Structure, blank_model
from gpfeatures.strategies.methods import Method
from gpfeatures.tasks.encoding import vocabulary_of
from gpfeatures.tasks.rows import Rows, expected, scores

MAX_CLASSES = 200
_CHUNK = 16_384  # rows that are predicted at a time


def fit_table(
    table: pd.DataFrame,
    targets: Array,
    classes: list[Any] | None,
    settings: TableSettings,
    target: str = "target",
    say: Callable[[str], None] = lambda line: None,
) -> Grown:
    """`targets` are numbers, or else indices into `classes`."""
    return grow(*blank_and_rows(table, targets, classes, settings, target), settings, say)


def blank_and_rows(
    table: pd.DataFrame,
    targets: Array,
    classes: list[Any] | None,
    settings: TableSettings,
    target: str = "target",
) -> tuple[Model, Rows]:
    method = Method.named(settings.method, settings.proposer)
    about: dict[str, Any] = {"name": target}
    if classes is None:
        refuse_infinity(target, targets)
        about |= {"centre": float(targets.mean()), "scale": float(targets.std()) or 1.0}
        outputs, wanted = [target], (targets[None] - about["centre"]) / about["scale"]
    else:
        refuse_classes(classes, target)
        numbers = np.arange(len(classes) == 2, len(classes))
        outputs, wanted = [str(classes[i]) for i in numbers], numbers[:, None] == targets
    columns = describe_columns(table)
    structure = Structure(*vocabulary_of(columns, outputs), (), find_operators(settings.operators))
    blank = replace(
        blank_model(TABLE, {"columns": columns, "target": about, "classes": classes}, structure),
        link="linear" if classes is None else "logistic",
        notes={"method": method.label, "rows": len(table), "seed": settings.seed},
    )
    return blank, Rows(observed(blank, table), wanted.astype(np.float32))


def plain_labels(labels: list[Any]) -> list[Any]:
    """As a model's file can hold them."""
    return [each if isinstance(each, str | int | float) else str(each) for each in labels]


def refuse_classes(classes: list[Any], target: str) -> None:
    if len(classes) < 2:
        raise InputError(
            f"The target {target!r} has only one class, {classes[0]!r}. Give rows of at least two."
        )
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"The target {target!r} has {len(classes):,} classes, and the limit is {MAX_CLASSES}. "
            "Is it the right column?"
        )


def predictions(model: Model, table: pd.DataFrame) -> Floats:
    """Each row's value, or its chance of each class."""
    seen = observed(model, table)
    parts = (seen.take(slice(at, at + _CHUNK)) for at in range(0, len(table), _CHUNK))
    found = np.hstack([expected(model.link, scores(model, part)) for part in parts])
    if model.options["classes"] is None:
        return np.asarray(
            found[0] * model.options["target"]["scale"] + model.options["target"]["centre"]
        )
    return np.asarray((np.vstack([1 - found, found]) if len(found) == 1 else found).T)

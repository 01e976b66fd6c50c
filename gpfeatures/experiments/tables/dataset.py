"""A table with its target, and its cross-validated score."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, StratifiedKFold

from gpfeatures.compiling import Array, Ints
from gpfeatures.errors import InputError, unknown
from gpfeatures.experiments.tables.describing import describe_columns, is_quantity
from gpfeatures.experiments.tables.predictor import (
    fit_table,
    plain_labels,
    predictions,
    refuse_classes,
)
from gpfeatures.experiments.tables.reading import Expected, read_table
from gpfeatures.experiments.tables.settings import TableSettings
from gpfeatures.files import PathLike
from gpfeatures.parallel import Map
from gpfeatures.tasks.encoding import levels_of, numbers_of

TableLike: TypeAlias = PathLike | pd.DataFrame
_USUAL_TARGETS = ("class", "label", "target")


class Fold(NamedTuple):
    score: float  # accuracy, or R²
    features: int
    cpu_seconds: float


@dataclass(frozen=True)
class Dataset:
    name: str
    table: pd.DataFrame
    target: str
    targets: Array  # numbers, or indices into `classes`
    classes: list[Any] | None

    @property
    def metric(self) -> str:
        return "R2" if self.classes is None else "accuracy"

    def splits(self, folds: int, seed: int) -> list[tuple[Ints, Ints]]:
        stratified = self.classes is not None and np.bincount(self.targets).min() >= folds
        splitter = StratifiedKFold if stratified else KFold
        shuffled = splitter(min(folds, len(self.targets)), shuffle=True, random_state=seed % 2**32)
        return list(shuffled.split(self.targets, self.targets))

    def cross_validated(self, settings: TableSettings, map: Map) -> Iterator[Fold]:
        """Everything, from reading the columns to choosing features, is done anew in each fold."""
        seed = settings.seed if settings.split_seed is None else settings.split_seed
        return iter(map(partial(self._scored, settings), self.splits(settings.folds, seed)))

    def _scored(self, settings: TableSettings, split: tuple[Ints, Ints]) -> Fold:
        (train, test), began = split, time.process_time()
        model = fit_table(self.table.iloc[train], self.targets[train], self.classes, settings).model
        seconds, truth = time.process_time() - began, self.targets[test]
        said = predictions(model, self.table.iloc[test])
        if self.classes is None:  # the whole table's variance, as a small fold may have none
            score = 1 - np.mean((said - truth) ** 2) / self.targets.var()
        else:
            score = np.mean(said.argmax(axis=1) == truth)
        return Fold(float(score), len(model.features), seconds)


def frame(table: TableLike, expected: Expected | None = None) -> pd.DataFrame:
    if not isinstance(table, pd.DataFrame):
        return read_table(table, expected)
    if not table.size or table.columns.astype(str).has_duplicates:
        raise InputError("The table has no rows, or two columns of one name. Correct that.")
    return table.rename(columns=str).reset_index(drop=True)


def column_named(table: pd.DataFrame, name: str) -> str | None:
    """The column of this name, or else the only one that differs just in case and spacing."""

    def plain(text: str) -> str:
        return " ".join(text.casefold().split())

    alike = [name] if name in table else [each for each in table if plain(each) == plain(name)]
    return alike[0] if len(alike) == 1 else None


def load_dataset(source: TableLike, target: str | None, task: str) -> Dataset:
    table = frame(source)
    if target is None:
        usual = [each for each in table if each.lower() in _USUAL_TARGETS]
        name = usual[0] if len(usual) == 1 else table.columns[-1]
    elif not (name := column_named(table, str(target))):
        raise unknown("target column", str(target), list(table)[:200])
    if table.shape[1] < 2:
        raise InputError("The table has only one column. Check its separator: use commas.")
    cells, table = table[name], table.drop(columns=name)
    levels = levels_of(cells)
    with suppress(ValueError):
        levels[np.isnan(numbers_of(cells))] = ""
    for row in np.flatnonzero(levels == "")[:1]:
        raise InputError(
            f"The target {name!r} is missing in {np.count_nonzero(levels == '')} of the rows, "
            f"first in row {row + 1}. Delete those rows, or choose another --target."
        )
    # Here a fault names its row in the whole table, and all folds get the same kinds of column.
    words = [
        each["name"] for each in describe_columns(table) if each["levels"] and "cuts" not in each
    ]
    table = table.astype(dict.fromkeys(words, "category"))
    describe_columns(cells.to_frame())
    title = "table" if isinstance(source, pd.DataFrame) else Path(source).stem
    if task == "regression" or (task == "auto" and is_quantity(cells)):
        try:
            values = numbers_of(cells)
        except ValueError:
            raise InputError(
                f"The target {name!r} is not numeric. Leave out task=regression."
            ) from None
        if not values.var() > 0:
            raise InputError(f"The target {name!r} is constant. Choose another.")
        return Dataset(title, table, name, values, None)
    _, first, targets = np.unique(levels, return_index=True, return_inverse=True)
    with suppress(ValueError):  # 9 comes before 10
        order = np.argsort(levels[first].astype(float), stable=True)
        first, targets = first[order], np.argsort(order)[targets]
    classes = plain_labels(cells.iloc[first].tolist())
    refuse_classes(classes, name)
    return Dataset(title, table, name, targets, classes)

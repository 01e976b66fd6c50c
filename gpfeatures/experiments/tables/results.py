"""What the commands on tables return. This loads without pandas."""

from dataclasses import dataclass, field
from typing import Any

from gpfeatures.experiments.comparison import MethodResult, PairResult
from gpfeatures.files import csv_text
from gpfeatures.model.model import Model


@dataclass(frozen=True)
class Fitted:
    """`score` and `plain_score`, that of no evolved features, are cross-validated."""

    out: str
    rows: int
    target: str
    metric: str
    score: float
    plain_score: float
    fold_scores: list[float]
    plain_fold_scores: list[float]
    formulas: list[str]
    unused: list[str]  # columns that are constant, or in which no value recurs
    model: Model = field(repr=False)


@dataclass(frozen=True)
class Predicted:
    target: str
    predictions: list[Any]
    classes: list[Any] | None
    probabilities: list[list[float]] | None
    out: str | None

    def as_csv(self) -> str:
        header = [self.target, *(f"P({each})" for each in self.classes or ())]
        chances = self.probabilities or [[]] * len(self.predictions)
        rows = ([said, *row] for said, row in zip(self.predictions, chances, strict=True))
        return csv_text([header, *rows])


@dataclass(frozen=True)
class TableComparison:
    """A method's `equity` is its cross-validated score, averaged over the tables."""

    out: str
    metric: str
    seeds: int
    methods: list[MethodResult]
    pairs: list[PairResult]
    tables: dict[str, dict[str, float]]

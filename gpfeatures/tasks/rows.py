"""A table's rows as evidence: a regularised fit, and its errors."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit

from gpfeatures.compiling import Floats, Ints
from gpfeatures.engine.elastic_net import fit_weights
from gpfeatures.features.arithmetic import LARGEST
from gpfeatures.features.circuit import batched
from gpfeatures.features.lanes import LANES, Batches
from gpfeatures.model.model import Model, Structure
from gpfeatures.problem.vocabulary import Observed
from gpfeatures.tasks.evidence import Crossed, Quadratic, Sample

_FEATURES_PENALTY = 0.5  # at most. Selection has vetted them; inputs have had no such test
_UNLIKELIEST = 1e-3  # so that one surprise does not decide a validation
_CROSSED = 1_000  # observables, if there are more
_CROSSING_WORK = 10**10


def scores(model: Model, seen: Observed) -> Floats:
    """A row for each output."""
    design = Design(model.structure, batched(seen), len(seen.rows))
    return np.asarray(
        model.weights[:, design.columns] @ design.values[:, : design.rows].astype(float)
    )


def expected(link: str, scores: Floats) -> Floats:
    """Values; or the chance of the second of two classes; or that of each of more."""
    if link == "linear":
        return scores
    if len(scores) == 1:
        return np.asarray(expit(scores))
    odds = np.exp(scores - scores.max(axis=0))
    return np.asarray(odds / odds.sum(axis=0))


class Design:
    """A structure's columns on some rows, with zeros to fill up the last batch."""

    def __init__(self, structure: Structure, cases: Batches, rows: int) -> None:
        circuit, taps = structure.compiled
        own = taps.phase == 0
        self.columns, self.numeric = taps.column[own], taps.slot[own] >= circuit.sizes[0, 1]
        self.values = np.ascontiguousarray(structure.values(cases))
        self.values[:, rows:] = 0
        self.broken = np.zeros(len(self.columns), bool)
        for i in np.flatnonzero(self.numeric & (self.columns >= structure.first_feature)):
            unsound = ~(np.abs(self.values[i]) < LARGEST)
            self.values[i, unsound], self.broken[i] = 0, unsound.any()
        self.rows = rows

    def standardised(self) -> tuple[Floats, Floats]:
        """Centre and scale the numeric columns in place, and return by how much."""
        means, spreads = np.zeros(len(self.values)), np.ones(len(self.values))
        for i in np.flatnonzero(self.numeric):
            column = self.values[i, : self.rows]
            means[i] = column.mean(dtype=float)
            column -= means[i]
            spread = np.sqrt(np.square(column, dtype=float).mean())
            spreads[i] = spread if spread > 1e-6 * abs(means[i]) + 1e-20 else np.inf
            column /= spreads[i]
        return means, spreads


@dataclass
class Rows:
    """See `evidence.Evidence`. Every feature has a weight for every output."""

    seen: Observed
    targets: Floats  # a row for each output, as `expected` gives them
    penalty: float = 1.0  # half L1 and half L2, on Booleans as they are and standardised numbers
    shortlist: int = 72

    def __len__(self) -> int:
        return len(self.seen.rows)

    def take(self, rows: Ints | slice) -> "Rows":
        return Rows(self.seen.take(rows), self.targets[:, rows], self.penalty)

    @cached_property
    def cases(self) -> Batches:
        return batched(self.seen)

    @property
    def phases(self) -> list[int | None]:
        return [None]

    @property
    def entries(self) -> tuple[float, ...]:
        """Noise reaches the first in about one of a thousand candidates. The second is for
        features that pay only together; validation will see whether they do."""
        more = 2 * max(0, len(self.targets) - 2)
        return 10.0 + more, 2.5 + more

    def losses(self, model: Model) -> Floats:
        """Each row's squared error, or its cross-entropy."""
        guesses = expected(model.link, scores(model, self.seen))
        if model.link == "linear":
            return np.asarray(np.square(guesses - self.targets)[0])
        chances = (guesses * self.targets).sum(axis=0)
        if len(guesses) == 1:
            chances += ((1 - guesses) * (1 - self.targets))[0]
        return np.asarray(-np.log(chances + _UNLIKELIEST))

    def penalties(self, evolved: Floats) -> Floats:
        """L1 and L2 for the bias and further columns, some of which are features."""
        halves = np.where(evolved, min(2 * self.penalty, _FEATURES_PENALTY), self.penalty) / 2
        table = np.array([halves, halves])
        table[:, 0] = 0, 1e-3  # so that the bias of a class with no rows is finite
        return table

    def fitted(self, model: Model) -> Model:
        design = Design(model.structure, self.cases, len(self))
        squares = np.einsum("cr,cr->c", design.values, design.values) / len(self)
        means, spreads = design.standardised()
        weights = model.weights[:, design.columns].astype(float)
        weights[:, 0] += weights @ means
        weights *= np.where(np.isfinite(spreads), spreads, 0)
        weights = np.ascontiguousarray(weights)
        penalties = self.penalties(design.columns >= model.structure.first_feature)
        values, targets = design.values, np.ascontiguousarray(self.targets, np.float32)
        scratch = np.zeros((4, values.shape[1]), np.float32), np.zeros((3, len(values)))
        start = weights.astype(np.float32) @ values
        fit_weights(values, targets, model.link == "linear", weights, penalties, start, *scratch)
        weights /= spreads
        weights[:, 0] -= weights @ means
        table, activity = np.zeros_like(model.weights), model.activity.copy()
        table[:, design.columns] = weights
        activity[:, design.columns] = np.where(design.broken, np.nan, squares.clip(0, 1e29))
        return replace(model, weights=table, activity=activity)

    def errors(self, model: Model) -> "RowErrors":
        return RowErrors(model, self)


class RowErrors:
    """See `evidence.Errors`. The outputs share one curvature, each in its own unit."""

    def __init__(self, model: Model, rows: Rows) -> None:
        self.model, self.rows = model, rows
        design, outputs = Design(model.structure, rows.cases, len(rows)), len(rows.targets)
        values = design.values[:, : len(rows)]
        guesses = expected(model.link, model.weights[:, design.columns] @ values)
        self.errors = (rows.targets - guesses).astype(np.float32)
        bends = np.ones_like(guesses) if model.link == "linear" else guesses * (1 - guesses) + 1e-3
        if model.link != "linear":  # or one surprising row would seem to be a discovery
            bends = np.maximum(bends, np.square(self.errors) / 2)
        self.bends = (bends.sum(axis=0) / max(1, outputs - 1)).astype(np.float32)
        self.noise = max(float(np.square(self.errors).sum() / bends.sum()), 1e-6)
        self.units = np.sqrt(np.maximum(bends.sum(axis=1) / self.bends.sum(), 0.5)).astype("f4")
        self.errors /= self.units[:, None]
        first = model.structure.first_feature
        spread = values[design.columns >= first].var(axis=1) * self.bends.sum()
        self.worth = np.square(model.weights[:, first:] * self.units[:, None]).sum(axis=0) * spread

    def _values(self, structure: Structure, count: int) -> tuple[Floats, Floats, Floats]:
        """Of the first rows, which are in no order: values, errors and curvatures."""
        count = min(count, len(self.rows))
        (slots, numbers), batches = self.rows.cases, -(-count // LANES)
        cases = Batches(slots[:batches], numbers[:batches])
        values = Design(structure, cases, count).values[1:, :count]
        return values, self.errors[:, :count], self.bends[:count]

    def crossed(self, parents: Structure, phase: int) -> Crossed:
        """The best of each pair's four corners, as an operand need not be in the model."""
        booleans = len(parents.vocabulary.booleans)
        width = min(booleans, _CROSSED)
        work = (width + len(parents.features)) * width * (len(self.errors) + 1)
        values, errors, bends = self._values(parents, max(4096, _CROSSING_WORK // work))
        shape, weights = (len(values), booleans), self.model.weights[:, 1 : 1 + booleans]
        alone = np.square(values[:booleans] @ errors.T).sum(axis=1)
        some = np.sort(np.lexsort((-alone, -np.abs(weights).sum(axis=0)))[:width])
        tried = np.concatenate([some, np.arange(booleans, len(values))])
        values = values[tried]

        def corners(by_row: Floats) -> Floats:
            both, each = (values * by_row) @ values[:width].T, values @ by_row
            left, right = each[:, None] - both, each[:width] - both
            return np.stack([both, left, right, by_row.sum() - both - left - right])

        sizes = corners(bends).clip(0)
        gains = sum(np.square(corners(each - each.sum() / bends.sum() * bends)) for each in errors)
        gains /= sizes * (1 - sizes / bends.sum()).clip(0) + 0.5 * bends.mean()
        gains[2:, width:] = 0  # a feature is not negated
        promise, corner = np.zeros(shape, np.float32), np.zeros(shape, np.int8)
        promise[np.ix_(tried, some)], corner[np.ix_(tried, some)] = (
            gains.max(axis=0),
            gains.argmax(axis=0),
        )
        return Crossed(promise, corner > 1, corner % 2 == 1)

    def sample(self, structure: Structure, phase: int) -> Sample:
        values, errors, _ = self._values(structure, 20_000)
        return Sample(values, values - values.mean(axis=1, keepdims=True), errors.T)

    def quadratic(self, structure: Structure) -> Quadratic:
        weights, first = self.model.weights, structure.first_feature
        active = tuple(i for i in structure.inputs if weights[:, 1 + i].any())
        design = Design(replace(structure, inputs=active), self.rows.cases, len(self.rows))
        _, spreads = design.standardised()
        spreads[~np.isfinite(spreads)] = 1
        values, ridge = (
            design.values[:, : len(self.rows)],
            self.rows.penalties(design.columns >= first)[1],
        )
        slopes = (values @ self.errors.T).astype(float)
        given = 1 + len(active)
        slopes[:given] -= (
            (ridge * spreads)[:given, None] * weights[:, design.columns[:given]].T / self.units
        )
        values *= np.sqrt(self.bends)
        hessian = (values @ values.T).astype(float)
        hessian += np.diag(ridge * self.noise + 1e-5 * hessian.diagonal() + 1e-9)
        none = np.zeros(len(slopes), int)
        return Quadratic(
            none,
            design.columns,
            slopes * spreads[:, None],
            hessian * np.outer(spreads, spreads),
            design.broken,
            self.units,
        )

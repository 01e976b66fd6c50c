"""Lessons: what a model should say about single positions, and about pairs of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse

from gpfeatures.compiling import Array, Floats, Ints
from gpfeatures.engine import contrasts
from gpfeatures.engine.contrasts import BATCH, Batches, Scratch
from gpfeatures.features.lanes import LANES, Circuit
from gpfeatures.model.model import Model, Structure
from gpfeatures.problem.vocabulary import Observed

# In lessons' worth: how firmly weights stay where they were, and features' weights fade.
_STAY, _FADE = 2.0, 0.1


@dataclass(frozen=True)
class Lessons:
    """The logistic of `sharpness` times (first score - second score) should be `chances`.

    The first axis of every array is the batch, of sixteen lessons.
    """

    slots: Ints
    lanes: Ints
    numbers: Floats  # each lesson's contrast in the numeric observables, for each phase
    chances: Floats
    sharpness: Floats
    importance: Floats

    @staticmethod
    def of(
        seen: Observed,
        phases: int,
        first: Ints,
        second: Ints,
        chances: Floats,
        sharpness: Floats,
        importance: Floats,
    ) -> "Lessons":
        """`first` and `second` index `seen`, with -1 for no position."""
        spare = -len(first) % BATCH
        order = np.pad(np.column_stack([first, second]), ((0, spare), (0, 0)), constant_values=-1)
        batches = len(order) // BATCH
        slots = seen.rows[order].view(np.uint32).reshape(batches, LANES * 2 * seen.rows.shape[1])
        contrasts.transpose_all(slots)
        within = (seen.phases[order, None] == np.arange(phases)) & (order[..., None] >= 0)
        bits = within.reshape(batches, LANES, phases) << np.arange(LANES)[:, None]
        signed = within * np.array([[1], [-1]], np.float32)
        numbers = np.einsum("lsp,lsn->lpn", signed, seen.numbers[order])
        return Lessons(
            slots,
            bits.sum(axis=1).astype(np.uint32),
            numbers.reshape(batches, BATCH, phases, seen.numbers.shape[1]),
            *(
                np.pad(each, (0, spare)).astype(np.float32).reshape(batches, BATCH)
                for each in (chances, sharpness, importance)
            ),
        )

    @staticmethod
    def joined(parts: Sequence["Lessons"]) -> "Lessons":
        return Lessons(*map(np.concatenate, zip(*(part.arrays for part in parts), strict=True)))

    @property
    def arrays(self) -> list[Array]:
        return [getattr(self, field.name) for field in fields(self)]

    def __len__(self) -> int:
        return len(self.slots)

    def __getitem__(self, batches: slice) -> "Lessons":
        return Lessons(*(each[batches] for each in self.arrays))

    @property
    def batches(self) -> Batches:
        return Batches(self.slots, self.lanes)

    @cached_property
    def unit(self) -> float:
        """The most that a typical lesson says about a weight."""
        return float(np.mean(self.importance * self.sharpness**2, dtype=np.float64))


def scratch(circuit: Circuit) -> Scratch:
    slots, held, changed = np.zeros((3, circuit.sizes[:, 1].max()), np.uint32)
    return Scratch(slots, held, changed)


class Residuals(NamedTuple):
    loss: float
    errors: Floats  # for each lesson: minus the slope of the loss in its score
    curvatures: Floats


class Fit(NamedTuple):
    model: Model
    errors: Floats
    curvatures: Floats
    worth: Floats  # for each feature: about twice the loss that dropping it would add
    noise: float  # that figure for a useless feature


class Regression:
    """A model's structure on some lessons, as a sparse matrix with a column for each weight."""

    def __init__(self, structure: Structure, lessons: Lessons) -> None:
        circuit, taps = structure.compiled
        self.lessons, self.structure = lessons, structure
        width = len(structure.families)
        # Entries name taps, since mirror images of a feature share a weight but not a slot.
        boolean = taps.slot < circuit.sizes[taps.phase, 1]
        self.cells, self.weight_of_tap = np.unique(
            taps.phase * width + structure.families[taps.column], return_inverse=True
        )
        self.shares, self.numeric = taps.share, np.flatnonzero(~boolean)
        number = taps.slot[self.numeric] - circuit.sizes[taps.phase[self.numeric], 1]
        self.numbers = lessons.numbers[:, :, taps.phase[self.numeric], number].reshape(
            lessons.chances.size, len(number)
        )
        columns = np.full(circuit.operands.shape[:2], -1, np.int32)
        columns[taps.phase[boolean], taps.slot[boolean]] = np.flatnonzero(boolean)
        self.ends, self.entries = _sparse(circuit, columns, lessons)

    @property
    def feature_numbers(self) -> Ints:
        """For each weight, the index of its feature; negative for the others."""
        numbers: Ints = self.cells % len(self.structure.families) - self.structure.first_feature
        return numbers

    def fingerprints(self) -> list[float]:
        """A number for each weight, which is equal for equal or opposite columns."""
        marks = np.random.default_rng(0).integers(1, 2**20, len(self.ends) - 1).astype(np.float32)
        return list(np.abs(self.slopes(marks)).round(2))

    def _by_weight(self, by_tap: Floats) -> Floats:
        return np.bincount(self.weight_of_tap, by_tap).astype(np.float64)

    def _signed_sums(self, by_lesson: Floats) -> Floats:
        sums = np.zeros(2 * len(self.shares))
        contrasts.column_sums(self.ends, self.entries, by_lesson, sums)
        return sums

    def weights(self, model: Model) -> Floats:
        return np.array(model.weights.ravel()[self.cells], np.float64)

    def by_column(self, values: Floats) -> Floats:
        """A value for each weight, laid out as a model's weights are."""
        table = np.zeros((len(self.structure.vocabulary.phases), len(self.structure.families)))
        table.ravel()[self.cells] = values
        return table[:, self.structure.families]

    def evaluate(self, weights: Floats) -> tuple[Residuals, Floats]:
        """The residuals, and minus the gradient."""
        lessons, by_tap = self.lessons, weights[self.weight_of_tap] * self.shares
        signed = np.column_stack([by_tap, -by_tap]).astype(np.float32).ravel()
        sums = np.zeros(len(signed))
        errors, curvatures = np.empty((2, lessons.chances.size), np.float32)
        loss = contrasts.loss_and_gradient(
            self.ends,
            self.entries,
            signed,
            (self.numbers * signed[2 * self.numeric]).sum(axis=1),
            lessons.chances.ravel(),
            lessons.sharpness.ravel(),
            lessons.importance.ravel(),
            sums,
            errors,
            curvatures,
        )
        slopes = sums[::2] - sums[1::2]
        slopes[self.numeric] = (self.numbers * errors[:, None]).sum(axis=0, dtype=np.float64)
        return Residuals(loss, errors, curvatures), self._by_weight(slopes * self.shares)

    def diagonal(self, by_lesson: Floats) -> Floats:
        """For each weight, about the sum of `by_lesson` times its column's square."""
        sums = self._signed_sums(by_lesson)
        squares = sums[::2] + sums[1::2]
        squares[self.numeric] = (self.numbers**2 * by_lesson[:, None]).sum(axis=0, dtype=np.float64)
        return self._by_weight(squares * self.shares**2)

    def slopes(self, by_lesson: Floats) -> Floats:
        """For each weight, the sum of `by_lesson` times its Boolean column."""
        sums = self._signed_sums(by_lesson)
        return self._by_weight((sums[::2] - sums[1::2]) * self.shares)

    def into_columns(self) -> Callable[[int], tuple[Ints, Floats]]:
        """Give up the rows, for a function from a weight to its column's lessons and values."""
        signs = 1 - 2 * (self.entries.astype(np.int8) & 1)
        self.entries >>= 1
        ends = self.ends.astype(np.int32) if self.ends[-1] < 2**31 else self.ends
        shape = (len(ends) - 1, len(self.shares))
        by_tap = sparse.csr_array((signs, self.entries.view(np.int32), ends), shape).tocsc()
        del self.entries

        def column(weight: int) -> tuple[Ints, Floats]:
            taps = np.flatnonzero(self.weight_of_tap == weight)
            parts = [slice(by_tap.indptr[tap], by_tap.indptr[tap + 1]) for tap in taps]
            rows = np.concatenate([by_tap.indices[part] for part in parts])
            values = np.concatenate(
                [by_tap.data[p] * self.shares[t] for p, t in zip(parts, taps, strict=True)]
            )
            if len(taps) == 1:
                return rows, values
            merged = np.bincount(rows, values)
            return np.flatnonzero(merged), merged[merged != 0]

        return column

    def fit(self, model: Model, iterations: int) -> Fit:
        """Some iterations of L-BFGS, from the model's own weights."""
        start, shares = self.weights(model), self._by_weight(self.shares**2)
        # Weights stay near where they were unless the lessons say otherwise; features fade.
        stay = _STAY * self.lessons.unit * shares
        fade = _FADE * self.lessons.unit * shares * (self.feature_numbers >= 0)
        last = self.evaluate(start)
        curvature = self.diagonal(last[0].curvatures)
        scale = 1 / np.sqrt(curvature + stay + fade)

        def objective(scaled: Floats) -> tuple[float, Floats]:
            nonlocal last
            change = scaled * scale
            weights = start + change
            last = self.evaluate(weights) if scaled.any() else last
            penalty = (stay * change**2 + fade * weights**2).sum() / 2
            return last[0].loss + penalty, (stay * change + fade * weights - last[1]) * scale

        options = {"maxiter": iterations, "ftol": 0, "gtol": 1e-6}
        best = optimize.minimize(objective, 0 * start, jac=True, method="L-BFGS-B", options=options)
        weights = start + best.x * scale
        fitted = replace(model, weights=self.by_column(weights).astype(np.float32))
        worth = self.by_column(weights**2 * curvature)[:, self.structure.first_feature :].sum(
            axis=0
        )
        _, errors, curvatures = last[0]
        noise = float(np.square(errors, dtype=np.float64).sum() / curvatures.sum(dtype=np.float64))
        return Fit(fitted, errors, curvatures, worth, noise)


def _sparse(circuit: Circuit, columns: Ints, lessons: Lessons) -> tuple[Ints, Ints]:
    work, ends = scratch(circuit), np.zeros(lessons.chances.size + 1, np.int64)
    lists, lengths = np.empty((BATCH, columns.size), np.uint32), np.zeros(BATCH, np.uint32)
    entries, done = np.empty(lists.size + 32 * len(ends), np.uint32), 0
    while (
        done := contrasts.sparse_contrasts(
            circuit, columns, lessons.batches, work, lists, lengths, done, ends, entries
        )
    ) < len(lessons):
        entries.resize(len(entries) * 5 // 4 + lists.size, refcheck=False)
    return ends, entries[: ends[-1]]

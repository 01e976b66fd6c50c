"""Proposing products, squares and exponentials that line up with a model's errors."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from gpfeatures.features.trees import Feature, Tree, combine, constant, leaf, leaves
from gpfeatures.model.model import Structure
from gpfeatures.strategies.conjunctions import MAX_LEAVES, Candidate
from gpfeatures.tasks.evidence import Errors, Sample

_PARENTS = 100  # features that are tried as factors
_BENT = 3  # numbers that are offered in exponentials
_GROWTHS = np.outer([1, -1], np.geomspace(0.25, 2, 12)).ravel()  # for each standard deviation


def products(errors: Errors, phases: Sequence[int | None], count: int) -> list[Candidate]:
    """The most promising of: a number times an input, a number or a feature."""
    structure = errors.model.structure
    vocabulary = replace(structure.vocabulary, images=())
    booleans, numbers = (
        len(vocabulary.booleans),
        range(len(vocabulary.booleans), len(vocabulary.names)),
    )
    ranked = (structure.features[i] for i in np.argsort(-errors.worth, stable=True))
    small = [(structure.expanded[f.name], f.phase) for f in ranked]
    small = [(tree, phase) for tree, phase in small if leaves(tree) < MAX_LEAVES][:_PARENTS]
    inputs = (*(i for i in structure.inputs if i < booleans), *numbers)
    found: list[tuple[float, Tree, int | None]] = []
    for phase in dict.fromkeys(phases if numbers else ()):
        own = [tree for tree, place in small if place in (phase, None)]
        features = tuple(Feature(f"f{i}", tree, phase) for i, tree in enumerate(own))
        sample = errors.sample(Structure(vocabulary, inputs, features), phase or 0)
        factors = [Tree([leaf(f"x{i}", bool if i < booleans else float)]) for i in inputs] + own
        rows = slice(len(inputs) - len(numbers), len(inputs))
        if sample.errors.size:
            found += [(*each, phase) for each in _promising(sample, factors, rows, count)]
    best = heapq.nlargest(count, found, key=lambda each: each[0])
    return [Candidate(tree, phase) for _, tree, phase in best]


def _promising(
    sample: Sample, factors: list[Tree], numbers: slice, count: int
) -> Iterator[tuple[float, Tree]]:
    """Promise is about gradient² / curvature, of the product of the two centred factors."""
    values, contrasts, errors = sample
    spread = values.std(axis=1, keepdims=True) + np.float32(1e-30)
    values, contrasts = (values - values.mean(axis=1, keepdims=True)) / spread, contrasts / spread
    slopes = sum(np.square(values @ (values[numbers] * error).T) for error in errors.T)
    noise = np.square(errors).sum(axis=1)
    values, contrasts = np.square(values), np.square(contrasts)
    bends = contrasts @ (values[numbers] * noise).T + values @ (contrasts[numbers] * noise).T
    promise = slopes / (bends + 1e-30)
    promise[numbers] = np.triu(promise[numbers])  # each pair of numbers once
    for cell in np.argsort(-promise, axis=None, stable=True)[:count]:
        row, column = divmod(int(cell), promise.shape[1])
        factor, number = factors[row], factors[numbers][column]
        if factor is number:
            yield promise[row, column], combine("SQUARE", number)
        else:
            factor = factor if factor[0].ret is float else combine("NUM", factor)
            yield promise[row, column], combine("MUL", factor, number)
    squares = promise[numbers].diagonal()  # what asks for a square may want an exponential
    for column in np.argsort(-squares, stable=True)[:_BENT]:
        for growth in _GROWTHS:
            rate = constant(float(f"{growth / max(spread[numbers][column, 0], 1e-9):.2g}"))
            yield squares[column], combine("EXP", combine("MUL", [rate], factors[numbers][column]))

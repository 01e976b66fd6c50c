"""Proposing conjunctions that line up with a model's errors."""

import heapq
import random
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, reduce
from itertools import combinations
from typing import NamedTuple

import numpy as np

from gpfeatures.compiling import Array
from gpfeatures.features.trees import Feature, Tree, combine, leaf, leaves
from gpfeatures.model.model import Structure
from gpfeatures.problem.vocabulary import Observed
from gpfeatures.tasks.evidence import Errors

MAX_LEAVES = 5  # so that a formula can be read
_PARENTS = 1_000  # features that are tried as operands
_CELLS = 1 << 22  # or fewer, if there are very many observables
_FOR_EACH_PARENT = 6
_BLIND_INPUTS = 24
Literal = tuple[int, bool]  # an observable, and whether it is negated


class Candidate(NamedTuple):
    tree: Tree
    phase: int | None


def conjunctions(
    errors: Errors, examples: Observed, phases: Sequence[int | None], count: int
) -> list[Candidate]:
    """The most promising of: an observable or a feature, AND an observable or its negation."""
    structure = errors.model.structure
    vocabulary, expanded = replace(structure.vocabulary, images=()), structure.expanded
    booleans = len(vocabulary.booleans)
    # Worth decides a feature's chance to be tried, so that a large model tries them all in time.
    luck = np.random.default_rng(len(structure.features)).exponential(size=len(errors.worth))
    ranked = (structure.features[i] for i in np.argsort(-errors.worth / luck, stable=True))
    small = [
        replace(f, tree=tree)
        for f in ranked
        if leaves(tree := expanded[f.name]) < MAX_LEAVES and tree[0].ret is bool
    ][: min(_PARENTS, _CELLS // vocabulary.row_bits)]
    found, inputs = [], [i for i in structure.inputs if i < booleans]
    for phase in dict.fromkeys(phases if booleans else ()):
        own = tuple(f for f in small if f.phase in (phase, None))
        parents = Structure(
            vocabulary, tuple(range(booleans)), tuple(replace(f, phase=phase) for f in own)
        )
        promise, *negations = errors.crossed(parents, phase or 0)
        promise[:booleans] = np.triu(promise[:booleans])  # each pair of observables once
        promise[inputs, inputs] = 0  # and each by itself, unless it has a weight
        best = np.argsort(-promise, axis=1, stable=True)[:, :_FOR_EACH_PARENT]
        rows, columns = np.nonzero(np.take_along_axis(promise, best, 1) > 0)
        columns = best[rows, columns]
        for i in np.argsort(-promise[rows, columns], stable=True)[:count]:
            p, o = int(rows[i]), int(columns[i])
            parent = (
                literal_tree((p, bool(negations[0][p, o])))
                if p < booleans
                else own[p - booleans].tree
            )
            found.append((promise[p, o], parent, (o, bool(negations[1][p, o])), phase))
    joined = _Joiner(vocabulary.unpack(examples.rows))
    return [
        Candidate(joined(parent, literal), phase)
        for _, parent, literal, phase in heapq.nlargest(count, found, key=lambda each: each[0])
    ]


def parities(errors: Errors, phases: Sequence[int | None], entry: float) -> list[Candidate]:
    """Parities of three inputs. No part of one explains anything, so pairs are tried blindly."""
    structure, phase = errors.model.structure, random.choice(phases)
    vocabulary = replace(structure.vocabulary, images=())
    booleans = len(vocabulary.booleans)
    inputs = [[leaf(f"x{i}")] for i in structure.inputs if i < booleans]
    pairs = list(combinations(random.sample(inputs, min(len(inputs), _BLIND_INPUTS)), 2))
    if not pairs:
        return []
    blind = tuple(Feature(f"f{i}", combine("XOR", *pair), phase) for i, pair in enumerate(pairs))
    parents = Structure(vocabulary, tuple(range(booleans)), blind)
    promise = errors.crossed(parents, phase or 0).promise[booleans:]
    best = np.argsort(-promise, axis=None, stable=True)[:_FOR_EACH_PARENT]
    return [
        Candidate(combine("XOR", blind[row].tree, [leaf(f"x{column}")]), phase)
        for row, column in zip(*np.unravel_index(best, promise.shape), strict=True)
        if promise[row, column] > 2 * entry * errors.noise
    ]


def literal_tree(literal: Literal) -> Tree:
    plain = Tree([leaf(f"x{literal[0]}")])
    return combine("NOT", plain) if literal[1] else plain


def conjunction_literals(tree: Tree) -> list[Literal]:
    """Its literals, if the tree is a plain conjunction of observables; otherwise none."""
    literals = []
    for before, node in zip([None, *tree], tree, strict=False):
        under_not = before is not None and before.name == "NOT"
        if not node.arity and node.ret is bool:
            literals.append((int(node.value[1:]), under_not))
        elif under_not or node.name not in ("AND", "NOT"):
            return []
    return literals


class _Joiner:
    """Joins a tree and a literal, leaving out what the literal implies in the examples."""

    def __init__(self, holds: Array) -> None:
        self.values = np.packbits(holds.T, axis=1), np.packbits(~holds.T, axis=1)
        self.implies = cache(self._implies)

    def _implies(self, a: Literal, b: Literal) -> bool:
        holds_a, fails_b = self.values[a[1]][a[0]], self.values[not b[1]][b[0]]
        return bool(holds_a.any() and not (holds_a & fails_b).any())

    def __call__(self, parent: Tree, literal: Literal) -> Tree:
        if not (literals := conjunction_literals(parent)):
            return combine("AND", parent, literal_tree(literal))
        kept = [each for each in literals if not self.implies(literal, each)]
        if any(self.implies(each, literal) for each in kept):
            return reduce(lambda a, b: combine("AND", a, b), map(literal_tree, kept))
        return reduce(lambda a, b: combine("AND", a, b), map(literal_tree, [*kept, literal]))

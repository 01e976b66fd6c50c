"""Proposing conjunctions that line up with a model's errors."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, reduce
from typing import NamedTuple

import numpy as np

from gpfeatures.compiling import Bools, Floats, Ints
from gpfeatures.engine import contrasts
from gpfeatures.features.lanes import Circuit, input_slot
from gpfeatures.features.trees import Tree, combine, leaf, leaves
from gpfeatures.model.model import Model, Structure
from gpfeatures.tasks.lessons import Lessons, scratch

MAX_LEAVES = 5  # so that a formula can be read
_PARENTS = 1_000  # features that are tried as operands
_CELLS = 1 << 22  # or fewer, if there are very many observables
_FOR_EACH_PARENT = 6
_RARE = 20  # lessons' worth of noise that damps the promise of what hardly ever occurs
Literal = tuple[int, bool]  # an observable, and whether it is negated


class Candidate(NamedTuple):
    tree: Tree
    phase: int


def conjunctions(
    model: Model, lessons: Lessons, errors: Floats, worth: Floats, count: int
) -> list[Candidate]:
    """The most promising of: an observable or a feature, AND an observable or its negation."""
    structure = model.structure
    vocabulary, expanded = replace(structure.vocabulary, images=()), structure.expanded
    booleans = len(vocabulary.booleans)
    ranked = (model.features[i] for i in np.argsort(-worth, kind="stable"))
    small = [
        replace(f, tree=expanded[f.name]) for f in ranked if leaves(expanded[f.name]) < MAX_LEAVES
    ]
    parents = tuple(small[: min(_PARENTS, _CELLS // vocabulary.row_bits)])
    circuit, taps = Structure(vocabulary, tuple(range(booleans)), parents).compiled
    found = []
    for phase in range(len(vocabulary.phases) if booleans else 0):
        bias, *slots = taps.slot[taps.phase == phase]
        columns = taps.column[taps.phase == phase][1:]
        promise, negated = _promise(
            circuit, phase, lessons, errors, bias, np.array(slots), booleans
        )
        best = np.argsort(-promise, axis=1, kind="stable")[:, :_FOR_EACH_PARENT]
        found += [
            (-promise[p, o], phase, int(columns[p]), bool(negated[p]), (int(o), bool(negated[o])))
            for p, partners in enumerate(best)
            for o in partners
            if promise[p, o] > 0
        ]
    joined = _Joiner(lessons, [input_slot(bit, vocabulary.row_bits) for bit in vocabulary.bits])
    return [
        Candidate(
            joined(
                _literal_tree((column - 1, negated))
                if column < structure.first_feature
                else parents[column - structure.first_feature].tree,
                literal,
            ),
            phase,
        )
        for _, phase, column, negated, literal in heapq.nsmallest(count, found)
    ]


def _promise(
    circuit: Circuit,
    phase: int,
    lessons: Lessons,
    errors: Floats,
    bias: int,
    slots: Ints,
    booleans: int,
) -> tuple[Floats, Bools]:
    """About gradient² / curvature for each slot AND each observable, and which to negate.

    With both operands in the model, a pair's four corners span the same functions. The rarest is
    taken, as it says the most with the fewest cases.
    """
    size, row = circuit.sizes[phase, 1], lessons.slots.shape[1]
    by_slot, by_observable = np.zeros((size, row), np.float32), np.zeros((row, size), np.float32)
    margins = np.zeros((3, size))
    contrasts.cross_errors(
        circuit, phase, lessons.batches, scratch(circuit), errors, by_slot, by_observable, margins
    )
    own, moved, held = margins[:, slots]
    held = held / max(margins[2, bias], 1)
    negated = (held > 0.5) & (np.arange(len(slots)) < booleans)
    rare = np.where(negated, 1 - held, held)
    both = (by_slot + by_observable.T)[np.ix_(slots, slots[:booleans])]
    both = np.where(negated[:, None], own[:booleans] - both, both)
    both = np.where(negated[:booleans], np.where(negated, -own, own)[:, None] - both, both)
    spread = np.outer(moved, rare[:booleans]) + np.outer(rare, moved[:booleans])
    promise = both**2 / (spread + _RARE * float(np.mean(np.square(errors))) + 1e-30)
    rank = np.argsort(np.argsort(rare[:booleans], kind="stable"))
    promise[:booleans] *= rank[:, None] < rank  # each pair of observables once
    return promise, negated


def _literal_tree(literal: Literal) -> Tree:
    plain = Tree([leaf(f"x{literal[0]}")])
    return combine("NOT", plain) if literal[1] else plain


def _literals(tree: Tree) -> Iterator[Literal | None]:
    """A conjunction's literals. Anything else in the tree gives a None."""
    for before, node in zip([None, *tree], tree, strict=False):
        under_not = before is not None and before.name == "NOT"
        if not node.arity:
            yield int(node.value[1:]), under_not
        elif under_not or node.name not in ("AND", "NOT"):
            yield None


class _Joiner:
    """Joins a tree and a literal, leaving out what the literal implies in the lessons."""

    def __init__(self, lessons: Lessons, slots: Sequence[int]) -> None:
        sample = lessons[-2048:]
        self.values = np.ascontiguousarray(sample.slots[:, slots].T)
        self.used = np.bitwise_or.reduce(sample.lanes, axis=1)
        self.implies = cache(self._implies)

    def _implies(self, a: Literal, b: Literal) -> bool:
        holds_a, holds_b = (~self.values[i] if negated else self.values[i] for i, negated in (a, b))
        return bool((holds_a & self.used).any() and not (holds_a & ~holds_b & self.used).any())

    def __call__(self, parent: Tree, literal: Literal) -> Tree:
        literals = list(_literals(parent))
        if None in literals:
            return combine("AND", parent, _literal_tree(literal))
        kept = [each for each in literals if each and not self.implies(literal, each)]
        return reduce(lambda a, b: combine("AND", a, b), map(_literal_tree, [*kept, literal]))

"""Proposers invent trees. `Novelty` keeps out those that would add nothing."""

import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from deap import gp

from gpfeatures.compiling import Array, Bools
from gpfeatures.errors import InputError
from gpfeatures.features.trees import (
    Tree,
    combine,
    fold,
    primitive_set,
    substitute,
    within_limits,
)
from gpfeatures.model.model import Model
from gpfeatures.problem.vocabulary import Observed
from gpfeatures.strategies.strategy import Growth

_PATIENCE = 500  # useless proposals in a row, after which a proposer has run dry
_NEGATED_OPERANDS = 0.25


@dataclass(frozen=True)
class Context:
    """What a proposer may look at."""

    model: Model
    examples: Observed
    settings: Growth

    @cached_property
    def pset(self) -> gp.PrimitiveSetTyped:
        """The problem's primitives, with the model's features as further terminals."""
        primitives = primitive_set(self.model.structure.vocabulary)
        for feature in self.model.features:
            primitives.addTerminal(None, feature.tree[0].ret, feature.name)
        return primitives


Proposer = Callable[[Context], Iterable[Tree]]


def random_operations(context: Context) -> Iterator[Tree]:
    """Random operators on random operands. Those already accepted become operands too."""
    while True:
        nodes = gp.genFull(context.pset, 1, context.settings.height)
        negated = {n.value for n in nodes if not n.arity and random.random() < _NEGATED_OPERANDS}
        yield substitute(
            nodes, {name: combine("NOT", [context.pset.mapping[name]]) for name in negated}
        )


def mutations(context: Context) -> Iterator[Tree]:
    """The model's own trees, each with one node replaced."""
    trees = [feature.tree for feature in context.model.features]
    while trees:
        yield gp.mutNodeReplacement(Tree(random.choice(trees)), context.pset)[0]
    yield from random_operations(context)


def crossovers(context: Context) -> Iterator[Tree]:
    """The model's own trees, with a branch of another."""
    trees = [feature.tree for feature in context.model.features]
    while len(trees) > 1:
        yield from gp.cxOnePoint(*map(Tree, random.sample(trees, 2)))
    yield from random_operations(context)


@dataclass(frozen=True)
class Proposal:
    tree: Tree
    phase: int
    activity: float


class Novelty:
    """Tells new trees from constants, duplicates and complements, by their values on examples."""

    def __init__(self, context: Context) -> None:
        self.context = context
        structure, examples = context.model.structure, context.examples
        vocabulary = structure.vocabulary
        self.expanded = dict(structure.expanded)
        # A value has a row for each mirror image, and a bit for each example.
        booleans = len(vocabulary.booleans)
        images = np.array([range(len(vocabulary.names)), *vocabulary.images])[:, :booleans]
        packed = np.packbits(vocabulary.unpack(examples.rows).T, axis=1)
        self.values = {f"x{i}": packed[images[:, i]] for i in range(booleans)}
        self.masks = [np.packbits(examples.phases == p) for p in range(len(vocabulary.phases))]
        self.known: set[tuple[int, int]] = set()
        for phase, mask in enumerate(self.masks):
            self.known.add(self._key(np.zeros((len(images), len(mask)), np.uint8), phase))
            self.known |= {
                self._key(self.values[f"x{i}"], phase) for i in structure.inputs if i < booleans
            }
        for feature in structure.features:
            values = self.values[feature.name] = fold(feature.tree, self.values.__getitem__)
            self.known |= {
                self._key(values, p) for p in range(len(self.masks)) if feature.phase in (p, None)
            }

    def _key(self, values: Array, phase: int) -> tuple[int, int]:
        mask = self.masks[phase]
        rows = (hash((row & mask).tobytes()) for both in (values, ~values) for row in both)
        return phase, hash(frozenset(rows))

    def screened(self, trees: Iterable[Tree]) -> Iterator[Proposal]:
        """The new ones among `trees`, each for the phase of an example picked at random."""
        phases, failures = self.context.examples.phases, 0
        for tree in trees:
            phase = int(phases[random.randrange(len(phases))])
            values = self._evaluated(tree)
            key = self._key(values, phase)
            if key not in self.known and within_limits(substitute(tree, self.expanded)):
                self.known.add(key)
                mask, failures = self.masks[phase], 0
                held = np.bitwise_count(values & mask).sum() / len(values)
                yield Proposal(Tree(tree), phase, float(held / np.bitwise_count(mask).sum()))
            elif (failures := failures + 1) > _PATIENCE:
                return

    def _evaluated(self, tree: Any) -> Bools:
        try:
            return np.asarray(fold(tree, self.values.__getitem__))
        except (AttributeError, IndexError, KeyError, TypeError):
            raise InputError(
                f"The proposer gave {tree!r:.80}, which is not a tree on this problem's "
                "primitives. Build trees from `context.pset`."
            ) from None

    def make_operand(self, name: str, tree: Tree) -> None:
        """Let later proposals use one that was accepted under this name."""
        self.values[name] = self._evaluated(tree)
        self.expanded[name] = substitute(tree, self.expanded)
        self.context.pset.addTerminal(None, tree[0].ret, name)


def with_proposals(model: Model, proposals: Iterable[Proposal]) -> Model:
    chosen = list(proposals)
    return model.adding(
        [each.tree for each in chosen],
        [each.phase for each in chosen],
        [each.activity for each in chosen],
    )


def grown(context: Context, proposer: Proposer, count: int) -> Model:
    """The model with up to `count` new features, each of which may use the ones before it."""
    novelty, proposals = Novelty(context), []
    fresh = islice(novelty.screened(proposer(context)), count)
    for number, proposal in enumerate(fresh, context.model.next_number):
        novelty.make_operand(f"f{number}", proposal.tree)
        proposals.append(proposal)
    return with_proposals(context.model, proposals)

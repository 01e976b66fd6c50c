"""Proposers invent trees."""

import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from deap import gp

from gpfeatures.compiling import Array
from gpfeatures.features.formulas import formula
from gpfeatures.features.trees import Tree, combine, constant, fold, primitive_set
from gpfeatures.model.model import Model
from gpfeatures.problem.vocabulary import Observed
from gpfeatures.strategies.strategy import Growth

_NEGATED_OPERANDS = 0.25
_NUMERIC_TREES = 0.6  # of the proposals, where there are numeric operators
_COUNTED_OPERANDS = 0.25  # numeric operands that are a Boolean, taken as 0 or 1
_CONSTANT_OPERANDS = 0.3  # of the right-hand ones
_LARGEST = 1e9  # on the examples, which leaves room for what they do not show


@dataclass(frozen=True)
class Context:
    """What a proposer may look at."""

    model: Model
    examples: Observed
    settings: Growth
    dropped: list[str] = field(default_factory=list)  # why proposals were unsound, for the log

    @cached_property
    def pset(self) -> gp.PrimitiveSetTyped:
        """The problem's primitives, with the model's features as further terminals."""
        structure = self.model.structure
        primitives = primitive_set(structure.vocabulary, structure.operators)
        for feature in self.model.features:
            primitives.addTerminal(None, feature.tree[0].ret, feature.name)
        return primitives

    @cached_property
    def observables(self) -> dict[str, Array]:
        """Each observable's values in the examples, by its leaf's name."""
        holds = self.model.structure.vocabulary.unpack(self.examples.rows)
        return {f"x{i}": row for i, row in enumerate([*holds.T, *self.examples.numbers.T])}

    def is_sound(self, expanded: Tree) -> bool:
        """Whether a tree in observables stays finite and moderate on the examples."""
        if expanded[0].ret is bool:
            return True
        with np.errstate(all="ignore"):
            largest = np.abs(fold(expanded, self.observables.__getitem__)).max()
        if not largest < _LARGEST:
            text = formula(expanded, self.model.structure.vocabulary.names)
            self.dropped.append(f"{text} overflows: it reaches {largest:.3g}")
        return bool(largest < _LARGEST)


Proposer = Callable[[Context], Iterable[Tree]]


def random_operations(context: Context) -> Iterator[Tree]:
    """Random operators on random operands. Those already accepted become operands too."""
    pset = context.pset
    while any(pset.terminals.values()):
        kind = float if pset.primitives[float] and random.random() < _NUMERIC_TREES else bool
        if pset.terminals[bool]:
            yield varied(context, gp.genFull(pset, 1, context.settings.height, kind))
        elif pset.primitives[float]:
            numeric = [each for each in pset.primitives[float] if bool not in each.args]
            root = random.choice(numeric)
            yield varied(context, [root, *(gp.genFull(pset, 0, 0, float)[0] for _ in root.args)])
        else:
            return


def varied(context: Context, nodes: list[Any], negation: float = _NEGATED_OPERANDS) -> Tree:
    """The tree with some operands negated, or made constants, or taken from the Booleans."""
    booleans, tree = context.pset.terminals[bool], []
    negated = {n.value for n in nodes if not n.arity and random.random() < negation}
    counted = _COUNTED_OPERANDS if context.model.structure.vocabulary.numbers else 1
    for before, node in zip([nodes[0], *nodes], nodes, strict=False):
        if node.arity:
            tree += [node]
        elif node.ret is bool:
            tree += combine("NOT", [node]) if node.value in negated else [node]
        elif before.name == "EXP":
            tree += combine("MUL", [constant(round(random.uniform(-1, 1), 2))], [node])
        elif before.name in context.observables and random.random() < _CONSTANT_OPERANDS:
            tree += [constant(float(f"{random.choice(context.observables[before.name]):.3g}"))]
        elif booleans and random.random() < counted:
            tree += combine("NUM", [random.choice(booleans)])
        else:
            tree += [node]
    return Tree(tree)


def mutations(context: Context) -> Iterator[Tree]:
    """The model's own trees, each with one node replaced."""
    trees = [feature.tree for feature in context.model.features]
    while trees:
        tree = Tree(random.choice(trees))
        if all(node.name in context.pset.mapping for node in tree if node.arity):
            yield gp.mutNodeReplacement(tree, context.pset)[0]
        else:  # it came with operators that this run does not have
            yield tree
    yield from random_operations(context)


def crossovers(context: Context) -> Iterator[Tree]:
    """The model's own trees, with a branch of another."""
    trees = [feature.tree for feature in context.model.features]
    while len(trees) > 1:
        yield from gp.cxOnePoint(*map(Tree, random.sample(trees, 2)))
    yield from random_operations(context)

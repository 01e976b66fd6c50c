"""Features as DEAP trees. A leaf is `x7`, observable 7; `f3`, the feature so named; or a number."""

import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias, TypeVar

import numpy as np
from deap import gp

from gpfeatures.features.operators import BOOLEAN, OPERATORS, Operator, operator_of
from gpfeatures.problem.vocabulary import Vocabulary

Value = TypeVar("Value")
Tree: TypeAlias = gp.PrimitiveTree
MAX_NODES = 255  # of a feature, with the features that it uses written out
MAX_HEIGHT = 64  # likewise; `gp.compile` cannot nest much deeper
MAX_STORED_NODES = 1_000_000  # of all a model's features together, not written out


@dataclass(frozen=True, eq=False)
class Feature:
    name: str
    tree: Tree
    phase: int | None = 0  # the phase that gives it a weight; None is all of them


@cache
def leaf(name: str, kind: type = bool) -> gp.Terminal:
    return gp.Terminal(name, True, kind)


def constant(value: float) -> gp.Terminal:
    """A number as a leaf, with no more digits than the 32 bits that it is computed in."""
    return gp.Terminal(float(str(np.float32(value))), False, float)


def is_constant(node: Any) -> bool:
    return not node.arity and not isinstance(node.value, str)


def combine(operator: str | Operator, *operands: Sequence[Any]) -> Tree:
    """The tree that applies an operator to subtrees."""
    root = (OPERATORS[operator] if isinstance(operator, str) else operator).node
    return Tree([root, *(node for each in operands for node in each)])


def fold(
    tree: Sequence[Any],
    at_leaf: Callable[[str], Value],
    at_operator: Callable[..., Value] | None = None,
    at_constant: Callable[[float], Any] = float,
) -> Value:
    """Compute a tree from its leaves up, by default with the operators' own functions."""
    stack: list[Value] = []
    for node in reversed(tree):
        if node.arity:
            operator, operands = operator_of(node), [stack.pop() for _ in range(node.arity)]
            stack.append(
                at_operator(operator, *operands) if at_operator else operator.function(*operands)
            )
        else:
            stack.append((at_leaf if isinstance(node.value, str) else at_constant)(node.value))
    return stack[0]


def fold_features(
    features: Iterable[Feature],
    at_observable: Callable[[str], Value],
    at_operator: Callable[..., Value],
    at_constant: Callable[[float], Value],
) -> list[Value]:
    """Fold each feature as if written out, but only once however many others use it."""
    done: dict[str, Value] = {}

    def at_leaf(name: str) -> Value:
        if name not in done:
            done[name] = at_observable(name)
        return done[name]

    return [
        done.setdefault(f.name, fold(f.tree, at_leaf, at_operator, at_constant)) for f in features
    ]


def substitute(tree: Sequence[Any], subtrees: Mapping[str, Sequence[Any]]) -> Tree:
    """The tree with the named leaves replaced."""
    parts = ((node,) if node.arity else subtrees.get(node.value, (node,)) for node in tree)
    return Tree(node for part in parts for node in part)


def expand(features: Iterable[Feature]) -> dict[str, Tree]:
    """Each feature's tree in observables alone."""
    trees: dict[str, Tree] = {}
    for feature in features:
        trees[feature.name] = substitute(feature.tree, trees)
    return trees


def leaves(tree: Tree) -> int:
    """How many times it names something."""
    return sum(not node.arity and isinstance(node.value, str) for node in tree)


def within_limits(expanded: Tree) -> bool:
    return len(expanded) <= MAX_HEIGHT or (
        len(expanded) <= MAX_NODES and expanded.height <= MAX_HEIGHT
    )


def uses_numbers(operators: Iterable[Operator]) -> bool:
    return any(float in (*operator.takes, operator.gives) for operator in operators)


def _random_constant() -> float:
    return round(random.uniform(-2, 2), 2)


def primitive_set(
    vocabulary: Vocabulary, operators: Sequence[Operator] = BOOLEAN
) -> gp.PrimitiveSetTyped:
    """The operators, with an argument `x0`, `x1`, ... for each observable."""
    kinds = [bool] * len(vocabulary.booleans) + [float] * len(vocabulary.numbers)
    primitives = gp.PrimitiveSetTyped("features", kinds, bool, prefix="x")
    for operator in operators:
        name = operator.name
        primitives.addPrimitive(operator.function, list(operator.takes), operator.gives, name)
        primitives.mapping[name] = primitives.primitives[operator.gives][-1] = operator.node
    if uses_numbers(operators):
        primitives.addEphemeralConstant("constant", _random_constant, float)
    return primitives

"""Features as DEAP trees. A leaf `x7` is observable 7, and a leaf `f3` is the feature so named."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias, TypeVar

from deap import gp

from gpfeatures.features.operators import OPERATORS
from gpfeatures.problem.vocabulary import Vocabulary

Value = TypeVar("Value")
Tree: TypeAlias = gp.PrimitiveTree
MAX_NODES = 255  # of a feature, with the features that it uses written out
MAX_HEIGHT = 64  # likewise; `gp.compile` cannot nest much deeper


@dataclass(frozen=True, eq=False)
class Feature:
    name: str
    tree: Tree
    phase: int | None = 0  # the phase that gives it a weight; None is all of them


@cache
def leaf(name: str, kind: type = bool) -> gp.Terminal:
    return gp.Terminal(name, True, kind)


def combine(operator: str, *operands: Sequence[Any]) -> Tree:
    """The tree that applies an operator to subtrees."""
    return Tree([OPERATORS[operator].node, *(node for each in operands for node in each)])


def fold(
    tree: Sequence[Any],
    at_leaf: Callable[[str], Value],
    at_operator: Callable[..., Value] | None = None,
) -> Value:
    """Compute a tree from its leaves up, by default with the operators' own functions."""
    stack: list[Value] = []
    for node in reversed(tree):
        if node.arity:
            operands = [stack.pop() for _ in range(node.arity)]
            if at_operator:
                stack.append(at_operator(node.name, *operands))
            else:
                stack.append(OPERATORS[node.name].function(*operands))
        else:
            stack.append(at_leaf(node.value))
    return stack[0]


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
    return sum(not node.arity for node in tree)


def within_limits(expanded: Tree) -> bool:
    return len(expanded) <= MAX_HEIGHT or (
        len(expanded) <= MAX_NODES and expanded.height <= MAX_HEIGHT
    )


def primitive_set(vocabulary: Vocabulary) -> gp.PrimitiveSetTyped:
    """The operators, with an argument `x0`, `x1`, ... for each observable."""
    kinds = [bool] * len(vocabulary.booleans) + [float] * len(vocabulary.numbers)
    primitives = gp.PrimitiveSetTyped("features", kinds, bool, prefix="x")
    for operator in OPERATORS.values():
        primitives.addPrimitive(
            operator.function, list(operator.takes), operator.gives, operator.name
        )
    return primitives

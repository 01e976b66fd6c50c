"""Recursive, or "fractal", features: a tree's shape applied to its own outputs."""

import random
from collections.abc import Iterator

from gpfeatures.features.trees import MAX_NODES, Tree, is_constant
from gpfeatures.strategies.proposers import Context, random_operations


def recursions(context: Context) -> Iterator[Tree]:
    """A feature of the model, or a random tree, nested in itself `recursion` levels deep."""
    known = [feature.tree for feature in context.model.features]
    for fresh in random_operations(context):
        shape = random.choice(known) if known and random.random() < 0.5 else fresh
        yield nested(
            context, shape if len(shape) <= len(fresh) + 4 else fresh, context.settings.recursion
        )


def nested(context: Context, shape: Tree, depth: int) -> Tree:
    """Each level puts copies of the level below in the shape's operands. The first copy keeps its
    observables, and the others draw new ones. Operands of another type than the result stay."""
    tree, kind = shape, shape[0].ret
    slots = [i for i, n in enumerate(shape) if not n.arity and n.ret is kind and not is_constant(n)]
    for _ in range(depth - 1):
        if len(slots) * len(tree) > MAX_NODES:
            break
        copies = {i: tree if i == slots[0] else _redrawn(context, tree) for i in slots}
        tree = Tree(node for i, own in enumerate(shape) for node in copies.get(i, [own]))
    return tree


def _redrawn(context: Context, tree: Tree) -> Tree:
    operands = {
        kind: [each for each in terminals if not isinstance(each, type)]  # no ephemeral constants
        for kind, terminals in context.pset.terminals.items()
    }
    return Tree(n if n.arity or is_constant(n) else random.choice(operands[n.ret]) for n in tree)

"""Trees as words in prefix order, and back. DEAP's own reader would call `eval`."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from gpfeatures.features.operators import Operator
from gpfeatures.features.trees import MAX_HEIGHT, MAX_NODES, Tree, constant, leaf

_NUMBER = re.compile(r"-?\d+(\.\d*)?(e[-+]?\d+)?")


class Known(NamedTuple):
    """A leaf's type, and its nodes and height when written out."""

    kind: type
    size: int = 1
    height: int = 0


def tree_text(tree: Tree) -> str:
    return " ".join(node.name for node in tree)


def parse_tree(
    name: str, text: str, known: dict[str, Known], operators: Mapping[str, Operator]
) -> Tree:
    """Read a tree, and add it to the `known` leaves. Raises ValueError with the cause."""
    if name in known:
        raise ValueError(f"two features are named {name}")
    nodes = []
    stack: list[tuple[type, int, int]] = []
    for word in reversed(text.split()):
        if operand := known.get(word):
            stack.append(operand)
            nodes.append(leaf(word, operand.kind))
        elif operator := operators.get(word):
            size, height = 1, 0
            for wanted in operator.takes:
                if not stack or stack[-1][0] is not wanted:
                    raise ValueError(f"{word} in {name} has wrong operands")
                _, own_size, own_height = stack.pop()
                size += own_size
                if own_height > height:
                    height = own_height
            stack.append((operator.gives, size, height + 1))
            nodes.append(operator.node)
        elif _NUMBER.fullmatch(word) and abs(float(word)) < 3e38:
            stack.append(Known(float))
            nodes.append(constant(float(word)))
        elif re.fullmatch(r"f\d+", word):
            raise ValueError(f"{name} uses {word}, which is later (a cycle) or missing")
        else:
            raise ValueError(f"{name} uses {word[:40]!r}: no operator or observable")
    if len(stack) != 1:
        raise ValueError(f"{name} is not one whole tree")
    known[name] = _, size, height = Known(*stack[0])
    if size > MAX_NODES or height > MAX_HEIGHT:
        raise ValueError(
            f"{name} expands past the limit of {MAX_NODES} nodes or {MAX_HEIGHT} levels"
        )
    return Tree(reversed(nodes))

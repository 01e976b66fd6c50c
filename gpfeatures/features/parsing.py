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
    stack: list[Known] = []
    for word in reversed(text.split()):
        if word in known:
            stack.append(known[word])
            nodes.append(leaf(word, known[word].kind))
        elif operator := operators.get(word):
            operands = [stack.pop() for _ in operator.takes if stack]
            kinds, sizes, heights = zip(*operands, strict=True) if operands else ((), (), ())
            if kinds != operator.takes:
                raise ValueError(f"{word} in {name} has wrong operands")
            stack.append(Known(operator.gives, sum(sizes) + 1, max(heights) + 1))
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
    known[name] = _, size, height = stack[0]
    if size > MAX_NODES or height > MAX_HEIGHT:
        raise ValueError(
            f"{name} expands past the limit of {MAX_NODES} nodes or {MAX_HEIGHT} levels"
        )
    return Tree(reversed(nodes))

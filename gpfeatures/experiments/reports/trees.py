"""Drawing a feature's tree, as in the paper's Figure 2-2: observables are blue."""

import itertools
from collections.abc import Sequence

from matplotlib.axes import Axes

from gpfeatures.features.formulas import leaf_text
from gpfeatures.features.trees import Tree


def draw_tree(axes: Axes, tree: Tree, observables: Sequence[str]) -> None:
    nodes, columns = iter(tree), itertools.count()

    def place(depth: int) -> float:
        node = next(nodes)
        below = [place(depth + 1) for _ in range(node.arity)]
        x = sum(below) / len(below) if below else next(columns)
        for child in below:
            axes.plot([x, child], [-depth, -depth - 1], color="0.6", linewidth=1)
        box = {"boxstyle": "round", "color": "black" if below else "#1f5fbf"}
        text = node.name if below else leaf_text(node.value, observables)
        axes.text(x, -depth, text, color="white", size=8, ha="center", va="center", bbox=box)
        return x

    place(0)
    axes.set(xlim=(-0.7, next(columns) - 0.3), ylim=(-tree.height - 0.4, 0.4))
    axes.set_axis_off()

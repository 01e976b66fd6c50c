"""Drawing a conjunction on its problem's board."""

from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.patches import Circle, Rectangle

from gpfeatures.problem.contract import Cell

_COLOURS = {"own": ("#222222", "white"), "opp": ("white", "black")}  # of a piece, and its mark
_NO_PIECE = ("#a9cbe8", "black")


def draw_board(axes: Axes, cells: Mapping[str, Cell], literals: Sequence[tuple[str, bool]]) -> None:
    """Each literal is an observable's name, and whether it is negated."""
    for (x, y), place in {(c.column, c.row): c.place for c in cells.values()}.items():
        axes.add_patch(Rectangle((x - 0.48, y - 0.48), 0.96, 0.96, color="#ead9b8", linewidth=0))
        axes.text(x, y - 0.46, place, size=4.5, color="0.35", ha="center", va="bottom")
    places = [(cells[name].column, cells[name].row) for name, _ in literals]
    for i, (name, negated) in enumerate(literals):
        cell, sharing, before = cells[name], places.count(places[i]), places[:i].count(places[i])
        x, y, radius = (
            cell.column + (before - (sharing - 1) / 2) / sharing,
            cell.row + 0.13,
            0.33 / sharing**0.6,
        )
        fill, ink = _COLOURS.get(cell.side, _NO_PIECE)
        axes.add_patch(Circle((x, y), radius, facecolor=fill, edgecolor="black", linewidth=0.6))
        axes.text(x, y, cell.mark, size=7, color=ink, ha="center", va="center_baseline")
        if negated:
            axes.plot([x - radius, x + radius], [y - radius, y + radius], color="C3", linewidth=1.5)
    axes.autoscale_view()
    axes.margins(0.01)
    axes.set_aspect("equal")
    axes.set_axis_off()

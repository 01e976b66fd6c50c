"""The report of one run."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes

from gpfeatures.experiments.evolution import Record, State
from gpfeatures.experiments.reports.boards import draw_board
from gpfeatures.experiments.reports.page import Page, saturated
from gpfeatures.experiments.reports.search import draw_search
from gpfeatures.experiments.reports.trees import draw_tree
from gpfeatures.experiments.settings import Setup, recorded
from gpfeatures.experiments.showing import ShownFeature, show
from gpfeatures.model.model import Structure
from gpfeatures.problem.contract import Cell
from gpfeatures.strategies.conjunctions import conjunction_literals

_LISTED, _DRAWN, _DRAWN_NODES = 30, 6, 12


def write_run_report(folder: Path, setup: Setup, state: State) -> None:
    page, shown, structure = Page(folder), show(state.model), state.model.structure
    with page.figure("curve") as figure:
        _draw_curve(figure.subplots(), state.records("curve"), state.final)
    generations = [record for record in state.log if "equities" in record]
    if generations:
        with page.figure("generations") as figure:
            _draw_generations(figure.subplots(), generations)
    if len({record["features"] for record in state.records("curve")}) > 2:
        with page.figure("sizes", height=3) as figure:
            _draw_sizes(figure.subplots(), state.records("curve")[1:], state.final)
    draw_search(page, state.log)
    _draw_boards(page, setup.game.problem.cells, structure, shown.features[:_LISTED])
    small = [
        feature
        for feature in shown.features[:_LISTED]
        if len(structure.expanded[feature.name]) <= _DRAWN_NODES
    ][:_DRAWN]
    if small:
        rows = (len(small) + 1) // 2
        with page.figure("trees", 9, 2 * rows) as figure:
            for i, feature in enumerate(small, 1):
                axes = figure.add_subplot(rows, 2, i)
                axes.set_title(f"{feature.name}: weight {feature.weight:+.3g}", size=9)
                draw_tree(axes, structure.expanded[feature.name], structure.vocabulary.names)
    page.write(
        "run.html",
        title=f"{setup.game.name} by {setup.method.label}",
        final=state.final,
        saturated=saturated([state.final["match"]]),
        generations=generations,
        shown=shown,
        listed=shown.features[:_LISTED],
        settings=recorded(setup.settings),
    )


def _draw_boards(
    page: Page, cells: Mapping[str, Cell], structure: Structure, features: Sequence[ShownFeature]
) -> None:
    names = structure.vocabulary.names
    drawn: list[tuple[ShownFeature, list[tuple[str, bool]]]] = []
    for feature in features:
        found = conjunction_literals(structure.expanded[feature.name])
        if found and all(names[i] in cells for i, _ in found) and len(drawn) < _DRAWN:
            drawn.append((feature, [(names[i], negated) for i, negated in dict.fromkeys(found)]))
    if drawn:
        width, height = (
            np.ptp([getattr(c, axis) for c in cells.values()]) + 1 for axis in ("column", "row")
        )
        columns = 2 if width > 2 * height else 3
        rows = -(-len(drawn) // columns)
        with page.figure(
            "boards", 9, rows * (0.55 + min(2.4, 9 / columns * height / width))
        ) as figure:
            for i, (feature, literals) in enumerate(drawn, 1):
                axes = figure.add_subplot(rows, columns, i)
                axes.set_title(
                    fill(f"{feature.weight:+.2g}: {feature.formula}", 130 // columns), size=8
                )
                draw_board(axes, cells, literals)


def _draw_sizes(axes: Axes, curve: Sequence[Record], final: Record) -> None:
    matches = [record["match"] for record in curve]
    margins = [(match["high"] - match["low"]) / 2 for match in matches]
    axes.errorbar(
        [r["features"] for r in curve],
        [m["equity"] for m in matches],
        margins,
        fmt=".",
        elinewidth=0.5,
    )
    axes.set(xlabel="features", ylabel=f"points a game against {final['opponent']}")


def _draw_curve(axes: Axes, curve: Sequence[Record], final: Record) -> None:
    games = [record["games"] for record in curve]
    equity, low, high = ([r["match"][key] for r in curve] for key in ("equity", "low", "high"))
    axes.axhline(0, color="0.8", linewidth=1)
    axes.fill_between(games, low, high, alpha=0.2, linewidth=0)
    axes.plot(games, equity, marker=".", label="during the run, with 95% interval")
    last = final["match"]
    label = f"final model, {last['games']:,} fresh games"
    margins = [[last["equity"] - last["low"]], [last["high"] - last["equity"]]]
    axes.errorbar(final["games"], last["equity"], margins, fmt="o", label=label)
    if len(curve) > 3:  # the untrained model is far below, and would flatten the rest
        bottom, top = min(*low[1:], last["low"]), max(*high, last["high"])
        axes.set_ylim(bottom - 0.3 * (top - bottom), top + 0.05 * (top - bottom))
    axes.set(xlabel="games played", ylabel=f"points a game against {final['opponent']}")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.legend(loc="lower right")


def _draw_generations(axes: Axes, generations: Sequence[Record]) -> None:
    numbered = list(enumerate(generations, 1))
    children = [(i, equity) for i, record in numbered for equity in record["equities"]]
    axes.axhline(0, color="0.8", linewidth=1)
    if len(children) > len(generations):
        axes.plot(*zip(*children, strict=True), ".", color="0.7", markersize=3, label="each child")
    best = [(i, max(record["equities"])) for i, record in numbered]
    axes.plot(*zip(*best, strict=True), color="C3", label="best child, in the games that chose it")
    if fresh := [(i, record["fresh"]) for i, record in numbered if record["fresh"] is not None]:
        axes.plot(*zip(*fresh, strict=True), color="C0", label="that child, fresh games")
    axes.set(xlabel="generation", ylabel="points a game against the parent")
    axes.locator_params(axis="x", integer=True)
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, fontsize=9)

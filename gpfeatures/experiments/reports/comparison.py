"""The report of a comparison."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from gpfeatures.experiments.comparison import Comparison, MethodResult
from gpfeatures.experiments.design import Design, Published
from gpfeatures.experiments.evolution import State
from gpfeatures.experiments.reports.page import Page, saturated
from gpfeatures.experiments.statistics import Estimate, mean_interval
from gpfeatures.tasks.task import Match

Runs = Mapping[str, Sequence[State]]
_AXES = {"games": "games played", "cpu_seconds": "CPU seconds"}


def write_comparison_report(
    folder: Path,
    design: Design,
    comparison: Comparison,
    runs: Runs,
    matches: Mapping[tuple[str, str], Sequence[Match]],
) -> None:
    page, published = Page(folder, svg=True), design.plan.published
    measure = f"points a game against {comparison.opponent}"
    for axis, label in _AXES.items():
        with page.figure(f"curves_{axis}") as figure:
            axes = figure.subplots()
            _draw_curves(axes, runs, axis, [p for p in published if p.games and axis == "games"])
            axes.set(xlabel=label, ylabel=measure)
    with page.figure("final", height=1.2 + 0.4 * len(runs)) as figure:
        equities = {name: [s.final["match"]["equity"] for s in each] for name, each in runs.items()}
        draw_final(figure.subplots(), comparison.methods, equities, measure)
    if "features" in design.plan.sweep:
        with page.figure("sizes") as figure:
            _draw_sizes(figure.subplots(), runs, measure)
    if evolving := {name: states for name, states in runs.items() if all(map(_best, states))}:
        with page.figure("generations") as figure:
            _draw_generations(figure.subplots(), evolving, list(runs), published)
    _write_tables(page, comparison, runs, matches)
    page.write(
        "comparison.html",
        title=f"{next(iter(design.setups.values())).game.name}: {' · '.join(runs)}",
        about=design.plan.about,
        comparison=comparison,
        costs={name: _costs(states) for name, states in runs.items()},
        saturated=[n for n, states in runs.items() if saturated(s.final["match"] for s in states)],
        only_matches={pair: each[0] for pair, each in matches.items() if len(each) == 1},
        best={name: _mean_best(states) for name, states in evolving.items()},
        published=[(each, _beside(each, runs[each.method])) for each in published],
        settings=design.recorded(),
    )


def _costs(states: Sequence[State]) -> dict[str, float]:
    keys = ("games", "cpu_seconds", "features")
    return {key: float(np.mean([state.final[key] for state in states])) for key in keys}


def _best(state: State) -> list[float]:
    return [max(record["equities"]) for record in state.log if "equities" in record]


def _mean_best(states: Sequence[State]) -> Estimate:
    return mean_interval([float(np.mean(_best(state))) for state in states])


def _by_generation(states: Sequence[State]) -> list[Estimate]:
    return [mean_interval(each) for each in zip(*map(_best, states), strict=False)]


def _curve(states: Sequence[State], axis: str, places: Sequence[float]) -> list[Estimate]:
    curves = (state.records("curve") for state in states)
    heights = [
        np.interp(places, [r[axis] for r in curve], [r["match"]["equity"] for r in curve])
        for curve in curves
    ]
    return [mean_interval(each) for each in np.transpose(heights)]


def _beside(published: Published, states: Sequence[State]) -> list[tuple[int, float, Estimate]]:
    if published.games:
        ours = _curve(states, "games", published.games)
        return list(zip(published.games, published.equity, ours, strict=True))
    numbers = range(1, len(published.equity) + 1)
    return list(zip(numbers, published.equity, _by_generation(states), strict=False))


def _draw_band(
    axes: Axes, places: Any, estimates: Sequence[Estimate], colour: str, name: str
) -> None:
    mean, low, high = np.array(estimates, float).T
    axes.fill_between(places, low, high, color=colour, alpha=0.18, linewidth=0)
    axes.plot(places, mean, color=colour, label=name)


def _draw_published(axes: Axes, published: Sequence[Published], names: list[str]) -> None:
    for each in published:
        places = each.games or range(1, len(each.equity) + 1)
        axes.plot(
            places, each.equity, ":.", color=f"C{names.index(each.method)}", label=each.source
        )
    axes.axhline(0, color="0.8", linewidth=1, zorder=0)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=9)


def _draw_curves(axes: Axes, runs: Runs, axis: str, published: Sequence[Published]) -> None:
    for i, (name, states) in enumerate(runs.items()):
        reach = min(state.final[axis] for state in states)
        # The untrained model is far below, and would flatten the rest.
        places = [min(r[axis], reach) for r in states[0].records("curve")[1:]] or [0]
        _draw_band(axes, places, _curve(states, axis, places), f"C{i}", name)
    axes.xaxis.set_major_formatter("{x:,.10g}")
    axes.locator_params(axis="x", nbins=6)
    _draw_published(axes, published, list(runs))


def _draw_generations(
    axes: Axes, runs: Runs, names: list[str], published: Sequence[Published]
) -> None:
    for name, states in runs.items():
        estimates = _by_generation(states)
        _draw_band(axes, range(1, len(estimates) + 1), estimates, f"C{names.index(name)}", name)
    axes.set(xlabel="generation", ylabel="best child's points a game against its parent")
    axes.locator_params(axis="x", integer=True)
    _draw_published(axes, [each for each in published if not each.games], names)


def draw_final(
    axes: Axes, methods: Sequence[MethodResult], seeds: Mapping[str, Sequence[float]], measure: str
) -> None:
    for i, method in enumerate(methods):
        axes.plot(seeds[method.name], [i + 0.22] * len(seeds[method.name]), "|", color=f"C{i}")
        margin = None if method.high is None else method.high - method.equity
        axes.errorbar(method.equity, i, xerr=margin, fmt="o", color=f"C{i}")
    axes.set_yticks(range(len(seeds)), list(seeds))
    axes.set(xlabel=measure, ylim=(len(seeds) - 0.4, -0.6))


def _draw_sizes(axes: Axes, runs: Runs, measure: str) -> None:
    for i, (name, states) in enumerate(runs.items()):
        points = ((state.final["features"], state.final["match"]["equity"]) for state in states)
        axes.plot(*zip(*points, strict=True), "o", color=f"C{i}", label=name)
    axes.set_xscale("symlog", linthresh=10)
    axes.set(xlabel="features", ylabel=measure)
    _draw_published(axes, [], [])


def _write_tables(
    page: Page,
    comparison: Comparison,
    runs: Runs,
    matches: Mapping[tuple[str, str], Sequence[Match]],
) -> None:
    keys, figures = ("games", "cpu_seconds", "features"), ("equity", "low", "high")
    for table, kind in (("runs", "final"), ("curves", "curve")):
        rows = (
            (name, seed, *(record[key] for key in keys), *(record["match"][key] for key in figures))
            for name, states in runs.items()
            for seed, state in enumerate(states)
            for record in ([state.final] if kind == "final" else state.records(kind))
        )
        page.table(table, ("method", "seed", *keys, *figures), rows)
    page.table("methods", ("name", *figures), map(astuple, comparison.methods))
    page.table(
        "pairs", ("a", "b", "difference", "low", "high", "verdict"), map(astuple, comparison.pairs)
    )
    cross = (
        (*pair, seed, match.equity, match.low, match.high)
        for pair, each in matches.items()
        for seed, match in enumerate(each)
    )
    page.table("cross_play", ("a", "b", "seed", *figures), cross)

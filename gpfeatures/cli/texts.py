"""Results as text for a terminal."""

import json
from collections.abc import Sequence
from functools import singledispatch
from pathlib import Path

from gpfeatures.experiments.comparison import Comparison
from gpfeatures.experiments.design import Plan
from gpfeatures.experiments.evolving import Evolved
from gpfeatures.experiments.exporting import Exported
from gpfeatures.experiments.listing import Moves, RatedMove
from gpfeatures.experiments.settings import Settings
from gpfeatures.experiments.showing import Shown, show
from gpfeatures.experiments.statistics import interval_text
from gpfeatures.experiments.tables.results import Fitted, Predicted, TableComparison
from gpfeatures.experiments.tables.settings import TableSettings
from gpfeatures.model.model import TABLE
from gpfeatures.problem.checker import Checked
from gpfeatures.tasks.task import Match


def _columns(rows: Sequence[Sequence[str]]) -> str:
    """Aligned rows. Control characters in users' text never reach the terminal."""
    cells = [[cell if cell.isprintable() else ascii(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


@singledispatch
def describe(result: object) -> str:
    raise TypeError(result)


@describe.register
def _(result: Evolved) -> str:
    return (
        f"{interval_text(result.equity, result.low, result.high)} points a game against "
        f"{result.opponent}, with {result.features:,} features after {result.games:,} games.\n"
        f"Report: {Path(result.out, 'report.html')}"
    )


@describe.register
def _(result: Match) -> str:
    repeats = result.distinct_pairs < result.games // 2
    return (
        f"{interval_text(result.equity, result.low, result.high)} points a game for A (95%): "
        f"{result.wins:,} won, {result.draws:,} drawn, {result.losses:,} lost."
        + f"\nThe interval counts the {result.distinct_pairs:,} distinct pairs of games."
        * repeats
    )


@describe.register
def _(result: Comparison | TableComparison) -> str:
    methods = [(m.name, interval_text(m.equity, m.low, m.high)) for m in result.methods]
    pairs = [
        (f"{p.a} - {p.b}", interval_text(p.difference, p.low, p.high), p.verdict)
        for p in result.pairs
    ]
    seeds = f"{result.seeds} seeds" if result.seeds > 1 else "one seed, so no interval"
    if isinstance(result, Comparison):
        heading = f"Points a game against {result.opponent} ({seeds}):"
        heading = "\n".join([*(_columns([[each]]) for each in result.caveats), heading])
    else:
        scores = [
            [name, *(f"{s:.4f}" for s in row.values())] for name, row in result.tables.items()
        ]
        heading = _columns([["table", *(m.name for m in result.methods)], *scores])
        heading += f"\n\nMean cross-validated {result.metric} ({seeds}):"
    report = f"Report: {Path(result.out, 'report.html')}"
    return "\n\n".join(filter(None, [heading, _columns(methods), _columns(pairs), report]))


@describe.register
def _(result: Fitted) -> str:
    lines = [
        f"{result.target} as {'a number' if result.metric == 'R2' else 'classes'}, "
        f"{result.rows:,} rows: cross-validated {result.metric} "
        f"{result.score:.4f}, against {result.plain_score:.4f} for the plain linear model.",
        f"{len(result.formulas)} evolved features"
        + ", the main ones first:" * bool(result.formulas),
        *(f"  {feature.formula}" for feature in show(result.model).features[:10]),
        *([f"Unused, as constant or as ids: {', '.join(result.unused)}"] if result.unused else []),
        f"Report: {Path(result.out, 'report.html')}",
    ]
    return _columns([[line] for line in lines])


@describe.register
def _(result: Predicted) -> str:
    return f"Wrote {result.out}" if result.out else result.as_csv().rstrip("\n")


@describe.register
def _(result: Shown) -> str:
    rows = [
        (
            f.name,
            f.phase,
            f"{f.weight:+.3f}" if abs(f.weight) > 0.001 else f"{f.weight:+.1e}",
            "" if f.frequency is None else f"{f.frequency:6.1%}",
            f.formula,
        )
        for f in result.features
    ]
    game = result.problem != TABLE
    sources = "; ".join(["the rules" if game else "its rows", *result.influences])
    heading = _columns([[f"{result.problem}: {len(rows)} features, learned from {sources}"]])
    table = _columns(
        [
            (
                "name",
                "phase" if game else "for",
                "weight",
                " holds",
                "formula" + " (own = side to move)" * game,
            ),
            *rows,
        ]
    )
    return f"{heading}\n{table}" if rows else heading


@describe.register
def _(result: Moves) -> str:
    if result.result is not None:
        return f"The game is over: {result.result:+g} for the side to move.\n"
    rows = [
        (move.move, move.position, f"{move.value:+.4f}" if isinstance(move, RatedMove) else "")
        for move in result.moves
    ]
    return _columns(rows) + "\n"


@describe.register
def _(result: Checked) -> str:
    return (
        f"{result.problem} kept every promise in {result.games:,} random games "
        f"({result.positions:,} positions; at most {result.longest_game} plies and "
        f"{result.most_moves} moves)."
    )


@describe.register
def _(result: Exported) -> str:
    return f"Wrote {result.out}" if result.out else result.text.rstrip()


def settings_text() -> str:
    rows = [("setting", "default", "meaning")]
    known = Settings.model_fields | Plan.model_fields
    tables = {
        name: field for name, field in TableSettings.model_fields.items() if name not in known
    }
    for name, field in (known | tables).items():
        unset = field.is_required() or field.default in (None, "", [], {})
        default = "" if unset else json.dumps(field.default, separators=(",", ":")).replace('"', "")
        rows.append((name, default, field.description or ""))
    return _columns(rows)

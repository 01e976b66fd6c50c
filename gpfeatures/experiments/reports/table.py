"""The reports on tables."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple
from pathlib import Path
from typing import Any

import numpy as np

from gpfeatures.experiments.evolution import Record
from gpfeatures.experiments.reports.comparison import draw_final
from gpfeatures.experiments.reports.page import Page
from gpfeatures.experiments.reports.search import draw_search
from gpfeatures.experiments.showing import show
from gpfeatures.experiments.tables.results import Fitted, TableComparison


def write_fit_report(
    folder: Path, name: str, fitted: Fitted, log: Sequence[Record], settings: Mapping[str, Any]
) -> None:
    page, steps = Page(folder), [record for record in log if record["kind"] == "validation"]
    with page.figure("scores", height=3.2) as figure:
        folds, sizes = figure.subplots(1, 2)
        folds.plot(
            ["plain linear", "with features"],
            [fitted.plain_fold_scores, fitted.fold_scores],
            ".-",
            color="0.7",
        )
        folds.plot([fitted.plain_score, fitted.score], "o-", color="C0")
        folds.set(ylabel=fitted.metric, xlim=(-0.3, 1.3), title="Each fold, and the mean")
        sizes.plot([r["features"] for r in steps], [r["loss"] for r in steps], ".-", color="0.7")
        for chosen in [record for record in steps if record["kept"]][-1:]:
            sizes.plot(chosen["features"], chosen["loss"], "o", color="C0")
        sizes.set(xlabel="features", ylabel="validation loss", title="The size that was chosen")
    draw_search(page, log)
    page.write(
        "fit.html",
        title=f"{name}: {fitted.target}",
        fitted=fitted,
        listed=show(fitted.model).features[:100],
        settings=settings,
    )


def write_tables_report(
    folder: Path,
    comparison: TableComparison,
    overall: Mapping[str, Sequence[float]],
    folds: Mapping[tuple[str, str], Sequence[Sequence[Any]]],
    about: str,
    settings: Mapping[str, Any],
) -> None:
    page = Page(folder, svg=True)
    with page.figure("final", height=1.2 + 0.4 * len(overall)) as figure:
        draw_final(
            figure.subplots(), comparison.methods, overall, f"cross-validated {comparison.metric}"
        )
    rows = (
        (*key, seed, number, *fold)
        for key, runs in folds.items()
        for seed, run in enumerate(runs)
        for number, fold in enumerate(run)
    )
    page.table(
        "folds", ("table", "method", "seed", "fold", "score", "features", "cpu_seconds"), rows
    )
    page.table("methods", ("name", "equity", "low", "high"), map(astuple, comparison.methods))
    page.write(
        "tables.html",
        title=f"{', '.join(comparison.tables)}: {' · '.join(overall)}",
        about=about,
        comparison=comparison,
        means={key: np.mean(runs, axis=(0, 1)) for key, runs in folds.items()},
        settings=settings,
    )

"""`fit`, `predict`, and `compare` on tables."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpfeatures.errors import InputError
from gpfeatures.experiments import folder as folders
from gpfeatures.experiments.comparison import method_results, pair_results
from gpfeatures.experiments.design import variants
from gpfeatures.experiments.evolving import workers_for
from gpfeatures.experiments.progress import Reporter, reporting
from gpfeatures.experiments.settings import plain_settings
from gpfeatures.experiments.tables.dataset import (
    Dataset,
    Fold,
    TableLike,
    column_named,
    frame,
    load_dataset,
)
from gpfeatures.experiments.tables.predictor import fit_table, predictions
from gpfeatures.experiments.tables.reading import Expected
from gpfeatures.experiments.tables.results import Fitted, Predicted, TableComparison
from gpfeatures.experiments.tables.settings import TableSettings
from gpfeatures.features.custom import find_operators
from gpfeatures.files import TABLE_SUFFIXES, PathLike, write_new
from gpfeatures.model.model import TABLE, Model
from gpfeatures.model.storage import save_model
from gpfeatures.parallel import Map
from gpfeatures.strategies.methods import Method
from gpfeatures.tasks.encoding import is_used
from gpfeatures.tasks.players import find_model
from gpfeatures.tasks.task import derive_seed

_FEW_CELLS = 50_000  # fitting these takes less time than starting workers


def _checked(given: Mapping[str, Any]) -> TableSettings:
    settings = TableSettings.checked(plain_settings(given))
    Method.named(settings.method, settings.proposer)
    find_operators(settings.operators)
    return settings


@contextmanager
def _working(
    cells: int, workers: int | None, hosts: PathLike | None, map: Map | None, progress: bool
) -> Iterator[tuple[Map, Reporter]]:
    if cells < _FEW_CELLS and not (workers or hosts or map):
        workers = 1
    with workers_for(workers, hosts, map) as pool, reporting(progress) as reporter:
        yield pool, reporter


def _recorded(table: TableLike, target: str | None) -> dict[str, Any]:
    place = None if isinstance(table, pd.DataFrame) else Path(table).absolute()
    return plain_settings({"problem": place, "target": target})


def fit(
    table: TableLike,
    *,
    target: str | None = None,
    out: PathLike | None = None,
    workers: int | None = None,
    hosts: PathLike | None = None,
    map: Map | None = None,
    progress: bool = True,
    **settings: Any,
) -> Fitted:
    """Evolve features on a table, score them beside the plain model, and write a folder."""
    folders.refuse_used(out)
    asked = _checked(settings)
    data = load_dataset(table, target, asked.task)
    with (
        _working(data.table.size, workers, hosts, map, progress) as (pool, reporter),
        folders.new_folder(out, f"{data.name}-fit") as folder,
    ):
        grown = fit_table(data.table, data.targets, data.classes, asked, data.target, reporter.say)
        save_model(grown.model, folder / "model.json")
        folders.save_log(folder, grown.log)
        folders.save_settings(
            folder, _recorded(table, data.target) | asked.model_dump(exclude_none=True)
        )
        scores = _fold_scores(data, asked, pool, reporter)
        evolved, plain = scores[asked.method], scores["none"]
        fitted = Fitted(
            str(folder),
            len(data.targets),
            data.target,
            data.metric,
            float(np.mean(evolved)),
            float(np.mean(plain)),
            evolved,
            plain,
            grown.model.formulas,
            [c["name"] for c in grown.model.options["columns"] if not is_used(c)],
            grown.model,
        )
        from gpfeatures.experiments.reports.table import write_fit_report

        write_fit_report(
            folder, data.name, fitted, grown.log, asked.model_dump(exclude_defaults=True)
        )
    return fitted


def _fold_scores(
    data: Dataset, settings: TableSettings, map: Map, reporter: Reporter
) -> dict[str, list[float]]:
    """Of the method that was asked for, and of the plain model."""
    scores: dict[str, list[float]] = {settings.method: [], "none": []}
    for done, (method, own) in enumerate(scores.items()):
        for fold in data.cross_validated(settings.model_copy(update={"method": method}), map):
            own.append(fold.score)
            reporter.say(f"{method}, fold {len(own)}: {data.metric} {fold.score:.4f}")
            reporter.reached((done + len(own) / settings.folds) / len(scores))
    return scores


def predict(model: PathLike | Model, table: TableLike, *, out: PathLike | None = None) -> Predicted:
    """What a table's model says of each row. Columns are found by name; others are ignored."""
    if str(model).lower().endswith(TABLE_SUFFIXES) and Path(str(model)).is_file():
        raise InputError(f"{model} is a table. Give the model first: predict MODEL TABLE.")
    loaded = find_model(model)
    if loaded.problem != TABLE:
        raise InputError(f"That model plays {loaded.problem}. Give one from `gpfeatures fit`.")
    given, cells = frame(table, _expected(loaded)), {}
    for column in filter(is_used, loaded.options["columns"]):
        if not (name := column_named(given, column["name"])):
            raise InputError(
                f"The table has no column {column['name']!r}, which the model needs. "
                "Give it the columns that it was fitted on."
            )
        cells[column["name"]] = given[name]
    said, classes = (
        predictions(loaded, pd.DataFrame(cells) if cells else given),
        loaded.options["classes"],
    )
    result = Predicted(
        loaded.options["target"]["name"],
        said.tolist() if classes is None else [classes[i] for i in said.argmax(axis=1)],
        classes,
        None if classes is None else said.round(6).tolist(),
        None if out is None else str(out),
    )
    if out is not None:
        write_new(Path(out), result.as_csv())
    return result


def _expected(model: Model) -> Expected:
    inputs = [each["name"] for each in model.options["columns"]]
    numbered = [f"column{i}" for i in range(1, len(inputs) + 2)]
    headerless = {*inputs, model.options["target"]["name"]} == set(numbered)
    text = [each["name"] for each in model.options["columns"] if "cuts" not in each]
    return Expected([numbered, inputs] * headerless, text)


def compare_tables(
    source: TableLike,
    *,
    out: PathLike | None,
    workers: int | None,
    hosts: PathLike | None,
    map: Map | None,
    progress: bool,
    target: str | None = None,
    tables: list[str] | None = None,
    **given: Any,
) -> TableComparison:
    """Each seed shuffles the folds anew, unless `split_seed` holds them."""
    plan, shared, named = variants(given, TableSettings)
    settings = {name: _checked(each) for name, each in named.items()}
    first = next(iter(settings.values()))
    sets = [load_dataset(each, target, first.task) for each in _sources(source, tables)]
    folds: dict[tuple[str, str], list[list[Fold]]] = {
        (d.name, name): [] for d in sets for name in settings
    }
    jobs = list(product(sets, settings, range(plan.seeds)))
    cells = sum(data.table.size for data, _, _ in jobs)
    with (
        _working(cells, workers, hosts, map, progress) as (pool, reporter),
        folders.new_folder(
            out, f"{sets[0].name if len(sets) == 1 else 'tables'}-compare"
        ) as folder,
    ):
        extra = {
            "methods": plan.tables,
            "seeds": plan.seeds,
            "sweep": plan.sweep or None,
            "tables": tables,
        }
        folders.save_settings(folder, _recorded(source, target) | shared | plain_settings(extra))
        _warm_up(sets[0], first)
        for done, (data, name, number) in enumerate(jobs, 1):
            seed = derive_seed(settings[name].seed, name, number)
            own = settings[name].model_copy(update={"seed": seed})
            folds[data.name, name].append(scored := list(data.cross_validated(own, pool)))
            reporter.say(
                f"{done}/{len(jobs)}  {data.name}, {name}: {np.mean([f.score for f in scored]):.4f}"
            )
            reporter.reached(done / len(jobs))
        scores = {key: np.array(runs)[:, :, 0].mean(axis=1) for key, runs in folds.items()}
        overall = {
            name: np.mean([scores[d.name, name] for d in sets], axis=0).tolist()
            for name in settings
        }
        comparison = TableComparison(
            str(folder),
            " or ".join(sorted({data.metric for data in sets})),
            plan.seeds,
            method_results(overall),
            pair_results(overall),
            {d.name: {name: float(scores[d.name, name].mean()) for name in settings} for d in sets},
        )
        from gpfeatures.experiments.reports.table import write_tables_report

        write_tables_report(folder, comparison, overall, folds, plan.about, shared)
    return comparison


def _warm_up(data: Dataset, settings: TableSettings) -> None:
    """Compile here, so that no worker does, and no fit's time counts it."""
    fit_table(
        data.table[:20],
        data.targets[:20],
        data.classes,
        settings.model_copy(update={"method": "guided", "steps": 1, "features": 1}),
    )


def _sources(source: TableLike, names: list[str] | None) -> list[TableLike]:
    if isinstance(source, pd.DataFrame) or not Path(source).is_dir():
        return [source]
    found = {
        p.stem: p
        for p in sorted(Path(source).iterdir())
        if p.suffix.lower() in TABLE_SUFFIXES and p.stem.lower() != "readme"
    }
    for name in names or found or ["any table"]:
        if name not in found:
            raise InputError(f"{source} does not hold {name}. Put it there, as CSV, ARFF or .data.")
    return [found[name] for name in names or found]

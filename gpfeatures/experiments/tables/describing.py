"""Deciding what each column of a table is, and which observables it gets."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from gpfeatures.compiling import Floats
from gpfeatures.errors import InputError
from gpfeatures.experiments.tables.reading import PADDED
from gpfeatures.model.model import Model
from gpfeatures.problem.vocabulary import Observed
from gpfeatures.tasks.encoding import Column, encode, levels_of, numbers_of

MAX_COLUMNS = 2_000
_OBSERVABLES = 1_000  # Boolean ones to share among the columns, though each may have a few
_MOST_LEVELS, _FEWEST_LEVELS, _MOST_CUTS = 100, 4, 15
_CODES = 5  # whole numbers with no more values than this are categories
_MANY = 20  # values, beyond which a column of mostly numbers is no list of codes
_NEARLY_ALL = 0.95
_WITH_UNIT = r"-?[$€£] ?-?[\d.,]+|-?[\d.,]+ ?[$€£%]"
_ID = re.compile(r"(.*[\W_])?(?i:id)|.*[a-z]I[Dd]")


def describe_columns(table: pd.DataFrame) -> list[Column]:
    if table.shape[1] > MAX_COLUMNS:
        raise InputError(f"The table has {table.shape[1]:,} columns. Keep {MAX_COLUMNS:,} at most.")
    share = _OBSERVABLES // table.shape[1]
    return [{"name": name} | _described(name, table[name], share) for name in table]


def _described(name: Any, cells: "pd.Series[Any]", share: int) -> dict[str, Any]:
    values = None if is_nominal(cells) else _numbers(name, cells)
    if values is not None:
        distinct = np.unique(known := values[~np.isnan(values)])
        whole = bool((distinct == distinct.round()).all())
        if whole and _ID.fullmatch(name) and len(distinct) > _NEARLY_ALL * len(cells):
            return {"levels": []}
        if len(distinct) > (_CODES if whole else 1):
            missing = [""] * (len(known) < len(values))
            return {"levels": missing} | _numeric(known, distinct, min(max(1, share), _MOST_CUTS))
    counts = pd.Series(levels_of(cells)).value_counts().sort_index()
    counts = counts.sort_values(ascending=False, kind="stable")
    if len(counts) <= 2:  # one level says it all
        return {"levels": sorted(counts.index)[1:]}
    most = min(max(_FEWEST_LEVELS, 4 * share), _MOST_LEVELS)
    return {"levels": sorted(counts[counts > 1].index[:most])}


def is_nominal(cells: "pd.Series[Any]") -> bool:
    """Whether its cells are names even if they look like numbers, as zero-padded codes do."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return True
    if not pd.api.types.is_string_dtype(cells.dtype):
        return False
    codes = [str(each) for each in cells.dropna().unique()[: _MOST_LEVELS + 1]]
    one_width = len(set(map(len, codes))) == 1 and all(map(str.isdigit, codes))
    return one_width and len(codes) <= _MOST_LEVELS and any(map(PADDED.fullmatch, codes))


def _numbers(name: Any, cells: "pd.Series[Any]") -> Floats | None:
    try:
        values: Floats = numbers_of(cells)
    except ValueError:
        levels = pd.Series(levels_of(cells))
        levels = levels[levels != ""]
        if levels.nunique() <= _MANY:
            return None
        words = levels[pd.to_numeric(levels, errors="coerce").isna()]
        stray = 0 < len(words) < (1 - _NEARLY_ALL) * len(levels)
        if stray or (len(words) and words.str.fullmatch(_WITH_UNIT).all()):
            raise InputError(
                f"The column {name!r} holds numbers, but row {words.index[0] + 1} has "
                f"{words.iloc[0][:40]!r}. Correct such cells, or empty them."
            ) from None
        return None
    refuse_infinity(name, values)
    return values


def refuse_infinity(name: Any, values: Floats) -> None:
    for row in np.flatnonzero(np.abs(values) > 1e150)[:1]:
        raise InputError(
            f"The column {name!r} has infinity, or a number too large, in row {row + 1}. "
            "Replace it, or leave the cell empty."
        )


def _numeric(known: Floats, distinct: Floats, cuts: int) -> dict[str, Any]:
    """Round thresholds, and a round centre, which keeps products of columns well apart."""
    spread, median = float(known.std()), float(np.median(known))
    power = int(np.floor(np.log10(spread + 1e-150)))
    places = distinct[:-1]
    if len(places) > cuts:
        places = np.quantile(known, np.arange(1, cuts + 1) / (cuts + 1), method="lower")
    thresholds = set()
    for place in places[places < distinct[-1]].tolist():
        above = distinct[np.searchsorted(distinct, place, side="right")]
        room = max(0.03 * np.abs(places - place)[places != place].min(initial=spread), 0)
        roundings = (round(place, digits) + 0.0 for digits in range(-power, -power + 18))
        thresholds.add(
            next(
                (r for r in roundings if place - room * (len(distinct) > 100) <= r < above + room),
                place,
            )
        )
    return {
        "cuts": sorted(thresholds),
        "fill": median,
        "centre": round(median, -power) if abs(median) > spread else 0,
        "scale": 1 if abs(power) < 4 else 10.0**power,
    }


def observed(model: Model, table: pd.DataFrame) -> Observed:
    columns: Sequence[Column] = model.options["columns"]
    for column in columns:
        if "cuts" in column:
            try:
                refuse_infinity(column["name"], numbers_of(table[column["name"]]))
            except InputError:
                raise
            except ValueError as error:
                raise InputError(
                    f"The column {column['name']!r} held numbers when the model was fitted, "
                    f"and now does not ({str(error)[:80]}). Correct the cell, or empty it."
                ) from None
    with np.errstate(over="ignore"):
        holds, numbers = encode(columns, table)
    rows = model.structure.vocabulary.pack(holds)
    return Observed(rows, numbers.clip(-1e30, 1e30), np.full(len(table), -1))


def is_quantity(targets: Any) -> bool:
    """Whether a target is to be estimated, rather than classified."""
    if is_nominal(pd.Series(targets)):
        return False
    try:
        distinct = np.unique(numbers_of(targets))
    except ValueError:
        return False
    return len(distinct) > 10 or (len(distinct) > 2 and bool((distinct != distinct.round()).any()))

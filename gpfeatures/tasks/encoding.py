"""From a table's cells to observables, by a description of its columns that a model stores.

`encode` and its helpers need only numpy, as exported models carry their source.
"""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gpfeatures.problem.vocabulary import Vocabulary

# A name and `levels`; a numeric one has cuts, fill, centre and scale too.
Column = Mapping[str, Any]


def is_used(column: "Column") -> bool:
    return bool(column["levels"] or "cuts" in column)


def level_of(cell: "Any") -> str:
    """One spelling for 1, 1.0 and "1", and "" for every kind of missing value."""
    text = str(cell).strip().removesuffix(" 00:00:00")
    if text.lower() in ("", "?", "nan", "nat", "<na>") or cell is None:
        return ""
    try:
        return text if float(text) != int(float(text)) or len(text) > 15 else str(int(float(text)))
    except (ValueError, OverflowError):
        return text.lower() if text.lower() in ("true", "false") else text


def spelling_key(word: str) -> str:
    """Case is taken for a slip, but not in short codes such as the genotypes Aa and aa."""
    return word.casefold() if len(word) > 2 or word.casefold() == "no" else word


def coded(cells: "Any") -> "tuple[list[str], Any]":
    """The levels that occur, and each cell's place among them."""
    cells = np.asarray(cells)
    if cells.dtype.kind == "M":
        cells = np.array(cells.astype("datetime64[s]").tolist(), object)
    if cells.dtype.kind in "biuf":
        distinct, places = np.unique(cells, return_inverse=True)
        return [level_of(cell) for cell in distinct], places
    texts = ["" if cell is None else str(cell) for cell in cells.tolist()]
    numbers = {text: i for i, text in enumerate(dict.fromkeys(texts))}
    return [level_of(text) for text in numbers], np.array([numbers[text] for text in texts], int)


def levels_of(cells: "Any") -> "Any":
    levels, places = coded(cells)
    return np.array(levels, object)[places]


def numbers_of(cells: "Any") -> "Any":
    """Raises ValueError at a cell that is no number."""
    if np.asarray(cells).dtype.kind in "iuf":
        return np.asarray(cells, float)
    levels, places = coded(cells)
    missing = ("", "NA", "N/A", "NULL")
    return np.array([np.nan if each.upper() in missing else float(each) for each in levels])[places]


def encode(columns: "Sequence[Column]", table: "Any") -> "tuple[Any, Any]":
    """A row of Boolean observables and a row of numbers for each row of the table."""
    holds, numbers, names = [], [], {str(name): name for name in table}
    for column in filter(is_used, columns):
        cells = table[names[column["name"]]]
        if "cuts" in column:
            values = numbers_of(cells)
            holds += [np.isnan(values) for _ in column["levels"]]
            holds += [values > cut for cut in column["cuts"]]
            filled = np.where(np.isnan(values), column["fill"], values)
            numbers.append(((filled - column["centre"]) / column["scale"]).astype(np.float32))
        else:
            met, places = coded(cells)
            known = {spelling_key(level): i for i, level in enumerate(column["levels"])}
            exact = {level: i for i, level in enumerate(column["levels"])}
            codes = np.array([exact.get(m, known.get(spelling_key(m), -1)) for m in met])
            holds += [(codes == i)[places] for i in exact.values()]
    shape = (-1, len(table[next(iter(table))]))
    return np.array(holds, bool).reshape(shape).T, np.array(numbers, np.float32).reshape(shape).T


def standalone_encoder() -> str:
    functions: list[Any] = [is_used, level_of, spelling_key, coded, numbers_of, encode]
    return "\n\n".join(map(inspect.getsource, functions))


def vocabulary_of(
    columns: Sequence[Column], outputs: Sequence[str]
) -> tuple[Vocabulary, tuple[int, ...]]:
    """The observables' names, and those that are inputs: all but the thresholds."""
    booleans: dict[str, bool] = {}
    numbers = []
    for column in columns:
        name = str(column["name"])
        own = {
            f"{name} = {level}" if level else f"{name} is missing": True
            for level in column["levels"]
        }
        own |= {f"{name} > {cut:.15g}": False for cut in column.get("cuts", ())}
        for text, is_input in own.items():
            while text in booleans:
                text += "'"
            booleans[text] = is_input
        if "cuts" in column:
            centre, scale = column["centre"], column["scale"]
            name = f"({name} {'-' if centre > 0 else '+'} {abs(centre):.15g})" if centre else name
            numbers.append(name if scale == 1 else f"({name} / {scale:g})")
    inputs = [i for i, is_input in enumerate(booleans.values()) if is_input]
    inputs += range(len(booleans), len(booleans) + len(numbers))
    words = Vocabulary(tuple(booleans), tuple(range(len(booleans))), tuple(numbers), tuple(outputs))
    return words, tuple(inputs)

"""Reading a table as people save one: CSV, TSV, ARFF, or UCI's `.data` with no header."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from gpfeatures.errors import InputError
from gpfeatures.files import PathLike, read_text

MAX_BYTES = 1 << 30
_SEPARATORS = "\t;|,"
_SAMPLE = 200  # lines that show the layout
_MISSING = ["", "?"]
_NUMBER = re.compile(r"[-+]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?")
_COMMA_DECIMAL = re.compile(r"[-+]?(\d+|\d{1,3}(\.\d{3})+)?(,\d+)?([eE][-+]?\d+)?")
_POINT_DECIMAL = re.compile(r"[-+]?(\d+|[1-9]\d{0,2}(,\d{3})+)?(\.\d*)?([eE][-+]?\d+)?")
_SPACED = re.compile(r"(?<![^\n\t;|,\"])-?\d{1,3}([ \xa0\u202f]\d{3})+(?![^\n\t;|,.\"])")  # 1 200
_ATTRIBUTE = re.compile(r"""(?im)^\s*@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)\s*(\S)""")
_ORANGE_TYPES = {"d", "c", "s", "discrete", "continuous", "string"}


def read_table(path: PathLike) -> pd.DataFrame:
    """Numeric columns come as numbers and others as text, with NaN where a cell is missing."""
    text = read_text(Path(path), "table", MAX_BYTES)
    try:
        if "\0" in text:
            raise InputError("it is not UTF-8 text. Save it as CSV in UTF-8")
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        if data := re.search(r"(?im)^[ \t]*@data\b.*$", text):
            table = _arff(text[: data.start()], text[data.end() :])
        else:
            table = _delimited(text, headed=Path(path).suffix.lower() != ".data")
        if not table.size:
            raise InputError("it has no rows. Give a table with data in it")
    except (csv.Error, pd.errors.ParserError) as error:
        raise InputError(f"Cannot read {path}: {str(error).strip()}. Check its quotes.") from None
    except InputError as error:
        raise InputError(f"Cannot read {path}: {error}.") from None
    return table.apply(_one_spelling)


def _arff(header: str, data: str) -> pd.DataFrame:
    """scipy's reader refuses text attributes, and spaces after commas as in UCI's own files."""
    attributes = _ATTRIBUTE.findall(header)
    data = "\n" * header.count("\n") + re.sub(r"(?m)^[ \t]*%.*$", "", data)
    if re.search(r"(?m)^\s*\{", data):
        raise InputError("it is sparse ARFF. Save it as plain ARFF or CSV")
    names = [name.strip("'\"") for name, _ in attributes]
    dialect = {"delimiter": ",", "quotechar": "'" if "'" in data else '"', "escapechar": "\\"}
    table = _parsed(data, dialect, 0, names)
    nominal = [name for name, (_, kind) in zip(names, attributes, strict=True) if kind == "{"]
    return table.astype(dict.fromkeys(nominal, "category"))


def _rows(text: str, dialect: dict[str, Any]) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold anything, each with the number of its last line."""
    reader = csv.reader(io.StringIO(text), skipinitialspace=True, **dialect)
    return ((reader.line_num, row) for row in reader if any(map(str.strip, row)))


def _delimited(text: str, headed: bool) -> pd.DataFrame:
    def evenness(separator: str) -> int:
        widths = Counter(
            len(row) for _, row in islice(_rows(text, {"delimiter": separator}), _SAMPLE)
        )
        return max((count for width, count in widths.items() if width > 1), default=0)

    dialect = {"delimiter": max(_SEPARATORS, key=evenness)}
    if not evenness(dialect["delimiter"]):
        text, dialect = re.sub(r"(?m)[ \t]+$", "", text), {"delimiter": " "}
    else:
        text = _SPACED.sub(lambda number: "".join(number[0].split()), text)
    sample = [
        (line, list(map(str.strip, row))) for line, row in islice(_rows(text, dialect), _SAMPLE)
    ]
    if not sample:
        return pd.DataFrame()
    while len(sample) > 1 and _is_title([row for _, row in sample]):
        text = _blanked(text, sample.pop(0)[0])
    (line, first), body = sample[0], [row for _, row in sample[1:]]
    if (
        body
        and len(first) > 2
        and set(body[0]) <= _ORANGE_TYPES
        and len(body) > 1
        and "class" in body[1]
    ):
        raise InputError("it has Orange's three header lines. Delete the second and the third")
    if _is_header(first, body, headed):
        return _parsed(text, dialect, line, first)
    return _parsed(text, dialect, 0, [f"column{i}" for i in range(1, len(first) + 1)])


def _is_title(rows: list[list[str]]) -> bool:
    """Whether the first row is mostly empty, or of another width above a header."""
    own, most = sum(map(bool, rows[0])), max(sum(map(bool, row)) for row in rows)
    if own < max(min(2, most), most / 2) and (own == 1 or not any(rows[0][own:])):
        return True
    return len(rows[0]) != len(rows[-1]) == len(rows[1]) and _is_header(rows[1], rows[2:], False)


def _blanked(text: str, lines: int) -> str:
    return "\n" * lines + "".join(text.split("\n", lines)[lines:])


def _is_header(first: list[str], body: list[list[str]], usually: bool) -> bool:
    """A header has words above numbers; a row of data has cells like those below them."""
    alike = unlike = 0
    for cell, *below in zip(first, *body, strict=False):
        below = [each for each in below if each not in _MISSING]
        if cell in _MISSING or not below:
            continue
        numeric = all(map(_NUMBER.fullmatch, below))
        if numeric and not _NUMBER.fullmatch(cell):
            return True
        if numeric or cell in below:
            alike += 1
        elif len(set(below)) < len(below) / 2:
            unlike += 1
    if first == list(map(str, range(len(first)))) and len(first) > 2:  # as pandas writes them
        return True
    return usually if alike == unlike else unlike > alike


def _parsed(text: str, dialect: dict[str, Any], header_line: int, names: list[str]) -> pd.DataFrame:
    text, commas, spelt = _blanked(text, header_line), False, set()
    for line, row in _rows(text, dialect):
        if any(map(str.strip, [*row[len(names) :], *names[len(row) :]])):
            raise InputError(
                f"line {line} has {len(row)} cells, and the table has {len(names)} columns. "
                "Give every row the same number, and put quotes round text with separators"
            )
        commas = commas or "," in "".join(row)
    if commas:
        spelt = {
            cell.strip() for _, row in islice(_rows(text, dialect), 50 * _SAMPLE) for cell in row
        }
    if not any(_rows(text, dialect)):
        return pd.DataFrame()
    table = pd.read_csv(
        io.StringIO(text),
        names=range(len(names)),
        usecols=range(min(len(names), len(next(_rows(text, dialect))[1]))),
        index_col=False,
        skipinitialspace=True,
        keep_default_na=False,
        na_values=_MISSING,
        low_memory=False,
        **dialect,
        **_number_style(filter(_NUMBER.fullmatch, spelt)),
    )
    table = table.dropna(how="all").reset_index(drop=True)
    table = table[[i for i in table if names[i]]]  # one with no name is empty, or a row number
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise InputError(f"{count} columns are named {name!r}. Give each its own name")
    return table.rename(columns=names.__getitem__)


def _number_style(numbers: Iterable[str]) -> dict[str, str]:
    commas = points = doubtful = ""
    spelt_with_commas = False
    for number in sorted(numbers):
        spelt_with_commas |= "," in number and bool(_POINT_DECIMAL.fullmatch(number))
        by_comma, by_point = (
            bool(form.fullmatch(number)) for form in (_COMMA_DECIMAL, _POINT_DECIMAL)
        )
        commas = number if by_comma and not by_point else commas
        points = number if by_point and not by_comma else points
        doubtful = number if by_comma and by_point and "," in number else doubtful
    if commas and points:
        raise InputError(f"it has both {commas} and {points}. Use one decimal mark throughout")
    if doubtful and not (commas or points):
        raise InputError(
            f"the comma in {doubtful} may mark decimals or thousands. "
            "Use a point for decimals, and nothing for thousands"
        )
    return (
        {"decimal": ",", "thousands": "."}
        if commas
        else {"thousands": ","}
        if spelt_with_commas
        else {}
    )


def spelling_key(word: str) -> str:
    """Case is taken for a slip, but not in short codes such as the genotypes Aa and aa."""
    return word.casefold() if len(word) > 2 or word.casefold() == "no" else word


def _one_spelling(cells: "pd.Series[Any]") -> "pd.Series[Any]":
    if not pd.api.types.is_string_dtype(cells.dtype):
        return cells
    usual: dict[str, str] = {}
    words = [word for word in cells.value_counts().index if isinstance(word, str)]
    return cells.replace(
        {
            word: same
            for word in words
            if (same := usual.setdefault(spelling_key(word.strip()), word.strip())) != word
        }
    )

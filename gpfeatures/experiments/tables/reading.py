"""Reading a table as people save one: CSV, TSV, ARFF, or UCI's `.data` with no header."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from gpfeatures.errors import InputError
from gpfeatures.files import PathLike, read_text
from gpfeatures.tasks.encoding import spelling_key

MAX_BYTES = 1 << 30
_SEPARATORS = "\t;|,"
_SAMPLE = 200  # lines that show the layout
_MISSING = ["", "?"]
_NUMBER = re.compile(r"[-+]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?")
PADDED = re.compile(r"0\d+")  # a code such as 007, which as a label keeps its zeros
_COMMA_DECIMAL = re.compile(r"[-+]?(\d+|[1-9]\d{0,2}(\.\d{3})+)?(,\d+)?([eE][-+]?\d+)?")
_POINT_DECIMAL = re.compile(r"[-+]?(\d+|[1-9]\d{0,2}(,\d{3})+)?(\.\d*)?([eE][-+]?\d+)?")
_SPACED = re.compile(r"(?<![^\n\t;|,\"])-?\d{1,3}([ \xa0\u202f]\d{3})+(?![^\n\t;|,.\"])")  # 1 200
_ATTRIBUTE = re.compile(r"""(?im)^\s*@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)\s*(\S)""")
_ORANGE_TYPES = {"d", "c", "s", "discrete", "continuous", "string"}


class Expected(NamedTuple):
    """What a model knows of the columns in a file that it is to predict."""

    headerless: Sequence[list[str]] = ()  # the names that go with each width, if it had no header
    text: Collection[str] = ()


def read_table(path: PathLike, expected: Expected | None = None) -> pd.DataFrame:
    """Numeric columns come as numbers and others as text, with NaN where a cell is missing."""
    text = read_text(Path(path), "table", MAX_BYTES)
    try:
        if "\0" in text:
            raise InputError("it is not UTF-8 text. Save it as CSV in UTF-8")
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        if data := re.search(r"(?im)^[ \t]*@data\b.*$", text):
            table = _arff(text[: data.start()], text[data.end() :], expected or Expected())
        else:
            table = _delimited(text, Path(path).suffix.lower() != ".data", expected or Expected())
        if not table.size:
            raise InputError("it has no rows. Give a table with data in it")
    except (csv.Error, pd.errors.ParserError) as error:
        raise InputError(f"Cannot read {path}: {str(error).strip()}. Check its quotes.") from None
    except InputError as error:
        raise InputError(f"Cannot read {path}: {error}.") from None
    return table.apply(_one_spelling)


def _arff(header: str, data: str, expected: Expected) -> pd.DataFrame:
    """scipy's reader refuses text attributes, and spaces after commas as in UCI's own files."""
    attributes = _ATTRIBUTE.findall(header)
    data = "\n" * header.count("\n") + re.sub(r"(?m)^[ \t]*%.*$", "", data)
    if re.search(r"(?m)^\s*\{", data):
        raise InputError("it is sparse ARFF. Save it as plain ARFF or CSV")
    names = [name.strip("'\"") for name, _ in attributes]
    quote = re.search(r"""(?m)(?:^|,) *(['"])""", data)
    dialect = {"delimiter": ",", "quotechar": quote[1] if quote else '"', "escapechar": "\\"}
    table = _parsed(data, dialect, 0, names, expected)
    nominal = [name for name, (_, kind) in zip(names, attributes, strict=True) if kind == "{"]
    return table.astype(dict.fromkeys(nominal, "category"))


def _rows(text: str, dialect: dict[str, Any]) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold anything, each with the number of its last line."""
    lines = (line[0] for line in re.finditer(r".*\n|.+", text))  # StringIO would copy it all
    reader = csv.reader(lines, skipinitialspace=True, **dialect)
    return ((reader.line_num, row) for row in reader if any(map(str.strip, row)))


def _delimited(text: str, headed: bool, expected: Expected) -> pd.DataFrame:
    def evenness(separator: str) -> int:
        widths = Counter(
            len(row) for _, row in islice(_rows(text, {"delimiter": separator}), _SAMPLE)
        )
        return max((count for width, count in widths.items() if width > 1), default=0)

    dialect = {"delimiter": max(_SEPARATORS, key=evenness)}
    if not evenness(dialect["delimiter"]) and evenness(" ") > 0.9 * len(
        text.strip().split("\n", _SAMPLE)
    ):
        text, dialect = re.sub(r"(?m)[ \t]+$", "", text), {"delimiter": " "}
    elif any(space in text for space in " \xa0\u202f"):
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
    numbered = [f"column{i}" for i in range(1, len(first) + 1)]
    if expected.headerless and not set(first) <= set(expected.headerless[0]):
        for names in expected.headerless:
            if len(names) == len(first):
                return _parsed(text, dialect, 0, names, expected)
        raise InputError(
            f"it has {len(first)} columns. Give the {len(expected.headerless[0])} "
            "that the model was fitted on, or all but the target"
        )
    if _is_header(first, body, headed):
        return _parsed(text, dialect, line, first, expected)
    return _parsed(text, dialect, 0, numbered, expected)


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
        if cell in below or (numeric and not _stands_out(cell, below)):
            alike += 1
        elif numeric or len(set(below)) < len(below) / 2:
            unlike += 1
    if first == list(map(str, range(len(first)))) and len(first) > 2:  # as pandas writes them
        return True
    return usually if alike == unlike else unlike > alike


def _stands_out(number: str, below: list[str]) -> bool:
    """As a year or a wavelength does: whole above fractions, or of another length."""
    if not number.isdigit() or len(below) < 10:
        return False
    return not any(each.lstrip("-").isdigit() and len(each) == len(number) for each in below)


def _parsed(
    text: str, dialect: dict[str, Any], header_line: int, names: list[str], expected: Expected
) -> pd.DataFrame:
    empty_rows = rf"(?m)^[ \t{re.escape(dialect['delimiter'])}]+$"
    text, commas, widths = re.sub(empty_rows, "", _blanked(text, header_line)), False, set()
    for line, row in _rows(text, dialect):
        if any(map(str.strip, [*row[len(names) :], *names[len(row) :]])):
            raise InputError(
                f"line {line} has {len(row)} cells, and the table has {len(names)} columns. "
                "Give every row the same number, and put quotes round text with separators"
            )
        commas = commas or "," in "".join(row)
        widths.add(len(row))
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise InputError(f"{count} columns are named {name!r}. Give each its own name")
    if not widths:
        return pd.DataFrame()
    style = None
    if commas or dialect["delimiter"] == ";":
        cells = {
            cell.strip() for _, row in islice(_rows(text, dialect), 50 * _SAMPLE) for cell in row
        }
        style = _number_style(filter(_NUMBER.fullmatch, cells))
    sample = (row for _, row in islice(_rows(text, dialect), _SAMPLE))
    texts = [
        i
        for i, (name, *cells) in enumerate(zip_longest(names, *sample, fillvalue=""))
        if name in expected.text or _are_codes(cells)
    ]
    table = pd.read_csv(
        io.BytesIO(text.encode()),
        names=range(max(widths)),
        usecols=[i for i, name in enumerate(names) if name],  # others are empty, or row numbers
        dtype=str if style else dict.fromkeys(texts, str),
        index_col=False,
        skipinitialspace=True,
        keep_default_na=False,
        na_values=_MISSING,
        low_memory=False,
        **dialect,
    )
    if style:
        table = table.apply(
            lambda cells: cells if cells.name in texts else _as_numbers(cells, style)
        )
    return table.rename(columns=names.__getitem__)


def _are_codes(cells: list[str]) -> bool:
    codes = {cell.strip() for cell in cells}.difference(_MISSING)
    return all(map(str.isdigit, codes)) and any(map(PADDED.fullmatch, codes))


def _number_style(numbers: Iterable[str]) -> re.Pattern[str] | None:
    """The form of the numbers, unless it is the plain one."""
    fitting = {
        number: tuple(bool(form.fullmatch(number)) for form in (_COMMA_DECIMAL, _POINT_DECIMAL))
        for number in sorted(numbers)
        if "," in number or "." in number
    }
    commas, points, doubtful = (
        next((number for number, fits in fitting.items() if fits == kind), None)
        for kind in ((True, False), (False, True), (True, True))
    )
    if commas and points:
        raise InputError(f"it has both {commas} and {points}. Use one decimal mark throughout")
    if doubtful and not (commas or points):
        raise InputError(
            f"the mark in {doubtful} may be for decimals or thousands. "
            "Save it with commas between cells, a point for decimals, and nothing for thousands"
        )
    grouped = any("," in number and fits[1] for number, fits in fitting.items())
    return _COMMA_DECIMAL if commas else _POINT_DECIMAL if grouped else None


def _as_numbers(cells: "pd.Series[Any]", style: re.Pattern[str]) -> "pd.Series[Any]":
    """Only the cells that have the form change, so that a date such as 01.02.2020 stays text."""
    cells, thousands = cells.str.strip(), "." if style is _COMMA_DECIMAL else ","
    fits = cells.str.fullmatch(style.pattern, na=True)
    plain = cells.mask(fits, cells.str.replace(thousands, "").str.replace(",", "."))
    if fits.all():
        return pd.to_numeric(plain)
    return plain if cells[~fits].str.upper().isin(["NA", "N/A", "NAN", "NULL"]).all() else cells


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

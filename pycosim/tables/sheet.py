"""Find the table in a file: its separator, its header and its first row of data."""

import csv
import functools
import io
import itertools
import re
import zipfile
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from pycosim.errors import InputError
from pycosim.files import read_text
from pycosim.tables.cells import is_value, words_of
from pycosim.tables.units import looks_like_unit

MAX_BYTES = 2 << 30
_SAMPLE_LINES = 400
_SEPARATORS = ("\t", ";", ",", "|", " ")

_Splits = dict[str, list[list[str]]]  # The cells of the first lines, by separator.


@dataclass(frozen=True)
class Sheet:
    names: list[str]  # Empty with no header.
    units: list[str]  # From a row of their own, or empty.
    body: pd.DataFrame  # Indexed by line number. A column holds numbers if it is clean, and otherwise text.
    separator: str = ""
    preamble: frozenset[str] = frozenset()  # The first cells of the rows above the data, which some loggers repeat.


def load(path: Path, words: Collection[str] = ()) -> Sheet:
    """A table is found by its rows of numbers. One that holds text is found by these words in its header instead."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError("it is over the limit of 2 GB. Split it")
    if path.suffix.lower() == ".mat":
        return _from_matlab(path)
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return _from_text(_workbook_text(path, words), words)
    return _from_text(read_text(path), words)


def _workbook_text(path: Path, words: Collection[str]) -> str:
    try:
        sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=str, engine="openpyxl")
    except (ValueError, KeyError, zipfile.BadZipFile) as error:
        raise InputError("it is not a readable workbook. Save it again as .xlsx or .csv") from error
    counts = functools.partial(_has_word, words=words) if words else is_value
    tables = {
        name: sheet
        for name, sheet in sheets.items()
        if (sheet.head(_SAMPLE_LINES).fillna("").map(counts).sum(axis=1) > 1).any()
    }
    if len(tables) > 1:
        raise InputError(f"the sheets {', '.join(tables)} all hold a table. Save the one you mean on its own")
    return "".join(sheet.to_csv(sep="\t", header=False, index=False) for sheet in tables.values())


def _from_matlab(path: Path) -> Sheet:
    from scipy.io import loadmat, matlab

    try:
        content = loadmat(path, simplify_cells=True)
    except (ValueError, OSError, NotImplementedError, matlab.MatReadError) as error:
        raise InputError("it is not a readable MATLAB file. Save it with save(..., '-v7')") from error
    for struct in [value for value in content.values() if isinstance(value, dict)]:
        content |= struct
    arrays = {
        k: v for k, v in content.items() if isinstance(v, np.ndarray) and v.dtype.kind in "fiub" and v.ndim in (1, 2)
    }
    rows = max((max(array.shape) for array in arrays.values()), default=0)
    columns = {}
    for name, array in arrays.items():
        if array.shape == (rows,):
            columns[name] = array
        elif rows in array.shape:
            columns |= {f"{name}{k + 1}": column for k, column in enumerate(array.T if len(array) == rows else array)}
    if not columns:
        raise InputError("it holds no numeric vector or matrix")
    return Sheet(list(columns), [], pd.DataFrame(dict(enumerate(columns.values())), range(1, rows + 1), dtype=float))


def _from_text(text: str, words: Collection[str]) -> Sheet:
    stream = io.StringIO(text, newline=None)
    lines = [line.rstrip("\n") for line in itertools.islice(stream, _SAMPLE_LINES)]
    splits = {separator: [_split(line, separator) for line in lines] for separator in _SEPARATORS}
    separator, first, filled = _find_by_words(splits, words) if words else _find_by_numbers(splits)
    rows = splits[separator]
    width = max(filled) + 1
    names, units = _header(lines[:first], separator, width)

    stream.seek(0)
    for _ in range(first):
        stream.readline()
    has_commas = any("," in cell for row in rows[first:] for cell in row if is_value(cell))
    try:
        body = pd.read_csv(
            stream,
            sep=r"\s+" if separator == " " else separator,
            names=range(max(map(len, rows)) + 8),
            index_col=False,
            dtype=str if has_commas or words else None,
            skip_blank_lines=False,
            skipinitialspace=True,
            keep_default_na=False,
            na_values=[""],
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        raise InputError(f"its rows do not line up, counting from line {first + 1}: {str(error).strip()}") from error
    body.index += first + 1
    width = max(width, len(names))
    beyond = body.iloc[:, width:].notna().any(axis=1)
    for line, row in body[beyond].head(_SAMPLE_LINES).iterrows():
        if (words or is_value(str(row[min(filled)]))) and any(is_value(str(cell)) for cell in row[width:]):
            raise InputError(f"line {line} has more numbers than the table has columns. Check its separators")
    preamble = frozenset(next(filter(None, row), "") for row in rows[:first])
    return Sheet(names, units, body.iloc[:, :width], separator, preamble)


def _find_by_numbers(splits: _Splits) -> tuple[str, int, Collection[int]]:
    """The separator, the first row of data, and the columns that it fills."""
    separator = max(splits, key=lambda separator: _share_of_values(splits[separator]))
    rows = splits[separator]
    patterns = [frozenset(k for k, cell in enumerate(row) if is_value(cell)) for row in rows]
    usual = Counter(pattern for pattern in reversed(patterns) if len(pattern) > 1).most_common(1)
    if not usual:
        raise InputError("it holds no table of numbers with two or more columns")
    filled = usual[0][0]
    first = next(k for k, pattern in enumerate(patterns) if 2 * len(pattern & filled) > len(filled))
    # A faulty first row is data too, and must not pass for a header.
    while first and patterns[first - 1] & filled and len(rows[first - 1]) <= len(rows[first]):
        first -= 1
    return separator, first, filled


def _find_by_words(splits: _Splits, words: Collection[str]) -> tuple[str, int, Collection[int]]:
    # Spaces come last, because they also split a title into words.
    headers = [
        (separator != " ", count, -k, separator)
        for separator, rows in splits.items()
        for k, row in enumerate(rows)
        if (count := sum(_has_word(cell, words) for cell in row)) > 1 and not any(map(is_value, row))
    ]
    if not headers:
        raise InputError(f"no row names two of its columns. Add a header with names such as {', '.join(words)}")
    *_, place, separator = max(headers)
    header, below = [*splits[separator], []][-place:][:2]
    units = [cell.strip("[]() -") for cell in below]
    has_units = any(units) and all(map(looks_like_unit, filter(None, units)))
    return separator, 1 - place + has_units, range(len(header))


def _has_word(cell: str, words: Collection[str]) -> bool:
    return any(word in words for word in words_of(cell))


def _split(line: str, separator: str) -> list[str]:
    line = " ".join(line.split()) if separator == " " else line
    cells = [
        cell.strip() for cell in next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])
    ]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _share_of_values(rows: list[list[str]]) -> float:
    counts = [(sum(map(is_value, row)), sum(map(bool, row))) for row in rows]
    return sum(values / cells for values, cells in counts if values > 1)


def _header(lines: list[str], separator: str, width: int) -> tuple[list[str], list[str]]:
    """The names and the units, from the last rows above the data that are as wide as it."""
    if separator == " ":
        lines = [re.sub(r"(?<=\w) +(?=[\[(])", "", line) for line in lines]
    rows = [_split(line.lstrip("#% "), separator) for line in lines if re.search(r"\w", line)]
    rows = [row for row in rows if len(row) > 1]
    if not rows:
        return [], []
    bare = [cell.strip("[]() ") for cell in rows[-1]]
    if len(rows) > 1 and len(rows[-2]) >= width and 2 * sum(map(looks_like_unit, bare)) >= sum(map(bool, bare)):
        return rows[-2], bare + [""] * (len(rows[-2]) - len(bare))
    if len(rows[-1]) == width or (len(rows[-1]) > width and separator != " "):
        return rows[-1], []
    if separator != " " or any(looks_like_unit(word) for word in re.findall(r"[\[(](.*?)[\])]", " ".join(rows[-1]))):
        raise InputError(
            f"its header has {len(rows[-1])} names, but its rows have {width} numbers. Give each column one name, "
            "and if the numbers have decimal commas, separate the columns with semicolons"
        )
    return [], []

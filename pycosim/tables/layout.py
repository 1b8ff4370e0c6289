"""Find the table in the first lines of a text: its separator, its header and its first row of data."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pycosim.errors import InputError
from pycosim.tables.cells import is_value, words_of
from pycosim.tables.units import looks_like_unit, units_among

SAMPLE_LINES = 400
SEPARATORS = ("\t", ";", ",", "|", " ")

Row = list[str]
_Splits = dict[str, list[Row]]  # The cells of each line, by separator.


@dataclass(frozen=True)
class TableLayout:
    separator: str
    first: int  # The first line of data, from 0.
    filled: Collection[int]  # The columns in which a row of data has a value.
    names: Row  # Empty with no header.
    units: Row  # From a row of their own, or empty.
    above: Sequence[Row]  # Every row above the data. Some loggers repeat them.

    @classmethod
    def find(cls, lines: list[str], words: Collection[str], has_text: bool) -> "TableLayout":
        """`words` are those that the header may use. A table is found by its numbers, or with text by those words."""
        text = "".join(lines)
        possible = [separator for separator in SEPARATORS if separator in text or separator == " "]
        splits = {separator: [split(line, separator) for line in lines] for separator in possible}
        separator, first, filled = (_by_words if has_text else _by_numbers)(splits, words)
        names, units = _header(lines[:first], separator, filled, words)
        return cls(separator, first, filled, names, units, splits[separator][:first])

    @property
    def width(self) -> int:
        return max(max(self.filled) + 1, len(self.names))


def split(line: str, separator: str) -> Row:
    line = " ".join(line.split()) if separator == " " else line
    cells = next(csv.reader([line[:100_000].replace("\0", "")], delimiter=separator, skipinitialspace=True), [])
    cells = list(map(str.strip, cells))
    while cells and not cells[-1]:
        cells.pop()
    return cells


def count_named(row: Sequence[str], words: Collection[str]) -> int:
    return sum(any(word in words for word in words_of(cell)) and not looks_like_unit(cell) for cell in row)


def _by_numbers(splits: _Splits, words: Collection[str]) -> tuple[str, int, Collection[int]]:
    separator = max(splits, key=lambda separator: _share_of_values(splits[separator]))
    rows = splits[separator]
    patterns = [frozenset(k for k, cell in enumerate(row) if is_value(cell)) for row in rows]
    usual = Counter(pattern for pattern in reversed(patterns) if len(pattern) > 1).most_common(1)
    if not usual:
        raise InputError(
            f"its first {SAMPLE_LINES} lines hold no table of numbers with two or more columns. A cell must be a bare "
            "number, with any unit in the header"
        )
    filled = usual[0][0]
    alike = [k for k, pattern in enumerate(patterns) if 2 * len(pattern & filled) > len(filled)]
    # An operator's notes may hold numbers too, but the header comes after them.
    headers = [k for k, row in enumerate(rows) if not patterns[k] and count_named(row, words) > 1]
    start = headers[0] if headers and headers[0] < alike[len(alike) // 2] else -1
    first = next(k for k in alike if k > start)
    # A faulty first row is data too, and must not pass for a header.
    while first and patterns[first - 1] & filled and len(rows[first - 1]) <= len(rows[first]):
        first -= 1
    return separator, first, filled


def _share_of_values(rows: list[Row]) -> float:
    counts = [(sum(map(is_value, row)), sum(map(bool, row))) for row in rows if len(row) > 1]
    return sum(values / cells for values, cells in counts if values > 1)


def _by_words(splits: _Splits, words: Collection[str]) -> tuple[str, int, Collection[int]]:
    # Spaces come last, because they also split a title into words.
    headers = [
        (separator != " ", count, -k, separator)
        for separator, rows in splits.items()
        for k, row in enumerate(rows)
        if (count := count_named(row, words)) > 1 and not any(map(is_value, row))
    ]
    if not headers:
        raise InputError(f"no row names two of its columns. Add a header with names such as {', '.join(words)}")
    *_, place, separator = max(headers)
    header, below = [*splits[separator], []][-place:][:2]
    return separator, 1 - place + _is_units(below, 1.0), range(len(header))


def _header(lines: list[str], separator: str, filled: Collection[int], words: Collection[str]) -> tuple[Row, Row]:
    """The names and the units, from the rows above the data."""
    width = max(filled) + 1
    # A spreadsheet's wrapped cell spans lines.
    text = re.sub(r'"[^"]{0,200}"', lambda cell: cell[0].replace("\n", " "), "\n".join(lines))
    rows = [_names(line.lstrip("#% "), separator, width) for line in text.split("\n") if re.search(r"\w", line)]
    rows = [row for row in rows if len(row) > 1 or _is_units(row, 1.0)]
    if not rows:
        return [], []
    # The names are the last row, unless units follow them, and then perhaps more that says nothing.
    for k in range(len(rows) - 2, max(len(rows) - 14, -1), -1):
        is_named = count_named(rows[k], words) > 1 and not count_named(rows[k + 1], words)
        if len(rows[k]) >= width and _is_units(rows[k + 1], 0.01 if is_named else 0.5):
            return rows[k], _bare(rows[k + 1], len(rows[k]))
        if count_named(rows[k + 1], words) or any(map(units_among, rows[k + 1])):
            break
    names = rows[-1]
    if len(names) == width or (len(names) > width and separator != " "):
        is_above = len(rows) > 1 and len(rows[-2]) >= width and _is_units(rows[-2], 1.0)
        return names, _bare(rows[-2], len(names)) if is_above else []
    if separator != " " or any(looks_like_unit(word) for word in re.findall(r"[\[(](.*?)[\])]", " ".join(names))):
        raise InputError(
            f"its header has {len(names)} names, but its rows have {width} numbers. Give each column one name, "
            "and if the numbers have decimal commas, separate the columns with semicolons"
        )
    return [], []


def _names(line: str, separator: str, width: int) -> Row:
    """A header that was lined up by eye has wider gaps than its rows, and spaces within its names."""
    if separator in " \t":
        aligned = [name.strip('"') for name in re.split(r"\s{2,}|\t", line.strip())]
        if len(aligned) == width and (separator == " " or len(split(line, separator)) > width):
            return aligned
    return split(re.sub(r"(?<=\w) +(?=[\[(])", "", line) if separator == " " else line, separator)


def _bare(units: Row, width: int) -> Row:
    return [cell.strip("[]() -") for cell in units] + [""] * (width - len(units))


def _is_units(row: Row, share: float) -> bool:
    cells = list(filter(None, _bare(row, 0)))
    return bool(cells) and sum(map(looks_like_unit, cells)) >= share * len(cells)

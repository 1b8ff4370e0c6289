"""A file's table as cells, before any column has a role."""

import io
import re
import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pycosim.errors import InputError
from pycosim.storage.formats import read_text
from pycosim.tables.arrays import Arrays, spread
from pycosim.tables.cells import decimal_comma, is_value
from pycosim.tables.containers import matlab_columns, workbook_text
from pycosim.tables.layout import SAMPLE_LINES, TableLayout, count_named, split

MAX_BYTES = 2 << 30
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_WORDY_LINE = re.compile(rb"\n[ \t]*[^-+.,;|\d\s][^\n]*")


@dataclass(frozen=True)
class Grid:
    layout: TableLayout
    body: pd.DataFrame  # Indexed by line number. A column holds numbers if it is clean, and otherwise text.
    asides: pd.DataFrame = field(default_factory=pd.DataFrame)  # Lines taken out of the body, as text.
    example: str = ""  # A number with a decimal comma, if the body's numbers were read with one.


def load(path: Path, words: Collection[str], has_text: bool, arrays: Arrays) -> Grid:
    if path.stat().st_size > MAX_BYTES:
        raise InputError("it is over the limit of 2 GB. Split it")
    with path.open("rb") as file:
        start = file.read(8)
    if path.suffix.lower() == ".mat":
        return of_columns(matlab_columns(path))

    def is_of_table(row: Sequence[str]) -> bool:
        return (count_named(row, words) if has_text else sum(map(is_value, row))) > 1

    text = workbook_text(path, is_of_table) if start.startswith(_WORKBOOKS) else read_text(path)
    # Bytes take a quarter of the memory of a text stream.
    content = (spread(text, arrays) if arrays else text).encode()
    del text
    head = content[: 4 << 20].split(b"\n", SAMPLE_LINES)[:SAMPLE_LINES]
    lines = [line.decode(errors="ignore") for line in head]
    layout = TableLayout.find(lines, words, has_text)
    content = content[sum(len(line) + 1 for line in head[: layout.first]) :]
    asides: dict[int, list[str]] = {}
    if not has_text and b'"' not in content and not _WORDY_LINE.match(b"\n" + content[:100]):
        content, asides = _set_aside(content, layout)
    body, example = _parse(content, layout, lines[layout.first :], has_text)
    others = pd.DataFrame.from_dict(asides, orient="index", dtype=str).replace("", None)
    for part in filter(len, (body, others)):
        _check_width(part, layout, has_text)
    return Grid(layout, body.iloc[:, : layout.width], others.iloc[:, : layout.width], example)


def of_columns(columns: Sequence[tuple[str, str, np.ndarray]]) -> Grid:
    """From the name, the unit and the values of each column. Its lines are the rows, counted from 1."""
    names, units, values = map(list, zip(*columns, strict=True))
    body = pd.DataFrame(dict(enumerate(values)), range(1, len(values[0]) + 1))
    return Grid(TableLayout("", 0, range(len(names)), names if any(names) else [], units, ()), body)


def _set_aside(content: bytes, layout: TableLayout) -> tuple[bytes, dict[int, list[str]]]:
    """Empty the lines that start with a word, since one repeated header would make text of every column."""
    asides, blank, line, place = {}, [""] * (layout.width + 1), layout.first + 1, 0

    def take(match: re.Match[bytes]) -> bytes:
        nonlocal line, place
        line, place = line + content.count(b"\n", place, match.start() + 1), match.start() + 1
        asides[line] = (split(match[0][1:].decode(), layout.separator) + blank)[: len(blank)]
        return b"\n"

    return _WORDY_LINE.sub(take, content), asides


def _parse(content: bytes, layout: TableLayout, sample: list[str], has_text: bool) -> tuple[pd.DataFrame, str]:
    separator = layout.separator
    # Only a comma within a cell matters here, and there it needs quotes if commas also separate.
    may_have_commas = separator != "," or any('"' in line for line in sample)
    values = [cell for line in sample for cell in split(line, separator) if is_value(cell)] if may_have_commas else []
    example = "" if has_text or separator == "," else decimal_comma(values)
    widest = max((len(line.split(None if separator == " " else separator)) for line in sample), default=0)

    def parse(**options: Any) -> pd.DataFrame:
        return pd.read_csv(
            io.BytesIO(content),
            sep=r"\s+" if separator == " " else separator,
            decimal="," if example else ".",
            names=range(max(widest, layout.width) + 2),
            index_col=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            keep_default_na=False,
            na_values=[""],
            **options,
        )

    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            is_text = has_text or (not example and any("," in value for value in values))
            body = parse(dtype=str if is_text else None)
        # pandas reads in blocks, and so may have made numbers of only a part of a column.
        if mixed := [k for k in body if pd.api.types.infer_dtype(body[k]).startswith("mixed")]:
            del body
            body = parse(dtype=dict.fromkeys(mixed, str))
    except pd.errors.ParserError as error:
        cause = str(error).strip().rpartition("error: ")[2]
        raise InputError(
            f"its rows do not line up, counting from line {layout.first + 1}: {cause}. Check its separators and quotes"
        ) from error
    body.index += layout.first + 1
    return body, example


def _check_width(part: pd.DataFrame, layout: TableLayout, has_text: bool) -> None:
    beyond = part.iloc[:, layout.width :].notna().any(axis=1)
    for line, row in part[beyond].head(SAMPLE_LINES).iterrows():
        if (has_text or is_value(str(row[min(layout.filled)]))) and any(map(is_value, map(str, row[layout.width :]))):
            raise InputError(f"line {line} has more numbers than the table has columns. Check its separators")

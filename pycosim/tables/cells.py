"""Cells of text as numbers: decimal marks, thousands and clock times."""

import functools
import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from pycosim.errors import InputError

_GROUPING = r"[ '’\u00a0\u202f]"
_NUMBER = re.compile(rf"[-+−]?(\d{{1,3}}(([.,]|{_GROUPING})\d{{3}})+|\d+|(?=[.,]\d))([.,]\d*)?([eEdD][-+]?\d+)?")
_DATE = r"(?:[\w .,/-]{0,30}\d\d,?[ T])?"
_ZONE = r"(?:Z| ?UTC| ?[-+]\d\d:?\d\d)?"
_CLOCK = _DATE + r"(?:(\d{1,2}):)?(\d{1,2}):(\d\d)(?:(?:[.,]|:(?=\d{3}))(\d+))? ?([AaPp][Mm])?" + _ZONE
_BLOCK = 100_000


@functools.lru_cache(maxsize=20_000)  # Finding a layout asks of each cell several times.
def is_value(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or re.fullmatch(_CLOCK, cell) or cell.lower() in ("true", "false"))


def words_of(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def decimal_comma(values: Sequence[str]) -> str:
    """One of these values whose comma must mark decimals, unless some have a point."""
    numbers = list(filter(_NUMBER.fullmatch, values))
    sure = (text for text in numbers if "," in text and not re.fullmatch(r"[-+−]?[1-9]\d{0,2}(,\d{3})+", text))
    return "" if any("." in text for text in numbers) else next(sure, "")


def decimal_mark(cells: pd.Series, separator: str) -> str:
    """The mark that the numbers among these cells use for decimals."""
    if not cells.str.contains(",", regex=False).any():
        return "."
    cells = cells.drop_duplicates()
    numbers = cells[cells.str.fullmatch(_NUMBER.pattern)]
    examples, doubtful = {}, {}
    for mark in ",.":
        last = numbers[numbers.str.contains(rf"[{mark}]\d*(?:[eEdD].*)?$")]
        grouped = last.str.fullmatch(rf"[-+−]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+")
        if not grouped.all():
            examples[mark] = last[~grouped].iloc[0]
        elif len(last):
            doubtful[mark] = last.iloc[0]
    if len(examples) == 2:
        raise InputError(f"it has both {examples[',']} and {examples['.']}. Use one decimal mark throughout")
    if not examples and "," in doubtful and (separator != ";" or "." in doubtful):
        raise InputError(
            f"the comma in {doubtful[',']} may mark decimals or thousands. Save it with decimal points and no grouping"
        )
    return next(iter(examples or doubtful or "."))


def is_clock(cells: pd.Series) -> bool:
    return bool(cells[:1000][cells[:1000] != ""].str.fullmatch(_CLOCK).mean() > 0.5)


def to_numbers(cells: pd.Series, decimal: str, labels: Mapping[str, int]) -> np.ndarray:
    """NaN stands for whatever is not a number."""
    other = "," if decimal == "." else "."
    codes, text = pd.factorize(cells)
    numbers = np.array(pd.to_numeric(text, errors="coerce"), float) if decimal == "." else np.full(len(text), np.nan)
    text = pd.Series(text[np.isnan(numbers)]).str.normalize("NFKC").str.lower()
    text = text.str.replace(rf"(?<=\d)(?:[{other}]|{_GROUPING})(?=\d{{3}}(?!\d))", "", regex=True)
    text = text.replace({word: str(value) for word, value in {"true": 1, "false": 0, **labels}.items()})
    text = text.str.translate(str.maketrans({decimal: ".", "−": "-", "d": "e"}))
    numbers[np.isnan(numbers)] = pd.to_numeric(text, errors="coerce")
    return numbers[codes]


def clock_seconds(cells: pd.Series) -> np.ndarray:
    """Seconds since the first stamp. Only the time of day is read, so the order of day and month cannot matter."""
    time, period = np.full(len(cells), np.nan), 3600
    for start in range(0, len(cells), _BLOCK):
        letters = np.array(cells.iloc[start : start + _BLOCK], "U64")
        letters = letters.view(np.uint32).reshape(len(letters), -1)[:, : max(1, np.strings.str_len(letters).max())]
        # Stamps differ only in their digits, so the pattern is matched once for each shape that they take.
        blanked = np.where(letters - ord("0") < 10, np.uint32(ord("0")), letters)
        kinds, shapes = pd.factorize(blanked.view(f"U{blanked.shape[1]}").ravel().astype(object))
        for kind, shape in enumerate(shapes):
            if match := re.fullmatch(_CLOCK, shape):
                rows = np.flatnonzero(kinds == kind)
                hours, minutes, seconds, fraction = (_digits(letters[rows, slice(*match.span(k))]) for k in range(1, 5))
                hours = hours % 12 + 12 * (match[5].lower() == "pm") if match[5] else hours
                time[start + rows] = 3600 * hours + 60 * minutes + seconds + fraction / 10 ** len(match[4] or "")
                period = 86_400 if match[1] else period
    valid = np.isfinite(time)
    time[valid] = np.unwrap(time[valid], period=period)
    return np.round(time - time[np.argmax(valid)], 9)


def _digits(letters: np.ndarray) -> np.ndarray:
    return (letters - ord("0")) @ 10.0 ** np.arange(letters.shape[1])[::-1]

"""Cells of text as numbers: decimal marks, thousands and clock times."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from pycosim.errors import InputError

_GROUPING = r"[ '’\u00a0\u202f]"
_NUMBER = re.compile(rf"[-+−]?(\d{{1,3}}(([.,]|{_GROUPING})\d{{3}})+|\d+|(?=[.,]\d))([.,]\d*)?([eEdD][-+]?\d+)?")
_DATE = r"(?:[\w .,/-]{0,30}\d\d,?[ T])?"
_CLOCK = _DATE + r"(?:(\d{1,2}):)?(\d{1,2}):(\d{2}(?:[.,]\d+)?) ?([AaPp][Mm])?(?:Z| ?UTC|[-+]\d\d:?\d\d)?"


def is_value(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or re.fullmatch(_CLOCK, cell) or cell.lower() in ("true", "false"))


def words_of(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def decimal_mark(cells: pd.Series, separator: str) -> str:
    """The mark that the numbers among these cells use for decimals."""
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


def to_numbers(cells: pd.Series, decimal: str, labels: Mapping[str, int]) -> np.ndarray:
    """NaN stands for whatever is not a number."""
    if cells.head(200).str.fullmatch(_CLOCK).mean() > 0.5:
        return _clock_seconds(cells)
    other = "," if decimal == "." else "."
    text = cells.str.replace(rf"(?<=\d)(?:[{other}]|{_GROUPING})(?=\d{{3}}(?!\d))", "", regex=True).str.lower()
    text = text.replace({word: str(value) for word, value in {"true": 1, "false": 0, **labels}.items()})
    text = text.str.translate(str.maketrans({decimal: ".", "−": "-", "d": "e"}))
    return pd.to_numeric(text, errors="coerce").to_numpy(float)


def _clock_seconds(cells: pd.Series) -> np.ndarray:
    """Seconds since the first stamp. Only the time of day is read, so the order of day and month cannot matter."""
    parts = cells.str.extract(f"^{_CLOCK}$")
    hours, minutes, seconds = (pd.to_numeric(parts[k].str.replace(",", ".")).to_numpy(float) for k in range(3))
    hours = np.where(parts[3].isna(), np.nan_to_num(hours), hours % 12 + 12 * parts[3].str.lower().eq("pm"))
    time = 3600 * hours + 60 * minutes + seconds
    valid = np.isfinite(time)
    time[valid] = np.unwrap(time[valid], period=86_400 if parts[0].notna().any() else 3600)
    return np.round(time - time[valid][0], 9)

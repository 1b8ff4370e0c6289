"""The values of the chosen columns, less empty rows, comments, repeated headers and a footer."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pycosim.errors import InputError
from pycosim.tables.cells import clock_seconds, decimal_mark, is_clock, to_numbers
from pycosim.tables.grid import Grid
from pycosim.tables.layout import TableLayout
from pycosim.tables.role import Role

_COMMENTS = ("#", "%", "//")
_MOST_OTHERS = 500_000

Places = Sequence[tuple[Role, int]]


@dataclass(frozen=True)
class Rows:
    values: dict[str, np.ndarray]
    texts: dict[str, list[str]]
    lines: np.ndarray
    clocks: frozenset[str]  # The roles that were read from clock times, as seconds.


def rows_of(grid: Grid, places: Places) -> Rows:
    parts = [part for part in (grid.body, grid.asides) if len(part)]
    if not parts:
        raise InputError("it has no rows below its header")
    numeric = [k for role, k in places if not role.text]
    cells = [{k: _text(part[k]) for k in numeric if part[k].dtype.kind not in "fiub"} for part in parts]
    clocks = frozenset(role.name for role, k in places if k in cells[0] and is_clock(cells[0][k]))
    evidence = [texts[k] for texts in cells for role, k in places if k in texts and role.name not in clocks]
    decimal = decimal_mark(pd.concat([pd.Series([grid.example], dtype=str), *evidence]), grid.layout.separator)
    converted = [_convert(part, texts, places, decimal, clocks) for part, texts in zip(parts, cells, strict=True)]
    filled = [part.notna().any(axis=1).to_numpy() for part in parts]
    complete = [good.all(axis=0) & is_filled for (_, good), is_filled in zip(converted, filled, strict=True)]
    lines = np.concatenate([part.index[rows] for part, rows in zip(parts, complete, strict=True)])
    order = np.argsort(lines, kind="stable") if len(parts) > 1 and complete[1].any() else slice(None)

    others: list[tuple[int, np.ndarray, np.ndarray]] = []
    for part, (_, good), is_filled, rows in zip(parts, converted, filled, complete, strict=True):
        faulty = np.flatnonzero(is_filled & ~rows)[:_MOST_OTHERS]
        others += zip(part.index[faulty], part.iloc[faulty].to_numpy(object), good.T[faulty], strict=True)
    _check_others(sorted(others, key=lambda other: other[0]), lines[order], grid.layout, places)
    if len(others) >= _MOST_OTHERS:
        raise InputError(f"over {_MOST_OTHERS:,} of its lines are not data. Delete them")
    if not len(lines):
        raise InputError(f"no row has a value for each of {', '.join(role.name for role, _ in places)}")
    values = {
        name: np.concatenate([own[name][rows] for (own, _), rows in zip(converted, complete, strict=True)])[order]
        for name in converted[0][0]
    }
    texts = {role.name: _text(grid.body[k][complete[0]]).tolist() for role, k in places if role.text}
    return Rows(values, texts, lines[order], clocks)


def _text(column: pd.Series) -> pd.Series:
    return column.astype(object).fillna("").astype(str).str.strip()


def _convert(
    part: pd.DataFrame, cells: dict[int, pd.Series], places: Places, decimal: str, clocks: frozenset[str]
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The numbers of each role, and for each role and row whether its cell is good."""
    values, good = {}, np.empty((len(places), len(part)), bool)
    for (role, k), is_good in zip(places, good, strict=True):
        if role.text:
            is_good[:] = part[k].notna() & ~_text(part[0]).str.startswith(_COMMENTS)
        else:
            if k not in cells:
                numbers = part[k].to_numpy(float)
            else:
                numbers = clock_seconds(cells[k]) if role.name in clocks else to_numbers(cells[k], decimal, role.labels)
            values[role.name], is_good[:] = numbers, np.isfinite(numbers)
        if role.blanks:
            is_good |= cells[k].eq("").to_numpy() if k in cells else part[k].isna().to_numpy()
    return values, good


def _check_others(
    others: list[tuple[int, np.ndarray, np.ndarray]], lines: np.ndarray, layout: TableLayout, places: Places
) -> None:
    """Refuse the first incomplete row that is meant as data. `lines` are the complete ones."""
    has_text = any(role.text for role, _ in places)
    above = {_lead(row) for row in layout.above}
    repeats = {_lead(row).strip("[]() "): row for row in (layout.names, layout.units) if any(row)}
    rows = [["" if pd.isna(cell) else str(cell).strip() for cell in row] for _, row, _ in others]
    # The same number of complete rows lies above all the lines of one gap in the data.
    gaps = np.searchsorted(lines, [line for line, *_ in others])
    headed = {gap for gap, row in zip(gaps, rows, strict=True) if _lead(row) == (_lead(layout.names) or None)}
    for (line, _, good), row, gap in zip(others, rows, gaps, strict=True):
        lead = _lead(row)
        repeated = repeats.get(lead.strip("[]() "))
        if repeated and any(row[k].strip("[]() -") != repeated[k].strip("[]() -") for _, k in places):
            raise InputError(f"the header changes on line {line}. Split the file there")
        is_wordy = not has_text and not re.search(r"\d", lead.split(":")[0])
        is_comment = lead.startswith(_COMMENTS) and (has_text or not good.any())
        is_note = is_wordy and (gap == len(lines) > 0 or (gap in headed and not good[0]))
        if lead and lead not in above and not is_comment and not is_note:
            role, k = places[int(np.argmin(good))]
            allowed = " or ".join(("a number", *role.labels))
            fault = f"'{row[k]}', which is not {allowed}" if row[k] else "empty"
            raise InputError(
                f"{role.name} in line {line}, column {k + 1}, is {fault}. Mend or delete that row"
                + ("" if has_text else role.way_out)
            )


def _lead(row: Sequence[str]) -> str:
    return next(filter(None, row), "")

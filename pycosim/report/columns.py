"""Fitting a table of text into a page or a terminal."""

import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

#: The first row is the header.
Rows = Sequence[Sequence[str]]

_LONGEST_NAME = 22
LONGEST_WORD = 22  # A longer one may be broken.
_LONGEST_LABEL = 38  # A longer one wraps before any figure's cell does.
_GAP = 2


def short_names(names: Iterable[str]) -> dict[str, str]:
    """Names that can head a column. A long one is cut, and is told from the others by its number."""
    return {name: name if len(name) <= _LONGEST_NAME else f"#{k}:{name[:8]}…" for k, name in enumerate(names, start=1)}


def full_names(names: Iterable[str]) -> dict[str, str]:
    """The same names whole, with any number that `short_names` gives them."""
    return {
        name: name if name == short else f"{short.partition(':')[0]}:{name}"
        for name, short in short_names(names).items()
    }


class ColumnBlock(NamedTuple):
    """Some of a table's columns, with the width of each in letters."""

    rows: Rows
    widths: list[int]
    is_text: list[bool]


def blocks(rows: Rows, room: int, text_columns: Sequence[int] = (0,), leading: int = 0) -> list[ColumnBlock]:
    """The table in as few even parts as fit in `room` letters. An empty column is left out.

    Each part repeats the `leading` columns, which by default are those of text.
    """
    columns = list(zip(*rows, strict=True))
    filled = [k for k, column in enumerate(columns) if k == 0 or any(column[1:]) or len(rows) == 1]
    least = [_least_width(column, k in text_columns) for k, column in enumerate(columns)]

    def spare(chosen: Sequence[int]) -> int:
        return room + _GAP - sum(least[k] + _GAP for k in chosen)

    def block(chosen: Sequence[int]) -> ColumnBlock:
        widths, left = {k: least[k] for k in chosen}, spare(chosen)
        labels = {k: min(max(map(len, columns[k])), _LONGEST_LABEL) for k in chosen if k in text_columns}
        # Spare room keeps labels on one line first, then the other cells, and then the headings.
        for wanted in (
            labels,
            *({k: max(map(len, columns[k][first:]), default=0) for k in chosen} for first in (1, 0)),
        ):
            while left > 0 and (narrow := [k for k in wanted if widths[k] < wanted[k]]):
                widths[min(narrow, key=widths.__getitem__)] += 1
                left -= 1
        return ColumnBlock(
            [[row[k] for k in chosen] for row in rows], [*widths.values()], [k in text_columns for k in chosen]
        )

    leading = leading or next((k for k in range(1, len(columns)) if k not in text_columns), 1)
    if leading > 1 and spare(filled) < 0 and spare(range(leading)) < room / 3:
        # Too much to repeat, so a number tells which row is which.
        numbered = [[str(k) if k else "#", *row] for k, row in enumerate(rows)]
        return blocks(numbered, room, [k + 1 for k in text_columns], 1)
    others = [k for k in filled if k >= leading]
    for count in range(1, len(others) + 1):
        ends = [-(-k * len(others) // count) for k in range(count + 1)]
        parts = [[*filled[: -len(others)], *others[start:end]] for start, end in itertools.pairwise(ends)]
        if count == len(others) or min(map(spare, parts)) >= 0:
            return list(map(block, parts))
    return [block(range(leading))]


def _least_width(column: Sequence[str], is_text: bool) -> int:
    """Headings and words may wrap at a space, and a figure stays on one line."""
    words = [min(len(word), LONGEST_WORD) for cell in column for word in cell.split(" ")]
    cells = [min(len(cell), LONGEST_WORD if is_text or cell[:1] in "+-0123456789" else 0) for cell in column[1:]]
    return max(1, *words, *cells)

"""Fitting a table of text into a page or a terminal."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

#: The first row is the header.
Rows = Sequence[Sequence[str]]

_LONGEST_NAME = 22
_LONGEST_WORD = 22  # A longer one may be broken.
_GAP = 2


def short_names(names: Iterable[str]) -> dict[str, str]:
    """Names that can head a column. A long one is cut, and is told from the others by its number."""
    return {name: name if len(name) <= _LONGEST_NAME else f"#{k} {name[:9]}…" for k, name in enumerate(names, start=1)}


def full_names(names: Iterable[str]) -> dict[str, str]:
    """The same names whole, with any number that `short_names` gives them."""
    return {name: name if name == short else f"{short.split()[0]} {name}" for name, short in short_names(names).items()}


class ColumnBlock(NamedTuple):
    """Some of a table's columns, with the width of each in letters."""

    rows: Rows
    widths: list[int]
    is_text: list[bool]


def blocks(rows: Rows, room: int, text_columns: Sequence[int] = (0,)) -> list[ColumnBlock]:
    """The table in as few even parts as fit in `room` letters. Each repeats the leading columns of text.

    An empty column is left out.
    """
    columns = list(zip(*rows, strict=True))
    filled = [k for k, column in enumerate(columns) if k == 0 or any(column[1:]) or len(rows) == 1]
    least = [_least_width(column, k in text_columns) for k, column in enumerate(columns)]

    def spare(chosen: Sequence[int]) -> int:
        return room + _GAP - sum(least[k] + _GAP for k in chosen)

    def block(chosen: Sequence[int]) -> ColumnBlock:
        widths, left = {k: least[k] for k in chosen}, spare(chosen)
        # Spare room keeps cells on one line first, and then headings.
        for first in (1, 0):
            wanted = {k: max(map(len, columns[k][first:]), default=0) - widths[k] for k in chosen}
            for k in sorted(chosen, key=wanted.__getitem__):
                more = max(0, min(left, wanted[k]))
                widths[k], left = widths[k] + more, left - more
        return ColumnBlock(
            [[row[k] for k in chosen] for row in rows], [*widths.values()], [k in text_columns for k in chosen]
        )

    leading = next((k for k in range(1, len(columns)) if k not in text_columns), 1)
    leading = leading if spare(range(leading)) > room / 3 else 1
    others = [k for k in filled if k >= leading]
    for count in range(1, len(others) + 1):
        size = -(-len(others) // count)
        parts = [[*range(leading), *others[k : k + size]] for k in range(0, len(others), size)]
        if size == 1 or min(map(spare, parts)) >= 0:
            return list(map(block, parts))
    return [block([0])]


def _least_width(column: Sequence[str], is_text: bool) -> int:
    """Headings and words may wrap at a space, and a figure stays on one line."""
    words = [min(len(word), _LONGEST_WORD) for cell in column for word in cell.split(" ")]
    cells = [min(len(cell), _LONGEST_WORD if is_text or cell[:1] in "+-0123456789" else 0) for cell in column[1:]]
    return max(1, *words, *cells)

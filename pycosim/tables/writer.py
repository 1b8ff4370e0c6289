"""Write a table."""

import csv
import io
from collections.abc import Mapping, Sequence

import numpy as np
import orjson

from pycosim.storage.formats import PathLike
from pycosim.storage.outputs import staged

_CHUNK = 50_000


def write_csv(path: PathLike, columns: Mapping[str, np.ndarray]) -> None:
    """Write named columns atomically, with just the digits that read back as the same numbers. NaN is left empty."""
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow(map(_inert, columns))
    with staged(path) as draft, draft.open("wb") as file:
        file.write(header.getvalue().encode())
        for start in range(0, len(next(iter(columns.values()))), _CHUNK):
            rows = np.column_stack([column[start : start + _CHUNK] for column in columns.values()])
            # A JSON matrix is nearly CSV, and orjson formats a whole array of numbers in native code.
            text = orjson.dumps(np.ascontiguousarray(rows), option=orjson.OPT_SERIALIZE_NUMPY)
            file.write(text[2:-2].replace(b"],[", b"\n").replace(b"null", b"") + b"\n")


def write_rows(path: PathLike, rows: Sequence[Mapping[str, object]]) -> None:
    """Write rows of numbers and text atomically, under the first row's keys. None is left empty."""
    with staged(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(
            map(_inert, row) for row in (rows[0], *(r.values() for r in rows))
        )


def _inert(cell: object) -> object:
    # A spreadsheet would run text that starts like a formula.
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")) else cell


def grid(count: int, step: float) -> np.ndarray:
    """Multiples of a step, rounded so that they print as 0.3 and not as 0.30000000000000004."""
    return np.round(np.arange(count) * step, 14 - int(np.log10(max(count, 1) * step)))

"""Write a table of numbers."""

import csv
import io
from collections.abc import Mapping

import numpy as np
import orjson

from pycosim.files import PathLike, staged

_CHUNK = 50_000


def write_csv(path: PathLike, columns: Mapping[str, np.ndarray]) -> None:
    """Write named columns atomically, with just the digits that read back as the same numbers. NaN is left empty."""
    header = io.StringIO()
    # A spreadsheet would run a name that starts like a formula.
    csv.writer(header, lineterminator="\n").writerow(f"'{name}" if name[:1] in "=+-@" else name for name in columns)
    with staged(path) as draft, draft.open("wb") as file:
        file.write(header.getvalue().encode())
        for start in range(0, len(next(iter(columns.values()))), _CHUNK):
            rows = np.column_stack([column[start : start + _CHUNK] for column in columns.values()])
            # A JSON matrix is nearly CSV, and orjson formats a whole array of numbers in native code.
            text = orjson.dumps(np.ascontiguousarray(rows), option=orjson.OPT_SERIALIZE_NUMPY)
            file.write(text[2:-2].replace(b"],[", b"\n").replace(b"null", b"") + b"\n")


def grid(count: int, step: float) -> np.ndarray:
    """Multiples of a step, rounded so that they print as 0.3 and not as 0.30000000000000004."""
    return np.round(np.arange(count) * step, 14 - int(np.log10(max(count, 1) * step)))

"""Write a table of numbers."""

import csv
from collections.abc import Mapping

import numpy as np

from pycosim.files import PathLike, staged

_CHUNK = 20_000


def write_csv(path: PathLike, columns: Mapping[str, np.ndarray]) -> None:
    """Write named columns with 12 significant digits, atomically."""
    rows = np.column_stack(list(columns.values()))
    pattern = ",".join(["%.12g"] * len(columns)) + "\n"
    with staged(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        # A spreadsheet would run a name that starts like a formula.
        csv.writer(file, lineterminator="\n").writerow(f"'{name}" if name[:1] in "=+-@" else name for name in columns)
        for start in range(0, len(rows), _CHUNK):
            chunk = rows[start : start + _CHUNK]
            file.write(pattern * len(chunk) % tuple(chunk.ravel().tolist()))

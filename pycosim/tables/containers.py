"""Tables that are not text: workbooks, MATLAB files, DataFrames and dicts of arrays."""

import math
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pycosim.errors import InputError
from pycosim.tables.arrays import Arrays
from pycosim.tables.layout import SAMPLE_LINES

# Of the XML in a workbook, which Excel's million rows of 20 columns stay under.
_MAX_UNPACKED = 1 << 30


def workbook_text(path: Path, is_of_table: Callable[[Sequence[str]], bool]) -> str:
    """The one sheet that has a row of a table, as tab-separated text."""
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                if sum(entry.file_size for entry in archive.infolist()) > _MAX_UNPACKED:
                    raise ValueError("it unpacks to more than 1 GB")
        with path.open("rb") as file:
            sheets = pd.read_excel(file, sheet_name=None, header=None, dtype=str, na_filter=False, engine="calamine")
    except Exception as error:  # Each format's parser has errors of its own.
        raise InputError(f"it is not a readable workbook ({error}). Save it again as .csv") from error
    tables = {name: sheet for name, sheet in sheets.items() if any(map(is_of_table, sheet.values[:SAMPLE_LINES]))}
    if len(tables) > 1:
        raise InputError(f"the sheets {', '.join(tables)} all hold a table. Save the one you mean on its own")
    return "".join(sheet.to_csv(sep="\t", header=False, index=False, lineterminator="\n") for sheet in tables.values())


def matlab_columns(path: Path) -> list[tuple[str, str, np.ndarray]]:
    """The name, unit and values of each of the longest vectors, and of each column of matrices as long."""
    from scipy.io import loadmat

    try:
        content = loadmat(path, simplify_cells=True, appendmat=False)
    except Exception as error:  # SciPy lets the errors of zlib and of indexing through.
        raise InputError("it is not a readable MATLAB file. Save it with save(..., '-v7')") from error
    arrays = list(_arrays({key: value for key, value in content.items() if not key.startswith("__")}, (), ""))
    rows = max((max(array.shape) for *_, array in arrays), default=0)
    arrays = [(keys, unit, array) for keys, unit, array in arrays if rows in array.shape]
    counts, columns = Counter(keys[-1] for keys, *_ in arrays), []
    for keys, unit, array in arrays:
        name = keys[-1] if counts[keys[-1]] == 1 else ".".join(keys)
        matrix = array[None] if array.ndim == 1 else array.T if len(array) == rows else array
        names = [name] if array.ndim == 1 else [f"{name}{k + 1}" for k in range(len(matrix))]
        columns += [(label, unit, values.astype(float)) for label, values in zip(names, matrix, strict=True)]
    if not columns:
        raise InputError("it holds no numeric vector or matrix. Save a table's columns with table2struct or as .csv")
    return columns


def _arrays(value: Any, keys: tuple[str, ...], unit: str) -> Iterator[tuple[tuple[str, ...], str, np.ndarray]]:
    """Loggers nest structs, and give a channel as one with fields such as Name, Unit and Data."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "fiub" and value.ndim in (1, 2):
        yield keys, unit, value
    elif isinstance(value, list):
        for k, item in enumerate(value, start=1):
            yield from _arrays(item, (*keys[:-1], f"{keys[-1]}{k}"), "")
    elif isinstance(value, dict):
        texts = {key.lower(): item for key, item in value.items() if isinstance(item, str)}
        for key, item in value.items():
            if keys and re.fullmatch("data|values?", key, re.IGNORECASE):
                name = texts.get("name") or texts.get("label") or keys[-1]
                yield from _arrays(item, (*keys[:-1], name), texts.get("unit") or texts.get("units") or "")
            else:
                yield from _arrays(item, (*keys, key), "")


def memory_columns(table: Any, arrays: Arrays) -> list[tuple[str, str, np.ndarray]]:
    """The name, unit and values of each column. An index counts as one if it has a name or holds times."""
    if isinstance(table, pd.DataFrame | pd.Series):
        is_timed = table.index.dtype.kind in "mM"
        table = pd.DataFrame(table).rename_axis(table.index.name or "time") if is_timed else pd.DataFrame(table)
        if any(table.index.names) and not set(table.index.names) & set(table.columns):
            table = table.reset_index()
    columns = []
    for key, values in table.items():
        name = key if isinstance(key, str) else " ".join(map(str, key)) if isinstance(key, tuple) else ""
        try:
            array = values if isinstance(values, pd.Series) else np.asarray(values)
            if name in arrays and array.dtype == object:
                array = np.array(list(array))
        except (ValueError, TypeError, RuntimeError) as error:
            raise InputError(f"its column {key!r} is not an array ({error})") from error
        if array.ndim == 0 or array.dtype.kind == "c":
            raise InputError(f"its column {key!r} must have a real value for each row")
        size = math.prod(array.shape[1:])
        if len(arrays.get(name, ())) == size:
            names = arrays[name]
        else:
            places = (",".join(str(k + 1) for k in index) for index in np.ndindex(array.shape[1:]))
            names = [name] if size == 1 else [f"{name}[{place}]" for place in places]
        parts = [array] if array.ndim == 1 else np.reshape(array, (len(array), size)).T
        columns += [(own, *_unit_and_cells(pd.Series(part))) for own, part in zip(names, parts, strict=True)]
    if len(lengths := {len(values) for *_, values in columns}) > 1:
        raise InputError(f"its columns have from {min(lengths)} to {max(lengths)} rows. Give them one length")
    if not any(lengths):
        raise InputError("it is empty")
    return columns


def _unit_and_cells(column: pd.Series) -> tuple[str, np.ndarray]:
    if column.dtype.kind in "mM":
        return "s", (column - column.min() if column.dtype.kind == "M" else column).dt.total_seconds().to_numpy()
    if column.dtype.kind in "fiub":
        return "", column.to_numpy(float, na_value=np.nan)
    return "", column.astype(str).mask(column.isna()).to_numpy(object)

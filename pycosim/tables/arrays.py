"""A column that holds a whole array in each cell, as in `0,1 2 3`, which is how FMI tools write arrays."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence

from pycosim.errors import InputError
from pycosim.tables.headings import Heading
from pycosim.tables.layout import SAMPLE_LINES, SEPARATORS, split

#: The names of each array's elements, in the order of a cell's values.
Arrays = Mapping[str, Sequence[str]]


def arrays_among(names: Iterable[str]) -> Arrays:
    arrays: dict[str, list[str]] = {}
    for name in names:
        if name.endswith("]"):
            arrays.setdefault(name.rpartition("[")[0], []).append(name)
    return arrays


def spread(text: str, arrays: Arrays) -> str:
    """The same table with a column for each element."""
    lines = text.split("\n", SAMPLE_LINES)
    for first, line in enumerate(lines[:SAMPLE_LINES]):
        for separator in filter(lambda mark: mark != " " and mark in line, SEPARATORS):
            header = split(line, separator)
            if any(names := [_array_named(cell, arrays) for cell in header]):
                rows = csv.reader(io.StringIO("\n".join(lines[first:])), delimiter=separator, skipinitialspace=True)
                output = io.StringIO()
                csv.writer(output, delimiter=separator, lineterminator="\n").writerows(
                    _spread_row(row, header, names, arrays, first + 1 + k) for k, row in enumerate(rows)
                )
                return "\n".join([*lines[:first], output.getvalue()])
    return text


def _array_named(heading: str, arrays: Arrays) -> str:
    name = Heading.parse(heading, "").name
    alike = (array for array in arrays if array.lower() in (heading.lower(), name.lower()))
    return next((text for text in (heading, name) if text in arrays), None) or next(alike, "")


def _spread_row(row: list[str], header: list[str], names: list[str], arrays: Arrays, line: int) -> list[str]:
    cells = []
    for cell, heading, name in zip(map(str.strip, row), header, names, strict=False):
        if not name:
            cells.append(cell)
        elif cell == heading:
            cells += [element + cell[len(name) :] for element in arrays[name]]
        elif len(values := cell.split()) == len(arrays[name]):
            cells += values
        elif not cell.lstrip("+-.")[:1].isdigit():  # A unit, or a note.
            cells += [cell] * len(arrays[name])
        else:
            raise InputError(f"{name} in line {line} has {len(values)} values, and needs {len(arrays[name])}")
    return cells + row[len(names) :]

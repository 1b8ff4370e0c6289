"""The one way in which a user's table is read: columns are found by their role, and converted to SI."""

import logging
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from pycosim.errors import InputError, check_known
from pycosim.files import PathLike, existing_file
from pycosim.tables.cells import decimal_mark, to_numbers, words_of
from pycosim.tables.sheet import Sheet, load
from pycosim.tables.units import conversion, is_scaled, looks_like_unit

_COMMENTS = ("#", "%", "//")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Role:
    """What a column is for. `words` are those by which people name it, the surest first.

    A `unit` of "" is not known, so the column must be plain SI. None means that the scale does not matter.
    """

    name: str
    unit: str | None
    words: tuple[str, ...] = ()
    required: bool = True
    text: bool = False  # Its cells go to `Table.texts` as they are. Such a table needs a header.
    blanks: bool = False  # A cell may be empty, and is then NaN or "".
    labels: Mapping[str, int] = field(default_factory=dict)  # Words that stand for numbers, in lower case.


TIME = Role("time", "s", ("time", "timestamp", "t", "zeit", "seconds", "datetime"))
VALVE = Role("valve", None, ("valve",), required=False, labels={"open": 1, "shut": 0, "closed": 0})


@dataclass(frozen=True)
class Table:
    path: Path
    values: Mapping[str, np.ndarray]
    headings: Mapping[str, str]
    lines: np.ndarray
    unitless: frozenset[str]  # The roles whose unit the file does not state. They were taken as SI.
    unused: tuple[str, ...]
    texts: Mapping[str, list[str]]

    def __getitem__(self, role: str) -> np.ndarray:
        return self.values[role]

    def check_rising(self, role: str, strictly: bool = True) -> None:
        steps = np.diff(self[role])
        if (faulty := np.flatnonzero(steps <= 0 if strictly else steps < 0)).size:
            before, after = self[role][faulty[0] : faulty[0] + 2]
            raise InputError(
                f"{self.path}, line {self.lines[faulty[0] + 1]}: {role} goes from {before:.10g} to {after:.10g}, but "
                "must rise. Sort the rows, save more decimals, or split the file there."
            )

    def announce_units(self, roles: Sequence[Role]) -> None:
        """Say which units were assumed, once the caller has found the values plausible."""
        if assumed := [f"{role.name} in {role.unit}" for role in roles if role.name in self.unitless]:
            log.warning("%s states no unit, so it is read with %s.", self.path.name, " and ".join(assumed))


@dataclass(frozen=True)
class _Heading:
    text: str
    name: str
    unit: str

    @classmethod
    def parse(cls, text: str, unit: str) -> "_Heading":
        text = unicodedata.normalize("NFKC", text)
        if unit:
            return cls(text, text, "" if unit == "-" else unit)
        if bracketed := re.fullmatch(r"(.+?)[\s_]*[\[(]\s*(?:in )?([^\d\s].*?)\s*[\])]", text):
            return cls(text, bracketed[1], bracketed[2].strip("-"))
        for gap in re.finditer(r"\s+in\s+|_in_|\s*[/,]\s*|[\s_]+|(?<=[a-z])(?=[A-Z])", text):
            if gap.start() and looks_like_unit(text[gap.end() :]):
                return cls(text, text[: gap.start()], text[gap.end() :])
        return cls(text, text, "")

    @property
    def words(self) -> list[str]:
        return words_of(self.name)


def read(
    path: PathLike, roles: Sequence[Role], columns: Mapping[str, str] = {}, units: Mapping[str, str] = {}
) -> Table:
    """Read CSV, TSV, a whitespace table, xlsx or a MATLAB file.

    `columns` settles a role's column, by name or by number from 1. `units` settles its unit.
    """
    file = existing_file(path)
    for name in (*columns, *units):
        check_known("column role", name, [role.name for role in roles])
    try:
        names = (*columns.values(), *(name for role in roles for name in (role.name, *role.words)))
        words = dict.fromkeys(word for name in names for word in words_of(str(name)))
        sheet = load(file, words if any(role.text for role in roles) else ())
        width = sheet.body.shape[1]
        headings = list(map(_Heading.parse, sheet.names or [""] * width, sheet.units or [""] * width))
        places = _assign(sheet, headings, roles, columns)
        values, texts, lines = _columns(sheet, [(role, places[role.name]) for role in roles if role.name in places])
        unitless = set()
        for role in (role for role in roles if role.name in values):
            heading = headings[places[role.name]]
            unit = units.get(role.name, "" if heading.text == role.name and not sheet.units else heading.unit)
            if role.unit == "" and is_scaled(unit):
                raise InputError(
                    f"{role.name} is in '{unit}', but the model declares no unit to convert it to. Declare one in the "
                    "model, or give the column in the model's own unit with none in its name"
                )
            if not unit or not role.unit:
                unitless.add(role.name)
            elif found := conversion(unit, role.unit):
                values[role.name] = values[role.name] * found[0] + found[1]
            else:
                raise InputError(
                    f"{role.name} is in '{unit}', which does not convert to {role.unit}. State its unit with "
                    f"--unit {role.name}=UNIT, or choose another column with --column {role.name}=NAME"
                )
    except InputError as error:
        raise InputError(f"Cannot read {file}: {str(error).rstrip('.')}.") from error
    unused = tuple(heading.name for k, heading in enumerate(headings) if heading.name and k not in places.values())
    chosen = {role: headings[k].text for role, k in places.items()}
    return Table(file, values, chosen, lines, frozenset(unitless), unused, texts)


def _assign(
    sheet: Sheet, headings: list[_Heading], roles: Sequence[Role], columns: Mapping[str, str]
) -> dict[str, int]:
    places = {role: _chosen(headings, str(choice)) for role, choice in columns.items()}
    free = [k for k in range(len(headings)) if sheet.body[k].notna().any() and k not in places.values()]
    # Exact names are settled first, so that a looser match cannot take their column.
    for loosely in (False, True):
        for role in (role for role in roles if role.name not in places):
            found = _matches(headings, free, role, loosely)
            if len(found) > 1:
                listed = " or ".join(f"'{headings[k].text}'" for k in found)
                raise InputError(f"{role.name} could be {listed}. Choose with --column {role.name}=NAME")
            if found:
                places[role.name] = found[0]
                free.remove(found[0])
    missing = [role.name for role in roles if role.required and role.name not in places]
    if len(missing) == len(free) and all(role.required for role in roles):
        return places | dict(zip(missing, free, strict=True))
    if missing:
        listed = ", ".join(sheet.names) or f"1 to {len(headings)}, with no names"
        raise InputError(f"no column is {missing[0]}. Choose one with --column {missing[0]}=NAME, from: {listed}")
    return places


def _chosen(headings: list[_Heading], choice: str) -> int:
    known = {str(k + 1): k for k in range(len(headings))}
    for label in ("name", "text"):
        labels = [getattr(heading, label).lower() for heading in headings]
        known |= {text: k for k, text in enumerate(labels) if text and labels.count(text) == 1}
    check_known("column", choice.lower(), known)
    return known[choice.lower()]


def _matches(headings: list[_Heading], free: list[int], role: Role, loosely: bool) -> list[int]:
    if loosely:
        tiers = [[k for k in free if word in headings[k].words] for word in role.words]
    else:
        tiers = [[k for k in free if role.name in (headings[k].text, headings[k].name)]]
        tiers.append([k for k in free if re.sub(r"[\s_]", "", headings[k].name).lower() == role.name.lower()])
    # A later word tells apart the columns that share an earlier one, as in acc_x and acc_z.
    found: list[int] = []
    for tier in tiers:
        found = [k for k in found if k in tier] or found or tier
    si = role.unit or ""
    fitting = [k for k in found if conversion(headings[k].unit or si, si)] if len(found) > 1 else []
    return fitting or found


def _columns(
    sheet: Sheet, places: Sequence[tuple[Role, int]]
) -> tuple[dict[str, np.ndarray], dict[str, list[str]], np.ndarray]:
    """The numbers, texts and lines of the chosen columns, less empty rows, comments, repeated headers and a footer."""
    body = sheet.body
    cells = {k: body[k].astype(str).fillna("").str.strip() for _, k in places if body[k].dtype.kind not in "fiub"}
    numeric = [cells[k] for role, k in places if k in cells and not role.text]
    decimal = decimal_mark(pd.concat(numeric), sheet.separator) if numeric else "."
    values, good = {}, np.empty((len(places), len(body)), bool)
    for (role, k), is_good in zip(places, good, strict=True):
        if role.text:
            is_good[:] = body[k].notna() & ~body[0].astype(str).str.startswith(_COMMENTS, na=False)
        else:
            values[role.name] = to_numbers(cells[k], decimal, role.labels) if k in cells else body[k].to_numpy(float)
            is_good[:] = np.isfinite(values[role.name])
        if role.blanks:
            is_good |= cells[k].eq("").to_numpy() if k in cells else body[k].isna().to_numpy()
    is_filled = body.notna().any(axis=1).to_numpy()
    complete = good.all(axis=0) & is_filled
    last = np.flatnonzero(complete).max(initial=-1)
    has_text = len(values) < len(places)
    for row in np.flatnonzero(~complete & is_filled):
        found = ["" if pd.isna(cell) else str(cell).strip() for cell in body.iloc[row]]
        lead = next(filter(None, found), "")
        is_units = bool(sheet.units) and lead.strip("[]() ") == next(filter(None, sheet.units))
        is_names = bool(sheet.names) and lead == next(filter(None, sheet.names))
        repeated = sheet.units if is_units else sheet.names if is_names else None
        if repeated and any(found[k].strip("[]() ") != repeated[k].strip("[]() ") for _, k in places):
            raise InputError(f"the header changes on line {body.index[row]}. Split the file there")
        is_comment = lead.startswith(_COMMENTS) and (has_text or not good[:, row].any())
        is_footer = row > last >= 0 and not has_text and not re.search(r"\d", lead.split(":")[0])
        if lead and not is_footer and lead not in sheet.preamble and not is_comment:
            role, k = places[int(np.argmin(good[:, row]))]
            allowed = " or ".join(("a number", *role.labels))
            fault = f"'{found[k]}', which is not {allowed}" if found[k] else "empty"
            raise InputError(
                f"{role.name} in line {body.index[row]}, column {k + 1}, is {fault}. Mend or delete that row"
            )
    if last < 0:
        raise InputError(f"no row has a value for each of {', '.join(role.name for role, _ in places)}")
    texts = {
        role.name: body[k][complete].fillna("").astype(str).str.strip().tolist() for role, k in places if role.text
    }
    return {name: column[complete] for name, column in values.items()}, texts, body.index.to_numpy()[complete]

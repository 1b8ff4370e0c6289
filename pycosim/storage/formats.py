"""Reading our own stored files, and users' settings files."""

import json
import os
import tomllib
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, Protocol

from pycosim.errors import InputError, check_known
from pycosim.errors.annotations import mismatch

PathLike = str | os.PathLike[str]


class NamedColumns(Protocol):
    """A DataFrame, or a dict of arrays."""

    def items(self) -> Iterable[tuple[Any, Any]]: ...


TableLike = PathLike | NamedColumns


def existing_file(path: PathLike) -> Path:
    if not Path(path).is_file():
        remedy = "That is a folder." if Path(path).is_dir() else "Check the path."
        raise InputError(f"There is no file '{path}'. {remedy}")
    return Path(path)


def read_text(path: Path) -> str:
    """A user's text file, in UTF-8 or as Windows programs save it: PowerShell's `>` writes UTF-16."""
    from bs4 import UnicodeDammit

    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup or ""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_versioned(path: Path, version: int, types: Mapping[str, Any], added: Mapping[str, Any] = {}) -> dict[str, Any]:
    """Read one of our JSON files, which states its format. `types` gives the type of each entry, as an annotation.

    Older formats lack the `added` entries, which then take the values given there.
    """
    content = existing_file(path).read_bytes()
    remedy = "Restore it, or make it again."
    try:
        stored = json.loads(content)
        _check_format(path, stored["format"], version)
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError, KeyError, TypeError) as error:
        raise InputError(f"'{path}' is damaged. {remedy}") from error
    for key, kind in types.items():
        if fault := mismatch(key, stored[key], kind) if key in stored else key not in added and f"it lacks {key}.":
            raise InputError(f"'{path}' is damaged: {fault} {remedy}")
    return {key: stored[key] if key in stored else added[key] for key in (*types, *added)}


def to_json(value: Any) -> str:
    """Strict JSON: NaN and infinity, which it lacks, become null. An object stands for its attributes."""
    return json.dumps(json.loads(json.dumps(value, default=vars), parse_constant=lambda _: None), indent=2)


def parse_toml(path: Path, version: int, sections: Collection[str]) -> dict[str, Any]:
    """Read a user's TOML file. With no `format`, it is of the first."""
    try:
        content = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"'{path}' is not TOML: {error}. Mend it there: text and quantities with a unit go in straight quotes, "
            "decimals have a point, and paths have forward slashes."
        ) from error

    def refuse(date: object) -> None:
        raise InputError(f"'{path}' holds the date or time {date}. Write a duration as text, such as \"30min\".")

    json.dumps(content, default=refuse)
    if not content:
        raise InputError(f"'{path}' holds no settings. Check that it was saved.")
    _check_format(path, content.pop("format", 1), version)
    for section in content:
        check_known(f"entry of {path.name}", section, sections)
    return content


def _check_format(path: Path, found: object, version: int) -> None:
    if found not in range(1, version + 1):
        remedy = "Upgrade pycosim." if isinstance(found, int) else "Write it as a whole number, with no quotes."
        raise InputError(f"'{path}' has format {found!r}, and this pycosim reads format {version}. {remedy}")

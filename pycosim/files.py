"""Where pycosim writes, and how: whole or not at all."""

import json
import os
import shutil
import tomllib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import platformdirs

from pycosim.errors import InputError, check_known

PathLike = str | os.PathLike[str]


def cache_folder(name: str) -> Path:
    """A folder in the user's cache. Everything in it can be made again."""
    folder = Path(os.environ.get("PYCOSIM_CACHE") or platformdirs.user_cache_dir("pycosim")).absolute() / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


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


def read_versioned(path: Path, version: int, keys: Iterable[str], added: Mapping[str, Any] = {}) -> dict[str, Any]:
    """Read one of our JSON files, which has these keys and states its format. Older formats lack the `added` keys."""
    content = existing_file(path).read_bytes()
    try:
        stored = json.loads(content)
        _check_format(path, stored["format"], version)
        return {key: stored[key] for key in keys} | {key: stored.get(key, value) for key, value in added.items()}
    except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError) as error:
        raise InputError(f"'{path}' is damaged. Restore it, or make it again.") from error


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


@contextmanager
def staged(target: PathLike) -> Iterator[Path]:
    """Give a path at which to make a file or a folder, and move it to the target once it is complete."""
    target = Path(target).resolve()
    if target.exists() and not (target.is_file() or target.is_dir()):
        raise InputError(f"'{target}' is a device or a pipe. Give the path of a file.")
    # Not mkdtemp: on Windows its files would stay closed to other users, wherever they move.
    scratch = target.parent / f".pycosim-{os.urandom(6).hex()}"
    draft, old = scratch / "new" / target.name, scratch / "old"
    try:
        draft.parent.mkdir(parents=True)
        yield draft
        if draft.is_dir() and target.is_dir():
            target.rename(old)
        draft.replace(target)
    except OSError as error:
        if error.filename is None or Path(os.fsdecode(error.filename)).is_relative_to(scratch):
            error.filename = str(target)
        raise
    finally:
        if os.path.lexists(old) and not target.exists():
            old.rename(target)
        shutil.rmtree(scratch, ignore_errors=True)


def check_vacant(folder: PathLike, marker: str, owned: Collection[str], overwrite: bool) -> None:
    """Refuse to replace a folder, unless it is empty, or the user has asked and it holds only a run of ours.

    A run has the marker file, and besides only files whose names match the owned patterns.
    """
    folder = Path(folder)
    if folder.resolve() == Path.cwd():
        raise InputError("--out is the current folder. Name a new one, such as runs/first.")
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not (folder / marker).is_file():
        raise InputError(f"'{folder}' exists and holds other things. Choose a new folder for --out.")
    for entry in folder.iterdir():
        if entry.is_dir() or not any(entry.match(pattern) for pattern in (marker, *owned, ".DS_Store")):
            raise InputError(f"'{folder}' holds {entry.name}, which is not part of the run. Choose a new folder.")
    if not overwrite:
        raise InputError(f"'{folder}' holds a finished run. Choose a new folder, or pass --overwrite to replace it.")


def check_table_target(path: PathLike, inputs: Iterable[object] = ()) -> None:
    """Refuse to write a table over a folder, a model or one of the command's own inputs."""
    target = Path(path).resolve()
    if any(isinstance(source, str | os.PathLike) and Path(source).resolve() == target for source in inputs):
        raise InputError(f"'{path}' is an input of this command. Choose another file for --out.")
    if target.is_dir() or target.suffix.lower() not in (".csv", ".txt"):
        raise InputError(f"--out is '{path}', but must be a file whose name ends in .csv.")

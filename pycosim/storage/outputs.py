"""How pycosim writes: whole or not at all."""

import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pycosim.errors import InputError
from pycosim.storage.formats import PathLike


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

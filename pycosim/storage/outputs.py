"""Every path that a command writes for the user is claimed here.

A claim locks the path. Files are made in a hidden draft on the same disk, and moved into place when all are complete.
They replace only files that pycosim wrote, and never an input of the command.
"""

import errno
import hashlib
import itertools
import json
import logging
import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, overload

from pycosim.errors import InputError
from pycosim.storage.cache import cache_folder, checksum
from pycosim.storage.formats import PathLike, read_versioned
from pycosim.storage.unrecorded import unrecorded_files

RECORD = ".pycosim.json"
_FORMAT = 1
_SCRATCH = ".pycosim-"
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# A folder that holds only what the system put there is empty.
_SYSTEM_FILES = ("lost+found", ".DS_Store", "Thumbs.db", "desktop.ini", ".Trashes", "System Volume Information")
# What people edit. A change to any other file is damage.
_EDITABLE = (".csv", ".html", ".c", ".h", ".mo")

#: The files' names, each with its checksum if it is editable.
_Files = dict[str, int | None]

log = logging.getLogger(__name__)


class OutputFolder:
    """A folder that this process has locked, and the files in it that its command wrote."""

    def __init__(self, path: Path, command: str, scratch: Path) -> None:
        self.path, self._command, self._scratch = path, command, scratch
        self.files = self._recorded()

    def holds(self, name: str) -> bool:
        """Whether the command wrote this file, and it is still there."""
        return name in self.files and (self.path / name).is_file()

    def check_replaceable(self, overwrite: bool) -> None:
        if self.files and not overwrite:
            raise InputError(
                f"'{self.path}' holds a finished run. Choose a new folder, or pass --overwrite to replace it."
            )

    def check_free(self, names: Iterable[str]) -> None:
        """Refuse, before any long work, to write files whose names others have taken."""
        if taken := self._taken(names):
            raise InputError(f"'{self.path}' holds {taken}, which is not part of the run. Choose a new folder.")

    def adding(self) -> AbstractContextManager[Path]:
        """An empty folder, whose files join the command's earlier ones at the end of the block."""
        return self._drafted(keep=True)

    def replacing(self) -> AbstractContextManager[Path]:
        """An empty folder, whose files take the place of all the command's earlier ones at the end of the block."""
        return self._drafted(keep=False)

    @contextmanager
    def _drafted(self, keep: bool) -> Iterator[Path]:
        draft = self._scratch / os.urandom(4).hex() / self.path.resolve().name
        draft.mkdir(parents=True)
        try:
            yield draft
            made = {
                file.relative_to(draft).as_posix(): checksum(file) if file.suffix in _EDITABLE else None
                for file in draft.rglob("*")
                if file.is_file()
            }
            if taken := self._taken(made):
                self._record(made, draft)
                raise _set_aside(draft, self.path / taken, self.path / self._command)
            outdated = [name for name in self.files if (name in made or not keep) and self.holds(name)]
            self._move_in(draft, made, [name for name in outdated if not self._spare(name, name in made)], keep)
            kept = {name: value for name, value in self.files.items() if name not in outdated}
            self.files = kept | made
            self._record(self.files, self.path)
        finally:
            shutil.rmtree(draft.parent, ignore_errors=True)

    def _spare(self, name: str, is_in_the_way: bool) -> bool:
        """Leave a file to the user if it has been edited, or saved over, since it was written."""
        file = self.path / name
        if self.files[name] is None or self.files[name] == checksum(file):
            return False
        if is_in_the_way:
            log.warning("'%s' had been edited, so it is kept as '%s'.", file, file.rename(_free(file)).name)
        return True

    def _move_in(self, draft: Path, names: Collection[str], outdated: list[str], keep: bool) -> None:
        """With `keep`, each file is replaced in one step, so a checkpoint is never missing.

        Otherwise a failure puts everything back. Readers start from a JSON file, so those leave first and arrive last.
        """

        def is_json(name: str) -> bool:
            return name.endswith(".json")

        retired = draft.with_name(f"{draft.name}.old")
        leavers = [] if keep else [name for name in outdated if name in names or is_json(name)]
        moves = [(self.path / name, retired / name) for name in sorted(leavers, key=is_json, reverse=True)]
        moves += [(draft / name, self.path / name) for name in sorted(names, key=is_json)]
        self._record(self.files | dict.fromkeys(names), self.path)
        try:
            for source, target in moves:
                target.parent.mkdir(parents=True, exist_ok=True)
                source.replace(target)
        except BaseException:
            if not keep:
                for source, target in reversed(moves):
                    if target.is_file() and not source.exists():
                        target.replace(source)
                self._record(self.files, self.path)
            raise
        for name in set(outdated).difference(names):
            (self.path / name).unlink(missing_ok=True)
            _remove_empty(self.path / parent for parent in Path(name).parents[:-1])

    def _taken(self, names: Iterable[str]) -> str | None:
        return next((n for n in sorted(names) if os.path.lexists(self.path / n) and not self.holds(n)), None)

    def _record(self, files: _Files, folder: Path) -> None:
        if not files:
            (folder / RECORD).unlink(missing_ok=True)
            return
        record = {"format": _FORMAT, "command": self._command, "files": files}
        (self._scratch / RECORD).write_text(json.dumps(record, indent=2, sort_keys=True))
        (self._scratch / RECORD).replace(folder / RECORD)

    def _recorded(self) -> _Files:
        place = self.path.resolve()
        if not (place / RECORD).exists():
            return dict.fromkeys(unrecorded_files(place, self._command))
        record = read_versioned(self.path / RECORD, _FORMAT, {"command": str, "files": _Files})
        # A record may come from anywhere, and must not reach outside its folder.
        files = {
            name: value
            for name, value in record["files"].items()
            if (place / name).is_file() and (place / name).resolve().is_relative_to(place)
        }
        if files and (other := record["command"]) != self._command:
            raise InputError(f"'{self.path}' holds other things, from pycosim {other}. Choose a new folder.")
        return files


@contextmanager
def claim_folder(out: PathLike, command: str, inputs: Iterable[object] = ()) -> Iterator[OutputFolder]:
    """Lock a folder that is new, empty or this command's own. Those of `inputs` that are not paths are ignored."""
    path = Path(out)
    other_things = InputError(f"'{path}' exists and holds other things. Choose a new folder for --out.")
    if path.exists() and not path.is_dir():
        raise other_things
    with _locked(path.resolve() / f"{_SCRATCH}folder", path.resolve(), path) as scratch:
        folder = OutputFolder(path, command, scratch)
        others = (entry.name for entry in path.iterdir() if entry.name not in (RECORD, *_SYSTEM_FILES))
        if not folder.files and not all(name.startswith(_SCRATCH) for name in others):
            raise other_things
        _check_no_input({path / part for name in folder.files for part in (Path(name), *Path(name).parents)}, inputs)
        yield folder


@overload
def output_folder(
    out: PathLike, command: str, overwrite: bool, inputs: Iterable[object] = ()
) -> AbstractContextManager[Path]: ...
@overload
def output_folder(
    out: PathLike | None, command: str, overwrite: bool, inputs: Iterable[object] = ()
) -> AbstractContextManager[Path | None]: ...
def output_folder(out: PathLike | None, command: str, overwrite: bool, inputs: Iterable[object] = ()) -> Any:
    """Claim a folder for a whole command, and give an empty draft of it. With no `out`, give None."""
    return nullcontext() if out is None else _whole_folder(out, command, overwrite, inputs)


@contextmanager
def _whole_folder(out: PathLike, command: str, overwrite: bool, inputs: Iterable[object]) -> Iterator[Path]:
    with claim_folder(out, command, inputs) as folder:
        folder.check_replaceable(overwrite)
        with folder.replacing() as draft:
            yield draft


@contextmanager
def output_file(out: PathLike, overwrite: bool, inputs: Iterable[object] = (), renew: bool = True) -> Iterator[Path]:
    """Claim a file, and give the path at which to make it.

    With `renew`, a file that pycosim wrote and nobody has touched since is replaced without `overwrite`. The record
    of that is in the cache, so that nothing lies beside the file.
    """
    target = Path(out).resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"'{out}' is a folder, a device or a pipe. Give the path of a file.")
    _check_no_input([Path(out)], inputs)
    # An FMU may crash the process, so the lock is not beside the file. Between users, the stamp prevents a loss.
    name = _SCRATCH + _key(f"{Path.home()} {target}")
    with _locked(target.parent / name, Path(tempfile.gettempdir()), Path(out)) as scratch:
        before = _stamp(target)
        if before and not overwrite and not (renew and _is_ours(target)):
            raise InputError(f"'{out}' exists. Choose another name, or pass --overwrite to replace it.")
        draft = scratch / target.name
        yield draft
        if _stamp(target) not in (before, None):
            raise _set_aside(draft, Path(out), target)
        draft.replace(target)
        with suppress(OSError):  # With no cache to write to, the next run asks for --overwrite.
            _note(target).write_bytes(_stamp(target) or b"")


@contextmanager
def output_table(out: PathLike | None, overwrite: bool, inputs: Iterable[object] = ()) -> Iterator[Path | None]:
    """`output_file` for a CSV that `write_csv` is to write. With no `out`, give None."""
    if out is None:
        yield None
        return
    _check_no_input([Path(out)], inputs)
    if Path(out).is_dir() or Path(out).resolve().suffix.lower() not in (".csv", ".txt"):
        raise InputError(f"--out is '{out}', but must be a file whose name ends in .csv.")
    with output_file(out, overwrite) as draft:
        draft.parent.rmdir()  # `staged` makes it again, so that a crash before then leaves nothing.
        yield draft


@contextmanager
def _locked(scratch: Path, locks: Path, shown: Path) -> Iterator[Path]:
    """Make an empty folder, under a lock in `locks`. It is gone afterwards, with any folders made only to hold it."""
    from filelock import FileLock, Timeout

    folder, file = scratch.parent, locks / f"{scratch.name}.lock"
    made = list(itertools.takewhile(lambda place: not place.exists(), [folder, *folder.parents]))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(file, timeout=0):
            try:
                shutil.rmtree(scratch, ignore_errors=True)  # What a killed process was writing.
                scratch.mkdir()
                yield scratch
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
                with suppress(OSError):  # On Windows, the lock removes its own file.
                    file.unlink()
    except OSError as error:
        if isinstance(error, Timeout):
            raise InputError(
                f"Another command is writing to '{shown}'. Wait for it, or choose another --out."
            ) from None
        if (error.errno in _DISK_FULL and error.filename is None) or str(error.filename).startswith(str(scratch)):
            error.filename = str(shown)
        raise
    finally:
        _remove_empty(made)


def _remove_empty(folders: Iterable[Path]) -> None:
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()


def _free(like: Path) -> Path:
    return next(path for k in itertools.count(2) if not os.path.lexists(path := like.with_stem(f"{like.stem}-{k}")))


def _set_aside(draft: Path, taken: Path, like: Path) -> InputError:
    """Keep a result whose place someone took while it was being made."""
    free = draft.rename(_free(like))
    return InputError(f"'{taken}' is not this command's to replace, so it is untouched. The result is in '{free}'.")


def _check_no_input(targets: Iterable[Path], inputs: Iterable[object]) -> None:
    texts = [os.fspath(source) for source in inputs if isinstance(source, str | os.PathLike)]
    # A file may carry options, as in track.crg:offset=1.
    sources = [path for text in texts for path in (text, text.rpartition(":")[0]) if os.path.exists(path)]  # noqa: PTH110
    for target in targets:
        if target.exists() and any(map(target.samefile, sources)):
            raise InputError(f"'{target}' is an input of this command. Choose another place for --out.")


def _is_ours(file: Path) -> bool:
    with suppress(OSError):
        return _note(file).read_bytes() == _stamp(file)
    return False


def _note(file: Path) -> Path:
    return cache_folder("written") / _key(file)


def _key(path: PathLike) -> str:
    return hashlib.sha256(os.fsencode(os.path.normcase(path))).hexdigest()[:24]


def _stamp(file: Path) -> bytes | None:
    """It changes whenever the file is edited or replaced."""
    if not file.exists():
        return None
    status = file.stat()
    return f"{_FORMAT} {status.st_ino} {status.st_size} {status.st_mtime_ns}".encode()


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

"""A Modelica class, and the files that define it."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pycosim.compiler import standard_library
from pycosim.compiler.syntax import is_identifier
from pycosim.compiler.table_files import may_read_files, named_files
from pycosim.errors import InputError
from pycosim.storage.cache import cached
from pycosim.storage.formats import PathLike
from pycosim.storage.outputs import staged

_PACKAGE = Path(__file__).resolve().parents[1]
# A checkout has the library beside the package, and a wheel has it inside.
IS_INSTALLED = (_PACKAGE / "modelica").is_dir()
LIBRARY = (_PACKAGE if IS_INSTALLED else _PACKAGE.parent) / "modelica" / "Suspension"
_VARIABLE = "PYCOSIM_LIBRARY"


@dataclass(frozen=True)
class Model:
    """A class, and the user's files to load for it after our library."""

    name: str
    sources: tuple[Path, ...] = ()
    needs_library: bool = True
    needs_solver: bool = True  # False where Euler's method is exact. The FMU's sources then need no SUNDIALS.
    standard_copy: Path | None = None  # The main file of a standard library that is tried before all others.

    @classmethod
    def of(cls, name: str, sources: Iterable[PathLike] = ()) -> "Model":
        """Unless the sources hold a copy of our library, any that PYCOSIM_LIBRARY names is added to them."""
        model = cls.exactly(name, sources)
        if any(map(_is_library, model.sources)) or not (folder := os.environ.get(_VARIABLE)):
            return model
        for entry in (Path(folder, LIBRARY.name, "package.mo").resolve(), Path(folder, "package.mo").resolve()):
            if entry.is_file() and _is_library(entry):
                return cls(name, (entry, *model.sources))
        raise InputError(
            f"{_VARIABLE} is '{folder}', which holds no copy of {LIBRARY.name}. Unset it, or make one with "
            "pycosim library."
        )

    @classmethod
    def exactly(cls, name: str, sources: Iterable[PathLike]) -> "Model":
        """Take each source as a .mo file, a package's folder, or a folder of either."""
        if not all(map(is_identifier, name.split("."))) or name.endswith((".mo", ".fmu")):
            raise InputError(f"'{name}' is not a class name. Give one such as MyCars.Van, and its file with --source.")
        return cls(name, tuple(file for source in sources for file in _entry_files(Path(source).resolve())))

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def files(self) -> list[Path]:
        """What to load after the standard library, in order. The user's own copy of our library takes its place."""
        copies = [file for file in self.sources if _is_library(file)]
        ours = [LIBRARY / "package.mo"] if self.needs_library else []
        return (copies or ours) + [file for file in self._own if file not in copies]

    @property
    def standard_files(self) -> list[Path]:
        """The standard library, if it is given or needed. It is installed if it is needed and cannot be found."""
        given = [file for file in self.sources if standard_library.part_of(file)]
        if copies := [file for file in given if standard_library.part_of(file) == standard_library.NAME]:
            return standard_library.with_companions(copies[0], given)
        texts = [self.name, *self._texts().values()]
        if not standard_library.is_needed_by(texts):
            return given
        found = standard_library.find(standard_library.version_used(texts), self.standard_copy)
        return standard_library.with_companions(found, given)

    @property
    def data_files(self) -> list[tuple[str, Path]]:
        """The files that the user's text names, each with the name that it has there."""
        texts = self._texts()
        if not any(map(may_read_files, texts.values())):
            return []
        return [named for file, text in texts.items() for named in named_files(text, self._own, file)]

    @property
    def _own(self) -> list[Path]:
        return [file for file in self.sources if not standard_library.part_of(file)]

    def _texts(self) -> dict[Path, str]:
        files = (file for entry in self._own for file in (entry, *sorted(_classes(entry))))
        return {file: file.read_text("utf-8", "replace") for file in dict.fromkeys(files)}

    def digest(self, with_standard: bool = True) -> str:
        """Changes whenever anything that the class may be made from does."""
        digest = hashlib.sha256(self.name.encode())
        for entry in self.files:
            digest.update(_listing(entry.parent, _contents(entry)))
        for name, file in self.data_files:
            digest.update(name.encode() + _listing(file.parent, [file]))
        for entry in self.standard_files if with_standard else ():
            digest.update(_remembered_digest(entry))
        return digest.hexdigest()


def copy_library(target: Path) -> None:
    """Copy the library that came with pycosim, without its permissions: an installed one may be read-only."""
    with staged(target) as draft:
        for file in _files(LIBRARY):
            copy = draft / file.relative_to(LIBRARY)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(file.read_bytes())


def _is_library(entry: Path) -> bool:
    return entry.parts[-2:] == (LIBRARY.name, "package.mo")


def _entry_files(source: Path) -> list[Path]:
    if source.is_file() and source.suffix == ".mo":
        return [source]
    if (source / "package.mo").is_file():
        return [source / "package.mo"]
    found = sorted([*source.glob("*.mo"), *source.glob("*/package.mo")]) if source.is_dir() else []
    if not found:
        raise InputError(f"'{source}' holds no Modelica. Give --source a .mo file, or a folder with such files.")
    return found


def _listing(folder: Path, files: Iterable[Path]) -> bytes:
    names = {file: file.relative_to(folder).as_posix().encode() for file in sorted(files)}
    return b"".join(name + hashlib.sha256(file.read_bytes()).digest() for file, name in names.items())


def _remembered_digest(entry: Path) -> bytes:
    """A large library's classes are read only when the size or date of one has changed."""
    tree = (
        os.walk(entry.parent, followlinks=True)
        if entry.name == "package.mo"
        else [(str(entry.parent), [], [entry.name])]
    )
    files = [f"{folder}/{name}" for folder, _, names in tree for name in names if name.endswith(".mo")]
    stamps = [(file, (status := os.stat(file)).st_size, status.st_mtime_ns) for file in sorted(files)]  # noqa: PTH116

    def make(folder: Path) -> None:
        (folder / "digest").write_bytes(hashlib.sha256(_listing(entry.parent, map(Path, files))).digest())

    return (cached("digests", hashlib.sha256(repr(stamps).encode()).hexdigest()[:24], make) / "digest").read_bytes()


def _classes(entry: Path) -> Iterable[Path]:
    return (file for file in _files(entry.parent) if file.suffix == ".mo") if entry.name == "package.mo" else [entry]


def _contents(entry: Path) -> Iterator[Path]:
    """A package's classes or a lone file, with the C code and data that Modelica looks for beside them."""
    folder = entry.parent
    yield from _classes(entry)
    yield from _files(folder / "Resources")
    yield from folder.glob("*.[ch]")


def _files(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Through symbolic links too, as OpenModelica goes, but never round in a circle."""
    if folder.is_dir() and folder.resolve() not in above:
        for entry in folder.iterdir():
            yield from [entry] if entry.is_file() else _files(entry, above | {folder.resolve()})

"""A Modelica class, and the files that define it."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pycosim.compiler.syntax import is_identifier
from pycosim.errors import InputError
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
        """What to load, in order. The user's own copy of our library takes its place."""
        copies = [file for file in self.sources if _is_library(file)]
        ours = [LIBRARY / "package.mo"] if self.needs_library else []
        return (copies or ours) + [file for file in self.sources if file not in copies]

    def digest(self) -> str:
        """Changes whenever anything that the class may be made from does."""
        digest = hashlib.sha256(self.name.encode())
        for entry in self.files:
            for file in sorted(_contents(entry)):
                digest.update(file.relative_to(entry.parent).as_posix().encode())
                digest.update(hashlib.sha256(file.read_bytes()).digest())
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


def _contents(entry: Path) -> Iterator[Path]:
    """A package's classes or a lone file, with the C code and data that Modelica looks for beside them."""
    folder = entry.parent
    yield from (file for file in _files(folder) if file.suffix == ".mo") if entry.name == "package.mo" else [entry]
    yield from _files(folder / "Resources")
    yield from folder.glob("*.[ch]")


def _files(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Through symbolic links too, as OpenModelica goes, but never round in a circle."""
    if folder.is_dir() and folder.resolve() not in above:
        for entry in folder.iterdir():
            yield from [entry] if entry.is_file() else _files(entry, above | {folder.resolve()})

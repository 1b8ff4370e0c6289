"""A Modelica class, and the files that define it."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pycosim.errors import InputError
from pycosim.files import PathLike

_PACKAGE = Path(__file__).resolve().parents[1]
# A checkout has the library beside the package, and a wheel has it inside.
LIBRARY = (_PACKAGE if (_PACKAGE / "modelica").is_dir() else _PACKAGE.parent) / "modelica" / "Suspension"

_CLASS_NAME = re.compile(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)*", re.ASCII)


@dataclass(frozen=True)
class Model:
    """A class, and the user's files to load for it after our library."""

    name: str
    sources: tuple[Path, ...] = ()

    @classmethod
    def of(cls, name: str, sources: Iterable[PathLike] = ()) -> "Model":
        """Take each source as a .mo file, a package's folder, or a folder of either."""
        if not _CLASS_NAME.fullmatch(name) or name.endswith((".mo", ".fmu")):
            raise InputError(f"'{name}' is not a class name. Give one such as MyCars.Van, and its file with --source.")
        return cls(name, tuple(file for source in sources for file in _entry_files(Path(source).resolve())))

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def files(self) -> list[Path]:
        """What to load, in order. The user's own copy of our library takes its place."""
        copies = [file for file in self.sources if file.parts[-2:] == (LIBRARY.name, "package.mo")]
        return (copies or [LIBRARY / "package.mo"]) + [file for file in self.sources if file not in copies]

    def digest(self) -> str:
        """Changes whenever anything that the class may be made from does."""
        digest = hashlib.sha256(self.name.encode())
        for entry in self.files:
            for file in sorted(_contents(entry)):
                digest.update(file.relative_to(entry.parent).as_posix().encode())
                digest.update(hashlib.sha256(file.read_bytes()).digest())
        return digest.hexdigest()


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
    yield from folder.rglob("*.mo") if entry.name == "package.mo" else [entry]
    yield from (file for file in (folder / "Resources").rglob("*") if file.is_file())
    yield from folder.glob("*.[ch]")

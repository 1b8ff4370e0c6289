"""Find the Modelica Standard Library, or install it with OpenModelica's package manager."""

import hashlib
import logging
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from pycosim.compiler.syntax import quoted, without_text
from pycosim.compiler.toolchain import environment, find_omc
from pycosim.errors import InputError
from pycosim.storage.cache import cache_folder, cached

NAME = "Modelica"
_PARTS = ("Complex", "ModelicaServices", NAME)
_HOME = "APPDATA" if sys.platform == "win32" else "HOME"
_LIBRARIES = Path(".openmodelica", "libraries")
_USES = re.compile(r'\buses\s*\((?:[^()]|\([^()]*\))*?\bModelica\s*\(\s*version\s*=\s*"([^"]*)"')
_OTHERS_VERSIONS = re.compile(r"\b(?:uses|conversion)\s*\((?:[^()]|\([^()]*\))*\)")
#: OpenModelica's own form of this function. The library's general form knows no modelica:// address.
RESOURCE_LOADER = """within ModelicaServices.ExternalReferences;
function loadResource
  extends Modelica.Utilities.Internal.PartialModelicaServices.ExternalReferences.PartialLoadResource;
algorithm
  fileReference := OpenModelica.Scripting.uriToFilename(uri);
  annotation(Inline=true);
end loadResource;"""

log = logging.getLogger(__name__)


def part_of(entry: Path) -> str | None:
    """Which of the library's three packages a file opens, if any. Its name may end in a version."""
    name = (entry.parent.name if entry.name == "package.mo" else entry.stem).partition(" ")[0]
    return name if name in _PARTS else None


def is_needed_by(texts: Iterable[str]) -> bool:
    """A model that was saved whole holds its own extract of the library."""
    code = " ".join(without_text(text) for text in texts if NAME in text)
    return bool(re.search(rf"(?<![\w.])\.?{NAME}\s*[.;(]", code)) and not re.search(rf"\bpackage\s+{NAME}\b", code)


def version_used(texts: Iterable[str]) -> str:
    """The one that the first `uses` annotation asks for, or an empty text."""
    return next((found[1] for text in texts if (found := _USES.search(text))), "")


def with_companions(entry: Path, given: Sequence[Path] = ()) -> list[Path]:
    """What to load for a copy of the library: the two small packages that it needs, and then itself."""
    beside = _entries(entry.parents[entry.name == "package.mo"])
    files = [
        next((file for file in given if part_of(file) == name), None)
        or max(
            (file for file in beside if part_of(file) == name),
            key=lambda file: (_version(file) == _version(entry), _version(file)),
            default=None,
        )
        for name in _PARTS[:-1]
    ]
    return [*filter(None, files), entry]


def find(version: str, preferred: Path | None = None) -> Path:
    """The main file of this version, or of one that states that it can stand in. With no version, the newest."""
    if preferred and preferred.is_file() and _best([preferred], version):
        return preferred
    folders = [*_search_path(), *(home.with_suffix("") / _LIBRARIES for home in _installed_homes())]
    present = [entry for folder in folders for entry in _entries(folder) if part_of(entry) == NAME]
    if found := _best(present, version):
        return found
    key = f"standard-{hashlib.sha256(version.encode()).hexdigest()[:12]}"
    home = cached("libraries", key, lambda new: _install(new, version, present), [f"{_LIBRARIES}/*/package.mo"])
    return next(entry for entry in _entries(home / _LIBRARIES) if part_of(entry) == NAME)


def _search_path() -> list[Path]:
    listed = os.pathsep.join(os.environ.get(name, "") for name in ("MODELICAPATH", "OPENMODELICALIBRARY"))
    return [*(Path(folder).absolute() for folder in listed.split(os.pathsep) if folder), users_libraries()]


def users_libraries() -> Path:
    return Path(os.environ.get(_HOME) or Path.home()) / _LIBRARIES


def _installed_homes() -> list[Path]:
    """The cache writes these files last, so an installation that was cut short has none."""
    return sorted(cache_folder("libraries").glob("standard-*.checksums"))


def _entries(folder: Path) -> list[Path]:
    """A folder on the search path may also be the library's own."""
    folder = folder.parent if part_of(folder / "package.mo") else folder
    return sorted(filter(part_of, [*folder.glob("*.mo"), *folder.glob("*/package.mo")]))


def _best(entries: Sequence[Path], version: str) -> Path | None:
    wanted = _numbers(version)
    exact = [entry for entry in entries if _version(entry) == wanted]
    fitting = [entry for entry in entries if not version or wanted in _versions_replaced(entry)]
    return max(exact or fitting, key=_version, default=None)


def _numbers(version: str) -> tuple[int, ...]:
    """So that 4.0 and 4.0.0+maint.om are the same."""
    return (*map(int, re.findall(r"\d+", re.split("[-+ ]", version)[0])), 0, 0, 0)[:3]


def _version(entry: Path) -> tuple[int, ...]:
    found = re.search(r'[(,]\s*version\s*=\s*"([^"]*)"', _OTHERS_VERSIONS.sub("", entry.read_text("utf-8", "replace")))
    return _numbers(found[1] if found else "")


def _versions_replaced(entry: Path) -> list[tuple[int, ...]]:
    return list(map(_numbers, re.findall(r'noneFromVersion\s*=\s*"([^"]*)"', entry.read_text("utf-8", "replace"))))


def _install(home: Path, version: str, present: Sequence[Path]) -> None:
    """The package manager installs under the home folder, so it is given one in the cache."""
    title = f"the Modelica Standard Library {version}".strip()
    log.info("Installing %s into %s", title, home)
    (home / _LIBRARIES).mkdir(parents=True)
    attempts = [f"installPackage({NAME}, {quoted(version)}, exactMatch={exact})" for exact in ("true", "false")]
    script = f"if not {' then if not '.join(attempts[not version :])} then "
    # The user's index may name a mirror. It may also be too old to know this version.
    if (index := users_libraries() / "index.json").is_file():
        shutil.copyfile(index, home / _LIBRARIES / index.name)
        script += f"updatePackageIndex(); {attempts[-1]}; "
    script += "print(getErrorString()); " + "end if; " * (1 + bool(version))
    (home / "install.mos").write_text(script, encoding="utf-8")
    variables = {name: value for name, value in environment().items() if name != "OPENMODELICALIBRARY"}
    command = [str(find_omc()), "--locale=C", "install.mos"]
    done = subprocess.run(command, cwd=home, env=variables | {_HOME: str(home)}, capture_output=True, errors="replace")
    shutil.rmtree(home / _LIBRARIES.with_name("cache"), ignore_errors=True)
    if {part_of(entry) for entry in _entries(home / _LIBRARIES)} != set(_PARTS):
        cause = re.search(r"Error: (.*)", done.stdout)
        others = f" Only another version is here, in '{present[-1].parent}'." if present else ""
        raise InputError(
            f"The model needs {title}, which is not installed, and OpenModelica could not fetch it"
            f"{f' ({cause[1].strip()})' if cause else ''}.{others} Get a copy from "
            "https://github.com/modelica/ModelicaStandardLibrary/releases, and set MODELICAPATH to the folder that "
            "holds Modelica, ModelicaServices and Complex.mo. Or give that folder with --source."
        )

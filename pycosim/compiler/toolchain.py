"""Find OpenModelica, or install it from conda-forge."""

import functools
import logging
import os
import re
import shutil
import subprocess
from pathlib import Path
from platform import machine

from pycosim.errors import SimulationError
from pycosim.storage.cache import cache_folder, cached

# FMUs from earlier versions leak memory at each reset, and crash more.
VERSION = "1.27.1"
_OLDEST = "1.25.0"  # Earlier ones lack functions that our scripts call.

log = logging.getLogger(__name__)


def find_omc() -> Path:
    """The first compiler under OPENMODELICAHOME or on PATH that is new enough, or else our own installation."""
    home = os.environ.get("OPENMODELICAHOME")
    folders = [*([str(Path(home, "bin"))] if home else []), *os.get_exec_path()]
    found = (shutil.which("omc", path=folder) for folder in folders)
    return _choose(tuple(Path(omc).absolute() for omc in found if omc), cache_folder("tools"))


@functools.cache
def _choose(found: tuple[Path, ...], tools: Path) -> Path:
    versions = {}
    for omc in dict.fromkeys(found):
        versions[omc] = _version(omc)
        if versions[omc] >= _numbers(VERSION):
            return omc
    try:
        return _installed(tools) / "bin" / "omc"
    except SimulationError as error:
        if not versions:
            raise
        newest = max(versions, key=versions.__getitem__)
        version = ".".join(map(str, versions[newest]))
        if versions[newest] < _numbers(_OLDEST):
            fault = f"is version {version}, which is too old" if version else "does not run"
            raise SimulationError(f"The OpenModelica at '{newest}' {fault}. {error}") from error
        log.warning("Using OpenModelica %s, whose FMUs leak memory at each reset. %s", version, error)
        return newest


def _version(omc: Path) -> tuple[int, ...]:
    """Empty if it does not run."""
    try:
        return _numbers(subprocess.check_output([omc, "--version"], stderr=subprocess.DEVNULL, text=True, timeout=60))
    except (OSError, subprocess.SubprocessError):
        return ()


def _numbers(text: str) -> tuple[int, ...]:
    found = re.search(r"(\d+)\.(\d+)\.(\d+)", text)
    return tuple(map(int, found.groups())) if found else ()


def environment() -> dict[str, str]:
    """The environment for OpenModelica's programs, in which they find their own C compiler and CMake."""
    folder, variables = find_omc().parent, dict(os.environ)
    # It would lead the chosen compiler to the runtime of one that was passed over.
    if Path(variables.get("OPENMODELICAHOME", ""), "bin").absolute() != folder:
        variables.pop("OPENMODELICAHOME", None)
    # The Windows installer keeps its compilers in an MSYS tree.
    msys = [place for tree in ("*64", "usr") for place in folder.parent.glob(f"tools/msys/{tree}/bin")]
    path = os.pathsep.join([str(folder), *map(str, msys), os.environ.get("PATH", "")])
    return variables | {"PATH": path} | ({"CMAKE_GENERATOR": "MSYS Makefiles"} if msys else {})


def find_program(*names: str) -> str:
    """The first of these that comes with OpenModelica, or is on PATH."""
    for name in names:
        if found := shutil.which(name, path=environment()["PATH"]):
            return found
    raise SimulationError(f"This OpenModelica has no {names[0]}. Install it, and put it on PATH.")


def c_compiler() -> str:
    """The system's, so that exporting C needs no OpenModelica, or else the one that came with OpenModelica."""
    return shutil.which("cc") or shutil.which("gcc") or find_program("gcc", "clang", f"{machine()}-conda-linux-gnu-gcc")


def _installed(tools: Path) -> Path:
    prefix = (tools / f"openmodelica-{VERSION}").resolve()
    if " " in str(prefix):
        raise SimulationError(
            f"OpenModelica would be installed in '{prefix}', and its C compiler fails in a path with a space. Set "
            "PYCOSIM_CACHE to a folder without one, or install OpenModelica from https://openmodelica.org."
        )
    # Version 0.2.0 marked a whole installation with this file.
    return cached("tools", prefix.name, _install, ["bin/omc"], lambda folder: (folder / "complete").exists()).resolve()


def _install(folder: Path) -> None:
    prefix = folder.resolve()
    installer = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if installer is None:
        raise SimulationError(
            f"OpenModelica {VERSION} or later was not found. Install it from https://openmodelica.org and put omc on "
            "PATH or set OPENMODELICAHOME. Or install micromamba (https://mamba.readthedocs.io), and pycosim will "
            "fetch it."
        )
    log.info("Installing OpenModelica %s from conda-forge into %s", VERSION, prefix)
    prefix.rmdir()  # The installers refuse a folder that exists.
    command = [installer, "create", "--yes", "--quiet", "--prefix", str(prefix), "--override-channels"]
    done = subprocess.run([*command, "-c", "conda-forge", f"openmodelica={VERSION}"], capture_output=True, text=True)
    if done.returncode:
        raise SimulationError(
            f"Installing OpenModelica failed:\n{done.stderr.strip()[-2000:]}\n"
            "Check the connection, or install it from https://openmodelica.org and set OPENMODELICAHOME."
        )

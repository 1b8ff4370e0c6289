"""Find OpenModelica, or install it from conda-forge."""

import logging
import os
import shutil
import subprocess
from pathlib import Path
from platform import machine

from pycosim.errors import SimulationError
from pycosim.storage.cache import cache_folder

# FMUs from earlier versions leak memory at each reset, and crash more.
VERSION = "1.27.1"

log = logging.getLogger(__name__)


def find_omc() -> Path:
    """The compiler under OPENMODELICAHOME, else the one on PATH, else our own installation."""
    home = os.environ.get("OPENMODELICAHOME")
    found = (home and shutil.which("omc", path=Path(home) / "bin")) or shutil.which("omc")
    return Path(found).absolute() if found else _installed() / "bin" / "omc"


def environment() -> dict[str, str]:
    """The environment for OpenModelica's programs, in which they find their own C compiler and CMake."""
    return os.environ | {"PATH": os.pathsep.join([str(find_omc().parent), os.environ.get("PATH", "")])}


def find_program(*names: str) -> str:
    """The first of these that comes with OpenModelica, or is on PATH."""
    # The Windows installer keeps its compilers in an MSYS tree.
    folders = [environment()["PATH"], *map(str, find_omc().parents[1].glob("tools/msys/*64/bin"))]
    for name in names:
        if found := shutil.which(name, path=os.pathsep.join(folders)):
            return found
    raise SimulationError(f"This OpenModelica has no {names[0]}. Install it, and put it on PATH.")


def c_compiler() -> str:
    """The system's, so that exporting C needs no OpenModelica, or else the one that came with OpenModelica."""
    return shutil.which("cc") or shutil.which("gcc") or find_program("gcc", "clang", f"{machine()}-conda-linux-gnu-gcc")


def _installed() -> Path:
    prefix = (cache_folder("tools") / f"openmodelica-{VERSION}").resolve()
    if " " in str(prefix):
        raise SimulationError(
            f"OpenModelica would be installed in '{prefix}', and its C compiler fails in a path with a space. Set "
            "PYCOSIM_CACHE to a folder without one, or install OpenModelica from https://openmodelica.org."
        )
    # A conda environment cannot be moved into place, so a marker says that it is whole.
    marker = prefix / "complete"
    if not marker.exists():
        from filelock import FileLock

        with FileLock(f"{prefix}.lock"):
            if not marker.exists():
                _install(prefix)
                marker.touch()
    return prefix


def _install(prefix: Path) -> None:
    installer = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if installer is None:
        raise SimulationError(
            "OpenModelica was not found. Install it from https://openmodelica.org and put omc on PATH or set "
            "OPENMODELICAHOME. Or install micromamba (https://mamba.readthedocs.io), and pycosim will fetch it."
        )
    log.info("Installing OpenModelica %s from conda-forge into %s", VERSION, prefix)
    shutil.rmtree(prefix, ignore_errors=True)
    command = [installer, "create", "--yes", "--quiet", "--prefix", str(prefix), "--override-channels"]
    done = subprocess.run([*command, "-c", "conda-forge", f"openmodelica={VERSION}"], capture_output=True, text=True)
    if done.returncode:
        raise SimulationError(
            f"Installing OpenModelica failed:\n{done.stderr.strip()[-2000:]}\n"
            "Check the connection, or install it from https://openmodelica.org and set OPENMODELICAHOME."
        )

"""Compile a model to an FMU, once for each content."""

import contextlib
import hashlib
import logging
import os
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path

from pycosim.compiler import cmake, omc, windows
from pycosim.compiler.model import Model
from pycosim.compiler.paths import PathRemover
from pycosim.compiler.ring_buffer import mended_sources
from pycosim.compiler.syntax import quoted
from pycosim.compiler.toolchain import environment, find_omc
from pycosim.errors import SimulationError, check_known
from pycosim.storage.cache import cached
from pycosim.storage.formats import PathLike
from pycosim.storage.outputs import staged

_SOLVER = "--fmiFlags=s:cvode"  # The default, Euler, gives wrong results in tools that use the co-simulation side.
_FILTER = "--fmiFilter=internal"  # Without it, a failed nonlinear solve is a segmentation fault.
# An FMI call is mostly small calls into the runtime, and letting the linker inline them saves a third of its time.
# Old C headers also turn the check after each division into two library calls, which the definitions undo.
_BUILT_IN_CHECKS = " ".join(f"-D__{name}{size}={name}{size}" for name in ("isnan", "isinf") for size in ("", "f", "l"))
_C_FLAGS = f"-flto=auto -fno-semantic-interposition -fno-plt {_BUILT_IN_CHECKS}" if sys.platform == "linux" else ""
_EDITION = 2  # Of what is done to an FMU after OpenModelica has made it.
FLAT_MODEL = "extra/pycosim/flat.mo"  # The flattened model, with the bodies of its functions.

log = logging.getLogger(__name__)


def check_platform(platform: str | None) -> None:
    """Refuse, before any long work, a further platform that cannot be built for."""
    if platform is not None:
        check_known("platform", platform, ["win64"])
        if sys.platform != "win32":
            windows.find_mingw()


def cached_fmu(model: Model, platform: str | None = None) -> Path:
    """The FMU of the model as its files are now, built if the cache lacks it. `platform` adds a second binary."""
    check_platform(platform)
    compiler, digest = find_omc().stat(), model.digest()
    recipe = repr((digest, compiler.st_size, compiler.st_mtime_ns, _options(model), _C_FLAGS, _EDITION))
    return with_platform(_cached(recipe, model.short_name, lambda folder: _compile(model, digest, folder)), platform)


def with_platform(fmu: Path, platform: str | None) -> Path:
    """An FMU from OpenModelica if it has a binary for the platform, and otherwise a cached copy that does."""
    if platform is None or platform in platforms(fmu):
        return fmu
    return _cached(file_digest(fmu) + windows.recipe(), fmu.stem, lambda folder: windows.add_win64(fmu, folder))


def publish(model: Model, target: PathLike, platform: str | None = None) -> Path:
    """Copy the model's FMU to a path that the caller has claimed."""
    with staged(target) as draft:
        shutil.copyfile(cached_fmu(model, platform), draft)
    return Path(target)


def _options(model: Model) -> tuple[str, ...]:
    return (_SOLVER, _FILTER) if model.needs_solver else (_FILTER,)


def file_digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def platforms(fmu: Path) -> set[str]:
    """Those with a binary in an archive that is whole."""
    if not zipfile.is_zipfile(fmu):
        return set()
    with zipfile.ZipFile(fmu) as archive:
        paths = [] if archive.testzip() else [name.split("/") for name in archive.namelist()]
    return {path[1] for path in paths if path[0] == "binaries" and len(path) == 3 and path[2]}


def _cached(recipe: str, name: str, make: Callable[[Path], Path]) -> Path:
    """`make` works in a scratch folder, and gives the FMU that is to enter the cache."""

    def fill(folder: Path) -> None:
        with tempfile.TemporaryDirectory(prefix="pycosim-", ignore_cleanup_errors=True) as scratch:
            shutil.copyfile(make(Path(scratch)), folder / f"{name}.fmu")

    return cached("built", hashlib.sha256(f"{name} {recipe}".encode()).hexdigest()[:24], fill) / f"{name}.fmu"


def _compile(model: Model, digest: str, folder: Path) -> Path:
    log.info("Compiling %s", model.name)
    built, clean, home = folder / f"{model.short_name}.fmu", folder / "clean.zip", find_omc().parents[1]
    options = f"setCommandLineOptions({quoted(' '.join(_options(model)))})"
    flatten = f'writeFile("flat.mo", instantiateModel({model.name}))'
    export = f'buildModelFMU({model.name}, version="2.0", fmuType="me_cs", fileNamePrefix={quoted(model.short_name)}'
    # The linker's inlining fails if the path of its temporary files has a space.
    variables = {"CFLAGS": f"{os.environ.get('CFLAGS', '')} {_C_FLAGS}", "TMPDIR": "."}
    own = [folder, folder.resolve(), *([] if home == Path("/usr") else [home, home.resolve()])]
    binaries: dict[str, bytes] = {}
    if sys.platform == "linux":
        compiler, *_ = omc.run(
            model, ["getCompiler()", options, flatten, f'{export}, platforms=fill("", 0))'], folder, variables
        )
        with contextlib.suppress(SimulationError, OSError, zipfile.BadZipFile):
            remove, mended = PathRemover(built, own).clean, mended_sources(built.read_bytes(), model.short_name)
            binaries = cmake.binaries(built, folder, Path(compiler).name, environment() | variables, remove, mended)
            binaries |= mended if binaries else {}
    # OpenModelica's own build is slower, but asks less of the C compiler, and says what is wrong with a model's C code.
    if not binaries:
        omc.run(model, [options, flatten, f"{export})"], folder, variables)
    # The cache would otherwise keep the new text's FMU as the old text's.
    if model.digest() != digest:
        raise SimulationError(f"The files of {model.name} changed while it was compiled. Run the command again.")
    if not (binaries or platforms(built)):
        raise SimulationError(
            f"OpenModelica made no whole FMU of {model.name}, and gave no reason. Check the free space on the disk, "
            "and check the class in OMEdit."
        )
    PathRemover(built, own).write(clean, binaries | {FLAT_MODEL: (folder / "flat.mo").read_bytes()})
    return clean

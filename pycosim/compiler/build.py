"""Compile a model to an FMU, once for each content."""

import filecmp
import hashlib
import json
import logging
import os
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path

from pycosim.compiler import omc, windows
from pycosim.compiler.model import Model
from pycosim.compiler.syntax import quoted
from pycosim.compiler.toolchain import find_omc
from pycosim.errors import SimulationError, check_known
from pycosim.storage.cache import cache_folder
from pycosim.storage.formats import PathLike, read_versioned
from pycosim.storage.outputs import staged

_SOLVER = "--fmiFlags=s:cvode"  # The default, Euler, gives wrong results in tools that use the co-simulation side.
_FILTER = "--fmiFilter=internal"  # Without it, a failed nonlinear solve is a segmentation fault.
# An FMI call is mostly small calls into the runtime, and letting the linker inline them saves a third of its time.
# Old C headers also turn the check after each division into two library calls, which the definitions undo.
_BUILT_IN_CHECKS = " ".join(f"-D__{name}{size}={name}{size}" for name in ("isnan", "isinf") for size in ("", "f", "l"))
_C_FLAGS = f"-flto=auto -fno-semantic-interposition -fno-plt {_BUILT_IN_CHECKS}" if sys.platform == "linux" else ""
_ORIGIN_FORMAT = 1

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
    recipe = repr((digest, compiler.st_size, compiler.st_mtime_ns, _options(model), _C_FLAGS))
    return with_platform(_cached(recipe, model.short_name, lambda folder: _compile(model, digest, folder)), platform)


def with_platform(fmu: Path, platform: str | None) -> Path:
    """An FMU from OpenModelica if it has a binary for the platform, and otherwise a cached copy that does."""
    if platform is None or platform in _platforms(fmu):
        return fmu
    return _cached(_digest(fmu) + windows.recipe(), fmu.stem, lambda folder: windows.add_win64(fmu, folder))


def publish(model: Model, target: PathLike, follow: bool = False, platform: str | None = None) -> Path:
    """Copy the model's FMU to a path. With `follow`, note its origin beside it, so that `current` can renew it."""
    target, digest = Path(target), model.digest()
    built = cached_fmu(model, platform)

    def note_origin(fmu: str | None) -> None:
        sources = [_route(source, target.resolve().parent) for source in model.sources]
        origin = {"format": _ORIGIN_FORMAT, "class": model.name, "sources": sources, "digest": digest, "fmu": fmu}
        with staged(_origin_file(target)) as draft:
            draft.write_text(json.dumps(origin, indent=2))

    # Two files cannot change at once, so meanwhile the note says that the FMU is being renewed.
    if follow:
        note_origin(None)
    else:
        _origin_file(target).unlink(missing_ok=True)
    if not (target.is_file() and filecmp.cmp(built, target, shallow=False)):
        with staged(target) as draft:
            shutil.copyfile(built, draft)
    if follow:
        note_origin(_digest(built))
    return target


def current(fmu: PathLike) -> Path:
    """The path of an FMU, rebuilt first if it follows Modelica files that have changed since."""
    fmu = Path(fmu)
    if not (fmu.is_file() and _origin_file(fmu).is_file()):
        return fmu
    origin = read_versioned(_origin_file(fmu), _ORIGIN_FORMAT, ("class", "sources", "digest", "fmu"))
    sources = [fmu.resolve().parent / source for source in origin["sources"]]
    # An FMU that the user has put in its place, or that has left its sources behind, stays as it is.
    if origin["fmu"] in (None, _digest(fmu)) and all(source.exists() for source in sources):
        model = Model.exactly(origin["class"], sources)
        if origin["fmu"] is None or model.digest() != origin["digest"]:
            publish(model, fmu, follow=True, platform="win64" if "win64" in _platforms(fmu) else None)
    return fmu


def _options(model: Model) -> tuple[str, ...]:
    return (_SOLVER, _FILTER) if model.needs_solver else (_FILTER,)


def _origin_file(fmu: Path) -> Path:
    return fmu.with_name(f"{fmu.name}.origin")


def _route(source: Path, start: Path) -> str:
    """Relative, so that a project can be moved. No such path leads to another Windows drive."""
    return Path(os.path.relpath(source, start) if source.drive == start.drive else source).as_posix()


def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def _platforms(fmu: Path) -> set[str]:
    """Those with a binary in an archive that is whole."""
    if not zipfile.is_zipfile(fmu):
        return set()
    with zipfile.ZipFile(fmu) as archive:
        paths = [] if archive.testzip() else [name.split("/") for name in archive.namelist()]
    return {path[1] for path in paths if path[0] == "binaries" and len(path) == 3 and path[2]}


def _cached(recipe: str, name: str, make: Callable[[Path], Path]) -> Path:
    """One process makes the FMU in a folder of its own while any others wait, and only a whole one enters the cache."""
    folder = cache_folder("fmus") / hashlib.sha256(recipe.encode()).hexdigest()[:24]
    fmu = folder / f"{name}.fmu"
    if not fmu.exists():
        from filelock import FileLock

        with FileLock(f"{folder}.lock"):
            if not fmu.exists():
                with tempfile.TemporaryDirectory(prefix="pycosim-", ignore_cleanup_errors=True) as scratch:
                    built = make(Path(scratch))
                    if not _platforms(built):
                        raise SimulationError(
                            f"OpenModelica made no whole FMU of {name}, and gave no reason. Check the free "
                            "space on the disk, and check the class in OMEdit."
                        )
                    with staged(fmu) as draft:
                        shutil.copyfile(built, draft)
    return fmu


def _compile(model: Model, digest: str, folder: Path) -> Path:
    log.info("Compiling %s", model.name)
    calls = [
        f"setCommandLineOptions({quoted(' '.join(_options(model)))})",
        f'buildModelFMU({model.name}, version="2.0", fmuType="me_cs", fileNamePrefix={quoted(model.short_name)})',
    ]
    # The linker's inlining fails if the path of its temporary files has a space.
    omc.run(model, calls, folder, {"CFLAGS": f"{os.environ.get('CFLAGS', '')} {_C_FLAGS}", "TMPDIR": "."})
    # The cache would otherwise keep the new text's FMU as the old text's.
    if model.digest() != digest:
        raise SimulationError(f"The files of {model.name} changed while it was compiled. Run the command again.")
    return folder / f"{model.short_name}.fmu"

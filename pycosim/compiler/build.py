"""Compile a model to an FMU, once for each content."""

import filecmp
import hashlib
import json
import logging
import os
import shutil
import sys
import tempfile
from pathlib import Path

from pycosim.compiler import omc
from pycosim.compiler.model import Model
from pycosim.compiler.toolchain import find_omc
from pycosim.errors import SimulationError
from pycosim.files import PathLike, cache_folder, read_versioned, staged

_EXPORT_OPTIONS = (
    "--fmiFlags=s:cvode",  # The default, Euler, gives wrong results in tools that use the co-simulation side.
    "--fmiFilter=internal",  # Without it, a failed nonlinear solve is a segmentation fault.
)
# An FMI call is mostly small calls into the runtime, and letting the linker inline them saves a third of its time.
# Old C headers also turn the check after each division into two library calls, which the definitions undo.
_BUILT_IN_CHECKS = " ".join(f"-D__{name}{size}={name}{size}" for name in ("isnan", "isinf") for size in ("", "f", "l"))
_C_FLAGS = f"-flto=auto -fno-semantic-interposition -fno-plt {_BUILT_IN_CHECKS}" if sys.platform == "linux" else ""
_ORIGIN_FORMAT = 1

log = logging.getLogger(__name__)


def cached_fmu(model: Model) -> Path:
    """The FMU of the model as its files are now, built if the cache lacks it."""
    compiler = find_omc().stat()
    recipe = repr((model.digest(), compiler.st_size, compiler.st_mtime_ns, _EXPORT_OPTIONS, _C_FLAGS))
    folder = cache_folder("fmus") / hashlib.sha256(recipe.encode()).hexdigest()[:24]
    fmu = folder / f"{model.short_name}.fmu"
    if not fmu.exists():
        from filelock import FileLock

        with FileLock(f"{folder}.lock"):
            if not fmu.exists():
                _compile(model, fmu)
    return fmu


def publish(model: Model, target: PathLike, follow: bool = False) -> Path:
    """Copy the model's FMU to a path. With `follow`, note its origin beside it, so that `current` can renew it."""
    target, built = Path(target), cached_fmu(model)
    if not (target.is_file() and filecmp.cmp(built, target, shallow=False)):
        with staged(target) as draft:
            shutil.copyfile(built, draft)
    if follow:
        sources = [os.path.relpath(source, target.resolve().parent) for source in model.sources]
        origin = {"format": _ORIGIN_FORMAT, "class": model.name, "sources": sources}
        with staged(_origin_file(target)) as draft:
            draft.write_text(json.dumps(origin | {"digest": model.digest(), "fmu": _digest(target)}, indent=2))
    else:
        _origin_file(target).unlink(missing_ok=True)
    return target


def current(fmu: PathLike) -> Path:
    """The path of an FMU, rebuilt first if it follows Modelica files that have changed since."""
    fmu = Path(fmu)
    if not (fmu.is_file() and _origin_file(fmu).is_file()):
        return fmu
    origin = read_versioned(_origin_file(fmu), _ORIGIN_FORMAT, ("class", "sources", "digest", "fmu"))
    sources = [fmu.resolve().parent / source for source in origin["sources"]]
    # An FMU that the user has put in its place, or that has left its sources behind, stays as it is.
    if origin["fmu"] == _digest(fmu) and all(source.exists() for source in sources):
        model = Model.of(origin["class"], sources)
        if model.digest() != origin["digest"]:
            publish(model, fmu, follow=True)
    return fmu


def _origin_file(fmu: Path) -> Path:
    return fmu.with_name(f"{fmu.name}.origin")


def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def _compile(model: Model, target: Path) -> None:
    log.info("Compiling %s", model.name)
    calls = [
        f"setCommandLineOptions({omc.quoted(' '.join(_EXPORT_OPTIONS))})",
        f'buildModelFMU({model.name}, version="2.0", fmuType="me_cs", fileNamePrefix={omc.quoted(model.short_name)})',
    ]
    with tempfile.TemporaryDirectory(prefix="pycosim-") as folder:
        _, built = omc.run(model, calls, Path(folder), {"CFLAGS": f"{os.environ.get('CFLAGS', '')} {_C_FLAGS}"})
        if not built:
            raise SimulationError(f"OpenModelica made no FMU of {model.name}, and gave no reason. Check it in OMEdit.")
        with staged(target) as draft:
            shutil.copyfile(built, draft)

"""Compile a model to an FMU, once for each content."""

import hashlib
import logging
import re
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path

from pycosim.compiler import cmake, linux, omc, windows
from pycosim.compiler.model import Model
from pycosim.compiler.paths import PathRemover
from pycosim.compiler.sources import STEP, amended_runtime, carried_tables, standard_c_code, unpack
from pycosim.compiler.syntax import quoted
from pycosim.compiler.table_files import plain_tables
from pycosim.compiler.toolchain import environment, find_omc
from pycosim.errors import SimulationError, check_known
from pycosim.storage.cache import cached
from pycosim.storage.formats import PathLike
from pycosim.storage.outputs import staged

_SOLVER = "--fmiFlags=s:cvode"  # The default, Euler, gives wrong results in tools that use the co-simulation side.
_FILTER = "--fmiFilter=internal"  # Without it, a failed nonlinear solve is a segmentation fault.
_EDITION = 6  # Of what is done to an FMU after OpenModelica has made it.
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
    recipe = repr((digest, compiler.st_size, compiler.st_mtime_ns, _options(model), file_digest(STEP), _EDITION))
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
    own = [folder, folder.resolve(), *([] if home == Path("/usr") else [home, home.resolve()])]
    own += [Path.home() / ".openmodelica" / "binaries"]
    own += [file.parent / "Resources" / part for file in model.standard_files for part in ("Library", "C-Sources")]
    compiler, *_ = omc.run(model, ["getCompiler()", options, flatten, f'{export}, platforms=fill("", 0))'], folder)
    added: dict[str, bytes] = {}
    try:
        added = _amend_and_compile(model, PathRemover(built, own), folder, Path(compiler).name)
    except (SimulationError, OSError, KeyError, zipfile.BadZipFile) as error:
        # OpenModelica's own build asks less of its version and the C compiler, and says what is wrong with C code.
        log.debug("Our build failed: %s", error)
        omc.run(model, [options, flatten, f"{export})"], folder)
    # The cache would otherwise keep the new text's FMU as the old text's.
    if model.digest() != digest:
        raise SimulationError(f"The files of {model.name} changed while it was compiled. Run the command again.")
    if not (added or platforms(built)):
        raise SimulationError(
            f"OpenModelica made no whole FMU of {model.name}, and gave no reason. Check the free space on the disk, "
            "and check the class in OMEdit."
        )
    if not added:
        log.warning(
            "%s was built as OpenModelica exports it. Its Co-Simulation side sees an event only at the end of a step, "
            "and it carries only the files that loadResource names.",
            model.name,
        )
    PathRemover(built, own).write(clean, added | {FLAT_MODEL: (folder / "flat.mo").read_bytes()})
    return clean


def _amend_and_compile(model: Model, fmu: PathRemover, folder: Path, compiler: str) -> dict[str, bytes]:
    """The files to add or replace in an FMU that has only sources, by their names in it."""
    name, unpacked, variables = model.short_name, folder / "fmu", environment()
    tables = plain_tables((folder / "flat.mo").read_text("utf-8", "replace"), dict(model.data_files), fmu.carries)
    added = (
        amended_runtime(fmu.files.__getitem__) | carried_tables(fmu.files, name, tables) | standard_c_code(fmu.files)
    )
    files = {key: content for key, content in (fmu.files | added).items() if key.startswith("sources/")}
    generated = re.compile(rf"sources/{name}[^/]*\.[ch]")
    files |= {key: fmu.clean(content) for key, content in files.items() if generated.fullmatch(key)}
    try:
        unpack(files, unpacked)
        linux.compile_binary(unpacked, name, compiler, variables)
    except SimulationError as error:
        log.debug("Compiling through CMake: %s", error)
        shutil.rmtree(unpacked)
        unpack(files, unpacked)
        cmake.run(folder, [f"CMAKE_C_COMPILER={compiler}"], variables)
    made = filter(Path.is_file, (unpacked / "binaries").rglob("*"))
    return added | {file.relative_to(unpacked).as_posix(): file.read_bytes() for file in made}

"""Compile the sources of an FMU from OpenModelica, through the CMake project that comes with them."""

import hashlib
import os
import re
import shutil
import subprocess
import zipfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from pycosim.errors import SimulationError
from pycosim.storage.cache import cached

_SPLIT = Path(__file__).with_name("runtime.cmake")
_ARCHIVE = "libshared_runtime.a"


def run(folder: Path, settings: Iterable[str], variables: Mapping[str, str], target: str = "install") -> None:
    """Build the FMU that is unpacked in `folder/fmu`. Installing puts its binary there."""
    for arguments in (
        ["-S", "fmu/sources", "-B", "build", *(f"-D{setting}" for setting in settings)],
        ["--build", "build", "--target", target, "--parallel", str(min(os.cpu_count() or 1, 8))],
    ):
        command = ["cmake", *arguments]
        done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, errors="replace")
        if done.returncode:
            raise SimulationError(done.stderr.strip()[-2000:])


def binaries(
    fmu: Path,
    folder: Path,
    compiler: str,
    variables: Mapping[str, str],
    clean: Callable[[bytes], bytes],
    replaced: Mapping[str, bytes],
) -> dict[str, bytes]:
    """The files that an FMU of only sources lacks, by their names in it. `clean` edits the model's own C code first.

    Most of its C code is OpenModelica's runtime, which is compiled once and kept in the cache.
    """
    with zipfile.ZipFile(fmu, metadata_encoding="utf-8") as source:
        source.extractall(folder / "fmu")
    for name, content in replaced.items():
        (folder / "fmu" / name).write_bytes(content)
    for file in (folder / "fmu" / "sources").glob(f"{fmu.stem}*.[ch]"):
        file.write_bytes(clean(file.read_bytes()))
    settings = [f"CMAKE_C_COMPILER={compiler}", f"CMAKE_PROJECT_INCLUDE={_SPLIT}"]

    def make(entry: Path) -> None:
        run(folder, settings, variables, "shared_runtime")
        shutil.copyfile(folder / "build" / _ARCHIVE, entry / _ARCHIVE)

    version = subprocess.run([compiler, "--version"], env=variables, capture_output=True).stdout
    key = hashlib.sha256(repr((version, variables.get("CFLAGS"), _SPLIT.read_bytes())).encode())
    for name, content in _runtime_sources(folder / "fmu" / "sources"):
        key.update(name.encode() + hashlib.sha256(content).digest())
    archive = cached("runtimes", key.hexdigest()[:24], make) / _ARCHIVE
    # The linker's options cannot carry every path that the cache may have.
    shutil.copyfile(archive, folder / _ARCHIVE)
    run(folder, [*settings, f"RUNTIME=../{_ARCHIVE}"], variables)
    made = filter(Path.is_file, (folder / "fmu" / "binaries").rglob("*"))
    return {file.relative_to(folder / "fmu").as_posix(): file.read_bytes() for file in made}


def _runtime_sources(sources: Path) -> Iterable[tuple[str, bytes]]:
    """All that the shared part is made from. Of the model, it knows only which kinds of equation it has."""
    for file in sorted(sources.glob("*/**/*.[ch]")):
        if file.parent.name != "fmi-export":
            yield file.relative_to(sources).as_posix(), file.read_bytes()
    for file in sorted([*sources.glob("openmodelica*.h"), sources / "simulation_data.h"]):
        yield file.name, file.read_bytes()
    settings = re.sub(rb"#define OMC_MODEL_PREFIX .*", b"", (sources / "omc_simulation_settings.h").read_bytes())
    yield "settings", re.sub(rb"(?m)^(#define OMC_N\w+) [1-9]\d*$", rb"\1 1", settings)
    yield "solver", b"".join(re.findall(rb"set\(NEED_CVODE\s+(\w+)", (sources / "CMakeLists.txt").read_bytes()))

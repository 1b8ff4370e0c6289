"""Add a Windows binary to an FMU, by compiling its sources with MinGW."""

import logging
import re
import shutil
import zipfile
from pathlib import Path

from pycosim.compiler import cmake
from pycosim.compiler.sources import STANDARD_C_FOLDER, STANDARD_C_LIBRARIES, STEP, amended_runtime, unpack
from pycosim.compiler.toolchain import environment
from pycosim.errors import InputError, SimulationError

_COMPILER = "x86_64-w64-mingw32-gcc"
_INTEGRATOR = Path(__file__).with_name("integrator.c")
_SETTINGS = (
    "CMAKE_SYSTEM_NAME=Windows",
    "NEED_CVODE=OFF",
    # The DLL then imports only what Windows itself has.
    "RUNTIME_DEPENDENCIES_LEVEL=none",
    "CMAKE_SHARED_LINKER_FLAGS=-static -s",
    "CMAKE_C_FLAGS_RELEASE=-O1 -DNDEBUG",
)
_STANDARD_CODE = "FFT IO Internal MatIO Random StandardTables StandardTablesDummyUsertab Strings"
# Version 4.1 of the library calls this, and OpenModelica's runtime lacks it.
_DUPLICATE = """#include <string.h>
#include "ModelicaUtilities.h"
char *ModelicaDuplicateStringWithErrorReturn(const char *text)
{
    char *copy = ModelicaAllocateStringWithErrorReturn(strlen(text));
    return copy ? strcpy(copy, text) : NULL;
}
"""

log = logging.getLogger(__name__)


def find_mingw() -> str:
    compiler = shutil.which(_COMPILER)
    if compiler is None:
        raise SimulationError(
            f"A Windows binary needs MinGW, and {_COMPILER} is not on PATH. Install gcc-mingw-w64-x86-64 with apt, "
            "or mingw-w64 with Homebrew."
        )
    return compiler


def recipe() -> str:
    """All that the binary depends on, besides the FMU."""
    return repr((_SETTINGS, _INTEGRATOR.read_bytes(), STEP.read_bytes()))


def add_win64(fmu: Path, folder: Path) -> Path:
    """A copy of the FMU, made in an empty folder, that runs on 64-bit Windows too."""
    log.info("Compiling %s for Windows", fmu.stem)
    unpacked = folder / "fmu"
    shutil.unpack_archive(fmu, unpacked, "zip")
    if not (unpacked / "sources" / "fmi-export" / "fmu2_model_interface.c").is_file():
        raise InputError(f"{fmu.name} has no Windows binary, and no sources by OpenModelica. Export it for Windows.")
    unpack(amended_runtime(lambda name: (unpacked / name).read_bytes()), unpacked)
    _compile_standard_code(unpacked)
    settings = [*_SETTINGS, f"CMAKE_C_COMPILER={find_mingw()}"]
    # OpenModelica has CVODE for its own platform only, so our integrator answers the runtime's calls to it.
    if has_solver := (unpacked / "sources" / "sundials").is_dir():
        shutil.copy(_INTEGRATOR, unpacked / "sources" / "fmi-export")
        settings.append("CMAKE_C_FLAGS=-DWITH_SUNDIALS -DOWN_INTEGRATOR")
    # These are meant for the host's compiler.
    variables = {name: value for name, value in environment().items() if name not in ("CFLAGS", "CPPFLAGS", "LDFLAGS")}
    try:
        cmake.run(folder, settings, variables)
    except SimulationError as error:
        raise SimulationError(f"MinGW could not compile {fmu.stem} for Windows:\n{error}") from None
    result, (binary,) = Path(shutil.copyfile(fmu, folder / fmu.name)), unpacked.glob("binaries/win64/*.dll")
    with zipfile.ZipFile(result, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.write(binary, binary.relative_to(unpacked))
        if has_solver:
            archive.write(_INTEGRATOR, f"documentation/win64-{_INTEGRATOR.name}")
    return result


def _compile_standard_code(unpacked: Path) -> None:
    """OpenModelica has the standard library's C code compiled for its own platform only, so that joins the project."""
    project, folder = unpacked / "sources" / "CMakeLists.txt", unpacked / STANDARD_C_FOLDER
    linking = rf"(?s)find_library\(({'|'.join(STANDARD_C_LIBRARIES)})\s.*?RUNTIME_DEPENDS \$\{{\1\}}\)"
    text, count = re.subn(linking, "", project.read_text("utf-8"))
    if count:
        if b"DuplicateStringWith" not in (unpacked / "sources" / "util" / "ModelicaUtilities.c").read_bytes():
            (folder / "duplicate.c").write_text(_DUPLICATE)
        names = ["duplicate.c", "snprintf.c", *(f"Modelica{name}.c" for name in _STANDARD_CODE.split())]
        files = " ".join(f"{folder.name}/{name}" for name in names if (folder / name).is_file())
        text += f"\ntarget_sources(${{FMU_NAME_HASH}} PRIVATE {files})"
        text += f"\ntarget_include_directories(${{FMU_NAME_HASH}} PRIVATE {folder.name})\n"
        project.write_text(text, "utf-8")

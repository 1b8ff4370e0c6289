"""Compile the sources of an FMU from OpenModelica for Linux, in a small part of the time that its own project takes.

Most of those sources are its runtime, which it also ships compiled. Of the rest, only what a step goes through is
optimised, and as one file, because an FMI call is mostly small calls that are better inlined.
"""

import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pycosim.compiler.sources import STANDARD_C_LIBRARIES
from pycosim.compiler.toolchain import find_omc
from pycosim.errors import SimulationError
from pycosim.storage.cache import cached

_RUNTIME = "libSimulationRuntimeFMI.a"
_FLAGS = [
    *("-pipe", "-w", "-fPIC", "-fno-semantic-interposition", "-fno-plt", "-I.", "-Ifmi", "-Isundials"),
    *("-DNDEBUG", "-DOM_HAVE_PTHREADS", "-DOMC_MINIMAL_RUNTIME=1", "-DOMC_FMI_RUNTIME=1"),
    *("-DCMINPACK_NO_DLL", "-DFMI2_OVERRIDE_FUNCTION_PREFIX"),
    # Old C headers turn the check after each division into two library calls.
    *(f"-D__{name}{size}={name}{size}" for name in ("isnan", "isinf") for size in ("", "f", "l")),
]
# What the compiled runtime lacks.
_LAPACK = "dgesv dgetrf dgetrs dgetf2 dgemm dger dtrsm dlaswp dscal dswap idamax"
_LAPACK_HELPERS = "dlamch ilaenv ieeeck iparmq lsame xerbla s_cmp s_copy pow_di i_nint"
_CVODE = ["simulation/solver/cvode_solver.c", "simulation/solver/sundials_error.c"]
_STEPPED = re.compile(r"(|_02nls|_03lsy|_05evt|_07dly|_09alg|_12jac|_FMU)(_part\d+)?\.c")
_STEPPED_LEVEL = "-O2"
_INTERFACE = "fmi-export/fmu2_model_interface.c"
_CLASHES = "#undef GC_collect_a_little_or_not\n#undef nofree\n"  # Macros with the names of the memory pool's functions.
_SELDOM_CALLED = re.compile(
    rb"(?m)^(?=fmi2\w+ fmi2(\w*(Inst|FMUstate|Directional|String|Status|Logging|Mode|Output|Reset|Setup)\w*)\()"
)
_SMALL_HELPERS = re.compile(r"(?ms)^void (?:overwriteOldSimulationData|storePreValues)\(.*?^\}")
# Written out, these calls can be inlined.
_EQUATION_LOOP = re.compile(rb"for \(int id = 0; id < (\d+); id\+\+\) \{\s*eqFunctions\[id\]\(data, threadData\);\s*\}")
_CALL = b"eqFunctions[%d](data, threadData);"
# These tables allow for arrays. In an FMU every variable is a scalar, so they give back the index that they are given.
_INDEX_TABLE = re.compile(rb"data->simulationInfo->(?:real|integer|boolean|string)(?:Vars|Params)Index\[(\d+)\]")


def compile_binary(unpacked: Path, name: str, compiler: str, variables: Mapping[str, str]) -> None:
    """Put the binary into an unpacked FMU. Raise if the model needs a library that only CMake would pack with it."""
    sources = unpacked / "sources"
    libraries = [word[2:] for word in shlex.split((sources / f"{name}_FMU.libs").read_text()) if word[:2] == "-l"]
    home = find_omc().parents[1]
    runtime = next((file for place in ("lib", "lib/*-linux-*") for file in home.glob(f"{place}/omc/{_RUNTIME}")), None)
    if sys.platform != "linux" or runtime is None or not set(libraries) <= {*STANDARD_C_LIBRARIES, "m"}:
        raise SimulationError("The FMU needs further libraries.")
    has_solver = (sources / "sundials").is_dir()
    libraries = [*filter("m".__ne__, libraries), *(["sundials_cvode", "sundials_nvecserial"] if has_solver else [])]
    included = re.findall(
        r"target_include_directories\([^)]*?sundials([^)]*)\)", (sources / "CMakeLists.txt").read_text()
    )
    command = [compiler, *_FLAGS, *shlex.split(variables.get("CFLAGS", ""))]

    def run(*arguments: object) -> None:
        _run([*command, *arguments], sources, variables)

    def compile_all(units: Mapping[str, Sequence[str]], folder: Path) -> None:
        def one(file: str) -> None:
            run(*units[file], "-c", file, "-o", folder / f"{Path(file).stem}.o")

        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
            list(pool.map(one, units))

    def shared(files: Sequence[str], *flags: str) -> Iterable[Path]:
        """Objects that are the same for all models."""
        key = hashlib.sha256(repr((command, flags, str(runtime), runtime.stat().st_mtime_ns)).encode())
        key.update(b"".join((sources / file).read_bytes() for file in files))
        units = dict.fromkeys(files, (*flags, "-DOMC_SIM_SETTINGS_CMDLINE"))
        return sorted(cached("runtimes", key.hexdigest()[:24], lambda entry: compile_all(units, entry)).glob("*.o"))

    solver = ["-DWITH_SUNDIALS"] * has_solver
    objects = [
        *shared([f"external_solvers/{file}.c" for file in _LAPACK.split()], "-O2"),
        *shared([f"external_solvers/{file}.c" for file in _LAPACK_HELPERS.split()], "-O1"),
        *(shared(_CVODE, "-O1", *solver) if has_solver else []),
    ]
    extra = [*solver, *(f"-I{folder}" for folder in shlex.split(" ".join(included)))]
    own, binary = unpacked.parent / "objects", unpacked / "binaries" / "linux64" / f"{name}.so"
    own.mkdir()
    compile_all({file: [level, *extra] for file, level in _units(sources, name).items()}, own)
    archives = [runtime, *(runtime.with_name(f"lib{library}.a") for library in libraries)]
    # The runtime's error handlers are variables that an importer may set, so only functions are bound here.
    linking = ["-shared", "-Wl,--no-undefined,-Bsymbolic-functions", "-o", own / binary.name]
    run(*linking, *sorted(own.glob("*.o")), *objects, "-Wl,-(", *archives, "-Wl,-)", "-lm", "-lpthread")
    binary.parent.mkdir(parents=True)
    shutil.move(own / binary.name, binary)


def compile_simulation(folder: Path, name: str, variables: Mapping[str, str]) -> None:
    """Make the program of OpenModelica's own simulation with its makefile. Its minor files are mostly headers."""
    functions = f"{name}_functions.c"
    _join(folder, "other-files.c", sorted({file.name for file in folder.glob(f"{name}_*.c")} - {functions}), name)
    command = ["make", "--jobs=3", "-f", f"{name}.makefile", f"CFILES={functions} other-files.c"]
    _run([*command, "--eval=other-files.o: DEBUG_FLAGS=-O0"], folder, variables)


def _run(command: Sequence[object], folder: Path, variables: Mapping[str, str]) -> None:
    done = subprocess.run(list(map(str, command)), cwd=folder, env=variables, capture_output=True, errors="replace")
    if done.returncode:
        raise SimulationError(done.stderr.strip()[-2000:])


def _join(folder: Path, unit: str, files: Iterable[str], name: str, ending: str = "") -> None:
    (folder / unit).write_text("".join(f'{_CLASHES}#include "{file}"\n' for file in files) + ending)
    for header in folder.glob(f"{name}_*.h"):
        header.write_bytes(b"#pragma once\n" + header.read_bytes())


def _units(sources: Path, name: str) -> dict[str, str]:
    """Join the model's files into a few, and give each of those with its level of optimisation."""
    functions = f"{name}_functions.c"  # It stays apart, since it includes the user's own C code.
    own = {f"{name}.c", *(file.name for file in sources.glob(f"{name}_*.c"))} - {functions, f"{name}_info.c"}
    stepped = sorted(file for file in own if _STEPPED.fullmatch(file.removeprefix(name)))
    for file in own:
        code = _INDEX_TABLE.sub(rb"\1", (sources / file).read_bytes())
        if file in stepped:
            code = _EQUATION_LOOP.sub(lambda loop: b"".join(_CALL % k for k in range(int(loop[1]))), code)
        (sources / file).write_bytes(code)
    (sources / _INTERFACE).write_bytes(_SELDOM_CALLED.sub(b"OMC_DISABLE_OPT ", (sources / _INTERFACE).read_bytes()))
    helpers = _SMALL_HELPERS.findall((sources / "simulation" / "solver" / "model_help.c").read_text())
    inlined = "".join(f"extern inline __attribute__((gnu_inline)) {helper}\n" for helper in helpers)
    _join(sources, "stepped-files.c", [*stepped, _INTERFACE, "gc/memory_pool.c", "util/ringbuffer.c"], name, inlined)
    _join(sources, "other-files.c", [*sorted(own.difference(stepped)), "fmi-export/fmu_read_flags.c"], name)
    return {"stepped-files.c": _STEPPED_LEVEL, "other-files.c": "-O0", functions: "-O3"}

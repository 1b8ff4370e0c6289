"""Compile the sources of an FMU from OpenModelica, through the CMake project that comes with them."""

import os
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

from pycosim.compiler.toolchain import find_program
from pycosim.errors import SimulationError


def run(folder: Path, settings: Iterable[str], variables: Mapping[str, str]) -> None:
    """Build the FMU that is unpacked in `folder/fmu`, and put its binary there."""
    for arguments in (
        ["-S", "fmu/sources", "-B", "build", *(f"-D{setting}" for setting in settings)],
        ["--build", "build", "--target", "install", "--parallel", str(min(os.cpu_count() or 1, 8))],
    ):
        command = [find_program("cmake"), *arguments]
        done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, errors="replace")
        if done.returncode:
            raise SimulationError(done.stderr.strip()[-2000:])

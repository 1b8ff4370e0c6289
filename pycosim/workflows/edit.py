"""pycosim edit"""

import os
import shutil
import subprocess
from collections.abc import Sequence

from pycosim.compiler import LIBRARY, Model
from pycosim.compiler.toolchain import environment
from pycosim.errors import SimulationError
from pycosim.files import PathLike


def edit(sources: Sequence[PathLike] = ()) -> None:
    """Open the library and any further files in OMEdit, and wait until it is closed."""
    files, variables = Model.of(LIBRARY.name, sources).files, environment()
    editor = shutil.which("OMEdit", path=variables["PATH"])
    if editor is None:
        raise SimulationError("This OpenModelica has no OMEdit. Install it from https://openmodelica.org.")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        # OMEdit shows documentation with Chromium, which refuses to start its sandbox as root.
        variables["QTWEBENGINE_DISABLE_SANDBOX"] = "1"
    done = subprocess.run([editor, *files], env=variables, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise SimulationError(
            f"OMEdit stopped:\n{done.stderr.strip()[-1000:]}\nIt needs a desktop to open its window on."
        )

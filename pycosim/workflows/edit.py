"""pycosim edit"""

import logging
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from pycosim.compiler import LIBRARY, Model, copy_library
from pycosim.compiler.model import IS_INSTALLED
from pycosim.compiler.standard_library import users_libraries
from pycosim.compiler.toolchain import environment, find_program
from pycosim.errors import SimulationError
from pycosim.errors.arguments import checked
from pycosim.storage.cache import cached
from pycosim.storage.formats import PathLike

log = logging.getLogger(__name__)


@checked
def edit(sources: Sequence[PathLike] = ()) -> None:
    """Open the library and any further files in OMEdit, and wait until it is closed."""
    model, variables = Model.of(LIBRARY.name, sources), environment()
    files = model.files
    editor = find_program("OMEdit")
    if IS_INSTALLED and files[0].parent == LIBRARY:
        log.info("The installed library opens read-only. To change it, copy it out with pycosim library FOLDER.")
        files[0] = _read_only_library() / "package.mo"
    # OMEdit opens the user's own installation by itself.
    files[:0] = [file for file in model.standard_files if not file.is_relative_to(users_libraries())]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        # OMEdit shows documentation with Chromium, which refuses to start its sandbox as root.
        variables["QTWEBENGINE_DISABLE_SANDBOX"] = "1"
    done = subprocess.run([editor, *files], env=variables, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise SimulationError(
            f"OMEdit stopped:\n{done.stderr.strip()[-1000:]}\nIt needs a desktop to open its window on."
        )


def _read_only_library() -> Path:
    """OMEdit saves where it has loaded from, and that must not be site-packages."""
    folder = cached("libraries", Model(LIBRARY.name).digest()[:24], lambda new: copy_library(new / LIBRARY.name))
    copy = folder / LIBRARY.name
    for file in filter(Path.is_file, copy.rglob("*")):
        file.chmod(0o444)
    return copy

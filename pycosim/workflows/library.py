"""pycosim library"""

from pathlib import Path

from pycosim.compiler import LIBRARY, copy_library
from pycosim.errors import InputError
from pycosim.errors.arguments import checked
from pycosim.storage.formats import PathLike


@checked
def library(folder: PathLike) -> Path:
    """Copy the Modelica library into a folder for editing, and give the copy's path.

    The copy takes the place of ours where it is given as a source, and everywhere if PYCOSIM_LIBRARY names it.
    """
    target = Path(folder) if Path(folder).name == LIBRARY.name else Path(folder, LIBRARY.name)
    if target.exists() and (target.is_file() or any(target.iterdir())):
        raise InputError(f"'{target}' exists, and may hold your edits. Choose another folder.")
    copy_library(target)
    return target

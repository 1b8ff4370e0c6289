"""The files in an FMU's archive: checked, read, and unpacked into the cache."""

import io
import logging
import os
import re
import subprocess
import sys
import sysconfig
import zipfile
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from pycosim.errors import InputError
from pycosim.storage.cache import cached

MAX_UNPACKED_BYTES = 4 << 30
MAX_XML_BYTES = 256 << 20
MAX_FILES = 200_000
# The standard keeps `extra` for what tools add. Settings kept there go wherever the FMU is saved or sent.
SETTINGS = "extra/pycosim/"

_RUNNING = ("modelDescription.xml", "binaries/**/*", "resources/**/*")
_BUILD = "import sys, fmpy.build; fmpy.build.build_platform_binary(sys.argv[1])"

log = logging.getLogger(__name__)


def checked_names(content: bytes) -> tuple[str, ...]:
    """Reading stops at each entry's stated size, so the statements can be trusted."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        entries = archive.infolist()
        if len(entries) > MAX_FILES:
            raise ValueError(f"it has more than {MAX_FILES:,} files")
        if sum(entry.file_size for entry in entries) > MAX_UNPACKED_BYTES:
            raise ValueError("it unpacks to more than 4 GB")
        paths = [_path(entry) for entry in entries]
        for entry, path in zip(entries, paths, strict=True):
            if path.is_absolute() or ".." in path.parts or entry.filename[1:2] == ":":
                raise ValueError(f"its file {entry.filename!r} lies outside its own folder")
            is_read = path.name.endswith("Description.xml") or path.match(f"{SETTINGS}*.json")
            if is_read and entry.file_size > MAX_XML_BYTES:
                raise ValueError(f"its {path.name} is over {MAX_XML_BYTES >> 20} MB")
        if damaged := archive.testzip():
            raise ValueError(f"{damaged} is damaged")
    return tuple(map(str, paths))


def read(content: bytes, name: str) -> bytes:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return archive.read(next((entry for entry in archive.infolist() if str(_path(entry)) == name), name))


def excerpt(content: bytes, names: Iterable[str]) -> io.BytesIO:
    """An archive of only these files, under their plain names."""
    copy = io.BytesIO()
    with zipfile.ZipFile(copy, "w") as archive:
        for name in names:
            archive.writestr(name, read(content, name))
    return copy


def unpacked(content: bytes, key: str) -> Path:
    """The files stay in the cache, so that processes share them and none leaves litter."""
    return cached("extracted", key, lambda folder: _extract(content, folder), _RUNNING)


def compiled(content: bytes, key: str, name: str, binary: str) -> Path:
    """As `unpacked`, with the binary made from the FMU's sources."""

    def make(folder: Path) -> None:
        log.info("Compiling the sources of %s. This happens once.", name)
        _extract(content, folder)
        _compile(folder, name, folder / binary)

    return cached("compiled", f"{key}-{PurePosixPath(binary).parent.name}", make, _RUNNING)


def _path(entry: zipfile.ZipInfo) -> PurePosixPath:
    """Some tools write backslashes, or start each name with a dot and a slash."""
    return PurePosixPath(entry.filename.replace("\\", "/"))


def _extract(content: bytes, folder: Path) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for entry in archive.infolist():
            entry.filename = entry.filename.replace("\\", "/")
            archive.extract(entry, folder)


def _compile(folder: Path, name: str, binary: Path) -> None:
    # FMPy lets CMake print, and looks for it only on the PATH.
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    done = subprocess.run(
        [sys.executable, "-P", "-c", _BUILD, folder],
        env=os.environ | {"PATH": path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    built = next(binary.parent.glob(f"*{binary.suffix}"), None)
    if done.returncode or not built:
        output, _, traceback = done.stdout.replace(f"{folder}{os.sep}", "").partition("Traceback (most recent")
        error = re.search(r"^.*\berror\b.*(\n.*){0,3}", output, re.IGNORECASE | re.MULTILINE)
        raise InputError(
            f"{name} has only sources, and they do not compile here. Install a C compiler, or export it with "
            "a binary for this platform.\n" + (error[0] if error else traceback.strip().rpartition("\n")[2]).strip()
        )
    # FMPy names it for the Co-Simulation interface, which may not be the one that we use.
    if not binary.exists():
        built.rename(binary)

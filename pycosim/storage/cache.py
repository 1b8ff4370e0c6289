"""The user's cache. Everything in it can be made again, and is when it is found damaged."""

import json
import os
import shutil
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path

import platformdirs


def cache_folder(name: str) -> Path:
    folder = Path(os.environ.get("PYCOSIM_CACHE") or platformdirs.user_cache_dir("pycosim")).absolute() / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def cached(
    kind: str,
    key: str,
    make: Callable[[Path], object],
    watch: Sequence[str] = ("**/*",),
    adopt: Callable[[Path], bool] = lambda folder: False,
) -> Path:
    """The folder `kind/key` of the cache. If it is missing or damaged, `make` fills it while other processes wait.

    `make` gets the folder itself, empty. The files that match `watch` are compared with their checksums at each
    call, which takes about a millisecond a megabyte. `adopt` may vouch for a folder that has no checksums yet.
    """
    folder = cache_folder(kind) / key
    checksums = Path(f"{folder}.checksums")
    if _is_whole(folder, checksums):
        return folder

    from filelock import FileLock

    with FileLock(f"{folder}.lock"):
        if _is_whole(folder, checksums):
            return folder
        if checksums.exists() or not adopt(folder):
            shutil.rmtree(folder, ignore_errors=True)
            checksums.unlink(missing_ok=True)
            folder.mkdir(exist_ok=True)
            try:
                make(folder)
            except BaseException:
                shutil.rmtree(folder, ignore_errors=True)
                raise
        files = (file for pattern in watch for file in folder.glob(pattern) if file.is_file())
        checksums.write_text(json.dumps({file.relative_to(folder).as_posix(): checksum(file) for file in files}))
    return folder


def _is_whole(folder: Path, checksums: Path) -> bool:
    try:
        listed = json.loads(checksums.read_bytes())
        return folder.is_dir() and all(checksum(folder / name) == value for name, value in listed.items())
    except (OSError, ValueError, AttributeError):
        return False


def checksum(path: Path) -> int:
    total = 0
    with path.open("rb", buffering=0) as file:
        while block := file.read(1 << 18):
            total = zlib.crc32(block, total)
    return total

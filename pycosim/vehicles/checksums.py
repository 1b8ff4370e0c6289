"""Checksums of the files in a stored folder, so that a damaged or exchanged one is refused."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from pycosim.errors import InputError
from pycosim.storage.formats import existing_file


def checksums(folder: Path, names: Iterable[str]) -> dict[str, str]:
    return {name: hashlib.sha256(existing_file(folder / name).read_bytes()).hexdigest() for name in names}


def check_files(folder: Path, expected: Mapping[str, str]) -> None:
    for name, found in checksums(folder, expected).items():
        if found != expected[name]:
            raise InputError(f"'{folder / name}' is damaged, or is not the one that was saved there. Restore it.")

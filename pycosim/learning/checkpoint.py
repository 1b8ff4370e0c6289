"""The state of an unfinished run, as one safetensors file. It is data, so loading it runs no code."""

import json
import os
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from pycosim.errors import InputError

FILE, DRAFT = "checkpoint.safetensors", "checkpoint.partial"
_FORMAT = 1


def _checksum(arrays: Mapping[str, np.ndarray]) -> int:
    total = 0
    for name in sorted(arrays):
        total = zlib.crc32(np.ascontiguousarray(arrays[name]).data, zlib.crc32(name.encode(), total))
    return total


def save(folder: Path, record: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
    """The last checkpoint stays until the new one is whole, and on the disk."""
    content = {**arrays, "record": np.frombuffer(json.dumps({"format": _FORMAT, **record}).encode(), np.uint8)}
    content["checksum"] = np.array(_checksum(content), np.int64)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with (folder / DRAFT).open("wb") as file:
            file.write(safetensors.numpy.save(content))
            file.flush()
            os.fsync(file.fileno())
        (folder / DRAFT).replace(folder / FILE)
    finally:
        (folder / DRAFT).unlink(missing_ok=True)


def load(folder: Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    try:
        arrays = safetensors.numpy.load((folder / FILE).read_bytes())
        if arrays.pop("checksum") != _checksum(arrays):
            raise ValueError("its checksum is wrong")
        record = json.loads(arrays.pop("record").tobytes())
        found = record["format"]
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
        raise damaged(folder) from error
    if found != _FORMAT:
        raise InputError(f"'{folder / FILE}' has format {found}, and this pycosim reads {_FORMAT}. Upgrade pycosim.")
    return record, arrays


def damaged(folder: Path) -> InputError:
    return InputError(f"'{folder / FILE}' is damaged. Restore it, or start again with --overwrite and no --resume.")

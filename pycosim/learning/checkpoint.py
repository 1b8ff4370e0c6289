"""The state of an unfinished run, as one safetensors file. It is data, so loading it runs no code."""

import json
import os
import typing
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from pycosim.errors import InputError
from pycosim.errors.annotations import mismatch
from pycosim.learning.curves import Row
from pycosim.vehicles.presets import PRESETS

FILE = "checkpoint.safetensors"
_FORMAT = 2


@dataclass(frozen=True)
class Checkpoint:
    identity: dict[str, Any]  # The seed and the settings.
    inputs: dict[str, str]  # The checksum of each file that they name.
    references: dict[str, float]  # The rivals' validation costs.
    versions: list[str]  # Of the code that has trained it, in turn.
    rows: list[Row]
    lowest_cost: float
    seconds: float
    arrays: Mapping[str, np.ndarray]

    def save(self, folder: Path) -> None:
        record = {"format": _FORMAT} | {name: value for name, value in vars(self).items() if name != "arrays"}
        content = {**self.arrays, "record": np.frombuffer(json.dumps(record).encode(), np.uint8)}
        content["checksum"] = np.array(_checksum(content), np.int64)
        with (folder / FILE).open("wb") as file:
            file.write(safetensors.numpy.save(content))
            file.flush()
            os.fsync(file.fileno())

    @classmethod
    def load(cls, folder: Path) -> "Checkpoint":
        try:
            arrays = safetensors.numpy.load((folder / FILE).read_bytes())
            if arrays.pop("checksum") != _checksum(arrays):
                raise ValueError("its checksum is wrong")
            record = json.loads(arrays.pop("record").tobytes())
            found = record["format"]
        except (safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
            raise damaged(folder, "it fails its checksum.") from error
        if fault := mismatch("format", found, int):
            raise damaged(folder, fault)
        if found > _FORMAT:
            raise InputError(
                f"'{folder / FILE}' has format {found}, and this pycosim reads {_FORMAT}. Upgrade pycosim."
            )
        added = {"inputs": {}, "versions": ["0.2.0"], "lowest_cost": np.inf} if found == 1 else {}
        record = added | record | {"arrays": arrays}
        for name, kind in typing.get_type_hints(cls).items():
            if fault := mismatch(name, record[name], kind) if name in record else f"it lacks {name}.":
                raise damaged(folder, fault)
        if found == 1:
            _upgrade(record)
        return cls(**{field.name: record[field.name] for field in fields(cls)})


def damaged(folder: Path, fault: str) -> InputError:
    remedy = "Restore it, or start again with --overwrite and no --resume."
    return InputError(f"'{folder / FILE}' is damaged: {fault} {remedy}")


def _checksum(arrays: Mapping[str, np.ndarray]) -> int:
    total = 0
    for name in sorted(arrays):
        total = zlib.crc32(np.ascontiguousarray(arrays[name]).data, zlib.crc32(name.encode(), total))
    return total


def _upgrade(record: dict[str, Any]) -> None:
    """Format 1 left unsaid that our cars with a steel spring had a linear tire, and that no TD3 actor was symmetric.

    It held a constant filter for PPO.
    """
    identity = record["identity"]
    if "lstm" in identity:
        identity["symmetric"] = False
    vehicle, parameters = str(identity.get("vehicle", "sedan")), identity.get("parameters", {})
    model = PRESETS.get(vehicle.lower(), [vehicle])[0]
    if model == "Suspension.FMUs.QuarterCar" and isinstance(parameters, dict):
        identity["parameters"] = {"tireLiftOff": False} | parameters
    record["arrays"] = {name: array for name, array in record["arrays"].items() if not name.endswith(".filter.weight")}

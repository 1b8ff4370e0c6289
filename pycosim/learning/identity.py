"""What makes a training run the same run, so that it may be resumed."""

import json
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pycosim.errors import InputError
from pycosim.learning.checkpoint import Checkpoint
from pycosim.report.provenance import checksum, code_version

_AFRESH = "start again with --overwrite and no --resume."
# Another version designs the rivals otherwise, and may sample the reward more finely.
_SAME, _ACROSS_VERSIONS = 1e-3, 0.05


@dataclass(frozen=True)
class RunIdentity:
    """The rivals' validation costs stand for what no checksum shows: the model, and functions given in Python."""

    settings: dict[str, Any]  # With the seed.
    inputs: dict[str, str]  # The checksum of each file that they name.
    references: dict[str, float]
    is_measured: bool = False  # Whether a road is.

    def check_continues(self, earlier: Checkpoint, folder: Path) -> None:
        before, now = earlier.identity, self.settings
        for key in (*before, *now):
            if before.get(key) != now.get(key):
                raise InputError(
                    f"The run in '{folder}' began with {key} = {before.get(key, 'unset')}, and now it is "
                    f"{now.get(key, 'unset')}. To resume, repeat its recipe, --seed and --set."
                )
        for file, expected in earlier.inputs.items():
            if self.inputs.get(file) != expected:
                raise InputError(
                    f"'{file}' has changed since the run in '{folder}' began. Change it back, or {_AFRESH}"
                )
        names, tolerance = list(earlier.references), _SAME
        if earlier.versions[-1:] != [code_version()]:
            # 0.2.0 validated on another stretch of a measured road.
            is_comparable = not (self.is_measured and earlier.versions[-1:] == ["0.2.0"])
            names, tolerance = (
                [name for name in names if name.startswith("passive") and is_comparable],
                _ACROSS_VERSIONS,
            )
        for name in names:
            if not math.isclose(earlier.references[name], self.references.get(name, math.nan), rel_tol=tolerance):
                raise InputError(
                    f"The vehicle, the roads or the reward have changed since the run in '{folder}' began. Change "
                    f"them back, or {_AFRESH}"
                )


def as_stored(settings: Any) -> Any:
    """As JSON holds them. An object goes by a name that is the same in the next process, as its address is not."""

    def describe(value: Any) -> Any:
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if isinstance(value, Mapping):
            return dict(value)
        if hasattr(value, "to_csv") and hasattr(value, "columns"):
            text = value.to_csv(lineterminator="\n")
            return f"a DataFrame with the checksum {checksum([text.encode()])}"
        return value.tolist() if hasattr(value, "tolist") else getattr(value, "__qualname__", type(value).__name__)

    return json.loads(json.dumps(settings, default=describe))

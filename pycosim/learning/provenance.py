"""What a result depends on beside its settings: the files that the settings name."""

import contextlib
import inspect
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pycosim.control.catalogue import is_run
from pycosim.report.provenance import checksum, named_file
from pycosim.vehicles.draws import as_list
from pycosim.vehicles.parts.fitted import is_fitted
from pycosim.vehicles.parts.storage import by_corners

#: Settings that may give each corner or axle a part of its own.
FOR_CORNERS = ("spring", "damper")
_REWARDS = ("reward", "training_reward")


def input_checksums(settings: Mapping[str, Any]) -> dict[str, str]:
    """Of the settings that are files, but for the vehicle and its spring, whose FMUs may be built again."""
    given = (item for key in ("road", "prior", *_REWARDS) for item in as_list(settings.get(key)))
    named = map(named_file, (*given, *by_corners("damper", settings.get("damper")).values()))
    return {str(file): checksum([file.read_bytes()]) for file, _ in filter(None, named)}


def reward_sources(settings: Mapping[str, Any]) -> dict[str, bytes]:
    """The text of the user's own rewards, under the names at which a run keeps them to be read."""
    sources = {}
    for key in _REWARDS:
        if file := named_file(settings.get(key)):
            sources[f"{key}.py.txt"] = file[0].read_bytes()
        elif callable(reward := settings.get(key)):
            # A function that was typed at a prompt has no source.
            with contextlib.suppress(OSError, TypeError):
                sources[f"{key}.py.txt"] = inspect.getsource(reward).encode()
    return sources


def for_each_part(key: str, setting: Any, change: Callable[[Any], Any]) -> Any:
    """A setting changed as a whole, or part by part if it is one such as `damper = "rear=FILE"`."""
    parts = by_corners("", setting) if key in FOR_CORNERS else {"": setting}
    return change(setting) if "" in parts else {word.strip("[]"): change(part) for word, part in parts.items()}


def beside(folder: Path, setting: Any, may_be_folder: bool = False) -> Any:
    """The setting with its full path, if it names a file, a fitted spring or a run that lies in this folder."""
    if isinstance(setting, list):
        return [beside(folder, item, may_be_folder) for item in setting]
    if not isinstance(setting, str):
        return setting
    joined = os.path.join(folder, setting)  # noqa: PTH118  Path would make `lqr` of `./lqr`.
    if file := named_file(joined):
        return f"{file[0]}{file[1]}"
    is_folder = may_be_folder and folder != Path() and (is_fitted(joined) or ("/" in setting and is_run(joined)))
    return joined if is_folder else setting

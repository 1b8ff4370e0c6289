"""What a result depends on beside its settings: the code, and the files that the settings name."""

import contextlib
import functools
import hashlib
import importlib.metadata
import inspect
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pycosim.control.catalogue import is_run
from pycosim.vehicles.draws import as_list
from pycosim.vehicles.parts.fitted import is_fitted

_REWARDS = ("reward", "training_reward")


@functools.cache
def code_version() -> str:
    """The release, and a checksum of the sources, which tells two checkouts of one release apart."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return f"{importlib.metadata.version('pycosim')}+{checksum(file.read_bytes() for file in sources)[:8]}"


def checksum(contents: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(content).digest() for content in contents)).hexdigest()[:16]


def named_file(setting: Any) -> tuple[Path, str] | None:
    """The file that a setting names, and any options after it, as in `track.crg:offset=0.7`."""
    text = os.fspath(setting) if isinstance(setting, str | os.PathLike) else ""
    names = (name for name in (text, text.rpartition(":")[0]) if Path(name).suffix and os.path.isfile(name))  # noqa: PTH113
    return next(((Path(name), text[len(name) :]) for name in names), None)


def input_checksums(settings: Mapping[str, Any]) -> dict[str, str]:
    """Of the settings that are files, but for the vehicle and its spring, whose FMUs may be built again."""
    keys = ("road", "prior", "damper", *_REWARDS)
    named = (named_file(item) for key in keys for item in as_list(settings.get(key)))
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

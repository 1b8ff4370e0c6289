"""FMUs that `build` gives to the user. One that follows its Modelica files has a note of its origin beside it."""

import dataclasses
import hashlib
import json
import os
import shutil
from pathlib import Path
from typing import Any

from pycosim.compiler.build import cached_fmu, file_digest, platforms
from pycosim.compiler.model import Model
from pycosim.storage.cache import cache_folder
from pycosim.storage.formats import PathLike, read_versioned
from pycosim.storage.outputs import output_file, staged

_FORMAT = 1
_ENTRIES = {"class": str, "sources": list[str], "digest": str, "fmu": str | None, "replaces": str | None}
_ENTRIES |= {"standard": str | None, "own_digest": str | None}


def deliver(model: Model, target: Path, follow: bool, overwrite: bool = False, platform: str | None = None) -> Path:
    """Write the model's FMU to a path. With `follow`, `current` renews it after the model's files have changed."""
    from filelock import FileLock

    # Commands that start together after an edit all come here, and wait for each other.
    turn = cache_folder("turns") / hashlib.sha256(os.fsencode(target.resolve())).hexdigest()[:24]
    with FileLock(turn), output_file(target, overwrite or bool(_origin(target)), model.sources) as draft:
        digest, own_digest = model.digest(), model.digest(with_standard=False)
        shutil.copyfile(cached_fmu(model, platform), draft)
        if follow:
            sources = [_route(source, target.resolve().parent) for source in model.sources]
            origin = {"format": _FORMAT, "class": model.name, "sources": sources, "digest": digest}
            standard = [_route(file, target.resolve().parent) for file in model.standard_files]
            origin |= {"standard": standard[-1] if standard else None, "own_digest": own_digest}
            # Two files cannot change at once, so the note also knows the FMU that is about to go.
            fmus = {"fmu": file_digest(draft), "replaces": file_digest(target) if _origin(target) else None}
            with staged(_note(target)) as note:
                note.write_text(json.dumps(origin | fmus, indent=2))
        else:
            _note(target).unlink(missing_ok=True)
    return target


def current(fmu: PathLike) -> Path:
    """The path of an FMU, rebuilt first if it follows Modelica files that have changed since."""
    fmu = Path(fmu)
    if origin := _origin(fmu):
        sources = [fmu.resolve().parent / source for source in origin["sources"]]
        # One that has left its sources behind stays as it is.
        if all(source.exists() for source in sources):
            model = Model.exactly(origin["class"], sources)
            standard = origin["standard"] and (fmu.resolve().parent / origin["standard"]).resolve()
            model = dataclasses.replace(model, standard_copy=standard)
            # Only an edit is a reason to look for another standard library, or to install one.
            is_gone = standard and not standard.exists()
            expected = origin["own_digest" if is_gone else "digest"]
            if (origin["fmu"], expected) != (file_digest(fmu), model.digest(with_standard=not is_gone)):
                deliver(model, fmu, follow=True, platform="win64" if "win64" in platforms(fmu) else None)
    return fmu


def _origin(fmu: Path) -> dict[str, Any] | None:
    """The note beside an FMU, unless the user has put another FMU in its place."""
    if not (fmu.is_file() and _note(fmu).is_file()):
        return None
    origin = read_versioned(_note(fmu), _FORMAT, _ENTRIES, added=dict.fromkeys(["replaces", "standard", "own_digest"]))
    # Version 0.2.0 named no FMU while it was renewing one.
    return origin if origin["fmu"] is None or file_digest(fmu) in (origin["fmu"], origin["replaces"]) else None


def _note(fmu: Path) -> Path:
    return fmu.with_name(f"{fmu.name}.origin")


def _route(source: Path, start: Path) -> str:
    """Relative, so that a project can be moved. No such path leads to another Windows drive."""
    return Path(os.path.relpath(source, start) if source.drive == start.drive else source).as_posix()

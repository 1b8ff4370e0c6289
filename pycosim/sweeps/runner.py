"""Run many trials, here or on a Dask cluster, and keep each as it finishes."""

import functools
import hashlib
import json
import logging
import pickle
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from pycosim.errors import InputError, SimulationError, check_count
from pycosim.solver.threads import cores
from pycosim.storage.cache import cache_folder
from pycosim.storage.formats import PathLike, existing_file, read_versioned
from pycosim.storage.outputs import staged
from pycosim.sweeps.processes import Attempt, Files, Processes, attempt_on_worker, map_paths, pack, unpack

Function = Callable[[Any, Path], Mapping[str, Any]]
Submit = Callable[[bytes, list[Path], float | None], Future[Attempt]]

_RECORD = "trial.json"
_FORMAT = 1

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    folder: Path  # With the files that the trial wrote. A failed trial has none.
    result: dict[str, Any]
    seconds: float
    error: str = ""
    warnings: Sequence[str] = ()
    was_kept: bool = False  # From an earlier call.


def run_trials(
    function: Function,
    trials: Mapping[str, Any],
    folder: PathLike,
    scheduler: str | None = None,
    workers: int | None = None,
    timeout: float | None = None,
) -> dict[str, Outcome]:
    """Call `function(settings, empty_folder)` for each name and its settings, in `workers` processes or on a cluster.

    The function is at the top of a module, and returns what JSON can hold. So can the settings, but for `Path`s: such a
    file or folder travels with the trial, and arrives as a path on the worker. A trial is not run again if `folder` has
    its result for the same settings and file contents. One that fails, crashes or times out does not stop the rest.
    """
    if workers is not None:
        check_count("workers", workers, 1)
    inputs = _Inputs()
    outcomes, waiting = {}, {}
    for name, settings in trials.items():
        sent, paths = inputs.replace(settings)
        identity = json.dumps([function.__module__, function.__qualname__, sent], default=_posix)
        label = re.sub(r"[^\w.=-]+", "-", name, flags=re.ASCII).strip(".-")[:60]
        home = Path(folder) / f"{label}-{hashlib.sha256(identity.encode()).hexdigest()[:10]}"
        if (home / _RECORD).is_file():
            stored = read_versioned(home / _RECORD, _FORMAT, ("result", "seconds"), {"warnings": ()})
            outcomes[name] = Outcome(home, **stored, was_kept=True)
        else:
            waiting[name] = (home, pickle.dumps((function, sent)), paths)
    if outcomes:
        log.info("%d of %d trials are already done.", len(outcomes), len(trials))
    if waiting:
        Path(folder).mkdir(parents=True, exist_ok=True)
        with _cluster(scheduler, inputs) if scheduler else _local(workers, inputs) as submit:
            names = {submit(call, paths, timeout): name for name, (_, call, paths) in waiting.items()}
            for future in as_completed(names):
                name = names.pop(future)
                outcomes[name] = outcome = _keep(future, waiting[name][0], name, trials[name])
                ending = f"failed: {outcome.error}" if outcome.error else f"took {outcome.seconds:.1f} s."
                log.info("Trial %d of %d, %s, %s", len(outcomes), len(trials), name, ending)
    return {name: outcomes[name] for name in trials}


def results(outcomes: Mapping[str, Outcome]) -> dict[str, dict[str, Any]]:
    """The result of each trial, for a study that needs them all."""
    if failed := [f"{name}: {outcome.error}" for name, outcome in outcomes.items() if outcome.error]:
        listed = "\n".join(failed[:10])
        raise SimulationError(f"{len(failed)} of {len(outcomes)} trials failed. A rerun tries only these.\n{listed}")
    return {name: outcome.result for name, outcome in outcomes.items()}


def portable(vehicle: PathLike) -> Path:
    """A folder that stands for a vehicle on workers that have no OpenModelica."""
    from pycosim.vehicles.vehicle import Vehicle

    with tempfile.TemporaryDirectory(prefix="pycosim-") as scratch:
        Vehicle.load(vehicle).save(Path(scratch))
        return parcel("vehicle", pack(Path(scratch)))


def parcel(name: str, files: Files) -> Path:
    """A folder in the cache that holds these files."""
    from filelock import FileLock

    folder = cache_folder("parcels") / _digest(files) / name
    with FileLock(f"{folder.parent}.lock"):
        if not folder.exists():
            with staged(folder) as draft:
                unpack(files, draft)
    return folder


def _digest(files: Files) -> str:
    digests = [(name, hashlib.sha256(content).digest()) for name, content in files.items()]
    return hashlib.sha256(repr(digests).encode()).hexdigest()[:16]


class _Inputs:
    """The files that settings name. Each is read once, and known by its content."""

    def __init__(self) -> None:
        self.files: dict[Path, Files] = {}
        self._places: dict[Path, PurePosixPath] = {}

    def replace(self, settings: Any) -> tuple[Any, list[Path]]:
        """The settings as a worker gets them, and the paths that were in them."""
        paths: list[Path] = []

        def place(path: Path) -> PurePosixPath:
            if path not in self.files:
                self._read(path)
            paths.append(path)
            return self._places[path]

        return map_paths(settings, Path, place), list(dict.fromkeys(paths))

    def _read(self, path: Path) -> None:
        content = pack(path) if path.is_dir() else {"": existing_file(path).read_bytes()}
        self._places[path] = place = PurePosixPath(_digest(content), path.resolve().name)
        self.files[path] = {str(place / name): data for name, data in content.items()}


def _posix(value: Any) -> Any:
    return value.as_posix() if hasattr(value, "as_posix") else value.tolist()


def _keep(future: Future[Attempt], home: Path, name: str, settings: Any) -> Outcome:
    error = future.exception()
    attempt = Attempt(error=f"{type(error).__name__}: {error}") if error else future.result()
    if not attempt.error:
        record = {"format": _FORMAT, "name": name, "settings": settings, "seconds": attempt.seconds}
        text = json.dumps(record | {"result": attempt.result, "warnings": attempt.warnings}, indent=2, default=_posix)
        with staged(home) as draft:
            unpack({**attempt.files, _RECORD: text.encode()}, draft)
    return Outcome(home, attempt.result, attempt.seconds, attempt.error, attempt.warnings)


@contextmanager
def _local(workers: int | None, inputs: _Inputs) -> Iterator[Submit]:
    processes, pool = Processes(), ThreadPoolExecutor(workers or cores())
    try:
        yield lambda call, paths, timeout: pool.submit(
            processes.attempt, call, [inputs.files[path] for path in paths], timeout
        )
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        processes.close()
        pool.shutdown()


@contextmanager
def _cluster(address: str, inputs: _Inputs) -> Iterator[Submit]:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--scheduler needs Dask. Install pycosim with its extra: pycosim[cluster].") from error
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at '{address}'. Give the address that `dask scheduler` prints."
        ) from error
    with client:
        if not client.nthreads():
            log.warning("The cluster has no worker yet. The trials wait for `dask worker %s`.", address)
        executor = client.get_executor(pure=False)
        # As a task, a file is sent once and outlives the worker that holds it. Scattered data would not.
        shared = functools.cache(lambda path: client.submit(pickle.loads, pickle.dumps(inputs.files[path])))
        yield lambda call, paths, timeout: executor.submit(attempt_on_worker, call, list(map(shared, paths)), timeout)

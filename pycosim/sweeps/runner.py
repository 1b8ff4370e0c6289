"""Run many trials, here or on a Dask cluster, and keep each as it finishes."""

import functools
import hashlib
import itertools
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
from pycosim.report.provenance import checksum, code_version
from pycosim.solver.threads import cores
from pycosim.storage.cache import cached
from pycosim.storage.formats import PathLike, existing_file, read_versioned
from pycosim.storage.outputs import staged
from pycosim.sweeps.processes import Attempt, Files, Processes, attempt_on_worker, map_paths, pack, unpack

Function = Callable[[Any, Path], Mapping[str, Any]]
Submit = Callable[[bytes, list[Path], float | None], Future[Attempt]]

_RECORD = "trial.json"
_FORMAT = 2

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrialResult:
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
) -> dict[str, TrialResult]:
    """Call `function(settings, empty_folder)` for each name and its settings, in `workers` processes or on a cluster.

    The function is at the top of a module, and returns what JSON can hold. So can the settings, but for `Path`s: such a
    file or folder travels with the trial, and arrives as a path on the worker. A trial is not run again if `folder` has
    its result, undamaged, for the same settings, file contents and pycosim. One that fails, crashes or times out does
    not stop the rest.
    """
    if workers is not None:
        check_count("workers", workers, 1)
    inputs = _Inputs()
    outcomes, waiting = {}, {}
    for name, settings in trials.items():
        sent, paths = inputs.replace(settings)
        identity = json.dumps([code_version(), function.__module__, function.__qualname__, sent], default=_posix)
        label = re.sub(r"[^\w.=-]+", "-", name, flags=re.ASCII).strip(".-")[:60]
        home = Path(folder) / f"{label}-{hashlib.sha256(identity.encode()).hexdigest()[:10]}"
        found = _kept_or_vacant(home)
        if isinstance(found, TrialResult):
            outcomes[name] = found
        else:
            call = functools.partial(_call, code_version(), function)
            waiting[name] = (found, pickle.dumps((call, sent)), paths)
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


def results(outcomes: Mapping[str, TrialResult]) -> dict[str, dict[str, Any]]:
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
    return cached("parcels", f"{name}-{_digest(files)}", lambda folder: unpack(files, folder / name)) / name


def _digest(files: Files) -> str:
    return checksum(part for name, content in files.items() for part in (name.encode(), content))


def _call(version: str, function: Function, settings: Any, folder: Path) -> Mapping[str, Any]:
    if version != code_version():
        raise InputError(f"The worker has pycosim {code_version()}, and not {version}. Install the same one on both.")
    return function(settings, folder)


def _kept_or_vacant(home: Path) -> TrialResult | Path:
    """The trial's earlier result, or else the folder for a new one. A damaged folder is passed over, and stays."""
    faults = []
    for folder in itertools.chain([home], (Path(f"{home}-{k}") for k in itertools.count(2))):
        if not folder.exists():
            break
        try:
            return _load(folder)
        except InputError as error:
            faults.append(error)
    if faults:
        log.warning("A trial runs again, in '%s'. %s", folder, faults[-1])
    return folder


def _load(folder: Path) -> TrialResult:
    types = {"result": dict[str, Any], "seconds": float, "warnings": list[str], "checksums": dict[str, str]}
    stored = read_versioned(folder / _RECORD, _FORMAT, types)
    found = _checksums(stored["result"], pack(folder))
    for name, expected in stored.pop("checksums").items():
        if found.get(name) != expected:
            raise InputError(f"'{folder / name}' is damaged or missing.")
    return TrialResult(folder, **stored, was_kept=True)


def _checksums(result: Mapping[str, Any], files: Files) -> dict[str, str]:
    contents = {**files, _RECORD: json.dumps(result).encode()}
    return {name: checksum([content]) for name, content in contents.items() if not Path(name).name.startswith(".")}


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


def _keep(future: Future[Attempt], home: Path, name: str, settings: Any) -> TrialResult:
    error = future.exception()
    attempt = Attempt(error=f"{type(error).__name__}: {error}") if error else future.result()
    if not attempt.error:
        record = {"format": _FORMAT, "pycosim": code_version(), "name": name, "settings": settings}
        record |= {"seconds": attempt.seconds, "result": attempt.result, "warnings": attempt.warnings}
        text = json.dumps(record | {"checksums": _checksums(attempt.result, attempt.files)}, indent=2, default=_posix)
        with staged(home) as draft:
            unpack({**attempt.files, _RECORD: text.encode()}, draft)
    return TrialResult(home, attempt.result, attempt.seconds, attempt.error, attempt.warnings)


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

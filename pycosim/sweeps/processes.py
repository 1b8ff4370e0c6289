"""Processes that run one trial at a time, so that a crash or a hang ends only that trial."""

import gc
import json
import logging.handlers
import os
import pickle
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any

from pycosim.errors import InputError, SimulationError
from pycosim.fmi import watchdog
from pycosim.fmi.child import Child

#: Contents by relative path.
Files = Mapping[str, bytes]

# The trials fill the cores between them.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


@dataclass(frozen=True)
class Attempt:
    result: dict[str, Any] = field(default_factory=dict)
    files: Files = field(default_factory=dict)
    seconds: float = 0.0
    error: str = ""
    warnings: Sequence[str] = ()


class Processes:
    """As many as are in use at once. Each is kept for the next trial, because importing torch takes seconds."""

    def __init__(self) -> None:
        self._all: list[Child] = []
        self._idle: list[Child] = []
        self._lock = threading.Lock()
        self._is_closed = False

    def attempt(self, call: bytes, inputs: list[Files], timeout: float | None) -> Attempt:
        """Run a pickled function and its settings, whose `PurePosixPath`s lead to the inputs."""
        with tempfile.TemporaryDirectory(prefix="pycosim-", ignore_cleanup_errors=True) as scratch:
            for files in inputs:
                unpack(files, Path(scratch, "inputs"))
            process = self._take()
            started, timer = time.monotonic(), threading.Timer(timeout or threading.TIMEOUT_MAX, process.kill)
            timer.daemon = True
            timer.start()
            try:
                process.send((call, Path(scratch)))
                attempt = process.receive()
            finally:
                timer.cancel()
            if attempt is None:
                status = process.stop()
                if timeout and time.monotonic() - started >= timeout:
                    return Attempt(error=f"It ran past the timeout of {timeout:g} s.")
                return Attempt(error=f"Its process died with status {status}, as when memory runs out.")
            if isinstance(attempt, watchdog.Fault):
                process.stop()
                return Attempt(error=f"{attempt.fmu} stopped at t = {attempt.time:.6g} s: {attempt.reason}.")
            self._idle.append(process)
            return attempt

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        for process in self._all:
            process.stop()

    def _take(self) -> Child:
        with self._lock:
            if self._is_closed:
                raise SimulationError("The trials were stopped.")
            while self._idle:
                if (process := self._idle.pop()).is_alive:
                    return process
            self._all.append(Child(_serve, _ONE_THREAD))
            return self._all[-1]


_resident = Processes()


def attempt_on_worker(call: bytes, inputs: list[Files], timeout: float | None) -> Attempt:
    """For a cluster's worker, whose processes last as long as it does."""
    return _resident.attempt(call, inputs, timeout)


def pack(folder: Path) -> dict[str, bytes]:
    files = (file for file in sorted(folder.rglob("*")) if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def unpack(files: Files, folder: Path) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def map_paths(settings: Any, kind: type, change: Callable[[Any], Any]) -> Any:
    """The settings with each path of a kind changed, however deep in dicts and lists it lies."""
    if isinstance(settings, Mapping):
        return {key: map_paths(value, kind, change) for key, value in settings.items()}
    if type(settings) in (list, tuple):
        return type(settings)(map_paths(item, kind, change) for item in settings)
    return change(settings) if isinstance(settings, kind) else settings


def _serve(requests: Iterator[tuple[bytes, Path]]) -> Iterator[Attempt]:
    logged = logging.handlers.BufferingHandler(sys.maxsize)
    logging.getLogger("pycosim").addHandler(logged)
    for count, (call, scratch) in enumerate(requests):
        attempt = _run(call, scratch)
        # This process may be killed while it idles, so the trial's FMUs are freed now.
        gc.collect()
        if not count:
            gc.freeze()  # What the first trial imported stays, and would take 90 ms to look through each time.
        warnings = (record.getMessage().replace(f"{scratch}{os.sep}", "") for record in logged.buffer)
        yield replace(attempt, warnings=list(dict.fromkeys(warnings)))
        logged.flush()


def _run(call: bytes, scratch: Path) -> Attempt:
    folder = scratch / "trial"
    try:
        function, settings = pickle.loads(call)
        folder.mkdir()
        started = time.perf_counter()
        result = function(map_paths(settings, PurePosixPath, (scratch / "inputs").joinpath), folder)
        plain = json.loads(json.dumps(result, default=lambda array: array.tolist()))
        return Attempt(plain, pack(folder), time.perf_counter() - started)
    except (InputError, SimulationError, OSError) as error:
        return Attempt(error=str(error))
    except Exception as error:
        traceback.print_exc()
        return Attempt(error=f"{type(error).__name__}: {error}")

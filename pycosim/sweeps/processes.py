"""Processes that run one trial at a time, so that a crash or a hang ends only that trial.

The pools of `multiprocessing` would not do: one crash breaks them, they import the user's script again, and a Dask
worker may not start them.
"""

import contextlib
import json
import logging.handlers
import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any

from pycosim.errors import InputError, SimulationError
from pycosim.fmi import watchdog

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
        self._all: list[subprocess.Popen[bytes]] = []
        self._idle: list[subprocess.Popen[bytes]] = []
        self._lock = threading.Lock()
        self._is_closed = False

    def attempt(self, call: bytes, inputs: list[Files], timeout: float | None) -> Attempt:
        """Run a pickled function and its settings, whose `PurePosixPath`s lead to the inputs."""
        with tempfile.TemporaryDirectory(prefix="pycosim-", ignore_cleanup_errors=True) as scratch:
            for files in inputs:
                unpack(files, Path(scratch, "inputs"))
            process: Any = self._take()
            started, timer = time.monotonic(), threading.Timer(timeout or threading.TIMEOUT_MAX, process.kill)
            timer.daemon = True
            timer.start()
            try:
                pickle.dump((call, Path(scratch)), process.stdin)
                process.stdin.flush()
                attempt = pickle.load(process.stdout)
            except (EOFError, OSError, ValueError, pickle.UnpicklingError):
                status = _end(process)
                if timeout and time.monotonic() - started >= timeout:
                    return Attempt(error=f"It ran past the timeout of {timeout:g} s.")
                return Attempt(error=f"Its process died with status {status}, as when memory runs out.")
            finally:
                timer.cancel()
            if isinstance(attempt, watchdog.Fault):
                _end(process)
                return Attempt(error=f"{attempt.fmu} stopped at t = {attempt.time:.6g} s: {attempt.reason}.")
            self._idle.append(process)
            return attempt

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        for process in self._all:
            _end(process)

    def _take(self) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._is_closed:
                raise SimulationError("The trials were stopped.")
            while self._idle:
                if (process := self._idle.pop()).poll() is None:
                    return process
            environment = os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
            command = [sys.executable, "-P", "-c", f"import {__name__} as trials; trials.serve()"]
            self._all.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment))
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


def serve() -> None:
    """Answer requests until the parent closes its pipe or dies, even in the middle of a trial."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    requests: queue.SimpleQueue[tuple[bytes, Path]] = queue.SimpleQueue()

    def listen() -> None:
        try:
            while True:
                requests.put(pickle.load(incoming))
        finally:
            os._exit(0)

    def reply(message: Attempt | watchdog.Fault) -> None:
        pickle.dump(message, outgoing)
        outgoing.flush()

    watchdog.enforce(reply)
    threading.Thread(target=listen, daemon=True).start()
    logged = logging.handlers.BufferingHandler(sys.maxsize)
    logging.getLogger("pycosim").addHandler(logged)
    while True:
        call, scratch = requests.get()
        attempt = _run(call, scratch)
        warnings = (record.getMessage().replace(f"{scratch}{os.sep}", "") for record in logged.buffer)
        reply(replace(attempt, warnings=list(dict.fromkeys(warnings))))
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


def _end(process: Any) -> int:
    process.kill()
    for pipe in (process.stdin, process.stdout):
        with contextlib.suppress(OSError):
            pipe.close()
    return process.wait()

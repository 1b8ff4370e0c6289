"""A child process that answers requests, so that a crash or a hang in an FMU ends only that process.

`multiprocessing` would not do. A fork inherits this process's instances, a spawned process runs the user's script
again, one crash breaks a pool, and a Dask worker may not start one.
"""

import contextlib
import importlib
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from pycosim.errors import InputError, SimulationError
from pycosim.fmi import watchdog

#: Takes the requests as they come, and yields an answer to each.
Server = Callable[[Iterator[Any]], Iterator[Any]]


class Child:
    """Runs a server that is a module's own function. The child ends when its parent does."""

    def __init__(self, server: Server, variables: Mapping[str, str] = {}) -> None:
        arguments = [server.__module__, server.__name__, str(os.getpid())]
        self._process: Any = subprocess.Popen(
            [sys.executable, "-P", "-c", f"import {__name__} as child; child._serve()", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | dict(variables) | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        )
        self.kill = self._process.kill

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def send(self, request: object) -> None:
        """If the child is gone, `receive` will say so."""
        with contextlib.suppress(OSError, ValueError):
            pickle.dump(request, self._process.stdin, pickle.HIGHEST_PROTOCOL)
            self._process.stdin.flush()

    def receive(self) -> Any:
        """The next answer, a `watchdog.Fault` as the child's last words, or None if it has died without any.

        An error of ours that ends the server is raised here.
        """
        try:
            answer = pickle.load(self._process.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            return None
        if isinstance(answer, Exception):
            raise answer
        return answer

    def stop(self, patience: float = 0.0) -> int:
        """Give the server this many seconds to clean up, end it, and give its status."""
        try:
            # A fork of this process may hold the pipe open, so its end would be no sign to the child.
            if patience:
                self.send(None)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(patience)
        finally:
            self.kill()
            for pipe in (self._process.stdin, self._process.stdout):
                with contextlib.suppress(OSError):
                    pipe.close()
        return self._process.wait()


def _serve() -> None:
    module, name, parent = sys.argv[1:]
    # Ctrl-C is the parent's to handle. What the FMU prints or reads must stay out of the pipes.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    def reply(answer: object) -> None:
        pickle.dump(answer, outgoing, pickle.HIGHEST_PROTOCOL)
        outgoing.flush()

    def requests() -> Iterator[Any]:
        with contextlib.suppress(EOFError):
            while (request := pickle.load(incoming)) is not None:
                yield request

    watchdog.enforce(reply)
    threading.Thread(target=_end_with, args=(int(parent),), daemon=True).start()
    try:
        for answer in getattr(importlib.import_module(module), name)(requests()):
            reply(answer)
    except (InputError, SimulationError) as error:
        reply(error)
    except BrokenPipeError:
        pass
    # Tearing down an interpreter that has loaded Numba takes longer than most servers' work.
    sys.stdout.flush()
    os._exit(0)


def _end_with(parent: int) -> None:
    """End this process once its parent has gone, even in the middle of a request."""
    if sys.platform == "win32":
        import _winapi

        _winapi.WaitForSingleObject(_winapi.OpenProcess(_winapi.SYNCHRONIZE, False, parent), _winapi.INFINITE)
    else:
        while os.getppid() == parent:
            time.sleep(0.2)
    os._exit(0)

"""Last words for a process whose FMU crashes or hangs. Nothing can save it, but it can say which FMU, and when.

The command line and the worker processes ask for this. It costs a step nothing: the kernels count their passes through
each lane anyway, and a thread looks at the counts.
"""

import atexit
import contextlib
import ctypes
import faulthandler
import functools
import os
import select
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from pycosim.errors import InputError

TIMEOUT = 30.0
_LOOKS = 10  # In one timeout. Counting them, and not the clock, lets a process be suspended.
_GRACE = 1.0  # Seconds that an FMU has to return after Ctrl-C.
_CRASHES = {
    "SIGSEGV": "a segmentation fault",
    "SIGBUS": "a bus error",
    "SIGFPE": "an arithmetic fault",
    "SIGILL": "an illegal instruction",
    "SIGABRT": "a call to abort()",
}
_Handler = ctypes.CFUNCTYPE(None, ctypes.c_int)


@dataclass(frozen=True)
class Fault:
    fmu: str
    lane: int | None  # None if the FMU was being loaded, instantiated or freed.
    time: float
    reason: str


def _print(fault: Fault) -> None:
    when = "while it was being loaded or closed" if fault.lane is None else f"at t = {fault.time:.6g} s"
    os.write(2, f"Error: {fault.fmu} stopped {when}: {fault.reason}.\n".encode())


_report: Callable[[Fault], None] | None = None
_watched: dict[object, tuple[str, Any]] = {}  # The passes and times of a batch's lanes, or None during a single call.
_speaking = threading.Lock()
_signals: list[socket.socket] = []  # Python writes the number of each signal to the last, even while C code runs.


def enforce(report: Callable[[Fault], None] = _print) -> None:
    """From now on, report a crash or a hang inside an FMU, and end the process with status 1."""
    global _report
    _report = report
    if not _signals and threading.current_thread() is threading.main_thread():
        _signals.extend(socket.socketpair())
        _signals[1].setblocking(False)
        signal.set_wakeup_fd(_signals[1].fileno(), warn_on_full_buffer=False)


def timeout() -> float:
    text = os.environ.get("PYCOSIM_TIMEOUT") or TIMEOUT
    with contextlib.suppress(ValueError):
        if 0 < float(text) < 1e9:
            return float(text)
    raise InputError(f"PYCOSIM_TIMEOUT is '{text}', but must be a positive number of seconds.")


def watch(fmu: str, lanes: Any) -> Callable[[], object]:
    """Watch the passes and the times of an FMU's lanes, until the result is called."""
    if _report:
        _arm(os.getpid())
    key = object()
    _watched[key] = fmu, lanes
    return functools.partial(_watched.pop, key)


@contextlib.contextmanager
def calling(fmu: str) -> Iterator[None]:
    """Watch a call that is made outside the kernels."""
    unwatch = watch(fmu, None)
    try:
        yield
    finally:
        unwatch()


def _running() -> list[tuple[object, str, Any]]:
    """A block's FMU comes after its host."""
    watched = _watched.copy().items()
    return [(key, fmu, lanes) for key, (fmu, lanes) in watched if lanes is None or (lanes[0] % 2).any()]


def _end(reason: str, status: int = 1) -> None:
    """End the process, if an FMU is running."""
    if _report and (running := _running()):
        _speaking.acquire()
        lanes, fmu = running[0][2], running[-1][1]
        lane = None if lanes is None else int((lanes[0] % 2).argmax())
        _report(Fault(fmu, lane, 0.0 if lane is None else float(lanes[1][lane]), reason))
        os._exit(status)


@functools.cache
def _arm(process: int) -> object:
    """Once for each process, because a fork has no threads. The result keeps the callbacks alive."""
    threading.Thread(target=_look_out, args=(timeout(),), name="pycosim-guard", daemon=True).start()
    libc = ctypes.CDLL(None if os.name == "posix" else "ucrtbase")
    crashes = {getattr(signal, name): text for name, text in _CRASHES.items() if hasattr(signal, name)}
    advice = "Check its parameters and inputs, or ask its maker"

    @_Handler
    def on_crash(number: int) -> None:
        _end(f"its own code crashed, with {crashes[number]}. {advice}")
        libc.signal(number, None)
        getattr(libc, "raise")(number)

    # Python's own handlers wait for the C code to return, which it never will.
    faulthandler.disable()
    for number in crashes:
        libc.signal(number, on_crash)
    # This passes each signal on, and on a stack of its own, so that an overflow of the usual one is caught too.
    faulthandler.enable(os.open(os.devnull, os.O_WRONLY), all_threads=False)
    on_exit = _Handler(lambda _: _end(f"its own code called exit(). {advice}"))
    if os.name == "posix":
        handle = ctypes.c_void_p(id(on_exit))
        libc["__cxa_atexit"](on_exit, None, handle)
        # A callback must not outlive the interpreter.
        atexit.register(libc["__cxa_finalize"], handle)
    return on_crash, on_exit


def _progress() -> list[object]:
    return [key if lanes is None else lanes[0].tobytes() for key, _, lanes in _running()]


def _look_out(limit: float) -> None:
    before, still = None, 0
    while True:
        if _is_interrupted_within(limit / _LOOKS) and (now := _progress()):
            # Python acts on Ctrl-C only once the FMU has returned.
            time.sleep(_GRACE)
            if _progress() == now:
                _end("it was interrupted, and its own code did not return", 128 + signal.SIGINT)
        now = _progress()
        before, still = now, still + 1 if now and now == before else 0
        if still >= _LOOKS:
            _end(f"its own code hung for {limit:g} s. If it is only slow, set PYCOSIM_TIMEOUT to more seconds")


def _is_interrupted_within(seconds: float) -> bool:
    if not _signals:
        time.sleep(seconds)
        return False
    return bool(select.select(_signals[:1], [], [], seconds)[0]) and signal.SIGINT in _signals[0].recv(4096)

"""What OpenModelica's FMUs need beyond the FMI standard. Each function leaves other tools' FMUs alone."""

import ctypes
import os
import re
from collections.abc import Callable
from typing import Any


class _FileInfo(ctypes.Structure):
    _fields_ = [("file", ctypes.c_char_p), *((name, ctypes.c_int) for name in ("line", "a", "b", "c", "d"))]


_int = ctypes.c_int
_MessageFunction = ctypes.CFUNCTYPE(None, _int, _int, _FileInfo, _int, ctypes.c_char_p, _int, ctypes.c_void_p)
_TerminateFunction = ctypes.CFUNCTYPE(None, _FileInfo, ctypes.c_char_p)


def capture_messages(dll: ctypes.CDLL, receive: Callable[[str], None]) -> object:
    """Redirect the messages that would go to C's standard output. Keep the result as long as the library."""

    def forward(kind: int, stream: int, info: Any, indent: int, text: bytes, subline: int, indices: int) -> None:
        place = f" ({os.fsdecode(info.file).lstrip('/')}:{info.line})" if info.line else ""
        receive(text.decode(errors="replace") + place)

    return _redirect(dll, "messageFunction", _MessageFunction(forward))


def capture_terminate(dll: ctypes.CDLL, flag: ctypes.c_int64) -> object:
    """Make Modelica's terminate() set a flag, where it would print and fail. Keep the result as long as the library."""
    return _redirect(dll, "omc_terminate", _TerminateFunction(lambda *_: setattr(flag, "value", 1)))


def _redirect(dll: ctypes.CDLL, pointer: str, callback: Any) -> object:
    if hasattr(dll, pointer):
        ctypes.c_void_p.in_dll(dll, pointer).value = ctypes.cast(callback, ctypes.c_void_p).value
    return callback


def is_beyond_retry(message: str) -> bool:
    """After a failed nonlinear solve, an instance returns its old solution with status OK until it is reset."""
    return "non-linear system" in message.lower() or "nonlinear system" in message.lower()


def hides_model_exchange(description: Any) -> bool:
    """A Co-Simulation export has the Model Exchange functions too, and they spare it its Euler steps."""
    is_ours = description.fmiVersion == "2.0" and "OpenModelica" in (description.generationTool or "")
    return is_ours and description.coSimulation is not None and bool(description.derivatives)


def reading_completes_a_step(description: Any) -> bool:
    """In this version GetReal does all that CompletedIntegratorStep does, but for choosing among possible states."""
    is_known = bool(re.search(r"OpenModelica\D*1\.27\.", description.generationTool or ""))
    return is_known and not any("STATESET" in variable.name for variable in description.modelVariables)


def thrifty(dll: ctypes.CDLL, instantiate: Callable[[], int]) -> Callable[[], int]:
    """Wrap instantiation so that it does not use up one of the process's 1,024 pthread keys each time."""
    if os.name != "posix" or not hasattr(dll, "mmc_thread_data_key"):
        return instantiate
    libc = ctypes.CDLL(None)
    libc.pthread_getspecific.restype = ctypes.c_void_p
    key = ctypes.c_uint.in_dll(dll, "mmc_thread_data_key")
    # An instance only points the key at its own error handler if the key was set when it was made. So the first
    # instance is never used, and the rest can fail safely on any thread.
    instantiate()
    anchor = ctypes.c_void_p(libc.pthread_getspecific(key))

    def instantiate_and_free_key() -> int:
        previous = key.value
        libc.pthread_setspecific(key, anchor)
        component = instantiate()
        if key.value != previous:
            libc.pthread_key_delete(previous)
        return component

    return instantiate_and_free_key

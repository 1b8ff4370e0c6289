"""What OpenModelica's FMUs need beyond the FMI standard. Each function leaves other tools' FMUs alone."""

import ctypes
import functools
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from pycosim.fmi import files


class _FileInfo(ctypes.Structure):
    _fields_ = [("file", ctypes.c_char_p), *((name, ctypes.c_int) for name in ("line", "a", "b", "c", "d"))]


_int, _text, _word = ctypes.c_int, ctypes.c_char_p, ctypes.c_void_p
_MessageFunction = ctypes.CFUNCTYPE(None, _int, _int, _FileInfo, _int, _text, _int, _word)
_OldMessageFunction = ctypes.CFUNCTYPE(None, _int, _int, _int, _text, _int, _word)
_TerminateFunction = ctypes.CFUNCTYPE(None, _FileInfo, _text)
_KEY, _POOL = "mmc_thread_data_key", "memory_pools"


class Runtime:
    """The part of OpenModelica that a loaded binary holds. Keep it as long as the binary."""

    def __init__(self, dll: ctypes.CDLL, tool: str, receive: Callable[[str], None], end_flag: ctypes.c_int64) -> None:
        self._dll, self._anchor = dll, _word()
        self._callbacks = {
            # Messages would go to C's standard output, and Modelica's terminate() would print and fail.
            "messageFunction": _message_function(tool, receive),
            "omc_terminate": _TerminateFunction(lambda *_: setattr(end_flag, "value", 1)),
        }
        for name, callback in self._callbacks.items():
            if callback and hasattr(dll, name):
                _word.in_dll(dll, name).value = ctypes.cast(callback, _word).value

    @contextmanager
    def instantiating(self, instantiate: Callable[[], int]) -> Iterator[None]:
        """Keep a new instance from using up one of the process's 1,024 pthread keys."""
        if os.name != "posix" or not hasattr(self._dll, _KEY):
            yield
            return
        key, libc = ctypes.c_uint.in_dll(self._dll, _KEY), _libc()
        # An instance only points the key at its own error handler if the key was set when it was made. So the first
        # instance is never used, and the rest can fail safely on any thread.
        if not self._anchor:
            instantiate()
            self._anchor = _word(libc.pthread_getspecific(key))
        previous = key.value
        libc.pthread_setspecific(key, self._anchor)
        yield
        if key.value != previous:
            libc.pthread_key_delete(previous)

    @contextmanager
    def freeing(self, is_last: bool) -> Iterator[None]:
        """Freeing any instance frees the memory pool that they all share, unless it is hidden meanwhile."""
        pool = _word.in_dll(self._dll, _POOL) if hasattr(self._dll, _POOL) and not is_last else _word()
        kept, pool.value = pool.value, None
        yield
        pool.value = kept
        # Old versions do not show their pool, and crash if they have none. This table starts with its maker.
        if not (kept or is_last) and hasattr(self._dll, "omc_alloc_interface"):
            ctypes.CFUNCTYPE(None).in_dll(self._dll, "omc_alloc_interface")()


def runtime(
    dll: ctypes.CDLL, description: Any, receive: Callable[[str], None], end_flag: ctypes.c_int64
) -> Runtime | None:
    tool = description.generationTool or ""
    return Runtime(dll, tool, receive, end_flag) if hasattr(dll, _KEY) or "OpenModelica Compiler" in tool else None


@functools.cache
def _libc() -> ctypes.CDLL:
    libc = ctypes.CDLL(None)
    libc.pthread_getspecific.restype = _word
    return libc


def _message_function(tool: str, receive: Callable[[str], None]) -> Any:
    """It gained an argument on the way to version 1.21. Where its form is not known, there is none."""

    def forward(kind: int, stream: int, info: Any, indent: int, text: bytes, subline: int, indices: int) -> None:
        place = f" ({os.fsdecode(info.file).rpartition('//')[2]}:{info.line})" if info.line else ""
        receive(text.decode(errors="replace") + place)

    found = re.search(r"(\d+)\.(\d+)\.\d+(.dev)?", tool)
    version = found and (int(found[1]), int(found[2]))
    if not found or not version or (version == (1, 21) and found[3]):
        return None
    if version < (1, 21):
        return _OldMessageFunction(lambda kind, stream, *rest: forward(kind, stream, _FileInfo(), *rest))
    return _MessageFunction(forward)


def is_beyond_retry(message: str) -> bool:
    """After a failed nonlinear solve, an instance returns its old solution with status OK until it is reset."""
    return "non-linear system" in message.lower() or "nonlinear system" in message.lower()


def is_maker(description: Any) -> bool:
    return "OpenModelica" in (description.generationTool or "")


def copied_states(content: bytes, description: Any) -> dict[str, str]:
    """The variables that are only copies of another, as an output is of a state, and the names of their originals."""
    if not is_maker(description):
        return {}
    names = [unknown.variable.derivative.name for unknown in description.derivatives]
    copies = {name.removeprefix("_D_outputAlias_"): name for name in names}
    identifier = (description.modelExchange or description.coSimulation).modelIdentifier
    with suppress(KeyError):
        listed = files.read(content, f"resources/{identifier}_info.json").decode(errors="replace")
        pattern = r'"section":"regular","tag":"assign","defines":\["([^"]+)"\],"uses":\["([^"]+)"\],"equation":\["\2"\]'
        for name, original in re.findall(pattern, listed):
            copies[name] = copies.get(original, original.replace("$", "_D_"))
    return copies


def hides_model_exchange(description: Any) -> bool:
    """A Co-Simulation export has the Model Exchange functions too, and they spare it its Euler steps."""
    is_ours = description.fmiVersion == "2.0" and is_maker(description)
    return is_ours and description.coSimulation is not None and bool(description.derivatives)


def has_no_destructors(content: bytes, description: Any) -> bool:
    """Whether its sources show that freeing an instance would close no file, and return no licence."""
    identifier = (description.modelExchange or description.coSimulation).modelIdentifier
    try:
        return b"_destructor" not in files.read(content, f"sources/{identifier}_01exo.c")
    except KeyError:
        return False


def reading_completes_a_step(description: Any) -> bool:
    """In this version GetReal does all that CompletedIntegratorStep does, but for choosing among possible states."""
    is_known = bool(re.search(r"OpenModelica\D*1\.27\.", description.generationTool or ""))
    return is_known and not any("STATESET" in variable.name for variable in description.modelVariables)

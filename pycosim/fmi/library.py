"""An FMU's loaded binary and its instances. Both live as long as the process, because freeing them leaks."""

import contextlib
import ctypes
import shutil
import threading
from collections import deque
from pathlib import Path

import fmpy
from fmpy import fmi2
from fmpy.logging import addLoggerProxy

from pycosim.errors import InputError, SimulationError
from pycosim.files import staged
from pycosim.fmi import openmodelica
from pycosim.fmi.archive import Fmu

_loading = threading.Lock()
_libraries: dict[tuple[Path, int], "Library"] = {}
_messages: dict[int, deque[str]] = {}


@fmi2.fmi2CallbackLoggerTYPE
def _logger(environment: int, instance: bytes, status: int, category: bytes, message: bytes) -> None:
    # FMPy's proxy has one logger for the whole process, so others' messages come here too.
    if environment in _messages:
        _messages[environment].append(message.decode(errors="replace"))
    else:
        fmi2.printLogMessage(environment, instance, status, category, message)


class Library:
    """One copy of a binary. Its instances share memory, so hold `lock` while calling any of them."""

    @staticmethod
    def get(fmu: Fmu, copy: int) -> "Library":
        if obstacle := fmu.obstacle():
            raise InputError(f"{fmu.name} cannot run here: {obstacle}.")
        with _loading:
            if (fmu.folder, copy) not in _libraries:
                _libraries[fmu.folder, copy] = Library(fmu, copy)
            return _libraries[fmu.folder, copy]

    def __init__(self, fmu: Fmu, copy: int) -> None:
        self.lock = threading.RLock()
        self.messages = _messages[id(self)] = deque(maxlen=16)
        self._idle: list[int] = []
        self._model = _load(fmu, copy)
        self._completes_steps = not (
            fmu.description.modelExchange.completedIntegratorStepNotNeeded or openmodelica.reading_completes_a_step(fmu)
        )
        self._categories = [c.name for c in fmu.description.logCategories if c.name.startswith("logStatus")]
        defaults = fmi2.defaultCallbacks
        self._callbacks = fmi2.fmi2CallbackFunctions(_logger, defaults.allocateMemory, defaults.freeMemory)
        self._callbacks.componentEnvironment = id(self)
        addLoggerProxy(ctypes.byref(self._callbacks))
        self._capture = openmodelica.capture_messages(self._model.dll, self.messages.append)
        self.end_flag = ctypes.c_int64()
        self._terminate = openmodelica.capture_terminate(self._model.dll, self.end_flag)
        self._new_instance = openmodelica.thrifty(self._model.dll, self._instantiate)

    def address(self, function: str) -> int:
        """Zero for a function that need not be called."""
        if function == "CompletedIntegratorStep" and not self._completes_steps:
            return 0
        return ctypes.cast(getattr(self._model.dll, f"fmi2{function}"), ctypes.c_void_p).value or 0

    def borrow(self) -> int:
        """An instance in any state. Reset it before use."""
        with self.lock:
            return self._idle.pop() if self._idle else self._new_instance()

    def give_back(self, component: int) -> None:
        self._idle.append(component)

    def _instantiate(self) -> int:
        try:
            self._model.instantiate(callbacks=self._callbacks)
        except Exception as error:
            raise SimulationError(f"The FMU refused to make an instance: {' '.join(self.messages)}") from error
        if self._categories:
            self._model.setDebugLogging(True, self._categories)
        return self._model.component


def _load(fmu: Fmu, copy: int) -> fmi2.FMU2Model:
    identifier = fmu.description.modelExchange.modelIdentifier
    original = fmu.folder / "binaries" / fmpy.platform / f"{identifier}{fmpy.sharedLibraryExtension}"
    # The loader knows a library by its inode, so each thread needs a real copy.
    binary = original.with_stem(f"{identifier}.{copy}") if copy else original
    try:
        if not binary.exists():
            with staged(binary) as draft:
                shutil.copy(original, draft)
        # FMPy changes directory to load, and stays there if loading fails.
        with contextlib.chdir(binary.parent):
            return fmi2.FMU2Model(
                guid=fmu.description.guid,
                modelIdentifier=identifier,
                unzipDirectory=str(fmu.folder),
                libraryPath=str(binary),
            )
    except Exception as error:
        raise InputError(f"The binary of {fmu.name} does not load: {error}. Build it on this machine.") from error

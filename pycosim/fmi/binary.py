"""An FMU's loaded binary, which makes and frees its instances.

Many tools' Reset is faulty, and some keep state in the binary itself. So each run gets a new instance, and a binary is
unloaded with its last instance. OpenModelica's are the exception: their Reset is sound, and each instance that is freed
leaks tens of kilobytes. Those that have nothing to release are therefore kept as spares until the process ends.
"""

import atexit
import contextlib
import ctypes
import filecmp
import functools
import os
import re
import shutil
import threading
from collections import deque
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import fmpy
from fmpy import fmi2
from fmpy.logging import addLoggerProxy

from pycosim.errors import InputError, SimulationError
from pycosim.fmi import openmodelica, watchdog
from pycosim.fmi.archive import Fmu
from pycosim.storage.outputs import staged

OK, WARNING, DISCARD, ERROR, FATAL = range(5)

_IN_FMI_3 = {
    "GetReal": "GetFloat64",
    "SetReal": "SetFloat64",
    "GetDerivatives": "GetContinuousStateDerivatives",
    "NewDiscreteStates": "UpdateDiscreteStates",
}
_OPTIONAL = ("SetupExperiment", "GetBooleanStatus")
_word = ctypes.c_void_p
_fail = ctypes.CFUNCTYPE(ctypes.c_int)(lambda: ERROR)
#: A function that takes any arguments, and answers Error.
FAILING = ctypes.cast(_fail, _word).value or 0

_loading = threading.RLock()
_libraries: dict[tuple[Path, int], "Library"] = {}
_messages: dict[int, deque[str]] = {}


@fmi2.fmi2CallbackLoggerTYPE
def _log_2(environment: int, instance: bytes, status: int, category: bytes, message: bytes) -> None:
    # FMPy's proxy has one logger for the whole process, so others' messages come here too.
    if environment in _messages:
        _messages[environment].append(message.decode(errors="replace"))
    else:
        fmi2.printLogMessage(environment, instance, status, category, message)


class Library:
    """One copy of a binary. Its instances share memory, so hold `lock` while calling any of them."""

    @staticmethod
    def get(fmu: Fmu, copy: int) -> "Library":
        binary = unpacked_binary(fmu)
        with _loading:
            if (binary, copy) not in _libraries:
                _libraries[binary, copy] = Library(fmu, binary, copy)
            return _libraries[binary, copy]

    def __init__(self, fmu: Fmu, binary: Path, copy: int) -> None:
        self.lock = threading.RLock()
        self.messages = _messages[id(self)] = deque(maxlen=16)
        self.end_flag = ctypes.c_int64()
        self.users = 0  # The batches that are open on it.
        self.is_fatal = False  # After a fatal error, the standard allows no call to any of its instances.
        self.fmu, self._original, self._copy = fmu, binary, copy
        self._dll: Any = None
        self._addresses: dict[str, int] = {}
        self._instances = 0
        self._retired: deque[tuple[int, bool]] = deque()
        self._spares: list[tuple[int, bool]] = []
        self._keeps_spares = openmodelica.has_no_destructors(fmu.content, fmu.description)
        self._runtime: openmodelica.Runtime | None = None
        declared = fmu.description
        needs_completion = fmu.version == 2 and not getattr(fmu.interface, "completedIntegratorStepNotNeeded", False)
        self.completes_steps = not openmodelica.reading_completes_a_step(declared) and bool(
            needs_completion or getattr(fmu.interface, "needsCompletedIntegratorStep", False)
        )
        self._categories = [c.name.encode() for c in declared.logCategories if c.name.startswith("logStatus")]

    @property
    def is_openmodelica(self) -> bool:
        """Then Reset gives what a new instance would, and a call that has failed may be tried at another point."""
        return self._runtime is not None

    def address(self, function: str) -> int:
        """Valid for as long as an instance is. Where the binary lacks the function, it is 0 or one that fails."""
        if function not in self._addresses:
            name = f"fmi3{_IN_FMI_3.get(function, function)}" if self.fmu.version == 3 else f"fmi2{function}"
            # Sources that are meant to be linked into a program put the model's name before each function's.
            found = getattr(self._dll, name, 0) or getattr(self._dll, f"{self._original.stem}_{name}", 0)
            self._addresses[function] = ctypes.cast(found, _word).value or (0 if function in _OPTIONAL else FAILING)
        return self._addresses[function]

    def instantiate(self) -> int:
        """An instance as new. Hold `lock`."""
        if self.is_fatal:
            self.free_spares()
        if self.is_fatal and self._dll:
            raise SimulationError(f"{self.fmu.name} has had a fatal error. Close all that use it, and start again.")
        with watchdog.calling(self.fmu.name):
            while self._spares:
                component, _ = self._spares.pop()
                if self.call("Reset", component, result=ctypes.c_int) <= WARNING:
                    return component
                self._free(component, terminate=False)
            # Counted first, so that the garbage collector cannot unload the binary meanwhile.
            self._instances += 1
            try:
                return self._new_instance()
            except BaseException:
                self._release()
                raise

    def tell(self, component: int, calls: Iterable[tuple[Any, ...]]) -> int:
        """Call these functions with these arguments until one fails, and give the last reply. Hold `lock`."""
        replies = (self.call(function, component, *rest, result=ctypes.c_int) for function, *rest in calls)
        return next((reply for reply in replies if reply > WARNING), OK)

    def free(self, component: int, terminate: bool) -> None:
        """End an instance. Terminate is allowed only for one that is initialised, and has had no error.

        The garbage collector may come here on any thread, so this never waits. If another thread is using the
        library, the instance goes with the next that is freed.
        """
        self._retired.append((component, terminate))
        if self.lock.acquire(blocking=False):
            try:
                while self._retired:
                    if self._runtime and self._keeps_spares and not self.is_fatal:
                        self._spares.append(self._retired.popleft())
                    else:
                        self._free(*self._retired.popleft())
            finally:
                self.lock.release()

    def free_spares(self) -> None:
        """Free them, and keep none from now on."""
        self._keeps_spares = False
        while self._spares:
            self.free(*self._spares.pop())

    def take_messages(self) -> list[str]:
        """Those since they were last taken, each once and on one line."""
        texts = list(dict.fromkeys(re.sub(r"\s+", " ", text).strip() for text in self.messages))
        self.messages.clear()
        return texts

    def _new_instance(self) -> int:
        if self._dll is None:
            self._load()
        self.messages.clear()
        with self._runtime.instantiating(self._instantiate) if self._runtime else contextlib.nullcontext():
            component = self._instantiate()
        if not component:
            cause = " ".join(self.messages) or "it gave no reason"
            raise SimulationError(f"{self.fmu.name} refused to make an instance: {cause}")
        if count := len(self._categories):
            self.call("SetDebugLogging", component, 1, count, (ctypes.c_char_p * count)(*self._categories))
        return component

    def _free(self, component: int, terminate: bool) -> None:
        with watchdog.calling(self.fmu.name):
            if terminate and not self.is_fatal:
                self.is_fatal = self.call("Terminate", component, result=ctypes.c_int) == FATAL
            if not self.is_fatal:
                with self._runtime.freeing(self._instances == 1) if self._runtime else contextlib.nullcontext():
                    self.call("FreeInstance", component)
            self._release()

    def call(self, function: str, *arguments: Any, result: Any = None) -> Any:
        """Every argument is a pointer or a whole number."""
        return ctypes.CFUNCTYPE(result, *[_word] * len(arguments))(self.address(function))(*arguments)

    def _instantiate(self) -> int:
        function, *arguments = self._instantiation
        if self.address(function) == FAILING:
            self.messages.append(f"its binary has no function fmi{self.fmu.version}{function}")
            return 0
        return self.call(function, *arguments, result=_word) or 0

    @functools.cached_property
    def _instantiation(self) -> tuple[Any, ...]:
        """The function and its arguments. They are kept, because FMUs keep pointers to them."""
        fmu, resources, logging = self.fmu, self._original.parents[2] / "resources", self._logging()
        name, token = self._original.stem.encode(), (fmu.description.guid or "").encode()
        if fmu.version == 2:
            place = resources.as_uri().encode()
            return "Instantiate", name, int(fmu.is_cosimulated), token, place, ctypes.byref(logging), 0, 0
        place = f"{resources}{os.sep}".encode()
        if fmu.is_cosimulated:
            return "InstantiateCoSimulation", name, token, place, 0, 0, 0, 0, None, 0, None, logging, None
        return "InstantiateModelExchange", name, token, place, 0, 0, None, logging

    def _logging(self) -> Any:
        if self.fmu.version == 3:
            kind = ctypes.CFUNCTYPE(None, _word, ctypes.c_int, ctypes.c_char_p, ctypes.c_char_p)
            return kind(lambda *given: self.messages.append((given[-1] or b"").decode(errors="replace")))
        defaults = fmi2.defaultCallbacks
        callbacks = fmi2.fmi2CallbackFunctions(_log_2, defaults.allocateMemory, defaults.freeMemory)
        callbacks.componentEnvironment = id(self)
        addLoggerProxy(ctypes.byref(callbacks))
        return callbacks

    def _load(self) -> None:
        # The loader knows a library by its inode, so each thread needs a real copy.
        binary = self._original.with_stem(f"{self._original.stem}.{self._copy}") if self._copy else self._original
        try:
            if self._copy and not (binary.exists() and filecmp.cmp(self._original, binary, shallow=False)):
                with staged(binary) as draft:
                    shutil.copy(self._original, draft)
            # Some binaries look for their own libraries in the working directory.
            with _loading, contextlib.chdir(binary.parent):
                self._dll = ctypes.CDLL(str(binary))
        except OSError as error:
            raise InputError(
                f"The binary of {self.fmu.name} does not load: {error}. Build it on this machine."
            ) from error
        self.is_fatal, self._addresses = False, {}
        self._runtime = openmodelica.runtime(self._dll, self.fmu.description, self.messages.append, self.end_flag)

    def _release(self) -> None:
        """Count one instance fewer, and unload the binary after the last."""
        self._instances -= 1
        if self._dll and not self._instances and (self.is_fatal or not self._runtime):
            handle, self._dll = self._dll._handle, None
            fmpy.freeLibrary(handle)


@atexit.register
def _free_all_spares() -> None:
    for library in list(_libraries.values()):
        library.free_spares()


def is_in_use(fmu: Fmu) -> bool:
    """Whether this process has a batch open on the FMU."""
    binary = unpacked_binary(fmu)
    return any(library.users for (path, _), library in list(_libraries.items()) if path == binary)


def unpacked_binary(fmu: Fmu) -> Path:
    """The FMU's binary for this machine, compiled from its sources if it brings none."""
    if obstacle := fmu.obstacle():
        raise InputError(f"{fmu.name} cannot run here: {obstacle}.")
    return fmu.folder / fmu.binary

"""An FMU's loaded binary and its instances. Both live as long as the process, because freeing them leaks."""

import contextlib
import ctypes
import logging
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import threading
from collections import deque
from pathlib import Path
from typing import Any

from fmpy import fmi2
from fmpy.logging import addLoggerProxy

from pycosim.errors import InputError, SimulationError
from pycosim.fmi import openmodelica, watchdog
from pycosim.fmi.archive import Fmu
from pycosim.storage.outputs import staged

_IN_FMI_3 = {
    "GetReal": "GetFloat64",
    "SetReal": "SetFloat64",
    "GetDerivatives": "GetContinuousStateDerivatives",
    "NewDiscreteStates": "UpdateDiscreteStates",
}
_BUILD = "import sys, fmpy.build; fmpy.build.build_platform_binary(sys.argv[1])"

log = logging.getLogger(__name__)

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
        with _loading:
            if (fmu.folder, copy) not in _libraries:
                binary = unpacked_binary(fmu)
                with watchdog.calling(fmu.name):
                    _libraries[fmu.folder, copy] = Library(fmu, binary, copy)
            return _libraries[fmu.folder, copy]

    def __init__(self, fmu: Fmu, binary: Path, copy: int) -> None:
        self.lock = threading.RLock()
        self.messages = _messages[id(self)] = deque(maxlen=16)
        self.lent = 0
        self._fmu = fmu
        self._idle: list[int] = []
        self._kept: list[object] = []
        self._model = _load(fmu, binary, copy)
        declared = fmu.description
        needs_completion = fmu.version == 2 and not getattr(fmu.interface, "completedIntegratorStepNotNeeded", False)
        self._completes_steps = not openmodelica.reading_completes_a_step(declared) and (
            needs_completion or getattr(fmu.interface, "needsCompletedIntegratorStep", False)
        )
        self._categories = [c.name for c in declared.logCategories if c.name.startswith("logStatus")]
        self._callbacks = self._logging()
        self._capture = openmodelica.capture_messages(self._model.dll, self.messages.append)
        self.end_flag = ctypes.c_int64()
        self._terminate = openmodelica.capture_terminate(self._model.dll, self.end_flag)
        self._new_instance = openmodelica.thrifty(self._model.dll, self._instantiate)

    def address(self, function: str) -> int:
        """Zero for a function that need not be called, or that its interface or version of FMI does not have."""
        if function == "CompletedIntegratorStep" and not self._completes_steps:
            return 0
        name = f"fmi3{_IN_FMI_3.get(function, function)}" if self._fmu.version == 3 else f"fmi2{function}"
        return ctypes.cast(getattr(self._model.dll, name, 0), ctypes.c_void_p).value or 0

    def borrow(self) -> int:
        """An instance in any state. Reset it before use."""
        with self.lock:
            component = self._idle.pop() if self._idle else self._new_instance()
            self.lent += 1
            return component

    def give_back(self, component: int) -> None:
        self._idle.append(component)
        self.lent -= 1

    def _logging(self) -> Any:
        if self._fmu.version == 3:
            return lambda *given: self.messages.append((given[-1] or b"").decode(errors="replace"))
        defaults = fmi2.defaultCallbacks
        callbacks = fmi2.fmi2CallbackFunctions(_logger, defaults.allocateMemory, defaults.freeMemory)
        callbacks.componentEnvironment = id(self)
        addLoggerProxy(ctypes.byref(callbacks))
        return callbacks

    def _instantiate(self) -> int:
        try:
            with watchdog.calling(self._fmu.name):
                self._model.instantiate(**{"logMessage" if self._fmu.version == 3 else "callbacks": self._callbacks})
        except Exception as error:
            cause = " ".join(self.messages) or "it gave no reason"
            raise SimulationError(f"{self._fmu.name} refused to make an instance: {cause}") from error
        # FMPy keeps only the latest instance's callback alive.
        self._kept.append(getattr(self._model, "logMessage", None))
        if self._categories:
            self._model.setDebugLogging(True, self._categories)
        return self._model.component


def is_in_use(fmu: Fmu) -> bool:
    """Whether this process has a live instance of the FMU."""
    return any(library.lent for (folder, _), library in list(_libraries.items()) if folder == fmu.folder)


def unpacked_binary(fmu: Fmu) -> Path:
    """The FMU's binary for this machine, compiled from its sources if it brings none."""
    if obstacle := fmu.obstacle():
        raise InputError(f"{fmu.name} cannot run here: {obstacle}.")
    binary = fmu.folder / fmu.binary
    if fmu.binary not in fmu.files:
        from filelock import FileLock

        with FileLock(f"{fmu.folder}.lock"):
            if not binary.exists():
                _compile(fmu, binary)
    return binary


def _compile(fmu: Fmu, binary: Path) -> None:
    log.info("Compiling the sources of %s. This happens once.", fmu.name)
    with staged(binary) as draft:
        copy = shutil.copytree(fmu.folder, draft.with_name("fmu"), ignore=shutil.ignore_patterns("binaries"))
        # FMPy lets CMake print, and looks for it only on the PATH.
        path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
        done = subprocess.run(
            [sys.executable, "-P", "-c", _BUILD, copy],
            env=os.environ | {"PATH": path},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        built = next(copy.glob(f"binaries/*/*{binary.suffix}"), None)
        if done.returncode or not built:
            output, _, traceback = done.stdout.replace(f"{copy}{os.sep}", "").partition("Traceback (most recent")
            error = re.search(r"^.*\berror\b.*(\n.*){0,3}", output, re.IGNORECASE | re.MULTILINE)
            raise InputError(
                f"{fmu.name} has only sources, and they do not compile here. Install a C compiler, or export it with "
                "a binary for this platform.\n" + (error[0] if error else traceback.strip().rpartition("\n")[2]).strip()
            )
        built.rename(draft)


def _load(fmu: Fmu, original: Path, copy: int) -> Any:
    if fmu.version == 3:
        from fmpy import fmi3

        kind = fmi3.FMU3Slave if fmu.is_cosimulated else fmi3.FMU3Model
    else:
        kind = fmi2.FMU2Slave if fmu.is_cosimulated else fmi2.FMU2Model
    # The loader knows a library by its inode, so each thread needs a real copy.
    binary = original.with_stem(f"{original.stem}.{copy}") if copy else original
    try:
        if not binary.exists():
            with staged(binary) as draft:
                shutil.copy(original, draft)
        # FMPy changes directory to load, and stays there if loading fails.
        with contextlib.chdir(binary.parent):
            return kind(
                guid=fmu.description.guid,
                modelIdentifier=binary.stem,
                instanceName=original.stem,
                unzipDirectory=str(fmu.folder),
            )
    except Exception as error:
        raise InputError(f"The binary of {fmu.name} does not load: {error}. Build it on this machine.") from error

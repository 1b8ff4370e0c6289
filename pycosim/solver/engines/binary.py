"""A batch's instances in this process."""

import ctypes
import re
from typing import Any, NamedTuple

import numpy as np

from pycosim.fmi import openmodelica, watchdog
from pycosim.fmi.binary import Library
from pycosim.solver.blocks import Coupling
from pycosim.solver.kernels.cosimulation import serve_solver
from pycosim.solver.kernels.transfer import transfer
from pycosim.solver.layout import Layout
from pycosim.solver.threads import Crew
from pycosim.solver.workspace import FUNCTIONS, Job, Status

# Lanes that are stepped together. Few stay in the processor's cache, and many share the cost of calling Python.
_GROUP, _GROUP_WITH_NETWORK, _GROUP_WITH_PYTHON = 2, 16, 128
_ADVANCE = int(Job.ADVANCE)


class Account(NamedTuple):
    """Why a lane last failed."""

    reason: str = ""
    is_bug: bool = False  # A block's code is at fault, and not the model.


class Instances:
    def __init__(self, layout: Layout, size: int, threads: int, group: int | None = None) -> None:
        wiring = layout.wiring
        # Python blocks hold the interpreter's lock, so more threads would only wait.
        parts = 1 if wiring.needs_python else threads
        usual = _GROUP_WITH_PYTHON if wiring.needs_python else _GROUP_WITH_NETWORK if wiring.blocks else _GROUP
        self._libraries = [Library.get(layout.fmu, copy) for copy in range(parts)]
        bounds = np.linspace(0, size, parts + 1).astype(np.int64)
        self._homes = [self._libraries[part] for part in np.repeat(np.arange(parts), np.diff(bounds))]
        self._reasons = [""] * size
        self._on_error = _error_callback(self._homes, self._reasons)
        self._coupling = Coupling(wiring)
        on_error = ctypes.cast(self._on_error, ctypes.c_void_p).value or 0
        self.workspace = w = layout.allocate(bounds, group or usual, on_error, self._coupling.address or 0)
        w.links[:] = w.address, transfer() if layout.accessors else 0, serve_solver() if layout.cosimulated else 0
        self._unwatch = watchdog.watch(layout.fmu.name, w.lanes)
        self._coupling.open(w)
        w.instances["component"] = [library.borrow() for library in self._homes]
        for library, first, last in zip(self._libraries, bounds, bounds[1:], strict=False):
            w.instances["end_flag"][first:last] = ctypes.addressof(library.end_flag)
            w.accessors[first:last] = [library.address(function) for function in layout.accessors]
            for function in FUNCTIONS:
                w.instances[function][first:last] = library.address(function)
        self._crew = Crew(w)

    def run(self, job: int, samples: int) -> bool:
        """Do a job, and say whether any lane has stopped."""
        for library in self._libraries:
            library.lock.acquire()
        try:
            any_stopped = self._crew.run(job, samples)
        finally:
            for library in self._libraries:
                library.lock.release()
        if (any_stopped or job > _ADVANCE) and self._coupling.blocks:
            self._raise_interruption()
        return any_stopped

    def _raise_interruption(self) -> None:
        if (interrupted := self.workspace.lanes["fault"] == Status.INTERRUPTED).any():
            self.workspace.lanes[["status", "fault"]][interrupted] = (Status.UNSTARTED, 0)
            self._coupling.raise_error()

    def account(self, lane: int) -> Account:
        if self.workspace.lanes["status"][lane] == Status.BLOCK_NOT_FINITE:
            return Account(self._coupling.blame(lane), self._coupling.is_bug(lane))
        return Account(self._reasons[lane])

    @property
    def messages(self) -> list[str]:
        return [message for library in self._libraries for message in library.messages]

    def close(self) -> None:
        self._unwatch()
        self._crew.dismiss()
        self._coupling.close()
        for library, component in zip(self._homes, self.workspace.instances["component"].tolist(), strict=True):
            library.give_back(component)


def _error_callback(homes: list[Library], reasons: list[str]) -> Any:
    def on_error(lane: int) -> int:
        pending = homes[lane].messages
        texts = list(dict.fromkeys(re.sub(r"\s+", " ", text).strip() for text in pending))
        pending.clear()
        reasons[lane] = " ".join(texts[-4:]) or reasons[lane]
        return Status.BROKEN if any(map(openmodelica.is_beyond_retry, texts)) else Status.REFUSED

    return ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int64)(on_error)

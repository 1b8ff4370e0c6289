"""The life of a batch's instances: when each is made, reset, kept from further calls, and freed."""

import ctypes
from collections.abc import Sequence

import numpy as np

from pycosim.fmi import configuration, openmodelica
from pycosim.fmi.binary import DISCARD, FAILING, FATAL, Library
from pycosim.solver.layout import Layout
from pycosim.solver.workspace import FUNCTIONS, Phase, Status, Workspace

_RUNNING = int(Phase.RUNNING)


class Instances:
    """`homes` has the library of each instance, and `instance_of` the instance of each lane."""

    def __init__(self, layout: Layout, homes: Sequence[Library], instance_of: np.ndarray) -> None:
        self.reasons = [""] * len(instance_of)
        self._layout, self._homes, self._instance_of = layout, homes, instance_of
        self._libraries = {library: [k for k, home in enumerate(homes) if home is library] for library in set(homes)}
        self._callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int64, ctypes.c_int64)(self._on_error)
        self.on_error = ctypes.cast(self._callback, ctypes.c_void_p).value or 0
        fmu = layout.fmu
        self._calls = [configuration.calls(fmu.description, fmu.configuration, stage) for stage in (False, True)]
        self._configuring = type(self._callback)(self._configure)

    def connect(self, w: Workspace) -> None:
        self._table, self._accessors, self._phases = w.instances, w.accessors, w.instances["phase"]
        self._selected, self._status = w.selected[: len(self.reasons)], w.status[: len(self.reasons)]
        self._table["end_flag"] = [ctypes.addressof(home.end_flag) for home in self._homes]
        self._table["configure"] = ctypes.cast(self._configuring, ctypes.c_void_p).value if any(self._calls) else 0
        for library in self._libraries:
            library.users += 1

    def renew(self) -> None:
        """Give each selected lane a new instance, unless a reset of its own is known to be as good."""
        resets_well = self._homes[0].is_openmodelica
        if resets_well and (self._phases == _RUNNING).all():
            return
        lanes = np.flatnonzero(self._selected)
        self._status[lanes] = Status.UNSTARTED
        for lane in lanes.tolist():
            self.reasons[lane] = ""
        chosen, phases = np.unique(self._instance_of[lanes]), self._phases
        stale = chosen[(phases[chosen] != Phase.FRESH) & ~((phases[chosen] == _RUNNING) & resets_well)].tolist()
        # All go before any comes, so that a binary which has no others is loaded anew.
        for k in (*stale, *(k for library, own in self._libraries.items() if library.is_fatal for k in own)):
            self._free(k)
        for k in stale:
            library = self._homes[k]
            own = library.instantiate(), self._table["end_flag"][k], self._table["configure"][k]
            self._table[k] = (*own, Phase.FRESH, *map(library.address, FUNCTIONS))
            self._accessors[k] = [library.address(function) for function in self._layout.accessors]

    def abandon(self, library: Library) -> None:
        """Call none of a library's instances again, after a fatal error in one."""
        for k in self._libraries[library]:
            self._silence(k)
            for lane in np.flatnonzero(self._instance_of == k):
                self.reasons[lane] = self.reasons[lane] or "another of its instances had a fatal error"

    def close(self) -> None:
        for k in range(len(self._homes)):
            self._free(k)
        for library in self._libraries:
            library.users -= 1
        # They refer back to this object, which would otherwise wait for the garbage collector.
        del self._callback, self._configuring

    def _free(self, k: int) -> None:
        if (phase := self._phases[k]) != Phase.ABSENT:
            self._silence(k)
            self._phases[k] = Phase.ABSENT
            self._homes[k].free(int(self._table["component"][k]), terminate=phase >= _RUNNING)

    def _silence(self, k: int) -> None:
        """Replace its functions, so that no kernel has to look before it calls one."""
        self._table[k] = (*self._table[k].item()[: -len(FUNCTIONS)], *[FAILING] * len(FUNCTIONS))
        self._accessors[k] = FAILING

    def _configure(self, lane: int, is_initializing: int) -> int:
        k = self._instance_of[lane]
        return self._homes[k].tell(int(self._table["component"][k]), self._calls[is_initializing])

    def _on_error(self, lane: int, reply: int) -> int:
        if reply < 0:
            name = self._layout.slot_names[-1 - reply]
            self.reasons[lane] = f"{name} is too large for its type, or too large to be exact, which is 2^53 or more"
            return Status.BROKEN
        k = self._instance_of[lane]
        library = self._homes[k]
        if self._table["EnterInitializationMode"][k] == FAILING:
            return Status.BROKEN
        texts = library.take_messages()
        self.reasons[lane] = " ".join(texts[-4:]) or self.reasons[lane]
        if reply != DISCARD:
            self._phases[k] = Phase.FAILED
        if reply == FATAL:
            library.is_fatal = True
            self.abandon(library)
        elif library.is_openmodelica:
            # Its instances survive a failed assert, which may lie only on the path of a trial step.
            return Status.BROKEN if any(map(openmodelica.is_beyond_retry, texts)) else Status.REFUSED
        elif reply == DISCARD:
            return Status.REFUSED
        self._silence(k)
        return Status.BROKEN

"""An instance of an FMU's binary that can be put at any point, with no solver in between."""

import contextlib
import ctypes
import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pycosim.equations.listing import Slot
from pycosim.fmi import watchdog
from pycosim.fmi.archive import Fmu
from pycosim.fmi.binary import Library


class Refused(Exception):
    """The binary does not take these values."""


class SlotList:
    """Some of an FMU's numbers, grouped by the functions that get and set them."""

    def __init__(self, slots: Sequence[Slot]) -> None:
        kinds, references = np.array([kind for kind, _ in slots]), np.array([at for _, at in slots], np.uint32)
        self.count, self.is_real = len(slots), np.array([kind == "Real" for kind in kinds], bool)
        self.by_kind = {kind: (kinds == kind, references[kinds == kind]) for kind in np.unique(kinds)}


class TrialInstance:
    """It starts again for each point, so that no failure or event carries over."""

    def __init__(self, library: Library, component: int) -> None:
        self._component = ctypes.c_void_p(component)
        self._function = functools.cache(lambda name: ctypes.CFUNCTYPE(ctypes.c_int)(library.address(name)))

    def call(self, function: str, *arguments: Any) -> None:
        """Arrays go as pointers, and whole numbers as words."""
        if self._function(function)(self._component, *map(_for_c, arguments)) > 1:
            raise Refused

    def exchange(self, verb: str, values: SlotList, given: Any = 0) -> np.ndarray:
        numbers = np.full(values.count, given, float)
        for kind, (places, references) in values.by_kind.items():
            own = numbers[places].astype(float if kind == "Real" else np.int32)
            self.call(verb + kind, references, len(own), own)
            numbers[places] = own
        return numbers

    def start(self, settable: SlotList, setting: np.ndarray) -> None:
        self.call("Reset")
        self.exchange("Set", settable, setting)
        self.call("SetupExperiment", 0, 0.0, 0.0, 0, 0.0)
        self.call("EnterInitializationMode")
        self.call("ExitInitializationMode")
        self._settle()

    def move(self, time: float, states: np.ndarray, inputs: SlotList, values: np.ndarray) -> None:
        self.call("SetTime", time)
        self.call("SetContinuousStates", states.copy(), len(states))
        self.call("EnterEventMode")
        self.exchange("Set", inputs, values)
        self._settle()

    def _settle(self) -> None:
        info = np.zeros(8, np.int32)
        for _ in range(100):
            self.call("NewDiscreteStates", info)
            if not info[0]:
                return self.call("EnterContinuousTimeMode")
        raise Refused


def _for_c(argument: Any) -> Any:
    if isinstance(argument, float):
        return ctypes.c_double(argument)
    return ctypes.c_void_p(argument.ctypes.data if isinstance(argument, np.ndarray) else argument)


@contextlib.contextmanager
def trial_instance(fmu: Fmu) -> Iterator[TrialInstance]:
    library = Library.get(fmu, 0)
    with library.lock:
        component = library.instantiate()
        try:
            with watchdog.calling(fmu.name):
                yield TrialInstance(library, component)
        finally:
            library.take_messages()
            library.free(component, terminate=False)
